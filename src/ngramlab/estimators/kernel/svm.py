"""The kernel support vector machine. `smo` solves its dual problem."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError
from ngramlab.estimators.checks import (
    Array,
    Matrix,
    check_count,
    check_number,
    check_square,
    check_weights,
    dense,
    encode_labels,
)
from ngramlab.estimators.contract import Classifier
from ngramlab.estimators.kernel.kernels import KernelMethod, KernelName
from ngramlab.estimators.kernel.smo import WORKING_SET, KernelCache, Solution, solve_dual
from ngramlab.estimators.linear.classifiers import ClassWeight, class_weights
from ngramlab.runtime.progress import task
from ngramlab.runtime.threads import thread_map


@dataclass(eq=False)
class KernelSVM(KernelMethod, Classifier):
    """For each class against the rest, minimises |w|² / 2 + C Σ_i max(0, 1 - y_i (w·φ(x_i) + b)).

    The score is Σ_s `dual_coef_`[s] k(x, `support_vectors_`[s]) + `intercept_`, and `support_` numbers those rows.
    It stops when the optimality conditions hold within `tol`, or after `max_iter` steps a row. The classes share a
    cache of kernel rows, which takes at most `cache_mb` megabytes, or one working set if that is more.
    See `kernels` for the kernels.
    """

    C: float = 1.0
    kernel: KernelName = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    class_weight: ClassWeight = None
    tol: float = 1e-3
    max_iter: int = 10_000
    cache_mb: float = 600

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the examples. A `sample_weight` multiplies an example's C."""
        C, tol = check_number("C", self.C, above=True), check_number("tol", self.tol, above=True)
        max_iter = check_count("max_iter", self.max_iter)
        X = self._fit_input(X)
        X = check_square(X) if self.takes_gram else X
        classes, codes = encode_labels(y, X.shape[0])
        weights = check_weights(sample_weight, len(codes))
        if not np.bincount(codes, weights).all():
            raise InputError("Every example of one class has the weight zero. Give each class some weight.")
        costs = C * weights
        balanced_costs = costs * class_weights(self.class_weight, classes, np.bincount(codes, weights))[codes]
        # Where one class stands against several, only its own examples get a class weight.
        rest_costs = balanced_costs if len(classes) == 2 else costs
        cache = KernelCache(self._kernel(), X, check_number("cache_mb", self.cache_mb, above=True))

        def solve(positive: int) -> Solution:
            return solve_dual(cache, np.where(codes == positive, balanced_costs, -rest_costs), tol, max_iter)

        positives = [1] if len(classes) == 2 else list(range(len(classes)))
        # Several classes need most rows between them, and a cache that holds all can serve them in threads.
        in_threads = len(positives) > 1 and cache.fill() and len(codes) > 4 * WORKING_SET
        solutions = []
        with task("Training", len(positives)) as advance:
            for solution in (thread_map if in_threads else map)(solve, positives):
                solutions.append(solution)
                advance(1)
        coefficients, self.intercept_, steps, converged = map(np.array, zip(*solutions, strict=True))
        self.classes_, self.support_ = classes, np.flatnonzero(coefficients.any(axis=0))
        self.dual_coef_ = coefficients[:, self.support_]
        self.support_vectors_ = np.empty((0, X.shape[1])) if self.takes_gram else X[self.support_]
        self._note_convergence(converged.all(), steps.max(), "Lower C, standardise the columns, or raise max_iter.")
        return self

    def decision_function(self, X: Matrix) -> Array:
        """Return a score for each row and class. For two classes it is one score, positive for the second."""
        X = self._input(X)
        blocks = [dense(X[:, self.support_])] if self.takes_gram else self._kernel().blocks(X, self.support_vectors_)
        scores = np.concatenate([K @ self.dual_coef_.T.astype(K.dtype) for K in blocks]) + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores
