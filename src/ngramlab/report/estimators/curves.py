"""Pictures of how a model is judged and tuned: learning and capacity curves, penalty paths and confusions."""

from functools import partial
from numbers import Real
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ngramlab.estimators.inference.simulation import Decomposition
from ngramlab.estimators.linear.paths import PenaltyPath
from ngramlab.estimators.metrics import Confusion
from ngramlab.estimators.selection.validation import Curve
from ngramlab.report.panels import (
    BLACK,
    BLUE,
    GREY,
    RED,
    Panel,
    draw_bars,
    draw_confusion,
    legend_entry,
    panel_row,
    short,
    whole_ticks,
)
from ngramlab.report.style import MARKERS, picture


def plot_curve(curve: Curve, path: Path | str | None = None) -> Figure:
    """Draw the mean score on training and on held-out rows, each in a band from its lowest fold to its highest."""
    is_numeric = all(isinstance(value, Real) for value in curve.values)
    x = np.array(curve.values, float) if is_numeric else np.arange(len(curve.values))
    order = np.argsort(x, kind="stable")
    with picture(path, 7, 4.2) as figure:
        axes = figure.subplots()
        for scores, name, colour, style in (
            (curve.train, "training", BLUE, "s--"),
            (curve.held_out, "held out", RED, "o-"),
        ):
            ordered = scores[order]
            axes.plot(x[order], ordered.mean(axis=1), style, color=colour, markersize=5, label=name)
            axes.fill_between(x[order], ordered.min(axis=1), ordered.max(axis=1), color=colour, alpha=0.15, linewidth=0)
        if not is_numeric:
            axes.set_xticks(x, list(map(short, curve.values)))
        elif x.min() > 0 and x.max() > 25 * x.min():
            axes.set_xscale("log")
        elif (x % 1 == 0).all():
            whole_ticks(axes)
        title = "Learning curve" if curve.setting == "training rows" else "Capacity"
        axes.set(title=f"{title} (bands: all folds)", xlabel=short(curve.setting.split("__")[-1]), ylabel="score")
        axes.legend()
    return figure


def plot_path(result: PenaltyPath, path: Path | str | None = None) -> Figure:
    """Draw each coefficient against the penalty. The largest, summed over the path, are named."""
    named = np.argsort(-np.abs(result.coefficients).sum(axis=0), kind="stable")[: len(MARKERS)]
    with picture(path, 7.5, 4.2) as figure:
        axes = figure.subplots()
        axes.plot(result.penalties, np.delete(result.coefficients, named, axis=1), color=GREY, linewidth=0.7)
        lines = axes.plot(result.penalties, result.coefficients[:, np.sort(named)], linewidth=2)
        axes.axhline(0, color=BLACK, linewidth=0.6)
        axes.set(title=f"{result.model} path", xlabel="penalty", ylabel="coefficient")
        axes.set_xscale("log" if result.penalties[0] > 0 else "linear")
        figure.legend(lines, [legend_entry(result.names[j]) for j in np.sort(named)], loc="outside right center")
    return figure


def plot_confusion(table: Confusion, path: Path | str | None = None) -> Figure:
    """Draw how the rows of each true class were classified."""
    title = f"Accuracy {table.counts.trace() / table.counts.sum():.1%}"
    draw = partial(draw_confusion, counts=table.counts, classes=table.classes.tolist(), title=title)
    return panel_row(path, [Panel(draw)], height=5)


def plot_decomposition(parts: Decomposition, path: Path | str | None = None) -> Figure:
    """Draw the three parts of the error on new data, their sum, and the training error."""
    errors = {
        "bias²": parts.bias_squared,
        "variance": parts.variance,
        "noise": parts.noise,
        "their sum: on new data": parts.expected_error,
        "on the training data": parts.training_error,
    }
    with picture(path, 7, 3.2) as figure:
        axes = figure.subplots()
        *_, total, training = draw_bars(axes, list(errors), np.array(list(errors.values())))
        total.set_color(RED)
        training.set_color(GREY)
        axes.set(title="Where the error comes from", xlabel="mean squared error")
    return figure
