"""Turning a face (§3.3): by reconstruction from the model as published, or by warping the photograph."""

from dataclasses import dataclass

import numpy as np

from yawbench import Alignment, Box, Floats, Image, Landmarks, Mask, NormalizedFace, Pose
from yawbench.toolkit.crops import reframed
from yawbench.toolkit.descent import FACE, WINDOW, Window
from yawbench.toolkit.schemes import IBUG68, from_points, mirrored
from yawbench.toolkit.shape3d import complete
from yawbench.toolkit.transforms import Affine
from yawbench_plugins.huisman.views import Side, View, Views
from yawbench_plugins.huisman.warping import frontal_picture

_SIZE = (WINDOW, WINDOW)
_GREY, _CONTRAST = 140, 36


@dataclass(frozen=True, eq=False)
class Turn:
    """A face as `source` sees it, with its `points` and `yaw`, and its parameters `c` in `view` at `target`."""

    side: Side
    source: View
    points: Floats
    yaw: float
    view: View
    c: Floats
    target: float


def turn(model: Views, image: Image, alignment: Alignment, target_yaw: float) -> Turn:
    """Project any aligner's landmarks into the model, keep the residual, and put it at the target's angle.

    A face that is already nearer to frontal than the target keeps its angle.
    """
    points, pose = complete(alignment.landmarks, alignment.pose).points, alignment.pose
    side = Side(Window.cut(image, Box.around(points), pose.roll), model.scheme, -1 if pose.yaw < 0 else 1)
    view = source = model.serving(pose.yaw)
    points = side.seen(points)
    c = view.appearance.parameters(side.window, points)
    yaw = view.angle(c)
    residual, target = view.rotation.residual(c, yaw), min(yaw, target_yaw)
    if target < view.yaws[0] and target_yaw < model.views[0].yaws[1]:
        view, residual = model.views[0], view.coupling @ residual
    return Turn(side, source, points, yaw, view, view.rotation.at(target) + residual, target)


def reconstructed(turned: Turn, source_pose: Pose) -> NormalizedFace:
    """The model's own picture of the turned face, in grey."""
    appearance = turned.view.appearance
    points = appearance.shape(turned.c)
    texture, mask = appearance.patch.picture(appearance.texture(turned.c), points)
    levels = np.clip(_GREY + _CONTRAST * texture, 0, 255).astype(np.uint8)
    return _shown(np.repeat(levels[..., None], 3, axis=2), mask, points, turned, source_pose)


def warped(turned: Turn, image: Image, source_pose: Pose) -> NormalizedFace:
    """The photograph's pixels on the turned shape."""
    points = turned.view.appearance.shape(turned.c)
    points = (points + mirrored(from_points(points), WINDOW).points) / 2
    transform, visible = turned.side.window.transform, turned.source.descent.drivers
    picture, seen = transform.warp(image, _SIZE), transform.coverage(image, _SIZE)
    pixels, mask = frontal_picture(picture, seen, turned.points, points, visible, turned.yaw)
    return _shown(pixels, mask, points, turned, source_pose)


def left_alone(image: Image, alignment: Alignment) -> NormalizedFace:
    """The photograph as it is, upright and at the size of a turned face."""
    landmarks = complete(alignment.landmarks, alignment.pose)
    transform = Affine.crop(Box.around(landmarks.points), WINDOW, (WINDOW / FACE - 1) / 2, alignment.pose.roll)
    return reframed(image, landmarks.anchors(), alignment.pose, transform, _SIZE)


def _shown(pixels: Image, mask: Mask, points: Floats, turned: Turn, source_pose: Pose) -> NormalizedFace:
    """A view's picture as a normalised face, out of the mirror if it was in one."""
    landmarks, sign = Landmarks(points, np.ones(len(points), bool), IBUG68), turned.side.sign
    return NormalizedFace(
        pixels=np.ascontiguousarray(pixels[:, ::sign]),
        mask=np.ascontiguousarray(mask[:, ::sign]),
        anchors=(landmarks if sign > 0 else mirrored(landmarks, WINDOW)).anchors(),
        pose=Pose(sign * turned.target),
        source_pose=source_pose,
        zoom=turned.side.window.transform.scale,
    )
