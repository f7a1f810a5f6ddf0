"""The plain stages that other methods are measured against."""

from yawbench import Aligner, Normalizer, PoseEstimator, Recognizer, hookimpl
from yawbench_plugins.basic.geometry import BoxAligner, NoPose, Similarity
from yawbench_plugins.basic.recognizers import Eigenfaces, LbpHistograms


@hookimpl
def yawbench_pose_estimators() -> list[type[PoseEstimator]]:
    return [NoPose]


@hookimpl
def yawbench_aligners() -> list[type[Aligner]]:
    return [BoxAligner]


@hookimpl
def yawbench_normalizers() -> list[type[Normalizer]]:
    return [Similarity]


@hookimpl
def yawbench_recognizers() -> list[type[Recognizer]]:
    return [Eigenfaces, LbpHistograms]
