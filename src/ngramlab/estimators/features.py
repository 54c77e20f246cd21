"""Columns made from columns: powers and products, and z-scores."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, Matrix, check_count
from ngramlab.estimators.contract import Transformer
from ngramlab.estimators.numerics.products import column_means
from ngramlab.estimators.numerics.scatter import centred_blocks

MAX_TERMS = 100_000


@dataclass(eq=False)
class PolynomialFeatures(Transformer):
    """Every product of 1 to `degree` columns, lowest degree first. The constant is left to the model's intercept."""

    degree: int = 2

    def fit(self, X: Matrix, y: ArrayLike | None = None) -> Self:
        columns = self._fit_input(X).shape[1]
        terms = math.comb(columns + check_count("degree", self.degree), columns) - 1
        if terms > MAX_TERMS:
            raise UsageError(
                f"Degree {self.degree} on {columns} columns makes more than {MAX_TERMS:,} terms. Lower the degree."
            )
        # Each term is an earlier one (or -1, the constant) times one column.
        index: dict[tuple[int, ...], int] = {(): -1}
        steps: list[tuple[int, int]] = []
        for degree in range(1, self.degree + 1):
            for term in combinations_with_replacement(range(columns), degree):
                index[term] = len(steps)
                steps.append((index[term[:-1]], term[-1]))
        self.steps_ = np.array(steps)
        return self

    def transform(self, X: Matrix) -> Array:
        columns = np.ascontiguousarray(self._input(X).T)
        terms = np.ones((len(self.steps_) + 1, columns.shape[1]))
        try:
            with np.errstate(over="raise"):
                for t, (earlier, column) in enumerate(self.steps_.tolist()):
                    np.multiply(terms[earlier], columns[column], out=terms[t])
        except FloatingPointError:
            raise InputError(f"Powers of degree {self.degree} overflow. Standardise the columns first.") from None
        return terms[:-1].T

    def names(self, columns: Sequence[str]) -> list[str]:
        """Return each term's name, such as "x^2 y", given the names of the input columns."""
        self._check_fitted()
        terms: list[list[int]] = []
        for earlier, column in self.steps_.tolist():
            terms.append([*(terms[earlier] if earlier >= 0 else []), column])
        powers = (Counter(term).items() for term in terms)
        return [" ".join(columns[j] if n == 1 else f"{columns[j]}^{n}" for j, n in term) for term in powers]

    def _names_out(self, names: list[str]) -> list[str]:
        return self.names(names)


@dataclass(eq=False)
class Standardiser(Transformer):
    """Z-scores: each column less its mean, over its standard deviation. A constant column is only centred."""

    keeps_float32 = True

    def fit(self, X: Matrix, y: ArrayLike | None = None) -> Self:
        X = self._fit_input(X)
        self.mean_ = column_means(X)
        squares = sum(np.einsum("ij,ij->j", A, A, dtype=float) for _, A in centred_blocks(X, self.mean_))
        deviation = np.sqrt(squares / len(X))
        # The mean of equal values is rounded, which gives them a deviation.
        doubtful = np.flatnonzero(deviation < 1e-6 * np.abs(self.mean_))
        deviation[doubtful] *= np.ptp(X[:, doubtful], axis=0) > 0
        self.scale_ = np.where(deviation > 0, deviation, 1.0)
        return self

    def transform(self, X: Matrix) -> Array:
        X = self._input(X)
        Z, scale = np.empty_like(X), self.scale_.astype(X.dtype)
        for rows, centred in centred_blocks(X, self.mean_):
            np.divide(centred, scale, out=Z[rows])
        return Z

    def inverse_transform(self, Z: Matrix) -> Array:
        return self._input(Z) * self.scale_ + self.mean_
