"""`ngram filter`."""

from pathlib import Path
from typing import Any

import click

from ngramlab.cli import inputs, options
from ngramlab.runtime.progress import log


@click.command("filter")
@click.argument("paths", nargs=-1, type=options.INPUT, metavar="PATH...")
@options.model()
@click.option("--max-perplexity", type=float, metavar="P", help="Keep the records at or under this perplexity.")
@click.option("--keep", type=float, metavar="SHARE", help="Keep the best share, such as 0.3.")
@click.option("--against", type=options.FILE, help="A general model: prefer records that -m likes more than it does.")
@click.option(
    "--max-oov", type=float, default=0.5, metavar="SHARE", help="Drop records with more unknown tokens.  [default: 0.5]"
)
@options.text_column
@click.option("--scores", is_flag=True, help="Add its perplexity to each record.")
@click.option("-o", "--output", type=options.FILE, default="-", help="Write here, compressed if the suffix says so.")
@options.replace
@options.plot
@options.query_order
@options.smoothing
@options.encoding
@options.memory
@options.temp_dir
@options.scheduler
def filter_command(
    paths: tuple[Path, ...],
    model_path: Path,
    against: Path | None,
    output: Path,
    replace: bool,
    plot: Path | None,
    order: int | None,
    smoothing: str | None,
    memory: str | None,
    temp_dir: Path | None,
    **settings: Any,
) -> None:
    """Keep the lines of text, or JSON Lines records, that a model finds likely. They come out unchanged and in order.

    \b
    Examples:
      ngram filter crawl.jsonl.gz --max-perplexity 300 -o good.jsonl.gz
      ngram filter lines.txt -m domain.db --against general.db --keep 0.1
    """
    from ngramlab.lm.model import LanguageModel
    from ngramlab.lm.query.filtering import filter_records
    from ngramlab.runtime.memory import Budget
    from ngramlab.store.files import created

    sources = inputs.or_standard_input(paths)
    share = Budget.of(memory).memory // (2 if against else 1)
    model = LanguageModel.open(model_path, order=order, smoothing=smoothing, memory=share, temp_dir=temp_dir)
    general = LanguageModel.open(against, memory=share, temp_dir=temp_dir) if against else None
    with created(output, replace) as file:
        report = filter_records(model, sources, file, against=general, **settings)
    counts = (f"{count:,}" for count in (report.kept, report.dropped, report.hopeless, report.unreadable))
    log.info("Records kept: %s. Dropped: %s (empty or mostly unknown: %s). Unreadable: %s.", *counts)
    if plot:
        from ngramlab.report.filter_plot import plot_filter

        plot_filter(report, plot)
