import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import ConvexHull, Delaunay

from yawbench.toolkit.raster import rasterise, vertex_normals

FACING = np.array([[0, 2, 1]])
CORNERS = np.array([[0.0, 0, 0], [9, 0, 0], [0, 9, 0]])


def ball(radius=20.0):
    """A sphere about the origin whose triangles all face outwards."""
    points = np.random.default_rng(0).normal(size=(3000, 3))
    points *= radius / np.linalg.norm(points, axis=1, keepdims=True)
    triangles = ConvexHull(points).simplices
    inward = np.linalg.det(points[triangles]) < 0
    triangles[inward] = triangles[inward, ::-1]
    return points, triangles


def test_interpolation_agrees_with_scipy_on_a_mesh_that_leaves_the_picture():
    rng = np.random.default_rng(1)
    mesh = Delaunay(rng.uniform(-10, 50, (40, 2)))
    values = rng.normal(size=(40, 3))
    expected = LinearNDInterpolator(mesh, values)(*np.meshgrid(np.arange(60), np.arange(30)))
    raster = rasterise(mesh.points, mesh.simplices, (60, 30))
    np.testing.assert_allclose(raster.interpolate(values, fill=np.nan), expected, atol=1e-5)
    assert (raster.covered == np.isfinite(expected[..., 0])).all()


def test_no_cracks_where_edges_pass_through_pixel_centres():
    points = np.stack(np.meshgrid(np.arange(0, 31, 3.0), np.arange(0, 31, 3.0)), axis=-1).reshape(-1, 2)
    assert rasterise(points, Delaunay(points).simplices, (31, 31)).covered.all()


@pytest.mark.parametrize("cull", [False, True])
def test_a_ball_shows_its_near_side(cull):
    points, triangles = ball()
    raster = rasterise(points + np.array([25, 25, 0]), triangles, (51, 51), cull)
    radius = np.hypot(*np.meshgrid(np.arange(51) - 25, np.arange(51) - 25))
    inner = radius < 18
    np.testing.assert_allclose(raster.depth[inner], -np.sqrt(400 - radius[inner] ** 2), atol=0.3)
    assert not raster.covered[radius > 20].any()
    seen = raster.sees(points + np.array([25, 25, 0]), tolerance=2)
    assert seen[points[:, 2] < -8].all()
    assert not seen[points[:, 2] > 8].any()


def test_normals_of_a_ball_point_outwards():
    points, triangles = ball()
    np.testing.assert_allclose(vertex_normals(points, triangles), points / 20, atol=0.15)


def test_culling_drops_only_the_back_of_a_triangle():
    assert rasterise(CORNERS, FACING, (10, 10), cull=True).covered.sum() == 55
    assert rasterise(CORNERS, FACING[:, ::-1], (10, 10)).covered.sum() == 55
    assert not rasterise(CORNERS, FACING[:, ::-1], (10, 10), cull=True).covered.any()


@pytest.mark.parametrize("wild", [np.nan, np.inf, -np.inf])
def test_a_corner_without_a_place_draws_nothing_and_is_not_seen(wild):
    corners = CORNERS.copy()
    corners[1, 0] = wild
    raster = rasterise(corners, FACING, (10, 10))
    assert not raster.covered.any()
    assert raster.sees(corners, 0).tolist() == [True, False, True]


def test_indices_beyond_the_arrays_are_refused():
    with pytest.raises(ValueError, match="beyond"):
        rasterise(CORNERS, FACING + 1, (10, 10))
    with pytest.raises(ValueError, match="too few"):
        rasterise(CORNERS, FACING, (10, 10)).interpolate(CORNERS[:2])
