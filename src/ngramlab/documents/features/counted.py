"""A text whose n-grams are counted and looked up once, so that models of any stretches of it cost only a sort.

Each position keeps the longest n-gram that ends there. Kneser and Ney's count of an n-gram is then how often it is the
longest, plus how many distinct n-grams one token longer end in it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.documents.features.class_entries import Entries, Singles
from ngramlab.documents.features.encoded import PART_TOKENS, Encoded, Offsets, gather
from ngramlab.documents.features.index import GramIndex
from ngramlab.documents.features.likelihood import ClassModels
from ngramlab.estimators.checks import check_count
from ngramlab.lm.count.branches import Counts
from ngramlab.lm.count.counting import MAX_ORDER
from ngramlab.lm.trie.lookup import FIRST_UNIGRAM, NONE, Nodes
from ngramlab.lm.trie.smoothing import Rule, apply_rule, modified_discounts
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.threads import thread_map
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import SPECIAL, START


class _Model(NamedTuple):
    """One model's n-grams in rising order, with their weights and back-offs."""

    grams: Ids
    weight: Singles
    backoff: Singles
    #: The probability that is left for the uniform distribution.
    left_over: float
    tokens: int


class CountedText:
    def __init__(self, encoded: Encoded, order: int) -> None:
        self.index = index = GramIndex.count(encoded, check_count("order", order, 1, MAX_ORDER))[0]
        self._parent, ids = index.parent, encoded.ids
        #: For each position the longest n-gram that ends there, and for each n-gram itself less its first token.
        self._longest, self._suffix = np.empty(len(ids), np.int32), np.zeros(len(index), np.int32)

        def look_up(start: int) -> None:
            low = max(start - order + 1, 0)
            nodes = index.nodes(ids[low : start + PART_TOKENS])
            _note_longest(nodes, start - low + 1, self._longest[start:], self._suffix)

        list(thread_map(look_up, range(0, len(ids), PART_TOKENS)))

    def models(self, starts: Offsets, stops: Offsets, codes: NDArray[Any]) -> ClassModels:
        """Return modified Kneser-Ney models of these stretches, of which number i belongs to the class `codes[i]`.

        Classes are numbered from 0, and one with no text is uniform.
        """
        ranked, sizes = np.argsort(codes, kind="stable"), np.bincount(codes, stops - starts).astype(np.int64)
        longest, offsets = gather(self._longest, starts[ranked], stops[ranked])
        _shorten_openings(longest, offsets, self._suffix, np.array(self.index.starts))
        pooled, *models = thread_map(self._smooth, [longest, *np.split(longest, np.cumsum(sizes)[:-1])], len(sizes) + 1)
        models.append(pooled)
        # The uniform distribution is over the tokens that were seen, the end of a text and the unknown token.
        outcomes = np.diff(np.searchsorted(pooled.grams, [len(SPECIAL), self.index.starts[1]]))[0] + 2
        floor = np.array([model.left_over / outcomes for model in models], np.float32)
        tokens = np.array([model.tokens for model in models])
        return ClassModels(self.index, _by_node(models, len(self.index), floor), tokens)

    def _smooth(self, longest: Ids) -> _Model:
        """Go down the orders. Smoothing one order gives the back-offs of the order below."""
        levels: list[tuple[Any, ...]] = []
        waiting, contexts, left_over = np.sort(longest), longest[:0], np.ones(0, np.float32)
        for first in reversed(self.index.starts[:-1]):
            cut = np.searchsorted(waiting, np.int32(first))
            own, a = _runs(waiting[cut:])
            backoff = np.ones(len(own), np.float32)
            _place(contexts, left_over, own, backoff)
            if first:
                waiting = np.sort(np.concatenate((waiting[:cut], self._suffix.take(own))))
                contexts, fanout = _runs(self._parent.take(own))
            else:
                a[own == START], fanout = 0, np.array([len(own)])
            rule = Rule(discounts=(0.0, *modified_discounts(np.bincount(np.minimum(a, 5), minlength=6).tolist())))
            weight, left_over = np.empty(len(own), np.float32), np.empty(len(fanout), np.float32)
            apply_rule(rule, np.concatenate(([0], np.cumsum(fanout))), a, a[:0], weight, left_over, False)
            levels.insert(0, (own, weight, backoff))
        grams, weight, backoff = map(np.concatenate, zip(*levels, strict=True))
        return _Model(grams, weight, backoff, float(left_over[0]), int(np.count_nonzero(longest != START)))


