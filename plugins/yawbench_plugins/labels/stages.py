"""Stages that put the truth in a method's place. A photograph without the label fails, and says which it lacks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from yawbench import ANCHORS, Aligner, Alignment, Detector, Face, FaceFailure, Image, Pose, PoseEstimator, Stage
from yawbench.toolkit.shape3d import all_anchors, fit_shape


class _Labelled(Stage):
    name = "labels"
    needs = frozenset({"labels"})

    def remarks(self, dataset: str) -> Sequence[str]:
        return [f"The {self.kind} 'labels' is given the labels of {dataset}, which a deployed system would not have."]


class LabelledDetector(_Labelled, Detector):
    """The dataset's box, or the standard box of its landmarks."""

    def detect(self, image: Image) -> list[Face]:
        if self.labels.box is None:
            raise FaceFailure("the dataset has no box or landmarks for this photograph")
        return [Face(self.labels.box)]


class LabelledPose(_Labelled, PoseEstimator):
    """The dataset's pose, or its yaw with the pitch and roll of its landmarks."""

    def estimate(self, image: Image, face: Face) -> Pose:
        labels = self.labels
        pose = named = None if labels.yaw is None else Pose(labels.yaw)
        if labels.pose:
            pose = labels.pose
        elif labels.landmarks and labels.landmarks.scheme.anchors:
            fitted = fit_shape(labels.landmarks, named).pose
            pose = replace(fitted, yaw=(named or fitted).yaw)
        if pose is None:
            raise FaceFailure("the dataset has no yaw or landmarks for this photograph")
        return replace(pose, yaw_range=(pose.yaw, pose.yaw))


class LabelledAligner(_Labelled, Aligner):
    """The dataset's landmarks. Three clicked points are enough: a 3D shape supplies the other anchors."""

    def align(self, image: Image, face: Face, pose: Pose) -> Alignment:
        labels = self.labels
        if labels.landmarks is None:
            raise FaceFailure("the dataset has no landmarks for this photograph")
        hint = pose if labels.yaw is None else Pose(labels.yaw)
        refined = labels.pose or fit_shape(labels.landmarks, hint).pose
        if np.isfinite(labels.landmarks.points[:, 0]).sum() >= ANCHORS.size:
            return Alignment(labels.landmarks, refined)
        # So few points say little of the yaw, and a labelled one is better.
        if labels.pose is None and labels.yaw is not None:
            refined = replace(refined, yaw=labels.yaw)
        return Alignment(all_anchors(Alignment(labels.landmarks, refined)), refined)
