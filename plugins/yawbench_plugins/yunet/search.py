"""Which scales of a photograph YuNet looks at, and what its boxes are in our terms."""

import cv2
import numpy as np

from yawbench import Box, Face, Floats, Image
from yawbench.toolkit.schemes import from_points
from yawbench.toolkit.transforms import Affine
from yawbench_plugins.yunet.network import Detections, YuNetwork

_SIDES = (192, 768, 2304)
"""The picture's longer side in each pass. One pass sees faces from about 10 to 300 pixels high."""
_MOST_ENLARGEMENT = 2.0
_HINT = 0.35
"""A score that is worth a closer look."""
_CLEAR_HEIGHT, _BEST_HEIGHT = 48.0, 96.0
"""The height of YuNet's box, in the pixels of a pass, from which its points are good, and at which they are best."""


def search(network: YuNetwork, image: Image, threshold: float, thorough: bool) -> Detections:
    """The faces of an image. A portrait ends with the first pass, since all that it hints at is large and sure."""
    longer = max(image.shape[:2])
    scales = sorted({_SIDES[0] / longer} | {min(side / longer, _MOST_ENLARGEMENT) for side in _SIDES[1:]})
    scales = [scale for scale in scales if scale >= _SIDES[0] / longer]
    found = _look(network, image, scales[0], min(_HINT, threshold))
    clear = (found.scores >= threshold) & (found.sizes[:, 1] * scales[0] >= _CLEAR_HEIGHT)
    if len(found) and clear.all() and not thorough:
        return found
    found = found[found.scores >= threshold]
    seen_at = found.sizes[:, 1] * scales[0]
    for scale in scales[1:]:
        more = _look(network, image, scale, threshold)
        found, seen_at = found + more, np.concatenate([seen_at, more.sizes[:, 1] * scale])
    if not len(found):
        # A face that overflows the frame shows only with room around it.
        return _look(network, image, scales[0] / 2, threshold, margin=_SIDES[0] // 4)
    return found.distinct(found.scores - 0.05 * np.abs(np.log2(seen_at / _BEST_HEIGHT)))


def faces(found: Detections) -> list[Face]:
    """Each detection with the standard box, best score first."""
    found = found[np.argsort(-found.scores, kind="stable")]
    return [
        Face(standard_box(centre, size, points), float(score), from_points(points))
        for centre, size, points, score in zip(found.centres, found.sizes, found.keypoints, found.scores, strict=True)
    ]


def standard_box(centre: Floats, size: Floats, keypoints: Floats) -> Box:
    """YuNet's box takes in the forehead. The weights are a robust regression on AFLW2000's training faces."""
    (width, height), (dx, dy) = size, keypoints.mean(axis=0) - centre
    return Box.square(centre[0] - 0.19 * dx, centre[1] + 0.09 * height + 0.37 * dy, 0.37 * height + 0.56 * width)


def _look(network: YuNetwork, image: Image, scale: float, threshold: float, margin: int = 0) -> Detections:
    """One pass over the image at `scale`, with a black `margin`, in the image's own pixels."""
    shift = margin + (scale - 1) / 2
    width, height = (max(round(side * scale), 1) + 2 * margin for side in image.shape[1::-1])
    seen = Affine.similarity(scale, shift=np.full(2, shift)).warp(image, (width, height), cv2.BORDER_CONSTANT)
    found = network(seen, threshold)
    return found.distinct(found.scores).mapped(1 / scale, -shift / scale)
