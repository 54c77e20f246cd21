"""What a model does with its inputs: a classifier's regions, a regression's curve, and their errors on examples."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from ngramlab.estimators.checks import Array, dense
from ngramlab.estimators.contract import class_scores
from ngramlab.estimators.inference.moments import normal_interval
from ngramlab.estimators.kernel.svm import KernelSVM
from ngramlab.estimators.linear.bayesian import BayesianRegression
from ngramlab.estimators.linear.regression import LeastSquares
from ngramlab.estimators.linear.svm import LinearSVM
from ngramlab.estimators.metrics import confusion, r_squared
from ngramlab.report.estimators.examples import Examples, Grid, as_last_step_sees, kind_of, steps_of
from ngramlab.report.panels import (
    BLACK,
    BLUE,
    RED,
    draw_confusion,
    draw_points,
    group_colour,
    legend_below,
    legend_entry,
    pale,
    short,
    some_rows,
)

#: The coverage of a fit's bands.
_LEVEL = 0.95


def draw_regions(axes: Axes, model: Any, examples: Examples) -> None:
    """Colour the plane by the class that a model gives each point, with an SVM's margin and support vectors."""
    grid, last = examples.grid(), steps_of(model)[-1]
    scores = class_scores(model, grid.points)
    shade_regions(axes, grid, scores)
    if examples.X is not None:
        draw_points(axes, examples.X, examples.y, None if examples.y is None else model.classes_)
    if examples.y is None:
        for code, name in enumerate(model.classes_[:12]):
            axes.fill([], [], color=group_colour(code), alpha=0.3, label=legend_entry(name))
    if isinstance(last, KernelSVM | LinearSVM):
        _draw_margin(axes, model, examples, grid, scores)
    incomplete = examples.incomplete_rows()
    if len(incomplete):
        draw_gaps(axes, incomplete, [group_colour(code) for code in class_scores(model, incomplete).argmax(axis=1)])
    examples.name_axes(axes, f"Decision regions of {kind_of(model)}")
    legend_below(axes, 5)


def draw_gaps(axes: Axes, rows: Array, colours: list[str]) -> None:
    """Draw each row that lacks one of its two values as the line on which it must lie."""
    for number, ((x, y), colour) in enumerate(zip(rows, colours, strict=True)):
        line = axes.axvline(x) if np.isnan(y) else axes.axhline(y)
        line.set(color=colour, linestyle=":", linewidth=2, label="" if number else "one value is missing")


def shade_regions(axes: Axes, grid: Grid, scores: Array) -> None:
    """Give each point of the grid a pale colour for its highest score, and draw the boundaries between them."""
    best = scores.argmax(axis=1)
    colours = [pale(group_colour(code)) for code in range(scores.shape[1])]
    extent = grid.x[0], grid.x[-1], grid.y[0], grid.y[-1]
    limits = {"vmin": -0.5, "vmax": len(colours) - 0.5}
    axes.imshow(grid.of(best)[2], ListedColormap(colours), origin="lower", extent=extent, aspect="auto", **limits)  # type: ignore[arg-type]
    for code in np.unique(best)[1:]:  # The first class's boundaries are all some other class's too.
        lead = scores[:, code] - np.delete(scores, code, axis=1).max(axis=1)
        axes.contour(*grid.of(lead), levels=[0], colors=BLACK, linewidths=1)
    axes.set(xlim=extent[:2], ylim=extent[2:])


def draw_class_curves(axes: Axes, model: Any, examples: Examples) -> None:
    """Draw each class's probability, or else its score, along the only column, over the examples of that class."""
    x, has_probabilities = examples.along(0), hasattr(model, "predict_proba")
    curves = model.predict_proba(x[:, None]) if has_probabilities else class_scores(model, x[:, None])
    for code, name in enumerate(model.classes_[:12]):
        axes.plot(x, curves[:, code], color=group_colour(code), label=legend_entry(name))
        if examples.X is not None and examples.y is not None:
            own = examples.X[examples.y == name, 0]
            own = own[some_rows(len(own))]
            row = np.full(len(own), 0.02 + 0.03 * code)
            axes.plot(own, row, "|", color=group_colour(code), transform=axes.get_xaxis_transform())
    examples.name_axes(axes, f"Classes by {kind_of(model)}")
    axes.set_ylabel("probability" if has_probabilities else "score")
    axes.margins(y=0.12)
    legend_below(axes)


