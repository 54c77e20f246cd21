"""Learning a tuned model's gate from held-out text. `gate` has the formulas and their symbols."""

from typing import Any

import numpy as np

from ngramlab.estimators.linear.sgd import SGD
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.tune.experts import Experts
from ngramlab.lm.tune.gate import BOUND, HIDDEN, Gate

#: The strengths of the Gaussian prior that are tried.
_PRIORS = (10.0, 100.0)
_EPOCHS, _RATE, _BATCH = 10, 2.0, 256


def fit_gate(experts: Experts, constant: Floats) -> Gate:
    """Learn the gate by SGD, starting from constant weights.

    A fifth of the text first chooses the prior, so that too little text gives constant weights rather than wild ones.
    """
    count = experts.U.shape[1]
    held = np.arange(count) // max(min(count // 10, 1000), 1) % 5 == 4
    bias = np.log(constant / constant.max() + 1e-3) + 2
    hidden = np.zeros((HIDDEN, len(experts.features) + 1), np.float32)
    flat = Gate(hidden, _with_bias(np.zeros((HIDDEN, len(bias))), bias))
    if count < 4 * _BATCH:
        return flat
    fitting, judging = experts.only(~held), experts.only(held)
    gates = [_fit(fitting, bias, prior) for prior in _PRIORS]
    scores = [np.log(gate.probabilities(judging) + 1e-30).mean() for gate in [*gates, flat]]
    choice = int(np.argmax(scores))
    return _fit(experts, bias, _PRIORS[choice]) if choice < len(gates) else flat


def _fit(experts: Experts, bias: Floats, prior: float) -> Gate:
    """Minimise -sum of ln p + prior (|A|² + |B|²) / 2 on standardised features, for a fixed number of epochs."""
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
        g = np.exp((h @ B + b).clip(-BOUND, BOUND))
        u, m = g * U[batch], g * M[batch]
        dz = (m / m.sum(axis=1, keepdims=True) - u / (u.sum(axis=1, keepdims=True) + 1e-30)) / len(x)
        dh = dz @ B.T * (h > 0)
        decay = prior / len(X)
        slopes = x.T @ dh + decay * A, dh.sum(axis=0), h.T @ dz + decay * B, dz.sum(axis=0)
        return np.concatenate([slope.ravel() for slope in slopes])

    start = np.zeros(ends[-1])
    start[: ends[0]], start[ends[-2] :] = np.random.default_rng(0).normal(0, X.shape[1] ** -0.5, ends[0]), bias
    solver = SGD(_RATE, _BATCH, _EPOCHS, momentum=0.9, tol=1e6)
    A, a, B, b = unpack(solver.minimise(gradient, start, len(X)))
    return Gate(_with_bias(A / spread[:, None], a[0] - mean / spread @ A), _with_bias(B, b[0]))


def _with_bias(matrix: Floats, bias: Floats) -> Any:
    return np.ascontiguousarray(np.column_stack((matrix.T, bias)), np.float32)
