"""Distributions, fitted by maximum likelihood or given outright with `known`, to evaluate and to sample from.

Each class gives its Cramér-Rao bounds in `variance_bounds`.
Standard errors, and the efficiencies that `simulate` reports, both come from those bounds.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError
from ngramlab.estimators.checks import (
    Array,
    ColumnError,
    check_count,
    check_labels,
    check_matrix,
    check_number,
    check_vector,
    column_names,
)
from ngramlab.estimators.contract import Estimator
from ngramlab.estimators.inference.moments import variance
from ngramlab.estimators.inference.probability import check_counts
from ngramlab.estimators.numerics.products import column_means
from ngramlab.estimators.numerics.scatter import centred_product, scatter

Seed = int | np.random.Generator
#: A fit of Student's t keeps the degrees of freedom in this range. At the top it is a normal in all but name.
FREEDOM_RANGE = (0.2, 1e4)


class Distribution(Estimator):
    """A family of distributions. Subclasses supply `_log_density`, `_draw` and `variance_bounds`."""

    n_rows_: float = math.inf

    def log_density(self, X: ArrayLike) -> Array:
        """Return the natural logarithm of each observation's density or probability."""
        self._check_fitted()
        return self._log_density(X)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the mean log density."""
        return float(self.log_density(X).mean())

    def sample(self, count: int = 1, seed: Seed = 0) -> Array:
        """Return `count` independent draws."""
        self._check_fitted()
        return self._draw(np.random.default_rng(seed), check_count("count", count, 0))

    def variance_bounds(self) -> dict[str, Any]:
        """Return the least variance of an unbiased estimate of each parameter, times the number of rows."""
        raise NotImplementedError

    def standard_errors(self) -> dict[str, Any]:
        """Return each parameter's large-sample standard error: the root of its bound over the number of rows."""
        self._check_fitted()
        return {name: np.sqrt(bound / self.n_rows_) for name, bound in self.variance_bounds().items()}

    def _log_density(self, X: ArrayLike) -> Array:
        raise NotImplementedError

    def _draw(self, random: np.random.Generator, count: int) -> Array:
        raise NotImplementedError


@dataclass(eq=False)
class Bernoulli(Distribution):
    """1 with probability `p_`, and otherwise 0."""

    @classmethod
    def known(cls, p: float) -> Self:
        return cls().set_state({"p_": check_number("p", p, 0, 1)})

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        x = check_outcomes(X)
        self.p_, self.n_rows_ = float(x.mean()), len(x)
        return self

    def variance_bounds(self) -> dict[str, Any]:
        return {"p": self.p_ * (1 - self.p_)}

    def _log_density(self, X: ArrayLike) -> Array:
        with np.errstate(divide="ignore"):
            return np.array([np.log1p(-self.p_), np.log(self.p_)])[check_outcomes(X).astype(int)]

    def _draw(self, random: np.random.Generator, count: int) -> Array:
        return (random.random(count) < self.p_).astype(int)


@dataclass(eq=False)
class Categorical(Distribution):
    """One of the sorted `classes_`, with `probabilities_`."""

    @classmethod
    def known(cls, probabilities: ArrayLike, classes: ArrayLike | None = None) -> Self:
        p = check_counts(check_vector(probabilities, name="probabilities"))
        classes = np.arange(len(p)) if classes is None else check_labels(classes, len(p), "classes")
        order = classes.argsort()
        return cls().set_state({"classes_": classes[order], "probabilities_": p[order] / p.sum()})

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self.classes_, counts = np.unique(check_labels(X, name="X"), return_counts=True)
        self.probabilities_, self.n_rows_ = counts / counts.sum(), int(counts.sum())
        return self

    def variance_bounds(self) -> dict[str, Any]:
        return {"probabilities": self.probabilities_ * (1 - self.probabilities_)}

    def _log_density(self, X: ArrayLike) -> Array:
        x = check_labels(X, name="X")
        index = np.minimum(np.searchsorted(self.classes_, x), len(self.classes_) - 1)
        with np.errstate(divide="ignore"):
            return np.where(self.classes_[index] == x, np.log(self.probabilities_)[index], -np.inf)

    def _draw(self, random: np.random.Generator, count: int) -> Array:
        return random.choice(self.classes_, count, p=self.probabilities_)


