"""The learned search, on drawn triangles whose corners are known exactly."""

import cv2
import numpy as np
import pytest

from yawbench import Box
from yawbench.toolkit.descent import WINDOW, Descent, Window, orientations
from yawbench.toolkit.descent_training import Examples, Plan, learn_descent, regress
from yawbench.toolkit.transforms import Affine

CORNERS = np.array([[75.0, 80.0], [180.0, 80.0], [128.0, 185.0]])


def triangles(count, rng, drawn=True):
    shapes, windows = CORNERS + rng.normal(0, 5, (count, 3, 2)), []
    for shape in shapes:
        pixels = cv2.resize(rng.integers(20, 110, (16, 16), np.uint8), (WINDOW, WINDOW))
        if drawn:
            cv2.fillConvexPoly(pixels, (shape * 16).astype(np.int32), int(rng.integers(150, 250)), cv2.LINE_AA, 4)
        windows.append(Window.of(pixels, Affine.similarity()))
    return Examples(windows, shapes if drawn else shapes * np.nan)


@pytest.fixture(scope="module", params=["grey", "gradients"])
def descent(request):
    rng = np.random.default_rng(0)
    plan = Plan([(16, 0.2), (24, 0.15), (24, 0.1)], request.param, texture_modes=2, displacements=900, spread=0.05)
    learned = learn_descent(triangles(80, rng), triangles(30, rng, drawn=False), np.arange(3), plan, rng)
    return Descent.from_arrays(learned.arrays("own"), "own")


def test_it_finds_new_shapes_from_a_displaced_start(descent):
    new = triangles(20, np.random.default_rng(1))
    fits = [descent.settled(w, descent.best(w, descent.start[None] + (8, -6))[0])[0] for w in new.windows]
    assert np.linalg.norm(descent.start - new.shapes, axis=2).mean() > 5
    assert np.linalg.norm(fits - new.shapes, axis=2).mean() < 1.5


def test_the_judge_tells_a_shape_from_none(descent):
    rng = np.random.default_rng(2)
    present, absent = ([descent.settled(w, descent.start)[1] for w in triangles(10, rng, d).windows] for d in (1, 0))
    assert min(present) > 0.6
    assert max(absent) < 0.4


def test_orientations_name_an_edges_direction_in_any_light():
    edge = np.zeros((1, 16, 16), np.float32)
    edge[:, 8:] = 1
    dim, bright = (orientations(edge * contrast + 20) for contrast in (100, 200))
    assert dim.reshape(8, -1).sum(axis=1).argmax() == 2
    assert dim == pytest.approx(bright, abs=0.1)


def test_regression_recovers_a_linear_map_and_is_blind_where_told():
    rng = np.random.default_rng(3)
    inputs, matrix = np.column_stack([rng.normal(3, 1, (400, 4)), np.ones(400)]), rng.normal(size=(2, 5))
    assert regress(inputs, inputs @ matrix.T, 1e-6) == pytest.approx(matrix, abs=1e-3)
    assert regress(inputs, inputs @ matrix.T, 1e-3, np.eye(4)[:1])[:, 0] == pytest.approx(0, abs=1e-6)


def test_a_mirrored_window_still_knows_where_the_photograph_lies():
    image = np.zeros((200, 300, 3), np.uint8)
    image[59:62, 119:122] = 255
    window = Window.cut(image, Box(90, 30, 120, 120), roll=20).mirrored
    y, x = np.argwhere(window.levels[0] > 128).mean(axis=0)
    assert window.transform(np.array([120.0, 60.0])) == pytest.approx([x, y], abs=0.5)
