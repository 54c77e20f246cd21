"""Options that mean the same in every command."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ngramlab.cli import streams

Decorator = Callable[[Any], Any]
FILE = click.Path(dir_okay=False, path_type=Path)
#: A file, a folder or -. The library says what is wrong with it.
INPUT = click.Path(path_type=Path, allow_dash=True, readable=False)


class _OutputPath(click.Path):
    """A file that the command will write, even if the reader of its printed output leaves early."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(super().convert(value, param, ctx))  # type: ignore[arg-type]
        if not path.absolute().parent.is_dir():
            self.fail(f"There is no folder {path.parent}. Make it, or name another.", param, ctx)
        if str(path) != "-":
            streams.outlive_reader(sys.stdout)
        return str(value) if self.dir_okay else path  # A `Path` would lose the slash that marks a folder.


OUTPUT = _OutputPath(dir_okay=False, readable=False)
OUTPUT_OR_FOLDER = _OutputPath(readable=False)
TABLE_FILE_HELP = "Write the table to .csv, .tsv, .jsonl, .parquet, .xlsx, .db, .md or .tex."

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
encoding = click.option("--encoding", metavar="NAME", help="The input's encoding.  [default: detected]")


def model(default: str = "ngram.db") -> Decorator:
    """Return the `-m` option."""
    what = "The index." if default == "index.db" else "The model."
    return click.option("-m", "--model", "model_path", type=FILE, default=default, show_default=True, help=what)


def seed(default: int | None = 0) -> Decorator:
    """Return the `--seed` option. If `default` is None, each run differs."""
    return click.option(
        "--seed", type=click.IntRange(min=0), metavar="N", default=default, help="Fixes everything random."
    )


def _checked_picture(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    """Refuse a picture or page that could not be written, before the work for it starts."""
    from ngramlab.report.overwriting import check_page, check_picture

    if path:
        check = check_picture if parameter.name == "plot" else check_page
        check(path)
    return path


html = click.option("--html", type=OUTPUT, callback=_checked_picture, help="Write one self-contained page.")
plot = click.option("--plot", type=OUTPUT, callback=_checked_picture, help="Draw a picture, as PNG, SVG or PDF.")

memory = click.option("--memory", metavar="SIZE", help="The most to use, such as 2G.  [default: half of the machine's]")
temp_dir = click.option(
    "--temp-dir", type=click.Path(path_type=Path), metavar="FOLDER", help="For what does not fit in memory."
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, or on a new one if 'local'."
)
replace = click.option("--replace", is_flag=True, help="Discard what the file holds now.")
query_order = click.option("--order", type=click.IntRange(min=1), metavar="N", help="Use the model at a lower order.")
smoothing = click.option(
    "--smoothing",
    metavar="NAME",
    help="modified-kneser-ney, kneser-ney[:D], absolute[:D], witten-bell, katz, add-k[:K], mle or stupid-backoff[:F].",
)
