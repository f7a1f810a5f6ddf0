"""A detector, a pose estimator and an aligner that return the dataset's own labels."""

from yawbench import Aligner, Detector, PoseEstimator, hookimpl
from yawbench_plugins.labels.stages import LabelledAligner, LabelledDetector, LabelledPose


@hookimpl
def yawbench_detectors() -> list[type[Detector]]:
    return [LabelledDetector]


@hookimpl
def yawbench_pose_estimators() -> list[type[PoseEstimator]]:
    return [LabelledPose]


@hookimpl
def yawbench_aligners() -> list[type[Aligner]]:
    return [LabelledAligner]
