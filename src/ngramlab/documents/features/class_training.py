"""Training a modified Kneser-Ney model for each class, and a pooled one, by the language model's counter and smoother.

The text is counted twice. Once it is taken as it is, which gives the pooled model and the index that all share. Then
every class gets its own copy of the tokens that it uses. No n-gram then belongs to two classes, so one more pass counts
them all, however many there are.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ngramlab.documents.features.class_entries import Entries
from ngramlab.documents.features.counts import GramCounts, count_grams, with_gaps
from ngramlab.documents.features.encoded import Encoded, Offsets
from ngramlab.documents.features.index import NONE, GramIndex, Nodes, order_starts
from ngramlab.documents.features.likelihood import ClassModels
from ngramlab.estimators.checks import Array, check_count
from ngramlab.lm.trie.branches import MAX_ORDER, Counts
from ngramlab.lm.trie.smoothing import Rule, modified_discounts
from ngramlab.runtime.compiled import kernel
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import GAP, SPECIAL, START


class _Smoothed(NamedTuple):
    """For each n-gram its model, weight and back-off, and for each model the probability that its unigrams leave."""

    model: Array
    weight: Array
    backoff: Array
    left_over: Array


def class_models(texts: Encoded, codes: Array, order: int) -> ClassModels:
    """Return the models of these texts, of which number i belongs to the class `codes[i]`.

    Classes are numbered from 0, and one with no text is uniform.
    """
    check_count("order", order, 1, MAX_ORDER)
    ids, class_starts = _by_class(texts, codes)
    size = len(texts.vocabulary)

    counts = count_grams(ids, size, order)
    index = GramIndex(texts.vocabulary, counts.token, counts.fanout, order)
    pooled = _smooth(counts, np.arange(size), np.array([0, size]), order)
    # The uniform distribution is over the tokens that were seen, the end of a text and the unknown token.
    outcomes = int(np.count_nonzero(counts.frequency[len(SPECIAL) : size])) + 2
    pooled_nodes = np.arange(1, len(index) + 1, dtype=np.int32) * (counts.frequency > 0)

    copied_ids, original, copy_starts = _copy_tokens(ids, class_starts, size)
    counts = count_grams(copied_ids, len(original), order)
    classes = _smooth(counts, original, copy_starts, order)
    class_nodes = _nodes_in(index, counts, original)

    pooled.model[:] = len(class_starts) - 1
    together = _Smoothed(*map(np.concatenate, zip(classes, pooled, strict=True)))
    entries = _by_node(np.concatenate((class_nodes, pooled_nodes)), together, len(index), outcomes)
    markers = np.flatnonzero((ids == START) | (ids == GAP))
    sizes = np.diff(class_starts) - np.diff(np.searchsorted(markers, class_starts))
    return ClassModels(index, entries, np.append(sizes, sizes.sum()))


def _by_class(texts: Encoded, codes: Array) -> tuple[Ids, Offsets]:
    """Return the texts end to end in order of class, with gaps between them, and where each class starts."""
    ranked = np.argsort(codes, kind="stable")
    texts = texts.take(ranked)
    ids, gaps = with_gaps(texts.ids, texts.offsets[1:])
    starts = texts.offsets[np.searchsorted(codes[ranked], np.arange(codes.max() + 2))]
    return ids, starts + np.searchsorted(gaps, starts, "right")


def _smooth(counts: GramCounts, original: Array, unigram_starts: Offsets, order: int) -> _Smoothed:
    """Return the modified Kneser-Ney weights and back-offs of several models that were counted together.

    Model m has the unigrams from `unigram_starts[m]` up to the next. Token t is a copy of the token `original[t]`.
    """
    adjusted = counts.adjusted * (original != START)[counts.token]
    children = np.concatenate(([0], np.cumsum(counts.fanout))) + len(original)
    size = len(adjusted)
    model, weight, backoff = np.zeros(size, np.int32), np.zeros(size, np.float32), np.ones(size, np.float32)
    left_over = np.ones(len(unigram_starts) - 1, np.float32)
    for m, (first, stop) in enumerate(pairwise(unigram_starts)):
        # Each order fills in its own weights, and the back-offs of its contexts in the order below.
        # `families` holds the bounds of the runs of n-grams that share a context.
        families, context_backoffs = np.array([first, stop]), left_over[m : m + 1]
        for _ in range(order):
            grams = slice(families[0], families[-1])
            model[grams] = m
            weight[grams], context_backoffs[:] = _kneser_ney(adjusted[grams]).apply(adjusted[grams], np.diff(families))
            families, context_backoffs = children[grams.start : grams.stop + 1], backoff[grams]
    return _Smoothed(model, weight, backoff, left_over)


def _kneser_ney(adjusted_counts: Counts) -> Rule:
    counts_of_counts = np.bincount(np.minimum(adjusted_counts, 5), minlength=6)
    return Rule(discounts=(0.0, *modified_discounts(counts_of_counts.tolist())))


def _nodes_in(index: GramIndex, counts: GramCounts, original: Ids) -> Nodes:
    """Return the node in the shared index of each n-gram of copied tokens."""
    levels, starts = [original + 1], order_starts(counts.fanout, len(original), index.order)
    for n in range(1, index.order):
        contexts = np.repeat(levels[-1], counts.fanout[starts[n - 1] : starts[n]])
        levels.append(index.extensions(contexts, original[counts.token[starts[n] : starts[n + 1]]]))
    return np.concatenate(levels)


def _by_node(nodes: Nodes, smoothed: _Smoothed, grams: int, outcomes: int) -> Entries:
    """Group the entries by node. Those of `NONE`, which are tokens that never occurred, are dropped.

    The index has `grams` n-grams. What a model's unigrams leave over is shared equally among `outcomes` tokens.
    """
    starts, ranked = _counting_sort(nodes, grams + 1)
    ranked = ranked[starts[NONE + 1] :]
    return Entries(
        starts=np.maximum(starts - starts[NONE + 1], 0),
        model=smoothed.model[ranked],
        weight=smoothed.weight[ranked],
        backoff=smoothed.backoff[ranked],
        floor=np.divide(smoothed.left_over, outcomes, dtype=np.float32),
    )


@kernel
def _copy_tokens(ids: Ids, class_starts: Offsets, vocabulary_size: int) -> tuple[Ids, Ids, Offsets]:
    """Return the stream with new ids for each class, the original of each new id, and each class's first new id."""
    copied, original = ids.copy(), np.empty(len(ids), np.int32)
    latest_copy = np.full(vocabulary_size, -1, np.int32)
    copy_starts = np.zeros(len(class_starts), np.int64)
    copies = 0
    for c in range(len(class_starts) - 1):
        for i in range(class_starts[c], class_starts[c + 1]):
            token = ids[i]
            if token == GAP:
                continue
            if latest_copy[token] < copy_starts[c]:
                latest_copy[token] = copies
                original[copies] = token
                copies += 1
            copied[i] = latest_copy[token]
        copy_starts[c + 1] = copies
    return copied, original[:copies], copy_starts


@kernel
def _counting_sort(keys: Nodes, limit: int) -> tuple[Offsets, Offsets]:
    """Return where each key below `limit` starts among the sorted keys, and the stable order that sorts them."""
    starts = np.zeros(limit + 1, np.int64)
    for key in keys:
        starts[key + 1] += 1
    starts = np.cumsum(starts)
    free, ranked = starts.copy(), np.empty(len(keys), np.int64)
    for i, key in enumerate(keys):
        ranked[free[key]] = i
        free[key] += 1
    return starts, ranked
