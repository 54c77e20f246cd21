"""What `classify evaluate` and `authors evaluate` share: the choice between a model and folds, and the report."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ngramlab.cli.output import print_json, print_line, print_table
from ngramlab.cli.results import Results
from ngramlab.errors import UsageError

if TYPE_CHECKING:
    from ngramlab.documents.classifier.evaluation import ClassFigures, Evaluation, MultiEvaluation

folds = click.option(
    "--folds", type=click.IntRange(min=2), metavar="N", help="Cross-validate in N folds, instead of using a model."
)


def refuse_training(settings: Iterable[str]) -> None:
    """Refuse the training options named in `settings`, if any: a stored model is evaluated as it was trained."""
    for name in settings:
        raise UsageError(f"--{name.replace('_', '-')} is a setting for training. Give --folds too, or leave it out.")


def report(
    result: "Evaluation | MultiEvaluation",
    noun: str,
    classes: list["ClassFigures"],
    more: dict[str, str],
    plot: Path | None,
    results: Results,
) -> None:
    """Print an evaluation: its main figures, any `more`, and a table of these `classes`. Draw it too, if `plot`.

    `noun` is what the output calls a class, such as "author".
    """
    from ngramlab.documents.classifier.evaluation import figure_columns

    if plot:
        from ngramlab.report.documents.pictures import draw_evaluation

        draw_evaluation(result, plot)
    if results.as_json:
        print_json(result)
        return
    with results.commentary():
        print_table((), [row for row in (_headline(result, noun) | more).items() if row[1]])
    if results.for_reading:
        print_line()
        rows = [(c.label, c.documents, *(f"{x:.3f}" for x in (c.precision, c.recall, c.f1))) for c in classes]
        print_table((noun, "documents", "precision", "recall", "F1"), rows)
    else:
        results.write(figure_columns(classes))


def _headline(result: "Evaluation | MultiEvaluation", noun: str) -> dict[str, str]:
    from ngramlab.documents.classifier.evaluation import MultiEvaluation

    held_out = f", held out in {result.folds} folds" if result.folds else ""
    figures = {"Documents": f"{result.documents:,}{held_out}"}
    if isinstance(result, MultiEvaluation):
        figures["Micro F1"] = f"{result.micro_f1:.3f} (precision {result.precision:.3f}, recall {result.recall:.3f})"
        figures[f"Commonest {noun} alone"] = f"{result.baseline:.3f}"
        figures[f"Every {noun} right"] = f"{result.accuracy:.1%}"
    else:
        low, high = result.accuracy_interval
        figures["Accuracy"] = f"{result.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})"
        figures[f"Commonest {noun} alone"] = f"{result.baseline:.1%}"
    return figures | {"Macro F1": f"{result.macro_f1:.3f}", "Calibration error": f"{result.calibration_error:.3f}"}
