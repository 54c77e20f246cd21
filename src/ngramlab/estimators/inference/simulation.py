"""How good is an estimator? Draw many data sets from a known truth, and look."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.display import Displayed
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, check_choice, check_count, check_matrix, check_number, check_vector
from ngramlab.estimators.contract import Estimator, clone
from ngramlab.estimators.inference.distributions import Distribution
from ngramlab.estimators.inference.resampling import BATCH_VALUES, Statistic, takes_axis

Sampler = Callable[[np.random.Generator, int], Array]


class Sampled(Protocol):
    """A distribution or a prior."""

    def sample(self, count: int, seed: np.random.Generator) -> Array: ...


Population = Sampled | Sampler


@dataclass(frozen=True)
class Simulation(Displayed):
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
        """The r in mean squared error ∝ n^r towards the largest size: about -1 if all is well."""
        before, after = self.mean_squared_error[self._last_step]
        return math.log(after / before, self._growth) if before and after else -math.inf

    @property
    def is_consistent(self) -> bool:
        """Whether the typical error is still falling at the largest size, at least as fast as n^(-1/8)."""
        if self.rate == -math.inf:
            return True
        # Medians, because an estimator with heavy tails has no stable mean squared error.
        before, after = np.median(np.abs(self.estimates[self._last_step] - self.truth), axis=1)
        return bool(after <= before * self._growth**-0.125)

    @property
    def _last_step(self) -> list[int]:
        """The indices of the two sizes that show the trend: an earlier size, and the largest.

        The earlier one is the last that is at most a quarter of the largest or, if there is none, the smallest.
        """
        if len(self.sizes) < 2:
            raise UsageError("A trend needs two sample sizes. Give more `sizes`.")
        return [max(int((4 * self.sizes <= self.sizes[-1]).sum()) - 1, 0), -1]

    @property
    def _growth(self) -> float:
        """The ratio of the two sizes of `_last_step`."""
        return float(self.sizes[-1] / self.sizes[self._last_step[0]])


@dataclass(frozen=True)
class Decomposition(Displayed):
    """A model's expected squared error on new data, as bias² + variance + noise."""

    bias_squared: float
    variance: float
    noise: float
    expected_error: float
    training_error: float
    #: What each trial's model predicts at the test points, with a row a trial.
    predictions: Array


def simulate(
    statistic: Statistic,
    source: Population,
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
        bounds = source.variance_bounds() if isinstance(source, Distribution) else {}
        check_choice("truth", truth, [name for name, value in bounds.items() if np.ndim(value) == 0] or ["a number"])
        bound, truth = bounds[truth] / ordered, getattr(source, f"{truth}_")
    truth = check_number("truth", truth, -math.inf)
    estimates = np.array([_estimates(statistic, sampler(source), int(n), trials, seed) for n in ordered], dtype=float)
    if estimates.ndim != 2 or not np.isfinite(estimates).all():
        raise InputError("The statistic did not give one finite number for each sample. Check it, or raise the sizes.")
    bias, variance = estimates.mean(axis=1) - truth, estimates.var(axis=1)
    return Simulation(
        truth=truth,
        sizes=ordered,
        bias=bias,
        bias_error=np.sqrt(variance / trials),
        variance=variance,
        mean_squared_error=bias**2 + variance,
        bound=bound,
        estimates=estimates,
    )


def bias_variance(
    model: Estimator,
    function: Callable[[Array], ArrayLike],
    X: ArrayLike | Callable[[np.random.Generator], ArrayLike],
    test: ArrayLike,
    noise_std: float,
    trials: int = 200,
    seed: int = 0,
) -> Decomposition:
    """Fit a copy of `model` to each of `trials` data sets y = function(X) + normal noise, and split its error.

    `X` is a matrix of training inputs, or a function `(generator) -> matrix` that draws new ones for each trial. The
    error is averaged over the rows of `test`. Trials come in pairs with opposite noise, which makes the bias of a
    linear model exact, and the noise of all trials together is scaled to have exactly `noise_std`.
    """
    test, noise_std = check_matrix(test), check_number("noise_std", noise_std)
    random = np.random.default_rng(seed)
    pairs = (check_count("trials", trials, 4) + 1) // 2
    training_sets = [check_matrix(X(random)) for _ in range(pairs)] if callable(X) else [check_matrix(X)] * pairs
    noises = [random.standard_normal(len(inputs)) for inputs in training_sets]
    noise_scale = noise_std / np.sqrt(np.mean([np.mean(noise**2) for noise in noises]))
    predictions, training_errors = np.empty((2, pairs, len(test))), []
    for pair, (inputs, noise) in enumerate(zip(training_sets, noises, strict=True)):
        signal = check_vector(function(inputs), len(inputs))
        for side, y in enumerate((signal + noise_scale * noise, signal - noise_scale * noise)):
            fitted: Any = clone(model)
            both = fitted.fit(inputs, y).predict(np.r_[test, inputs])
            predictions[side, pair] = both[: len(test)]
            training_errors.append(np.mean((both[len(test) :] - y) ** 2))
    errors = predictions - check_vector(function(test), len(test))
    # Chance inflates the squared mean error by the pairs' variance over their number. Subtract that from the bias².
    by_chance = errors.mean(axis=0).var(axis=0, ddof=1) / pairs
    bias_squared = max(float(np.mean(errors.mean(axis=(0, 1)) ** 2 - by_chance)), 0.0)
    variance = max(float(np.mean(errors**2)) - bias_squared, 0.0)
    return Decomposition(
        bias_squared=bias_squared,
        variance=variance,
        noise=noise_std**2,
        expected_error=bias_squared + variance + noise_std**2,
        training_error=float(np.mean(training_errors)),
        predictions=predictions.reshape(2 * pairs, -1),
    )


def sampler(source: Population) -> Sampler:
    """Return a distribution, or a function that draws, as a function `(generator, count) -> draws`."""
    return (lambda random, count: source.sample(count, random)) if hasattr(source, "sample") else source


def _estimates(statistic: Statistic, draw: Sampler, n: int, trials: int, seed: int) -> Array:
    """Return the statistic of each of `trials` samples of size `n`."""
    random = np.random.default_rng([seed, n])
    batch, at_once = max(1, BATCH_VALUES // n), takes_axis(statistic)
    found = []
    for first in range(0, trials, batch):
        draws = np.asarray(draw(random, min(batch, trials - first) * n))
        samples = draws.reshape(-1, n, *draws.shape[1:])
        if at_once and draws.ndim == 1:
            found.append(np.asarray(statistic(samples, axis=1)))
        else:
            found.append(np.array([statistic(sample) for sample in samples]))
    return np.concatenate(found)
