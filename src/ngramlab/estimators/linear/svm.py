"""The linear support vector machine: one class against the rest, with the squared hinge loss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import (
    Array,
    Matrix,
    check_choice,
    check_count,
    check_folds,
    check_matrix,
    check_number,
    check_square,
    check_weights,
    encode_labels,
    is_sparse,
)
from ngramlab.estimators.linear.classifiers import ClassWeight, LinearClassifier, class_weights
from ngramlab.estimators.linear.dual_descent import Descent
from ngramlab.estimators.linear.one_against_rest import Fit, OneAgainstRest, Solved
from ngramlab.estimators.linear.sgd import SGD
from ngramlab.estimators.numerics.newton import Loss, Solution, newton
from ngramlab.estimators.numerics.products import product, squared_lengths, transposed_product
from ngramlab.estimators.numerics.spaces import FEW_COLUMNS

#: Held-out scores only set a temperature or rank settings, so their fits may stop at this tolerance.
HELD_OUT_TOL = 0.1


@dataclass(eq=False)
class LinearSVM(LinearClassifier):
    """For each class, minimises (|w|² + b²) / 2 + C Σ_i max(0, 1 - y_i (w·x_i + b))², with y = 1 for it and else -1.

    - `class_weight="balanced"` weighs a class's own rows in inverse proportion to their number.
    - `class_scaling="naive_bayes"` scales feature j, for each class, by √|ln(p_j / q_j)|. There p and q are the
      feature's share of the non-zero entries in the class and in the rest, each count raised by `smoothing`. An array
      shaped like `coef_` gives the scales directly. Either way they are folded into `coef_`.
    - `kernel="precomputed"` takes Gram matrices in place of X: rows to score against training rows.

    Dual coordinate descent stops when every margin is within `tol` of its optimality condition. Dense data with few
    rows goes through its Gram matrix. Few columns, or long rows that outnumber the columns, go to Newton's method.
    A `solver` replaces them all.
    """

    C: float = 1.0
    class_weight: ClassWeight = None
    class_scaling: str | ArrayLike | None = None
    smoothing: float = 1.0
    fit_intercept: bool = True
    kernel: str = "linear"
    tol: float = 0.01
    max_iter: int = 1000
    solver: SGD | None = None
    seed: int = 0

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn `coef_` and `intercept_`. A row of weight zero is left out, at no cost."""
        self.fit_held_out(X, y, (), sample_weight)
        return self

    def fit_held_out(
        self, X: Matrix, y: ArrayLike, folds: Sequence[tuple[Array, Array]], sample_weight: ArrayLike | None = None
    ) -> Array:
        """Fit as `fit` does, and return the decision values of rows from models that did not see them.

        `folds` holds pairs of training and held-out row numbers, as `k_fold` gives them; one pair will do. The result
        has the held-out rows of the first pair, then those of the second, and so on. Class weights and scales are
        learned anew for each pair, and no part of X is copied.
        """
        self._check_settings()
        X = self._fit_input(X)
        classes, codes = encode_labels(y, X.shape[0])
        folds = check_folds(folds, len(codes))
        weights = check_weights(sample_weight, len(codes))
        fits = [self._fit_of(classes, codes, weights, self.tol)]
        for train, _ in folds:
            kept = weights * np.bincount(train, minlength=len(codes))
            fits.append(self._fit_of(classes, codes, kept, max(self.tol, HELD_OUT_TOL)))
        members = [np.flatnonzero(codes == code) for code in ([1] if len(classes) == 2 else range(len(classes)))]
        outputs = len(members)

        data = self._data(X, outputs * len(fits))
        if self._suits_the_dual(X):
            solutions = self._dual(data, self.takes_gram or data is not X, members, fits)
        else:  # The fit that is kept comes last, so that `loss_curve_` is its own.
            solutions = (Solved(f, slice(None), self._primal(X, members, fits[f])) for f in reversed(range(len(fits))))
        W, b = np.empty((data.shape[1], outputs), X.dtype), np.empty(outputs)
        held_out = [np.empty((len(test), outputs)) for _, test in folds]
        steps, converged = 0, True
        for fit, columns, solution in solutions:
            steps, converged = max(steps, solution.steps), converged and solution.converged
            if fit == 0:
                W[:, columns], b[columns] = solution.weights, solution.intercepts
            else:
                test = folds[fit - 1][1]
                held_out[fit - 1][:, columns] = product(data, solution.weights, test) + solution.intercepts

        self.classes_, self.intercept_ = classes, b
        self.coef_ = (W if self.takes_gram or data is X else transposed_product(X, W)).T
        self._note_convergence(converged, steps, "Lower C, standardise the columns, or raise max_iter.")
        scores = np.concatenate([np.empty((0, outputs)), *held_out])
        return scores[:, 0] if outputs == 1 else scores

    def _check_settings(self) -> None:
        check_number("C", self.C, above=True)
        check_number("tol", self.tol)
        check_count("max_iter", self.max_iter)
        check_count("seed", self.seed, 0)
        check_choice("kernel", self.kernel, ("linear", "precomputed"))
        if self.takes_gram + (self.class_scaling is not None) + (self.solver is not None) > 1:
            raise UsageError("class_scaling, a solver and a precomputed kernel exclude each other. Give one at most.")

    def _fit_of(self, classes: Array, codes: Array, weights: Array, tol: float) -> Fit:
        """Return the costs for rows of these weights. Beyond two classes, only a class's own rows get its weight."""
        costs = self.C * class_weights(self.class_weight, classes, np.bincount(codes, weights))
        if len(classes) == 2:
            return Fit(weights, own_costs=costs[1:], rest_costs=costs[:1], tol=tol)
        return Fit(weights, own_costs=costs, rest_costs=np.full(len(classes), self.C), tol=tol)

    def _data(self, X: Matrix, problems: int) -> Matrix:
        """Return the matrix to solve on: X or, if it is dense with few rows and many columns, its Gram matrix.

        A sweep then reads n numbers a row in place of d. The more two-class `problems` there are to solve,
        the sooner that saving repays forming the Gram matrix.
        """
        if self.takes_gram:
            return check_square(X)
        n, d = X.shape
        is_plain = self.class_scaling is None and self.solver is None and not is_sparse(X)
        return X @ X.T if is_plain and n < d and n <= 1000 + 200 * problems else X

    def _suits_the_dual(self, X: Matrix) -> bool:
        """Tell whether to use dual coordinate descent, and not Newton's method or the `solver`.

        The dual needs sweeps in proportion to C |x|², unless there are more columns than rows.
        """
        n, d = X.shape
        if self.solver is not None:
            return False
        if self.takes_gram or self.class_scaling is not None or d > n:
            return True
        return (is_sparse(X) or d > FEW_COLUMNS) and self.C * squared_lengths(X).mean() <= 10

    def _dual(self, data: Matrix, is_gram: bool, members: list[Array], fits: list[Fit]) -> Iterator[Solved]:
        freedom = 1.0 if self.fit_intercept else 0.0
        descent = Descent(is_gram=is_gram, intercept_freedom=freedom, max_iter=self.max_iter, seed=self.seed)
        scales, smoothing = None, None
        if isinstance(self.class_scaling, str):
            check_choice("class_scaling", self.class_scaling, ("naive_bayes",))
            smoothing = check_number("smoothing", self.smoothing, above=True)
        elif self.class_scaling is not None:
            scales, shape = check_matrix(self.class_scaling, float32=True), (len(members), data.shape[1])
            if scales.shape != shape:
                raise InputError(f"class_scaling has shape {scales.shape}. Give {shape}.")
        return OneAgainstRest(data, members, fits, descent, scales, smoothing).solve()

    def _primal(self, X: Matrix, members: list[Array], fit: Fit) -> Solution:
        """Solve one fit for all outputs, by Newton's method or by the `solver`, which also sets `loss_curve_`."""
        signed_costs = np.column_stack([fit.signed_costs(output, rows) for output, rows in enumerate(members)])
        signs, costs = np.sign(signed_costs), np.abs(signed_costs)

        def loss(scores: Array, rows: Array | slice = slice(None)) -> Loss:
            shortfall = np.maximum(1 - signs[rows] * scores, 0)
            curvatures = 2 * costs[rows] * (shortfall > 0)
            pull = curvatures * shortfall
            value = float(np.vdot(pull, shortfall)) / 2
            return Loss(value, -signs[rows] * pull, curvatures, lambda change: curvatures * change)

        if self.solver is None:
            penalty = 1.0 if self.fit_intercept else None
            return newton(X, loss, len(members), penalty, self.tol / 1000, self.max_iter)
        W, b, self.loss_curve_ = self.solver.minimise_linear(
            X, lambda scores, rows: loss(scores, rows)[:2], len(members), 1, 2 * costs.mean(), self.fit_intercept
        )
        return Solution(W, b, 0, True)
