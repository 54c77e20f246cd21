"""Conjugate priors. Each is immutable, and `update` returns the posterior, which is the prior of the next data.

`mode` is the MAP estimate. Under a flat prior it is the maximum-likelihood one. A posterior keeps in `prior` the belief
before any data, so that a picture can show both.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ngramlab.display import Displayed
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_count, check_matrix, check_number, check_vector
from ngramlab.estimators.inference.distributions import Normal, Seed, StudentT, check_outcomes
from ngramlab.estimators.inference.moments import tails
from ngramlab.estimators.inference.probability import check_counts


@dataclass(frozen=True, eq=False)
class Dirichlet(Displayed):
    """Belief about the probabilities of categories, as a pseudo-count `alpha` for each."""

    alpha: Array
    prior: "Dirichlet | None" = field(default=None, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", check_vector(self.alpha, name="alpha"))
        check_number("The least alpha", float(self.alpha.min()), above=True)

    def update(self, counts: ArrayLike) -> "Dirichlet":
        """Return the posterior, given a count for each category."""
        counts = check_counts(check_vector(counts, len(self.alpha), "counts"), empty=True)
        return Dirichlet(self.alpha + counts, self.prior or self)

    def log_density(self, probabilities: ArrayLike) -> Array:
        """Return the natural logarithm of the density at each row: -inf for a row that is no distribution."""
        P = check_matrix(probabilities)
        if P.shape[1] != len(self.alpha):
            raise InputError(f"The rows hold {P.shape[1]} probabilities. Give {len(self.alpha)}, one a category.")
        is_possible = (P >= 0).all(axis=1) & np.isclose(P.sum(axis=1), 1)
        logs = special.xlogy(self.alpha - 1, P.clip(min=0)).sum(axis=1) - _log_beta(self.alpha)
        return np.where(is_possible, logs, -np.inf)

    def marginal(self, category: int) -> "Beta":
        """Return the belief about one category's probability."""
        own = float(self.alpha[check_count("category", category, 0, len(self.alpha) - 1)])
        return Beta(own, float(self.alpha.sum()) - own, self.prior.marginal(category) if self.prior else None)

    @property
    def mean(self) -> Array:
        """The expected probabilities, which are those of the next observation: add-alpha smoothing."""
        return self.alpha / self.alpha.sum()

    @property
    def mode(self) -> Array:
        """(alpha - 1) / Σ(alpha - 1). A category with alpha below 1 peaks at zero."""
        excess = np.maximum(self.alpha - 1, 0)
        if not excess.any():
            raise InputError("No pseudo-count is above 1, so there is no single peak. Use the mean, or add data.")
        return excess / excess.sum()

    def interval(self, level: float = 0.95) -> Array:
        """Return a (low, high) credible interval for each category."""
        return special.betaincinv(self.alpha[:, None], self.alpha.sum() - self.alpha[:, None], tails(level))

    def log_evidence(self, counts: ArrayLike) -> float:
        """Return the log probability of one sequence with these counts, the probabilities integrated out."""
        return _log_beta(self.update(counts).alpha) - _log_beta(self.alpha)

    def sample(self, count: int = 1, seed: Seed = 0) -> Array:
        return np.random.default_rng(seed).dirichlet(self.alpha, check_count("count", count, 0))


@dataclass(frozen=True)
class Beta(Displayed):
    """Belief about the probability of a 1, as if `a` ones and `b` zeros had been seen: a Dirichlet of two."""

    a: float = 1.0
    b: float = 1.0
    prior: "Beta | None" = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_number("a", self.a, above=True)
        check_number("b", self.b, above=True)

    def update(self, outcomes: ArrayLike) -> "Beta":
        """Return the posterior, given zeros and ones."""
        ones, zeros = _tally(outcomes)
        return Beta(self.a + ones, self.b + zeros, self.prior or self)

    def log_density(self, p: ArrayLike) -> Array:
        """Return the natural logarithm of the density at each probability."""
        p = check_vector(np.atleast_1d(p), name="p")
        return self._pair.log_density(np.column_stack([p, 1 - p]))

    @property
    def mean(self) -> float:
        return float(self._pair.mean[0])

    @property
    def mode(self) -> float:
        return float(self._pair.mode[0])

    def interval(self, level: float = 0.95) -> Array:
        return self._pair.interval(level)[0]

    def log_evidence(self, outcomes: ArrayLike) -> float:
        return self._pair.log_evidence(_tally(outcomes))

    def sample(self, count: int = 1, seed: Seed = 0) -> Array:
        return self._pair.sample(count, seed)[:, 0]

    @property
    def _pair(self) -> Dirichlet:
        return Dirichlet(np.array([self.a, self.b]))


