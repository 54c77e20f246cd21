"""`ngram filter`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ngramlab.cli import inputs, options
from ngramlab.cli.reading import reading_options
from ngramlab.errors import UsageError
from ngramlab.lm.filter import DEFAULT_MAX_OOV, DEFAULT_MAX_REPETITION
from ngramlab.runtime.progress import log
from ngramlab.text.reading import Reading

if TYPE_CHECKING:
    from ngramlab.lm.filter.report import FilterReport


@click.command("filter")
@click.argument("paths", nargs=-1, type=options.INPUT, metavar="PATH...")
@options.model()
@click.option("--max-perplexity", type=float, metavar="P", help="Keep the records at or under this perplexity.")
@click.option("--min-perplexity", type=float, metavar="P", help="Keep the records at or over this perplexity.")
@click.option("--keep", type=float, metavar="SHARE", help="Keep the best share of all records, such as 0.3.")
@click.option("--against", type=options.FILE, help="A general model: prefer records that -m likes more than it does.")
@click.option(
    "--max-oov",
    default=DEFAULT_MAX_OOV,
    show_default=True,
    metavar="SHARE",
    help="Drop records with more unknown tokens.",
)
@click.option(
    "--max-repetition",
    default=DEFAULT_MAX_REPETITION,
    show_default=True,
    metavar="SHARE",
    help="Drop records with more repeated tokens.",
)
@click.option("--scores", is_flag=True, help="Add its perplexity to each record.")
@click.option(
    "-o",
    "--output",
    type=options.OUTPUT_OR_FOLDER,
    metavar="FILE|FOLDER/",
    help="Write here, in the format that the suffix names. A folder gets a shard for each input.",
)
@options.replace
@options.plot
@options.query_order
@options.smoothing
@reading_options()
@options.memory
@options.temp_dir
@options.scheduler
def filter_command(
    paths: tuple[Path, ...],
    model_path: Path,
    against: Path | None,
    output: str | None,
    plot: Path | None,
    order: int | None,
    smoothing: str | None,
    reading: Reading,
    memory: str | None,
    temp_dir: Path | None,
    **settings: Any,
) -> None:
    """Keep the lines, or the rows of a table, that a model finds likely. They come out unchanged and in order.

    A job that writes a folder can be stopped, and goes on when it is run again.

    \b
    Examples:
      ngram filter crawl.jsonl.gz --max-perplexity 300 -o good.jsonl.gz
      ngram filter shards/ --keep 0.3 -o kept/
      ngram filter lines.txt -m domain.db --against general.db --keep 0.1
    """
    from ngramlab.lm.filter.filtering import filter_records
    from ngramlab.lm.model import LanguageModel
    from ngramlab.runtime.memory import Budget

    is_printed = output in (None, "-")
    if settings["replace"] and is_printed:
        raise UsageError("--replace concerns the file that -o names. Give -o, or leave it out.")
    sources = inputs.or_standard_input(paths)
    share = Budget.of(memory).share(0.5 if against else 1).memory
    open_model = partial(LanguageModel.open, order=order, smoothing=smoothing, memory=share, temp_dir=temp_dir)
    model, general = open_model(model_path), open_model(against) if against else None
    target = output if output and not is_printed else sys.stdout.buffer
    report = filter_records(model, sources, target, against=general, **settings, **reading)
    _log_summary(report)
    if plot:
        from ngramlab.report.filter_plot import plot_filter

        plot_filter(report, plot)


def _log_summary(report: "FilterReport") -> None:
    reasons = f"empty or mostly unknown: {report.hopeless:,}; repetitive: {report.repetitive:,}"
    summary = (
        f"Records kept: {report.kept:,}. Dropped: {report.dropped:,} ({reasons}). Unreadable: {report.unreadable:,}."
    )
    log.info("%s", summary)
