"""The recognizer."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from yawbench import (
    Aligner,
    Array,
    Detector,
    FaceFailure,
    Floats,
    Learner,
    ModelName,
    NormalizedFace,
    Normalizer,
    PoseEstimator,
    Recognizer,
    TrainingRun,
    named,
)
from yawbench.toolkit.failures import attempt
from yawbench.toolkit.preparation import Preparation

if TYPE_CHECKING:
    from yawbench_plugins.yang.mapping.descriptors import PatchModel
    from yawbench_plugins.yang.mapping.matching import Maps


class MaskedErrorRecognizer(Recognizer, Learner):
    """Yang's masked mean squared error between texture maps. The score is minus the error."""

    name = "masked-mse"

    model: ModelName = "patches"
    descriptor: Literal["colour", "gradients"] = "gradients"
    """Compare colours, as published, or patches of edge directions, which ignore the lighting."""
    pose_weights: bool = True
    """Weigh each patch of gradients by what it is worth at the face's yaw."""
    shift: int = Field(0, ge=0, le=6)
    """How many of the map's pixels a patch of gradients may move to match better. Features grow ninefold."""
    views: Literal["pooled", "nearest", "mosaic"] = "mosaic"
    """Take the error over all of a person's texture maps, as published, or from the nearest, or from their mean."""
    min_overlap: float = Field(0.1, ge=0, le=1)
    """The share of the map that two faces must both show to be compared."""

    class Training(Preparation):
        detector: Detector = named("adaboost")
        pose: PoseEstimator = named("adaboost")
        aligner: Aligner = named("asm")
        normalizer: Normalizer = named("ellipsoid")
        depth: int = Field(24, ge=1, le=64)
        """How many numbers describe a patch."""

    @cached_property
    def patches(self) -> "PatchModel":
        from yawbench_plugins.yang.mapping.descriptors import PatchModel

        return PatchModel.from_arrays(self.trained.arrays)

    def describe(self, faces: Sequence[NormalizedFace]) -> Sequence[Array | FaceFailure]:
        return [attempt(self._describe, face) for face in faces]

    def enrol(self, features: Sequence[Array]) -> Array:
        maps = self._maps(np.concatenate(features)).unshifted()
        if self.views == "nearest" or not maps.registered.all():
            return maps.rows()
        return (maps.pooled() if self.views == "pooled" else maps.mosaic(self.descriptor == "gradients")).rows()

    def compare(self, probes: Array, references: Array) -> Floats:
        from yawbench_plugins.yang.mapping.matching import masked_mse

        return -masked_mse(self._maps(probes), self._maps(references), self.min_overlap)

    def train(self, run: TrainingRun, settings: Training) -> Mapping[str, Array]:
        from yawbench_plugins.yang.mapping.patch_training import learn_patches

        faces = ((sample.person, face) for sample, views in settings.photographs(run) for face in views)
        return learn_patches(faces, settings.depth)

    def _describe(self, face: NormalizedFace) -> Array:
        from yawbench_plugins.yang.mapping import descriptors, ellipsoid, matching

        if self.descriptor == "colour":
            values, weights = descriptors.colours(*descriptors.as_map(face))
        else:
            grids, weights = descriptors.gradients(*descriptors.as_map(face), self.shift)
            values = self.patches.project(grids, face.source_pose.yaw)
            if self.pose_weights:
                weights = weights * self.patches.weights(face.source_pose.yaw)
        if not weights.any() or np.mean(weights > 0) < self.min_overlap:
            raise FaceFailure("too little of the face was seen")
        row: Array = matching.Maps.one(values, weights, face.frame == ellipsoid.FRAME).rows()[0]
        return row

    def _maps(self, rows: Array) -> "Maps":
        from yawbench_plugins.yang.mapping.descriptors import CELLS, PATCHES
        from yawbench_plugins.yang.mapping.matching import Maps

        if self.descriptor == "colour":
            return Maps.of(rows, CELLS, 3)
        return Maps.of(rows, PATCHES, self.patches.projections.shape[2])
