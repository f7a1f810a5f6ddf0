"""Training examples: each labelled face as an upright patch, with a target and a weight for each point."""

from dataclasses import dataclass

import numpy as np

from yawbench import FaceFailure, Floats, Image, Landmarks, Sample, TrainingRun, YawbenchError
from yawbench.toolkit.schemes import IBUG68, convert, placed
from yawbench.toolkit.shape3d import fit_shape
from yawbench.toolkit.transforms import Affine
from yawbench_plugins.landmarker.reading import upright_box
from yawbench_plugins.landmarker.settings import Settings

PATCH = 192
_PATCH_MARGIN = 0.5
_JAW = [*range(8), *range(9, 17)]
# The weight, against a label's, of a point that only the 3D shape's fit gives.
_GUESSED_POINT = 0.1


@dataclass(frozen=True, eq=False)
class Example:
    """`pixels` (PATCH, PATCH, 4) has 255 in its last channel inside the photograph.

    `points` (2, 68, 2) in the patch and their `weights` (2, 68) are first as people label them, then as a 3D
    model's fit has them. `repeats` is how often the example is drawn.
    """

    pixels: Image
    points: Floats
    weights: Floats
    repeats: float


def examples_of(run: TrainingRun, settings: Settings) -> list[Example]:
    """An example for each photograph that has landmarks."""
    samples, examples = run.samples, []
    for source in settings.sources:
        if not any(map(source.fits, samples)):
            raise YawbenchError(f"No photograph fits the source {source.dataset} {source.where}: mend or remove it.")
    for sample in run.track(samples, "Cutting faces"):
        try:
            examples += [_example(sample, sample.labels.landmarks, settings)] if sample.labels.landmarks else []
        except FaceFailure as failure:
            raise YawbenchError(f"Can't learn from {sample.key} of {sample.dataset}: {failure.reason}.") from None
    if not examples:
        raise YawbenchError("The landmarker learns from landmarks, and none of the recipe's photographs has any.")
    return examples


def _example(sample: Sample, own: Landmarks, settings: Settings) -> Example:
    labels, source = sample.labels, settings.source_of(sample)
    fit = fit_shape(own, labels.pose)
    pose, main = labels.pose or fit.pose, convert(own, IBUG68).points
    guess = np.where(np.isfinite(main), main, fit.points[:, :2])
    labellings = dict(labels.other_landmarks) | ({} if source.model_fit else {sample.dataset: own})
    total, weights = 1e-3 * guess, np.full(68, 1e-3)
    for name, landmarks in labellings.items():
        points = convert(landmarks, IBUG68).points
        weight = placed(points).astype(float)
        weight[_JAW] *= name not in settings.outlines
        total, weights = total + weight[:, None] * np.nan_to_num(points), weights + weight
    targets = np.stack([total / weights[:, None], guess])
    weights = np.stack([np.clip(weights, _GUESSED_POINT, 1), np.full(68, float(source.model_fit))])

    image, size = sample.source.load(), (PATCH, PATCH)
    patch = Affine.crop(upright_box(targets[0], pose.roll), PATCH, _PATCH_MARGIN, pose.roll)
    pixels = np.dstack([patch.warp(image, size), patch.coverage(image, size) * np.uint8(255)])
    # Turned faces are the rare ones and the hard ones.
    repeats = source.repeats * (1 + 1.5 * abs(np.sin(np.radians(pose.yaw))) ** 2)
    return Example(pixels, patch(targets), source.trust * weights, repeats)
