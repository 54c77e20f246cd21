"""Attribution by likelihood: a word-bigram model an author, each mixed with the model of all authors together.

The mixture bounds what one unseen word can cost an author, which is most of the advantage of having more text. A pair
of words counts once in a passage, since its repeats, of a name above all, are no new evidence.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from ngramlab.authorship.method import Evidence, heaviest
from ngramlab.authorship.views import Views, closed, spans
from ngramlab.compiled import kernel
from ngramlab.documents.encoded import Encoded, translation
from ngramlab.documents.likelihood import ClassModels
from ngramlab.estimators.checks import Array
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.vocabulary import UNKNOWN
from ngramlab.threads import thread_map

POOLED_SHARE = 0.3
#: A token gains an author at most this many nats over the pooled model, or one rare word would outweigh many habits.
MOST_GAIN = 1.0
#: The most text of each author that reference models are built from.
REFERENCE_TOKENS = 100_000
#: Log probabilities are worked out about this many at a time.
_CELLS = 400_000


@dataclass(frozen=True)
class Likelihood:
    """`counts[a, w]` is how often author a used the token w of the models' vocabulary."""

    VIEW: ClassVar[str] = "lower"
    ORDER: ClassVar[int] = 2

    models: Any = None
    counts: Any = None

    @classmethod
    def prepare(cls, passages: Views) -> tuple[Self, Encoded]:
        return cls(), getattr(passages, cls.VIEW)

    def fit(self, data: Encoded, rows: Array, codes: Array, sizes: Array) -> Self:
        own = spans(data, data.offsets[rows], data.offsets[rows + 1])
        models = ClassModels.fit(closed(own), codes, order=self.ORDER)
        return type(self)(models, _word_counts(own, codes, models) if len(rows) == len(data) else None)

    def score(self, passages: Views) -> Array:
        """Return the mean ln p of a distinct pair under each author's model and the pooled one, then of a token."""
        texts = getattr(passages, self.VIEW)

        def means(rows: slice) -> Array:
            part = texts.part(rows)
            return _mean_rows(self.models.log_probs(part, POOLED_SHARE), _first_uses(part), part.offsets)

        return np.concatenate(list(thread_map(means, texts.parts(_CELLS // (self.models.classes + 1)))))

    def explain(self, passages: Views, edges: Array, pairs: Array) -> Iterator[list[Evidence]]:
        texts = passages.cut(passages.written.offsets[edges]).lower
        own, names = translation(texts.vocabulary, self.models.vocabulary, UNKNOWN), texts.vocabulary.names
        per_thousand = 1000 / self.counts.sum(axis=1)
        is_first = _first_uses(passages.lower)
        for part in texts.parts():
            some, found = texts.part(part), []
            logs = self.models.log_probs(some, POOLED_SHARE)
            np.minimum(logs, logs[:, -1:] + np.float32(MOST_GAIN), out=logs)
            logs *= is_first[texts.offsets[part.start] : texts.offsets[part.stop], None]
            for (author, rival), start, stop in zip(pairs[part], some.offsets, some.offsets[1:], strict=False):
                words, which, counts = np.unique(some.ids[start:stop], return_inverse=True, return_counts=True)
                gains = np.bincount(which, logs[start:stop, author] - logs[start:stop, rival], len(words))
                places, shares = heaviest(gains * (own[words] != UNKNOWN))
                found.append((words[places], shares, counts[places], 1000 * counts[places] / max(stop - start, 1)))
            sizes = [len(row[0]) for row in found]
            words, *columns = map(np.concatenate, zip(*found, strict=True))
            for authors in np.repeat(pairs[part], sizes, axis=0).T:
                columns.append(self.counts[authors, own[words]] * per_thousand[authors] if len(words) else words)
            rows = map(Evidence, names[words], ["words"] * len(words), *(column.tolist() for column in columns))
            yield from ([next(rows) for _ in range(size)] for size in sizes)

    def save(self, writer: Writer, prefix: str) -> None:
        self.models.save(writer, prefix)
        if self.counts is not None:
            for name in ("data", "indices", "indptr"):
                writer.append(f"{prefix}words.{name}", getattr(self.counts, name))

    @classmethod
    def load(cls, store: Store, prefix: str, authors: int) -> Self:
        models, counts = ClassModels.load(store, prefix), None
        with store.verifying():
            if models.classes != authors:
                raise ValueError("its language models are not its authors'")
            if cls is Likelihood:
                arrays = tuple(store.read(f"{prefix}words.{name}") for name in ("data", "indices", "indptr"))
                counts = csr_array(arrays, (authors, len(models.vocabulary)))
                counts.check_format()
        return cls(models, counts)


class Grammar(Likelihood):
    """Trigram models of masked text, all of the smallest author's size: each has the rest as matched references."""

    VIEW, ORDER = "masked", 3

    def fit(self, data: Encoded, rows: Array, codes: Array, sizes: Array) -> Self:
        totals = np.bincount(codes, sizes)
        shares = min(totals.min(), REFERENCE_TOKENS) / totals
        # The same share of every passage, so that the sample ranges over all of an author's works.
        ends = np.cumsum(sizes * shares[codes]).round().astype(np.int64)
        sample = spans(data, data.offsets[rows], data.offsets[rows] + np.minimum(np.diff(ends, prepend=0), sizes))
        return type(self)(ClassModels.fit(closed(sample), codes, order=self.ORDER))


def _word_counts(texts: Encoded, codes: Array, models: ClassModels) -> Any:
    """Return the authors' counts of each token, from texts that are in order of author."""
    own, size = translation(texts.vocabulary, models.vocabulary, UNKNOWN), len(models.vocabulary)
    edges = texts.offsets[np.searchsorted(codes, np.arange(models.classes + 1))]
    words, counts = zip(
        *(np.unique(ids, return_counts=True) for ids in np.split(own[texts.ids], edges[1:-1])), strict=True
    )
    starts = np.cumsum([0, *map(len, words)])
    return csr_array((np.concatenate(counts), np.concatenate(words), starts), (models.classes, size))


def _first_uses(texts: Encoded) -> Array:
    """Mark each token that its document has not yet had after the same token."""
    return _mark_first_uses(texts.ids, texts.offsets, np.full(len(texts.vocabulary), -1, np.int32))


@kernel
def _mark_first_uses(ids: Array, offsets: Array, latest: Array) -> Array:
    """`latest` and `earlier` chain the places where each token began a new pair."""
    is_first, earlier = np.ones(len(ids), np.bool_), np.empty(len(ids), np.int32)
    for text in range(len(offsets) - 1):
        for i in range(offsets[text] + 1, offsets[text + 1]):
            j = latest[ids[i]]
            while j > offsets[text] and ids[j - 1] != ids[i - 1]:
                j = earlier[j]
            is_first[i] = j <= offsets[text]
            if is_first[i]:
                earlier[i], latest[ids[i]] = latest[ids[i]], i
    return is_first


@kernel
def _mean_rows(logs: Array, is_first: Array, offsets: Array) -> Array:
    models = logs.shape[1]
    means, capped, plain = np.empty((len(offsets) - 1, 2 * models)), np.empty(models), np.empty(models)
    for text in range(len(means)):
        capped[:], plain[:], firsts = 0, 0, 0
        for i in range(offsets[text], offsets[text + 1]):
            row, first = logs[i], np.float32(is_first[i])
            firsts, cap = firsts + is_first[i], row[models - 1] + np.float32(MOST_GAIN)
            for m in range(models):
                capped[m] += min(row[m], cap) * first
            for m in range(models):
                plain[m] += row[m]
        for m in range(models):
            means[text, m] = capped[m] / max(firsts, 1)
            means[text, models + m] = plain[m] / max(offsets[text + 1] - offsets[text], 1)
    return means
