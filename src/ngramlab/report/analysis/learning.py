"""Pictures of the experiments on the limits of learning: the Bayes error, free lunches, shattering, checkerboards."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ngramlab.analysis.experiments.bayes_error import BayesErrorExperiment
from ngramlab.analysis.experiments.checkerboard import CheckerboardExperiment
from ngramlab.analysis.experiments.free_lunch import FreeLunchExperiment
from ngramlab.analysis.experiments.shattering import Labellings, ShatteringExperiment
from ngramlab.report.panels import BLACK, BLUE, GREEN, GREY, RED, draw_points, legend_below, pale, whole_ticks
from ngramlab.report.style import MARKERS, picture


def plot_bayes_error(result: BayesErrorExperiment, path: Path | str | None = None) -> Figure:
    """Draw one data set, and each learner's error as the data grows."""
    with picture(path, 10, 4.6) as figure:
        plane, errors = figure.subplots(1, 2, width_ratios=[4, 6])
        draw_points(plane, result.X, result.y)
        plane.axline((0, 0), slope=-1, color=BLACK, linestyle=":", label="the best rule")
        plane.set(title="The classes overlap", xlabel="x0", ylabel="x1", aspect="equal", adjustable="datalim")
        legend_below(plane)
        for learner, marker in zip(result.learners, MARKERS, strict=False):
            errors.errorbar(result.sizes, learner.error, 2 * learner.standard_error, marker=marker, label=learner.name)
        errors.axhline(result.bayes_error, color=BLACK, linestyle=":", label=f"Bayes error, {result.bayes_error:.3f}")
        errors.set(title="Error on new data", xlabel="training rows", xscale="log")
        legend_below(errors, 3)
    return figure


def plot_free_lunch(result: FreeLunchExperiment, path: Path | str | None = None) -> Figure:
    """Draw each learner's mean accuracy, and how its scores are spread over all the targets."""
    places = np.arange(len(result.learners))
    with picture(path, 10, 5) as figure:
        means, spread = figure.subplots(1, 2, width_ratios=[5, 4])
        on_all, on_simple = np.array([[one.on_all_targets, one.on_simple_targets] for one in result.learners]).T
        everything = means.barh(places - 0.2, on_all, 0.4, color=GREY, label=f"all {result.targets:,} targets")
        simple = means.barh(places + 0.2, on_simple, 0.4, color=BLUE, label=f"{result.simple_targets} simple targets")
        for bars in (everything, simple):
            means.bar_label(bars, fmt=" %.2f")
        means.set_yticks(places, [one.learner for one in result.learners])
        means.invert_yaxis()
        means.set(
            title="A learner gains only where its assumptions hold", xlabel="accuracy on unseen inputs", xlim=(0, 1.1)
        )
        legend_below(means)
        for place, one in enumerate(result.learners):
            scores = np.arange(len(one.targets_by_score))
            spread.bar(scores + (place - places.mean()) * 0.16, one.targets_by_score, 0.16, label=one.learner)
        spread.set(title="Over all targets, all five score alike", xlabel="unseen inputs right", ylabel="targets")
        whole_ticks(spread)
        legend_below(spread, 2)
    return figure


def plot_shattering(result: ShatteringExperiment, path: Path | str | None = None) -> Figure:
    """Draw every labelling of three points and of four, with a line that separates it if there is one."""
    with picture(path, 10, 4.9) as figure:
        parts = figure.subfigures(2, 1, squeeze=False, height_ratios=[1.2, 2.2])[:, 0]
        for part, found in zip(parts, result.by_points[2:4], strict=True):
            title = f"{found.points} points: a line separates {found.separable} of the {found.labellings} labellings"
            part.suptitle(title, x=0.005, ha="left")
            for number, axes in enumerate(np.ravel(part.subplots(found.labellings // 8, 8))):
                _draw_labelling(axes, found, number)
    return figure


def plot_checkerboard(result: CheckerboardExperiment, path: Path | str | None = None) -> Figure:
    """Draw one board as it is and as each learner has it, above their accuracies on every board."""
    titles = {"nearest_neighbour": "nearest neighbour", "rbf_svm": "RBF SVM", "periodic": "periodic"}
    colours = ListedColormap([pale(BLUE, 0.35), pale(RED, 0.35)])
    with picture(path, 10.5, 6) as figure:
        top, bottom = figure.subfigures(2, 1, squeeze=False)[:, 0]
        for axes, (name, colouring) in zip(top.subplots(1, 4), result.colourings.items(), strict=True):
            axes.imshow(colouring, colours, origin="lower", extent=(0, 1, 0, 1))
            axes.scatter(*result.X[:2000].T, s=12, c=np.where(result.y[:2000], RED, BLUE), linewidths=0)
            axes.set(
                title=titles.get(name, f"{result.rows:,} examples"), xticks=[], yticks=[], xlim=(0, 1), ylim=(0, 1)
            )
            axes.set_frame_on(False)
        axes, squares = bottom.subplots(), [board.squares for board in result.boards]
        for (name, title), marker, colour in zip(titles.items(), MARKERS, (BLUE, RED, GREEN), strict=False):
            accuracies = [getattr(board, name) for board in result.boards]
            axes.plot(squares, accuracies, marker=marker, color=colour, label=title)
        axes.axhline(0.5, color=BLACK, linestyle=":", label="chance")
        axes.set(title="Local learners fail once the squares outnumber the examples", xscale="log")
        axes.set(xlabel="squares", ylabel="accuracy on new points")
        axes.set_xticks(squares, [f"{count:,}" for count in squares])
        axes.minorticks_off()
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def _draw_labelling(axes: Axes, found: Labellings, number: int) -> None:
    """Draw the labelling with this `number` and its separating line, or frame it and write "none"."""
    signs, line = found.labels[number], found.lines[number]
    if line is None:
        axes.text(0, 0, "none", ha="center", va="center", fontweight="bold")
    else:
        ends = np.array([-1.4, 1.4])
        w0, w1, b = line
        scores = w0 * ends + w1 * ends[:, None] + b
        axes.contourf(ends, ends, scores, [-10, 0, 10], colors=[pale(BLUE), pale(RED)])
        if scores.min() < 0 < scores.max():
            axes.contour(ends, ends, scores, [0], colors=BLACK, linewidths=1)
    for sign, colour, marker in ((-1, BLUE, "o"), (1, RED, "s")):
        x, y = found.places[signs == sign].T
        axes.scatter(x, y, s=60, color=colour, marker=marker, zorder=3)
    axes.set(xlim=(-1.4, 1.4), ylim=(-1.4, 1.4), xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set(visible=line is None, linewidth=1.5)
