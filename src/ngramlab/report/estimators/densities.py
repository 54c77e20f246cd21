"""Pictures of distributions, and of beliefs before and after the data."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ngramlab import estimators as est
from ngramlab.estimators.checks import Array, check_matrix, check_vector
from ngramlab.estimators.inference.distributions import Distribution
from ngramlab.report.estimators.structure import draw_ellipses
from ngramlab.report.panels import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    MOST_NAMES,
    RED,
    SKY,
    Panel,
    draw_points,
    group_colour,
    legend_below,
    panel_row,
    short,
)
from ngramlab.report.style import MARKERS, picture

_POINTS = 500
#: How far a Beta's curve stays from 0 and 1, where its density may be infinite.
_EDGE = 1e-3


def plot_distribution(model: Distribution, path: Path | str | None = None, *, X: ArrayLike | None = None) -> Figure:
    """Draw a distribution, over the observations `X` if they are given."""
    model._check_fitted()
    match model:
        case est.Bernoulli():
            chances = np.array([1 - model.p_, model.p_])
            bars = partial(_draw_chances, names=np.array([0, 1]), chances=chances, observations=X)
            return panel_row(path, [Panel(bars, 3.2), Panel(partial(_draw_coin_entropy, p=model.p_), 5.4)])
        case est.Categorical():
            bars = partial(_draw_chances, names=model.classes_, chances=model.probabilities_, observations=X)
            return panel_row(path, [Panel(bars, 7)])
        case est.MultivariateNormal() if len(model.mean_) > 1:
            return _plot_joint_normal(model, path, X)
        case est.MultivariateNormal():
            model = est.Normal.known(model.mean_[0], model.covariance_[0, 0])
    return panel_row(path, [Panel(partial(_draw_density, model=model, observations=X), 7)])


def plot_belief(belief: est.Beta | est.NormalMean, path: Path | str | None = None) -> Figure:
    """Draw a belief about one number, with its 95% interval. A posterior comes with its prior and the likelihood."""
    beliefs: list[Any] = [belief] if belief.prior is None else [belief.prior, belief]
    # Each gets points of its own, since a posterior may be far narrower than its prior.
    x = np.unique([np.linspace(low, high, _POINTS) for low, high in (one.interval(0.9995) for one in beliefs)])
    if isinstance(belief, est.Beta):
        x = np.union1d(x, np.linspace(_EDGE, 1 - _EDGE, _POINTS))
        if min(belief.a, belief.b) < 1:  # The density is then infinite at an end.
            x = x[(x >= _EDGE) & (x <= 1 - _EDGE)]
    log_densities = [one.log_density(x) for one in beliefs]
    density, (low, high) = np.exp(log_densities[-1]), belief.interval()
    with picture(path, 7, 4.2) as figure:
        axes = figure.subplots()
        if belief.prior is not None:
            axes.plot(x, np.exp(log_densities[0]), "--", color=GREY, label=f"prior {_name(belief.prior)}")
            log_likelihood = log_densities[1] - log_densities[0]
            likelihood = np.exp(log_likelihood - log_likelihood.max())
            axes.plot(x, likelihood / np.trapezoid(likelihood, x), ":", color=GREEN, linewidth=2, label="likelihood")
        role = "" if belief.prior is None else "posterior "
        axes.plot(x, density, color=BLUE, linewidth=2, label=role + _name(belief))
        inside = (low <= x) & (x <= high)
        axes.fill_between(x[inside], density[inside], color=BLUE, alpha=0.15, linewidth=0, label="95% interval")
        quantity = "probability of a 1" if isinstance(belief, est.Beta) else "mean"
        title = "Belief" if belief.prior is None else "From prior to posterior"
        axes.set(title=title, xlabel=quantity, ylabel="density", xlim=(x[0], x[-1]))
        axes.set_ylim(0, min(axes.get_ylim()[1], 2 * density.max()))
        axes.legend()
    return figure


def plot_dirichlet(belief: est.Dirichlet, path: Path | str | None = None) -> Figure:
    """Draw the belief about the probability of each of the likeliest categories, with its prior as a dashed line."""
    shown = np.sort(np.argsort(-belief.alpha, kind="stable")[: len(MARKERS)]).tolist()
    priors_agree = belief.prior is not None and np.ptp(belief.prior.alpha) == 0
    with picture(path, 7, 4.2) as figure:
        axes = figure.subplots()
        x = np.linspace(0, min(1.3 * belief.interval(0.999)[shown].max(), 1), 2 * _POINTS)[1:-1]
        for place, category in enumerate(shown if len(belief.alpha) > 1 else []):
            own, colour = belief.marginal(category), group_colour(place)
            axes.plot(x, np.exp(own.log_density(x)), color=colour, linewidth=2, label=f"category {category}")
            if own.prior is not None:
                axes.plot(x, np.exp(own.prior.log_density(x)), "--", color=GREY if priors_agree else colour, lw=1)
        title = "Dirichlet" if belief.prior is None else "From prior (dashed) to posterior"
        axes.set(title=title, xlabel="the category's probability", ylabel="density")
        axes.set_ylim(bottom=0)
        legend_below(axes)
    return figure


def plot_mean_and_variance(belief: est.NormalInverseGamma, path: Path | str | None = None) -> Figure:
    """Draw the joint belief about a normal's mean and variance, with the prior as dashed contours."""
    (low_mean, high_mean), (low_variance, high_variance) = belief.interval(0.998 if belief.shape > 5 else 0.8)
    means = np.linspace(low_mean, high_mean, 200)
    variances = np.linspace(low_variance / 4, high_variance, 200)
    points = np.dstack(np.meshgrid(means, variances)).reshape(-1, 2)
    with picture(path, 6.5, 4.4) as figure:
        axes = figure.subplots()
        density = np.exp(belief.log_density(points)).reshape(200, 200)
        figure.colorbar(axes.contourf(means, variances, density, 10, cmap="Blues"), label="density", shrink=0.8)
        if belief.prior is not None:
            prior = belief.prior.log_density(points).reshape(200, 200)
            axes.contour(means, variances, prior, 6, colors=GREY, linestyles="--", linewidths=0.8)
        axes.plot(*belief.mode, "X", color=RED, markersize=9, label="mode")
        title = "Belief" if belief.prior is None else "From prior (dashed) to posterior"
        axes.set(title=title, xlabel="mean", ylabel="variance")
        legend_below(axes)
    return figure


