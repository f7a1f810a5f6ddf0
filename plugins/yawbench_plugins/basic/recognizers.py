"""The two classic matchers: eigenfaces, and histograms of local binary patterns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
from pydantic import Field

from yawbench import (
    Array,
    FaceFailure,
    Floats,
    Image,
    Learner,
    Mask,
    ModelName,
    NormalizedFace,
    Recognizer,
    TrainingRun,
    YawbenchError,
)
from yawbench.toolkit import lbp
from yawbench.toolkit.failures import attempt
from yawbench.toolkit.preparation import Preparation
from yawbench.toolkit.subspace import Subspace, pca

_LEAST_SEEN = 0.1


def _grey_crop(face: NormalizedFace, size: tuple[int, int]) -> tuple[Image, Mask]:
    """The face from the brows to the chin, and which of its pixels were seen."""
    from yawbench.toolkit.crops import Crop
    from yawbench.toolkit.transforms import grey

    pixels, seen = Crop.of(size, eyes=0.3, mouth=0.76).cut(face)
    luma = grey(pixels)
    if seen.mean() < _LEAST_SEEN or np.ptp(luma[seen]) == 0:
        raise FaceFailure("too little of the face shows")
    return luma, seen


class Eigenfaces(Recognizer, Learner):
    """Turk and Pentland's eigenfaces (1991), compared by the cosine of their whitened coefficients."""

    name = "eigenfaces"

    class Training(Preparation):
        components: int = Field(100, ge=1)
        """How many eigenfaces to keep."""

    model: ModelName = "eigenfaces"
    """A shipped model's name, or the path of one that `yawbench train` wrote."""

    @cached_property
    def subspace(self) -> Subspace:
        return Subspace.from_arrays(self.trained.arrays, "faces")

    def describe(self, faces: Sequence[NormalizedFace]) -> list[Array | FaceFailure]:
        return [attempt(self._vector, face) for face in faces]

    def _vector(self, face: NormalizedFace) -> Array:
        # An unseen pixel takes the mean face's value, and so adds nothing to any coefficient.
        pixels = _standardised(face)
        return self.subspace.whiten(np.where(np.isnan(pixels), self.subspace.mean, pixels)).astype(np.float32)

    def train(self, run: TrainingRun, settings: Training) -> Mapping[str, Array]:
        rows = []
        for _, views in settings.photographs(run):
            for view in views:
                with suppress(FaceFailure):
                    rows.append(np.nan_to_num(_standardised(view)))
        if len(rows) <= settings.components:
            raise YawbenchError(f"{settings.components} eigenfaces need more faces than the {len(rows)} at hand.")
        return pca(np.array(rows), settings.components).arrays("faces", np.float16)


def _standardised(face: NormalizedFace) -> Floats:
    """A small crop's pixels (d,) with zero mean and unit variance, NaN where they were not seen."""
    luma, seen = _grey_crop(face, (32, 40))
    return np.where(seen, (luma - luma[seen].mean()) / luma[seen].std(), np.nan).ravel()


class LbpHistograms(Recognizer):
    """Ahonen, Hadid and Pietikäinen's histograms (2006), compared over the cells that both faces show."""

    name = "lbp"

    grid: int = Field(7, ge=1, le=16)
    """The number of cells along each side."""
    radius: int = Field(2, ge=1, le=8)
    """How many pixels away a pattern's neighbours are, in a crop of 84 × 98."""

    def describe(self, faces: Sequence[NormalizedFace]) -> list[Array | FaceFailure]:
        return [attempt(self._vector, face) for face in faces]

    def _vector(self, face: NormalizedFace) -> Array:
        """The roots of each cell's histogram, then those of each cell's seen share."""
        luma, seen = _grey_crop(face, (84, 98))
        cells = lbp.histograms(lbp.patterns(luma, self.radius), (self.grid, self.grid), seen)
        return np.concatenate([cells.ravel(), cells.sum(axis=1)]) ** 0.5

    def compare(self, probes: Array, references: Array) -> Floats:
        """The cells' mean Bhattacharyya coefficient. It ranks much as χ² does, and is a matrix product."""
        split = -(self.grid**2)
        alike = probes[:, :split] @ references[:, :split].T
        shared = probes[:, split:] @ references[:, split:].T
        scores: Floats = alike / np.where(shared > _LEAST_SEEN * self.grid**2, shared, np.nan)
        return scores
