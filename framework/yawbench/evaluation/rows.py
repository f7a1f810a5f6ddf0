"""The rows of `metrics.csv`."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from yawbench.tables import write_table


class Row(NamedTuple):
    """One figure with its 95% interval, where it has one. Rates are fractions, and `n` is their denominator."""

    pipeline: str
    group: str
    metric: str
    value: float
    low: float | None
    high: float | None
    n: int


def write_metrics(path: Path, rows: Iterable[Row]) -> None:
    write_table(path, Row._fields, rows)
