"""Adapting any model to the document at hand, with decaying counts of the n-grams read so far.

There is one expert for each context length and half-life. With n the decayed count of its context, and n(w) that of
the context followed by w, it gives u = n(w) / (n + k) out of the mass m = n / (n + k), where k is larger for
shorter contexts. Beside the model's own p,

    adapted p = (p + g . u) / (1 + g . m)

The weights g come from a small network, as in `gate`, which sees the contexts' counts and how well each length has
done of late. It goes on learning, by one step of SGD after each token is scored.
"""

import copy
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint64

from ngramlab.estimators.numerics.lanes import WIDE, aligned_zeros, load, plus, store, times, zeros
from ngramlab.lm.adapt.decaying import COUNT, ROW, SPEEDS, DecayingCounts
from ngramlab.lm.trie.predictor import Floats
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel
from ngramlab.runtime.threads import in_order, thread_count
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

#: For each unit, the lengths of the contexts, and the half-lives in tokens.
_DESIGNS = {"word": ((0, 1, 2, 3), (40, 400, 8000)), "char": ((0, 1, 2, 3, 4, 6, 8, 12), (200, 2000, 30000))}
_HIDDEN = len(WIDE)
_RATE = 0.02
_BOUND = 9.0
#: Each length has the features of its context's row, with these in the two places before the counts: its share of
#: the last token's probability, and a running mean of that.
_SHARE, _MEAN_SHARE = 0, 1
_BATCH = 1 << 10


def initial_network(unit: str) -> Floats:
    """Return the parameters that have learnt nothing: each expert has a modest weight.

    They are the hidden layer's matrix and then the output layer's, a row a unit, with its bias last.
    """
    lengths = len(_DESIGNS[unit][0])
    hidden = np.random.default_rng(0).normal(0, (lengths * ROW) ** -0.5, (_HIDDEN, lengths * ROW + 1))
    output = np.zeros((lengths * SPEEDS, _HIDDEN + 1))
    output[:, -1] = -3 if unit == "word" else np.repeat(np.linspace(-6, -2, lengths), SPEEDS)
    return np.concatenate((hidden.ravel(), output.ravel()))


class _Network(NamedTuple):
    """Views of one array. A matrix has a row an input, padded to whole vectors."""

    hidden: Any
    output: Any
    #: The output layer's matrix again, transposed and without its biases, for the way back.
    back: Any
    #: The two layers' inputs, each ending in 1, and the output.
    x: Any
    h: Any
    z: Any
    #: For each expert: k, g / (n + k), and g m.
    caution: Any
    g: Any
    m: Any
    #: The steps for the two layers' outputs.
    step: Any
    slope: Any


class Caches:
    """What has been learnt from one document so far."""

    def __init__(self, unit: str, network: Floats) -> None:
        lengths, half_lives = _DESIGNS[unit]
        self._counts, self._lengths = DecayingCounts(lengths, half_lives), len(lengths)
        self._allocate()
        net, experts = self._network, len(lengths) * SPEEDS
        hidden, output = (
            network[: net.hidden.size].reshape(_HIDDEN, -1),
            network[net.hidden.size :].reshape(experts, -1),
        )
        net.hidden[:], net.output[:, :experts], net.back[:] = hidden.T, output.T, output[:, :-1]
        net.caution[:] = np.repeat(1 + 100 / (np.array(lengths) + 1) ** 4, SPEEDS)
        net.x[-1] = net.h[-1] = 1

    @property
    def network(self) -> Floats:
        """The network's parameters by now, as `initial_network` lays them out."""
        net = self._network
        return np.concatenate((net.hidden.T.ravel(), net.output[:, : len(net.g)].T.ravel()), dtype=float)

    def read(self, ids: Ids, log10_probs: Floats) -> Floats:
        """Return each id's adapted log10 probability, given the model's own, and then learn from it."""
        predicted = np.flatnonzero((ids != START) & (ids >= 0))
        tokens, p = ids[predicted], np.exp(log10_probs[predicted] * math.log(10))
        batches = [slice(start, start + _BATCH) for start in range(0, len(tokens), _BATCH)]
        counted = _ahead(self._counts.add, [tokens[batch] for batch in batches])
        for batch, (contexts, grams) in zip(batches, counted, strict=True):
            _read(self._network, contexts, _logarithms(contexts), grams, p[batch])
        adapted = np.array(log10_probs, float)
        with np.errstate(divide="ignore"):
            adapted[predicted] = np.log10(p)
        return adapted

    def distribution(self, p: Floats, seen: Ids) -> Floats:
        """Return the adapted probability of every id, given the model's own, and every distinct id that was read."""
        contexts, grams = self._counts.peek(seen)
        mass = _weigh(self._network, contexts, _logarithms(contexts))
        p = p / mass
        p[seen] += np.einsum("ie,e->i", grams, self._network.g) / mass
        return p

    def fork(self) -> "Caches":
        """Return caches that go on from here and leave these as they are. They serve until these read more."""
        other = copy.copy(self)
        other._counts = self._counts.fork()
        other._allocate()
        other._memory[:] = self._memory
        return other

    def _allocate(self) -> None:
        length, places = _layout(self._lengths)
        self._memory = memory = aligned_zeros((length,), np.float32)
        self._network = _Network._make(memory[place].reshape(shape) for place, shape in places)


