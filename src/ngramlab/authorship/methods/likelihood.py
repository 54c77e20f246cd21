"""Attribution by likelihood: a word-bigram model an author, each mixed with the model of all authors together.

The mixture bounds what one unseen word can cost an author, which is most of the advantage of having more text. A pair
of words counts once in a passage, since its repeats, of a name above all, are no new evidence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy import uint64

from ngramlab.authorship.methods.method import Evidence, Subset, heaviest
from ngramlab.authorship.views import Views
from ngramlab.documents.features.class_training import class_models
from ngramlab.documents.features.encoded import Encoded, translation
from ngramlab.documents.features.likelihood import ClassModels
from ngramlab.estimators.checks import Array
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.threads import thread_map
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.vocabulary import UNKNOWN

#: The pooled model's share of each author's probabilities.
POOLED_SHARE = 0.3
#: A token gains an author at most this many nats over the pooled model, or one rare word would outweigh many habits.
MOST_GAIN = 1.0
#: A `Grammar` model is built from at most this many of an author's tokens.
REFERENCE_TOKENS = 100_000


class WordCounts(NamedTuple):
    """Author a used the token `indices[k]` `data[k]` times, for k from `indptr[a]` up to `indptr[a + 1]`."""

    data: Array
    indices: Array
    indptr: Array

    @classmethod
    def of(cls, texts: Encoded, codes: Array) -> "WordCounts":
        """Count texts that are in order of author."""
        edges = texts.offsets[np.flatnonzero(np.diff(codes)) + 1]
        words, counts = zip(*(np.unique(ids, return_counts=True) for ids in np.split(texts.ids, edges)), strict=True)
        return cls(np.concatenate(counts), np.concatenate(words), np.cumsum([0, *map(len, words)]))


@dataclass(frozen=True)
class Likelihood:
    """One bigram model an author, on lower-cased text. `counts` give the rates that the evidence shows."""

    models: ClassModels
    counts: WordCounts

    @classmethod
    def fit(cls, passages: Views, subsets: Sequence[Subset]) -> Iterator[Self]:
        texts = passages.lower
        counts = WordCounts.of(texts, subsets[-1].codes)
        return (cls(class_models(texts.take(rows), codes, 2), counts) for rows, codes in subsets)

    def score(self, passages: Views) -> Array:
        return _mean_logs(self.models, passages.lower)

    def explain(self, passages: Views, edges: Array, pairs: Array) -> Iterator[list[Evidence]]:
        """Yield for each text the words whose tokens add most to the difference between its two authors' scores."""
        texts = passages.lower
        known_ids = translation(texts.vocabulary, self.models.vocabulary, UNKNOWN)
        log_probs, is_first = self.models.log_probs(texts, POOLED_SHARE), _first_uses(texts)
        for (author, rival), (start, stop) in zip(pairs, pairwise(texts.offsets[edges].tolist()), strict=True):
            token_gains = np.zeros(stop - start)
            for low in range(start, stop, self.models.block_tokens):
                high = min(low + self.models.block_tokens, stop)
                logs = log_probs(low, high)
                capped = np.minimum(logs[:, [author, rival]], logs[:, -1:] + np.float32(MOST_GAIN))
                token_gains[low - start : high - start] = (capped[:, 0] - capped[:, 1]) * is_first[low:high]
            words, word_of_token, counts = np.unique(texts.ids[start:stop], return_inverse=True, return_counts=True)
            gains = np.bincount(word_of_token, token_gains, len(words)) * (known_ids[words] != UNKNOWN)
            places, weights = heaviest(gains)
            words, counts = words[places], counts[places].tolist()
            author_rates, rival_rates = (self._rates(code, known_ids[words]).tolist() for code in (author, rival))
            yield [
                Evidence(
                    ngram=texts.vocabulary.names[word],
                    kind="words",
                    weight=float(weights[k]),
                    count=counts[k],
                    rate=1000 * counts[k] / (stop - start),
                    author_rate=author_rates[k],
                    rival_rate=rival_rates[k],
                )
                for k, word in enumerate(words)
            ]

    def save(self, writer: Writer, prefix: str) -> None:
        self.models.save(writer, prefix)
        for name, values in self.counts._asdict().items():
            writer.append(f"{prefix}words.{name}", values)

    @classmethod
    def load(cls, store: Store, prefix: str, authors: int) -> Self:
        models = _load_models(store, prefix, authors)
        with store.verifying():
            counts = WordCounts(*(store.read(f"{prefix}words.{name}", dtype=np.int64) for name in WordCounts._fields))
            data, indices, indptr = counts
            whole = len(indptr) == authors + 1 and indptr[0] == 0 and indptr[-1] == len(data) == len(indices)
            if not (whole and (np.diff(indptr) > 0).all() and data.min() > 0 and indices.min() >= 0):
                raise ValueError("its counts of words are out of range")
        return cls(models, counts)

    def _rates(self, author: int, words: Array) -> Array:
        """Return how often the author uses each word in a thousand tokens."""
        own = slice(*self.counts.indptr[author : author + 2])
        used, counts = self.counts.indices[own], self.counts.data[own]
        places = np.searchsorted(used, words).clip(max=len(used) - 1)
        found = np.where(used[places] == words, counts[places], 0)
        return found * (1000 / self._totals[author])

    @cached_property
    def _totals(self) -> Array:
        return np.add.reduceat(self.counts.data, self.counts.indptr[:-1])


