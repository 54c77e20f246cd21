"""Underfitting and overfitting: polynomials of rising degree, and of weakening penalty, on a noisy sine wave."""

from dataclasses import dataclass, field

import numpy as np

from ngramlab import estimators
from ngramlab.display import Displayed
from ngramlab.estimators.checks import Array, check_count, check_number
from ngramlab.runtime.progress import task
from ngramlab.text.tables.results import as_columns
from ngramlab.text.tables.writing import Columns

PENALTIES = tuple(10.0**power for power in range(2, -9, -1))
_KEPT_CURVES = 20


@dataclass(frozen=True)
class Capacity:
    """One polynomial model's errors. expected_error = bias_squared + variance + noise."""

    degree: int
    penalty: float
    training_error: float
    bias_squared: float
    variance: float
    noise: float
    expected_error: float
    #: The curves fitted to some of the data sets, with a row each, and the one fitted to the example.
    curves: Array = field(repr=False)
    example_curve: Array = field(repr=False)

    def as_dict(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not isinstance(value, np.ndarray)}


@dataclass(frozen=True)
class CapacityExperiment(Displayed):
    rows: int
    trials: int
    best_degree: int
    best_penalty: float
    by_degree: list[Capacity]
    by_penalty: list[Capacity]
    x: Array = field(repr=False)
    truth: Array = field(repr=False)
    #: One data set, as rows of (x, y).
    example: Array = field(repr=False)

    def as_columns(self) -> Columns:
        return as_columns(self.by_degree + self.by_penalty)


def capacity_experiment(
    degree: int = 12, rows: int = 15, noise: float = 0.3, trials: int = 200, seed: int = 0
) -> CapacityExperiment:
    """Fit noisy, evenly spaced points of sin(πx): by each degree up to `degree`, and by the last with each penalty.

    Where there are more coefficients than points, the fit without a penalty is the one with the smallest coefficients.
    """
    rows, degree = check_count("rows", rows, 3, 10_000), check_count("degree", degree, 1, 20)
    check_count("trials", trials, 4, 100_000)
    check_number("noise", noise, 0, 1e6)
    # Old and new points must cover the interval alike, or the training error could be the higher of the two.
    train_x, x = _midpoints(rows), _midpoints(max(200, 2 * rows))
    powers = estimators.PolynomialFeatures(degree)
    train, test = powers.fit_transform(train_x[:, None]), powers.fit_transform(x[:, None])
    example_y = _truth(train) + np.random.default_rng(seed).normal(0, noise, rows)

    def measure(d: int, penalty: float) -> Capacity:
        model = estimators.Ridge(penalty)
        errors = estimators.bias_variance(model, _truth, train[:, :d], test[:, :d], noise, trials, seed)
        return Capacity(
            degree=d,
            penalty=penalty,
            training_error=errors.training_error,
            bias_squared=errors.bias_squared,
            variance=errors.variance,
            noise=errors.noise,
            expected_error=errors.expected_error,
            curves=errors.predictions[:_KEPT_CURVES].copy(),
            example_curve=model.fit(train[:, :d], example_y).predict(test[:, :d]),
        )

    settings = [(d, 0.0) for d in range(1, degree + 1)] + [(degree, penalty) for penalty in PENALTIES]
    found = []
    with task("Fitting", len(settings)) as advance:
        for d, penalty in settings:
            found.append(measure(d, penalty))
            advance(1)
    by_degree, by_penalty = found[:degree], found[degree:]
    return CapacityExperiment(
        rows=rows,
        trials=trials,
        best_degree=min(by_degree, key=lambda model: model.expected_error).degree,
        best_penalty=min(by_penalty, key=lambda model: model.expected_error).penalty,
        by_degree=by_degree,
        by_penalty=by_penalty,
        x=x,
        truth=_truth(test),
        example=np.column_stack([train_x, example_y]),
    )


def _truth(powers: Array) -> Array:
    """Return sin(πx), given rows of the powers x, x², ..."""
    return np.sin(np.pi * powers[:, 0])


def _midpoints(count: int) -> Array:
    """Return the middles of that many equal parts of the interval from -1 to 1."""
    return (2 * np.arange(count) + 1) / count - 1
