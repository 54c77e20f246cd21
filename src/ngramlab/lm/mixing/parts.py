"""The parts of a tuned model. Each is a trie over words or their classes, and each of its levels is one expert.

An expert spreads the mass m over the vocabulary, and gives the actual token u. With the trie's weights and back-offs,

    u = reach weight(context, token) emission(token)        m = reach (1 - backoff(context))

where reach is the product of the back-offs of the part's longer contexts, and emission is the token's share of its
class. An unseen context has no mass.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import float32, int32, uint64

from ngramlab.compiled import kernel, prefetch
from ngramlab.lm.branches import Counts
from ngramlab.lm.lookup import FIRST_UNIGRAM, NONE, ROOT, Nodes, find_child
from ngramlab.lm.predictor import Floats
from ngramlab.lm.trie import Trie
from ngramlab.text.spans import Ids
from ngramlab.text.vocabulary import GAP, SPECIAL, START

#: In a pattern, a place that holds the token itself, and one that is skipped. Class maps are numbered from 1.
WORD, SKIP = 0, -1


@dataclass(frozen=True)
class Pattern:
    """What a part sees at each place of an n-gram, the predicted token last."""

    places: tuple[int, ...]

    @property
    def is_chain(self) -> bool:
        """Whether all places are alike. Such a part is a whole Kneser-Ney model; any other has a single context."""
        return len(set(self.places)) == 1

    @property
    def seen(self) -> list[tuple[int, int]]:
        """The distance from the predicted token, and the class map, of each place that is not skipped."""
        return [(len(self.places) - 1 - k, place) for k, place in enumerate(self.places) if place != SKIP]

    def name(self, maps: Ids) -> str:
        """Return a name such as "c50 _ w w", in which c50 is one of 50 classes."""
        names = ["w", *(f"c{classes.max() + 1 - len(SPECIAL)}" for classes in maps[1:]), "_"]
        return " ".join(names[place] for place in self.places)


class Experts(NamedTuple):
    """A row an expert, or two features a context, and a column a token."""

    U: Any
    M: Any
    features: Any


class Part:
    """Looks up one pattern. `maps[k]` holds each id's class in map k, and `frequency` divides a class among its ids."""

    def __init__(self, pattern: Pattern, trie: Trie, maps: Ids, frequency: Counts, base: bool = False) -> None:
        self.pattern, self.trie = pattern, trie
        #: The levels of the trie that are experts, longest first, by the length of their contexts.
        self.levels = range(trie.order - 1, -1, -1) if pattern.is_chain else range(trie.order - 1, trie.order)
        self.feature_count = 2 * sum(level > 0 for level in self.levels)
        #: Only the base model gives every token a share, so a token that was never seen gains nothing by tuning.
        self._uniform = trie.uniform if base else 0.0
        self._seen = [(distance, np.append(maps[k], np.int32(GAP))) for distance, k in pattern.seen]
        self._classes = maps[pattern.places[-1]]
        self._emission = np.ones(len(frequency) + 1, np.float32)
        if pattern.places[-1] != WORD:
            self._emission[:-1] = frequency / np.maximum(np.bincount(self._classes, frequency), 1)[self._classes]

    def fill(self, history: Ids, out: Experts) -> None:
        """Write the part's experts and features, for the tokens of a `history`."""
        _, children, weight, backoff, _ = self.trie.arrays
        reach, emission = np.ones(history.shape[1], np.float32), self._emission.take(history[0])
        for e, (contexts, grams) in enumerate(self._nodes(history)):
            if self.levels[e]:
                rows = out.U[e], out.M[e], out.features[2 * e], out.features[2 * e + 1]
                _fill_level(children, weight, backoff, contexts, grams, emission, reach, *rows)
            else:
                _fill_unigrams(weight, backoff[ROOT], self._uniform, grams, emission, reach, out.U[e], out.M[e])

    def distribution(self, history: Ids, g: Floats) -> Floats:
        """Return what the experts, weighted by g, give every id in place of the last token of a `history`."""
        token, children, weight, backoff, _ = self.trie.arrays
        p, reach = np.zeros(len(self.trie.vocabulary)), 1.0
        for share, level, (contexts, _) in zip(g.tolist(), self.levels, self._nodes(history), strict=True):
            node = contexts[-1] if level else ROOT
            stored = slice(children[node], children[node + 1])
            p[token[stored] if level else slice(None)] += share * reach * weight[stored]
            reach *= float(backoff[node])
        if self._uniform:
            p += g[-1] * reach * self._uniform
        return p if self.pattern.places[-1] == WORD else p.take(self._classes) * self._emission[:-1]

    def _nodes(self, history: Ids) -> Iterator[tuple[Nodes, Nodes]]:
        """Yield each expert's contexts and n-grams."""
        if self.pattern.is_chain:
            ids = np.concatenate((history[:0:-1, 0], history[0]))
            nodes = self.trie.locate(self._seen[0][1].take(ids))
            first = len(history) - 1
            for level in self.levels:
                yield nodes[level - 1, first - 1 : -1], nodes[level, first:]
            return
        (distance, classes), *rest = self._seen
        ids = classes.take(history[distance])
        grams = contexts = np.where(ids < 0, NONE, ids + np.int64(FIRST_UNIGRAM))
        for distance, classes in rest:
            contexts, grams = grams, np.empty_like(grams)
            self.trie.require(contexts)
            _descend(*self.trie.arrays[:2], contexts, classes.take(history[distance]), grams)
        yield contexts, grams


