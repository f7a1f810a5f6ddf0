"""Moving a photograph's own pixels onto a frontal shape, and filling in the side that the camera did not see.

Everything here is in a window, for a face that looks to the image's right: its near half is the left one.
"""

from functools import cache

import cv2
import numpy as np

from yawbench import Array, Floats, Image, Mask
from yawbench.toolkit.descent import FACE, WINDOW
from yawbench.toolkit.lighting import blur, extend
from yawbench.toolkit.shape3d import mean_shape
from yawbench.toolkit.warps import dense_map, sample, spline_weights

# Landmarks leave the forehead, cheek and neck to extrapolation, which does not know that a head is round.
# These are places on a mean head's near half, in the frame of `shape3d`.
# fmt: off
_SKULL = np.array([
    [0.0, -0.57, -0.12], [0.0, -0.77, -0.03], [-0.22, -0.57, -0.06], [-0.2, -0.77, 0.04],  # forehead
    [-0.39, -0.52, 0.14], [-0.34, -0.72, 0.22], [-0.47, -0.4, 0.42], [-0.4, -0.72, 0.52],  # temple
    [-0.36, -0.07, 0.06], [-0.3, 0.2, 0.07],  # cheek
    [0.0, 0.72, 0.27], [-0.3, 0.67, 0.52],  # neck
])
# fmt: on
_INNER_LIPS = 60
_SMOOTHING = 0.02
_SEAM = 12.0
"""The width, in pixels, over which one half gives way to the other."""
_FAR_SIDE = (22.0, 32.0)
"""The yaws between which the far half gives way to the near half's mirror image."""
_INSET = 0.025 * FACE
_RIM = 6


def frontal_picture(
    picture: Image, seen: Mask, points: Floats, target: Floats, visible: Array, yaw: float
) -> tuple[Image, Mask]:
    """`picture` with its landmarks (68, 2) moved to a symmetric `target`, and which pixels are the photograph's.

    `visible` lists the landmarks that can be trusted at this `yaw`.
    """
    far = float(np.interp(yaw, _FAR_SIDE, (1.0, 0.0)))
    controls = control_points(tuple(visible[visible < _INNER_LIPS].tolist()), both_halves=far > 0)
    source, goal = controls @ points, controls @ target
    # In profile the face's middle line is its outline, and the smallest error would sample the background.
    source[np.abs(goal[:, 0] - (WINDOW - 1) / 2) < 2, 0] -= _INSET * np.interp(yaw, (45.0, 80.0), (0.0, 1.0))
    places = dense_map(goal, source, (WINDOW, WINDOW), lambda a, b: spline_weights(a, b, _SMOOTHING))
    own, own_seen = sample(picture, places), sample(seen.astype(np.uint8), places).astype(bool)
    near = np.clip(0.5 - (np.arange(WINDOW) - (WINDOW - 1) / 2) / _SEAM, 0, 1)
    share = np.tile(near + far * (1 - near), (WINDOW, 1)).astype(np.float32)
    whole = np.asarray(cv2.blendLinear(own, cv2.flip(own, 1), share, 1 - share), np.uint8)
    head = _head(goal)
    return _faded(whole, head), own_seen & head & (share >= 0.5)


@cache
def control_points(visible: tuple[int, ...], both_halves: bool) -> Floats:
    """Weights (m, 68) that give the warp's control points from the landmarks, in any view.

    A point that is a weighted mean of landmarks in space is the same mean of them in every picture.
    """
    known = mean_shape()[list(visible)]
    skull = np.vstack([_SKULL, _SKULL[_SKULL[:, 0] < 0] * (-1, 1, 1)]) if both_halves else _SKULL
    weights = np.zeros((len(skull), 68))
    weights[:, list(visible)] = spline_weights(known, skull, 0.5)
    return np.vstack([np.eye(68)[[i for i in visible if both_halves or mean_shape()[i, 0] < 0.02]], weights])


def _head(controls: Floats) -> Mask:
    """What the control points and their mirror images enclose, and a rim."""
    outline = np.vstack([controls, controls * (-1, 1) + (WINDOW - 1, 0)]).round().astype(np.int32)
    hull = cv2.fillConvexPoly(np.zeros((WINDOW, WINDOW), np.uint8), cv2.convexHull(outline), (1,))
    return np.asarray(cv2.dilate(hull, np.ones((3, 3), np.uint8), iterations=_RIM), bool)


def _faded(picture: Image, head: Mask) -> Image:
    """Beyond the head the warp only smears the background, so the head's colours fade outwards instead."""
    share = blur(head, _RIM / 2)
    return np.asarray(extend(picture, share).clip(0, 255), np.uint8)
