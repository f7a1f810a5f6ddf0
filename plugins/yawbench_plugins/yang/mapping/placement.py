"""The first mapping parameters: from Yang's crop rules, or from a 3D fit to all the landmarks."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from yawbench import Alignment, FaceFailure, Floats, Mask, Pose
from yawbench.toolkit.crops import eyes_and_mouth
from yawbench.toolkit.schemes import IBUG68
from yawbench.toolkit.shape3d import all_anchors, fit_shape, mean_shape, rotation
from yawbench.toolkit.transforms import Affine
from yawbench_plugins.yang.mapping.ellipsoid import CENTRE, RADII, Mapping

_RATE = 0.7
_PROFILE_FROM = 78.75
"""Halfway between the last two views."""
_TURN = 0.7
"""How far the crop moves back as the face turns, in DisY at 90°, so that it starts near the face's edge."""


@dataclass(frozen=True, eq=False)
class FaceCrop:
    """The corners (Bl, Bu) and (Br, Bb) of a crop, in the photograph as `upright` turns it."""

    low: Floats
    high: Floats
    upright: Affine

    def contains(self, points: Floats) -> Mask:
        x, y = np.moveaxis(self.upright(points), -1, 0)
        return np.asarray((x >= self.low[0]) & (x <= self.high[0]) & (y >= self.low[1]) & (y <= self.high[1]))


def crop_rule(anchors: Floats, pose: Pose) -> FaceCrop:
    """Table 12, or table 13 for a profile, from the six anchors (6, 2)."""
    upright = Affine.similarity(degrees=-pose.roll)
    points = upright(anchors)
    (eyes, mouth), nose = eyes_and_mouth(points), points[2]
    distance = mouth[1] - eyes[1]
    if distance <= 0:
        raise FaceFailure("the mouth is not below the eyes")
    if abs(pose.yaw) >= _PROFILE_FROM:
        middle = nose[0] - np.sign(pose.yaw) * distance
    else:
        middle = (eyes[0] + mouth[0]) / 2 - _TURN * np.sin(np.radians(pose.yaw)) * distance
    low, high = (middle - distance, eyes[1] - distance), (middle + distance, mouth[1] + _RATE * distance)
    return FaceCrop(np.array(low), np.array(high), upright)


def from_crop(alignment: Alignment) -> Mapping:
    """The mapping under which the mean face would get the same crop as this one."""
    pose = alignment.pose
    crop, mean = crop_rule(all_anchors(alignment).points, pose), crop_rule(_mean_anchors() @ rotation(pose)[:2].T, pose)
    scale = (crop.high[0] - crop.low[0]) / (mean.high[0] - mean.low[0])
    return Mapping.of(crop.upright.inverse(crop.low - scale * mean.low), scale, pose)


def crop_of(mapping: Mapping) -> FaceCrop:
    """The inverse of `from_crop`, by which the crop follows a mapping that is refined."""
    return crop_rule(mapping.project((_mean_anchors() - CENTRE) / RADII), mapping.pose)


def from_landmarks(alignment: Alignment) -> Mapping:
    """The pose of a 3D shape fitted to the landmarks, and radii as much longer as it is than the mean face."""
    head = fit_shape(alignment.landmarks, alignment.pose)
    radii = RADII * head.shape.std(axis=0) / mean_shape().std(axis=0)
    return Mapping.of(head.shift, head.scale, head.pose, radii)


@cache
def _mean_anchors() -> Floats:
    return np.array([mean_shape()[list(members)].mean(axis=0) for members in IBUG68.anchors.values()])
