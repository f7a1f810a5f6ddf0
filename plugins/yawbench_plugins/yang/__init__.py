"""Yang's route: boosted detection, nine active shape models, and texture maps on an ellipsoid.

Feng Yang, *Face Recognition under Significant Pose Variation*, master's thesis, Concordia University, 2007.
Sections, equations and tables cited in this package are the thesis's.
"""

from collections.abc import Sequence

from yawbench import Detector, PoseEstimator, hookimpl
from yawbench_plugins.yang.detector import BoostedDetector, BoostedPose


@hookimpl
def yawbench_detectors() -> Sequence[type[Detector]]:
    return [BoostedDetector]


@hookimpl
def yawbench_pose_estimators() -> Sequence[type[PoseEstimator]]:
    return [BoostedPose]
