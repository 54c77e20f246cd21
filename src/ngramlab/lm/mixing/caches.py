"""Adapting any model to the document at hand, with decaying counts of the n-grams read so far.

There is one expert for each context length and half-life. With n the decayed count of its context, and n(w) that of
the context followed by w, it gives u = n(w) / (n + k) out of the mass m = n / (n + k), where k is larger for
shorter contexts. Beside the model's own p,

    adapted p = (p + g . u) / (1 + g . m)

The weights g come from a small network, as in `gate`, which sees the contexts' counts and how well each length has
done of late. It goes on learning, by one step of SGD after each token is scored. The unknown token is never counted.
"""

import copy
import math
from typing import Any, NamedTuple

import numpy as np

from ngramlab.compiled import fast_math_kernel
from ngramlab.lm.mixing.decaying import COUNT, KEY, ROW, SPEEDS, TIME, TYPES, expect, extended, fetch, new_table, put
from ngramlab.lm.predictor import Floats
from ngramlab.text.spans import Ids
from ngramlab.text.vocabulary import END, START, UNKNOWN

#: For each unit, the lengths of the contexts, and the half-lives in tokens.
_DESIGNS = {"word": ((0, 1, 2, 3), (40, 400, 8000)), "char": ((0, 1, 2, 3, 4, 6, 8, 12), (200, 2000, 30000))}
_HIDDEN = 16
_RATE = 0.02
_BOUND = 9.0
#: After this many of the longest half-life an n-gram is forgotten, so memory does not grow with the document.
_LIFETIME = 20
#: For each length: its share of the last token's probability, a running mean of that, and its context's row.
_FEATURES = 2 + 2 * SPEEDS


def initial_network(unit: str) -> Floats:
    """Return the parameters that have learnt nothing: each expert has a modest weight."""
    lengths = len(_DESIGNS[unit][0])
    hidden = np.random.default_rng(0).normal(0, (lengths * _FEATURES) ** -0.5, (_HIDDEN, lengths * _FEATURES + 1))
    output = np.zeros((lengths * SPEEDS, _HIDDEN + 1))
    output[:, -1] = -3 if unit == "word" else np.repeat(np.linspace(-6, -2, lengths), SPEEDS)
    return np.concatenate((hidden.ravel(), output.ravel()))


class _State(NamedTuple):
    table: Any
    #: The table of the caches that these were forked from.
    under: Any
    #: The tokens read, and the table's rows in use.
    tally: Any
    lengths: Any
    cautions: Floats
    decays: Floats
    #: The last tokens, the latest first.
    recent: Ids
    x: Floats
    hidden: Any
    output: Any


class Caches:
    """What has been learnt from one document so far."""

    def __init__(self, unit: str, network: Floats) -> None:
        lengths, half_lives = map(np.array, _DESIGNS[unit])
        x = np.append(np.zeros(len(lengths) * _FEATURES), 1)
        hidden, output = network[: _HIDDEN * len(x)].copy(), network[_HIDDEN * len(x) :].copy()
        self._state = _State(
            *(np.zeros((64, ROW)), np.zeros((1, ROW)), np.zeros(2, np.int64)),
            *(lengths, 1 + 100 / (lengths + 1) ** 4, math.log(2) / half_lives, np.full(lengths[-1], END, np.int32)),
            *(x, hidden.reshape(_HIDDEN, -1), output.reshape(-1, _HIDDEN + 1)),
        )

    @property
    def network(self) -> Floats:
        """The network's parameters by now, as `initial_network` lays them out."""
        return np.concatenate((self._state.hidden.ravel(), self._state.output.ravel()))

    def read(self, ids: Ids, log10_probs: Floats) -> Floats:
        """Return each id's adapted log10 probability, given the model's own, and then learn from it."""
        adapted, done = np.array(log10_probs, float), 0
        while (done := done + _read(*self._state, ids[done:], adapted[done:])) < len(ids):
            table, tally = self._state.table, self._state.tally
            alive = table[:, TIME] > tally[0] - _LIFETIME * math.log(2) / self._state.decays[-1]
            rows = table.compress(alive & (table[:, KEY] != 0), axis=0)
            self._state, tally[1] = self._state._replace(table=new_table(rows)), len(rows)
        return adapted

    def distribution(self, p: Floats, seen: Ids) -> Floats:
        """Return the adapted probability of every id, given the model's own, and every distinct id that was read."""
        p = p.copy()
        _adapt(*self._state, seen, p)
        return p

    def fork(self) -> "Caches":
        """Return caches that go on from here and leave these as they are. They serve until these read more."""
        other = copy.copy(self)
        other._state = _State._make([new_table(), self._state.table, *map(copy.copy, self._state[2:])])
        other._state.tally[1] = 0
        return other


