"""From photographs to skin textures: unwrap each view, register it, keep what is skin, and blend."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from yawbench import Floats, Image, Landmarks
from yawbench.toolkit.lighting import blur, extend, local_contrast
from yawbench.toolkit.raster import rasterise, vertex_normals
from yawbench.toolkit.shape3d import ShapeFit
from yawbench.toolkit.warps import pixel_grid, sample
from yawbench_plugins.head.atlas import Atlas
from yawbench_plugins.head.model import LOG_OFFSET, Mesh, ramp

_SHARPNESS = 6  # The power of the cosine by which a view that faces a texel wins it.
# Eyes look at the camera in every view and ears stand off the head, so one view alone has each of them right.
_BONUS = 40
_WINDOW = 8.0  # Texels. A smooth flow moves an ear or a lip, and leaves its shape alone.
_STIFFNESS = 6e-4  # Keeps the flow at zero where there is nothing to match.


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
    frontal, profile = np.exp(-(((abs(camera.pose.yaw) - np.array([0, 85])) / 15) ** 2)).tolist()
    bonus = 1 + _BONUS * (frontal * atlas.front + profile * blur(atlas.ear, 8))
    patches = []
    for side, own in ((-1, values), (1, values[mesh.twins])):
        if side * camera.pose.yaw > -20:
            texels = atlas.raster.interpolate(own)
            places = np.ascontiguousarray(texels[..., :2])
            seen = cv2.erode(scene.sees(texels[..., :3], 5 * camera.scale).astype(np.uint8), np.ones((3, 3)))
            facing = np.clip(blur(texels[..., 3], 2), 0, 1) * ramp(texels[..., 3], 0.1, 0.3)
            weight = blur(seen, 1) * ramp(sample(inset, places), 3, 9) * facing**_SHARPNESS
            colour = np.asarray(cv2.remap(log_image, places, np.empty(0), cv2.INTER_CUBIC), np.float32)
            patches.append(Patch(colour, bonus * weight))
    return patches


def register(patch: Patch, reference: Floats) -> Patch:
    """The patch, moved onto the `reference` texture by Lucas and Kanade's flow in wide windows, coarse to fine."""
    trust = ramp(patch.weight, 0, 0.05)
    grid = pixel_grid((trust.shape[1], trust.shape[0]))
    flow = np.zeros_like(grid)
    for scale in (3.0, 1.5):
        fixed, moving = _detail(reference, scale), _detail(patch.colour, scale)
        gradient = np.dstack([np.gradient(fixed, axis=1), np.gradient(fixed, axis=0)])
        xx, xy, yy = (blur(trust * gradient[..., i] * gradient[..., j], _WINDOW) for i, j in ((0, 0), (0, 1), (1, 1)))
        xx, yy = xx + _STIFFNESS, yy + _STIFFNESS
        for _ in range(3):
            error = trust * (fixed - sample(moving, grid + flow))
            x, y = np.moveaxis(blur(error[..., None] * gradient, _WINDOW) - _STIFFNESS * flow, -1, 0)
            flow += blur(np.dstack([yy * x - xy * y, xx * y - xy * x]) / (xx * yy - xy * xy)[..., None], 3)
    flow[..., 0] *= ramp(grid[..., 0], 0, 2 * _WINDOW)  # The midline stays where it is.
    return Patch(sample(patch.colour, grid + flow), sample(patch.weight, grid + flow))


def blend(atlas: Atlas, patches: Sequence[Patch]) -> Patch:
    """One person's texture, weighted by how surely each texel is their skin, and not hair, shirt or backdrop."""
    tones = np.array([_mean(patch.colour, atlas.cheek * patch.weight) for patch in patches])
    colours = np.array([patch.colour for patch in patches]) - tones[:, None, None]
    weights = np.array([p.weight * _bare(atlas, colour) for p, colour in zip(patches, colours, strict=True)])
    total = weights.sum(axis=0)
    colour = np.einsum("vhw,vhwc->hwc", weights, colours) / (total[..., None] + 1e-9) + tones.mean(axis=0)
    share = total / (sum(patch.weight for patch in patches) + 1e-9)
    return Patch(colour.astype(np.float32), ramp(share, 0.1, 0.6) * ramp(total, 0, 3e-3))


def pool(atlas: Atlas, people: Sequence[Patch]) -> tuple[Floats, Floats]:
    """The mean texture (h, w, 3), and each person's departure from it (n, h, w, 3) with its holes filled."""
    tones = np.array([_mean(person.colour, atlas.cheek) for person in people])
    relative = np.array([person.colour for person in people]) - tones[:, None, None]
    weights = np.array([person.weight for person in people])
    mean = np.einsum("nhw,nhwc->hwc", weights, relative) / (weights.sum(axis=0)[..., None] + 1e-6)
    mean = extend(mean, ramp(weights.mean(axis=0), 0.1, 0.4))
    mean = _sharp_within(np.maximum(atlas.face, atlas.ear), mean)
    own = [
        _sharp_within(atlas.face, extend(colour - mean, weight * atlas.personal * (1 - atlas.ear)))
        for colour, weight in zip(relative, weights, strict=True)
    ]
    departures = np.array(own) * atlas.personal[..., None] + (tones - tones.mean(axis=0))[:, None, None]
    return (mean + tones.mean(axis=0)).astype(np.float32), departures.astype(np.float32)


def _sharp_within(region: Floats, colour: Floats) -> Floats:
    """Blur all but the region, since fine detail elsewhere is strands of hair."""
    soft = blur(colour, 6)
    return soft + blur(region, 2)[..., None] * (colour - soft)


def _mean(colour: Floats, weights: Floats) -> Floats:
    return np.asarray(np.tensordot(weights, colour, 2) / (weights.sum() + 1e-12), np.float32)


def _bare(atlas: Atlas, relative: Floats) -> Floats:
    """How like skin each texel is, from its log colour less the cheek's."""
    red, green, blue = np.moveaxis(blur(relative, 1.5), -1, 0)
    alike = ramp(red - green, -0.11, -0.05) * ramp(red - blue, -0.2, -0.1) * ramp(red, -0.85, -0.55)
    return np.maximum(blur(cv2.erode(alike, np.ones((3, 3))), 1.5), np.maximum(atlas.face, atlas.ear))


def _detail(log_colour: Floats, scale: float) -> Floats:
    """Features of about `scale` texels, with their contrast evened out."""
    return local_contrast(blur(log_colour[..., 1], scale), 4 * scale, floor=0.04)
