"""Three experiments on made-up data: the bias of estimators, the capacity of models, and high dimensions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np

from ngramlab import estimators
from ngramlab.display import Displayed
from ngramlab.estimators.checks import Array, check_count, check_number
from ngramlab.runtime.progress import task
from ngramlab.runtime.threads import thread_map

SIZES = (2, 5, 10, 30, 100, 1000)
LIMIT_SIZES = (1, 5, 30, 200)
PENALTIES = tuple(10.0**power for power in range(2, -9, -1))
DIMENSIONS = (1, 2, 3, 5, 10, 20, 50, 100, 1000)
#: Each estimator, and the parameter of the standard normal that it estimates.
_ESTIMATORS: dict[str, tuple[Any, str]] = {
    "variance / n": (np.var, "variance"),
    "variance / (n - 1)": (partial(np.var, ddof=1), "variance"),
    "mean": (np.mean, "mean"),
    "median": (np.median, "mean"),
    "first value": (lambda x, axis: x.take(0, axis), "mean"),
}


@dataclass(frozen=True)
class EstimatorStudy:
    """One estimator on samples from a standard normal, with a value for each sample size."""

    name: str
    bias: Array
    bias_error: Array
    variance: Array
    mean_squared_error: Array
    efficiency: Array | None
    consistent: bool


@dataclass(frozen=True)
class MeanOfSkewed:
    """Standardised means of `size` exponential draws. Their skewness is 2 / √size in theory."""

    size: int
    skewness: float
    #: The largest gap between their distribution function and the normal's.
    distance_from_normal: float
    z_scores: Array = field(repr=False)


@dataclass(frozen=True)
class BiasExperiment(Displayed):
    trials: int
    sizes: Array
    estimators: list[EstimatorStudy]
    central_limit: list[MeanOfSkewed]


def bias_experiment(sizes: Sequence[int] = SIZES, trials: int = 5000, seed: int = 0) -> BiasExperiment:
    """Show Bessel's correction, that unbiased and consistent are different things, and the central limit theorem."""
    sizes = sorted({check_count("A size", size, 2, 100_000) for size in sizes})
    check_count("The number of different sizes", len(sizes), 2)
    check_count("trials", trials, 10, 1_000_000)
    studies, limits = [], []
    simulate = partial(estimators.simulate, sizes=sizes, trials=trials, seed=seed)
    runs = thread_map(lambda pair: simulate(pair[0], estimators.Normal.known(), pair[1]), _ESTIMATORS.values())
    with task("Simulating", len(_ESTIMATORS)) as advance:
        for name, run in zip(_ESTIMATORS, runs, strict=True):
            errors = run.bias, run.bias_error, run.variance, run.mean_squared_error
            studies.append(EstimatorStudy(name, *errors, run.efficiency, run.is_consistent))
            advance(1)
    means = estimators.simulate(np.mean, lambda random, n: random.exponential(size=n), 1, LIMIT_SIZES, trials, seed)
    for size, values in zip(LIMIT_SIZES, means.estimates, strict=True):
        z = np.sort(values - 1) * math.sqrt(size)
        normal = np.array(list(map(NormalDist().cdf, z.tolist())))
        gap = np.abs(normal - (np.arange(trials) + 0.5) / trials).max() + 0.5 / trials
        limits.append(MeanOfSkewed(size, float(np.mean((z - z.mean()) ** 3) / z.std() ** 3), float(gap), z))
    return BiasExperiment(trials, np.array(sizes), studies, limits)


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
    #: Some of the fitted curves, with a row each.
    curves: Array = field(repr=False)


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


