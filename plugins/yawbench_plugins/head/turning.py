"""Turning a photographed face: fit the mesh, find what the photograph shows of it, and draw it at a new yaw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from yawbench import Alignment, Box, FaceFailure, Floats, Image, Landmarks, Mask, NormalizedFace, Pose
from yawbench.toolkit.raster import Raster, rasterise, vertex_normals
from yawbench.toolkit.schemes import IBUG68, convert
from yawbench.toolkit.shape3d import fit_shape, rotation, visibility
from yawbench.toolkit.transforms import inside, size_of
from yawbench.toolkit.warps import sample
from yawbench_plugins.head.model import CENTRE, MILLIMETRES_PER_BOX, TWIN_LANDMARKS, Mesh, millimetres, mirrored, ramp

_FACE_SHARE = 2 / 3  # Of the picture's side.
_DEPTH_SIZE, _DEPTH_SCALE = 144, 0.45  # The depth buffer's side in pixels, and its pixels a millimetre.
_TOLERANCE = 7.0  # Millimetres that a seen vertex may lie behind the depth buffer.
_GRAZING = (0.1, 0.5)  # The cosines between which a surface goes from smeared to well seen.
_SEEN_FROM = 0.25
_INSET = 2.0  # Millimetres. More removes more backdrop, but also the hairline and the shape of the brows.
_LEAST_ZOOM, _REACH = 0.6, 160.0  # A larger face is shrunk first, within that many millimetres of its middle.
_BACKGROUND = 128


def in_view(mesh: Mesh) -> Mesh:
    """The mesh less its crown, back and shoulders, which the picture's edges cut off at every yaw."""
    _, y, z = mesh.vertices.T
    return mesh.part((y > -98) & (y < 158) & (z < 78))


@dataclass(frozen=True, eq=False)
class Fitted:
    """The mesh on one face. `vertices` (n, 3) and `landmarks` (68, 3) are in the head's frame."""

    vertices: Floats
    landmarks: Floats
    pose: Pose
    scale: float
    """The photograph's pixels a millimetre."""
    places: Floats
    """(n, 2): each vertex in the photograph."""
    insets: Floats
    """(n, 2): the step from there, near the outline, to where the photograph more surely shows the head."""
    seen: Floats
    """(n,): how well each vertex is seen, from 0 to 1."""


