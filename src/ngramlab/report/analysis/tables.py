"""Pictures of what `ngram stats` finds in a table."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ngramlab import estimators as est
from ngramlab.analysis.classification import Classification
from ngramlab.analysis.clusters import RowClusters
from ngramlab.analysis.components import Components
from ngramlab.analysis.description import NumberSummary, TextSummary
from ngramlab.analysis.regression import Regression
from ngramlab.report.estimators.models import model_panels
from ngramlab.report.estimators.structure import draw_centres, draw_ellipses
from ngramlab.report.panels import (
    RED,
    SKY,
    Panel,
    draw_confusion,
    draw_points,
    draw_shares,
    group_colour,
    in_plane,
    panel_row,
    short,
    some_rows,
    whole_ticks,
)
from ngramlab.report.style import picture

_MOST_PANELS = 24


def plot_description(summaries: Sequence[NumberSummary | TextSummary], path: Path | str | None = None) -> Figure:
    """Draw a histogram of each column of numbers, and the commonest values of each column of text.

    Only the first `_MOST_PANELS` columns are drawn.
    """
    shown = summaries[:_MOST_PANELS]
    across = min(math.ceil(math.sqrt(len(shown))), 4)
    down = math.ceil(len(shown) / across)
    with picture(path, max(4 * across, 5), 2.4 * down + 0.3) as figure:
        first = f"The first {len(shown)} columns. " if len(summaries) > len(shown) else ""
        figure.suptitle(f"{first}Means and shares, with {100 * shown[0].level:g}% intervals", fontsize=11)
        for number, summary in enumerate(shown, 1):
            axes = figure.add_subplot(down, across, number, title=short(summary.name))
            if isinstance(summary, NumberSummary):
                _draw_histogram(axes, summary)
            elif top := summary.categories[:8]:
                shares, ends = np.array([c.share for c in top]), np.array([c.interval for c in top])
                axes.barh(range(len(top)), shares, xerr=np.abs(ends.T - shares), color=SKY, ecolor=RED)
                axes.set_yticks(range(len(top)), [short(c.label) for c in top])
                axes.invert_yaxis()
    return figure


def plot_summary(summary: NumberSummary | TextSummary, path: Path | str | None = None) -> Figure:
    return plot_description([summary], path)


def plot_regression(result: Regression, path: Path | str | None = None) -> Figure:
    """Draw the fitted curve or, for several columns, the fitted values against the observed; and the residuals."""
    shown, target = some_rows(result.rows), short(result.target)
    dots: dict[str, Any] = {"s": 14 if result.rows > 50 else 30, "alpha": 0.6, "linewidths": 0}
    with picture(path, 9, 4.4) as figure:
        fit, residuals = figure.subplots(1, 2)
        if result.curve:
            curve = result.curve
            fit.scatter(curve.observed_x[shown], result.observed[shown], **dots)
            fit.plot(curve.x, curve.prediction, color=RED, label="fit")
            if curve.interval is not None:
                band = f"{100 * result.level:g}% prediction interval"
                fit.fill_between(curve.x, *curve.interval.T, color=RED, alpha=0.15, linewidth=0, label=band)
            fit.set(xlabel=short(curve.column), ylabel=target)
            fit.legend()
        else:
            fit.scatter(result.fitted[shown], result.observed[shown], **dots)
            ends = [result.fitted.min(), result.fitted.max()]
            fit.plot(ends, ends, color=RED)
            fit.set(xlabel=f"fitted {target}", ylabel=f"observed {target}")
        fit.set_title(f"{result.method.capitalize()} regression, R² = {result.r_squared:.3f}")
        residuals.scatter(result.fitted[shown], (result.observed - result.fitted)[shown], **dots)
        residuals.axhline(0, color=RED)
        residuals.set(title="Residuals", xlabel=f"fitted {target}", ylabel="observed − fitted")
        if result.r_squared > 1 - 1e-9:  # Rounding would otherwise fill the panel.
            residuals.set_ylim(-result.observed.std(), result.observed.std())
    return figure


def plot_classification(result: Classification, path: Path | str | None = None) -> Figure:
    """Draw the held-out confusion matrix. A model fitted to all the rows stands beside it, if it can be drawn."""
    classes = [one.label for one in result.classes]
    title = f"Held-out accuracy {result.accuracy:.1%} ({result.method})"
    side = 3.6 + 0.2 * min(len(classes), 20)
    confusions = Panel(partial(draw_confusion, counts=result.confusion, classes=classes, title=title), side + 0.3)
    return panel_row(path, [*_classifier_panels(result), confusions], max(side, 4.6))


def plot_components(result: Components, path: Path | str | None = None) -> Figure:
    """Draw each component's share, and the rows along the first two. With a kernel, plain PCA stands beside them."""
    shares, values = np.array([c.share for c in result.components]), _colour_values(result.labels)

    def draw_rows(axes: Axes) -> None:
        draw_points(axes, result.coordinates, values)
        names = [f"PC{i} ({share:.0%})" for i, share in enumerate(shares[:2], 1)] + [""]
        titles = {None: "The rows", "isomap": "Isomap"}
        axes.set(title=titles.get(result.kernel, f"Kernel PCA ({result.kernel})"), xlabel=names[0], ylabel=names[1])

    def draw_plain(axes: Axes) -> None:
        assert result.plain_coordinates is not None
        draw_points(axes, result.plain_coordinates, values)
        axes.set(title="Plain PCA", xlabel="PC1", ylabel="PC2")

    first = Panel(draw_plain, 5) if result.kernel else Panel(partial(draw_shares, shares=shares), 4)
    return panel_row(path, [first, Panel(draw_rows, 5)], 4.6)


