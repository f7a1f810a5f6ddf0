"""What the program may answer, and its own templates as the rows of numbers that a pipeline carries."""

from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from yawbench import Array, FaceFailure, YawbenchError

_ROW_BYTES = 256
_LARGEST = float(np.finfo(np.float32).max)
# Neither byte occurs in UTF-8, so they can end a template and fill its last row.
_END, _FILL = b"\xff", b"\xfe"

Number = Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]


class _Answer(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class Description(_Answer):
    vector: Annotated[list[Number], Field(min_length=1)] | None = None
    template: str | None = None
    failure: str | None = None

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if [self.vector, self.template, self.failure].count(None) != 2:
            raise ValueError("each face needs exactly one of 'vector', 'template' and 'failure'")
        return self

    def features(self) -> Array | FaceFailure:
        """A vector as one float32 row; a template as as many rows of bytes as it fills."""
        if self.vector is not None:
            return np.array([self.vector], np.float32)
        if self.template is None:
            return FaceFailure(self.failure or "the program gave no reason")
        text = self.template.encode(errors="surrogatepass") + _END
        return np.frombuffer(text + _FILL * (-len(text) % _ROW_BYTES), np.uint8).reshape(-1, _ROW_BYTES)


class Descriptions(_Answer):
    faces: list[Description]


class Scores(_Answer):
    scores: list[list[Number | None]]


Answer = TypeVar("Answer", bound=_Answer)


def parsed(kind: type[Answer], answer: Any) -> Answer:
    try:
        return kind.model_validate(answer)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise YawbenchError(f"The program's answer breaks the protocol at {place}: {first['msg']}.") from error


def are_templates(rows: Array) -> bool:
    return bool(rows.dtype == np.uint8)


def templates_in(rows: Array) -> list[str]:
    return [text.decode(errors="surrogatepass") for text in rows.tobytes().replace(_FILL, b"").split(_END)[:-1]]
