"""`yawbench generate`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option, echo

import yawbench
from yawbench.cli import options


def generate(
    out: Annotated[Path, Option(metavar="DIR", help="Gets a folder for each person, and manifest.csv.")],
    people: Annotated[int | None, Option(metavar="N", help="How many people.")] = None,
    yaws: Annotated[list[float] | None, Option("--yaw", metavar="DEGREES", help="A probe's yaw. Repeatable.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Another seed gives other people.")] = None,
    protocol: Annotated[str, Option(metavar="NAME", help="The gallery: frontal or mugshot.")] = "frontal",
    split: options.Split = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Another option of the dataset, as in pitches=[-20,0,20]."),
    ] = None,
) -> None:
    """Write photographs of people who don't exist, with their exact labels."""
    named = {key: value for key, value in {"people": people, "yaws": yaws, "seed": seed}.items() if value is not None}
    others = {key.removeprefix("data."): value for key, value in options.overrides(settings).items()}
    if own := sorted(others.keys() & {"out", "protocol", "split"}):
        raise yawbench.YawbenchError(f"Give the {own[0]} with --{own[0]}, not with --set.")
    manifest = yawbench.generate(out, protocol, split, **named | others)
    echo(f"Manifest: {manifest}")
    echo(f"Compare pipelines on it: yawbench compare --data {shlex.quote(str(manifest))}")