@cache
def _layout(lengths: int) -> tuple[int, list[tuple[slice, tuple[int, ...]]]]:
    """Return the length of a network's array, and the place and shape of each view, which starts on a cache line."""
    inputs, experts = lengths * ROW + 1, lengths * SPEEDS
    padded = -(-experts // _HIDDEN) * _HIDDEN
    matrices = (inputs, _HIDDEN), (_HIDDEN + 1, padded), (experts, _HIDDEN)
    vectors = inputs, _HIDDEN + 1, padded, experts, experts, experts, padded, _HIDDEN
    places, end = [], 0
    for shape in (*matrices, *((length,) for length in vectors)):
        places.append((slice(end, end + math.prod(shape)), shape))
        end += -(-math.prod(shape) // _HIDDEN) * _HIDDEN
    return end, places


def _ahead(function: Callable[[Ids], Any], batches: list[Ids]) -> Iterator[Any]:
    """Like `map`, but a long job runs a little ahead in one other thread."""
    if len(batches) < 8 or thread_count() == 1:
        yield from map(function, batches)
        return
    with ThreadPoolExecutor(1) as pool:
        yield from in_order((pool.submit(function, batch) for batch in batches), 4)


def _logarithms(contexts: Any) -> Any:
    shifted = contexts + float32(0.05)
    return np.log(shifted, out=shifted)


@borrowing_kernel
def _read(net: _Network, contexts: Any, logarithms: Any, grams: Any, p: Floats) -> None:
    """Adapt each probability in place, and then learn from it."""
    for i in range(len(p)):
        mass, cached = _weigh(net, contexts[i], logarithms[i]), float32(0)
        for e in range(len(net.g)):
            cached += net.g[e] * grams[i, e]
        total = p[i] + cached
        p[i] = total / mass
        if total > 0:
            _learn(net, grams[i], float32(min(1 / total, 1e25)), float32(1 / mass))


@borrowing_kernel
def _weigh(net: _Network, contexts: Any, logarithms: Any) -> float:
    """Run the network on the rows of one token's contexts. Return 1 + g . m."""
    x, h, z = net.x, net.h, net.z
    for k in range(len(contexts) // ROW):
        for j in range(COUNT, ROW):
            f = uint64(k * ROW + j)
            x[f] = logarithms[f] * float32(0.25) if contexts[f] > float32(1e-4) else float32(-0.75)
    _multiply(x, net.hidden, h)
    for j in range(_HIDDEN):
        h[j] = max(h[j], float32(0))
    _multiply(h, net.output, z)
    mass = 1.0
    for k in range(len(contexts) // ROW):
        for s in range(SPEEDS):
            e, n = uint64(k * SPEEDS + s), contexts[uint64(k * ROW + COUNT + s)]
            g = math.exp(min(max(z[e], float32(-_BOUND)), float32(_BOUND))) / (n + net.caution[e]) if n else float32(0)
            net.g[e], net.m[e] = g, g * n
            mass += g * n
    return mass


@borrowing_kernel
def _learn(net: _Network, grams: Any, per_p: Any, per_mass: Any) -> None:
    """Take one step up the gradient of ln(p / mass), and note each length's share of p among the features.

    Two guards keep a long text from driving the network wild: the rate falls as h grows, and an output that has left
    its bounds is pulled back, since p no longer responds to it.
    """
    x, h, z, step, slope, energy = net.x, net.h, net.z, net.step, net.slope, float32(0)
    for j in range(_HIDDEN + 1):
        energy += h[j] * h[j]
    rate = float32(_RATE) / (float32(1) + energy / float32(_HIDDEN))
    for e in range(len(grams)):
        gradient = net.g[e] * grams[e] * per_p - net.m[e] * per_mass
        step[e] = rate * (gradient if abs(z[e]) < _BOUND else math.copysign(float32(0.01), -z[e]))
    _multiply(step, net.back, slope)
    for j in range(_HIDDEN):
        slope[j] = slope[j] if h[j] > 0 else float32(0)
    _add_outer(net.output, h, step)
    _add_outer(net.back, step, h)
    _add_outer(net.hidden, x, slope)
    for k in range(len(grams) // SPEEDS):
        share = float32(1e-15)  # Keeps the mean from the tiny floats, which are slow.
        for e in range(uint64(k * SPEEDS), uint64(k * SPEEDS + SPEEDS)):
            share += net.g[e] * grams[e] * per_p
        x[uint64(k * ROW + _SHARE)] = share
        x[uint64(k * ROW + _MEAN_SHARE)] += float32(0.03) * (float32(3) * share - x[uint64(k * ROW + _MEAN_SHARE)])


@inline_kernel
def _multiply(x: Any, W: Any, out: Any) -> None:
    """Set `out` to x W. Four sums run side by side, as each must wait for its last addition."""
    rows, width = W.shape
    for j in range(0, width, _HIDDEN):
        a = b = c = d = zeros(W, WIDE)
        for f in range(rows):
            a, b, c, d = b, c, d, plus(a, times(x[f], load(W, f * width + j, WIDE)))
        store(out, j, plus(plus(a, b), plus(c, d)))


@inline_kernel
def _add_outer(W: Any, x: Any, y: Any) -> None:
    """Add x[f] y[j] to each W[f, j]."""
    rows, width = W.shape
    for j in range(0, width, _HIDDEN):
        some = load(y, j, WIDE)
        for f in range(rows):
            store(W, f * width + j, plus(load(W, f * width + j, WIDE), times(x[f], some)))
