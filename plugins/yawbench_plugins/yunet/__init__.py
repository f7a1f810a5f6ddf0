"""The YuNet detector, and a pose estimator and an aligner from its five points."""

from yawbench import Aligner, Detector, PoseEstimator, hookimpl
from yawbench_plugins.yunet.stages import FivePointAligner, FivePointPose, YuNet


@hookimpl
def yawbench_detectors() -> list[type[Detector]]:
    return [YuNet]


@hookimpl
def yawbench_pose_estimators() -> list[type[PoseEstimator]]:
    return [FivePointPose]


@hookimpl
def yawbench_aligners() -> list[type[Aligner]]:
    return [FivePointAligner]
