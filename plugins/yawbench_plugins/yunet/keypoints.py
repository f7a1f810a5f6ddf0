"""What five points say of a face."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from yawbench import ANCHORS, Alignment, Detector, Face, FaceFailure, Image, Landmarks
from yawbench.toolkit.schemes import from_points
from yawbench.toolkit.shape3d import fit_shape
from yawbench.toolkit.transforms import Affine

_CROP_SIDE, _CROP_MARGIN = 192, 0.5
# The true yaw's 2.5th and 97.5th percentiles for each fitted yaw, on AFLW2000's training faces.
_FITTED_YAW = (-90, -70, -45, -25, 0, 25, 45, 70, 90)
_LOWEST_YAW = (-90, -90, -84, -53, -11, 10, 20, 50, 60)
_MISFIT = 0.06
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
    """Six anchors, the pose and the fit's quality, from five points."""
    return _aligned(tuple(keypoints.points.ravel().tolist()))


@lru_cache(maxsize=1)  # the pose estimator and the aligner ask in turn
def _aligned(coordinates: tuple[float, ...]) -> Alignment:
    points = np.reshape(coordinates, (5, 2))
    fit = fit_shape(from_points(points))
    anchors = fit.landmarks.anchors()
    low, high = np.interp([fit.pose.yaw, -fit.pose.yaw], _FITTED_YAW, _LOWEST_YAW) * (1, -1)
    pose = replace(fit.pose, yaw=min(max(fit.pose.yaw, -90.0), 90.0), yaw_range=(float(low), float(high)))
    landmarks = Landmarks(np.concatenate([points, anchors.points[5:]]), anchors.visible, ANCHORS)
    return Alignment(landmarks, pose, max(1 - fit.error / _MISFIT, 0.0))


def _placed(face: Face) -> Landmarks | None:
    if face.keypoints is None:
        return None
    points = face.keypoints.anchors().points[:5]
    return from_points(points) if np.isfinite(points).all() else None