@dataclass(eq=False)
class Normal(Distribution):
    """Learns `mean_` and `variance_`, which divides by n, or by n - 1 if `unbiased`."""

    unbiased: bool = False

    @classmethod
    def known(cls, mean: float = 0.0, variance: float = 1.0) -> Self:
        mean = check_number("mean", mean, -math.inf)
        return cls().set_state({"mean_": mean, "variance_": check_number("variance", variance, above=True)})

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        x = _varying(X)
        self.mean_, self.variance_, self.n_rows_ = float(x.mean()), variance(x, self.unbiased), len(x)
        return self

    def variance_bounds(self) -> dict[str, Any]:
        return {"mean": self.variance_, "variance": 2 * self.variance_**2}

    def _log_density(self, X: ArrayLike) -> Array:
        squares = (check_vector(X, name="X") - self.mean_) ** 2
        return -(squares / self.variance_ + math.log(2 * math.pi * self.variance_)) / 2

    def _draw(self, random: np.random.Generator, count: int) -> Array:
        return random.normal(self.mean_, math.sqrt(self.variance_), count)


@dataclass(eq=False)
class MultivariateNormal(Distribution):
    """Learns `mean_` and `covariance_`, which divides by n, or by n - 1 if `unbiased`."""

    unbiased: bool = False

    @classmethod
    def known(cls, mean: ArrayLike, covariance: ArrayLike) -> Self:
        mean, S = check_vector(mean, name="mean"), check_matrix(covariance)
        if S.shape != (len(mean), len(mean)) or not np.allclose(S, S.T) or np.linalg.eigvalsh(S)[0] <= 0:
            raise InputError(f"Give a covariance that is symmetric, positive definite and {len(mean)} wide.")
        return cls().set_state({"mean_": mean, "covariance_": S, "n_features_in_": len(mean)})

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        from scipy.linalg.lapack import dpotrf

        names, X = getattr(X, "columns", None), self._fit_input(X, min_rows=2)
        mean = column_means(X)
        S = scatter(X, mean) / (len(X) - bool(self.unbiased))
        root, failed_at = dpotrf(S)
        adds_nothing = root.diagonal() ** 2 <= 1e-13 * S.diagonal() + (1e-14 * mean) ** 2
        if failed_at:  # LAPACK counts columns from 1.
            adds_nothing[failed_at - 1] = True
        if adds_nothing.any():
            with column_names(names):
                column = int(adds_nothing.argmax())
                raise ColumnError(column, "is constant or collinear with those before it. Drop it, or give more rows.")
        self.mean_, self.covariance_, self.n_rows_ = mean, S, len(X)
        return self

    def variance_bounds(self) -> dict[str, Any]:
        variances = self.covariance_.diagonal()
        return {"mean": variances, "covariance": self.covariance_**2 + np.outer(variances, variances)}

    def _log_density(self, X: ArrayLike) -> Array:
        L = np.linalg.cholesky(self.covariance_)
        Z = centred_product(self._input(X), self.mean_, np.linalg.inv(L).T)
        return -(np.einsum("ij,ij->i", Z, Z) + len(L) * math.log(2 * math.pi)) / 2 - np.log(L.diagonal()).sum()

    def _draw(self, random: np.random.Generator, count: int) -> Array:
        return random.multivariate_normal(self.mean_, self.covariance_, count, method="cholesky")


