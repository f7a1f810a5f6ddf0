import numpy as np
import pytest

from yawbench.toolkit.lighting import blur, extend, local_contrast

TEXTURE = 150 + 120 * blur(np.random.default_rng(0).normal(size=(64, 64)), 1.5)
SIDE_LIGHT = np.linspace(0.25, 1.0, 64)


def test_side_light_is_taken_out():
    def likeness(a, b):
        return np.corrcoef(a.ravel(), b.ravel())[0, 1]

    assert likeness(TEXTURE, TEXTURE * SIDE_LIGHT) < 0.6
    assert likeness(local_contrast(TEXTURE, 3), local_contrast(TEXTURE * SIDE_LIGHT, 3)) > 0.95


def test_a_flat_picture_stays_flat():
    assert local_contrast(np.full((20, 20), 90, np.uint8), 3) == pytest.approx(0, abs=1e-4)


def test_extending_keeps_what_was_seen_and_continues_it():
    picture, seen = np.zeros((40, 60, 3)), np.zeros((40, 60), bool)
    picture[:, :10], picture[:, 50:] = 50, 200
    seen[:, :10] = seen[:, 50:] = True
    filled = extend(picture, seen)
    assert filled[seen] == pytest.approx(picture[seen])
    assert np.abs(np.diff(filled, axis=1)).max() < 15
