import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator

from yawbench.toolkit.warps import dense_map, pixel_grid, sample, spline_weights

RNG = np.random.default_rng(0)
SOURCE = RNG.uniform(5, 60, (12, 2))
TARGET = SOURCE + RNG.normal(0, 2, SOURCE.shape)
QUERIES = RNG.uniform(0, 64, (200, 2))


def test_spline_agrees_with_scipy():
    expected = RBFInterpolator(SOURCE, TARGET, kernel="thin_plate_spline")(QUERIES)
    assert spline_weights(SOURCE, QUERIES) @ TARGET == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("stride", [1, 3, 4])
def test_an_affine_map_is_reproduced_at_every_pixel(stride):
    matrix = np.array([[0.9, 0.2], [-0.1, 1.1]])
    places = dense_map(SOURCE, SOURCE @ matrix + 3, (50, 37), stride=stride)
    assert places == pytest.approx(pixel_grid((50, 37)) @ matrix + 3, abs=1e-3)


def test_points_that_coincide_meet_half_way():
    source = np.vstack([SOURCE, SOURCE[0]])
    target = np.vstack([TARGET, TARGET[0] + 2])
    assert spline_weights(source, SOURCE[:1]) @ target == pytest.approx(TARGET[:1] + 1, abs=1e-2)


def test_a_warp_moves_a_dot_with_its_point():
    old, new = SOURCE.round(), TARGET.round()
    picture = np.zeros((64, 64), np.float32)
    picture[int(old[3, 1]), int(old[3, 0])] = 1
    warped = sample(picture, dense_map(new, old, (64, 64), stride=1))
    assert np.unravel_index(warped.argmax(), warped.shape) == (new[3, 1], new[3, 0])


def test_spline_in_space_agrees_with_scipy():
    source, target, queries = np.random.default_rng(1).normal(size=(3, 15, 3))
    expected = RBFInterpolator(source, target, kernel="linear", degree=1)(queries)
    assert spline_weights(source, queries) @ target == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_panorama_is_sampled_along_its_whole_length(axis):
    line = np.random.default_rng(2).random(70_000, np.float32)
    at = np.r_[-5, np.arange(0, 70_000, 2500) - 0.5, 34_999, 35_000, 35_000.5, 70_005]
    places = np.roll(np.column_stack([at, np.ones(len(at))]), axis, axis=1)[None]
    panorama = np.tile(line, (3, 1))
    sampled = sample(panorama.T if axis else panorama, places)[0]
    assert sampled == pytest.approx(np.interp(at, np.arange(len(line)), line), abs=1e-5)