def _by_node(models: list[_Model], grams: int, floor: Singles) -> Entries:
    starts = np.zeros(FIRST_UNIGRAM + grams + 2, np.int64)
    for model in models:
        _count_entries(model.grams, starts[FIRST_UNIGRAM + 2 :])
    total = np.cumsum(starts, out=starts)[-1]
    weight, backoff = np.empty((2, total), np.float32)
    entries = Entries(starts[:-1], np.empty(total, np.int32), weight, backoff, floor)
    for number, model in enumerate(models):  # Each node's end grows from its start, which is the end before it.
        _enter(number, model.grams, model.weight, model.backoff, starts[FIRST_UNIGRAM + 1 :], entries)
    return entries


def _runs(values: Ids) -> tuple[Ids, Counts]:
    """Return the distinct values of a sorted array, and how often each occurs."""
    distinct, ends = np.empty(len(values), np.int32), np.zeros(len(values) + 1, np.int64)
    size = _find_runs(values, distinct, ends)
    return distinct[:size], ends[1 : size + 1] - ends[:size]


@kernel
def _note_longest(nodes: Nodes, first: int, longest: Ids, suffix: Ids) -> None:
    for i in range(first, nodes.shape[1]):
        gram = nodes[0, uint64(i)] - FIRST_UNIGRAM
        for k in range(1, len(nodes)):
            if nodes[k, uint64(i)] == NONE:
                break
            suffix[uint64(nodes[k, uint64(i)] - FIRST_UNIGRAM)] = gram
            gram = nodes[k, uint64(i)] - FIRST_UNIGRAM
        longest[uint64(i - first)] = gram


@kernel
def _shorten_openings(longest: Ids, offsets: Offsets, suffix: Ids, order_starts: Offsets) -> None:
    """Shorten each n-gram that begins before its stretch."""
    for k in range(len(offsets) - 1):
        stretch = longest[offsets[k] : offsets[k + 1]]
        for i in range(min(len(stretch), len(order_starts) - 1)):
            while stretch[i] >= order_starts[i + 1]:
                stretch[i] = suffix[stretch[i]]


@kernel
def _find_runs(values: Ids, distinct: Ids, ends: Offsets) -> int:
    size, previous = 0, -1
    for i in range(len(values)):
        size += values[i] != previous
        previous = distinct[uint64(size - 1)] = values[i]
        ends[uint64(size)] = i + 1
    return size


@kernel
def _place(some: Ids, values: Singles, every: Ids, out: Singles) -> None:
    """Write the values of `some` at their places among `every`. Both are sorted."""
    j = 0
    for i in range(len(every)):
        if j == len(some):
            break
        found = every[i] == some[uint64(j)]
        out[i] = values[uint64(j)] if found else out[i]
        j += found


@kernel
def _count_entries(grams: Ids, counts: Offsets) -> None:
    for gram in grams:
        counts[uint64(gram)] += 1


@kernel
def _enter(number: int, grams: Ids, weight: Singles, backoff: Singles, ends: Offsets, entries: Entries) -> None:
    for i in range(len(grams)):
        e = uint64(ends[uint64(grams[i])])
        entries.model[e], entries.weight[e], entries.backoff[e] = number, weight[i], backoff[i]
        ends[uint64(grams[i])] += 1
