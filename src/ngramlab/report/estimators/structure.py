"""What a model without labels has found: clusters, a mixture's components, and coordinates."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ngramlab.estimators.checks import Array, dense
from ngramlab.estimators.clusters.kmeans import KMeans
from ngramlab.estimators.clusters.mixtures import GaussianMixture
from ngramlab.estimators.decomposition.pca import PCA
from ngramlab.estimators.inference.distributions import Normal
from ngramlab.report.estimators.examples import Examples, steps_of
from ngramlab.report.estimators.predictions import draw_gaps, shade_regions
from ngramlab.report.panels import BLACK, GREY, RED, draw_points, group_colour, in_plane, legend_below, short, some_rows


def draw_clusters(axes: Axes, model: Any, examples: Examples) -> None:
    """Draw the examples by cluster, or by `y` if there is one. Over two columns are reduced by PCA."""
    last = steps_of(model)[-1]
    count = len(last.centres_ if isinstance(last, KMeans) else last.means_)
    is_own_plane = len(examples.names) == 2
    if examples.X is not None:
        shown = some_rows(examples.X.shape[0])
        rows = examples.X[shown]
        points = rows if is_own_plane else principal_plane(rows)
        if examples.y is None:
            draw_points(axes, points, model.predict(rows), np.arange(count))
        else:
            draw_points(axes, points, examples.y[shown], meaning=examples.y_name)
    if not is_own_plane:
        axes.set(title="Clusters", xlabel="principal component 1", ylabel="principal component 2")
        return
    if isinstance(last, KMeans):
        grid = examples.grid()
        shade_regions(axes, grid, -model.transform(grid.points))
    if isinstance(model, KMeans):
        draw_centres(axes, model.centres_)
    if isinstance(model, GaussianMixture):
        _draw_components(axes, model, examples)
    title = "Components, at 1 and 2 standard deviations" if isinstance(model, GaussianMixture) else "Clusters"
    examples.name_axes(axes, title)


def _draw_components(axes: Axes, model: GaussianMixture, examples: Examples) -> None:
    """Draw a mixture's ellipses, and a star where it imputes each example that lacks a value."""
    for code, (mean, covariance) in enumerate(zip(model.means_, model.full_covariances(), strict=True)):
        # If `y` colours the examples, a coloured ellipse would seem to belong to one of its values.
        draw_ellipses(axes, mean, covariance, group_colour(code) if examples.y is None else GREY)
    if examples.y is None:
        draw_centres(axes, model.means_)
    incomplete = examples.incomplete_rows()
    if len(incomplete):
        draw_gaps(axes, incomplete, [GREY] * len(incomplete))
        x, y = model.impute(incomplete).T
        axes.scatter(x, y, s=260, marker="*", color=RED, edgecolors=BLACK, zorder=5, label="filled in")
        legend_below(axes)


def draw_mixture_curve(axes: Axes, model: GaussianMixture, examples: Examples) -> None:
    """Draw a mixture on one column: each weighted component, their sum, and a histogram of the examples."""
    x = examples.along(0)
    if examples.X is not None:
        values = examples.X[~np.isnan(examples.X)]
        axes.hist(values, int(np.clip(np.sqrt(len(values)) * 1.5, 5, 60)), density=True, color=GREY, alpha=0.3)
    for code, (weight, mean) in enumerate(zip(model.weights_, model.means_[:, 0], strict=True)):
        density = np.exp(Normal.known(mean, model.full_covariances()[code, 0, 0]).log_density(x))
        axes.plot(x, weight * density, color=group_colour(code), linewidth=2, label=f"weight {weight:.2f}")
    axes.plot(x, np.exp(model.log_density(x[:, None])), "--", color=BLACK, label="mixture")
    axes.set(title="Components", xlabel=short(examples.names[0]), ylabel="density")
    legend_below(axes)


def draw_principal_axes(axes: Axes, model: PCA, examples: Examples) -> None:
    """Draw the components of two columns as arrows, each two standard deviations long."""
    if examples.X is not None:
        draw_points(axes, examples.X, examples.y, meaning=examples.y_name)
    for number, (direction, variance) in enumerate(zip(model.components_, model.explained_variance_, strict=True), 1):
        tip = model.mean_ + 2 * np.sqrt(variance) * direction
        arrow = {"arrowstyle": "-|>", "color": RED, "lw": 2, "shrinkA": 0}
        axes.annotate("", tip, tuple(model.mean_), arrowprops=arrow)
        name = axes.annotate(f"PC{number}", tip, tuple(16 * direction), textcoords="offset points")
        name.set(color=RED, fontweight="bold", ha="center", va="center")
        axes.update_datalim([tip, 2 * model.mean_ - tip])
    axes.plot(*model.mean_, "o", color=RED)
    axes.autoscale_view()
    axes.set_aspect("equal", "datalim")
    examples.name_axes(axes, "Principal components")


def draw_coordinates(axes: Axes, coordinates: Array, values: Array | None, meaning: str, title: str) -> None:
    draw_points(axes, coordinates, values, meaning=meaning)
    axes.set(title=title, xlabel="coordinate 1", ylabel="coordinate 2" if coordinates.shape[1] > 1 else "")


def draw_ellipses(axes: Axes, mean: Array, covariance: Array, colour: str) -> None:
    """Draw the points that lie one and two standard deviations from the mean of a normal in the plane."""
    angles = np.linspace(0, 2 * np.pi, 200)
    variances, directions = np.linalg.eigh(covariance)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * np.sqrt(variances.clip(min=0)) @ directions.T
    for deviations, width in ((1, 1.8), (2, 1.0)):
        axes.plot(*(mean + deviations * ring).T, color=colour, linewidth=width)


def draw_centres(axes: Axes, centres: Array) -> None:
    x, y = in_plane(centres).T
    axes.scatter(x, y, s=110, marker="X", color=BLACK, edgecolors="white", zorder=4)


def principal_plane(rows: Any) -> Array:
    """Return the rows along their first two principal components. A missing value counts as its column's mean."""
    if isinstance(rows, np.ndarray):
        rows = np.where(np.isnan(rows), np.nanmean(rows, axis=0), rows)
    return in_plane(dense(rows) if min(rows.shape) <= 2 else PCA(2).fit_transform(rows))
