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
from typing import Any

import numpy as np
from numba import uint64

from ngramlab.compiled import fast_math_kernel, kernel
from ngramlab.lm.predictor import Floats
from ngramlab.text.spans import Ids
from ngramlab.text.vocabulary import END, START, UNKNOWN

#: For each unit, the lengths of the contexts, and the half-lives in tokens.
_DESIGNS = {"word": ((0, 1, 2, 3), (40, 400, 8000)), "char": ((0, 1, 2, 3, 4, 6, 8, 12), (200, 2000, 40000))}
_SPEEDS = 3
_HIDDEN = 16
_RATE = 0.015
_BOUND = 9.0
#: After this many of the longest half-life an n-gram is forgotten, so memory does not grow with the document.
_LIFETIME = 20
# A row of the hash table is one cache line: a key, when it was last counted, its counts, and its children's number.
_KEY, _TIME, _COUNT, _TYPES, _ROW = 0, 1, 2, 2 + _SPEEDS, 2 + 2 * _SPEEDS
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


def initial_network(unit: str) -> Floats:
    """Return the parameters that have learnt nothing: modest weights, which are higher for short half-lives."""
    lengths = len(_DESIGNS[unit][0])
    features, experts = lengths * (2 * _SPEEDS + 2), lengths * _SPEEDS
    hidden = np.random.default_rng(0).normal(0, features**-0.5, (_HIDDEN, features + 1))
    output = np.zeros((experts, _HIDDEN + 1))
    output[:, -1] = np.repeat(
        np.linspace(-3.0, -1.5, lengths) if unit == "word" else np.linspace(-6, -1, lengths), _SPEEDS
    )
    return np.concatenate((hidden.ravel(), output.ravel()))


