"""`yawbench plugins`."""

import json
import textwrap
from itertools import groupby
from typing import Annotated

from typer import Argument, Typer, echo

import yawbench
from yawbench.cli import options
from yawbench.errors import YawbenchError, unknown

app = Typer(help="List, start or check plugins.")


@app.command("list")
def list_(
    only: Annotated[
        str | None, Argument(metavar="[KIND_OR_NAME]", help="Only these, with each option explained.")
    ] = None,
    plugins: options.Plugins = None,
) -> None:
    """Every stage, dataset reader and named pipeline, with its package, options, needs and model."""
    everything = yawbench.list_plugins(plugins or ())
    chosen = [info for info in everything if only in (None, info.kind, info.name)]
    if only and not chosen:
        raise YawbenchError(
            unknown("kind or name", only, {key for info in everything for key in (info.kind, info.name)})
        )
    for kind, infos in groupby(chosen, lambda info: info.kind):
        echo(f"\n{'failed to load' if kind == 'broken' else kind}")
        for info in infos:
            echo(f"  {info.name}  [{info.package}]")
            settings = [f"{o.name}={'(required)' if o.default is ... else json.dumps(o.default)}" for o in info.options]
            lines = [info.summary, "; ".join(f"{topic}: {fact}" for topic, fact in info.facts.items())]
            if only:
                lines += [f"{text}  {option.description}" for text, option in zip(settings, info.options, strict=True)]
            elif settings:
                lines.append(f"options: {', '.join(settings)}")
            for line in filter(None, lines):
                echo(
                    textwrap.fill(line, 110, initial_indent=" " * 6, subsequent_indent=" " * 8, break_on_hyphens=False)
                )
