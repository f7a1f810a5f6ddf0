"""Who is photographed and how, as small values from which a worker can render the pixels."""

import hashlib
import zlib
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from yawbench import Floats, Image, Pose, TrainedModel
from yawbench_plugins.head.model import Head
from yawbench_plugins.head.person import Person

_TOOLKIT_MODULES = ("lighting.py", "raster.py", "rotations.py", "warps.py")


@dataclass(frozen=True)
class Identity:
    """Person `number` of a `split` under a `seed`, on the day of their gallery photographs or `drift` from it."""

    seed: int
    split: str
    number: int
    drift: float = 0.0

    @property
    def subject(self) -> str:
        return f"{'person' if self.split == 'test' else self.split}-{self.seed}-{self.number:03}"

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator fixed by this person and `purpose`."""
        return np.random.default_rng([self.number, zlib.crc32(f"{self.split} {purpose}".encode()), self.seed])

    def person(self, head: Head) -> Person:
        return Person.draw(head, self.rng("person"), self.drift)


@dataclass(frozen=True)
class Shot:
    """A square picture of `size` pixels with the head's origin at `shift`, and `scale` pixels a millimetre.

    `lighting`, `clutter` and `noise` are the dataset's options of those names.
    """

    pose: Pose
    size: int
    scale: float
    shift: tuple[float, float]
    lighting: float
    clutter: float
    noise: float

    def project(self, turned: Floats) -> Floats:
        """Points (n, 3) that are already turned by the pose, in pixels."""
        return turned * self.scale + (*self.shift, 0.0)


@dataclass(frozen=True)
class GeneratedImage:
    """An `ImageSource` that renders its picture when asked. `name` tells it from the person's others."""

    model: Path
    model_hash: str
    identity: Identity
    name: str
    shot: Shot

    def digest(self) -> str:
        parts = (self.model_hash, _code_hash(), self.identity, self.name, self.shot)
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def load(self) -> Image:
        from yawbench_plugins.head.studio import figure_of, photograph

        figure = figure_of(self.model, self.model_hash, self.identity)
        return photograph(figure, self.shot, self.identity.rng(f"scene {self.name}"))


@lru_cache(maxsize=2)
def load_head(model: Path, model_hash: str) -> Head:
    """The head in that file. The hash only keeps a retrained file from being taken for the one in memory."""
    return Head.from_arrays(TrainedModel.load(model, "normalizer mesh").arrays)


@cache
def _code_hash() -> str:
    """What decides the pixels besides the model and the options."""
    import cv2

    sources = [*sorted(Path(__file__).parent.glob("*.py")), *(files("yawbench.toolkit") / n for n in _TOOLKIT_MODULES)]
    versions = f"{np.__version__} {cv2.__version__}".encode()
    return hashlib.sha256(b"".join([versions, *(source.read_bytes() for source in sources)])).hexdigest()
