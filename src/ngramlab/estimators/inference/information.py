"""Entropy and its relatives, in bits, from arrays of counts. A joint table may be a scipy sparse matrix.

The plug-in entropy is f(N) - Σ n f(n) / N with f = ln, and it is too low on average. A `correction` changes f:

    "miller-madow"   f(n) = ln n - 1/2n             removes the bias of first order, (categories - 1) / 2N
    "grassberger"    f(n) = ψ(⌊n/2⌋ + 1/2) + ln 2   is nearly unbiased wherever expected counts exceed about 1

Corrections need true counts; plug-in figures take probabilities too. A corrected mutual information or divergence can
fall a little below zero, as any unbiased estimate of zero must.
"""

import math
from typing import Any, Literal

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix, check_choice, is_sparse
from ngramlab.estimators.inference.probability import check_counts

Correction = Literal["miller-madow", "grassberger"] | None
CORRECTIONS = (None, "miller-madow", "grassberger")
_LN2, _TINY = math.log(2), float(np.finfo(float).tiny)


def entropy(counts: Matrix, correction: Correction = None, axis: int | None = None) -> Any:
    """Return H = -Σ p log p over all the cells, or an array of entropies along `axis` (0 for an empty slice)."""
    counts = _checked(counts, correction)
    if is_sparse(counts):
        terms = counts.copy()
        terms.data *= _log(terms.data, correction)
    else:
        terms = counts * _log(counts, correction)
    total, weighted = _sum(counts, axis), _sum(terms, axis)
    bits = np.maximum(_log(total, correction) - weighted / np.where(total > 0, total, 1), 0) * (total > 0) / _LN2
    return float(bits) if axis is None else bits


def joint_entropy(joint: Matrix, correction: Correction = None) -> float:
    """Return H(X, Y), for counts with a row for each value of X and a column for each value of Y."""
    return entropy(_checked_joint(joint), correction)


def conditional_entropy(joint: Matrix, correction: Correction = None) -> float:
    """Return H(Y | X) = H(X, Y) - H(X): what is left of the column's uncertainty once the row is known."""
    joint = _checked_joint(joint)
    return max(entropy(joint, correction) - entropy(_sum(joint, 1), correction), 0.0)


def mutual_information(joint: Matrix, correction: Correction = None) -> float:
    """Return I(X; Y) = H(Y) - H(Y | X)."""
    joint = _checked_joint(joint)
    bits = entropy(_sum(joint, 0), correction) - conditional_entropy(joint, correction)
    return bits if correction else max(bits, 0.0)


def pointwise_information(joint: Matrix) -> tuple[Array, Array, Array, Array]:
    """Return the row, column, probability p and log p(x, y) / p(x)p(y) of each cell that is not zero.

    Multiplying the last two arrays and summing gives the plug-in mutual information.
    """
    joint = _checked_joint(joint)
    rows, columns = joint.nonzero()
    total = joint.sum()
    p = np.asarray(joint[rows, columns]).ravel() / total
    return rows, columns, p, np.log2(p / (_sum(joint, 1) / total)[rows] / (_sum(joint, 0) / total)[columns])


def entropy_error(counts: Matrix) -> float:
    """Return the large-sample standard error of the entropy of independent draws: √(Var[-log p] / N)."""
    counts = check_counts(counts, sparse=True)
    values = counts.data if is_sparse(counts) else counts
    p = values[values > 0] / values.sum()
    return _error(p, np.log2(p), values.sum())


def mutual_information_error(joint: Matrix) -> float:
    """Return the large-sample standard error of the mutual information of independent pairs."""
    return _error(*pointwise_information(joint)[2:], _checked_joint(joint).sum())


