"""Where a turned face should lie in a network's crop.

A network that learned from nearly frontal faces reads a profile best when it is laid out like one of those:
with the nose near the middle, and stretched back towards a frontal face's width.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from yawbench import ANCHORS, FaceFailure, Landmarks, NormalizedFace
from yawbench.toolkit.crops import Crop, eyes_and_mouth, reframed
from yawbench.toolkit.transforms import Affine

CANVAS = Crop.of((200, 200), eyes=0.4, mouth=0.68)
_EYES, _MOUTH = eyes_and_mouth(CANVAS.points)
_HEIGHT = float(_MOUTH[1] - _EYES[1])
FRONTAL_ANCHORS = Landmarks(np.vstack([CANVAS.points, _MOUTH + 0.67 * (_MOUTH - _EYES)]), np.ones(6, bool), ANCHORS)


class Framing(NamedTuple):
    """How a face at 90° is placed, against a frontal one. Each part grows with the sine of the yaw, or its square."""

    back: float = 0.0
    """The shift away from where the nose points, in eye-to-mouth heights."""
    down: float = 0.0
    """The shift downward, in the same unit."""
    taller: float = 0.0
    """The logarithm of the vertical enlargement."""
    wider: float = 0.0
    """The logarithm of the horizontal enlargement."""
    nod: float = 0.0
    """How far the nose is turned down, in radians."""

    def transform(self, face: NormalizedFace, leftward: bool) -> Affine:
        """The map to the canvas. Neither its scale nor its roll comes from the line between the eyes."""
        eyes, mouth = eyes_and_mouth(face.anchors.points)
        level = Affine.similarity(degrees=-face.pose.roll) @ Affine.similarity(shift=-(eyes + mouth) / 2)
        height = 2 * level(mouth)[1]
        if not height > 1:
            raise FaceFailure("the mouth is not below the eyes")
        turned = np.sin(np.radians(min(abs(face.pose.yaw), 90)))
        across, upward = np.exp(np.array([self.wider, self.taller]) * turned**2) * _HEIGHT / height
        rightward = Affine(np.array([[np.copysign(across, face.pose.yaw), 0, 0], [0, upward, 0]]))
        centre = (_EYES + _MOUTH) / 2 + _HEIGHT * np.array([-self.back * turned, self.down * turned**2])
        placed = Affine.similarity(1, np.degrees(self.nod * turned), centre) @ rightward @ level
        return Affine.mirror(CANVAS.size[0]) @ placed if leftward else placed

    def __call__(self, face: NormalizedFace, leftward: bool) -> NormalizedFace:
        """The face on the canvas, passed off as a frontal one so that the recognizer's own crop keeps the framing."""
        view = reframed(face.pixels, face.anchors, face.pose, self.transform(face, leftward), CANVAS.size)
        return replace(face, pixels=view.pixels, mask=view.mask, anchors=FRONTAL_ANCHORS, zoom=face.zoom * view.zoom)
