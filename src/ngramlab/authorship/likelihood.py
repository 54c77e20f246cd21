"""Attribution by likelihood: a word-bigram model an author, each mixed with the model of all authors together.

The mixture bounds what one unseen word can cost an author, which is most of the advantage of having more text.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from ngramlab.authorship.method import Evidence, heaviest
from ngramlab.authorship.views import Views, closed, spans
from ngramlab.documents.encoded import Encoded, translation
from ngramlab.documents.likelihood import ClassModels
from ngramlab.estimators.checks import Array
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.vocabulary import UNKNOWN

ORDER = 2
POOLED_SHARE = 0.5
#: The most text of each author that reference models are built from.
REFERENCE_TOKENS = 100_000


@dataclass(frozen=True)
class Likelihood:
    """`counts[a, w]` is how often author a used the token w of the models' vocabulary."""

    models: Any = None
    counts: Any = None

    @classmethod
    def prepare(cls, passages: Views) -> tuple[Self, Encoded]:
        return cls(), passages.lower

    def fit(self, data: Encoded, rows: Array, codes: Array, sizes: Array) -> Self:
        own = spans(data, data.offsets[rows], data.offsets[rows + 1])
        models = ClassModels.fit(closed(own), codes, order=ORDER)
        return type(self)(models, _word_counts(own, codes, models) if len(rows) == len(data) else None)

    def score(self, passages: Views) -> Array:
        """Return the mean ln p of a token. One more column, the last, is under the pooled model."""
        return self.models.log_likelihoods(passages.lower, POOLED_SHARE) / np.maximum(passages.sizes, 1)[:, None]

    def explain(self, passages: Views, edges: Array, pairs: Array) -> Iterator[list[Evidence]]:
        texts = passages.cut(passages.written.offsets[edges]).lower
        own, names = translation(texts.vocabulary, self.models.vocabulary, UNKNOWN), texts.vocabulary.names
        per_thousand = 1000 / self.counts.sum(axis=1)
        for part in texts.parts():
            some, found = texts.part(part), []
            logs = self.models.log_probs(some, POOLED_SHARE)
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


class References(Likelihood):
    """Models of one size, the smallest author's, so that each has all the others as references of matched size."""

    def fit(self, data: Encoded, rows: Array, codes: Array, sizes: Array) -> Self:
        totals = np.bincount(codes, sizes)
        shares = min(totals.min(), REFERENCE_TOKENS) / totals
        # The same share of every passage, so that the sample ranges over all of an author's works.
        ends = np.cumsum(sizes * shares[codes]).round().astype(np.int64)
        sample = spans(data, data.offsets[rows], data.offsets[rows] + np.minimum(np.diff(ends, prepend=0), sizes))
        return type(self)(ClassModels.fit(closed(sample), codes, order=ORDER))


def _word_counts(texts: Encoded, codes: Array, models: ClassModels) -> Any:
    """Return the authors' counts of each token, from texts that are in order of author."""
    own, size = translation(texts.vocabulary, models.vocabulary, UNKNOWN), len(models.vocabulary)
    edges = texts.offsets[np.searchsorted(codes, np.arange(models.classes + 1))]
    words, counts = zip(
        *(np.unique(ids, return_counts=True) for ids in np.split(own[texts.ids], edges[1:-1])), strict=True
    )
    starts = np.cumsum([0, *map(len, words)])
    return csr_array((np.concatenate(counts), np.concatenate(words), starts), (models.classes, size))
