"""The draws of Markov chains, and the evidence that they have converged: R-hat and the effective sample size."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.display import Displayed
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.moments import Estimate, tails

#: Chains count as converged when every R-hat is below the first, and every effective size above the second.
MAX_R_HAT, MIN_EFFECTIVE_SIZE = 1.05, 100


@dataclass(frozen=True)
class Chains(Displayed):
    """Draws with shape (chains, steps, parameters), and for each parameter the evidence that they can be trusted."""

    draws: Array
    acceptance: float
    r_hat: Array
    effective_size: Array

    @classmethod
    def of(cls, draws: Array, acceptance: float) -> "Chains":
        return cls(draws, acceptance, r_hat(draws), effective_size(draws))

    @property
    def converged(self) -> bool:
        return bool(self.r_hat.max() < MAX_R_HAT and self.effective_size.min() > MIN_EFFECTIVE_SIZE)

    @property
    def pooled(self) -> Array:
        """All the draws, with a row each."""
        return self.draws.reshape(-1, self.draws.shape[2])

    @property
    def monte_carlo_error(self) -> Array:
        """How far each mean may be from the one that endless chains would give."""
        return self.pooled.std(axis=0) / np.sqrt(self.effective_size)

    def summary(self, level: float = 0.95) -> Estimate:
        """Return each parameter's mean, standard deviation and central credible interval."""
        low, high = np.quantile(self.pooled, tails(level), axis=0)
        return Estimate(self.pooled.mean(axis=0), self.pooled.std(axis=0, ddof=1), low, high)


def r_hat(draws: ArrayLike) -> Array:
    """Return √(variance of all draws / variance within half-chains) for each parameter: near 1 once chains agree."""
    _, within, overall = _split_variances(draws)
    return np.sqrt(np.divide(overall, within, out=np.full_like(within, np.inf), where=within > 0))


def effective_size(draws: ArrayLike) -> Array:
    """Return how many independent draws the chains are worth: N / (1 + 2 Σ autocorrelations).

    The sum runs over Geyer's initial monotone sequence of pairs of lags.
    """
    halves, within, overall = _split_variances(draws)
    m, n, d = halves.shape
    spectrum = np.abs(np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * n, axis=1)) ** 2
    autocovariance = np.fft.irfft(spectrum.mean(axis=0), axis=0)[: n - n % 2] / n
    correlation = 1 - (within - autocovariance) / np.where(overall > 0, overall, 1)
    pairs = np.minimum.accumulate(correlation.reshape(-1, 2, d).sum(axis=1)).clip(min=0)
    return m * n / np.maximum(2 * pairs.sum(axis=0) - 1, 1 / math.log10(m * n))


def _split_variances(draws: ArrayLike) -> tuple[Array, Array, Array]:
    """Return the chains cut in halves, and each parameter's variance within those halves and over them all."""
    draws = np.atleast_3d(draws)
    n = draws.shape[1] // 2
    if n < 2 or not np.isfinite(draws).all():
        raise InputError("Give finite draws with shape (chains, steps, parameters), and four steps or more.")
    halves = np.concatenate([draws[:, :n], draws[:, -n:]])
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    return halves, within, within * (n - 1) / n + halves.mean(axis=1).var(axis=0, ddof=1)
