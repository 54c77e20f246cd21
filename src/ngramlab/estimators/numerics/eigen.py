"""The leading eigenvectors of a symmetric matrix that is known by its product with a block of vectors.

Block Lanczos is used where ARPACK would be usual, because a pass over the data costs about the same for a block as
for one vector, and a block also finds repeated eigenvalues.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ngramlab.estimators.checks import Array
from ngramlab.runtime.progress import log

MAX_RESTARTS = 50


def leading_eigenvectors(times: Callable[[Array], Array], size: int, count: int, dtype: Any) -> tuple[Array, Array]:
    """Return the `count` largest eigenvalues, largest first, and their vectors as columns.

    `times(V)` is A V, in the precision `dtype`. The search stops when each |Av - λv| is within a few digits of
    that precision. The start is fixed, so the result is too.
    """
    block = 4 if count <= 6 else 16
    room = block * max(24, 8 * count // block)
    if size <= 5 * count + 120:
        whole = np.hstack([times(np.eye(size, min(256, size - low), -low, dtype)) for low in range(0, size, 256)])
        return all_eigenvectors(whole, count)
    room = min(room, (size // block - 1) * block)
    random, eps = np.random.default_rng(0), float(np.finfo(dtype).eps)
    # The basis is kept in rows, and T = Q A Q' is A as seen from it.
    Q, T = np.empty((room + block, size), dtype), np.zeros((room, room))
    Q[:block] = _orthonormal(random.standard_normal((block, size), dtype), Q[:0], random)
    used, next_check, restarts = 0, count + 2 * block, 0
    while True:
        new, used = slice(used, used + block), used + block
        W = np.ascontiguousarray(times(Q[new].T).T, dtype)
        T[new, :used] = seen = W @ Q[:used].T
        W -= seen @ Q[:used]
        Q[used : used + block] = _orthonormal(W, Q[:used], random)
        if used < min(next_check, room):
            continue
        values, vectors = all_eigenvectors(T[:used, :used], used)
        residuals = np.linalg.norm(Q[used : used + block] @ W.T @ vectors[new, :count], axis=0)
        allowed = eps**0.65 * np.abs(values[:count]) + 4 * eps * np.abs(values).max()
        done = (residuals <= allowed).all()
        if done or (used == room and restarts == MAX_RESTARTS):
            if not done:
                log.warning("The eigenvectors did not converge, as their eigenvalues are nearly equal. Ask for more.")
            return values[:count], (vectors[:, :count].T.astype(dtype) @ Q[:used]).T
        if used == room:  # Start again from the best vectors so far.
            used, restarts = min(block * (2 * count // block + 2), room - block), restarts + 1
            Q[:used] = vectors[:, :used].T.astype(dtype) @ Q[:room]
            Q[used : used + block] = Q[room:]
            T[:used, :used] = np.diag(values[:used])
        # A block gains about a digit. On a small matrix a check costs more than a block too many.
        digits_left = int(np.log10((residuals / (allowed + 1e-300)).max())) if size < 1000 else 0
        next_check = used + max(used // 8, block * (digits_left * 2 // 3))


def all_eigenvectors(A: Array, count: int) -> tuple[Array, Array]:
    """Return the same for a small matrix, of which the lower triangle is read."""
    values, vectors = np.linalg.eigh(A.astype(float, copy=False))
    return values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])


def positive_signs(columns: Array) -> Array:
    """Return the sign that makes each column's largest entry in size (the first, in a near tie) positive."""
    sizes = np.abs(columns.T, order="C")
    largest = (sizes >= sizes.max(axis=1, keepdims=True) * (1 - 1e-6)).argmax(axis=1)
    return np.where(columns[largest, np.arange(columns.shape[1])] < 0, -1, 1).astype(columns.dtype)


def significant(values: Array, dtype: Any, scale: float = 0.0) -> int:
    """Return how many of these falling eigenvalues are more than the rounding of a matrix of this size of `scale`."""
    return int(np.sum(values > 16 * np.finfo(dtype).eps * max(values[0], scale, 0.0)))


def _orthonormal(W: Array, Q: Array, random: np.random.Generator) -> Array:
    """Return orthonormal rows that span those of `W`, which are nearly orthogonal to `Q`, and are wholly so.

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
