"""Typed options, and the kinds of option that depend on where a configuration came from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from yawbench.errors import unknown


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

    @model_validator(mode="before")
    @classmethod
    def _name_the_nearest(cls, table: Any) -> Any:
        if isinstance(table, Mapping) and cls.model_config["extra"] == "forbid":
            for key in table:
                if key not in cls.model_fields:
                    raise ValueError(unknown("option", str(key), cls.model_fields))
        return table


class FileText(str):
    """A string from a TOML file. It keeps the file's folder, in case it turns out to be a path."""

    folder = Path()


def located(path: Any) -> Any:
    """A path made absolute: from the folder of the file that named it, or else from the working folder."""
    if not isinstance(path, str | Path):
        return path
    return ((path.folder if isinstance(path, FileText) else Path()) / Path(path).expanduser()).resolve()


def _shipped_or_located(model: Any) -> Any:
    return str(located(model)) if isinstance(model, str | Path) and Path(model).suffix else model


FilePath = Annotated[Path, BeforeValidator(located)]
"""A path, relative to the TOML file that names it."""

ModelName = Annotated[str, BeforeValidator(_shipped_or_located)]
"""The bare name of a model that ships with the stage, or the path of a model file."""
