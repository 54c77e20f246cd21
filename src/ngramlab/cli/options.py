"""Options that mean the same in every command."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]
FILE = click.Path(dir_okay=False, path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
encoding = click.option("--encoding", metavar="NAME", help="The input's encoding.  [default: detected]")
html = click.option("--html", type=FILE, help="Write one self-contained page.")


def model(default: str = "ngram.db") -> Decorator:
    """Return the `-m` option."""
    return click.option("-m", "--model", "model_path", type=FILE, default=default, show_default=True, help="The model.")


def seed(default: int | None = 0) -> Decorator:
    """Return the `--seed` option. With no default, each run differs."""
    return click.option(
        "--seed", type=click.IntRange(min=0), metavar="N", default=default, help="Fixes everything random."
    )


def _picture(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".png", ".svg"):
        raise click.BadParameter(f"{path} must end in .png or .svg.")
    return path


plot = click.option("--plot", type=FILE, callback=_picture, help="Draw a picture, as PNG or SVG.")
