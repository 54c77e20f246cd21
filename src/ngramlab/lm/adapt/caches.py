"""Adapting any model to the document at hand, with decaying counts of the n-grams read so far.

There is one expert for each context length and half-life. With n the decayed count of its context, and n(w) that of
the context followed by w, it gives u = n(w) / (n + k) out of the mass m = n / (n + k), where k is larger for
shorter contexts. Beside the model's own p,

    adapted p = (p + g . u) / (1 + g . m)        g = exp(z)

The scores z come from a `Network`, which sees the contexts' counts and how well each length has done of late. It
goes on learning, by one step of gradient ascent on ln(adapted p) after each token is scored.
"""

import copy
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from ngramlab.lm.adapt.decaying import BYTES_AN_ENTRY, SPEEDS, DecayingCounts, Observed, TableFullError, most_entries
from ngramlab.lm.mix.network import HIDDEN, Activations, Network, Singles, backward, forward
from ngramlab.lm.trie.predictor import Floats
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, sized
from ngramlab.runtime.memory import BASELINE_BYTES, Budget
from ngramlab.runtime.threads import in_order, thread_count
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START, UNKNOWN


class Design(NamedTuple):
    """The caches of one unit of token: an expert for each pair of a context length and a half-life."""

    context_lengths: tuple[int, ...]
    #: In tokens.
    half_lives: tuple[int, ...]


DESIGNS = {
    "word": Design((0, 1, 2, 3), (40, 400, 8000)),
    "char": Design((0, 1, 2, 3, 4, 6, 8, 12), (200, 2000, 30000)),
}
#: Where each context length's features lie: its share of the last token's probability, a running mean of that, and
#: for each speed the logarithms of its context's count and number of distinct followers.
_SHARE, _MEAN_SHARE, _COUNTS, _TYPES = 0, 1, 2, 2 + SPEEDS
_FEATURES_A_LENGTH = 2 + 2 * SPEEDS
_LEARNING_RATE = 0.02
#: Scores are clipped to plus or minus this.
_MAX_SCORE = 9.0
_BATCH_TOKENS = 1 << 10
_MICROSECONDS_A_TOKEN = 1000
#: `BASELINE_BYTES` already allows for this many entries, which is the most that a word model can need.
_BASELINE_ENTRIES = most_entries(*DESIGNS["word"])


def initial_network(unit: str) -> Floats:
    """Return the untrained parameters, laid out as `Network.vector` is. Each expert starts with a small weight."""
    lengths = len(DESIGNS[unit].context_lengths)
    features = lengths * _FEATURES_A_LENGTH
    hidden = np.random.default_rng(0).normal(0, features**-0.5, (HIDDEN, features + 1))
    output = np.zeros((lengths * SPEEDS, HIDDEN + 1))
    output[:, -1] = -3 if unit == "word" else np.repeat(np.linspace(-6, -2, lengths), SPEEDS)
    return np.concatenate((hidden.ravel(), output.ravel()))


class _Mixer(NamedTuple):
    """The network, and the values that it computed for the latest token."""

    network: Network
    values: Activations
    #: For each expert: k, the weight g / (n + k) of one occurrence, and g m.
    k: Singles
    weight: Singles
    mass: Singles


class _Batch(NamedTuple):
    """A row a token and a column an expert: n and n(w), and the features made of n and of its distinct followers."""

    context: Singles
    gram: Singles
    context_feature: Singles
    types_feature: Singles


class Caches:
    """What has been learnt from one document so far."""

    def __init__(self, unit: str, parameters: Floats, budget: Budget) -> None:
        design = DESIGNS[unit]
        self._budget, self._most_entries = budget, most_entries(*design)
        affordable = _BASELINE_ENTRIES + max(budget.memory - BASELINE_BYTES, 0) // BYTES_AN_ENTRY
        self._counts = DecayingCounts(*design, room=min(self._most_entries, affordable))
        lengths = np.array(design.context_lengths)
        network = Network.from_vector(parameters, len(lengths) * _FEATURES_A_LENGTH)
        k = np.repeat(1 + 100 / (lengths + 1) ** 4, SPEEDS).astype(np.float32)
        self._mixer = _Mixer(network, Activations.of(network), k, np.zeros_like(k), np.zeros_like(k))

    @property
    def parameters(self) -> Floats:
        """The network's parameters, as they are by now."""
        return self._mixer.network.vector()

    def read(self, ids: Ids, log10_probs: Floats) -> Floats:
        """Return each id's adapted log10 probability, given the model's own, and then learn from it."""
        predicted = np.flatnonzero((ids != START) & (ids >= 0))
        tokens, p = ids[predicted], np.exp(log10_probs[predicted] * math.log(10))
        batches = [slice(start, start + _BATCH_TOKENS) for start in range(0, len(tokens), _BATCH_TOKENS)]
        counted = _map_ahead(self._count, [tokens[batch] for batch in batches])
        for batch, observed in zip(batches, counted, strict=True):
            adapt = sized(_adapt_and_learn, _MICROSECONDS_A_TOKEN * len(p[batch]))
            adapt(self._mixer, _with_features(observed), p[batch])  # Overwrites p with the adapted probabilities.
        adapted = np.array(log10_probs, float)
        with np.errstate(divide="ignore"):
            adapted[predicted] = np.log10(p)
        return adapted

    def distribution(self, p: Floats, seen: Ids) -> Floats:
        """Return the adapted probability of every id. `p` is the model's own, and `seen` has the distinct ids read."""
        contexts = _with_features(self._counts.peek(np.array([UNKNOWN], np.int32)))  # Any id would do here.
        total_mass = sized(_weigh, _MICROSECONDS_A_TOKEN)(self._mixer, contexts, 0)
        grams = self._counts.peek(seen).gram.reshape(-1, len(self._mixer.weight))
        p = p.copy()
        p[seen] += np.einsum("ie,e->i", grams, self._mixer.weight)
        return p / total_mass

    def fork(self) -> "Caches":
        """Return caches that go on from here without changing these. The fork is valid only until these read more."""
        other, (network, values, k, weight, mass) = copy.copy(self), self._mixer
        other._counts = self._counts.fork()
        values = Activations(*(array.copy() for array in values))
        other._mixer = _Mixer(Network.of(*network.matrices()), values, k, weight.copy(), mass.copy())
        return other

    def _count(self, tokens: Ids) -> Observed:
        """Add tokens to the counts. If they outgrow the budget, the error names a budget large enough for any text."""
        try:
            return self._counts.add(tokens)
        except TableFullError:
            self._budget.require((self._most_entries - _BASELINE_ENTRIES) * BYTES_AN_ENTRY, "Adapting to this text")
            raise