class Caches:
    """What has been learnt from one document so far."""

    def __init__(self, unit: str, network: Floats) -> None:
        #: The network's parameters, as `initial_network` lays them out.
        self.network = network.copy()
        lengths, half_lives = _DESIGNS[unit]
        self._lengths, self._decays = np.array(lengths), math.log(2) / np.array(half_lives, float)
        self._table, self._under = np.zeros((64, _ROW)), np.zeros((1, _ROW))
        #: The tokens read, and the rows in use.
        self._tally = np.zeros(2, np.int64)
        self._recent = np.full(lengths[-1], END, np.int32)
        self._features = np.zeros(len(lengths) * (2 * _SPEEDS + 2) + 1)
        self._features[-1] = 1

    def read(self, ids: Ids, log10_probs: Floats) -> Floats:
        """Return each id's adapted log10 probability, given the model's own, and then learn from it."""
        adapted, done = np.array(log10_probs, float), 0
        while (done := done + _read(*self._state(), ids[done:], adapted[done:])) < len(ids):
            alive = self._table[:, _TIME] > self._tally[0] - _LIFETIME * math.log(2) / self._decays[-1]
            rows = self._table[alive & (self._table[:, _KEY] != 0)]
            self._table, self._tally[1] = np.zeros((64 << (len(rows) // 24).bit_length(), _ROW)), len(rows)
            _refill(self._table, rows)
        return adapted

    def distribution(self, p: Floats, seen: Ids) -> Floats:
        """Return the adapted probability of every id, given the model's own, and every distinct id that was read."""
        p = p.copy()
        _adapt(*self._state(), seen, p)
        return p

    def fork(self) -> "Caches":
        """Return caches that go on from here and leave these as they are. They serve until these read more."""
        other = copy.copy(self)
        other.network, other._recent, other._features = self.network.copy(), self._recent.copy(), self._features.copy()
        other._table, other._under, other._tally = np.zeros((64, _ROW)), self._table, self._tally * (1, 0)
        return other

    def _state(self) -> tuple[Any, ...]:
        cut = _HIDDEN * len(self._features)
        layers = self.network[:cut].reshape(_HIDDEN, -1), self.network[cut:].reshape(-1, _HIDDEN + 1)
        return self._table, self._under, self._tally, self._lengths, self._decays, self._recent, self._features, *layers


@fast_math_kernel
def _read(
    table: Any,
    under: Any,
    tally: Any,
    lengths: Any,
    decays: Floats,
    recent: Ids,
    x: Floats,
    hidden: Any,
    output: Any,
    ids: Ids,
    log10_probs: Floats,
) -> int:
    """Adapt the probabilities in place. Return how many were done before the table filled."""
    keys, contexts, gram = np.empty(len(lengths), np.uint64), np.empty((len(lengths), _ROW)), np.empty(_ROW)
    g, u, m, h, slope = (
        np.empty(len(output)),
        np.empty(len(output)),
        np.empty(len(output)),
        np.ones(_HIDDEN + 1),
        np.empty(_HIDDEN + 1),
    )
    for i, token in enumerate(ids):
        if token == START or token < 0:
            continue
        if 3 * (tally[1] + 2 * len(lengths)) > 2 * len(table):
            return i
        mass = _weigh(table, under, tally[0], lengths, decays, recent, x, hidden, output, keys, contexts, h, g, m)
        p = math.exp(log10_probs[i] * math.log(10))
        for k in range(len(lengths)):
            _fetch(table, under, _extend(keys[k], ~token), tally[0], decays, gram)
            for s in range(_SPEEDS):
                e = k * _SPEEDS + s
                u[e] = g[e] * gram[_COUNT + s] / (contexts[k, _COUNT + s] + _caution(lengths[k]))
                p += u[e]
                contexts[k, _TYPES + s] += max(1 - gram[_COUNT + s], 0)
                contexts[k, _COUNT + s] += 1
                gram[_COUNT + s] += 1
            if token != UNKNOWN:
                tally[1] += _put(table, gram) + _put(table, contexts[k])
        log10_probs[i] = math.log10(p / mass) if p > 0 else -math.inf
        if p > 1e-300:
            _learn(hidden, output, x, h, u, p, m, mass, slope)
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
    decays: Floats,
    recent: Ids,
    x: Floats,
    hidden: Any,
    output: Any,
    seen: Ids,
    p: Floats,
) -> None:
    keys, contexts, gram = np.empty(len(lengths), np.uint64), np.empty((len(lengths), _ROW)), np.empty(_ROW)
    g, m, h = np.empty(len(output)), np.empty(len(output)), np.ones(_HIDDEN + 1)
    mass = _weigh(table, under, tally[0], lengths, decays, recent, x, hidden, output, keys, contexts, h, g, m)
    for k in range(len(lengths)):
        for token in seen[: len(seen) if contexts[k, _COUNT + _SPEEDS - 1] else 0]:
            _fetch(table, under, _extend(keys[k], ~token), tally[0], decays, gram)
            for s in range(_SPEEDS):
                p[token] += g[k * _SPEEDS + s] * gram[_COUNT + s] / (contexts[k, _COUNT + s] + _caution(lengths[k]))
    for token in range(len(p)):
        p[token] /= mass


@fast_math_kernel
def _weigh(
    table: Any,
    under: Any,
    now: int,
    lengths: Any,
    decays: Floats,
    recent: Ids,
    x: Floats,
    hidden: Any,
    output: Any,
    keys: Any,
    contexts: Any,
    h: Floats,
    g: Floats,
    m: Floats,
) -> float:
    """Find the contexts and run the network. Fill in the last five arguments, m times g, and return 1 + g . m."""
    key, length = uint64(1), 0
    for k in range(len(lengths)):
        while length < lengths[k]:
            key = _extend(key, recent[length])
            length += 1
        keys[k] = key
        _fetch(table, under, key * _SCRAMBLE, now, decays, contexts[k])
        for j in range(2 * _SPEEDS):
            count = contexts[k, _COUNT + j]
            x[2 * len(lengths) + 2 * _SPEEDS * k + j] = math.log(count + 0.05) / 4 if count > 1e-4 else -0.75
    for j in range(_HIDDEN):
        total = 0.0
        for f in range(len(x)):
            total += hidden[j, f] * x[f]
        h[j] = max(total, 0.0)
    mass = 1.0
    for e in range(len(output)):
        n, total = contexts[e // _SPEEDS, _COUNT + e % _SPEEDS], 0.0
        for j in range(len(h)):
            total += output[e, j] * h[j]
        g[e] = math.exp(min(max(total, -_BOUND), _BOUND)) if n else 0.0
        m[e] = g[e] * n / (n + _caution(lengths[e // _SPEEDS]))
        mass += m[e]
    return mass


@fast_math_kernel
def _learn(
    hidden: Any, output: Any, x: Floats, h: Floats, u: Floats, p: float, m: Floats, mass: float, slope: Floats
) -> None:
    """Take one step up the gradient of ln(p / mass), and note each length's share of p among the features."""
    slope[:] = 0
    for e in range(len(output)):
        step = _RATE * (u[e] / p - m[e] / mass)
        for j in range(len(h) if step else 0):
            slope[j] += step * output[e, j]
            output[e, j] += step * h[j]
    for j in range(_HIDDEN):
        for f in range(len(x) if h[j] > 0 else 0):
            hidden[j, f] += slope[j] * x[f]
    for k in range(len(output) // _SPEEDS):
        share = 0.0
        for s in range(_SPEEDS):
            share += u[k * _SPEEDS + s] / p
        x[2 * k] = share
        x[2 * k + 1] += 0.03 * (3 * share - x[2 * k + 1])


@kernel
def _caution(length: int) -> float:
    return 1 + 100 / (length + 1) ** 4


@kernel
def _extend(key: Any, token: int) -> Any:
    mixed = (key ^ uint64(np.int64(token) + 2)) * _SCRAMBLE
    return (mixed ^ (mixed >> uint64(29))) * _SCRAMBLE


@kernel
def _fetch(table: Any, under: Any, key: Any, now: int, decays: Floats, row: Floats) -> None:
    """Set `row` to the key's row as it has decayed by now, from `table` or else from `under`, or to an empty one."""
    name = float(np.int64(key >> uint64(11)) | 1)
    source, slot = table, _slot(table, name)
    if table[slot, _KEY] == 0:
        source, slot = under, _slot(under, name)
    row[_KEY], row[_TIME] = name, now
    for s in range(_SPEEDS):
        exponent = (source[slot, _TIME] - now) * decays[s]
        left = math.exp(exponent) if source[slot, _KEY] and exponent > -50 else 0.0
        row[_COUNT + s], row[_TYPES + s] = source[slot, _COUNT + s] * left, source[slot, _TYPES + s] * left


@kernel
def _put(table: Any, row: Floats) -> bool:
    """Store a row, and tell whether its key is new."""
    slot = _slot(table, row[_KEY])
    is_new = table[slot, _KEY] == 0
    for j in range(_ROW):
        table[slot, j] = row[j]
    return is_new


@kernel
def _slot(table: Any, name: float) -> int:
    slot = (np.int64(name) >> 16) & (len(table) - 1)
    while table[slot, _KEY] != 0 and table[slot, _KEY] != name:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def _refill(table: Any, rows: Any) -> None:
    for row in rows:
        _put(table, row)
