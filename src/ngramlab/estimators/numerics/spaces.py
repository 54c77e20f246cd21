"""The two ways in which Newton's method keeps a linear model's parameters: a weight a column, or a weight a row.

Either has the intercepts in its last row. Means and moments weigh each row by its share of the loss's curvature, so a
row of weight 2 gives the very same steps as that row twice.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from ngramlab.estimators.checks import Array, Matrix, is_sparse
from ngramlab.estimators.numerics.products import column_means, column_squares, product, transposed_product
from ngramlab.estimators.numerics.sparse_gram import shared_sums

#: Up to this many dense columns, Newton's steps are preconditioned by their whole covariance.
FEW_COLUMNS = 200
#: Up to this many rows, a wide problem may go through its Gram matrix.
GRAM_ROWS = 5000

Preconditioner: TypeAlias = Callable[[Array], Array]


class Move(NamedTuple):
    """A change of the parameters, and what it does to the scores."""

    parameters: Array
    scores: Array

    def add(self, factor: float, other: "Move") -> None:
        for own, part in zip(self, other, strict=True):
            own += factor * part


def space_for(X: Matrix, intercept_penalty: float | None, curvatures: Array) -> "ColumnSpace":
    """Return a `RowSpace` for a wide X, unless some columns are so large that they need a `ColumnSpace`'s scaling."""
    row_weights = curvatures @ np.ones(curvatures.shape[1])
    row_weights /= row_weights.mean()
    if X.shape[1] > max(X.shape[0], FEW_COLUMNS) and column_squares(X, row_weights).max() * curvatures.mean() < 1e4:
        return RowSpace(X, intercept_penalty, row_weights, curvatures.shape[1])
    return ColumnSpace(X, intercept_penalty, row_weights)


class ColumnSpace:
    """The parameters are the weights themselves. `row_weights` have the mean 1.

    With a free intercept, centring X changes only the rounding, and takes away the Hessian's largest eigenvalue. A
    sparse X is left as it is, and its products are centred.
    """

    def __init__(self, X: Matrix, intercept_penalty: float | None, row_weights: Array) -> None:
        self.size, self.row_weights = X.shape[1], row_weights
        self.has_intercept, self.intercept_penalty = intercept_penalty is not None, intercept_penalty or 0
        is_centred = intercept_penalty == 0
        self.centres_products = is_centred and is_sparse(X)
        self.mean = column_means(X, row_weights) if is_centred else np.zeros(self.size)
        if is_centred and not is_sparse(X):
            self.mean = self.mean.astype(X.dtype)
            X = X - self.mean
        self.X = X

    def move(self, parameters: Array) -> Move:
        scores = self._scores(parameters[:-1])
        if self.centres_products:
            scores = scores - column_means(scores, self.row_weights).astype(scores.dtype)
        return Move(parameters, scores + parameters[-1])

    def gradient(self, parameters: Array, slopes: Array) -> Array:
        """Return the objective's gradient, given the loss's derivatives by the scores."""
        out = np.zeros_like(parameters)
        np.add(self._loss_gradient(self._summing_to_zero(slopes)), parameters[:-1], out=out[:-1])
        if self.has_intercept:
            out[-1] = np.einsum("ij->j", slopes) + self.intercept_penalty * parameters[-1]
        return out

    def penalty_gradient(self, parameters: Array) -> Array:
        return np.vstack([parameters[:-1], self.intercept_penalty * parameters[-1]])

    def dot(self, gradient: Array, move: Move) -> float:
        return float(np.vdot(gradient, move.parameters))

    def weights(self, parameters: Array) -> tuple[Array, Array]:
        """Return the weights and intercepts for the columns as they were given."""
        return parameters[:-1], parameters[-1] - self.mean.astype(float) @ parameters[:-1]

    def preconditioner(self, curvature: float) -> Preconditioner:
        """Return a function that multiplies a gradient by an approximate inverse of the Hessian.

        The approximation gives every row the loss's mean `curvature`, times its row weight.
        """
        hessian = curvature * self.moments
        if hessian.ndim == 1:
            # Only the diagonal is known. Most eigenvalues of a wide problem equal the weights' penalty, 1, which
            # scaling would spoil. So only columns whose curvature exceeds 100 are scaled, down to 100.
            diagonal = np.append(np.maximum(hessian[:-1] / 100, 1), hessian[-1] + self.intercept_penalty)
            scales = (1 / diagonal[:, None]).astype(self.X.dtype)
            return lambda gradient: scales * gradient
        diagonal = hessian.diagonal() + np.append(np.ones(self.size), self.intercept_penalty)
        scale = diagonal[:, None] ** -0.5
        correlations = hessian * scale * scale.T
        np.fill_diagonal(correlations, 1 + 1e-12)
        inverse = scale * np.linalg.inv(correlations) * scale.T
        return lambda gradient: (inverse @ gradient).astype(gradient.dtype, copy=False)

    @cached_property
    def moments(self) -> Array:
        """[X 1]'[X 1] for a few dense columns, and otherwise its diagonal."""
        rows = self.X.shape[0]
        if is_sparse(self.X) or self.size > FEW_COLUMNS:
            squares = column_squares(self.X, self.row_weights)
            return np.append(squares - rows * self.mean**2 if self.centres_products else squares, rows)
        X = self.X.astype(float, copy=False)
        scaled = X if np.ptp(self.row_weights) == 0 else X * np.sqrt(self.row_weights)[:, None]
        moments = np.full((self.size + 1, self.size + 1), float(rows))
        moments[:-1, :-1] = scaled.T @ scaled
        moments[-1, :-1] = moments[:-1, -1] = self.row_weights @ X if self.intercept_penalty else 0
        return moments

    def _summing_to_zero(self, slopes: Array) -> Array:
        """Return slopes whose product with X is that of the given ones with X centred."""
        if not self.centres_products:
            return slopes
        return slopes - np.outer(self.row_weights, column_means(slopes)).astype(slopes.dtype)

    def _scores(self, weights: Array) -> Array:
        return product(self.X, weights)

    def _loss_gradient(self, slopes: Array) -> Array:
        return transposed_product(self.X, slopes)


class RowSpace(ColumnSpace):
    """The parameters are A, with a row for each row of X. The weights are X'A, a form that they have at the minimum.

    A gradient G likewise stands for X'G.
    """

    def __init__(self, X: Matrix, intercept_penalty: float | None, row_weights: Array, outputs: int) -> None:
        super().__init__(X, intercept_penalty, row_weights)
        X, self.size = self.X, self.X.shape[0]
        self.moments = np.append(np.zeros(self.size), self.size)
        # Forming the Gram matrix costs as much as a product of X with rows / 64 columns. An entry of it is then
        # ten times as quick to use as an entry of X.
        self.gram = None
        if self.size <= min(GRAM_ROWS, 100 * max(outputs, 8)) and self.size**2 <= 10 * X.size:
            self.gram = shared_sums(X, X, minimum=False) if is_sparse(X) else X @ X.T

    def dot(self, gradient: Array, move: Move) -> float:
        intercepts = move.parameters[-1]
        return float(np.vdot(gradient[:-1], move.scores - intercepts) + gradient[-1] @ intercepts)

    def weights(self, parameters: Array) -> tuple[Array, Array]:
        by_column = transposed_product(self.X, self._summing_to_zero(parameters[:-1]))
        return super().weights(np.vstack([by_column, parameters[-1]]))

    def _scores(self, weights: Array) -> Array:
        return product(self.X, transposed_product(self.X, weights)) if self.gram is None else self.gram @ weights

    def _loss_gradient(self, slopes: Array) -> Array:
        return slopes