def cross_entropy(p_counts: Matrix, q_counts: Matrix, correction: Correction = None) -> float:
    """Return -Σ p log q. It is infinite if q lacks something that p has, unless a correction allows for that.

    A correction treats q as a sample too, and takes f(m + 1) for the logarithm of a count m.
    """
    p, q = _checked_pair(p_counts, q_counts, correction)
    seen = p > 0
    if correction is None and not q[seen].all():
        return math.inf
    extra = 0 if correction is None else 1
    logs = _log(q.sum() + extra, correction) - _log(q[seen] + extra, correction)
    return float((p[seen] * logs).sum() / p.sum()) / _LN2


def kl_divergence(p_counts: Matrix, q_counts: Matrix, correction: Correction = None) -> float:
    """Return D(p ‖ q) = Σ p log p/q: the bits wasted by coding p with q's code."""
    bits = cross_entropy(p_counts, q_counts, correction) - entropy(p_counts, correction)
    return bits if correction else max(bits, 0.0)


def js_divergence(p_counts: Matrix, q_counts: Matrix, correction: Correction = None) -> float:
    """Return H(m) - (H(p) + H(q)) / 2 for m = (p + q) / 2: symmetric, and from 0 to 1 bit.

    The mixture of two samples of unequal size has no counts of its own, so either correction removes the bias of
    first order, Σ Var[share] / 2 share, from each of the three entropies.
    """
    p_counts, q_counts = _checked_pair(p_counts, q_counts, correction)
    m, n = p_counts.sum(), q_counts.sum()
    p, q = p_counts / m, q_counts / n
    mixture = (p + q) / 2
    of_mixture, of_p, of_q = (-float(np.vdot(shares, _log(shares, None))) for shares in (mixture, p, q))
    bits = (of_mixture - (of_p + of_q) / 2) / _LN2
    if correction is None:
        return max(bits, 0.0)
    variance = (p * (1 - p) / m + q * (1 - q) / n) / 4
    mixture_bias = (variance[mixture > 0] / mixture[mixture > 0]).sum()
    own_bias = ((np.count_nonzero(p) - 1) / m + (np.count_nonzero(q) - 1) / n) / 2
    return bits + float(mixture_bias - own_bias) / (2 * _LN2)


def _log(counts: Array, correction: Correction) -> Array:
    """Return the module docstring's f(n), the corrected logarithm, for each count. It is finite even at zero."""
    if correction is None:
        return np.log(np.maximum(counts, _TINY))
    n = np.maximum(counts, 1)
    if correction == "grassberger":
        from scipy.special import digamma

        return digamma(np.floor(n / 2) + 0.5) + _LN2
    return np.log(n) - 0.5 / n


def _sum(counts: Matrix, axis: int | None) -> Array:
    total = np.asarray(counts.sum(axis=axis))
    return total.ravel() if is_sparse(counts) and axis is not None else total


def _error(p: Array, values: Array, total: float) -> float:
    """Return the standard error of the mean of `total` draws from these values, with the probabilities `p`."""
    return math.sqrt((p * (values - (p * values).sum()) ** 2).sum() / total)


def _checked(counts: Matrix, correction: Correction, sparse: bool = True) -> Matrix:
    check_choice("correction", correction, CORRECTIONS)
    counts = check_counts(counts, sparse=sparse)
    values = counts.data if is_sparse(counts) else counts
    if correction and (values != np.floor(values)).any():
        raise InputError("A bias correction needs whole counts, not probabilities. Give counts, or no correction.")
    return counts


def _checked_joint(joint: Matrix) -> Matrix:
    joint = check_counts(joint, sparse=True)
    if joint.ndim != 2:
        raise InputError(f"The joint counts have shape {joint.shape}. Give a row for each x and a column for each y.")
    return joint


def _checked_pair(p_counts: Matrix, q_counts: Matrix, correction: Correction) -> tuple[Array, Array]:
    p, q = _checked(p_counts, correction, sparse=False), _checked(q_counts, correction, sparse=False)
    if p.shape != q.shape:
        raise InputError(f"The counts have shapes {p.shape} and {q.shape}. Count both over the same categories.")
    return p.ravel(), q.ravel()
