"""Learning a tuned model's gate from held-out text. `gate` and `Network` have the formulas and their symbols."""

from typing import NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from ngramlab.estimators.linear.sgd import SGD
from ngramlab.lm.mix.network import HIDDEN, Activations, Network, Singles, backward, forward
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.tune.experts import Panel
from ngramlab.lm.tune.gate import scores_to_weights, weights
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, prefetch
from ngramlab.runtime.threads import thread_map
from ngramlab.text.tokens.spans import Ids

Indices = NDArray[np.int64]

#: The strengths of the Gaussian prior that are tried.
_PRIORS = (10.0, 100.0)
_EPOCHS, _LEARNING_RATE, _BATCH_TOKENS = 10, 2.0, 256
#: How many tokens ahead of their use the examples' rows are prefetched.
_AHEAD = 4
_CONSULTED_TOKENS = 30_000


class Examples(NamedTuple):
    """`Experts` with a row for each token, since SGD visits the tokens at random."""

    U: Singles
    M: Singles
    features: Singles

    @classmethod
    def of(cls, panel: Panel, ids: Ids) -> "Examples":
        """Consult a panel on all the ids, a stretch at a time, each with its context."""
        widths = panel.expert_count, panel.expert_count, panel.feature_count + 1
        examples = cls(*(np.empty((len(ids), width), np.float32) for width in widths))
        for start in range(0, len(ids), _CONSULTED_TOKENS):
            context, stop = min(start, panel.order - 1), start + _CONSULTED_TOKENS
            for rows, columns in zip(examples, panel.consult(ids[start - context : stop]), strict=True):
                rows[start:stop] = columns[:, context:].T
        return examples


def fit_gate(examples: Examples, tokens: Indices, constant: Floats) -> Network:
    """Learn the gate from the examples at `tokens`, starting from constant weights. This overwrites the features.

    A fifth of the text is first held out to choose the prior, so that too little text gives constant weights rather
    than wild ones.
    """
    output = np.zeros((len(constant), HIDDEN + 1))
    output[:, -1] = np.log(constant / constant.max() + 1e-3) + 2
    constant_gate = Network.of(np.zeros((HIDDEN, examples.features.shape[1])), output)
    if len(tokens) < 4 * _BATCH_TOKENS:
        return constant_gate
    mean, spread = _standardise(examples.features[:, :-1], tokens)

    stretch = np.arange(len(tokens)) // min(len(tokens) // 10, 1000)
    training, validation = tokens[stretch % 5 != 4], tokens[stretch % 5 == 4]
    gates = [*thread_map(lambda prior: _fit(examples, training, output, prior), _PRIORS), constant_gate]
    best = int(np.argmax([_log_likelihood(gate, examples, validation) for gate in gates]))
    if gates[best] is constant_gate:
        return constant_gate

    hidden, output = (matrix.astype(float) for matrix in _fit(examples, tokens, output, _PRIORS[best]).matrices())
    hidden[:, :-1] /= spread  # The finished gate takes the features as they come.
    hidden[:, -1] -= hidden[:, :-1] @ mean
    return Network.of(hidden, output)


def mean_gradient(gate: Network, examples: Examples, tokens: Indices) -> Floats:
    """Return the gradient of the mean of -ln p over some of the tokens, laid out as `Network.vector` is."""
    total = Network.zeros(len(gate.hidden) - 1, len(gate.output_by_expert))
    _add_gradients(gate, Activations.of(gate), examples, tokens, total)
    return total.vector() / len(tokens)


def _standardise(X: Singles, tokens: Indices) -> tuple[Floats, Floats]:
    """Standardise each column in place. Return its mean and spread (standard deviation + 0.1) over `tokens`."""
    mean = np.array([column[tokens].mean(dtype=float) for column in X.T])
    spread = np.array([column[tokens].std(dtype=float) for column in X.T]) + 0.1
    X -= mean.astype(np.float32)
    X /= spread.astype(np.float32)
    return mean, spread


def _fit(examples: Examples, tokens: Indices, output: Floats, prior: float) -> Network:
    """Minimise -sum of ln p + prior (|A|² + |B|²) / 2 by SGD, for a fixed number of epochs."""
    features = examples.features.shape[1] - 1
    hidden = np.zeros((HIDDEN, features + 1))
    hidden[:, :-1] = np.random.default_rng(0).normal(0, features**-0.5, (features, HIDDEN)).T
    is_weight = [np.ones_like(matrix) for matrix in (hidden, output)]
    for matrix in is_weight:
        matrix[:, -1] = 0  # The prior leaves the biases free.
    decay = Network.of(*is_weight).vector() * prior / len(tokens)

    def gradient(parameters: Floats, batch: Indices) -> Floats:
        return mean_gradient(Network.from_vector(parameters, features), examples, tokens[batch]) + decay * parameters

    solver = SGD(_LEARNING_RATE, _BATCH_TOKENS, _EPOCHS, momentum=0.9, tol=1e6)
    return Network.from_vector(solver.minimise(gradient, Network.of(hidden, output).vector(), len(tokens)), features)


def _log_likelihood(gate: Network, examples: Examples, tokens: Indices) -> float:
    g = weights(gate, examples.features[tokens].T)
    p = np.einsum("ei,ie->i", g, examples.U[tokens]) / np.einsum("ei,ie->i", g, examples.M[tokens])
    return float(np.log(p + 1e-30).sum(dtype=float))


@borrowing_kernel
def _add_gradients(gate: Network, values: Activations, examples: Examples, tokens: Indices, total: Network) -> None:
    """Add to `total` the gradient of -ln p for each of the tokens.

    Taking g for exp(z), the derivative by a score is g m / (g . m) - g u / (g . u).
    """
    for k in range(len(tokens)):
        _fetch(examples, tokens[min(k + _AHEAD, len(tokens) - 1)])
        u, m, g = examples.U[tokens[k]], examples.M[tokens[k]], values.z
        token_values = Activations(examples.features[tokens[k]], values.h, values.z, values.dz, values.dh)
        forward(gate, token_values)
        scores_to_weights(g)
        per_u, per_m = float32(1) / (_dot(g, u) + float32(1e-30)), float32(1) / _dot(g, m)
        for e in range(len(u)):
            values.dz[e] = g[e] * m[e] * per_m - g[e] * u[e] * per_u
        backward(gate, token_values, total)


@inline_kernel
def _dot(g: Singles, values: Singles) -> float32:
    total = float32(0)
    for e in range(len(values)):
        total += g[e] * values[e]
    return total


@borrowing_kernel
def _fetch(examples: Examples, token: int) -> None:
    """Start to fetch a token's rows from memory, a cache line of 16 floats at a time."""
    for rows in (examples.U, examples.M, examples.features):
        for column in range(0, rows.shape[1] + 16, 16):
            prefetch(rows, token * rows.shape[1] + column)
