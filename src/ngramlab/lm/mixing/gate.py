"""Mixing weights that depend on the context: a multinomial logistic regression behind one small hidden layer.

From the features x, the logarithms of each context's back-off and of its number of children,

    h = max(0, A x + a)        g = exp(B h + b)        p = (g . u) / (g . m)

x never depends on the predicted token, so p sums to one whatever the parameters.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32

from ngramlab.compiled import kernel
from ngramlab.estimators.sgd import SGD
from ngramlab.lm.mixing.parts import Experts
from ngramlab.lm.predictor import Floats

HIDDEN = 16
#: B h + b is kept within this, so that no expert's weight overflows or vanishes.
_BOUND = 12.0
#: The strengths of the Gaussian prior on B that are tried.
_PRIORS = (10.0, 100.0)
_EPOCHS, _RATE, _BATCH = 10, 2.0, 256
_LANES = 256


class Gate(NamedTuple):
    """The matrices [A a] and [B b]."""

    hidden: Any
    output: Any

    def weights(self, features: Any) -> Any:
        """Return g, with a column for each column of features."""
        g = np.empty((len(self.output), features.shape[1]), np.float32)
        _weigh(self.hidden, self.output, features, g)
        return g

    def probabilities(self, experts: Experts) -> Any:
        """Return each token's p."""
        p = np.empty(experts.U.shape[1], np.float32)
        _mix(self.weights(experts.features), experts.U, experts.M, p)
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
def _weigh(hidden: Any, output: Any, features: Any, g: Any) -> None:
    h = np.empty((len(hidden), _LANES), np.float32)
    for start in range(0, g.shape[1], _LANES):
        count = min(_LANES, g.shape[1] - start)
        for j in range(len(hidden)):
            row = h[j, :count]
            _combine(hidden[j], features, start, row)
            for i in range(count):
                row[i] = max(row[i], float32(0))
        for e in range(len(output)):
            row = g[e, start : start + count]
            _combine(output[e], h, 0, row)
            for i in range(count):  # exp(z) as (1 + z / 256)^256, which needs no call.
                power = float32(1) + min(max(row[i], float32(-_BOUND)), float32(_BOUND)) * float32(1 / 256)
                for _ in range(8):
                    power *= power
                row[i] = power


@kernel
def _combine(w: Any, rows: Any, start: int, out: Any) -> None:
    """Set `out` to the last of w, plus the rows' columns from `start` weighted by the rest. The rows come in pairs."""
    out[:] = w[-1]
    for k in range(0, len(rows), 2):
        a, b, x, y = w[k], w[k + 1], rows[k, start:], rows[k + 1, start:]
        for i in range(len(out)):
            out[i] += a * x[i] + b * y[i]


@kernel
def _mix(g: Any, U: Any, M: Any, p: Any) -> None:
    mass = np.zeros(len(p), np.float32)
    p[:] = 0
    for e in range(len(g)):
        for i in range(len(p)):
            p[i] += g[e, i] * U[e, i]
            mass[i] += g[e, i] * M[e, i]
    for i in range(len(p)):
        p[i] /= mass[i]
