"""Printing what `ngram authors` finds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from itertools import chain, groupby, islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from ngramlab.authorship.evaluation import AuthorEvaluation
from ngramlab.authorship.questions.attribute import Attribution
from ngramlab.authorship.questions.compare import Comparison
from ngramlab.authorship.questions.segment import Segmentation
from ngramlab.authorship.questions.verify import Verification
from ngramlab.authorship.settings import NOBODY
from ngramlab.cli import evaluating
from ngramlab.cli.output import print_json, print_line, print_table
from ngramlab.cli.results import Results
from ngramlab.display import chance
from ngramlab.report.authors.findings import Finding, Number, finding, tree_settings
from ngramlab.text.records import Record
from ngramlab.text.tables.results import as_columns
from ngramlab.text.tables.writing import beside_own

if TYPE_CHECKING:
    from ngramlab.authorship.model import AuthorInfo
    from ngramlab.authorship.questions.tree import StyleTree

Answer = Attribution | Verification | Comparison

#: More results than this get a line each, unless the details are asked for.
DETAILED = 3
#: How many of an evaluation's surest mistakes are listed.
_MISTAKES = 10
_ROWS_A_WRITE = 2000


def show(
    answers: Iterable[Answer], results: Results, details: bool = False, records: Iterable[Record] | None = None
) -> None:
    """Print answers as they come: as JSON, in words, or as a table. A row of a table keeps its own columns.

    `records` are the texts that were answered, in order. Each may have several answers.
    """
    rest = _with_own_columns(answers, records)
    first = list(islice(rest, DETAILED + 1))
    in_full = details or len(first) <= DETAILED
    everything = chain(first, rest)
    for number, batch in enumerate(iter(lambda: list(islice(everything, _ROWS_A_WRITE)), [])):
        if results.as_json:
            for answer, _ in batch:
                print_json({own.name: getattr(answer, own.name) for own in fields(answer) if own.name != "text"})
            continue
        if in_full:
            with results.commentary():
                for place, (answer, _) in enumerate(batch):
                    _print_in_full(finding(answer), is_first=number == place == 0)
        elif results.for_reading:
            for found in (finding(answer) for answer, _ in batch):
                print_line(" ".join([f"{found.source}: {found.verdict}.", *found.warnings]))
        if not results.for_reading:
            own = {name: [cells.get(name) for _, cells in batch] for name in first[0][1]}
            results.write(beside_own(own, as_columns([answer for answer, _ in batch])))


def show_segmentation(result: Segmentation, results: Results) -> None:
    if not results.as_json:
        with results.commentary():
            found = finding(result)
            _print_in_full(found if results.for_reading else found._replace(tables=()), is_first=True)
    if not results.for_reading:
        results.write(result.as_columns())


def show_tree(result: "StyleTree", results: Results) -> None:
    """Print the settings and each document's nearest neighbour, in the tree's order. The tree itself is not drawn."""
    with results.commentary():
        print_line(f"{len(result.leaves):,} documents: {tree_settings(result)}")
        if result.adjusted_rand_index is not None:
            clusters = len({leaf.cluster for leaf in result.leaves})
            agreement = f"adjusted Rand index {result.adjusted_rand_index:.3f} (0 is chance, 1 is perfect)"
            print_line(f"{clusters:,} clusters against the labels: {agreement}")
    if not results.for_reading:
        results.write(result.as_columns())
        return
    name_of = {leaf.source: name for leaf, name in zip(result.leaves, result.names, strict=True)}
    leaves = [result.leaves[number] for number in result.order]
    rows: list[list[Any]] = [
        [name_of[leaf.source], name_of[leaf.nearest], Number(f"{leaf.distance:.3f}")] for leaf in leaves
    ]
    headers = ["document", "nearest", "distance"]
    if leaves[0].cluster:
        headers, rows = [*headers, "cluster"], [[*row, leaf.cluster] for row, leaf in zip(rows, leaves, strict=True)]
    print_line()
    print_table(headers, _aligned(headers, rows))


def show_evaluation(result: AuthorEvaluation, plot: Path | None, results: Results) -> None:
    """Report an evaluation with authorship's own figures and then, unless as JSON, its surest mistakes."""

    def percent(share: float | None) -> str:
        return "" if share is None else f"{share:.1%}"

    more = {
        "Each method alone": ", ".join(f"{method} {share:.1%}" for method, share in result.methods.items()),
        "Probability above 0.9": f"{result.sure_and_right:.1%} right, {result.sure_and_wrong:.1%} wrong",
        "Candidates' texts given to none": percent(result.members_rejected),
        "Strangers' texts given to none": percent(result.strangers_rejected),
        "Not among the candidates": ", ".join(f"{name} ({count:,})" for name, count in result.unknown_authors.items()),
    }
    classes = [figures for figures in result.classes if figures.documents]
    evaluating.report(result, "author", classes, more, plot, results)
    if result.mistakes and not results.as_json:
        worst = sorted(result.mistakes, key=lambda mistake: -mistake.probability)[:_MISTAKES]
        rows = [(m.source, m.author, m.label or NOBODY, chance(m.probability)) for m in worst]
        with results.commentary():
            print_line()
            print_table(("surest mistakes", "by", "given to", "probability"), rows)


def print_authors(path: Path, info: "AuthorInfo", as_json: bool) -> None:
    """Describe a model."""
    if as_json:
        print_json(info)
        return
    how = f"{info.method}, masked" if info.masked else info.method
    print_line(f"{path}: {how}, {info.documents:,} documents, {info.calibration_passages:,} passages to calibrate")
    if info.background:
        tokens = sum(writer.tokens for writer in info.background)
        print_line(f"Background: {len(info.background):,} writers, {tokens:,} tokens")
    if not info.tests_fit:
        print_line("It was made by version 0.1 and cannot test for a stranger. Train it again for that.")
    print_line()
    print_table(("author", "works", "tokens"), [(author.name, author.works, author.tokens) for author in info.authors])


def _with_own_columns(answers: Iterable[Answer], records: Iterable[Record] | None) -> Iterator[tuple[Answer, Any]]:
    """Pair each answer with the cells of the row that it answers."""
    if records is None:
        yield from zip(answers, repeat({}))
        return
    by_text = groupby(answers, key=lambda answer: answer.source)
    for (_, own), (_, same) in zip(by_text, groupby(records, key=lambda record: record.name), strict=True):
        yield from zip(own, repeat(next(same).fields))


def _print_in_full(found: Finding, is_first: bool) -> None:
    if not is_first:
        print_line()
    for line in (f"{found.source}: {found.verdict}", *found.warnings, *found.remarks):
        print_line(line)
    for table in found.tables:
        if table.rows:
            print_line()
            print_table(table.headers, _aligned(table.headers, table.rows))


def _aligned(headers: list[str], rows: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """Pad formatted numbers on the left."""
    widths = [max(cell_len(str(cell)) for cell in column) for column in zip(headers, *rows, strict=True)]
    return [[c.rjust(w) if isinstance(c, Number) else c for c, w in zip(row, widths, strict=True)] for row in rows]
