"""One person's 3D landmarks, from their 2D landmarks in several views."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares

from yawbench import Floats, Landmarks, Pose
from yawbench.toolkit.shape3d import ShapeFit, fit_shape, rotation
from yawbench_plugins.head.model import CENTRE, MILLIMETRES_PER_BOX, mirrored

_ROUNDS = 4
_HIDDEN_WEIGHT, _PRIOR_WEIGHT = 0.05, 0.05  # A visible point weighs 1.


def triangulate(views: Sequence[Landmarks], prior: Floats) -> tuple[Floats, list[ShapeFit]]:
    """The symmetric shape (68, 3) in millimetres, and a camera for each view, by alternating least squares.

    `prior` (68, 3) settles the size, the frame, and whatever depth the views leave open.
    """
    weights = [np.where(view.visible, 1, _HIDDEN_WEIGHT) for view in views]
    cameras = [_first_camera(view) for view in views]
    shape = prior
    for _ in range(_ROUNDS):
        cameras = [_resect(shape, *view) for view in zip(views, weights, cameras, strict=True)]
        shape = _intersect(views, weights, cameras, prior)
    return shape, cameras


def _first_camera(view: Landmarks) -> ShapeFit:
    fit = fit_shape(view)
    shift = fit.project(-CENTRE[None] / MILLIMETRES_PER_BOX)[0, :2]
    return ShapeFit(fit.pose, fit.scale / MILLIMETRES_PER_BOX, shift, fit.shape, fit.error)


def _resect(shape: Floats, view: Landmarks, weights: Floats, start: ShapeFit) -> ShapeFit:
    """The camera that best takes `shape` to the view's points."""

    def camera(state: Floats) -> ShapeFit:
        return ShapeFit(Pose(*state[:3]), state[3], state[4:], shape, 0.0)

    def misfit(state: Floats) -> Floats:
        return np.ravel((camera(state).points[:, :2] - view.points) * np.sqrt(weights)[:, None])

    first = [start.pose.yaw, start.pose.pitch, start.pose.roll, start.scale, *start.shift]
    return camera(least_squares(misfit, first, method="lm").x)


def _intersect(
    views: Sequence[Landmarks], weights: Sequence[Floats], cameras: Sequence[ShapeFit], prior: Floats
) -> Floats:
    """The points nearest to their rays, made symmetric."""
    normal, right = np.tile(_PRIOR_WEIGHT * np.eye(3), (len(prior), 1, 1)), _PRIOR_WEIGHT * prior
    for view, weight, camera in zip(views, weights, cameras, strict=True):
        axes = rotation(camera.pose)[:2]
        normal = normal + weight[:, None, None] * (axes.T @ axes)
        right = right + weight[:, None] * ((view.points - camera.shift) / camera.scale @ axes)
    shape = np.linalg.solve(normal, right[..., None])[..., 0]
    return np.asarray((shape + mirrored(shape)) / 2)
