"""Mixing weights that depend on the context: a multinomial logistic regression behind one small hidden layer.

From the features x, the logarithms of each context's back-off and of its number of children,

    h = max(0, A x + a)        g = exp(B h + b)        p = (g . u) / (g . m)

x never depends on the predicted token, so p sums to one whatever the parameters.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint64

from ngramlab.lm.tune.experts import GROUP, Experts
from ngramlab.runtime.compiled import kernel

HIDDEN = 16
#: B h + b is kept within this, so that no expert's weight overflows or vanishes.
BOUND = 12.0


class Gate(NamedTuple):
    """The matrices [A a] and [B b]."""

    hidden: Any
    output: Any

    def weights(self, features: Any) -> Any:
        """Return g, with a column for each column of features."""
        g = np.empty((len(self.output), features.shape[1]), np.float32)
        weigh(self.hidden, self.output, features, g)
        return g

    def probabilities(self, experts: Experts) -> Any:
        """Return each token's p."""
        p = np.empty(experts.U.shape[1], np.float32)
        mix_experts(self.weights(experts.features), experts.U, experts.M, p)
        return p


@kernel
def weigh(hidden: Any, output: Any, features: Any, g: Any) -> None:
    """Fill in g, a column for each column of features."""
    h = np.empty((len(hidden), g.shape[1]), np.float32)
    _layer(hidden, features, h)
    for j in range(len(h)):
        for i in range(g.shape[1]):
            h[j, i] = max(h[j, i], float32(0))
    _layer(output, h, g)
    for e in range(len(g)):
        for i in range(g.shape[1]):  # exp(z) as (1 + z / 256)^256, which needs no call.
            power = float32(1) + min(max(g[e, i], float32(-BOUND)), float32(BOUND)) * float32(1 / 256)
            for _ in range(8):
                power *= power
            g[e, i] = power


@kernel
def mix_experts(g: Any, U: Any, M: Any, p: Any) -> None:
    """Fill in p = (g . u) / (g . m) for each column."""
    mass = np.zeros(len(p), np.float32)
    p[:] = 0
    for e in range(len(g)):
        for i in range(len(p)):
            p[i] += g[e, i] * U[e, i]
            mass[i] += g[e, i] * M[e, i]
    for i in range(len(p)):
        p[i] /= mass[i]


@kernel
def _layer(W: Any, X: Any, out: Any) -> None:
    """Set `out` to W X, with W's last column added. A pass takes a `GROUP` of X's rows.

    Unlike BLAS, this rounds a column the same wherever it stands, so a score does not depend on the text around it.
    """
    for j in range(len(W)):
        out[j] = W[j, -1]
        for k in range(0, len(X), GROUP):
            w = W[j, k], W[j, k + 1], W[j, k + 2], W[j, k + 3], W[j, k + 4], W[j, k + 5], W[j, k + 6], W[j, k + 7]
            for i in range(out.shape[1]):
                total = out[j, i]
                for d in range(GROUP):
                    total += w[d] * X[uint64(k + d), i]
                out[j, i] = total
