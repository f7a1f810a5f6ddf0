"""68 landmarks, pose and a fit quality at any yaw, from a small network."""

from collections.abc import Sequence

from yawbench import Aligner, PoseEstimator, hookimpl
from yawbench_plugins.landmarker.stages import Landmarker, LandmarkerPose


@hookimpl
def yawbench_aligners() -> Sequence[type[Aligner]]:
    return [Landmarker]


@hookimpl
def yawbench_pose_estimators() -> Sequence[type[PoseEstimator]]:
    return [LandmarkerPose]
