"""`yawbench train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, echo

import yawbench
from yawbench.cli import options


def train(
    recipe: Annotated[Path, Argument(metavar="RECIPE.toml", help="The stage, its data and its settings.")],
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    allow_programs: options.AllowPrograms = False,
) -> None:
    """Train a stage from a recipe, and write its model."""
    model = yawbench.train(recipe, options.overrides(settings), plugins=plugins or (), allow_programs=allow_programs)
    echo(f"Model: {model} ({model.stat().st_size / 1e6:.1f} MB)")
