"""Zipf's law, count = c rank^-s, and Heaps' law, distinct words = c words^b, as straight lines on logarithmic axes.

The points are evenly spaced in the logarithm, or the thousands of rare words would decide the line alone. They are
far from independent, so a regression's standard errors would mislead, and none is given.
"""

from dataclasses import dataclass

import numpy as np

from ngramlab.estimators.checks import Array
from ngramlab.estimators.linear.regression import LeastSquares

_POINTS = 60
#: Nearly every one of a text's first words is new, so Heaps' law is fitted from here on.
_HEAPS_FROM = 100


@dataclass(frozen=True)
class PowerLaw:
    """A law's two parameters, and the points that it was fitted to."""

    exponent: float
    coefficient: float
    r_squared: float
    x: list[int]
    y: list[float]


def fit_zipf(counts: Array) -> PowerLaw | None:
    """Fit the words' counts against their ranks. Return None if the words are too few."""
    ranked = np.sort(counts[counts > 0])[::-1]
    ranks = _spaced(1, len(ranked))
    return _fit(ranks, ranked[ranks - 1], sign=-1)


def fit_heaps(counts: Array, words: Array | None) -> PowerLaw | None:
    """Fit the growth of the vocabulary along `words` or, without them, its expected growth in a shuffled text."""
    total = int(counts.sum())
    sizes = _spaced(_HEAPS_FROM, total)
    if words is None:
        frequencies, words_with_frequency = np.unique(counts[counts > 0], return_counts=True)
        chance_of_being_met = 1 - (1 - sizes[:, None] / total) ** frequencies
        return _fit(sizes, chance_of_being_met @ words_with_frequency)
    first_positions = np.full(len(counts), total)
    np.minimum.at(first_positions, words, np.arange(total))
    return _fit(sizes, np.searchsorted(np.sort(first_positions), sizes))


def _spaced(low: int, high: int) -> Array:
    """Return up to `_POINTS` whole numbers from `low` to `high`, evenly spaced in the logarithm."""
    return np.unique(np.geomspace(low, high, _POINTS).round().astype(int)) if high > low else np.empty(0, int)


def _fit(x: Array, y: Array, sign: int = 1) -> PowerLaw | None:
    """Fit y = coefficient × x^(sign × exponent) by least squares on the logarithms. Under five points give None."""
    if len(x) < 5:
        return None
    line = LeastSquares().fit(np.log(x)[:, None], np.log(y))
    return PowerLaw(
        exponent=sign * float(line.coef_[0]),
        coefficient=float(np.exp(line.intercept_)),
        r_squared=line.r_squared_,
        x=x.tolist(),
        y=y.tolist(),
    )
