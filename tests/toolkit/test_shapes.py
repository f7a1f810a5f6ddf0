import numpy as np
import pytest
from scipy.spatial import procrustes as scipy_procrustes

from yawbench.toolkit.shapes import ShapeModel, procrustes, stability_weights
from yawbench.toolkit.transforms import Affine


def scattered(shapes, rng):
    return np.stack(
        [Affine.similarity(rng.uniform(1, 9), rng.uniform(-30, 30), rng.normal(0, 50, 2))(s) for s in shapes]
    )


@pytest.fixture
def shapes():
    """Twelve points with two ways to vary, under random similarities."""
    rng = np.random.default_rng(0)
    base, ways = rng.normal(size=(12, 2)), rng.normal(size=(2, 12, 2))
    return scattered(base + np.tensordot(rng.normal(0, [0.04, 0.02], (200, 2)), ways, 1), rng)


def test_copies_of_one_shape_align_exactly():
    rng = np.random.default_rng(1)
    base = rng.normal(size=(9, 2))
    aligned = procrustes(scattered([base] * 20, rng), rng.uniform(1, 2, 9))
    assert np.ptp(aligned, axis=0).max() < 1e-9
    assert scipy_procrustes(base, aligned[0])[2] < 1e-12


def test_a_wandering_point_weighs_least(shapes):
    shapes[:, 4] += np.random.default_rng(2).normal(0, 3, (200, 2))
    assert stability_weights(shapes).argmin() == 4


def test_the_model_finds_the_two_modes_and_refits_a_shape(shapes):
    model = ShapeModel.learn(shapes, 0.99, weights=stability_weights(shapes))
    assert len(model.modes) == 2
    stored, aligned = ShapeModel.from_arrays(model.arrays("a/"), "a/"), procrustes(shapes, model.weights)[7]
    assert np.abs(stored.shape(stored.parameters(aligned)) - aligned).max() < 0.01


def test_limits_hold_a_wild_shape_in_the_allowable_domain(shapes):
    model = ShapeModel.learn(shapes)
    b = model.limited(model.parameters(model.shape(10 * model.deviations)), 3)
    assert b == pytest.approx(3 * model.deviations)