@dataclass(frozen=True, eq=False)
class Turner:
    """Draws faces at `size` × `size` on the mean `mesh`."""

    mesh: Mesh
    size: int
    symmetry: bool

    @property
    def scale(self) -> float:
        """The drawing's pixels a millimetre."""
        return _FACE_SHARE * self.size / MILLIMETRES_PER_BOX

    def turn(self, image: Image, alignment: Alignment, yaws: Sequence[float], mirror: bool) -> list[NormalizedFace]:
        fitted = self.fit(alignment, size_of(image))
        image, fitted = self._shrink(image, fitted)
        if mirror and fitted.pose.yaw < 0:
            fitted = self._mirror(fitted)
        return [self.render(image, fitted, Pose(yaw), alignment.pose) for yaw in yaws]

    def fit(self, alignment: Alignment, image_size: tuple[int, int]) -> Fitted:
        """Bend the mesh to the landmarks, and look at it from the photograph's camera."""
        fit = fit_shape(alignment.landmarks, alignment.pose)
        matrix, scale = fit.rotation.astype(np.float32), fit.scale / MILLIMETRES_PER_BOX
        # The shape's modes can't reach every face: move each seen landmark onto its ray, and a hidden twin with it.
        given = convert(alignment.landmarks, IBUG68)
        misses = np.where(given.visible[:, None], given.points - fit.points[:, :2], 0) / scale @ matrix[:2]
        misses += mirrored(misses) * (given.visible[TWIN_LANDMARKS] & ~given.visible)[:, None]
        landmarks = millimetres(fit.shape) + misses
        vertices = self.mesh.bent(landmarks - self.mesh.landmarks).vertices
        turned, normals = vertices @ matrix.T, self._normals @ matrix.T
        places = turned[:, :2] * scale + (fit.shift - scale * matrix[:2] @ CENTRE).astype(np.float32)
        framed = inside(places, image_size)
        if not framed[self._face].any():
            raise FaceFailure("the landmarks lie outside the picture")
        seen = ramp(-normals[:, 2], *_GRAZING) * (framed & self._unhidden(turned))
        insets = normals[:, :2] * (-scale * _INSET * ramp(-normals[:, 2], _GRAZING[1], 0))[:, None]
        return Fitted(vertices, landmarks, fit.pose, scale, places, insets, seen)

    def render(self, image: Image, fitted: Fitted, pose: Pose, source_pose: Pose) -> NormalizedFace:
        """The fitted face at `pose`."""
        matrix = (self.scale * rotation(pose)).astype(np.float32)
        landmarks = fitted.landmarks @ matrix.T
        shift = np.array([self.size / 2, self.size * 0.56, 0]) - (*Box.around(landmarks[:, :2]).centre, 0)
        raster = rasterise(fitted.vertices @ matrix.T + shift, self.mesh.triangles, (self.size, self.size), cull=True)
        # The further the face is turned, the wider a sliver of backdrop at its outline would be smeared.
        places = fitted.places + min(abs(pose.yaw - fitted.pose.yaw) / 40, 1) * fitted.insets
        pixels = sample(image, raster.interpolate(places))
        mask = raster.interpolate(fitted.seen[:, None])[..., 0] > _SEEN_FROM
        if self.symmetry:
            pixels = self._fill(pixels, image, raster, places, fitted.seen)
        shown = raster.covered if self.symmetry else mask
        picture = np.asarray(
            cv2.copyTo(pixels, shown.view(np.uint8), np.full(pixels.shape, _BACKGROUND, np.uint8)), np.uint8
        )
        anchors = Landmarks((landmarks + shift)[:, :2], visibility(pose), IBUG68).anchors()
        return NormalizedFace(picture, mask, anchors, pose, source_pose, zoom=self.scale / fitted.scale)

    def _fill(self, pixels: Image, image: Image, raster: Raster, places: Floats, seen: Floats) -> Image:
        """Take each pixel from its mirror image on the face, as far as that is seen better."""
        twins = self.mesh.twins
        share = raster.interpolate((np.maximum(seen[twins] - seen, 0) / (seen[twins] + 1e-3))[:, None])[..., 0]
        other = sample(image, raster.interpolate(places.take(twins, axis=0)))
        return np.asarray(cv2.blendLinear(pixels, other, 1 - share, share), np.uint8)

    def _unhidden(self, turned: Floats) -> Mask:
        """Which vertices (n, 3), in the camera's frame, no other part of the head covers."""
        points = turned * _DEPTH_SCALE + _DEPTH_SIZE / 2
        depths = rasterise(points, self.mesh.triangles, (_DEPTH_SIZE, _DEPTH_SIZE), cull=True)
        return depths.sees(points, _TOLERANCE * _DEPTH_SCALE)

    def _shrink(self, image: Image, fitted: Fitted) -> tuple[Image, Fitted]:
        """Halve a large face until it is about the size that it is drawn at, so that sampling does not alias."""
        step = 2 ** max(math.ceil(math.log2(_LEAST_ZOOM * fitted.scale / self.scale)), 0)
        limit, centre = np.array(image.shape[1::-1]), fitted.places[self._face].mean(axis=0)
        low, high = (np.clip(centre + side * _REACH * fitted.scale, 0, limit).astype(int) for side in (-1, 1))
        width, height = (high - low) // step
        if step == 1 or min(width, height) < 1:
            return image, fitted
        part = image[low[1] : low[1] + height * step, low[0] : low[0] + width * step]
        while part.shape[0] > height:  # OpenCV halves many times faster than it shrinks by any other factor.
            part = np.asarray(cv2.resize(part, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
        places = (fitted.places - (low + (step - 1) / 2).astype(np.float32)) / step
        return part, replace(fitted, places=places, insets=fitted.insets / step)

    def _mirror(self, fitted: Fitted) -> Fitted:
        """The same face as a mirror would show it. Its pixels stay where they are."""
        vertices, places, insets, seen = (
            values.take(self.mesh.twins, axis=0)
            for values in (fitted.vertices, fitted.places, fitted.insets, fitted.seen)
        )
        vertices[:, 0] *= -1
        return Fitted(vertices, mirrored(fitted.landmarks), Pose(-fitted.pose.yaw), fitted.scale, places, insets, seen)

    @cached_property
    def _normals(self) -> Floats:
        """The mean mesh's: a person's differ too little to be worth their time."""
        return vertex_normals(self.mesh.vertices, self.mesh.triangles).astype(np.float32)

    @cached_property
    def _face(self) -> NDArray[np.intp]:
        """The vertex that follows each landmark most closely."""
        return np.asarray(self.mesh.pull.argmax(axis=0))
