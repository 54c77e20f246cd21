"""Sums of squares and products about the mean, without a centred copy of the data."""

from collections.abc import Iterator

import numpy as np

from ngramlab.estimators.checks import Array, Matrix, is_sparse
from ngramlab.estimators.numerics.products import product

#: A block of rows with about this many cells stays in the cache.
BLOCK_CELLS = 1 << 16
#: Cholesky's factor is used only if every variance inflation factor is below this, which leaves about 12 digits.
_MAX_INFLATION = 1e4


def scatter(X: Array, mean: Array, y: Array | None = None) -> Array:
    """Return A'A, where A is X less `mean`, followed by the column `y` if there is one."""
    n, d = X.shape
    out = np.zeros((d + 1, d + 1))
    centres_afterwards = _has_small_mean(X, mean)
    for rows, block in [(slice(None), X)] if centres_afterwards else centred_blocks(X, mean):
        out[:d, :d] += block.T @ block
        out[d, :d] += 0 if y is None else y[rows] @ block
    if centres_afterwards:
        out[:d, :d] -= n * np.outer(mean, mean)
        out[d, :d] -= 0 if y is None else y.sum() * mean
    if y is None:
        return out[:d, :d]
    out[:d, d], out[d, d] = out[d, :d], y @ y
    return out


def _has_small_mean(X: Array, mean: Array) -> bool:
    """Tell whether X is large, in double precision, and has means that are small beside its spread.

    The sums can then be centred afterwards, which is quicker than centring the rows and loses few digits.
    """
    if X.dtype != float or X.size <= BLOCK_CELLS:
        return False
    spread = np.abs(X[:: len(X) // 100 + 1] - mean).mean(axis=0)
    return bool((np.abs(mean) <= 2 * spread).all())


def triangle(X: Array, mean: Array, y: Array) -> Array:
    """Return R of the QR decomposition of A = [X - mean, y]. R holds all that a squared error depends on.

    A large problem with clearly independent columns takes R from Cholesky's R'R = A'A, at a fraction of the cost.
    """
    if X.size > BLOCK_CELLS and len(X) > 2 * X.shape[1]:
        try:
            S = scatter(X, mean, y)
            R = np.linalg.cholesky(S, upper=True)
            variance_inflation = (np.linalg.inv(R) ** 2).sum(axis=1) * S.diagonal()
            if variance_inflation.max() < _MAX_INFLATION:
                return R
        except np.linalg.LinAlgError:
            pass
    parts = [np.linalg.qr(np.column_stack([block, y[rows]]), mode="r") for rows, block in centred_blocks(X, mean)]
    return np.asarray(parts[0] if len(parts) == 1 else np.linalg.qr(np.vstack(parts), mode="r"))


def centred_product(X: Matrix, mean: Array, W: Array) -> Array:
    """Return (X - mean) W in the precision of `X`."""
    if is_sparse(X):
        return product(X, W) - (mean.astype(W.dtype) @ W).astype(X.dtype)
    out, W = np.empty((len(X), W.shape[1]), X.dtype), W.astype(X.dtype)
    for rows, centred in centred_blocks(X, mean):
        np.matmul(centred, W, out=out[rows])
    return out


def centred_blocks(X: Array, mean: Array) -> Iterator[tuple[slice, Array]]:
    """Yield runs of rows, each with its part of X less `mean`, in the precision of X. All reuse one buffer."""
    height = min(len(X), max(BLOCK_CELLS // X.shape[1], 20 * X.shape[1]))
    if height == len(X):
        yield slice(None), X - mean.astype(X.dtype, copy=False)
        return
    # numpy is slow to repeat a short row, so that is done once.
    means = np.tile(mean.astype(X.dtype), (height, 1))
    block = np.empty_like(means)
    for low in range(0, len(X), height):
        part = X[low : low + height]
        yield slice(low, low + height), np.subtract(part, means[: len(part)], out=block[: len(part)])
