"""Printing what `ngram authors` finds."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from ngramlab.authorship.evaluation import NOBODY, AuthorEvaluation
from ngramlab.authorship.model import AuthorModel
from ngramlab.cli.output import print_json, print_line, print_table
from ngramlab.report.author_findings import Figure, finding

#: More results than this get a line each, unless the details are asked for.
DETAILED = 3
_MISTAKES = 10


def show(results: Iterable[Any], model: AuthorModel | None, html: Path | None, as_json: bool, details: bool) -> None:
    """Print results as they come, and write their page."""
    if html:
        from ngramlab.report.author_page import write_findings

        results = list(results)
        write_findings(html, results, model)
    if as_json:
        for result in results:
            print_json(result)
        return
    findings = map(finding, results)
    first = list(islice(findings, DETAILED + 1))
    details = details or len(first) <= DETAILED
    for number, found in enumerate(chain(first, findings)):
        if details and number:
            print_line()
        print_line(f"{found.source}: {found.verdict}" + ("" if details else ". " + " ".join(found.remarks)).rstrip())
        for remark in found.remarks if details else ():
            print_line(remark)
        for table in found.tables if details else ():
            if table.rows:
                print_line()
                print_table(table.headers, _aligned(table.headers, table.rows))


def print_evaluation(result: AuthorEvaluation) -> None:
    low, high = result.accuracy_interval
    figures = {
        "Documents": f"{result.documents:,}" + f", held out in {result.folds} folds" * bool(result.folds),
        "Accuracy": f"{result.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})",
        "Commonest author alone": f"{result.baseline:.1%}",
        "Each method alone": ", ".join(f"{method} {share:.1%}" for method, share in result.methods.items()),
        "Macro F1": f"{result.macro_f1:.3f}",
        "Calibration error": f"{result.calibration_error:.3f}",
        "Probability above 0.9": f"{result.sure_and_right:.1%} right, {result.sure_and_wrong:.1%} wrong",
        "None of these": f"{result.none_of_these:.1%}",
        "Not among the candidates": ", ".join(f"{name} ({count:,})" for name, count in result.unknown_authors.items()),
    }
    print_table((), [row for row in figures.items() if row[1]])
    print_line()
    rows = [(c.label, c.documents, *(f"{x:.3f}" for x in (c.precision, c.recall, c.f1))) for c in result.classes]
    print_table(("author", "documents", "precision", "recall", "F1"), [row for row in rows if row[1]])
    if worst := sorted(result.mistakes, key=lambda mistake: -mistake.probability)[:_MISTAKES]:
        print_line()
        mistakes = [(m.source, m.author, m.label or NOBODY, f"{m.probability:.3f}") for m in worst]
        print_table(("surest mistakes", "by", "given to", "probability"), mistakes)


def _aligned(headers: list[str], rows: list[Sequence[Any]]) -> list[list[Any]]:
    """Pad formatted numbers on the left."""
    widths = [max(cell_len(str(cell)) for cell in column) for column in zip(headers, *rows, strict=True)]
    return [[c.rjust(w) if isinstance(c, Figure) else c for c, w in zip(row, widths, strict=True)] for row in rows]
