import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yawbench import Box
from yawbench.toolkit.transforms import Affine, inside

SIMILARITIES = st.builds(
    Affine.similarity, st.floats(0.1, 3), st.floats(-179, 179), st.tuples(st.floats(-50, 50), st.floats(-50, 50))
)


@given(SIMILARITIES)
def test_a_similarity_is_recovered_from_its_points(transform):
    points = np.array([[0.0, 0], [10, 3], [4, 9]])
    fitted = Affine.fit_similarity(points, transform(points))
    np.testing.assert_allclose(fitted.matrix, transform.matrix, atol=1e-9)
    np.testing.assert_allclose((fitted.inverse @ transform)(points), points, atol=1e-8)


@given(st.floats(0.1, 2), st.floats(-179, 179))
def test_a_warp_puts_a_blob_where_the_map_puts_its_centre(scale, degrees):
    y, x = np.mgrid[:500, :600]
    blob = np.exp(-((x - 311.3) ** 2 + (y - 240.8) ** 2) * (scale / 4) ** 2).astype(np.float32)
    transform = Affine.crop(Box.square(308, 243, 48 / scale), 48, roll=degrees)
    seen = transform.warp(blob, (48, 48))
    centre = [(seen * axis).sum() / seen.sum() for axis in np.mgrid[:48, :48][::-1]]
    assert centre == pytest.approx(transform(np.array([311.3, 240.8])), abs=0.05)


def test_shrinking_does_not_alias():
    stripes = np.tile(np.uint8([0, 255]), (400, 200))
    assert Affine.crop(Box(0, 0, 380, 380), 47).warp(stripes, (47, 47)).std() < 10


@given(SIMILARITIES)
def test_coverage_is_where_the_source_lies_inside_the_image(transform):
    source = transform.inverse(np.mgrid[:40, :30].T.astype(float)) + 0.5
    margin = np.minimum(source, (70, 20) - source).min(axis=-1)
    covered = transform.coverage(np.zeros((20, 70)), (40, 30))
    assert covered[margin > 0.1].all()
    assert not covered[margin < -0.1].any()
    clear = np.abs(margin) > 0.1
    assert (inside(source - 0.5, (70, 20)) == covered)[clear].all()
