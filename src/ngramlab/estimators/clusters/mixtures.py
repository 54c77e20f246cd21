"""Gaussian mixtures, by expectation-maximisation from a k-means start."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_choice, check_count, check_number
from ngramlab.estimators.clusters.kmeans import KMeans
from ngramlab.estimators.contract import Estimator


@dataclass(eq=False)
class GaussianMixture(Estimator):
    """The density Σ_c `weights_`[c] N(x | `means_`[c], `covariances_`[c]), with the heaviest component first.

    `covariance` is "full" (a matrix a component), "diagonal" (a variance a column) or "spherical" (one variance). Each
    variance is raised by `floor` times that of its column, so that no component can collapse on a point. EM starts
    from the best of `n_init` k-means runs, and stops when the mean log-likelihood gains less than `tol`.
    """

    role = "density_estimator"

    n_components: int = 1
    covariance: str = "full"
    floor: float = 1e-6
    n_init: int = 4
    max_iter: int = 500
    tol: float = 1e-3
    seed: int = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("covariance", self.covariance, ("full", "diagonal", "spherical"))
        k, tol = check_count("n_components", self.n_components), check_number("tol", self.tol)
        X = self._fit_input(X, min_rows=max(k, 2))
        variances = np.where(np.ptp(X, axis=0) > 0, X.var(axis=0), 0)
        floor = check_number("floor", self.floor) * np.where(variances > 0, variances, variances.mean() or 1)
        shares = (np.arange(k)[:, None] == KMeans(k, self.n_init, seed=self.seed).fit(X).labels_).astype(float)
        columns, likelihood, gain, step = np.ascontiguousarray(X.T), -np.inf, np.inf, 0
        while abs(gain) > tol and step < check_count("max_iter", self.max_iter):
            self._maximise(columns, shares, floor)
            shares, densities = self._expect(columns)
            gain, likelihood, step = densities.mean() - likelihood, densities.mean(), step + 1
        order = np.argsort(-self.weights_, kind="stable")
        self.weights_: Array = self.weights_[order]
        self.means_: Array = self.means_[order]
        self.covariances_: Array = self.covariances_[order]
        self.log_likelihood_ = float(likelihood)
        self._note_convergence(abs(gain) <= tol, step)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return the probability that each row came from each component."""
        return self._expect(self._input(X).T)[0].T

    def predict(self, X: Any) -> Array:
        """Return each row's most probable component."""
        return self.predict_proba(X).argmax(axis=1)

    def log_density(self, X: Any) -> Array:
        """Return the natural logarithm of the density at each row."""
        return self._expect(self._input(X).T)[1]

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean log density."""
        return float(self.log_density(X).mean())

    def bic(self, X: Any) -> float:
        """Return the Bayesian information criterion, -2 ln L + parameters ln n. The lowest marks the best model."""
        densities, (k, d) = self.log_density(X), self.means_.shape
        spreads = {"full": d * (d + 1) // 2, "diagonal": d, "spherical": 1}[self.covariance]
        return float(-2 * densities.sum() + (k * (d + spreads + 1) - 1) * np.log(len(densities)))

    def sample(self, count: int, seed: int = 0) -> tuple[Array, Array]:
        """Return random rows, and the component that each came from."""
        self._check_fitted()
        random = np.random.default_rng(check_count("seed", seed, 0))
        labels = random.choice(len(self.weights_), check_count("count", count), p=self.weights_)
        X = random.standard_normal((count, self.means_.shape[1]))
        for c, spread in enumerate(self.covariances_):
            own = labels == c
            X[own] = X[own] @ np.linalg.cholesky(spread).T if self.covariance == "full" else X[own] * np.sqrt(spread)
        return X + self.means_[labels], labels

    def _maximise(self, columns: Array, shares: Array, floor: Array) -> None:
        """Fit each component to the rows, weighted by its row of `shares`."""
        totals = shares.sum(axis=1) + 1e-14
        self.weights_, self.means_ = totals / totals.sum(), shares @ columns.T / totals[:, None]
        if self.covariance == "full":
            weighted = (
                (columns - mean[:, None]) * np.sqrt(share) for mean, share in zip(self.means_, shares, strict=True)
            )
            self.covariances_ = np.array([A @ A.T for A in weighted]) / totals[:, None, None] + np.diag(floor)
            return
        origin = self.weights_ @ self.means_
        squares = shares @ ((columns - origin[:, None]) ** 2).T / totals[:, None]
        variances = np.maximum(squares - (self.means_ - origin) ** 2, 0) + floor
        self.covariances_ = variances if self.covariance == "diagonal" else variances.mean(axis=1)

    def _expect(self, columns: Array) -> tuple[Array, Array]:
        """Return the components' shares in each example, and its log density. Examples are columns throughout."""
        try:
            with np.errstate(divide="raise", invalid="raise"):
                squares, log_determinants = self._mahalanobis(columns)
        except (np.linalg.LinAlgError, FloatingPointError):
            raise InputError("A component has collapsed on too few rows. Raise floor, or ask for fewer.") from None
        peaks = np.log(self.weights_) - (len(columns) * np.log(2 * np.pi) + log_determinants) / 2
        joint = peaks[:, None] - squares / 2
        top = joint.max(axis=0)
        joint -= top
        shares = np.exp(np.maximum(joint, -300, out=joint), out=joint)  # Numbers near underflow are slow to work with.
        totals = shares.sum(axis=0)
        return np.divide(shares, totals, out=shares), top + np.log(totals)

    def _mahalanobis(self, columns: Array) -> tuple[Array, Array]:
        """Return each example's squared distance in each component's units, and the covariances' log determinants."""
        origin = self.weights_ @ self.means_
        columns, means = columns - origin[:, None], self.means_ - origin
        if self.covariance == "full":
            roots = np.linalg.cholesky(self.covariances_)
            white = (R @ (columns - mean[:, None]) for R, mean in zip(np.linalg.inv(roots), means, strict=True))
            squares = np.array([np.einsum("ij,ij->j", Z, Z) for Z in white])
            return squares, 2 * np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        precisions = np.ones_like(means) / self.covariances_.reshape(len(means), -1)
        squares = precisions @ columns**2 - 2 * (precisions * means) @ columns
        return squares + (precisions * means**2).sum(axis=1)[:, None], -np.log(precisions).sum(axis=1)
