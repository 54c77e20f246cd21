"""What `classify evaluate` and `authors evaluate` share: the choice between a model and folds, and the report."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ngramlab.cli.output import print_json, print_line, print_table
from ngramlab.errors import UsageError

if TYPE_CHECKING:
    from ngramlab.documents.classifier.evaluation import ClassFigures, Evaluation

folds = click.option(
    "--folds", type=click.IntRange(min=2), metavar="N", help="Cross-validate in N folds, instead of using a model."
)


def refuse_training(settings: Iterable[str]) -> None:
    """Raise if any of these settings is given for testing a model, which has its own."""
    for name in settings:
        raise UsageError(f"--{name.replace('_', '-')} is a setting for training. Give --folds too, or leave it out.")


def show(
    result: "Evaluation",
    noun: str,
    classes: list["ClassFigures"],
    more: dict[str, Any],
    plot: Path | None,
    as_json: bool,
) -> None:
    """Draw the confusion matrix, and print the figures: the usual ones, any `more`, and those of these `classes`."""
    if plot:
        from ngramlab.report.documents import draw_confusion

        draw_confusion(result, plot)
    if as_json:
        print_json(result)
        return
    low, high = result.accuracy_interval
    figures = {
        "Documents": f"{result.documents:,}" + f", held out in {result.folds} folds" * bool(result.folds),
        "Accuracy": f"{result.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})",
        f"Commonest {noun} alone": f"{result.baseline:.1%}",
        "Macro F1": f"{result.macro_f1:.3f}",
        "Calibration error": f"{result.calibration_error:.3f}",
    }
    print_table((), [row for row in (figures | more).items() if row[1]])
    print_line()
    rows = [(c.label, c.documents, *(f"{x:.3f}" for x in (c.precision, c.recall, c.f1))) for c in classes]
    print_table((noun, "documents", "precision", "recall", "F1"), rows)
