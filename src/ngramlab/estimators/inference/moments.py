"""The textbook estimates of a mean, a variance and a proportion, with their standard errors and intervals."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.display import Displayed
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_count, check_number, check_vector


@dataclass(frozen=True)
class Estimate(Displayed):
    """A figure with its standard error and the ends of an interval. Each is an array if the figure is."""

    estimate: Any
    standard_error: Any
    low: Any
    high: Any


def variance(x: ArrayLike, unbiased: bool = True) -> float:
    """Return Σ(x - mean)² / (n - 1), or over n if not `unbiased`. Two passes keep it accurate far from zero."""
    x = check_vector(x, name="x")
    if unbiased and len(x) < 2:
        raise InputError("One value shows no variance. Give two or more.")
    return float(x.var(ddof=int(unbiased)))


def standard_error(x: ArrayLike) -> float:
    """Return the standard error of the mean of independent values."""
    return math.sqrt(variance(x) / np.size(x))


def estimate_mean(x: ArrayLike, level: float = 0.95) -> Estimate:
    """Return the mean with Student's t interval."""
    from scipy.special import stdtrit

    x = check_vector(x, name="x")
    mean, error = float(x.mean()), standard_error(x)
    low, high = mean + error * stdtrit(len(x) - 1, tails(level))
    return Estimate(mean, error, float(low), float(high))


def estimate_deviation(x: ArrayLike, level: float = 0.95) -> Estimate:
    """Return the root of the unbiased variance, with Bonett's (2006) interval, which allows for heavy tails.

    ln s² has the variance (kurtosis - (n - 3)/n) / (n - 1). The chi-squared interval assumes a kurtosis of 3.
    """
    x = check_vector(x, name="x")
    n, s, z = len(x), math.sqrt(variance(x)), critical_z(level)
    if s == 0:
        return Estimate(0.0, 0.0, 0.0, 0.0)
    if n <= max(4, z):
        return Estimate(s, None, None, None)
    trim = int(n / (2 * math.sqrt(n - 4)))
    trimmed_mean = np.sort(x)[trim : n - trim].mean() if 2 * trim < n else np.median(x)
    kurtosis = n * float(np.square(np.square((x - trimmed_mean) / s)).sum()) / (n - 1) ** 2
    error = math.sqrt((kurtosis - (n - 3) / n) / (n - 1)) / 2  # Of ln s.
    c = n / (n - z)  # Bonett's adjustment for small samples.
    low, high = (s * math.sqrt(c) * math.exp(side * z * c * error) for side in (-1, 1))
    return Estimate(s, s * error, low, high)


def estimate_median(x: ArrayLike, level: float = 0.95) -> Estimate:
    """Return the median with the interval between two order statistics, which holds for any distribution.

    It covers at least `level`. With too few values for that, the interval is None.
    """
    from scipy.special import bdtrik

    x = np.sort(check_vector(x, name="x"))
    n, tail = len(x), tails(level)[0]
    median = float(x[(n - 1) // 2] + x[n // 2]) / 2
    if 0.5**n > tail:
        return Estimate(median, None, None, None)
    k = int(bdtrik(tail, n, 0.5))
    low, high = float(x[k]), float(x[n - 1 - k])
    return Estimate(median, (high - low) / (2 * critical_z(level)), low, high)


def estimate_proportion(successes: int, trials: int, level: float = 0.95) -> Estimate:
    """Return a proportion with Wilson's interval, which stays inside 0 to 1 and is sound near both."""
    n = check_count("trials", trials)
    p, z = check_count("successes", successes, 0, n) / n, critical_z(level)
    centre, half = p + z * z / (2 * n), z * math.sqrt(p * (1 - p) / n + (z / (2 * n)) ** 2)
    low, high = ((centre + side * half) / (1 + z * z / n) for side in (-1, 1))
    return Estimate(p, math.sqrt(p * (1 - p) / n), low if p > 0 else 0.0, high if p < 1 else 1.0)


def critical_z(level: float) -> float:
    """Return the critical value of a normal's central interval: 1.96 for the level 0.95."""
    return NormalDist().inv_cdf(tails(level)[1])


def normal_interval(means: Array, deviations: Array, level: float) -> Array:
    """Return the low ends of these normals' central intervals, and the high ends, as two rows."""
    half_widths = critical_z(level) * deviations
    return np.array([means - half_widths, means + half_widths])


def tails(level: float) -> tuple[float, float]:
    """Return the two quantiles between which a central interval lies."""
    level = check_number("level", level, 0, 1 - 1e-9, above=True)
    return (1 - level) / 2, (1 + level) / 2
