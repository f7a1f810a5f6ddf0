"""Training the view-based model from photographs with landmarks."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from yawbench import Array, Floats, Landmarks, Mask, Scheme, TrainingRun, YawbenchError
from yawbench.toolkit.descent import Window
from yawbench.toolkit.descent_training import Examples, Plan, faceless, learn_descent
from yawbench.toolkit.schemes import SCHEMES
from yawbench.toolkit.shape3d import fit_shape, standard_box
from yawbench_plugins.huisman.appearance import Appearance, Patch
from yawbench_plugins.huisman.rotation import Rotation, learn_coupling
from yawbench_plugins.huisman.views import View, Views

if TYPE_CHECKING:
    from yawbench_plugins.huisman.stages import AamAligner

    Settings = AamAligner.Training

_FRAMES = {
    "grey": ((24, 0.18), (24, 0.15), (36, 0.1), (36, 0.07), (48, 0.05), (48, 0.05)),
    "gradients": ((32, 0.18), (32, 0.15), (48, 0.1), (56, 0.06), (80, 0.05)),
}
_SEARCH_MODES = 12
_MIN_FACES = 10
_MAX_PITCH = 22.0
"""Faces that nod further than this train the search only: the rotation model knows one axis."""
_OTHER_VIEW = 15.0
"""How far outside a view's range a face must be for the view's judge to learn from it as a wrong one."""


@dataclass(frozen=True, eq=False)
class Faces:
    """Every labelled face, followed by all of their mirror images. `modelled` marks those for the appearance."""

    examples: Examples
    yaws: Floats
    visible: Mask
    people: Array
    modelled: Mask

    def within(self, yaws: tuple[float, float], slack: float = 0.0) -> Mask:
        return (self.yaws >= yaws[0] - slack) & (self.yaws <= yaws[1] + slack)


def train_views(run: TrainingRun, settings: "Settings") -> Views:
    scheme = SCHEMES[settings.scheme]
    faces, empty = read_faces(run, scheme, settings), faceless(run, scheme.size)
    views: list[View] = []
    frontal: tuple[Array, Floats] | None = None
    for i, yaws in enumerate(run.track(settings.views, "Training views")):
        patch = learn_search(faces, empty, yaws, settings, run.rng(1, i))
        chosen = choose_modelled(faces, yaws, settings.appearance_photographs, run.rng(2, i))
        examples = faces.examples[chosen]
        appearance = Appearance.learn(patch, examples, settings.texture_modes)
        c = np.array([appearance.parameters(*face) for face in zip(examples.windows, examples.shapes, strict=True)])
        rotation = Rotation.learn(c, faces.yaws[chosen])
        residuals = faces.people[chosen], rotation.residual(c, faces.yaws[chosen])
        frontal = frontal or residuals
        views.append(View(yaws, patch.descent, appearance, rotation, couple(residuals, frontal)))
    return Views(scheme, views)


def read_faces(run: TrainingRun, scheme: Scheme, settings: "Settings") -> Faces:
    """The faces that have all the scheme's points, each in its window and with its measured yaw."""
    windows, shapes, visible, poses, samples = [], [], [], [], []
    for sample in run.track(run.samples, "Reading faces"):
        landmarks = sample.labels.landmarks
        if landmarks is None or not _whole(landmarks, scheme):
            continue
        pose = sample.labels.pose or fit_shape(landmarks).pose
        windows.append(Window.cut(sample.source.load(), sample.labels.box or standard_box(landmarks), pose.roll))
        shapes.append(windows[-1].transform(landmarks.points))
        visible.append(landmarks.visible)
        poses.append(pose)
        samples.append(sample)
    if not samples:
        raise YawbenchError(f"No photograph has all the points of {scheme.name}: `yawbench label` adds ibug68.")
    examples, order = Examples(windows, np.array(shapes)), list(scheme.mirror or ())
    yaws, level = np.array([pose.yaw for pose in poses]), np.abs([pose.pitch for pose in poses]) <= _MAX_PITCH
    wanted = [not settings.appearance_data or sample.dataset in settings.appearance_data for sample in samples]
    return Faces(
        examples + examples.mirrored(order),
        np.r_[yaws, -yaws],
        np.vstack([visible, np.array(visible)[:, order]]),
        np.tile([sample.person for sample in samples], 2),
        np.tile(level & wanted, 2),
    )


def learn_search(
    faces: Faces, empty: Examples, yaws: tuple[float, float], settings: "Settings", rng: np.random.Generator
) -> Patch:
    """A view's shape model and search, on the points that its faces often show."""
    own = _enough(faces.within(yaws), yaws)
    others = faces.examples[np.flatnonzero(~faces.within(yaws, _OTHER_VIEW))]
    if len(empty):
        others += empty.drawn(max(len(others) // 3, len(empty)), rng)
    drivers = np.flatnonzero(faces.visible[own].mean(axis=0) >= 0.3)
    plan = Plan(
        _FRAMES[settings.features],
        settings.features,
        texture_modes=_SEARCH_MODES,
        displacements=settings.displacements,
        spread=settings.spread,
        ridge=settings.ridge,
    )
    return Patch(learn_descent(faces.examples[own], others, drivers, plan, rng))


def choose_modelled(faces: Faces, yaws: tuple[float, float], limit: int, rng: np.random.Generator) -> Array:
    """At most `limit` of a view's faces for its appearance model. A lower limit gives a subset (§5.1)."""
    return rng.permutation(_enough(faces.within(yaws) & faces.modelled, yaws))[:limit]


def couple(turned: tuple[Array, Floats], frontal: tuple[Array, Floats]) -> Floats:
    """The coupling from people's residuals in a view to the mean of their frontal ones.

    With too few people in both views it is zero, and every face gets the mean frontal shape.
    """
    fronts = defaultdict(list)
    for person, residual in zip(*frontal, strict=True):
        fronts[person].append(residual)
    pairs = [(r, np.mean(fronts[person], axis=0)) for person, r in zip(*turned, strict=True) if person in fronts]
    if turned is frontal or len(pairs) < _MIN_FACES:
        return np.zeros((frontal[1].shape[1], turned[1].shape[1]))
    return learn_coupling(*map(np.array, zip(*pairs, strict=True)))


def _whole(landmarks: Landmarks, scheme: Scheme) -> bool:
    return landmarks.scheme == scheme and bool(np.isfinite(landmarks.points).all())


def _enough(chosen: Mask, yaws: tuple[float, float]) -> Array:
    if chosen.sum() < _MIN_FACES:
        raise YawbenchError(
            f"The view from {yaws[0]:g}° to {yaws[1]:g}° has {chosen.sum()} faces, mirror images included, and needs "
            f"{_MIN_FACES}. Add photographs, or change training.views or training.appearance_data."
        )
    return np.flatnonzero(chosen)
