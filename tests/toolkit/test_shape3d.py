from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yawbench import ANCHORS, Alignment, Box, FaceFailure, Landmarks, Pose, Scheme, load_dataset
from yawbench.toolkit.schemes import IBUG68, SCHEMES, convert, from_clicks, from_points
from yawbench.toolkit.shape3d import (
    all_anchors,
    complete,
    fit_shape,
    learn_shape,
    mean_landmarks,
    mean_shape,
    standard_box,
    visibility,
)

BOX = Box(300, 200, 150, 150)


def angles(pose):
    return np.array([pose.yaw, pose.pitch, pose.roll])


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=list(SCHEMES))
@pytest.mark.parametrize("pose", [Pose(), Pose(-37, 12, 150), Pose(90, -8, -20)], ids=["front", "leaning", "profile"])
def test_any_scheme_gives_the_pose_and_the_box(scheme, pose):
    landmarks = convert(mean_landmarks(BOX, pose), scheme)
    box = standard_box(landmarks)
    np.testing.assert_allclose(angles(fit_shape(landmarks).pose), angles(pose), atol=4)
    np.testing.assert_allclose([*box.centre, box.width], [*BOX.centre, BOX.width], atol=6)


def test_poses_agree_with_aflw2000s_own_and_visibility_with_merl_ravs(data):
    labels = [sample.labels for sample in load_dataset(data / "aflw2000", "validation").samples]
    errors = np.abs([angles(fit_shape(one.landmarks).pose) - angles(one.pose) for one in labels])
    assert errors.mean(axis=0).max() < 1
    turned = [one for one in labels if "merl-rav" in one.other_landmarks and abs(one.pose.yaw) > 30]
    agree = [visibility(one.pose) == np.isfinite(one.other_landmarks["merl-rav"].points[:, 0]) for one in turned]
    assert np.mean(agree) > 0.88


@pytest.mark.parametrize("yaw", [0, 45, 90])
def test_three_clicks_are_kept_and_the_other_anchors_filled_in(yaw):
    truth = mean_landmarks(BOX, Pose(yaw)).anchors()
    filled = all_anchors(Alignment(from_clicks(*truth.points[[0, 2, 3]]), Pose(yaw)))
    assert filled.scheme == ANCHORS
    np.testing.assert_array_equal(filled.points[[0, 2, 3]], truth.points[[0, 2, 3]])
    np.testing.assert_allclose(filled.points, truth.points, atol=2)


def test_a_strangers_scheme_is_fitted_through_its_anchors():
    truth = mean_landmarks(BOX, Pose(-50, 5, 10))
    theirs = Scheme("theirs", 68, {name: tuple(67 - i for i in members) for name, members in IBUG68.anchors.items()})
    np.testing.assert_allclose(
        complete(Landmarks(truth.points[::-1], truth.visible[::-1], theirs)).points, truth.points, atol=3
    )


@pytest.mark.parametrize("points", [np.ones((68, 2)), np.full((68, 2), np.nan), np.arange(42.0).reshape(21, 2)])
@pytest.mark.parametrize("function", [fit_shape, complete, standard_box])
def test_landmarks_that_fix_no_face_are_a_failure(points, function):
    with pytest.raises(FaceFailure):
        function(from_points(points))


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2)), min_size=5, max_size=6))
def test_points_that_are_no_face_give_finite_numbers_or_a_failure(points):
    with suppress(FaceFailure), np.errstate(all="raise", under="ignore"):
        fit = fit_shape(from_points(np.array(points)))
        assert np.isfinite(fit.points).all()
        assert 0 < fit.scale < 1000


def test_learning_finds_the_mean_and_a_mode_whatever_the_size_and_place():
    rng, opening = np.random.default_rng(0), np.zeros((68, 3))
    opening[[8, 57, 66], 1] = 0.05
    shapes = (mean_shape() + rng.normal(size=(200, 1, 1)) * opening) * rng.uniform(1, 90, (200, 1, 1)) + 7
    model = learn_shape(shapes, 1)
    np.testing.assert_allclose(model["mean"], mean_shape(), atol=0.01)
    assert abs(np.corrcoef(model["modes"].ravel(), opening.ravel())[0, 1]) > 0.9