def history_of(ids: Ids, start: int, stop: int, order: int) -> Ids:
    """Return at [k, i] the id k places before `ids[start + i]`, or `GAP` if a sentence begins after that place."""
    history = np.empty((order, min(stop, len(ids)) - start), np.int32)
    _fill_history(ids, start, history)
    return history


@kernel
def _fill_history(ids: Ids, start: int, history: Ids) -> None:
    for i in range(history.shape[1]):
        history[0, i] = ids[uint64(start + i)]
    for k in range(1, len(history)):
        for i in range(history.shape[1]):
            earlier = ids[uint64(start + i - k)] if start + i >= k else GAP
            history[k, i] = GAP if history[k - 1, i] == START or history[k - 1, i] < 0 else earlier


@kernel
def _descend(token: Ids, children: Nodes, contexts: Nodes, ids: Ids, grams: Nodes) -> None:
    for i in range(len(ids)):
        prefetch(children, contexts[min(i + 16, len(ids) - 1)])
        ahead = contexts[min(i + 8, len(ids) - 1)]
        prefetch(token, (children[ahead] + children[ahead + 1]) >> 1)
        grams[i] = find_child(token, children, contexts[i], ids[i])


@kernel
def _fill_level(
    children: Nodes,
    weight: Any,
    backoff: Any,
    contexts: Nodes,
    grams: Nodes,
    emission: Any,
    reach: Any,
    u: Any,
    m: Any,
    log_backoff: Any,
    log_types: Any,
) -> None:
    for i in range(len(u)):
        context = uint64(contexts[i])
        u[i], log_backoff[i] = weight[uint64(grams[i])], backoff[context]
        log_types[i] = children[context + uint64(1)] - children[context]
    for i in range(len(u)):
        u[i] *= reach[i] * emission[i]
        m[i] = reach[i] * (float32(1) - log_backoff[i])
        reach[i] *= log_backoff[i]
    for i in range(len(u)):
        log_backoff[i], log_types[i] = _rough_log2(log_backoff[i]), _rough_log2(log_types[i] + float32(1))


@kernel
def _fill_unigrams(
    weight: Any, backoff: float, uniform: float, grams: Nodes, emission: Any, reach: Any, u: Any, m: Any
) -> None:
    for i in range(len(u)):
        u[i] = reach[i] * emission[i] * (weight[uint64(grams[i])] + backoff * uniform)
        m[i] = reach[i] * (1 if uniform else 1 - backoff)


@kernel
def _rough_log2(x: float) -> float:
    """Return log2 at the powers of two, and a straight line between them: a float's bits, read as a number."""
    return float32(np.float32(x).view(np.int32) - int32(127 << 23)) * float32(2**-23)
