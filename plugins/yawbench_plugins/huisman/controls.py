"""Control points for warps, beyond the 68 landmarks.

Landmarks leave the forehead, cheeks and neck to extrapolation, which does not know that a head is round. So
places on a mean head stand in for them, in the frame of `shape3d`. `HEAD` and `NECK` are on its left half.
"""

from collections.abc import Sequence

import numpy as np

from yawbench import Floats
from yawbench.toolkit.shape3d import mean_shape
from yawbench.toolkit.warps import spline_weights

# fmt: off
HEAD = np.array([
    [0.0, -0.57, -0.12], [-0.22, -0.57, -0.06], [-0.39, -0.52, 0.14], [-0.47, -0.4, 0.42],  # above the brow
    [0.0, -0.77, -0.03], [-0.2, -0.77, 0.04], [-0.34, -0.72, 0.22], [-0.4, -0.72, 0.52],  # the hairline
    [-0.36, -0.07, 0.06], [-0.3, 0.2, 0.07],  # the cheek
])
FAR_OUTLINE = np.array([
    [0.14, -0.77, 0.05], [0.18, -0.57, -0.05], [0.33, -0.5, 0.12], [0.32, -0.07, 0.06], [0.27, 0.2, 0.07],
    [0.18, 0.38, 0.04],
])
"""Places down the right half that stay just inside the face's outline as it turns away."""
# fmt: on
NECK = np.array([[0.0, 0.72, 0.27], [-0.3, 0.67, 0.52]])


def right_half(places: Floats) -> Floats:
    """The mirror images of the places (m, 3) that are not on the middle line."""
    mirrored: Floats = places[places[:, 0] < 0] * (-1, 1, 1)
    return mirrored


def carried(places: Floats, visible: Sequence[int]) -> Floats:
    """Weights (m, 68) that give these places (m, 3) in any picture from its `visible` landmarks.

    A point that is a weighted mean of landmarks in space is the same mean of them from every direction.
    """
    weights = np.zeros((len(places), 68))
    weights[:, list(visible)] = spline_weights(mean_shape()[list(visible)], places, smoothing=0.5)
    return weights
