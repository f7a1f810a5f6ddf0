"""2D gradient profiles: a grid of edge directions around each point, searched in both directions."""

import cv2
import numpy as np
from numba import njit

from yawbench import Array, Floats, Mask

CELLS = 5
SPACING = 3
DIRECTIONS = 8
REACH = 3
"""How many pixels a point may move along each axis in one step."""
_HALF = CELLS // 2 * SPACING
_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
_AXES = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)
_FAINT = 12.0


def gradient_channels(grey: Array) -> Floats:
    """The edge strength (h, w, 8) in each direction, over the strength nearby, pooled over a cell."""
    across, down = (np.asarray(cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx), np.float32) for dx in (1, 0))
    strength = np.sqrt(across**2 + down**2)  # cv2.magnitude's last bit depends on where the arrays lie in memory
    nearby = np.asarray(cv2.blur(strength, (9, 9)), np.float32)
    return np.asarray(cv2.GaussianBlur(_split(across, down, strength, nearby), (5, 5), 1.0), np.float32)


def descriptors(channels: Floats, points: Array) -> Floats:
    """The grid (..., cells, cells, directions) around each of the whole-pixel `points` (..., 2)."""
    steps = np.arange(CELLS) * SPACING - _HALF
    x, y = np.moveaxis(np.clip(points, _HALF, len(channels) - 1 - _HALF), -1, 0)[..., None, None]
    return np.asarray(channels[y + steps[:, None], x + steps])


def mirrored_templates(templates: Floats) -> Floats:
    return np.ascontiguousarray(templates[..., ::-1, (DIRECTIONS // 2 - np.arange(DIRECTIONS)) % DIRECTIONS])


@njit(cache=True, error_model="numpy")
def likely_places(
    channels: Floats, points: Floats, seen: Mask, templates: Floats, spread: float
) -> tuple[Floats, Floats, Floats]:
    """Where each point (n, 2) probably is, within `spread` pixels or so, by its template's responses.

    Returns the means (n, 2), the matrices (n, 2, 2) that whiten an error there, and the expected responses (n,).
    """
    count, side = len(points), 2 * REACH + 1
    means, whiteners, expected = points.copy(), np.zeros((count, 2, 2)), np.zeros(count)
    flat, size = channels.ravel(), len(channels)
    lanes, responses = np.empty(side * DIRECTIONS, np.float32), np.empty((side, side), np.float32)
    tiled = np.empty((CELLS, CELLS, side * DIRECTIONS), np.float32)
    for i in range(count):
        left, top = round(points[i, 0]) - REACH, round(points[i, 1]) - REACH
        if not seen[i] or min(left, top) < _HALF or max(left, top) + side + _HALF > size:
            continue
        for row in range(CELLS):
            for column in range(CELLS):
                for x in range(side):
                    for d in range(DIRECTIONS):
                        tiled[row, column, x * DIRECTIONS + d] = templates[i, row, column, d]
        highest = np.float32(-1e30)
        for y in range(side):
            lanes[:] = 0
            for row in range(CELLS):
                at = np.uint64(((top + y + row * SPACING - _HALF) * size + left - _HALF) * DIRECTIONS)
                for k in range(side * DIRECTIONS):
                    for column in range(CELLS):
                        lanes[k] += flat[at + np.uint64(column * SPACING * DIRECTIONS + k)] * tiled[row, column, k]
            for x in range(side):
                response = np.float32(0)
                for d in range(DIRECTIONS):
                    response += lanes[x * DIRECTIONS + d]
                responses[y, x], highest = response, max(highest, response)
        expected[i] = _summarise(responses, highest, points[i] - np.array([left, top]), spread, means[i], whiteners[i])
    return means, whiteners, expected


@njit(cache=True, error_model="numpy")
def _summarise(
    responses: Floats, highest: np.float32, at: Floats, spread: float, mean: Floats, whitener: Floats
) -> float:
    """Fit a Gaussian to exp(responses) times a prior around `at`. Add its offset from `at` to `mean`."""
    total = mx = my = xx = xy = yy = expected = 0.0
    for row in range(len(responses)):
        for column in range(len(responses)):
            x, y = column - at[0], row - at[1]
            p = np.exp(np.float32(responses[row, column] - highest - (x * x + y * y) / (2 * spread**2)))
            total, expected = total + p, expected + p * responses[row, column]
            mx, my, xx, xy, yy = mx + p * x, my + p * y, xx + p * x * x, xy + p * x * y, yy + p * y * y
    mx, my = mx / total, my / total
    xx, xy, yy = xx / total - mx * mx + 0.2, xy / total - mx * my, yy / total - my * my + 0.2
    mean[0], mean[1] = mean[0] + mx, mean[1] + my
    rest = np.sqrt(yy - xy * xy / xx)
    whitener[0, 0], whitener[1, 0], whitener[1, 1] = 1 / np.sqrt(xx), -xy / xx / rest, 1 / rest
    return expected / total


@njit(cache=True, error_model="numpy")
def _split(across: Floats, down: Floats, strength: Floats, nearby: Floats) -> Floats:
    channels = np.empty((*across.shape, DIRECTIONS), np.float32)
    for y in range(across.shape[0]):
        for x in range(across.shape[1]):
            gain = np.float32(2) / (nearby[y, x] + np.float32(0.5) * strength[y, x] + np.float32(_FAINT))
            gx, gy, floor = across[y, x] * gain, down[y, x] * gain, np.float32(0.55) * strength[y, x] * gain
            for d in range(DIRECTIONS):
                channels[y, x, d] = max(gx * _AXES[0, d] + gy * _AXES[1, d] - floor, np.float32(0))
    return channels
