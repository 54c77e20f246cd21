"""Mixing weights that depend on the context: a multinomial logistic regression behind one small hidden layer.

From the features x, the logarithms of each context's back-off and of its number of children,

    h = max(0, A x + a)        g = exp(B h + b)        p = (g . u) / (g . m)

x never depends on the predicted token, so p sums to one whatever the parameters.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint64

from ngramlab.compiled import kernel
from ngramlab.lm.mixing.experts import GROUP, Experts
from ngramlab.lm.predictor import Floats

HIDDEN = 16
#: B h + b is kept within this, so that no expert's weight overflows or vanishes.
_BOUND = 12.0
#: The strengths of the Gaussian prior on B that are tried.
_PRIORS = (10.0, 100.0)
_EPOCHS, _RATE, _BATCH = 10, 2.0, 256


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


def fit_gate(experts: Experts, constant: Floats) -> Gate:
    """Learn the gate by SGD, starting from constant weights.

    A fifth of the text first chooses the prior, so that too little text gives constant weights rather than wild ones.
    """
    count = experts.U.shape[1]
    held = np.arange(count) // max(min(count // 10, 1000), 1) % 5 == 4
    bias = np.log(constant / constant.max() + 1e-3) + 2
    best = Gate(np.zeros((HIDDEN, len(experts.features) + 1), np.float32), _output(np.zeros((HIDDEN, len(bias))), bias))
    if count < 4 * _BATCH:
        return best
    fitting, judging = (Experts(*(rows.compress(mask, axis=1) for rows in experts)) for mask in (~held, held))
    gates = [_fit(fitting, bias, prior) for prior in _PRIORS]
    scores = [np.log(gate.probabilities(judging) + 1e-30).mean() for gate in [*gates, best]]
    choice = int(np.argmax(scores))
    return _fit(experts, bias, _PRIORS[choice]) if choice < len(gates) else best


def _fit(experts: Experts, bias: Floats, prior: float) -> Gate:
    from ngramlab.estimators.sgd import SGD  # It loads scipy, which scoring does without.

    U, M, X = (np.ascontiguousarray(rows.T) for rows in experts)
    mean, spread = X.mean(axis=0, dtype=float), X.std(axis=0, dtype=float) + 0.1
    X = ((X - mean) / spread).astype(np.float32)
    shapes = [(X.shape[1], HIDDEN), (1, HIDDEN), (HIDDEN, len(bias)), (1, len(bias))]
    ends = np.cumsum([rows * columns for rows, columns in shapes]).tolist()

    def unpack(w: Any) -> list[Any]:
        return [w[end - shape[0] * shape[1] : end].reshape(shape) for end, shape in zip(ends, shapes, strict=True)]

    def gradient(w: Floats, batch: Any) -> Floats:
        A, a, B, b = unpack(w.astype(np.float32))
        x = X[batch]
        h = np.maximum(x @ A + a, 0)
        g = np.exp((h @ B + b).clip(-_BOUND, _BOUND))
        u, m = g * U[batch], g * M[batch]
        dz = (m / m.sum(axis=1, keepdims=True) - u / (u.sum(axis=1, keepdims=True) + 1e-30)) / len(x)
        dh = dz @ B.T * (h > 0)
        decay = prior / len(X)
        slopes = x.T @ dh + decay * A, dh.sum(axis=0), h.T @ dz + decay * B, dz.sum(axis=0)
        return np.concatenate([slope.ravel() for slope in slopes])

    start = np.zeros(ends[-1])
    start[: ends[0]], start[ends[-2] :] = np.random.default_rng(0).normal(0, X.shape[1] ** -0.5, ends[0]), bias
    solver = SGD(_RATE, _BATCH, _EPOCHS, momentum=0.9, tol=1e6)  # A fixed number of epochs, with no test to pass.
    A, a, B, b = unpack(solver.minimise(gradient, start, len(X)))
    return Gate(_output(A / spread[:, None], a[0] - mean / spread @ A), _output(B, b[0]))


def _output(matrix: Floats, bias: Floats) -> Any:
    return np.ascontiguousarray(np.column_stack((matrix.T, bias)), np.float32)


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
            power = float32(1) + min(max(g[e, i], float32(-_BOUND)), float32(_BOUND)) * float32(1 / 256)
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