def draw_curve(axes: Axes, model: Any, examples: Examples) -> None:
    """Draw a regression on one column, with its bands if it knows its own uncertainty."""
    x = examples.along(0)
    fit = model.predict(x[:, None])
    axes.plot(x, fit, color=RED, linewidth=2, zorder=4, label="fit")
    if bands := _bands(model, x[:, None]):
        for (low, high), name, opacity in zip(bands, ("a new value", "the curve"), (0.12, 0.25), strict=True):
            axes.fill_between(x, low, high, color=RED, alpha=opacity, linewidth=0, label=f"{name} ({_LEVEL:.0%})")
        legend_below(axes, 3)
    if examples.X is not None and examples.y is not None:
        shown = some_rows(len(examples.y))
        axes.scatter(examples.X[shown, 0], examples.y[shown], s=30, color=BLUE, linewidths=0, alpha=0.8, zorder=3)
        if spread := float(np.ptp(examples.y)):  # A wild fit must not squeeze the data into a line.
            bottom, top = axes.get_ylim()
            axes.set_ylim(max(bottom, examples.y.min() - spread), min(top, examples.y.max() + spread))
    examples.name_axes(axes, f"The fit of {kind_of(model)}")
    axes.set_xlim(x[0], x[-1])


def draw_surface(axes: Axes, model: Any, examples: Examples) -> None:
    """Shade the plane by a regression's prediction, and the examples by their own values."""
    grid = examples.grid()
    shading = axes.contourf(*grid.of(model.predict(grid.points)), levels=14)
    axes.figure.colorbar(shading, ax=axes, label=f"predicted {short(examples.y_name)}", shrink=0.8)
    if examples.X is not None and examples.y is not None:
        shown = some_rows(len(examples.y))
        x, y = examples.X[shown].T
        dots = axes.scatter(x, y, s=20, c=examples.y[shown], edgecolors="white", linewidths=0.4)
        dots.set_clim(shading.get_clim())
    examples.name_axes(axes, f"The fit of {kind_of(model)}")


def draw_errors(axes: Axes, model: Any, examples: Examples) -> None:
    """Draw a confusion matrix, or observed against predicted values, for a model with too many inputs to draw."""
    assert examples.y is not None
    predicted = model.predict(examples.X)
    if model.role == "classifier":
        table = confusion(examples.y, predicted)
        accuracy = table.counts.trace() / len(predicted)
        draw_confusion(axes, table.counts, table.classes.tolist(), f"Accuracy {accuracy:.1%} on these rows")
        return
    draw_points(axes, np.column_stack([predicted, examples.y]))
    ends = [predicted.min(), predicted.max()]
    axes.plot(ends, ends, color=RED)
    axes.set(title=f"R² = {r_squared(examples.y, predicted):.3f} on these rows", xlabel="predicted", ylabel="observed")


def _draw_margin(axes: Axes, model: Any, examples: Examples, grid: Grid, scores: Array) -> None:
    """Draw where each class's score is 1, and a ring round each support vector."""
    for code in range(len(model.classes_)):  # Of two classes, each one's score is minus the other's.
        colour = BLACK if len(model.classes_) == 2 else group_colour(code)
        axes.contour(*grid.of(scores[:, code]), levels=[1], colors=colour, linestyles="--", linewidths=0.9)
    axes.plot([], [], "--", color=BLACK, linewidth=0.9, label="margin")
    vectors = _support_vectors(model, examples)
    if len(vectors):
        x, y = vectors[some_rows(len(vectors))].T
        points = len(vectors if examples.X is None else examples.X)
        size = float(np.clip(1500 / np.sqrt(points), 25, 130))
        axes.scatter(x, y, s=size, facecolors="none", edgecolors=BLACK, linewidths=0.6, label="support vector")


def _support_vectors(model: Any, examples: Examples) -> Array:
    """Return the support vectors in the plane of the inputs."""
    steps = steps_of(model)
    last = steps[-1]
    if isinstance(last, KernelSVM) and len(steps) == 1:
        return dense(last.support_vectors_)
    if examples.X is None or examples.y is None:
        return np.empty((0, 2))
    if isinstance(last, KernelSVM):
        from scipy.spatial import KDTree

        distances, _ = KDTree(dense(last.support_vectors_)).query(dense(as_last_step_sees(model, examples.X)))
        return examples.X[distances < 1e-9]
    # A linear SVM keeps no rows. Its support vectors are the examples on or inside the margin.
    signs = np.where(examples.y[:, None] == model.classes_, 1, -1)
    return examples.X[(signs * class_scores(model, examples.X)).min(axis=1) <= 1]


def _bands(model: Any, X: Array) -> list[Array]:
    """Return the (low, high) ends of the band for a new value and of that for the curve, if the model has bands."""
    last, rows = steps_of(model)[-1], as_last_step_sees(model, X)
    if isinstance(last, BayesianRegression):
        return [normal_interval(*last.predictive(rows, noise=noise), _LEVEL) for noise in (True, False)]
    if isinstance(last, LeastSquares) and last.degrees_of_freedom_:
        return [last.predict_interval(rows, _LEVEL, kind).T for kind in ("prediction", "confidence")]
    return []
