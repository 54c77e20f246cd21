"""Constant mixing weights, fitted to held-out text.

Expert e gives token i the probability U[e, i], out of the mass M[e, i] that it spreads over all tokens there. With
weights g the mixture is p = (g . U) / (g . M), which sums to one. For whole models M is 1.
"""

from typing import Any

import numpy as np

from ngramlab.lm.predictor import Floats


def fit_weights(U: Any, M: Any = None, start: Floats | None = None, tol: float = 1e-9, steps: int = 2000) -> Floats:
    """Return the likeliest weights, summing to one. Stop when a step gains under `tol` nats a token.

    A step multiplies g[e] by sum(U[e] / g . U) / sum(M[e] / g . M), and never loses. Where M is 1, this is EM.
    """
    g = np.full(len(U), 1 / len(U)) if start is None else start / start.sum()
    previous = -np.inf
    for _ in range(steps):
        p, mass = _mixed(g, U), np.ones(1) if M is None else _mixed(g, M)
        likelihood = np.log(p / mass).mean(dtype=float)
        if likelihood - previous < tol:
            break
        previous = likelihood
        offered = len(p) if M is None else np.einsum("ei,i->e", M, 1 / mass)
        g = g * (np.einsum("ei,i->e", U, 1 / p) + 1e-9) / (offered + 1e-9)
        g /= g.sum()
    return g


def perplexity(g: Floats, U: Any, M: Any) -> float:
    """Return the mixture's perplexity."""
    return float(np.exp(-np.log(_mixed(g, U) / _mixed(g, M)).mean(dtype=float)))


def _mixed(g: Floats, rows: Any) -> Any:
    return np.maximum(np.einsum("e,ei->i", g.astype(rows.dtype), rows), 1e-30)
