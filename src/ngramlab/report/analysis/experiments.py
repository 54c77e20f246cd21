"""Pictures of the experiments on bias, capacity and high dimensions."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from ngramlab.analysis.experiments.bias import BiasExperiment
from ngramlab.analysis.experiments.capacity import Capacity, CapacityExperiment
from ngramlab.analysis.experiments.dimensions import DimensionsExperiment, log10_ball_volume
from ngramlab.estimators import Normal
from ngramlab.report.panels import BLACK, BLUE, GREY, ORANGE, RED, SKY, legend_below, some_rows, whole_ticks
from ngramlab.report.style import MARKERS, picture


def plot_bias(result: BiasExperiment, path: Path | str | None = None) -> Figure:
    """Draw the two estimates of a variance, every estimator's error, and means that turn normal."""
    with picture(path, 10.5, 4.8) as figure:
        bessel, consistency, limit = figure.subplots(1, 3)
        n = np.geomspace(result.sizes[0], result.sizes[-1])
        bessel.plot(n, 1 - 1 / n, color=GREY, linewidth=1, label="(n - 1) / n")
        bessel.axhline(1, color=BLACK, linewidth=1, linestyle=":", label="truth")
        for study, marker in zip(result.estimators[:2], MARKERS, strict=False):
            bessel.errorbar(result.sizes, 1 + study.bias, 2 * study.bias_error, fmt=marker, label=study.name)
        bessel.set(title="Bessel's correction", xscale="log", xlabel="sample size n", ylabel="mean estimate")
        for study, marker in zip(result.estimators, MARKERS, strict=False):
            consistency.loglog(result.sizes, study.mean_squared_error, marker=marker, markersize=4, label=study.name)
        consistency.set(title="Consistency", xlabel="sample size n", ylabel="mean squared error")
        for means in result.central_limit[:3]:
            heights, edges = np.histogram(means.z_scores, np.linspace(-4, 4, 33))
            limit.stairs(heights / np.diff(edges) / result.trials, edges, linewidth=1.5, label=f"mean of {means.size}")
        z = np.linspace(-4, 4, 200)
        limit.plot(z, np.exp(Normal.known().log_density(z)), color=BLACK, linestyle=":", label="normal")
        limit.set(title="Central limit theorem", xlabel="z-score of a mean of skewed draws", ylabel="density")
        for axes in figure.axes:
            legend_below(axes, 2)
    return figure


def plot_capacity(result: CapacityExperiment, path: Path | str | None = None) -> Figure:
    """Draw the fits of three degrees, above the parts of the error by degree and by penalty."""
    with picture(path, 10.5, 5.9) as figure:
        top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[9, 10])[:, 0]
        examples = result.by_degree[0], result.by_degree[result.best_degree - 1], result.by_degree[-1]
        kinds = "the simplest", "the best", "the most flexible"
        for axes, model, kind in zip(top.subplots(1, 3, sharey=True), examples, kinds, strict=True):
            fits = axes.plot(result.x, model.curves.T, color=SKY, alpha=0.3, linewidth=0.8)
            fit = axes.plot(result.x, model.example_curve, color=BLUE, linewidth=2)
            data = axes.plot(
                *result.example[some_rows(result.rows)].T, "o", color=RED, markersize=5 if result.rows < 50 else 2
            )
            truth = axes.plot(result.x, result.truth, color=BLACK, linestyle="--")
            axes.set(title=f"Degree {model.degree}, {kind}", ylim=(-2, 2), xticks=[-1, 0, 1])
        names = ["truth", "one data set", "its fit", "fits to other sets"]
        top.legend([truth[0], data[0], fit[0], fits[0]], names, loc="outside right center")
        degrees, penalties = bottom.subplots(1, 2, sharey=True)
        _draw_errors(degrees, [model.degree for model in result.by_degree], result.by_degree)
        _draw_errors(penalties, [model.penalty for model in result.by_penalty], result.by_penalty)
        degrees.set(title="By degree", xlabel="degree", ylabel="mean squared error")
        degrees.set_ylim(0, 1.5 * max(model.expected_error for model in result.by_degree[:2] + result.by_penalty[:1]))
        whole_ticks(degrees)
        bottom.legend(*degrees.get_legend_handles_labels(), loc="outside right center")
        penalties.set(title=f"By ridge penalty, at degree {examples[-1].degree}", xscale="log")
        penalties.set(xlabel="penalty, weakening to the right")
        penalties.invert_xaxis()
    return figure


def _draw_errors(axes: Axes, x: list[float], models: list[Capacity]) -> None:
    parts = np.array([(model.noise, model.bias_squared, model.variance) for model in models]).T
    colours = GREY, SKY, ORANGE
    axes.stackplot(x, parts, labels=["noise", "bias²", "variance"], colors=colours, alpha=0.55)
    axes.plot(x, [model.expected_error for model in models], "o-", color=BLACK, ms=4, label="error on new data")
    axes.plot(x, [model.training_error for model in models], "s--", color=BLUE, ms=4, label="training error")


def plot_dimensions(result: DimensionsExperiment, path: Path | str | None = None) -> Figure:
    """Draw the ball's volume, its shell and the spread of distances, above 2-D projections of points in it."""
    found = result.by_dimension
    first = 1 if len(found) > 4 else 0  # The lowest is usually one dimension, which shows little.
    shown = [found[i] for i in np.unique(np.linspace(first, len(found) - 1, 4).round().astype(int))]
    with picture(path, 10, 5.6) as figure:
        top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[11, 10])[:, 0]
        volume, shell, distances = top.subplots(1, 3)
        d = np.linspace(1, 25, 200)
        volume.plot(d, [10 ** log10_ball_volume(x) for x in d], label="formula")
        darts = [(one.dimensions, one.sampled_volume, one.sampled_volume_error) for one in found if one.sampled_volume]
        if darts:
            x, y, error = np.array(darts).T
            volume.errorbar(x, y, 2 * error, fmt="o", label="by sampling")
        volume.set(title="The volume of the unit ball", xlabel="dimensions", ylabel="volume")
        depth = np.linspace(0, 1, 1000)
        for one, style in zip(shown, ("-", "--", "-.", ":"), strict=False):
            name = f"{one.dimensions:,} dimensions"
            shell.plot(depth, 1 - (1 - depth) ** one.dimensions, style, label=name)
            distances.hist(one.distances, 50, density=True, histtype="step", linewidth=1.5, ls=style, label=name)
        shell.set(title="Its thin shell", xlabel="depth below the surface", ylabel="share of the volume")
        distances.set(title="Distances become alike", xlabel="distance / mean distance", ylabel="density", xlim=(0, 2))
        volume.legend(fontsize=9)
        shell.legend(fontsize=9)  # The panel of distances shares this legend.
        bottom.suptitle("Random points in the ball, seen along two of its axes", fontsize=11)
        for axes, one in zip(bottom.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
            axes.add_patch(Circle((0, 0), 1, fill=False, color=GREY))
            axes.scatter(*one.projection.T, s=2, color=BLUE, linewidths=0)
            axes.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), aspect="equal")
            axes.set_title(f"{one.dimensions:,} dimensions", loc="center")
            axes.set_axis_off()
    return figure
