"""The published search: grey-level profiles along the normals (§4.4, §4.5). Points are complex numbers here."""

import numpy as np
from numba import njit

from yawbench import Array, Floats, Mask

LENGTH = 16
"""The derivatives in a profile."""
REACH = 4
"""How many pixels a point may move to either side in one step."""
_SETTLED_SHARE = 0.95
_FLAT = 1.0
LANES = 64
"""Room for a view's points side by side. A fixed number lets the compiler use vector instructions."""


@njit(cache=True)
def derivative_profiles(grey: Floats, points: Array, neighbours: Array, length: int) -> Floats:
    """The grey level's `length` differences (n, length) along each point's normal, centred on the point."""
    profiles, levels = np.empty((len(points), length), np.float32), np.empty(length + 1, np.float32)
    places, shares = np.empty(length + 1, np.uint32), np.empty((2, length + 1), np.float32)
    flat, width = grey.ravel(), np.uint32(grey.shape[1])
    right, bottom = np.float32(grey.shape[1] - 1.01), np.float32(grey.shape[0] - 1.01)
    for i in range(len(points)):
        normal = np.complex64(_normal(points, neighbours, i))
        first = np.complex64(points[i] - length / 2 * normal)
        for k in range(length + 1):  # apart from the look-ups, so that it runs on vectors
            x = min(max(first.real + np.float32(k) * normal.real, np.float32(0)), right)
            y = min(max(first.imag + np.float32(k) * normal.imag, np.float32(0)), bottom)
            places[k] = np.int32(y) * np.int32(width) + np.int32(x)
            shares[0, k], shares[1, k] = x - np.floor(x), y - np.floor(y)
        for k in range(length + 1):
            at, one = places[k], np.uint32(1)
            above = flat[at] + (flat[at + one] - flat[at]) * shares[0, k]
            below = flat[at + width] + (flat[at + width + one] - flat[at + width]) * shares[0, k]
            levels[k] = above + (below - above) * shares[1, k]
        for k in range(length):
            profiles[i, k] = levels[k + 1] - levels[k]
    return profiles


def normalised(profiles: Floats) -> Floats:
    """Eq. 17. A little is added to the sum, so that the noise of a flat profile is not blown up."""
    return np.asarray(profiles / (np.abs(profiles).sum(axis=-1, keepdims=True) + _FLAT))


@njit(cache=True)
def desired_movements(
    grey: Floats, points: Array, neighbours: Array, seen: Mask, means: Floats, precisions: Floats
) -> Array:
    """§4.4.3: the move (n,) to each point's best sub-profile. `means` and `precisions` are one level's, `in_lanes`."""
    lines = derivative_profiles(grey, points, neighbours, LENGTH + 2 * REACH)
    moves = np.zeros(len(points), np.complex128)
    columns = np.zeros((LENGTH + 2 * REACH) * LANES, np.float32)
    for i in range(len(points)):
        for k in range(LENGTH + 2 * REACH):
            columns[k * LANES + i] = lines[i, k]
    distances = _mahalanobis(columns, means.ravel(), precisions.ravel())
    for i in range(len(points)):
        if seen[i]:
            best = REACH  # a tie leaves the point where it is
            for shift in range(2 * REACH + 1):
                best = shift if distances[shift, i] < distances[best, i] else best
            moves[i] = (best - REACH) * _normal(points, neighbours, i)
    return moves


@njit(cache=True, error_model="numpy")
def _mahalanobis(columns: Floats, means: Floats, precisions: Floats) -> Floats:
    """Eq. 24 (shifts, LANES) for each sub-profile, normalised by itself. The arrays are flat, with the points last."""
    distances, differences = np.zeros((2 * REACH + 1, LANES), np.float32), np.empty(LENGTH * LANES, np.float32)
    for shift in range(2 * REACH + 1):
        line, distance = columns[shift * LANES :], distances[shift]
        for i in range(LANES):
            size = np.float32(_FLAT)
            for k in range(LENGTH):
                size += abs(line[k * LANES + i])
            gain = np.float32(1) / size
            for k in range(LENGTH):
                differences[k * LANES + i] = line[k * LANES + i] * gain - means[k * LANES + i]
        for j in range(LENGTH):
            row, own = precisions[j * LENGTH * LANES :], differences[j * LANES :]
            for i in range(LANES):
                product = np.float32(0)
                for k in range(LENGTH):
                    product += row[k * LANES + i] * differences[k * LANES + i]
                distance[i] += product * own[i]
    return distances


def in_lanes(array: Floats) -> Floats:
    """An array (L, n, ...) as (L, ..., LANES), so that the search handles all the points side by side."""
    moved = np.moveaxis(array, 1, -1)
    return np.ascontiguousarray(np.pad(moved, [(0, 0)] * (moved.ndim - 1) + [(0, LANES - moved.shape[-1])]), np.float32)


@njit(cache=True)
def update_shape(wanted: Array, current: Array, mean: Array, modes: Array, limits: Floats, weights: Floats) -> Array:
    """§4.4.2: align `current` to `wanted`, then add the rest through the modes, within their limits.

    `current` is in the model's frame and is updated in place. The result is the new shape in the image.
    """
    own = target = turn = 0j
    energy = 0.0
    for i in range(len(wanted)):
        own += weights[i] * current[i]
        target += weights[i] * wanted[i]
    for i in range(len(wanted)):
        centred = current[i] - own
        turn += weights[i] * centred.conjugate() * wanted[i]
        energy += weights[i] * (centred.real**2 + centred.imag**2)
    turn /= energy
    back, rest = 1 / turn, np.empty_like(wanted)
    for i in range(len(wanted)):
        rest[i] = (wanted[i] - target) * back + own - mean[i]
        current[i] = mean[i]
    for m in range(len(modes)):
        b = 0.0
        for i in range(len(wanted)):
            b += modes[m, i].real * rest[i].real + modes[m, i].imag * rest[i].imag
        b = min(max(b, -limits[m]), limits[m])
        for i in range(len(wanted)):
            current[i] += b * modes[m, i]
    for i in range(len(wanted)):
        rest[i] = (current[i] - own) * turn + target
    return rest


@njit(cache=True)
def search_level(
    grey: Floats, points: Array, profile_model: tuple[Array, ...], shape_model: tuple[Array, ...], iterations: int
) -> Array:
    """Move and constrain the points until they settle. The models are the two steps' own arguments."""
    neighbours, seen, means, precisions = profile_model
    current, mean, modes, limits, weights = shape_model
    for _ in range(iterations):
        moves = desired_movements(grey, points, neighbours, seen, means, precisions)
        points = update_shape(points + moves, current, mean, modes, limits, weights)
        if has_converged(moves):
            break
    return points


@njit(cache=True)
def has_converged(moves: Array) -> bool:
    """§4.5: whether 95% of the points stay within the central half of the search line."""
    settled = 0
    for move in moves:
        settled += abs(move) <= REACH / 2
    return settled >= _SETTLED_SHARE * len(moves)


@njit(cache=True)
def _normal(points: Array, neighbours: Array, i: int) -> complex:
    along = points[neighbours[i, 1]] - points[neighbours[i, 0]]
    return complex(along * (1j / (np.sqrt(along.real**2 + along.imag**2) + 1e-9)))