def plot_clusters(result: RowClusters, path: Path | str | None = None) -> Figure:
    """Draw the rows by cluster, and the score of each number of clusters that was tried."""
    panels = [Panel(partial(_draw_clusters, result=result), 6)]
    if result.candidates:
        panels.append(Panel(partial(_draw_candidates, result=result), 4))
    return panel_row(path, panels, 4.8)


def _draw_histogram(axes: Axes, summary: NumberSummary) -> None:
    margin = 0 if summary.maximum > summary.minimum else max(abs(summary.mean), 1) / 2
    edges = np.linspace(summary.minimum - margin, summary.maximum + margin, int(np.clip(summary.count**0.5, 5, 50)) + 1)
    axes.hist(summary.values, np.unique(edges).tolist(), color=SKY)
    axes.axvline(summary.mean, color=RED)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    low, high = summary.mean_interval
    if low is not None and high is not None:
        axes.axvspan(low, high, color=RED, alpha=0.25, linewidth=0)


def _classifier_panels(result: Classification) -> list[Panel]:
    """Fit the model to all the rows, and return the panels of its decision regions or its tree, if it has any.

    Regions are drawn only over one or two columns or principal components.
    """
    X, names, steps = result.X, result.columns, list(result.estimator.steps)
    if len(names) > 2 and any(isinstance(step, est.PCA) for step in steps):
        X, steps = est.Chain(steps[:-1]).fit_transform(X), steps[-1:]
        names = [f"PC{number}" for number in range(1, X.shape[1] + 1)]
    if len(names) <= 2:
        return model_panels(est.Chain(steps).fit(X, result.y), X, result.y, names)
    if result.method == "tree":
        return model_panels(est.Chain(steps).fit(X, result.y), names=names)
    return []


def _colour_values(labels: list[str] | None) -> np.ndarray | None:
    """Return labels as numbers if they are numeric and over ten differ, so that they are shaded and not listed."""
    if labels is None:
        return None
    try:
        return np.array(labels, float) if len(set(labels)) > 10 else np.array(labels)
    except ValueError:
        return np.array(labels)


def _draw_clusters(axes: Axes, result: RowClusters) -> None:
    """Draw the table's own plane or, for more than two columns, that of the first two principal components."""
    # A point z of the fitted space is drawn at z @ to_plane + origin.
    if len(result.columns) <= 2:
        to_plane = in_plane(np.diag(result.X.std(axis=0) / result.scaled.std(axis=0)))
        origin = in_plane(result.X).mean(axis=0) - result.scaled.mean(axis=0) @ to_plane
        names = [*map(short, result.columns), ""]
    else:
        pca = est.PCA(2).fit(result.scaled)
        to_plane = in_plane(pca.components_.T)
        origin = -pca.mean_ @ to_plane
        names = [f"PC{i} ({share:.0%})" for i, share in enumerate(pca.explained_variance_ratio_, 1)] + [""]
    model = result.model
    centres = (model.centres_ if isinstance(model, est.KMeans) else model.means_) @ to_plane + origin
    draw_points(axes, result.scaled @ to_plane + origin, result.assignments, np.arange(1, len(centres) + 1))
    if isinstance(model, est.GaussianMixture):
        for code, covariance in enumerate(model.full_covariances()):
            draw_ellipses(axes, centres[code], to_plane.T @ covariance @ to_plane, group_colour(code))
    draw_centres(axes, centres)
    axes.set(title=f"Clusters by {result.method}", xlabel=names[0], ylabel=names[1])


def _draw_candidates(axes: Axes, result: RowClusters) -> None:
    counts, scores = [one.clusters for one in result.candidates], [one.score for one in result.candidates]
    best = np.argmax(scores) if result.method == "k-means" else np.argmin(scores)
    axes.plot(counts, scores, "o-")
    axes.plot(counts[best], scores[best], "o", color=RED, markersize=10)
    title = "Silhouette (higher is better)" if result.method == "k-means" else "BIC (lower is better)"
    axes.set(title=title, xlabel="clusters")
    whole_ticks(axes)
