"""The bias and consistency of estimators, and the central limit theorem."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np

from ngramlab import estimators
from ngramlab.analysis.choices import SAMPLE_SIZES
from ngramlab.display import Displayed
from ngramlab.estimators.checks import Array, check_count
from ngramlab.runtime.progress import task
from ngramlab.runtime.threads import thread_map
from ngramlab.text.tables.writing import Columns

LIMIT_SIZES = (1, 5, 30, 200)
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
    efficiency: Array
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

    def as_columns(self) -> Columns:
        """Return a row for each estimator and sample size."""
        figures = ("bias", "bias_error", "variance", "mean_squared_error", "efficiency")
        return {
            "estimator": [study.name for study in self.estimators for _ in self.sizes],
            "size": np.tile(self.sizes, len(self.estimators)),
            **{name: np.concatenate([getattr(study, name) for study in self.estimators]) for name in figures},
        }


def bias_experiment(sizes: Sequence[int] = SAMPLE_SIZES, trials: int = 5000, seed: int = 0) -> BiasExperiment:
    """Show Bessel's correction, that unbiased and consistent are different things, and the central limit theorem."""
    sizes = sorted({check_count("A size", size, 2, 100_000) for size in sizes})
    check_count("The number of different sizes", len(sizes), 2)
    check_count("trials", trials, 10, 1_000_000)

    def study(name: str) -> EstimatorStudy:
        statistic, parameter = _ESTIMATORS[name]
        found = estimators.simulate(statistic, estimators.Normal.known(), parameter, sizes, trials, seed)
        assert found.efficiency is not None
        return EstimatorStudy(
            name=name,
            bias=found.bias,
            bias_error=found.bias_error,
            variance=found.variance,
            mean_squared_error=found.mean_squared_error,
            efficiency=found.efficiency,
            consistent=found.is_consistent,
        )

    studies = []
    with task("Simulating", len(_ESTIMATORS)) as advance:
        for found in thread_map(study, _ESTIMATORS):
            studies.append(found)
            advance(1)
    means = estimators.simulate(np.mean, lambda random, n: random.exponential(size=n), 1, LIMIT_SIZES, trials, seed)
    return BiasExperiment(trials, np.array(sizes), studies, list(map(_mean_of_skewed, LIMIT_SIZES, means.estimates)))


def _mean_of_skewed(size: int, means: Array) -> MeanOfSkewed:
    z = np.sort(means - 1) * math.sqrt(size)  # An exponential draw has the mean 1 and the variance 1.
    normal = np.array(list(map(NormalDist().cdf, z.tolist())))
    distance = np.abs(normal - (np.arange(len(z)) + 0.5) / len(z)).max() + 0.5 / len(z)
    skewness = np.mean((z - z.mean()) ** 3) / z.std() ** 3
    return MeanOfSkewed(size, float(skewness), float(distance), z)
