"""Printing what `ngram authors` finds."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from ngramlab.authorship.evaluation import NOBODY, AuthorEvaluation
from ngramlab.authorship.model import AuthorModel
from ngramlab.authorship.questions.segment import Segmentation
from ngramlab.cli import evaluating
from ngramlab.cli.output import print_json, print_line, print_table
from ngramlab.display import chance
from ngramlab.report.author_findings import Finding, Number, finding

#: More results than this get a line each, unless the details are asked for.
DETAILED = 3
_MISTAKES = 10


def show(
    results: Iterable[Any], model: AuthorModel | None, html: Path | None, as_json: bool, details: bool = False
) -> None:
    """Print results as they come, and write their page."""
    if html:
        from ngramlab.report.author_page import write_findings

        results = list(results)
        write_findings(html, results, model)
    if as_json:
        for record in chain.from_iterable(map(_records, results)):
            print_json(record)
        return
    findings = map(finding, results)
    first = list(islice(findings, DETAILED + 1))
    for number, found in enumerate(chain(first, findings)):
        if details or len(first) <= DETAILED:
            _print_in_full(found, number)
        else:
            print_line(" ".join([f"{found.source}: {found.verdict}.", *found.remarks]))


def show_evaluation(result: AuthorEvaluation, plot: Path | None, as_json: bool) -> None:
    more = {
        "Each method alone": ", ".join(f"{method} {share:.1%}" for method, share in result.methods.items()),
        "Probability above 0.9": f"{result.sure_and_right:.1%} right, {result.sure_and_wrong:.1%} wrong",
        "None of these": f"{result.none_of_these:.1%}",
        "Not among the candidates": ", ".join(f"{name} ({count:,})" for name, count in result.unknown_authors.items()),
    }
    evaluating.show(result, "author", [figures for figures in result.classes if figures.documents], more, plot, as_json)
    if result.mistakes and not as_json:
        worst = sorted(result.mistakes, key=lambda mistake: -mistake.probability)[:_MISTAKES]
        rows = [(m.source, m.author, m.label or NOBODY, chance(m.probability)) for m in worst]
        print_line()
        print_table(("surest mistakes", "by", "given to", "probability"), rows)


def _records(result: Any) -> list[Any]:
    """A divided text has a record for each part."""
    if isinstance(result, Segmentation):
        return [{"source": result.source} | vars(part) for part in result.segments]
    return [result]


def _print_in_full(found: Finding, number: int) -> None:
    for line in [""] * (number > 0) + [f"{found.source}: {found.verdict}", *found.remarks]:
        print_line(line)
    for table in found.tables:
        if table.rows:
            print_line()
            print_table(table.headers, _aligned(table.headers, table.rows))


def _aligned(headers: list[str], rows: list[Sequence[Any]]) -> list[list[Any]]:
    """Pad formatted numbers on the left."""
    widths = [max(cell_len(str(cell)) for cell in column) for column in zip(headers, *rows, strict=True)]
    return [[c.rjust(w) if isinstance(c, Number) else c for c, w in zip(row, widths, strict=True)] for row in rows]
