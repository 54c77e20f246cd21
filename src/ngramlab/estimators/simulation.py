"""How good is an estimator? Draw many data sets from a known truth, and look."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, check_choice, check_count, check_matrix, check_number, check_vector
from ngramlab.estimators.contract import clone
from ngramlab.estimators.resampling import BATCH_VALUES, takes_axis

Sampler = Callable[[np.random.Generator, int], Array]


@dataclass(frozen=True)
class Simulation:
    """An estimator's behaviour, with one value for each of `sizes`. mean_squared_error = bias² + variance."""

    truth: float
    sizes: Array
    bias: Array
    #: The Monte Carlo error of `bias`. A bias within about two of these is no evidence of one.
    bias_error: Array
    variance: Array
    mean_squared_error: Array
    #: The Cramér-Rao bound, if the parameter was named.
    bound: Array | None
    #: Every estimate, with a row a size.
    estimates: Array

    @property
    def efficiency(self) -> Array | None:
        """The bound over the variance. It is at most 1 for an unbiased estimator; a biased one can pass it."""
        with np.errstate(divide="ignore"):
            return None if self.bound is None else self.bound / self.variance

    @property
    def rate(self) -> float:
        """The r in mean squared error ∝ n^r between the two largest sizes: about -1 if all is well."""
        if len(self.sizes) < 2:
            raise UsageError("A rate needs two sample sizes. Give more `sizes`.")
        before, after = self.mean_squared_error[-2:]
        return math.log(after / before, self.sizes[-1] / self.sizes[-2]) if before and after else -math.inf

    @property
    def is_consistent(self) -> bool:
        """Whether the typical error is still falling at the largest size, at least as fast as n^(-1/8)."""
        if self.rate == -math.inf:
            return True
        # Medians, because an estimator with heavy tails has no stable mean squared error.
        before, after = np.median(np.abs(self.estimates[-2:] - self.truth), axis=1)
        return bool(after <= before * (self.sizes[-1] / self.sizes[-2]) ** -0.125)


@dataclass(frozen=True)
class Decomposition:
    """A model's expected squared error on new data, as bias² + variance + noise."""

    bias_squared: float
    variance: float
    noise: float
    expected_error: float
    training_error: float
    #: What each trial's model predicts at the test points, with a row a trial.
    predictions: Array


def simulate(
    statistic: Callable[..., Any],
    source: Any,
    truth: float | str,
    sizes: Sequence[int] = (10, 100, 1000),
    trials: int = 2000,
    seed: int = 0,
) -> Simulation:
    """Apply `statistic` to `trials` samples of each size.

    `source` is a distribution, such as `Normal.known(0, 1)`, or a function `(generator, count) -> draws`. `truth` is
    the value sought, or the name of one of the distribution's parameters, which brings its Cramér-Rao bound too.
    """
    ordered = np.unique([check_count("A size", size) for size in sizes])
    check_count("The number of sizes", len(ordered))
    trials, bound = check_count("trials", trials, 2), None
    if isinstance(truth, str):
        bounds = source.variance_bounds() if hasattr(source, "variance_bounds") else {}
        check_choice("truth", truth, [name for name, value in bounds.items() if np.ndim(value) == 0] or ["a number"])
        bound, truth = bounds[truth] / ordered, getattr(source, f"{truth}_")
    truth = check_number("truth", truth, -math.inf)
    estimates = np.array([_estimates(statistic, sampler(source), int(n), trials, seed) for n in ordered], dtype=float)
    if estimates.ndim != 2 or not np.isfinite(estimates).all():
        raise InputError("The statistic did not give one finite number for each sample. Check it, or raise the sizes.")
    bias, variance = estimates.mean(axis=1) - truth, estimates.var(axis=1)
    return Simulation(truth, ordered, bias, np.sqrt(variance / trials), variance, bias**2 + variance, bound, estimates)


def bias_variance(
    model: Any,
    function: Callable[[Array], Any],
    X: Any,
    test: Any,
    noise_std: float,
    trials: int = 200,
    seed: int = 0,
) -> Decomposition:
    """Fit a copy of `model` to each of `trials` data sets y = function(X) + normal noise, and split its error.

    `X` is a matrix of training inputs, or a function `(generator) -> matrix` that draws new ones for each trial. The
    error is averaged over the rows of `test`.
    """
    test, noise_std = check_matrix(test), check_number("noise_std", noise_std)
    random = np.random.default_rng(seed)
    predictions, training_errors = np.empty((check_count("trials", trials, 2), len(test))), []
    for trial in range(trials):
        inputs = check_matrix(X(random) if callable(X) else X)
        y = check_vector(function(inputs), len(inputs)) + random.normal(0, noise_std, len(inputs))
        predictions[trial], fitted = np.split(clone(model).fit(inputs, y).predict(np.r_[test, inputs]), [len(test)])
        training_errors.append(np.mean((fitted - y) ** 2))
    variance = float(predictions.var(axis=0, ddof=1).mean())
    # The mean of finitely many trials wanders by variance / trials, which is no bias.
    offset = float(np.mean((predictions.mean(axis=0) - check_vector(function(test), len(test))) ** 2))
    bias_squared, noise = max(offset - variance / trials, 0.0), noise_std**2
    total = bias_squared + variance + noise
    return Decomposition(bias_squared, variance, noise, total, float(np.mean(training_errors)), predictions)


def sampler(source: Any) -> Sampler:
    """Return a distribution, or a function that draws, as a function `(generator, count) -> draws`."""
    return (lambda random, count: source.sample(count, random)) if hasattr(source, "sample") else source


def _estimates(statistic: Callable[..., Any], draw: Sampler, n: int, trials: int, seed: int) -> Array:
    random, batch, at_once = np.random.default_rng([seed, n]), max(1, BATCH_VALUES // n), takes_axis(statistic)
    found = []
    for first in range(0, trials, batch):
        draws = np.asarray(draw(random, min(batch, trials - first) * n))
        samples = draws.reshape(-1, n, *draws.shape[1:])
        found.append(statistic(samples, axis=1) if at_once and draws.ndim == 1 else list(map(statistic, samples)))
    return np.concatenate(found)
