"""The normalizer `halfway`."""

from contextlib import suppress

import numpy as np
from pydantic import Field

from yawbench import Alignment, FaceFailure, Image, NormalizedFace, Normalizer, named
from yawbench.toolkit.shape3d import all_anchors

_SIDE = 4.0
"""The cut-out's side, in eye-to-mouth distances."""
_ENOUGH_PIXELS = 64
"""The eye-to-mouth distance that a large face is shrunk towards."""


class Halfway(Normalizer):
    """The face as it was photographed and, if it is turned far, a second view that is turned halfway back."""

    name = "halfway"

    turner: Normalizer = named("mesh", yaws=[45.0], mirror=True)
    """The normalizer that makes the second view."""
    beyond: float = Field(50.0, ge=0, le=180)
    """The yaw, to either side, beyond which a face gets the second view."""

    def normalize(self, image: Image, alignment: Alignment) -> list[NormalizedFace]:
        views = [_cut_out(image, alignment)]
        if abs(alignment.pose.yaw) > self.beyond:
            with suppress(FaceFailure):
                views += self.turner.normalize(image, alignment)
        return views


def _cut_out(image: Image, alignment: Alignment) -> NormalizedFace:
    """The pixels round the face, shifted and shrunk by whole numbers only, so that nothing blurs them."""
    from yawbench.toolkit.crops import eyes_and_mouth, reframed
    from yawbench.toolkit.transforms import Affine

    anchors = all_anchors(alignment)
    eyes, mouth = eyes_and_mouth(anchors.points)
    height = float(np.linalg.norm(mouth - eyes))
    step = max(int(height / _ENOUGH_PIXELS), 1)
    side = int(_SIDE * height / step) + 1
    corner = np.round((eyes + mouth - side * step) / 2) + (step - 1) / 2
    return reframed(image, anchors, alignment.pose, Affine.similarity(1 / step, shift=-corner / step), (side, side))
