"""The aligner."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from yawbench import Aligner, Alignment, Array, Face, Image, Learner, ModelName, Options, Pose, TrainingRun

if TYPE_CHECKING:
    from yawbench_plugins.yang.asm.views import ViewModel


class ShapeModelAligner(Aligner, Learner):
    """Yang's nine active shape models, from -90° to 90°. The one that fits best gives the landmarks and the yaw."""

    name = "asm"

    model: ModelName = "asm"
    profiles: Literal["1d", "2d"] = "2d"
    """Grey-level derivatives along the normal, as published, or grids of edge directions."""
    choice: Literal["stddiff", "likelihood"] = "likelihood"
    """Choose the view whose shape changed least, as published, or whose points best match the picture."""
    continuous_pose: bool = True
    """Measure yaw and pitch from the landmarks. As published, the yaw is the view's and there is no pitch."""
    face_edge: bool = False
    """Start a turned face's shape at the edge that the Sobel operator finds, as published."""
    levels: int = Field(3, ge=1, le=3)
    """The levels of the pyramid."""
    iterations: int = Field(20, ge=1, le=50)
    """The most steps at each level. 2D profiles never take more than two."""

    class Training(Options):
        faces: int = Field(1500, ge=5)
        """The most faces for each view."""
        yaw_reach: float = Field(13.0, gt=0)
        """A view learns from the faces within this many degrees of it."""
        variance: float = Field(0.97, gt=0, le=1)
        """The share of the shapes' variance that the modes keep."""

    @cached_property
    def views(self) -> Mapping[float, "ViewModel"]:
        from yawbench_plugins.yang.asm.choice import nine_views

        return nine_views(self.trained.arrays)

    def align(self, image: Image, face: Face, pose: Pose) -> Alignment:
        from yawbench_plugins.yang.asm.choice import align

        return align(self, image, face.box, pose)

    def train(self, run: TrainingRun, settings: Training) -> Mapping[str, Array]:
        from yawbench_plugins.yang.asm.training import train_views

        return train_views(run, settings)