def _map_ahead(function: Callable[[Ids], Observed], batches: list[Ids]) -> Iterator[Observed]:
    """Like `map`, but a long job runs a little ahead in one other thread."""
    if len(batches) < 8 or thread_count() == 1:
        yield from map(function, batches)
        return
    with ThreadPoolExecutor(1) as pool:
        yield from in_order((pool.submit(function, batch) for batch in batches), 4)


def _with_features(observed: Observed) -> _Batch:
    """Return the counts with a column for each expert, beside the features that the network takes of them."""
    context, types, gram = (counts.reshape(len(counts), -1) for counts in observed)
    return _Batch(context, gram, _as_feature(context), _as_feature(types))


def _as_feature(counts: Singles) -> Singles:
    """Return ln(count + 0.05) / 4, which for a count of next to nothing is rounded to -0.75."""
    feature = np.log(counts + float32(0.05)) / 4
    return np.where(counts > 1e-4, feature, float32(-0.75))


@borrowing_kernel
def _adapt_and_learn(mixer: _Mixer, batch: _Batch, p: Floats) -> None:
    """Adapt each probability in place, and then learn from it."""
    for i in range(len(p)):
        total_mass = _weigh(mixer, batch, i)
        from_caches = float32(0)
        for e in range(len(mixer.weight)):
            from_caches += mixer.weight[e] * batch.gram[i, e]
        total = p[i] + from_caches
        p[i] = total / total_mass
        if total > 0:
            per_total = float32(min(1 / total, 1e25))
            _learn(mixer, batch.gram[i], per_total, float32(1 / total_mass))
            _note_shares(mixer, batch.gram[i], per_total)


@borrowing_kernel
def _weigh(mixer: _Mixer, batch: _Batch, i: int) -> float:
    """Run the network on token i's contexts, and set each expert's weight and mass. Return 1 + g . m."""
    x, z = mixer.values.x, mixer.values.z
    for length in range(len(mixer.k) // SPEEDS):
        for speed in range(SPEEDS):
            e, place = uint64(length * SPEEDS + speed), length * _FEATURES_A_LENGTH + speed
            x[uint64(place + _COUNTS)] = batch.context_feature[i, e]
            x[uint64(place + _TYPES)] = batch.types_feature[i, e]
    forward(mixer.network, mixer.values)
    total_mass = 1.0
    for expert in range(len(mixer.k)):
        n, weight = batch.context[i, expert], float32(0)
        if n > 0:
            g = math.exp(min(max(z[expert], float32(-_MAX_SCORE)), float32(_MAX_SCORE)))
            weight = g / (n + mixer.k[expert])
        mixer.weight[expert], mixer.mass[expert] = weight, weight * n
        total_mass += weight * n
    return total_mass


@inline_kernel
def _learn(mixer: _Mixer, gram: Singles, per_total: float32, per_total_mass: float32) -> None:
    """Take one step up the gradient of ln(adapted p), which for a score z is g u / (p + g . u) - g m / (1 + g . m).

    `per_total` and `per_total_mass` are the reciprocals of those two denominators. Two guards keep a long text from
    making the network diverge: the rate falls as h grows, and a score that is past its limit is pulled back, since p
    no longer responds to it.
    """
    values, squared_length = mixer.values, float32(0)
    for j in range(HIDDEN + 1):
        squared_length += values.h[j] * values.h[j]
    rate = float32(_LEARNING_RATE) / (float32(1) + squared_length / float32(HIDDEN))
    for e in range(len(gram)):
        gradient = mixer.weight[e] * gram[e] * per_total - mixer.mass[e] * per_total_mass
        pull_back = math.copysign(float32(0.01), -values.z[e])
        values.dz[e] = rate * (gradient if abs(values.z[e]) < _MAX_SCORE else pull_back)
    backward(mixer.network, values, mixer.network)


@inline_kernel
def _note_shares(mixer: _Mixer, gram: Singles, per_total: float32) -> None:
    """Put among the next token's features the share of this token's probability that each context length gave."""
    x = mixer.values.x
    for length in range(len(gram) // SPEEDS):
        share = float32(1e-15)  # Keeps the running mean from becoming a subnormal float, which is slow.
        for speed in range(SPEEDS):
            e = uint64(length * SPEEDS + speed)
            share += mixer.weight[e] * gram[e] * per_total
        place = length * _FEATURES_A_LENGTH
        x[uint64(place + _SHARE)] = share
        mean = x[uint64(place + _MEAN_SHARE)]
        x[uint64(place + _MEAN_SHARE)] = mean + float32(0.03) * (float32(3) * share - mean)
