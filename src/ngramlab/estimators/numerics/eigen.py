"""The leading eigenvectors of a symmetric matrix that is known by its product with a block of vectors.

Block Lanczos is kept in place of scipy's ARPACK, since it saves over a quarter of a whole `classify train` with
kernel-pca (see the benchmark `plumbing`). A pass over the data serves a block of vectors, and a block also finds
repeated eigenvalues.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from ngramlab.estimators.checks import Array
from ngramlab.runtime.progress import log

MAX_RESTARTS = 50
_COLUMNS_AT_ONCE = 256


def leading_eigenvectors(
    times: Callable[[Array], Array], size: int, count: int, dtype: DTypeLike
) -> tuple[Array, Array]:
    """Return the `count` largest eigenvalues, largest first, and their vectors as columns.

    `times(V)` is A V, in the precision `dtype`. The search stops when each |Av - λv| is within a few digits of
    that precision. The start is fixed, so the result is too.
    """
    if size <= 5 * count + 120:  # A basis would be nearly as large as the matrix.
        starts = range(0, size, _COLUMNS_AT_ONCE)
        identity = (np.eye(size, min(_COLUMNS_AT_ONCE, size - start), -start, dtype) for start in starts)
        return all_eigenvectors(np.hstack(list(map(times, identity))), count)
    block = 4 if count <= 6 else 16
    basis = _Basis(times, size, block, min(max(24, 8 * count // block), size // block - 1) * block, dtype)
    eps = float(np.finfo(basis.Q.dtype).eps)
    next_check, restarts = count + 2 * block, 0
    while True:
        while basis.used < min(next_check, basis.capacity):
            basis.extend()
        values, vectors = all_eigenvectors(basis.T[: basis.used, : basis.used], basis.used)
        residuals = basis.residuals(vectors[:, :count])
        allowed = eps**0.65 * np.abs(values[:count]) + 4 * eps * np.abs(values).max()
        if (residuals <= allowed).all():
            break
        if basis.used == basis.capacity:
            if restarts == MAX_RESTARTS:
                log.warning("The eigenvectors did not converge, as their eigenvalues are nearly equal. Ask for more.")
                break
            kept = min(block * (2 * count // block + 2), basis.capacity - block)
            basis.restart(values[:kept], vectors[:, :kept])
            restarts += 1
        # A block gains about a digit. On a small matrix a check costs more than a block too many.
        digits_left = int(np.log10((residuals / (allowed + 1e-300)).max())) if size < 1000 else 0
        next_check = basis.used + max(1, basis.used // 8, block * (digits_left * 2 // 3))
    return values[:count], basis.combined(vectors[:, :count]).T


class _Basis:
    """Orthonormal rows Q, of which `used` have been multiplied by A and one more block is ready. T is Q A Q'."""

    def __init__(self, times: Callable[[Array], Array], size: int, block: int, capacity: int, dtype: DTypeLike) -> None:
        self._times, self._block, self._random = times, block, np.random.default_rng(0)
        self.capacity, self.used = capacity, 0
        self.Q, self.T = np.empty((capacity + block, size), dtype), np.zeros((capacity, capacity))
        start = self._random.standard_normal((block, size)).astype(dtype)
        self.Q[:block] = _orthonormal(start, self.Q[:0], self._random)

    def extend(self) -> None:
        """Multiply the ready block by A. What is new in the product becomes the next block."""
        rows = slice(self.used, self.used + self._block)
        self.used += self._block
        known = self.Q[: self.used]
        self._remainder = np.ascontiguousarray(self._times(self.Q[rows].T).T, self.Q.dtype)
        overlaps = self._remainder @ known.T
        self.T[rows, : self.used] = overlaps
        self._remainder -= overlaps @ known
        self.Q[self.used : self.used + self._block] = _orthonormal(self._remainder, known, self._random)

    def residuals(self, vectors: Array) -> Array:
        """Return |Av - λv| for eigenvectors of T. Only the last block's product reaches outside the basis."""
        outside = self.Q[self.used : self.used + self._block] @ self._remainder.T
        return np.linalg.norm(outside @ vectors[-self._block :], axis=0)

    def combined(self, vectors: Array) -> Array:
        """Return, as rows, the vectors of A that eigenvectors of T stand for."""
        return vectors.T.astype(self.Q.dtype) @ self.Q[: self.used]

    def restart(self, values: Array, vectors: Array) -> None:
        """Shrink a full basis to these best vectors so far, and the block that was ready."""
        kept = len(values)
        self.Q[:kept] = self.combined(vectors)
        self.Q[kept : kept + self._block] = self.Q[self.used :]
        self.T[:kept, :kept] = np.diag(values)
        self.used = kept


def all_eigenvectors(A: Array, count: int) -> tuple[Array, Array]:
    """Return the `count` largest eigenvalues, largest first, and their vectors as columns, by a full decomposition.

    A is a small symmetric matrix, of which only the lower triangle is read.
    """
    values, vectors = np.linalg.eigh(A.astype(float, copy=False))
    return values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])


def positive_signs(columns: Array) -> Array:
    """Return the sign that makes each column's largest entry in size (the first, in a near tie) positive."""
    sizes = np.abs(columns.T, order="C")
    largest = (sizes >= sizes.max(axis=1, keepdims=True) * (1 - 1e-6)).argmax(axis=1)
    return np.where(columns[largest, np.arange(columns.shape[1])] < 0, -1, 1).astype(columns.dtype)


def significant(values: Array, dtype: np.dtype[np.floating], scale: float = 0.0) -> int:
    """Return how many of these eigenvalues, sorted largest first, exceed the rounding error of `dtype`.

    That error is relative to the largest eigenvalue, or to `scale` if that is larger.
    """
    return int(np.sum(values > 16 * np.finfo(dtype).eps * max(values[0], scale, 0.0)))


def _orthonormal(W: Array, Q: Array, random: np.random.Generator) -> Array:
    """Return orthonormal rows that span those of `W` and are orthogonal to `Q`. `W` must be nearly so already.

    Where `W` has fewer directions than rows, random ones fill in.
    """
    for _ in range(5):
        rows = W.astype(float, copy=False)
        values, vectors = np.linalg.eigh(rows @ rows.T)
        lost = values <= 1e-12 * values[-1]
        W = ((vectors / np.sqrt(np.where(lost, 1, values))).T @ rows).astype(W.dtype, copy=False)
        W[lost] = random.standard_normal((lost.sum(), W.shape[1]))
        overlap = W @ Q.T
        W -= overlap @ Q
        if values[0] > 1e-2 * values[-1] and np.sum(overlap**2) < 8 * np.finfo(W.dtype).eps:
            break
    return W
