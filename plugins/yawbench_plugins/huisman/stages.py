"""The aligner `aam` and the normalizer `aam-warp`, which read the same model."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from yawbench import (
    Aligner,
    Alignment,
    Array,
    Face,
    Image,
    Learner,
    ModelName,
    NormalizedFace,
    Normalizer,
    Options,
    Pose,
    TrainingRun,
    YawbenchError,
)

if TYPE_CHECKING:
    from yawbench_plugins.huisman.views import Views


class ViewPlan(Options):
    """One view of a recipe."""

    yaws: tuple[float, float]
    """The lowest and highest yaw of its faces."""
    texture_modes: int = Field(100, ge=1)
    """The most that its appearance model keeps."""


class AamAligner(Aligner, Learner):
    """View-based active appearance models: picks the view, fits it, and reads the yaw off the rotation model."""

    name = "aam"

    class Training(Options):
        views: tuple[ViewPlan, ...] = Field((ViewPlan(yaws=(-28, 28)), ViewPlan(yaws=(17, 68))), min_length=1)
        """The frontal view, then those that look to the image's right."""
        scheme: Literal["ibug68", "imm58", "muct76", "webmorph189"] = "ibug68"
        """Photographs with other landmarks are left out. The normalizer needs ibug68."""
        features: Literal["grey", "gradients"] = "grey"
        """What the search looks at."""
        frames: tuple[tuple[Annotated[int, Field(ge=8, le=128, multiple_of=4)], PositiveFloat], ...] = ()
        """Each search step's frame: its pixels and its margin in boxes. By default, as suits `features`."""
        search_modes: int = Field(12, ge=0)
        """The modes of texture that the search takes away, to steer by the residual."""
        displacements: int = Field(20_000, ge=100)
        """How many displaced starts each view's search learns from."""
        spread: float = Field(0.07, gt=0, le=0.2)
        """How far those starts stray, as a standard deviation in boxes."""
        ridge: float = Field(0.2, gt=0)
        """How strongly the search is kept from fitting its own faces. Raise it for few people."""
        appearance_photographs: int = Field(1500, ge=10)
        """The most that a view's appearance model learns from, mirror images included."""
        appearance_data: tuple[str, ...] = ()
        """The datasets that the appearance models learn from, if not all. The search learns from all."""

        @field_validator("views")
        @classmethod
        def _in_order(cls, plans: tuple[ViewPlan, ...]) -> tuple[ViewPlan, ...]:
            views = [plan.yaws for plan in plans]
            rising = all(a[0] < b[0] and a[1] < b[1] and b[0] > 0 for a, b in pairwise(views))
            if not (rising and views[0][0] < 0 and all(low < high for low, high in views) and views[0][1] > 0):
                raise ValueError("the first view must lie around 0°, and each later one further to the right")
            return plans

    model: ModelName = "aam"
    min_quality: float = Field(0.4, ge=0, le=1)
    """A fit below this is rejected as a misfit."""
    restarts: bool = True
    """Search from several starts, and again around the best. A box that is known to be right needs none."""

    def align(self, image: Image, face: Face, pose: Pose) -> Alignment:
        from yawbench_plugins.huisman.search import align

        return align(self.views, image, face.box, pose, self.min_quality, self.restarts)

    def train(self, run: TrainingRun, settings: Training) -> Mapping[str, Array]:
        from yawbench_plugins.huisman.training import train_views

        return train_views(run, settings).arrays()

    @cached_property
    def views(self) -> "Views":
        from yawbench_plugins.huisman.views import Views

        return Views.from_arrays(self.trained.arrays)


class AamWarp(Normalizer):
    """Turns a face towards the camera by the AAMs' rotation model, from any aligner's landmarks."""

    name = "aam-warp"

    model: ModelName = "aam"
    """A model of the aligner `aam`."""
    target_yaw: float = Field(22.0, ge=0, le=90)
    """The angle to turn to, on the face's own side. No face is turned away from the camera, so 90 turns none."""
    pixels: Literal["model", "photograph"] = "model"
    """The model's reconstruction, or the photograph's own pixels with the hidden side filled in."""
    leave_within: float = Field(0.0, ge=0, le=90)
    """A face whose yaw is under this many degrees is only cropped."""

    @model_validator(mode="after")
    def _symmetry_is_frontal(self) -> Self:
        if self.pixels == "photograph" and self.target_yaw:
            raise ValueError('pixels = "photograph" fills the hidden side by symmetry, so it needs target_yaw = 0')
        return self

    def normalize(self, image: Image, alignment: Alignment) -> list[NormalizedFace]:
        from yawbench_plugins.huisman import turning

        if abs(alignment.pose.yaw) < self.leave_within:
            return [turning.left_alone(image, alignment)]
        turned = turning.turn(self._aligner.views, image, alignment, self.target_yaw)
        if self.pixels == "model":
            return [turning.reconstructed(turned, alignment.pose)]
        return [turning.warped(self._aligner.views, turned, image, alignment.pose)]

    def models(self) -> Sequence[Path]:
        return (self._aligner.model_path,)

    def check(self) -> None:
        scheme = str(self._aligner.trained["scheme"])
        if scheme != "ibug68":
            raise YawbenchError(f"The normalizer aam-warp needs a model of ibug68, and {self.model} has {scheme}.")

    @cached_property
    def _aligner(self) -> AamAligner:
        return AamAligner(model=self.model)
