"""Constant mixing weights, fitted to held-out text.

Expert e gives token i the probability U[e, i], out of the mass M[e, i] that it spreads over all tokens there. With
weights g the mixture is p = (g . U) / (g . M), which sums to one. For whole models M is 1.
"""

import numpy as np
from numpy.typing import NDArray

from ngramlab.lm.trie.predictor import Floats

Matrix = NDArray[np.floating]

_PRIOR_TOKENS = 4.0


def fit_weights(
    U: Matrix, M: Matrix | None = None, usual: Floats | None = None, tol: float = 1e-10, steps: int = 2000
) -> Floats:
    """Return the likeliest weights, summing to one. Stop when a step changes the fit by under `tol` nats a token.

    A step multiplies g[e] by sum(U[e] / g . U) / sum(M[e] / g . M), and never lowers the likelihood.
    Where M is 1, this is EM. `usual` weights act as a gamma prior worth a few tokens an expert, which keeps a very
    short text from misleading.
    """
    g = np.ones(len(U)) if usual is None else usual
    prior_tokens = 1e-9 if usual is None else _PRIOR_TOKENS
    prior_rate, previous = prior_tokens / g, -np.inf
    for _ in range(steps):
        p = _dot(g, U)
        mass = g.sum() if M is None else _dot(g, M)
        likelihood = np.log(p / mass).mean(dtype=float)
        if abs(likelihood - previous) < tol:
            break
        previous = likelihood
        explained = np.einsum("ei,i->e", U, 1 / p)
        offered = len(p) / mass if M is None else np.einsum("ei,i->e", M, 1 / mass)
        g = (g * explained + prior_tokens) / (offered + prior_rate)
    return g / g.sum()


def mixed(g: Floats, U: Matrix, M: Matrix) -> NDArray[np.floating]:
    """Return the mixture's probability of each token, under the weights g."""
    return _dot(g, U) / _dot(g, M)


def perplexity(p: NDArray[np.floating]) -> float:
    """Return the perplexity of tokens that have these probabilities."""
    with np.errstate(divide="ignore"):
        return float(np.exp(-np.log(p).mean(dtype=float)))


def _dot(g: Floats, rows: Matrix) -> NDArray[np.floating]:
    """Return g . rows, at least 1e-30. Unlike BLAS, einsum rounds the same however many threads there are."""
    return np.maximum(np.einsum("e,ei->i", g.astype(rows.dtype), rows), 1e-30)