def _draw_chances(axes: Axes, names: Array, chances: Array, observations: ArrayLike | None) -> None:
    """Draw a bar for each of the likeliest `MOST_NAMES` outcomes, and a dot for its share of any observations."""
    shown = np.sort(np.argsort(-chances, kind="stable")[:MOST_NAMES])
    labels = list(map(short, names[shown].tolist()))
    axes.bar(range(len(shown)), chances[shown], color=SKY)
    axes.set_xticks(range(len(shown)), labels, rotation=90 if max(map(len, labels)) > 2 and len(shown) > 6 else 0)
    if observations is not None:
        shares = (np.reshape(observations, (-1, 1)) == names[shown]).mean(axis=0)
        axes.plot(shares, "o", color=RED, clip_on=False, label="observed share")
        legend_below(axes)
    axes.set(title=f"Entropy {est.entropy(chances):.3f} bits", ylabel="probability")


def _draw_coin_entropy(axes: Axes, p: float) -> None:
    chances = np.linspace(0, 1, _POINTS + 1)
    axes.plot(chances, est.entropy(np.column_stack([chances, 1 - chances]), axis=1), color=BLUE, linewidth=2)
    axes.plot(p, est.entropy([p, 1 - p]), "o", color=RED, markersize=9, clip_on=False)
    axes.set(
        title="The entropy of a coin (dot: this one)",
        xlabel="probability of a 1",
        ylabel="bits",
        xlim=(0, 1),
        ylim=(0, 1.05),
    )


def _draw_density(axes: Axes, model: Any, observations: ArrayLike | None) -> None:
    """Draw the density of a normal or of Student's t, over a histogram of any observations."""
    if isinstance(model, est.StudentT):
        centre, reach = model.location_, 6 * model.scale_
    else:
        centre, reach = model.mean_, 4 * np.sqrt(model.variance_)
    x = np.linspace(centre - reach, centre + reach, _POINTS)
    if observations is not None:
        values = check_vector(observations, name="X")
        counts, edges = np.histogram(values, int(np.clip(1.5 * np.sqrt(len(values)), 8, 60)), (x[0], x[-1]))
        axes.stairs(counts / len(values) / np.diff(edges), edges, fill=True, color=GREY, alpha=0.35, label="observed")
    axes.plot(x, np.exp(model.log_density(x)), color=BLUE, linewidth=2, label="density")
    axes.set(title=_name(model), xlabel="x", ylabel="density")
    axes.set_ylim(bottom=0)
    if observations is not None:
        axes.legend()


def _plot_joint_normal(model: est.MultivariateNormal, path: Path | str | None, X: ArrayLike | None) -> Figure:
    """Draw the first two variables together, each one's marginal, and the second given two values of the first."""
    mean, covariance = model.mean_[:2], model.covariance_[:2, :2]
    deviations = np.sqrt(covariance.diagonal())
    x, y = (mean + np.linspace(-3.5, 3.5, _POINTS)[:, None] * deviations).T
    slope = covariance[0, 1] / covariance[0, 0]

    def density(centre: float, variance: float) -> Callable[[Array], Array]:
        return lambda values: np.exp(est.Normal.known(centre, variance).log_density(values))

    with picture(path, 8, 5.4) as figure:
        (top, corner), (joint, side) = figure.subplots(
            2, 2, sharex="col", sharey="row", width_ratios=[5, 2], height_ratios=[1, 3]
        )
        if X is not None:
            draw_points(joint, check_matrix(X))
        draw_ellipses(joint, mean, covariance, BLACK)
        top.plot(x, density(mean[0], covariance[0, 0])(x), color=BLUE, linewidth=2)
        side.plot(density(mean[1], covariance[1, 1])(y), y, color=BLUE, linewidth=2, label="marginal")
        for given, colour in ((mean[0] - deviations[0], RED), (mean[0] + 1.5 * deviations[0], GREEN)):
            conditional = density(mean[1] + slope * (given - mean[0]), covariance[1, 1] - slope * covariance[0, 1])
            joint.axvline(given, color=colour, linestyle="--")
            side.plot(conditional(y), y, "--", color=colour, label=f"given x0 = {given:.3g}")
        top.set(title="Joint, marginal and conditional", ylabel="density")
        joint.set(xlabel="x0", ylabel="x1")
        side.set(xlabel="density")
        corner.set_axis_off()
        corner.legend(*side.get_legend_handles_labels(), loc="center")
    return figure


def _name(distribution: Any) -> str:
    match distribution:
        case est.Beta():
            return f"Beta({distribution.a:g}, {distribution.b:g})"
        case est.NormalMean():
            return f"N({distribution.mean:.3g}, {distribution.variance:.3g})"
        case est.StudentT():
            place = f"at {distribution.location_:.3g} with scale {distribution.scale_:.3g}"
            return f"Student's t of {round(distribution.freedom_, 1):,g} degrees of freedom, {place}"
    return f"Normal, with mean {distribution.mean_:.3g} and variance {distribution.variance_:.3g}"
