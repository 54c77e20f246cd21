"""Gaussian mixtures, by expectation-maximisation (EM) from a k-means start.

A density answers many questions: which cluster a row is in, how unusual it is, and what it most likely was before
values were lost or noise was added.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, ColumnError, Matrix, check_choice, check_count, check_number
from ngramlab.estimators.clusters.kmeans import KMeans
from ngramlab.estimators.contract import Estimator
from ngramlab.estimators.inference.gaps import complete


@dataclass(eq=False)
class GaussianMixture(Estimator):
    """The density Σ_c `weights_`[c] N(x | `means_`[c], `covariances_`[c]), with the heaviest component first.

    `covariance` is "full" (a matrix a component), "diagonal" (a variance a column) or "spherical" (one variance). Each
    variance is raised by `floor` times that of its column, so that no component can collapse on a point. EM starts
    from the best of `n_init` k-means runs, and stops when the mean log-likelihood gains less than `tol`.

    A NaN is a missing value, which is integrated out, in fitting and afterwards.
    """

    role = "density_estimator"
    accepts_missing = True

    n_components: int = 1
    covariance: str = "full"
    floor: float = 1e-6
    n_init: int = 4
    max_iter: int = 500
    tol: float = 1e-3
    seed: int = 0

    def fit(self, X: Matrix, y: object = None) -> Self:
        check_choice("covariance", self.covariance, ("full", "diagonal", "spherical"))
        k, tol = check_count("n_components", self.n_components), check_number("tol", self.tol)
        max_iter = check_count("max_iter", self.max_iter)
        X = self._fit_input(X, min_rows=max(k, 2))
        has_gaps = bool(np.isnan(X).any())
        filled = _filled_with_means(X) if has_gaps else X
        variances = np.where(np.ptp(filled, axis=0) > 0, filled.var(axis=0), 0)
        floor = check_number("floor", self.floor) * np.where(variances > 0, variances, variances.mean() or 1)
        labels = KMeans(k, self.n_init, seed=self.seed).fit_predict(filled)
        responsibilities = (np.arange(k)[:, None] == labels).astype(float)
        columns = np.ascontiguousarray(filled.T)
        likelihood, gain, steps = -np.inf, np.inf, 0
        while abs(gain) > tol and steps < max_iter:
            if has_gaps and steps > 0:
                self._maximise_with_gaps(X, responsibilities, floor)
            else:
                self._maximise(columns, responsibilities, floor)
            responsibilities, densities = self._expect(X if has_gaps else columns.T)
            gain, likelihood = densities.mean() - likelihood, densities.mean()
            steps += 1
        order = np.argsort(-self.weights_, kind="stable")
        self.weights_: Array = self.weights_[order]
        self.means_: Array = self.means_[order]
        self.covariances_: Array = self.covariances_[order]
        self.log_likelihood_ = float(likelihood)
        self._note_convergence(abs(gain) <= tol, steps)
        return self

    def fit_predict(self, X: Matrix, y: object = None) -> Array:
        """Fit the rows, and return each one's most probable component."""
        return self.fit(X).predict(X)

    def predict_proba(self, X: Matrix) -> Array:
        """Return the probability that each row came from each component."""
        return self._expect(self._input(X))[0].T

    def predict(self, X: Matrix) -> Array:
        """Return each row's most probable component."""
        return self.predict_proba(X).argmax(axis=1)

    def log_density(self, X: Matrix) -> Array:
        """Return the natural logarithm of the density at each row."""
        return self._expect(self._input(X))[1]

    def score(self, X: Matrix, y: object = None) -> float:
        """Return the mean log density."""
        return float(self.log_density(X).mean())

    def anomaly_score(self, X: Matrix) -> Array:
        """Return how surprising each row is: minus its log density. Compare rows that lack the same columns."""
        return -self.log_density(X)

    def impute(self, X: Matrix) -> Array:
        """Return the rows with each NaN replaced by its expected value, given the rest of its row."""
        X = self._input(X)
        rows, log_densities = self._complete(X, self.full_covariances())
        responsibilities, _ = self._posterior(log_densities)
        return np.where(np.isnan(X), np.einsum("ci,cij->ij", responsibilities, rows), X)

    def denoise(self, X: Matrix, noise_std: float) -> Array:
        """Return the expected clean row behind each row, to which normal noise of this deviation was added.

        Fit the mixture to clean rows. Within a component the answer is μ + Σ (Σ + σ²I)⁻¹ (x - μ).
        """
        X, clean = self._input(X), self.full_covariances()
        noisy = clean + check_number("noise_std", noise_std) ** 2 * np.eye(X.shape[1])
        rows, log_densities = self._complete(X, noisy)
        responsibilities, _ = self._posterior(log_densities)
        means = self.means_[:, None]
        expected = means + (rows - means) @ np.linalg.solve(noisy, clean)
        return np.einsum("ci,cij->ij", responsibilities, expected)

    def full_covariances(self) -> Array:
        """Return each component's covariance as a matrix, whatever its form."""
        self._check_fitted()
        if self.covariance == "full":
            return self.covariances_
        return self.covariances_.reshape(len(self.means_), 1, -1) * np.eye(self.means_.shape[1])

    def bic(self, X: Matrix) -> float:
        """Return the Bayesian information criterion, -2 ln L + parameters ln n. The lowest marks the best model."""
        densities = self.log_density(X)
        k, d = self.means_.shape
        spreads = {"full": d * (d + 1) // 2, "diagonal": d, "spherical": 1}[self.covariance]
        return float(-2 * densities.sum() + (k * (d + spreads + 1) - 1) * np.log(len(densities)))

    def sample(self, count: int, seed: int = 0) -> tuple[Array, Array]:
        """Return random rows, and the component that each came from."""
        self._check_fitted()
        random = np.random.default_rng(check_count("seed", seed, 0))
        labels = random.choice(len(self.weights_), check_count("count", count), p=self.weights_)
        X = random.standard_normal((count, self.means_.shape[1]))
        for c, covariance in enumerate(self.full_covariances()):
            X[labels == c] @= np.linalg.cholesky(covariance).T
        return X + self.means_[labels], labels

    def _maximise(self, columns: Array, responsibilities: Array, floor: Array) -> None:
        """The M step: fit each component to the rows, weighted by its `responsibilities`. `columns` is X transposed."""
        totals = responsibilities.sum(axis=1) + 1e-14
        self.weights_, self.means_ = totals / totals.sum(), responsibilities @ columns.T / totals[:, None]
        if self.covariance == "full":
            weighted = (
                (columns - mean[:, None]) * np.sqrt(responsibility)
                for mean, responsibility in zip(self.means_, responsibilities, strict=True)
            )
            self.covariances_ = np.array([A @ A.T for A in weighted]) / totals[:, None, None] + np.diag(floor)
            return
        origin = self.weights_ @ self.means_
        squares = responsibilities @ ((columns - origin[:, None]) ** 2).T / totals[:, None]
        variances = np.maximum(squares - (self.means_ - origin) ** 2, 0) + floor
        self.covariances_ = variances if self.covariance == "diagonal" else variances.mean(axis=1)

    def _maximise_with_gaps(self, X: Array, responsibilities: Array, floor: Array) -> None:
        """The M step with missing values: each component imputes them, and adds their conditional covariance."""
        totals = responsibilities.sum(axis=1) + 1e-14
        covariances = self.full_covariances().copy()
        for c, responsibility in enumerate(responsibilities):
            completion = complete(X, self.means_[c], covariances[c], responsibility)
            self.means_[c] = responsibility @ completion.rows / totals[c]
            weighted = (completion.rows - self.means_[c]) * np.sqrt(responsibility)[:, None]
            covariances[c] = (weighted.T @ weighted + completion.uncertainty) / totals[c] + np.diag(floor)
        variances = covariances.diagonal(axis1=1, axis2=2)
        forms = {"full": covariances, "diagonal": variances, "spherical": variances.mean(axis=1)}
        self.weights_, self.covariances_ = totals / totals.sum(), forms[self.covariance]

    def _expect(self, X: Array) -> tuple[Array, Array]:
        """The E step: return the responsibilities P(component | row), with a row a component, and each log density."""
        if np.isnan(X).any():
            _, log_densities = self._complete(X, self.full_covariances())
            return self._posterior(log_densities)
        with _refusing_a_collapse():
            squares, log_determinants = self._mahalanobis(X.T)
        squares += (X.shape[1] * np.log(2 * np.pi) + log_determinants)[:, None]
        return self._posterior(-0.5 * squares)

    def _posterior(self, log_densities: Array) -> tuple[Array, Array]:
        """Return the responsibilities, by Bayes' rule on the components' log densities, and each row's log density."""
        joint = log_densities + np.log(self.weights_)[:, None]
        highest = joint.max(axis=0)
        joint -= highest
        np.maximum(joint, -300, out=joint)  # Numbers near underflow are slow to work with.
        responsibilities = np.exp(joint, out=joint)
        totals = responsibilities.sum(axis=0)
        responsibilities /= totals
        return responsibilities, highest + np.log(totals)

    def _complete(self, X: Array, covariances: Array) -> tuple[Array, Array]:
        """Return, for each component, the rows as it fills them in and its log density at their seen values."""
        with _refusing_a_collapse():
            found = [complete(X, mean, covariance) for mean, covariance in zip(self.means_, covariances, strict=True)]
        return np.array([one.rows for one in found]), np.array([one.log_densities for one in found])

    def _mahalanobis(self, columns: Array) -> tuple[Array, Array]:
        """Return the squared Mahalanobis distances, with a row a component, and the covariances' log determinants."""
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


def _filled_with_means(X: Array) -> Array:
    is_missing = np.isnan(X)
    if (is_empty := is_missing.all(axis=0)).any():
        raise ColumnError(int(is_empty.argmax()), "has no values at all. Drop it.")
    return np.where(is_missing, np.nanmean(X, axis=0), X)


@contextmanager
def _refusing_a_collapse() -> Iterator[None]:
    """Report a singular covariance inside the block as an `InputError`."""
    try:
        with np.errstate(divide="raise", invalid="raise"):
            yield
    except (np.linalg.LinAlgError, FloatingPointError):
        raise InputError("A component has collapsed on too few rows. Raise floor, or ask for fewer.") from None
