"""Turning a photographed face: fit the mesh, find what the photograph shows of it, and draw it at a new yaw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from yawbench import Alignment, Array, Box, Floats, Image, Landmarks, NormalizedFace, Pose
from yawbench.toolkit.raster import rasterise, vertex_normals
from yawbench.toolkit.schemes import IBUG68, convert
from yawbench.toolkit.shape3d import fit_shape, rotation, visibility
from yawbench.toolkit.transforms import Affine
from yawbench.toolkit.warps import sample
from yawbench_plugins.head.model import CENTRE, MILLIMETRES_PER_BOX, TWIN_LANDMARKS, Mesh, millimetres, mirrored, ramp

_FACE_SHARE = 2 / 3  # Of the picture's side.
_DEPTH_SIZE, _DEPTH_SCALE = 144, 0.45  # The depth buffer's side in pixels, and its pixels a millimetre.
_TOLERANCE = 7.0  # Millimetres that a seen vertex may lie behind the depth buffer.
_GRAZING = (0.1, 0.4)  # The cosines between which a surface goes from smeared to well seen.
_BACKGROUND = 128


@dataclass(frozen=True, eq=False)
class Fitted:
    """The mesh on one face: `vertices` (n, 3) and `landmarks` (68, 3) in the head's frame, and for each vertex its
    place (n, 2) in the photograph and how well it is seen there (n,), from 0 to 1."""

    vertices: Floats
    landmarks: Floats
    places: Floats
    seen: Floats
    pose: Pose
    scale: float
    """The photograph's pixels a millimetre."""


@dataclass(frozen=True, eq=False)
class Turner:
    """Draws faces at `size` × `size` on the mean `mesh`."""

    mesh: Mesh
    size: int
    symmetry: bool

    def turn(self, image: Image, alignment: Alignment, yaws: Sequence[float], mirror: bool) -> list[NormalizedFace]:
        fitted = self.fit(alignment, (image.shape[1], image.shape[0]))
        image, fitted = self._shrink(image, fitted)
        if mirror and fitted.pose.yaw < 0:
            fitted = self._mirror(fitted)
        return [self.render(image, fitted, Pose(yaw), alignment.pose) for yaw in yaws]

    def fit(self, alignment: Alignment, image_size: tuple[int, int]) -> Fitted:
        """Bend the mesh to the landmarks, and look at it from the photograph's camera."""
        fit = fit_shape(alignment.landmarks, alignment.pose)
        matrix, scale = fit.rotation, fit.scale / MILLIMETRES_PER_BOX
        # The shape's modes can't reach every face: move each seen landmark onto its ray, and a hidden twin with it.
        given = convert(alignment.landmarks, IBUG68)
        misses = np.where(given.visible[:, None], given.points - fit.points[:, :2], 0) / scale @ matrix[:2]
        misses += mirrored(misses) * (given.visible[TWIN_LANDMARKS] & ~given.visible)[:, None]
        landmarks = millimetres(fit.shape) + misses
        vertices = self.mesh.vertices + self.mesh.pull @ (landmarks - self.mesh.landmarks).astype(np.float32)
        turned = vertices @ matrix.T.astype(np.float32)
        places = turned[:, :2] * scale + (fit.shift - scale * matrix[:2] @ CENTRE)
        x, y = places.T
        framed = (x > -0.5) & (x < image_size[0] - 0.5) & (y > -0.5) & (y < image_size[1] - 0.5)
        return Fitted(vertices, landmarks, places, self._seen(turned, matrix) * framed, fit.pose, scale)

    def render(self, image: Image, fitted: Fitted, pose: Pose, source_pose: Pose) -> NormalizedFace:
        """The fitted face at `pose`."""
        scale = _FACE_SHARE * self.size / MILLIMETRES_PER_BOX
        matrix = scale * rotation(pose)
        landmarks = fitted.landmarks @ matrix.T
        shift = np.array([self.size / 2, self.size * 0.56, 0]) - (*Box.around(landmarks[:, :2]).centre, 0)
        raster = rasterise(fitted.vertices @ matrix.T + shift, self.mesh.triangles, (self.size, self.size), cull=True)
        seen = raster.interpolate(fitted.seen[:, None])[..., 0]
        pixels = sample(image, raster.interpolate(fitted.places))
        if self.symmetry:
            twins = self.mesh.twins
            borrowed = raster.interpolate((np.maximum(fitted.seen[twins] - fitted.seen, 0))[:, None])[..., 0]
            other = sample(image, raster.interpolate(fitted.places.take(twins, axis=0)))
            pixels = cv2.blendLinear(pixels, other, 1 - borrowed, borrowed)
            shown = raster.covered
        else:
            shown = seen > 0.25
        picture = cv2.copyTo(pixels, shown.view(np.uint8), np.full_like(pixels, _BACKGROUND))
        anchors = Landmarks((landmarks + shift)[:, :2], visibility(pose), IBUG68).anchors()
        return NormalizedFace(
            np.asarray(picture, np.uint8), seen > 0.25, anchors, pose, source_pose, zoom=scale / fitted.scale
        )

    def _seen(self, turned: Floats, matrix: Floats) -> Floats:
        """How well the camera sees each vertex: not at all behind the depth buffer, and badly at a grazing angle."""
        points = turned * _DEPTH_SCALE + _DEPTH_SIZE / 2
        depths = rasterise(points, self.mesh.triangles, (_DEPTH_SIZE, _DEPTH_SIZE), cull=True)
        facing = ramp(self._normals @ -matrix[2], *_GRAZING)
        return np.asarray(facing * depths.sees(points, _TOLERANCE * _DEPTH_SCALE))

    def _shrink(self, image: Image, fitted: Fitted) -> tuple[Image, Fitted]:
        """Bring a large face down to about the size that it is drawn at, so that sampling does not alias."""
        zoom = _FACE_SHARE * self.size / MILLIMETRES_PER_BOX / fitted.scale
        if zoom > 2 / 3:
            return image, fitted
        centre = fitted.places[self._middle].mean(axis=0)
        crop = Affine.similarity(zoom, shift=self.size - zoom * centre)
        return crop.warp(image, (2 * self.size, 2 * self.size)), replace(fitted, places=crop(fitted.places))

    def _mirror(self, fitted: Fitted) -> Fitted:
        """The same face as a mirror would show it. Its pixels stay where they are."""
        twins = self.mesh.twins
        return replace(
            fitted,
            vertices=fitted.vertices.take(twins, axis=0) * np.array([-1, 1, 1], np.float32),
            landmarks=mirrored(fitted.landmarks),
            places=fitted.places.take(twins, axis=0),
            seen=fitted.seen[twins],
        )

    @cached_property
    def _normals(self) -> Floats:
        """The mean mesh's: a person's differ too little to be worth their time."""
        return vertex_normals(self.mesh.vertices, self.mesh.triangles)

    @cached_property
    def _middle(self) -> Array:
        """A few vertices around the face."""
        return np.flatnonzero(np.abs(self.mesh.vertices - CENTRE).max(axis=1) < 90)[::50]