@dataclass(frozen=True)
class NormalMean(Displayed):
    """Belief N(`mean`, `variance`) about the mean of normal data whose `noise_variance` is known."""

    mean: float = 0.0
    variance: float = 1.0
    noise_variance: float = 1.0
    prior: "NormalMean | None" = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        Normal.known(self.mean, self.variance)
        check_number("noise_variance", self.noise_variance, above=True)

    def update(self, x: ArrayLike) -> "NormalMean":
        """Return the posterior: the precisions add up, and the new mean is a precision-weighted average."""
        x = check_vector(x, name="x")
        variance = 1 / (1 / self.variance + len(x) / self.noise_variance)
        mean = variance * (self.mean / self.variance + float(x.sum()) / self.noise_variance)
        return NormalMean(mean, variance, self.noise_variance, self.prior or self)

    def log_density(self, means: ArrayLike) -> Array:
        """Return the natural logarithm of the density at each value of the mean."""
        return Normal.known(self.mean, self.variance).log_density(means)

    @property
    def mode(self) -> float:
        return self.mean

    def interval(self, level: float = 0.95) -> Array:
        return self.mean + math.sqrt(self.variance) * special.ndtri(tails(level))

    def predictive(self) -> Normal:
        """Return the distribution of the next observation."""
        return Normal.known(self.mean, self.variance + self.noise_variance)

    def sample(self, count: int = 1, seed: Seed = 0) -> Array:
        return Normal.known(self.mean, self.variance).sample(count, seed)


@dataclass(frozen=True)
class NormalInverseGamma(Displayed):
    """Belief about both parameters of normal data: σ² ~ InverseGamma(shape, scale) and μ ~ N(mean, σ² / weight)."""

    mean: float = 0.0
    weight: float = 1.0
    shape: float = 1.0
    scale: float = 1.0
    prior: "NormalInverseGamma | None" = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_number("mean", self.mean, -math.inf)
        for name in ("weight", "shape", "scale"):
            check_number(name, getattr(self, name), above=True)

    def update(self, x: ArrayLike) -> "NormalInverseGamma":
        x = check_vector(x, name="x")
        n, shift = len(x), float(x.mean()) - self.mean
        weight = self.weight + n
        squares = n * float(x.var()) + self.weight * n / weight * shift**2
        mean = self.mean + n / weight * shift
        return NormalInverseGamma(mean, weight, self.shape + n / 2, self.scale + squares / 2, self.prior or self)

    def log_density(self, points: ArrayLike) -> Array:
        """Return the natural logarithm of the density at each row of (μ, σ²)."""
        points = check_matrix(points)
        if points.shape[1] != 2:
            raise InputError(f"The points have {points.shape[1]} columns. Give rows of a mean and a variance.")
        is_possible = points[:, 1] > 0
        means, variances = points[:, 0], np.where(is_possible, points[:, 1], 1)
        precisions = self.weight / variances
        of_mean = (np.log(precisions / (2 * np.pi)) - precisions * (means - self.mean) ** 2) / 2
        of_variance = -(self.shape + 1) * np.log(variances) - self.scale / variances
        constant = self.shape * math.log(self.scale) - math.lgamma(self.shape)
        return np.where(is_possible, of_mean + of_variance + constant, -np.inf)

    @property
    def mode(self) -> tuple[float, float]:
        """The joint peak of (μ, σ²)."""
        return self.mean, self.scale / (self.shape + 1.5)

    def interval(self, level: float = 0.95) -> Array:
        """Return a (low, high) row for μ and one for σ²."""
        spread = math.sqrt(self.scale / (self.shape * self.weight))
        of_mean = self.mean + spread * special.stdtrit(2 * self.shape, tails(level))
        return np.array([of_mean, self.scale / special.gammainccinv(self.shape, tails(level))])

    def predictive(self) -> StudentT:
        """Return the distribution of the next observation."""
        return StudentT.known(2 * self.shape, self.mean, math.sqrt(self.scale / self.shape * (1 + 1 / self.weight)))

    def sample(self, count: int = 1, seed: Seed = 0) -> Array:
        """Return rows of (μ, σ²)."""
        random = np.random.default_rng(seed)
        variances = self.scale / random.gamma(self.shape, size=check_count("count", count, 0))
        return np.column_stack([random.normal(self.mean, np.sqrt(variances / self.weight)), variances])


def _log_beta(alpha: Array) -> float:
    """Return ln(Π Γ(alpha) / Γ(Σ alpha)), which normalises a Dirichlet."""
    return float(special.gammaln(alpha).sum() - special.gammaln(alpha.sum()))


def _tally(outcomes: ArrayLike) -> list[float]:
    """Return the number of ones, and the number of zeros."""
    x = check_outcomes(outcomes)
    return [float(x.sum()), float(len(x) - x.sum())]
