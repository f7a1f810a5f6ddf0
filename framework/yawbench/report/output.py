"""What `--out` holds."""

import json
from collections.abc import Sequence
from pathlib import Path

from yawbench.evaluation.result import Result
from yawbench.evaluation.rows import write_metrics
from yawbench.report.folder import check_folder, publishing


def check_output(out: Path, exports: Sequence[str] = ()) -> None:
    """Refuse now what `write_output` would refuse after the work."""
    check_folder(out, ["metrics.csv", "comparisons.csv", "effects.csv", "configuration.json", "report.html"])


def write_output(result: Result, out: Path, *, report: bool = True, exports: Sequence[str] = ()) -> None:
    with publishing(out) as folder:
        write_metrics(folder / "metrics.csv", result.rows)
        (folder / "configuration.json").write_text(json.dumps(result.run.configuration, indent=2, default=str))
