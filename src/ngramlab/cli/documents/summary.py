"""The description of a classifier that `classify train` and `info` print."""

from pathlib import Path
from typing import TYPE_CHECKING

from ngramlab.cli.output import print_json, print_line, print_table

if TYPE_CHECKING:
    from ngramlab.documents.classifier.training import Summary

#: With more than `_MOST_LISTED` labels, only the `_COMMONEST` are listed.
_MOST_LISTED, _COMMONEST = 50, 20


def print_classifier(path: Path, summary: "Summary", as_json: bool) -> None:
    if as_json:
        print_json(summary)
        return
    sizes = [summary.method, f"{summary.documents:,} documents", f"{len(summary.labels):,} labels"]
    if summary.several_labels:
        sizes[-1] += f" ({sum(summary.sizes) / summary.documents:.2f} a document)"
    if summary.features:
        sizes.append(f"{summary.features:,} features")
    print_line(f"{path}: {', '.join(sizes)}")
    if summary.held_out_accuracy is not None:
        print_line(_held_out(summary))
    print_line()
    columns = summary.as_columns()
    if summary.thresholds:
        columns["threshold"] = [f"{threshold:.2f}" for threshold in summary.thresholds]
    rows = list(zip(*columns.values(), strict=True))
    if len(rows) <= _MOST_LISTED:
        print_table(list(columns), rows)
        return
    commonest = sorted(range(len(rows)), key=summary.sizes.__getitem__, reverse=True)[:_COMMONEST]
    print_table(list(columns), [rows[k] for k in commonest])
    print_line(f"... and {len(rows) - _COMMONEST:,} rarer labels: see --json.")


def _held_out(summary: "Summary") -> str:
    """Return the line of held-out figures, which also says if the model is no better than the baseline."""
    if summary.several_labels:
        figures = f"micro {summary.held_out_micro_f1:.3f}, macro {summary.held_out_macro_f1:.3f}"
        line, baseline_format = f"F1 on documents held out for calibration: {figures}", ".3f"
    else:
        line = f"Accuracy on documents held out for calibration: {summary.held_out_accuracy:.1%}"
        baseline_format = ".1%"
    if summary.beats_baseline:
        return line
    return f"{line}, no better than the commonest label alone ({summary.held_out_baseline:{baseline_format}})"
