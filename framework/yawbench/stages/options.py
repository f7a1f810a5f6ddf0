"""Typed options, and the kinds of option that depend on where a configuration came from."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Options(BaseModel):
    """A frozen set of typed options. A misspelt one is an error, and a field's docstring describes it."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        validate_default=True,
        allow_inf_nan=False,
        defer_build=True,
    )


@dataclass(frozen=True)
class Origin:
    """The validation context: the folder that paths are relative to, and how a stage's name is looked up."""

    folder: Path
    find_stage: Callable[[str, str], Any]


def _anchored(path: Path, info: ValidationInfo) -> Path:
    folder = info.context.folder if isinstance(info.context, Origin) else Path()
    return (folder / path.expanduser()).absolute()


def _shipped_or_anchored(model: str, info: ValidationInfo) -> str:
    return str(_anchored(Path(model), info)) if Path(model).suffix else model


FilePath = Annotated[Path, AfterValidator(_anchored)]
"""A path, relative to the TOML file that names it."""

ModelName = Annotated[str, AfterValidator(_shipped_or_anchored)]
"""The bare name of a model that ships with the stage, or the path of a model file."""
