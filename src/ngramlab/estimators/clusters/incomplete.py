"""Learning from rows with missing values (NaN), through Gaussian mixtures.

One density serves every pattern of gaps, where a separate model for each would need 2^columns of them. Both
estimators assume that whether a value is missing does not depend on the value itself.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix, check_count, encode_labels
from ngramlab.estimators.clusters.mixtures import GaussianMixture
from ngramlab.estimators.contract import Classifier, Transformer
from ngramlab.estimators.inference.probability import log_softmax


@dataclass(eq=False)
class Imputer(Transformer):
    """Fills each NaN with its expected value under `mixture_`, so that any estimator can follow it in a chain."""

    accepts_missing = True

    n_components: int = 1
    covariance: str = "full"
    seed: int = 0

    def fit(self, X: Matrix, y: object = None) -> Self:
        self.mixture_ = GaussianMixture(self.n_components, self.covariance, seed=self.seed).fit(self._fit_input(X))
        return self

    def transform(self, X: Matrix) -> Array:
        X = self._input(X)
        return self.mixture_.impute(X)


@dataclass(eq=False)
class MixtureClassifier(Classifier):
    """Bayes' rule over a Gaussian mixture for each class, in `mixtures_`. Missing values are integrated out.

    With one component this is quadratic discriminant analysis, and with `covariance="diagonal"` too, naive Bayes.
    """

    accepts_missing = True

    n_components: int = 1
    covariance: str = "full"
    floor: float = 1e-6
    seed: int = 0

    def fit(self, X: Matrix, y: ArrayLike) -> Self:
        X = self._fit_input(X)
        classes, codes = encode_labels(y, len(X))
        sizes, needed = np.bincount(codes), max(check_count("n_components", self.n_components), 2)
        if sizes.min() < needed:
            smallest = classes[sizes.argmin()].item()
            raise InputError(f"Class {smallest!r} has too few rows to have a density. Give it {needed} or more.")
        self.mixtures_ = [
            GaussianMixture(self.n_components, self.covariance, self.floor, seed=self.seed).fit(X[codes == code])
            for code in range(len(classes))
        ]
        self.classes_, self.priors_ = classes, sizes / len(X)
        return self

    def predict_proba(self, X: Matrix) -> Array:
        """Return each class's probability, given the values that each row has."""
        X = self._input(X)
        log_likelihoods = np.column_stack([mixture.log_density(X) for mixture in self.mixtures_])
        return np.exp(log_softmax(log_likelihoods + np.log(self.priors_)))
