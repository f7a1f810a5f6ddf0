"""From photographs to skin textures: unwrap each view, register it, keep what is skin, and blend."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from yawbench import Floats, Image, Landmarks
from yawbench.toolkit.lighting import blur, extend
from yawbench.toolkit.raster import Raster, rasterise, vertex_normals
from yawbench.toolkit.shape3d import ShapeFit
from yawbench.toolkit.warps import pixel_grid, sample
from yawbench_plugins.head.model import LOG_OFFSET, Mesh, ramp

_SHARPNESS = 6  # The power of the cosine by which a view that faces a texel wins it.
_FLOW_BLUR = 7.0  # Texels. A smooth flow moves an ear or a lip, and leaves its shape alone.


@dataclass(frozen=True, eq=False)
class Atlas:
    """The right half of the texture, `size` (width, height), laid over the mean `mesh`."""

    mesh: Mesh
    size: tuple[int, int]

    @cached_property
    def raster(self) -> Raster:
        return rasterise(self.mesh.uv * (np.array(self.size) - 1), self.mesh.skin_triangles, self.size)

    @cached_property
    def places(self) -> Floats:
        """x, y and z (3, h, w) of each texel."""
        return np.moveaxis(self.raster.interpolate(self.mesh.vertices), -1, 0)

    @cached_property
    def features(self) -> Floats:
        """1 from the brows to the jaw, where what is dark is a lash or a beard and belongs to the face."""
        _, y, z = self.places
        return ramp(y, -33, -27) * ramp(z - 0.45 * np.clip(y, 0, 70), -58, -68) * ramp(y + 0.4 * z, 95, 85)

    @cached_property
    def personal(self) -> Floats:
        """1 where people differ in more than tone. The scalp, the nape and the chest are too seldom seen bare."""
        _, y, z = self.places
        return ramp(y, -85, -55) * ramp(y + 0.4 * z, 125, 100) * ramp(z, 50, 30)

    @cached_property
    def cheek(self) -> Floats:
        """Weights that sum to 1, over bare skin that every view shows."""
        x, y, z = self.places
        weights = np.exp(-(((x - 42) / 12) ** 2) - ((y - 30) / 10) ** 2) * (z < 0)
        return np.asarray(weights / weights.sum())


@dataclass(frozen=True, eq=False)
class Patch:
    """What one view shows of one side of a head: log `colour` (h, w, 3), and its `weight` (h, w) in a blend."""

    colour: Floats
    weight: Floats


def unwrap(atlas: Atlas, mesh: Mesh, image: Image, view: Landmarks, camera: ShapeFit) -> list[Patch]:
    """The sides of the head that the photograph shows, the left one mirrored. `mesh` is this person's."""
    points = camera.project(mesh.vertices)
    # What the symmetric shape and the orthographic camera leave unexplained is taken up in the picture's plane.
    misfit = (view.points - camera.project(mesh.landmarks)[:, :2]) * view.visible[:, None]
    points[:, :2] += atlas.mesh.pull @ misfit
    scene = rasterise(points, mesh.skin_triangles, (image.shape[1], image.shape[0]), cull=True)
    inset = cv2.distanceTransform(scene.covered.astype(np.uint8), cv2.DIST_L2, 3) / camera.scale
    values = np.column_stack([points, -vertex_normals(points, mesh.triangles)[:, 2]])
    log_image = np.log(image.astype(np.float32) + np.float32(LOG_OFFSET))
    patches = []
    for side, own in ((-1, values), (1, values[mesh.twins])):
        if side * camera.pose.yaw > -20:
            texels = atlas.raster.interpolate(own)
            places = np.ascontiguousarray(texels[..., :2])
            seen = cv2.erode(scene.sees(texels[..., :3], 5 * camera.scale).astype(np.uint8), np.ones((3, 3)))
            facing = np.clip(blur(texels[..., 3], 2), 0, 1) * ramp(texels[..., 3], 0.1, 0.3)
            weight = blur(seen, 1) * ramp(sample(inset, places), 3, 9) * (facing**_SHARPNESS + 1e-3 * facing)
            patches.append(Patch(cv2.remap(log_image, places, np.empty(0), cv2.INTER_CUBIC), weight))
    return patches


def register(patch: Patch, reference: Floats) -> Patch:
    """The patch, moved by a smooth optical flow onto the `reference` texture."""
    trust = ramp(patch.weight, 0, 0.02)
    completed = reference + extend(patch.colour - reference, trust)
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = finder.calc(_contrast(reference), _contrast(completed), np.zeros((*trust.shape, 2), np.float32))
    places = pixel_grid((trust.shape[1], trust.shape[0])) + blur(flow, _FLOW_BLUR)
    return Patch(sample(patch.colour, places), sample(patch.weight, places))


def blend(atlas: Atlas, patches: Sequence[Patch]) -> Patch:
    """One person's texture, weighted by how surely each texel is their skin, and not hair, shirt or backdrop."""
    tones = np.array([_mean(patch.colour, atlas.cheek * patch.weight) for patch in patches])
    colours = np.array([patch.colour for patch in patches]) - tones[:, None, None]
    weights = np.array([p.weight * _bare(atlas, colour) for p, colour in zip(patches, colours, strict=True)])
    total = weights.sum(axis=0)
    colour = np.einsum("vhw,vhwc->hwc", weights, colours) / (total[..., None] + 1e-9) + tones.mean(axis=0)
    share = total / (sum(patch.weight for patch in patches) + 1e-9)
    return Patch(colour.astype(np.float32), ramp(share, 0.1, 0.6) * ramp(total, 0, 1e-2))


def pool(atlas: Atlas, people: Sequence[Patch]) -> tuple[Floats, Floats]:
    """The mean texture (h, w, 3), and each person's departure from it (n, h, w, 3) with its holes filled."""
    tones = np.array([_mean(person.colour, atlas.cheek) for person in people])
    relative = np.array([person.colour for person in people]) - tones[:, None, None]
    weights = np.array([person.weight for person in people])
    mean = np.einsum("nhw,nhwc->hwc", weights, relative) / (weights.sum(axis=0)[..., None] + 1e-6)
    mean = extend(mean, ramp(weights.mean(axis=0), 0.1, 0.4))
    own = [extend(colour - mean, weight * atlas.personal) for colour, weight in zip(relative, weights, strict=True)]
    departures = np.array(own) * atlas.personal[..., None] + (tones - tones.mean(axis=0))[:, None, None]
    return (mean + tones.mean(axis=0)).astype(np.float32), departures.astype(np.float32)


def _mean(colour: Floats, weights: Floats) -> Floats:
    return np.asarray(np.tensordot(weights, colour, 2) / (weights.sum() + 1e-12), np.float32)


def _bare(atlas: Atlas, relative: Floats) -> Floats:
    """How like skin each texel is, from its log colour less the cheek's."""
    red, green, blue = np.moveaxis(blur(relative, 1.5), -1, 0)
    alike = ramp(red - green, -0.11, -0.05) * ramp(red - blue, -0.2, -0.1) * ramp(red, -0.85, -0.55)
    return np.maximum(blur(cv2.erode(alike, np.ones((3, 3))), 1.5), atlas.features)


def _contrast(log_colour: Floats) -> Image:
    grey = log_colour.mean(axis=2)
    return np.asarray(np.clip(128 + 250 * (grey - blur(grey, 10)), 0, 255), np.uint8)
