"""The `[training]` table of a landmarker's recipe."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from yawbench import Options, Sample


class Source(Options):
    """How much a part of the data counts. The first source that fits a photograph applies."""

    dataset: str
    where: dict[str, str] = {}
    """Columns that must have these values."""
    repeats: PositiveFloat = 1.0
    """How often each photograph is drawn, against the others."""
    trust: PositiveFloat = 1.0
    """The weight of its labels."""
    model_fit: bool = False
    """Whether its main landmarks are a 3D model's projection, which the network learns apart."""

    def fits(self, sample: Sample) -> bool:
        return sample.dataset == self.dataset and self.where.items() <= sample.columns.items()


class Settings(Options):
    """How long to train, and how much each dataset counts."""

    steps: PositiveInt = 7_500
    batch: int = Field(32, ge=2, le=1024)
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.05
    pretrained: bool = True
    """Whether to start from MobileNetV2's ImageNet weights, which are downloaded."""
    bfloat16: bool = False
    """Train in bfloat16. Only for a processor that has it (AVX-512 BF16 or AMX)."""
    outlines: tuple[str, ...] = ("merl-rav",)
    """Datasets or labellings whose jaw points follow the face's outline. Only their chin is used."""
    sources: tuple[Source, ...] = ()

    def source_of(self, sample: Sample) -> Source:
        return next((source for source in self.sources if source.fits(sample)), Source(dataset=sample.dataset))