@dataclass(frozen=True)
class Grammar:
    """One trigram model an author, on masked text. All are cut to the same size, so their likelihoods compare."""

    models: ClassModels

    @classmethod
    def fit(cls, passages: Views, subsets: Sequence[Subset]) -> Iterator[Self]:
        """Yield a scorer for each subset. All use one size of text, so held-out passages score as a new text will."""
        texts, sizes = passages.masked, passages.sizes
        size = min(REFERENCE_TOKENS, *(np.bincount(codes, sizes[rows]).min() for rows, codes in subsets))
        for rows, codes in subsets:
            starts = texts.offsets[rows]
            yield cls(class_models(texts.spans(starts, starts + _cut_to(size, sizes[rows], codes)), codes, 3))

    def score(self, passages: Views) -> Array:
        return _mean_logs(self.models, passages.masked)

    def save(self, writer: Writer, prefix: str) -> None:
        self.models.save(writer, prefix)

    @classmethod
    def load(cls, store: Store, prefix: str, authors: int) -> Self:
        return cls(_load_models(store, prefix, authors))


class LikelihoodScores(NamedTuple):
    """The columns of either scorer's result: each author's score, the pooled model's, and each author's mean ln p."""

    scores: Array
    pooled: Array
    log_probs: Array


def split_scores(result: Array) -> LikelihoodScores:
    """Name the columns that `Likelihood.score` or `Grammar.score` returns."""
    capped, plain = np.split(result, 2, axis=1)
    return LikelihoodScores(capped[:, :-1], capped[:, -1], plain[:, :-1])


def _mean_logs(models: ClassModels, texts: Encoded) -> Array:
    """Return a row a text, in two halves. Each half has a column an author, and then one for the pooled model.

    The first holds the score: the mean capped ln p over the text's distinct pairs. The second holds the plain mean.
    """
    log_probs = models.log_probs(texts, POOLED_SHARE)

    def means(rows: slice) -> Array:
        part = texts.part(rows)
        logs = log_probs(texts.offsets[rows.start], texts.offsets[rows.stop])
        return _mean_rows(logs, _first_uses(part), part.offsets)

    return np.concatenate(list(thread_map(means, texts.parts(models.block_tokens))))


def _cut_to(size: float, sizes: Array, codes: Array) -> Array:
    """Return shorter passage lengths that sum to `size` for each author. Every passage gives the same share."""
    ends = np.cumsum(sizes * (size / np.bincount(codes, sizes))[codes]).round().astype(np.int64)
    return np.minimum(np.diff(ends, prepend=0), sizes)


def _load_models(store: Store, prefix: str, authors: int) -> ClassModels:
    with store.verifying():
        models = ClassModels.load(store, prefix)
        if models.classes != authors:
            raise ValueError("its language models are not its authors'")
    return models


def _first_uses(texts: Encoded) -> Array:
    """Mark each token that ends the first occurrence of its bigram in its document."""
    slots = 16 << int(np.diff(texts.offsets).max(initial=0)).bit_length()
    is_first = np.ones(len(texts.ids), bool)
    _mark_first_uses(texts.ids, texts.offsets, np.zeros(slots, np.int64), is_first)
    return is_first


@kernel
def _mark_first_uses(ids: Array, offsets: Array, places: Array, is_first: Array) -> None:
    """Clear `is_first` for each token whose pair with the token before it came earlier in the same text.

    `places` is a hash table, with linear probing, of where each pair last ended. A place in an earlier text counts as
    an empty slot, so the table need not be cleared between texts.
    """
    last_slot = uint64(len(places) - 1)
    for text in range(len(offsets) - 1):
        start = offsets[text]
        for i in range(start + 1, offsets[text + 1]):
            before, token = ids[i - 1], ids[i]
            pair = (uint64(before) << uint64(20)) + uint64(token)
            slot = (pair * uint64(0x9E3779B97F4A7C15) >> uint64(32)) & last_slot
            earlier = places[slot]
            while earlier > start and (ids[earlier] != token or ids[earlier - 1] != before):
                slot = (slot + uint64(1)) & last_slot
                earlier = places[slot]
            is_first[i] = earlier <= start
            places[slot] = i


@kernel
def _mean_rows(logs: Array, is_first: Array, offsets: Array) -> Array:
    """Average the rows of each text, as `_mean_logs` describes."""
    models = logs.shape[1]
    means = np.empty((len(offsets) - 1, 2 * models))
    for text in range(len(means)):
        capped, plain = np.zeros(models), np.zeros(models)
        pairs = 0
        for i in range(offsets[text], offsets[text + 1]):
            row = logs[i]
            for m in range(models):
                plain[m] += row[m]
            if is_first[i]:
                pairs += 1
                cap = row[models - 1] + np.float32(MOST_GAIN)
                for m in range(models):
                    capped[m] += min(row[m], cap)
        for m in range(models):
            means[text, m] = capped[m] / max(pairs, 1)
            means[text, models + m] = plain[m] / max(offsets[text + 1] - offsets[text], 1)
    return means
