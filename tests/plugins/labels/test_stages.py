import numpy as np
import pytest

from yawbench import Box, Face, FaceFailure, Labels, Pipeline, Pose, load_dataset
from yawbench.toolkit.schemes import from_clicks
from yawbench.toolkit.shape3d import mean_landmarks
from yawbench_plugins.labels.stages import LabelledAligner, LabelledDetector, LabelledPose

BOX, IMAGE = Box(50, 60, 100, 100), np.zeros((200, 200, 3), np.uint8)


def test_the_three_stages_take_any_methods_place():
    chain = Pipeline.load(
        "deep", dict.fromkeys(("detector", "pose", "aligner"), "labels") | {"recognizer": "lbp"}
    ).probe
    sample = load_dataset("generated", people=2, yaws=[45]).samples[-1]
    trace = chain.trace(sample.source.load(), sample.labels)
    assert (trace.failure, trace.face.box, trace.alignment.pose.yaw) == (
        None,
        sample.labels.box,
        sample.labels.pose.yaw,
    )
    np.testing.assert_allclose(trace.alignment.landmarks.points, sample.labels.landmarks.points, atol=1e-3)


def test_a_views_name_is_the_yaw_and_the_landmarks_give_the_roll():
    labels = Labels(45.0, landmarks=mean_landmarks(BOX, Pose(35, 0, 12)))
    pose = LabelledPose().given(labels).estimate(IMAGE, Face(BOX))
    assert (pose.yaw, pose.yaw_range, round(pose.roll)) == (45, (45, 45), 12)


@pytest.mark.parametrize("yaw", [-90, -45, 0, 45, 90])
def test_three_clicks_are_kept_and_the_other_anchors_follow(yaw):
    truth = mean_landmarks(BOX, Pose(yaw, 0, 5)).anchors().points
    clicked = [0, 2, 3] if yaw >= 0 else [1, 2, 4]
    labels = Labels(float(yaw), landmarks=from_clicks(*truth[clicked]))
    alignment = LabelledAligner().given(labels).align(IMAGE, Face(BOX), Pose())
    np.testing.assert_allclose(alignment.landmarks.points[clicked], truth[clicked])
    np.testing.assert_allclose(alignment.landmarks.points, truth, atol=4)
    assert alignment.pose.yaw == yaw


def test_a_missing_label_is_a_failure_that_names_it():
    with pytest.raises(FaceFailure, match="no box"):
        LabelledDetector().given(Labels()).detect(IMAGE)
    with pytest.raises(FaceFailure, match="no yaw"):
        LabelledPose().given(Labels()).estimate(IMAGE, Face(BOX))
    with pytest.raises(FaceFailure, match="no landmarks"):
        LabelledAligner().given(Labels(0.0)).align(IMAGE, Face(BOX), Pose())
