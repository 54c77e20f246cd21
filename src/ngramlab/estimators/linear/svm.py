"""The linear support vector machine: one class against the rest, with the squared hinge loss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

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
from ngramlab.estimators.linear.dual_descent import descend
from ngramlab.estimators.linear.sgd import SGD
from ngramlab.estimators.numerics.lanes import NARROW, WIDE, aligned_zeros
from ngramlab.estimators.numerics.newton import Loss, Solution, newton
from ngramlab.estimators.numerics.products import product, squared_lengths, transposed_product
from ngramlab.estimators.numerics.spaces import FEW_COLUMNS
from ngramlab.runtime.progress import task
from ngramlab.runtime.threads import thread_map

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
    class_scaling: Any = None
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
        X = self._fit_input(X)
        classes, codes = encode_labels(y, X.shape[0])
        folds = check_folds(folds, len(codes))
        weights = check_weights(sample_weight, len(codes))
        fits = np.array([weights, *(weights * np.bincount(train, minlength=len(codes)) for train, _ in folds)])
        problems = _Problems(self, X, codes, classes, fits)
        W, b = np.empty((problems.X.shape[1], problems.outputs), X.dtype), np.empty(problems.outputs)
        held_out = [np.empty((len(test), problems.outputs)) for _, test in folds]

        def solve(block: Array) -> tuple[int, bool]:
            solution = problems.solve(block)
            for fit in np.unique(block[:, 0]):
                found = np.flatnonzero(block[:, 0] == fit)
                lanes, outputs = slice(found[0], found[-1] + 1), slice(block[found[0], 1], block[found[-1], 1] + 1)
                if fit == 0:
                    W[:, outputs], b[outputs] = solution.weights[:, lanes], solution.intercepts[lanes]
                else:
                    scores = product(problems.X, solution.weights, folds[fit - 1][1]) + solution.intercepts
                    held_out[fit - 1][:, outputs] = scores[:, lanes]
            return solution.steps, solution.converged

        blocks, endings = list(problems.blocks()), []
        with task("Training", len(blocks)) as advance:
            for ending in thread_map(solve, blocks) if problems.dual else map(solve, blocks):
                endings.append(ending)
                advance(1)
        self.classes_, self.intercept_ = classes, b
        self.coef_ = (W if problems.X is X else transposed_product(X, W)).T
        epochs, converged = zip(*endings, strict=True)
        self._note_convergence(all(converged), max(epochs), "Lower C, standardise the columns, or raise max_iter.")
        scores = np.concatenate([np.empty((0, problems.outputs)), *held_out])
        return scores[:, 0] if problems.outputs == 1 else scores


class _Problems:
    """The two-class problems of one call: a (fit, output) pair for each row of `fits`, which weighs the rows of X."""

    def __init__(self, svm: LinearSVM, X: Matrix, codes: Array, classes: Array, fits: Array):
        check_number("C", svm.C, above=True)
        check_number("tol", svm.tol)
        check_count("max_iter", svm.max_iter)
        check_count("seed", svm.seed, 0)
        check_choice("kernel", svm.kernel, ("linear", "precomputed"))
        self.svm, self.codes, self.classes, self.fits = svm, codes, classes, fits
        self.outputs = 1 if len(classes) == 2 else len(classes)
        scaled, (n, d) = svm.class_scaling is not None, X.shape
        if svm.takes_gram + scaled + (svm.solver is not None) > 1:
            raise UsageError("class_scaling, a solver and a precomputed kernel exclude each other. Give one at most.")
        plain = not (svm.takes_gram or scaled or svm.solver)
        # The dual needs sweeps in proportion to C |x|², unless there are columns enough to tell the rows apart.
        few = d <= FEW_COLUMNS and not is_sparse(X)
        self.dual = svm.solver is None and not (plain and d <= n and (few or svm.C * squared_lengths(X).mean() > 10))
        # The Gram matrix costs n²d at full speed once, where each sweep costs nd for each block, bound by memory.
        through_gram = plain and not is_sparse(X) and n < d and n <= 1000 + 200 * self.outputs * len(fits)
        self.X = check_square(X) if svm.takes_gram else X @ X.T if through_gram else X
        self.is_gram = svm.takes_gram or through_gram
        if isinstance(svm.class_scaling, str):
            check_choice("class_scaling", svm.class_scaling, ("naive_bayes",))
            check_number("smoothing", svm.smoothing, above=True)
            self.totals = transposed_product(X, fits.T, presence=True)
        elif scaled:
            self.given_scales = check_matrix(svm.class_scaling, float32=True)
            if self.given_scales.shape != (self.outputs, d):
                raise InputError(f"class_scaling has shape {self.given_scales.shape}. Give {(self.outputs, d)}.")

    def blocks(self) -> Iterator[Array]:
        """Yield the problems that are solved together. The cut does not depend on the number of threads."""
        pairs = np.argwhere(np.ones((len(self.fits), self.outputs)))
        if not self.dual:
            yield from np.split(pairs, len(self.fits))
            return
        # The fit that is kept has blocks of its own, so that it does not depend on the folds.
        for group in (pairs[: self.outputs], pairs[self.outputs :]):
            if len(group):
                count = 1 if len(group) <= len(NARROW) else max(2, -(-len(group) // len(WIDE)))
                yield from np.array_split(group, count)

    def solve(self, block: Array) -> Solution:
        """Solve some (fit, output) pairs. Spare lanes have no rows, and so stay at zero."""
        svm = self.svm
        lanes = len(block) if not self.dual else len(NARROW if len(block) <= len(NARROW) else WIDE)
        signed_costs, members = np.zeros((2, len(self.codes), lanes))
        for lane, (fit, output) in enumerate(block):
            own, weights = self.codes == (1 if self.outputs == 1 else output), self.fits[fit]
            balance = class_weights(svm.class_weight, self.classes, np.bincount(self.codes, weights))[self.codes]
            signed_costs[:, lane] = svm.C * weights * np.where(own, balance, -balance if self.outputs == 1 else -1)
            members[:, lane] = own * weights
        if not self.dual:
            return self._primal(signed_costs)
        return descend(
            self.X,
            signed_costs,
            None if svm.class_scaling is None else self._squared_scales(block, members),
            is_gram=self.is_gram,
            intercept=svm.fit_intercept,
            tol=svm.tol if block[0, 0] == 0 else max(svm.tol, HELD_OUT_TOL),
            max_iter=svm.max_iter,
            seed=svm.seed,
        )

    def _squared_scales(self, block: Array, members: Array) -> Array:
        scales = aligned_zeros((self.X.shape[1], members.shape[1]), self.X.dtype)
        if not isinstance(self.svm.class_scaling, str):
            scales[:, : len(block)] = self.given_scales[block[:, 1]].T ** 2
            return scales
        p = transposed_product(self.X, members, presence=True)
        # Multiplying by a matrix of zeros and ones is the quickest way to give each lane its fit's totals.
        choice = np.zeros((len(self.fits), members.shape[1]), p.dtype)
        choice[block[:, 0], np.arange(len(block))] = 1
        q = np.matmul(self.totals, choice, out=scales)
        np.maximum(np.subtract(q, p, out=q), 0, out=q)
        p += self.svm.smoothing
        q += self.svm.smoothing
        p *= (q.sum(axis=0, dtype=float) / p.sum(axis=0, dtype=float)).astype(p.dtype)
        return np.abs(np.log(np.divide(p, q, out=q), out=q), out=q)

    def _primal(self, signed_costs: Array) -> Solution:
        svm, signs, costs = self.svm, np.sign(signed_costs), np.abs(signed_costs)

        def loss(scores: Array, rows: Any = slice(None)) -> Loss:
            shortfall = np.maximum(1 - signs[rows] * scores, 0)
            curvatures = 2 * costs[rows] * (shortfall > 0)
            pull = curvatures * shortfall
            return Loss(
                float(np.vdot(pull, shortfall)) / 2, -signs[rows] * pull, curvatures, lambda change: curvatures * change
            )

        if svm.solver is None:
            penalty = 1.0 if svm.fit_intercept else None
            return newton(self.X, loss, self.outputs, penalty, svm.tol / 1000, svm.max_iter)
        W, b, svm.loss_curve_ = svm.solver.minimise_linear(
            self.X, lambda scores, rows: loss(scores, rows)[:2], self.outputs, 1, 2 * costs.mean(), svm.fit_intercept
        )
        return Solution(W, b, 0, True)
