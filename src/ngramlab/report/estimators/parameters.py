"""What a model has learnt, drawn without any data: coefficients, centres, support vectors, and how the fit went."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ngramlab.estimators.checks import Array
from ngramlab.estimators.features import PolynomialFeatures, Standardiser
from ngramlab.estimators.kernel.svm import KernelSVM
from ngramlab.estimators.selection.calibration import Calibrator
from ngramlab.estimators.selection.validation import GridSearch
from ngramlab.report.estimators.examples import support_classes
from ngramlab.report.panels import BLUE, GREY, RED, SKY, draw_bars, draw_points, draw_table, legend_below, short
from ngramlab.report.style import label

_MOST_COLUMNS = 20


def draw_coefficients(axes: Axes, model: Any, names: Sequence[str]) -> None:
    """Draw a linear model's weights, with two standard errors on each side if it knows them."""
    coefficients = np.atleast_2d(model.coef_)
    if len(coefficients) > 1:
        draw_profiles(axes, coefficients, model.classes_, names, "Coefficients of each class")
        return
    errors = getattr(model, "standard_errors_", np.array([np.nan]))
    if np.isfinite(errors).all():
        draw_bars(axes, names, coefficients[0], 2 * errors)
        axes.set_title("Coefficients, ± 2 standard errors")
    else:
        draw_bars(axes, names, coefficients[0])
        axes.set_title(f"Coefficients for {short(model.classes_[1])}" if hasattr(model, "classes_") else "Coefficients")


def draw_profiles(axes: Axes, profiles: Array, rows: Any, names: Sequence[str], title: str) -> None:
    """Draw a vector for each class, cluster or component, on the `_MOST_COLUMNS` columns that vary most."""
    spread = np.ptp(profiles, axis=0) if len(profiles) > 1 else np.abs(profiles[0])
    shown = np.sort(np.argsort(-spread, kind="stable")[:_MOST_COLUMNS])
    image = draw_table(axes, profiles[:, shown], list(rows), [names[j] for j in shown])
    if profiles.min() < 0:
        reach = np.abs(profiles[:, shown]).max()
        image.set(cmap="RdBu_r", clim=(-reach, reach))
    axes.figure.colorbar(image, ax=axes, shrink=0.8)
    axes.set_title(title)


def draw_loss_curve(axes: Axes, losses: Array) -> None:
    """Draw the objective as each minibatch showed it, and its running mean."""
    steps = np.arange(1, len(losses) + 1)
    # Each mean is over the latest fifth of the steps so far, which looks equally smooth along a logarithmic axis.
    starts, totals = steps * 4 // 5, np.r_[0, np.cumsum(losses)]
    axes.plot(steps, losses, color=SKY, linewidth=0.8, label="one minibatch")
    axes.plot(steps, (totals[steps] - totals[starts]) / (steps - starts), color=RED, label="running mean")
    axes.set(title="Stochastic gradient descent", xlabel="step", ylabel="loss a row", xscale="log")
    axes.legend()


def draw_support(axes: Axes, model: KernelSVM) -> None:
    """Draw the weight of each support vector. All other training examples have none."""
    weights = np.abs(model.dual_coef_).max(axis=0)
    draw_points(axes, np.column_stack([model.support_, weights]), support_classes(model), model.classes_)
    axes.set(title=f"{len(weights):,} support vectors", xlabel="training example", ylabel="weight")
    axes.set_ylim(bottom=0)


def draw_search(axes: Axes, search: GridSearch) -> None:
    """Draw the held-out score of the best settings tried, in each fold and on average."""
    means = search.scores_.mean(axis=1)
    shown = np.sort(np.argsort(-means, kind="stable")[:_MOST_COLUMNS])
    places = np.arange(len(shown))
    axes.plot(search.scores_[shown], places, ".", color=GREY)
    axes.scatter(means[shown], places, color=[RED if i == means.argmax() else BLUE for i in shown], zorder=3)
    settings = [search.candidates_[i].items() for i in shown]
    axes.set_yticks(places, [label(", ".join(f"{k.split('__')[-1]}={v}" for k, v in one), 32) for one in settings])
    axes.invert_yaxis()
    axes.set(title="Settings tried (grey: each fold)", xlabel="held-out score")


def draw_calibration(axes: Axes, model: Calibrator) -> None:
    """Draw the probability of the last class, as its score pulls away from all the others'."""
    leads = np.linspace(-6, 6, 200) * model.temperature_
    scores = np.zeros((len(leads), len(model.classes_)))
    scores[:, -1] = leads
    axes.plot(leads, model.predict_proba(scores)[:, -1])
    axes.set(title=f"Temperature {model.temperature_:.3g}", xlabel="lead in score", ylabel="probability", ylim=(0, 1))


def draw_scales(axes: Axes, model: Standardiser, names: Sequence[str]) -> None:
    draw_bars(axes, names, model.mean_, model.scale_)
    axes.set_title("Means, ± 1 standard deviation")


def draw_powers(axes: Axes, model: PolynomialFeatures) -> None:
    x = np.linspace(-1, 1, 200)
    for power in range(1, min(model.degree, 7) + 1):
        axes.plot(x, x**power, label=f"$x^{power}$")
    axes.set(title=f"Powers up to {model.degree}: {len(model.steps_):,} terms with their products", xlabel="x")
    legend_below(axes, 7)
