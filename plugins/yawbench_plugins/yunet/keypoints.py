"""What five points say of a face."""

from dataclasses import replace
from functools import cache

import numpy as np

from yawbench import ANCHORS, Alignment, Detector, Face, FaceFailure, Floats, Image, Landmarks, Pose
from yawbench.toolkit.schemes import FIVE_POINT, IBUG68, convert
from yawbench.toolkit.shape3d import mean_shape, pose_of, visibility
from yawbench.toolkit.transforms import Affine

_CROP_SIDE, _CROP_MARGIN = 192, 0.5
_MEMBERS = np.array([np.isin(range(68), points) / len(points) for points in IBUG68.anchors.values()])
"""Each anchor as a mean of the 68 points (6, 68)."""
# The true yaw's 2.5th percentile for each fitted yaw, on AFLW2000's training faces.
_FITTED_YAW = (-90, -70, -45, -25, 0, 25, 45, 70, 90)
_LOWEST_YAW = (-90, -90, -85, -55, -11, 10, 22, 50, 57)
_MISFIT = 0.15
"""The fit's error, as a share of the standard box, that leaves no quality: three times a bad fit's."""


def five_points(image: Image, face: Face, finder: Detector) -> Landmarks:
    """The face's own keypoints if they place the first five anchors, or else those that `finder` gives it."""
    if (own := _placed(face)) is not None:
        return own
    crop = Affine.crop(face.box, _CROP_SIDE, _CROP_MARGIN)
    found = [points for other in finder.detect(crop.warp(image, (_CROP_SIDE,) * 2)) if (points := _placed(other))]
    distances = [np.abs(crop.inverse(points.points.mean(axis=0)) - face.box.centre).max() for points in found]
    if not found or min(distances) > face.box.width / 2:
        raise FaceFailure("no five points in the box")
    nearest = found[int(np.argmin(distances))]
    return nearest.moved(crop.inverse(nearest.points))


def aligned(keypoints: Landmarks) -> Alignment:
    """Six anchors, the pose and the fit's quality, by DeMenthon and Davis's (1995) pose from orthography.

    Five points say next to nothing of a face's own shape, so this closed form with the mean face is as accurate
    as `fit_shape`, in a tenth of the time.
    """
    head, inverse = _mean_anchors()
    centre = keypoints.points.mean(axis=0)
    seen = keypoints.points - centre
    left, _, right = np.linalg.svd((inverse @ seen).T, full_matrices=False)
    rows = left @ right
    projected = head @ rows.T
    scale = np.vdot(projected[:5], seen) / np.vdot(projected[:5], projected[:5])
    if scale < 1:
        raise FaceFailure("the five points have no extent")
    error = float(np.linalg.norm(seen / scale - projected[:5]) / np.sqrt(5))
    pose = _bounded(pose_of(np.vstack([rows, np.cross(*rows)])))
    points = np.vstack([keypoints.points, centre + scale * projected[5]])
    return Alignment(
        Landmarks(points, _MEMBERS @ visibility(pose) >= 0.499, ANCHORS), pose, max(1 - error / _MISFIT, 0)
    )


def _bounded(pose: Pose) -> Pose:
    """The pose within ±90° of yaw, with the range that its true yaw lies in."""
    low, high = np.interp([pose.yaw, -pose.yaw], _FITTED_YAW, _LOWEST_YAW) * (1, -1)
    return replace(pose, yaw=min(max(pose.yaw, -90.0), 90.0), yaw_range=(float(low), float(high)))


@cache
def _mean_anchors() -> tuple[Floats, Floats]:
    """The mean face's anchors (6, 3), centred on the first five, and the pseudo-inverse (3, 5) of those five."""
    head = _MEMBERS @ mean_shape()
    head -= head[:5].mean(axis=0)
    return head, np.linalg.pinv(head[:5])


def _placed(face: Face) -> Landmarks | None:
    keypoints = None if face.keypoints is None else convert(face.keypoints, FIVE_POINT)
    return keypoints if keypoints and np.isfinite(keypoints.points).all() else None