@fast_math_kernel
def _read(
    table: Any,
    under: Any,
    tally: Any,
    lengths: Any,
    cautions: Floats,
    decays: Floats,
    recent: Ids,
    x: Floats,
    hidden: Any,
    output: Any,
    ids: Ids,
    log10_probs: Floats,
) -> int:
    """Adapt the probabilities in place. Return how many were done before the table filled."""
    contexts, grams = np.empty((len(lengths), ROW)), np.empty((len(lengths), ROW))
    g, u, h, slope = np.empty(len(output)), np.empty(len(output)), np.ones(_HIDDEN + 1), np.empty(_HIDDEN + 1)
    m, z = np.empty(len(output)), np.empty(len(output))
    for i, token in enumerate(ids):
        if token == START or token < 0:
            continue
        if 4 * (tally[1] + 2 * len(lengths)) > 3 * len(table):
            return i
        _name_contexts(table, lengths, recent, contexts)
        for k in range(len(lengths)):
            grams[k, KEY] = extended(contexts[k, KEY], ~token)
            expect(table, grams[k, KEY])
        mass = _weigh(table, under, tally[0], cautions, decays, x, hidden, output, contexts, h, z, g, m)
        p = math.exp(log10_probs[i] * math.log(10))
        for k in range(len(lengths)):
            fetch(table, under, tally[0], decays, grams, k)
            for s in range(SPEEDS):
                u[k * SPEEDS + s] = g[k * SPEEDS + s] * grams[k, COUNT + s]
                p += u[k * SPEEDS + s]
                contexts[k, TYPES + s] += max(1 - grams[k, COUNT + s], 0)
                contexts[k, COUNT + s] += 1
                grams[k, COUNT + s] += 1
            if token != UNKNOWN:
                tally[1] += put(table, grams, k) + put(table, contexts, k)
        log10_probs[i] = math.log10(p / mass) if p > 0 else -math.inf
        if p > 1e-300:
            _learn(hidden, output, x, h, z, u, 1 / p, m, 1 / mass, slope)
        for k in range(len(recent) - 1, 0, -1):
            recent[k] = recent[k - 1]
        recent[0] = token
        tally[0] += 1
    return len(ids)


@fast_math_kernel
def _adapt(
    table: Any,
    under: Any,
    tally: Any,
    lengths: Any,
    cautions: Floats,
    decays: Floats,
    recent: Ids,
    x: Floats,
    hidden: Any,
    output: Any,
    seen: Ids,
    p: Floats,
) -> None:
    contexts, gram = np.empty((len(lengths), ROW)), np.empty((1, ROW))
    z, g, m, h = np.empty(len(output)), np.empty(len(output)), np.empty(len(output)), np.ones(_HIDDEN + 1)
    _name_contexts(table, lengths, recent, contexts)
    mass = _weigh(table, under, tally[0], cautions, decays, x, hidden, output, contexts, h, z, g, m)
    for k in range(len(lengths)):
        for j in range(len(seen) if contexts[k, COUNT + SPEEDS - 1] else 0):
            gram[0, KEY] = extended(contexts[k, KEY], ~seen[j])
            fetch(table, under, tally[0], decays, gram, 0)
            for s in range(SPEEDS):
                p[seen[j]] += g[k * SPEEDS + s] * gram[0, COUNT + s]
    for token in range(len(p)):
        p[token] /= mass


@fast_math_kernel
def _name_contexts(table: Any, lengths: Any, recent: Ids, contexts: Any) -> None:
    key, length = 1.0, 0
    for k in range(len(lengths)):
        while length < lengths[k]:
            key = extended(key, recent[length])
            length += 1
        contexts[k, KEY] = key
        expect(table, key)


@fast_math_kernel
def _weigh(
    table: Any,
    under: Any,
    now: int,
    cautions: Floats,
    decays: Floats,
    x: Floats,
    hidden: Any,
    output: Any,
    contexts: Any,
    h: Floats,
    z: Floats,
    g: Floats,
    m: Floats,
) -> float:
    """Fetch the contexts and run the network, whose layers give h and z.

    Set `g` to g / (n + k) and `m` to g m, and return 1 + g . m.
    """
    for k in range(len(contexts)):
        fetch(table, under, now, decays, contexts, k)
        for j in range(2 * SPEEDS):
            count = contexts[k, COUNT + j]
            x[k * _FEATURES + 2 + j] = math.log(count + 0.05) / 4 if count > 1e-4 else -0.75
    for j in range(_HIDDEN):
        total = 0.0
        for f in range(len(x)):
            total += hidden[j, f] * x[f]
        h[j] = max(total, 0.0)
    mass = 1.0
    for e in range(len(output)):
        n, total = contexts[e // SPEEDS, COUNT + e % SPEEDS], 0.0
        for j in range(_HIDDEN + 1):
            total += output[e, j] * h[j]
        z[e] = total
        g[e] = math.exp(min(max(total, -_BOUND), _BOUND)) / (n + cautions[e // SPEEDS]) if n else 0.0
        m[e] = g[e] * n
        mass += m[e]
    return mass


@fast_math_kernel
def _learn(
    hidden: Any,
    output: Any,
    x: Floats,
    h: Floats,
    z: Floats,
    u: Floats,
    per_p: float,
    m: Floats,
    per_mass: float,
    slope: Floats,
) -> None:
    """Take one step up the gradient of ln(p / mass), and note each length's share of p among the features.

    Two guards keep a long text from driving the network wild: the rate falls as h grows, and an output that has left
    its bounds is pulled back, since p no longer responds to it.
    """
    energy = 0.0
    for j in range(_HIDDEN + 1):
        slope[j] = 0
        energy += h[j] * h[j]
    rate = _RATE / (1 + energy / _HIDDEN)
    for e in range(len(output)):
        step = rate * (u[e] * per_p - m[e] * per_mass if abs(z[e]) < _BOUND else math.copysign(0.01, -z[e]))
        if step != 0:
            for j in range(_HIDDEN + 1):
                slope[j] += step * output[e, j]
            for j in range(_HIDDEN + 1):
                output[e, j] += step * h[j]
    for j in range(_HIDDEN):
        change = slope[j]
        for f in range(len(x) if h[j] > 0 else 0):
            hidden[j, f] += change * x[f]
    for k in range(len(output) // SPEEDS):
        share = 0.0
        for s in range(SPEEDS):
            share += u[k * SPEEDS + s] * per_p
        x[k * _FEATURES] = share
        x[k * _FEATURES + 1] += 0.03 * (3 * share - x[k * _FEATURES + 1])