def capacity_experiment(
    degree: int = 12, rows: int = 15, noise: float = 0.3, trials: int = 200, seed: int = 0
) -> CapacityExperiment:
    """Fit noisy, evenly spaced points of sin(πx) with each degree up to `degree`, and that one with each penalty."""
    rows = check_count("rows", rows, 3, 10_000)
    degree = check_count("degree (below the number of rows)", degree, 1, min(rows - 1, 20))
    check_count("trials", trials, 4, 100_000)
    check_number("noise", noise, 0, 1e6)
    x, powers = np.linspace(-1, 1, 201), estimators.PolynomialFeatures(degree)
    train, test = powers.fit_transform(np.linspace(-1, 1, rows)[:, None]), powers.fit_transform(x[:, None])

    def truth(X: Array) -> Array:
        return np.sin(np.pi * X[:, 0])

    found = []
    settings = [(d, 0.0) for d in range(1, degree + 1)] + [(degree, penalty) for penalty in PENALTIES]
    with task("Fitting", len(settings)) as advance:
        for d, penalty in settings:
            split = estimators.bias_variance(
                estimators.Ridge(penalty), truth, train[:, :d], test[:, :d], noise, trials, seed
            )
            parts = split.bias_squared, split.variance, split.noise, split.expected_error
            found.append(Capacity(d, penalty, split.training_error, *parts, split.predictions[:20].copy()))
            advance(1)
    by_degree, by_penalty = found[:degree], found[degree:]
    best = [min(models, key=lambda model: model.expected_error) for models in (by_degree, by_penalty)]
    return CapacityExperiment(rows, trials, best[0].degree, best[1].penalty, by_degree, by_penalty, x, truth(test))


@dataclass(frozen=True)
class Dimension:
    dimensions: int
    #: Of the ball of radius 1, and its share of the cube round it. Logarithms, since both soon underflow.
    log10_volume: float
    log10_share_of_cube: float
    #: The volume as found by throwing darts at the cube, with its standard error. None once no dart would hit.
    sampled_volume: float | None
    sampled_volume_error: float | None
    #: The share of the ball's volume within `shell` of its surface.
    share_in_shell: float
    #: For random points in a cube: the deviation of the distances over their mean, which tends to √(0.35 / d).
    distance_spread: float
    nearest_over_farthest: float
    #: The distances, over their mean.
    distances: Array = field(repr=False)


@dataclass(frozen=True)
class DimensionsExperiment(Displayed):
    points: int
    shell: float
    by_dimension: list[Dimension]


def dimensions_experiment(
    dimensions: Sequence[int] = DIMENSIONS, points: int = 500, shell: float = 0.05, seed: int = 0
) -> DimensionsExperiment:
    """Show that a ball's volume vanishes and moves to its surface, and that all distances become alike."""
    points, shell = check_count("points", points, 3, 5000), check_number("shell", shell, 0, 1, above=True)
    wanted = sorted({check_count("A dimension", d, 1, 10_000) for d in dimensions})
    return DimensionsExperiment(points, shell, [_dimension(d, points, shell, seed) for d in wanted])


def log10_ball_volume(d: float) -> float:
    """Return the logarithm of π^(d/2) / Γ(d/2 + 1)."""
    return (d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)) / math.log(10)


def _dimension(d: int, points: int, shell: float, seed: int) -> Dimension:
    log10_volume = log10_ball_volume(d)
    log10_share, sampled = log10_volume - d * math.log10(2), (None, None)
    if log10_share > -3.5:
        darts = estimators.expectation(
            lambda x: 2.0**d * ((x * x).sum(axis=1) <= 1), lambda random, n: random.uniform(-1, 1, (n, d)), seed=seed
        )
        sampled = darts.estimate, darts.standard_error
    X = np.random.default_rng([seed, d]).uniform(-0.5, 0.5, (points, d))
    lengths = (X * X).sum(axis=1)
    every = np.sqrt((lengths[:, None] + lengths - 2 * X @ X.T).clip(min=0))
    others = every[~np.eye(points, dtype=bool)].reshape(points, -1)
    distances = every[np.triu_indices(points, 1)] / others.mean()
    contrast = float(np.mean(others.min(axis=1) / others.max(axis=1)))
    in_shell = 1 - (1 - shell) ** d
    return Dimension(d, log10_volume, log10_share, *sampled, in_shell, float(distances.std()), contrast, distances)