@dataclass(eq=False)
class StudentT(Distribution):
    """Learns `location_`, `scale_` and, unless they are given, the degrees of `freedom_`, by L-BFGS."""

    freedom: float | None = None
    max_iter: int = 200

    @classmethod
    def known(cls, freedom: float, location: float = 0.0, scale: float = 1.0) -> Self:
        state = {
            "freedom_": check_number("freedom", freedom, above=True),
            "location_": check_number("location", location, -math.inf),
            "scale_": check_number("scale", scale, above=True),
        }
        return cls(freedom).set_state(state)

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        from scipy.optimize import minimize

        x = _varying(X)
        centre = np.median(x)
        unit = np.median(np.abs(x - centre)) or x.std()
        limits = FREEDOM_RANGE if self.freedom is None else [check_number("freedom", self.freedom, above=True)] * 2
        bounds = [(None, None), (-20.0, 40.0), tuple(np.log(limits))]
        options = {"maxiter": check_count("max_iter", self.max_iter), "ftol": 1e-14, "gtol": 1e-8}
        start = [0, 0, np.clip(math.log(5), *bounds[2])]
        found = minimize(_t_loss, start, ((x - centre) / unit,), "L-BFGS-B", jac=True, bounds=bounds, options=options)
        location, log_scale, log_freedom = found.x
        has_collapsed = log_scale < -12  # The scale is under about 6e-6 of the data's spread.
        if has_collapsed:
            raise InputError("So many values are equal that Student's t shrinks onto them. Give a higher `freedom`.")
        self.location_, self.scale_ = float(centre + unit * location), float(unit * math.exp(log_scale))
        self.freedom_, self.n_rows_ = float(self.freedom or math.exp(log_freedom)), len(x)
        self._note_convergence(found.success or np.abs(found.jac[:2]).max() < 1e-6, found.nit, "Raise max_iter.")
        return self

    def variance_bounds(self) -> dict[str, Any]:
        """Invert the Fisher information I of Lange, Little and Taylor (1989)."""
        from scipy.special import polygamma

        v, s2 = self.freedom_, self.scale_**2
        I_scale = 2 * v / ((v + 3) * s2)
        bounds = {"location": s2 * (v + 3) / (v + 1), "scale": 1 / I_scale}
        if self.freedom is None:  # The scale and the freedom are then estimated together: invert their 2 × 2 block.
            I_cross = -2 / ((v + 1) * (v + 3) * self.scale_)
            I_freedom = (polygamma(1, v / 2) - polygamma(1, (v + 1) / 2)) / 4 - (v + 5) / (2 * v * (v + 1) * (v + 3))
            bounds["scale"] = 1 / (I_scale - I_cross**2 / I_freedom)
            bounds["freedom"] = 1 / (I_freedom - I_cross**2 / I_scale)
        return bounds

    def _log_density(self, X: ArrayLike) -> Array:
        z = (check_vector(X, name="X") - self.location_) / self.scale_
        return t_log_likelihood(z[:, None], self.freedom_) - math.log(self.scale_)

    def _draw(self, random: np.random.Generator, count: int) -> Array:
        return self.location_ + self.scale_ * random.standard_t(self.freedom_, count)


def t_log_likelihood(z: Array, v: float | Array) -> Array:
    """Sum the standard t's log density, -ln(√v B(v/2, 1/2)) - (v + 1)/2 ln(1 + z²/v), along the last axis of `z`."""
    from scipy.special import betaln

    terms = z * z
    terms /= np.asarray(v)[..., None]
    return -(v + 1) / 2 * np.log1p(terms, out=terms).sum(axis=-1) - z.shape[-1] * (np.log(v) / 2 + betaln(v / 2, 0.5))


def check_outcomes(X: ArrayLike) -> Array:
    """Return a vector of zeros and ones."""
    x = check_vector(X, name="X")
    other = (x != 0) & (x != 1)
    if other.any():
        raise InputError(f"X holds {x[other][0]:g} at row {other.argmax()}. Give only 0 and 1, or use Categorical.")
    return x


def _t_loss(point: Array, x: Array) -> tuple[float, Array]:
    """Return the mean negative log density at (location, ln scale, ln freedom), and its gradient."""
    from scipy.special import digamma

    location, log_scale, log_freedom = point
    scale, v = math.exp(log_scale), math.exp(log_freedom)
    z = (x - location) / scale
    mean_log, peak = float(t_log_likelihood(z, v)) / len(z), t_log_likelihood(np.zeros(1), v)
    influence = (v + 1) * z / (v + z * z)
    spread = float((influence * z).mean())
    by_freedom = v / 2 * (digamma((v + 1) / 2) - digamma(v / 2)) + (spread - 1) / 2 + (mean_log - peak) * v / (v + 1)
    return log_scale - mean_log, -np.array([influence.mean() / scale, spread - 1, by_freedom])


def _varying(X: ArrayLike) -> Array:
    """Return the observations as a vector. Refuse them if all are equal."""
    x = check_vector(X, name="X")
    if x.min() == x.max():
        raise InputError(f"Every value is {x[0]:g}, so there is no spread to estimate. Give values that differ.")
    return x
