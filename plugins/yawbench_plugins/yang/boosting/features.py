"""Rectangle features and integral images (§4.2.1, §4.2.2).

A *patch* is a 24 × 24 window with one more pixel all round, which the edge channels need. Channel 0 is the grey
level, the only one that Yang has. Channels 1 to 4 are edge strengths across, down and along both diagonals.
"""

import numpy as np
from numba import njit

from yawbench import Array, Floats, Image

WINDOW = 24
PATCH = WINDOW + 2
CORNERS = 9
MIRRORED_CHANNELS = np.array([0, 1, 2, 4, 3])
NOISE_VARIANCE = 9.0
"""Added to a window's variance, so that normalising doesn't blow up the noise of a flat one."""

# Each kind is the outer product of its cells' weights down and across. The middle of three counts twice, so
# that the feature ignores the window's mean. The single rectangle means something only on an edge channel.
_KINDS = (((1,), (1, -1)), ((1, -1), (1,)), ((1,), (-1, 2, -1)), ((-1, 2, -1), (1,)), ((1, -1), (1, -1)), ((1,), (1,)))


def rectangle_features(channels: int = 1) -> Array:
    """Every feature that fits the window: rows of (kind, channel, top, cell height, left, cell width)."""
    blocks = []
    for kind, (down, across) in enumerate(_KINDS):
        rows, columns = _placements(len(down)), _placements(len(across))
        places = np.hstack([rows.repeat(len(columns), axis=0), np.tile(columns, (len(rows), 1))])
        first = 1 if len(down) * len(across) == 1 else 0
        blocks += [np.hstack([np.full((len(places), 2), (kind, c)), places]) for c in range(first, channels)]
    return np.concatenate(blocks)


def corner_terms(features: Array) -> Array:
    """Each feature as nine look-ups in the integral images: (F, 9, 4) of (channel, y, x, factor)."""
    terms = np.zeros((len(features), CORNERS, 4), np.int32)
    for kind, (down, across) in enumerate(_KINDS):
        chosen = features[:, 0] == kind
        _, channel, top, height, left, width = features[chosen].T
        factors = np.outer(np.diff([0, *down, 0]), np.diff([0, *across, 0]))
        for k, ((i, j), factor) in enumerate(np.ndenumerate(factors)):
            terms[chosen, k] = np.stack([channel, top + i * height, left + j * width, np.full_like(top, factor)], 1)
    return terms


def mirrored(terms: Array) -> Array:
    """The features that give on a mirrored window what `terms` give on the window."""
    channel, y, x, factor = np.moveaxis(terms, -1, 0)
    return np.stack([MIRRORED_CHANNELS[channel], y, WINDOW - x, -factor], axis=-1).astype(np.int32)


@njit(cache=True)
def integral_images(grey: Image, channels: int) -> Array:
    """Eq. 6 to 8 for each channel and, last, the squared grey level: (channels + 1, h - 1, w - 1).

    The outermost pixels of `grey` (h, w) are left out. The sums wrap around in 32 bits, which leaves the sum of
    any window exact.
    """
    height, width = grey.shape[0] - 2, grey.shape[1] - 2
    sums = np.zeros((channels + 1, height + 1, width + 1), np.int32)
    values = np.zeros((6, width), np.int32)
    for y in range(height):
        above, row, below = grey[y], grey[y + 1], grey[y + 2]
        for x in range(width):
            values[0, x] = row[x + 1]
            values[1, x] = abs(np.int32(row[x + 2]) - np.int32(row[x]))
            values[2, x] = abs(np.int32(below[x + 1]) - np.int32(above[x + 1]))
            values[3, x] = abs(np.int32(below[x + 2]) - np.int32(above[x]))
            values[4, x] = abs(np.int32(below[x]) - np.int32(above[x + 2]))
        for x in range(width):
            values[channels, x] = values[0, x] * values[0, x]
        for c in range(channels + 1):
            running, source, previous, target = 0, values[c], sums[c, y], sums[c, y + 1]
            for x in range(width):
                running += source[x]
                target[x + 1] = previous[x + 1] + running
    return sums


def window_gains(sums: Array) -> Floats:
    """One over the standard deviation of each window (eq. 5), by its top-left corner: (..., h - 24, w - 24)."""
    mean, square = (_window_sums(sums[..., c, :, :]).astype(np.float32) / WINDOW**2 for c in (0, -1))
    gains: Floats = 1 / np.sqrt(square - mean * mean + NOISE_VARIANCE)
    return gains


def normalised_integrals(patches: Image, channels: int) -> Floats:
    """The integral images of variance-normalised `patches` (N, 26, 26), as (channels, 25, 25, N)."""
    normalised = np.empty((channels, WINDOW + 1, WINDOW + 1, len(patches)), np.float32)
    for start in range(0, len(patches), 64):  # in blocks, since one large transposition thrashes the cache
        sums = np.stack([integral_images(patch, channels) for patch in patches[start : start + 64]])
        scaled = sums[:, :-1].astype(np.float32) * window_gains(sums)[:, None]
        normalised[..., start : start + 64] = np.moveaxis(scaled, 0, -1)
    return normalised


def _placements(cells: int) -> Array:
    return np.array([(at, size) for size in range(1, WINDOW // cells + 1) for at in range(WINDOW - cells * size + 1)])


def _window_sums(sums: Array) -> Array:
    rows = sums[..., WINDOW:, :] - sums[..., :-WINDOW, :]
    return np.asarray(rows[..., WINDOW:] - rows[..., :-WINDOW])
