"""The commands that search an index: `count`, `find`, `overlap`, `next` and `collocates`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ngramlab.cli import inputs, options
from ngramlab.cli.corpus.printing import print_concordance, print_overlaps
from ngramlab.cli.reading import reading_options
from ngramlab.cli.results import Results, table_options
from ngramlab.errors import UsageError
from ngramlab.runtime.progress import log
from ngramlab.search import DEFAULT_PATH, MEASURES, MIN_TOKENS, SIDES, SORTS, WIDTH, WINDOW, Measure, Side, Sort
from ngramlab.text.reading import Reading
from ngramlab.text.tables.writing import Columns, beside_own

if TYPE_CHECKING:
    from ngramlab.search.index import CorpusIndex
    from ngramlab.text.records import Batch

#: How many hits `find` prints, unless it is told.
_PRINTED_HITS = 50


def top(default: int, what: str = "How many") -> options.Decorator:
    """Return the `--top` option."""
    help_text = f"{what}; 0 for all.  [default: {default}]"
    return click.option("--top", type=click.IntRange(min=0), default=default, metavar="N", help=help_text)


def _number(name: str, least: int, default: int, what: str) -> options.Decorator:
    return click.option(
        name, type=click.IntRange(min=least), default=default, metavar="N", help=f"{what}  [default: {default}]"
    )


@click.command("count")
@click.argument("phrases", nargs=-1, metavar="PHRASE...")
@options.model(DEFAULT_PATH)
@click.option(
    "--file", type=options.INPUT, metavar="FILE", help="A phrase a line, or a row of a table. - is standard input."
)
@reading_options()
@table_options("counts")
def count_command(
    phrases: tuple[str, ...], model_path: Path, file: Path | None, reading: Reading, results: Results
) -> None:
    """Count phrases, and the documents that hold them.

    A phrase is taken as it is written. For wildcards, use find.

    \b
    Examples:
      ngram corpus count "the old man" "to be, or not to be"
      ngram corpus count --file phrases.txt -o counts.csv
    """
    if phrases and file:
        raise UsageError("There are phrases both as arguments and in --file. Give one of the two.")
    if phrases and reading:
        raise UsageError(f"--{min(reading).replace('_', '-')} concerns --file. Give --file, or leave it out.")
    if file and file.is_dir():
        raise UsageError(f"{file} is a folder. Give --file one file of phrases.")
    if not all(map(str.strip, phrases)):
        raise UsageError("A phrase is empty. Give at least one word.")
    index = _open(model_path)

    def counts(texts: list[str]) -> Columns:
        return {"phrase": texts, "count": index.count_many(texts), "documents": index.count_documents(texts)}

    is_empty = True
    for batch in () if phrases else _lines(file, reading):
        results.write(_row_for_row(batch, counts(batch.texts), results))
        is_empty = False
    if is_empty:
        results.write(counts(list(phrases)))


@click.command("find")
@click.argument("phrase")
@options.model(DEFAULT_PATH)
@_number("--width", 0, WIDTH, "The characters shown on each side.")
@click.option(
    "--sort",
    type=click.Choice(SORTS),
    default=SORTS[0],
    show_default=True,
    help="In the order of the text, or by the words on one side.",
)
@click.option(
    "--top",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"How many hits; 0 for all.  [default: {_PRINTED_HITS}, or all in a file]",
)
@options.html
@table_options("hits")
def find_command(
    phrase: str, model_path: Path, width: int, sort: Sort, top: int | None, html: Path | None, results: Results
) -> None:
    """Show a phrase in its contexts: a concordance.

    In PHRASE, * is any one token, word* is a token that starts so, and \\* is an asterisk.

    \b
    Examples:
      ngram corpus find "a * of tea"
      ngram corpus find "whale*" --sort right --html whale.html
    """
    shown = _PRINTED_HITS if top is None else top or None
    is_all_saved = top is None and bool(html or results.path)
    found = _open(model_path).find(phrase, width=width, sort=sort, top=None if is_all_saved else shown)
    if html:
        from ngramlab.report.corpus.pages import write_concordance

        write_concordance(found, html)
    if not results.path:
        found = replace(found, rows=found[:shown])
    if results.for_reading:
        print_concordance(found)
    else:
        results.write(found.as_columns())
    rest = f" These are the first {len(found):,}: --top 0 gives all." if len(found) < found.occurrences else ""
    log.info("Hits: %s. Documents: %s.%s", f"{found.occurrences:,}", f"{found.documents:,}", rest)


@click.command("overlap")
@click.argument("arguments", nargs=-1, metavar="INPUT...")
@options.model(DEFAULT_PATH)
@_number("--min-tokens", 1, MIN_TOKENS, "The shortest match that counts.")
@click.option("--summary", "only_summary", is_flag=True, help="Give one row for all the inputs together.")
@inputs.text
@reading_options(lines=True)
@options.html
@table_options("overlap")
def overlap_command(
    arguments: tuple[str, ...],
    model_path: Path,
    min_tokens: int,
    only_summary: bool,
    texts: tuple[str, ...],
    reading: Reading,
    html: Path | None,
    results: Results,
) -> None:
    """Measure how much of each text is in the corpus, and where.

    INPUT is a text, a file, a folder or - for standard input. Each row of a table is measured alone.

    \b
    Examples:
      ngram corpus overlap benchmark.jsonl -o overlap.csv
      ngram corpus overlap essay.docx --min-tokens 8 --html essay.html
    """
    from ngramlab.search.overlap import Overlap, Overlaps, OverlapSummary
    from ngramlab.search.rows import columns_of
    from ngramlab.text.records import Record, RecordStream

    index = _open(model_path)
    numbers = count(1)
    given = inputs.resolve(arguments, texts, passages=True)
    items = [item if isinstance(item, Path) else Record(f"text {next(numbers)}", item) for item in given]
    is_one_file = len(items) == 1 and isinstance(items[0], Path) and not items[0].is_dir()
    stream = RecordStream(items, passages=True, pretokenized=index.pretokenized, all_columns=is_one_file, **reading)
    summary, matched = OverlapSummary(min_tokens), []
    for batch, overlaps in index.overlap_batches(stream.batches(), min_tokens=min_tokens, matches=bool(html)):
        if results.for_reading and not only_summary:
            print_overlaps(overlaps, with_header=not summary.texts)
        elif not only_summary:
            columns = columns_of(Overlap, overlaps)
            results.write(_row_for_row(batch, columns, results) if is_one_file else columns)
        summary.add(overlaps)
        matched += [overlap for overlap in overlaps if overlap.matches]
    if html:
        from ngramlab.report.corpus.pages import write_overlaps

        write_overlaps(Overlaps(matched, summary), html)
    if only_summary:
        results.write(columns_of(OverlapSummary, [summary]))
        return
    if not summary.texts:
        results.write(columns_of(Overlap, []))
    log.info("%s", summary)


@click.command("next")
@click.argument("context", default="")
@options.model(DEFAULT_PATH)
@top(10)
@table_options("next")
def next_command(context: str, model_path: Path, top: int, results: Results) -> None:
    """Predict the next token from the longest context that occurs.

    \b
    Example:
      ngram corpus next "it is a truth universally"
    """
    results.write(_open(model_path).next(context, top=top or None).as_columns())


@click.command("collocates")
@click.argument("phrase", metavar="WORD")
@options.model(DEFAULT_PATH)
@_number("--window", 1, WINDOW, "The tokens on each side.")
@click.option("--side", type=click.Choice(SIDES), default=SIDES[0], show_default=True, help="Where to look.")
@click.option("--measure", type=click.Choice(MEASURES), default=MEASURES[0], show_default=True, help="The score.")
@click.option(
    "--min-count",
    type=click.IntRange(min=1),
    metavar="N",
    help="Leave out words that are rarer in the windows.  [default: 1, or 3 for mutual-information]",
)
@top(20)
@table_options("collocates")
def collocates_command(
    phrase: str,
    model_path: Path,
    window: int,
    side: Side,
    measure: Measure,
    min_count: int | None,
    top: int,
    results: Results,
) -> None:
    """Rank the words that keep a word's company.

    WORD may be a phrase, with the wildcards of find.

    \b
    Example:
      ngram corpus collocates "sea" --window 3 --measure log-dice
    """
    index = _open(model_path)
    found = index.collocates(phrase, window=window, side=side, measure=measure, min_count=min_count, top=top or None)
    results.write(found.as_columns())
    log.info("Hits: %s. Tokens in their windows: %s.", f"{found.occurrences:,}", f"{found.window_tokens:,}")


COMMANDS = (count_command, find_command, overlap_command, next_command, collocates_command)


def _open(path: Path) -> "CorpusIndex":
    from ngramlab.search.index import CorpusIndex

    return CorpusIndex.open(path)


def _lines(file: Path | None, reading: Reading) -> "Iterator[Batch]":
    """Yield batches of phrases from the file, or from standard input if there is none."""
    from ngramlab.text.records import RecordStream

    paths = inputs.or_standard_input([file] if file else [])
    for opened in RecordStream(paths, judged=True, all_columns=True, **reading).inputs():
        yield from opened.batches()


def _row_for_row(batch: "Batch", ours: Columns, results: Results) -> Columns:
    """Put the input table's columns before the results in `ours`, unless the output is JSON or for a person to read."""
    if batch.table_rows is None or results.as_json or results.for_reading:
        return ours
    return beside_own(batch.own_columns(), ours)
