"""The recognizer `frontal`."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import Field

from yawbench import Array, FaceFailure, Learner, ModelName, NormalizedFace, Options, Recognizer, TrainingRun
from yawbench.toolkit.failures import attempt

if TYPE_CHECKING:
    from yawbench_plugins.frontal.matcher import Matcher


class FrontalMatcher(Recognizer, Learner):
    """Finds the eyes itself, and matches Gabor features through discriminants learned on near-frontal faces."""

    name = "frontal"

    class Training(Options):
        max_yaw: float = Field(15.0, gt=0, le=90)
        """Faces turned further than this many degrees are left out."""
        displacements: int = Field(16_000, ge=100)
        """How many displaced starts the eye finder learns from."""
        discriminants: int = Field(128, ge=1)
        """How many directions are kept for each region of the face."""

    model: ModelName = "frontal"
    min_eye_distance: float = Field(32.0, ge=0)
    """The photograph's pixels that there must be between the eyes, were the face to look at the camera."""
    min_quality: float = Field(0.2, ge=0, le=1)
    """How sure the eye finder must be."""

    def describe(self, faces: Sequence[NormalizedFace]) -> Sequence[Array | FaceFailure]:
        return [attempt(self._matcher.describe, face, self.min_eye_distance, self.min_quality) for face in faces]

    def train(self, run: TrainingRun, settings: Training) -> Mapping[str, Array]:
        from yawbench_plugins.frontal.training import train_matcher

        return train_matcher(run, settings.max_yaw, settings.displacements, settings.discriminants).arrays()

    @cached_property
    def _matcher(self) -> "Matcher":
        from yawbench_plugins.frontal.matcher import Matcher

        return Matcher.from_arrays(self.trained.arrays)
