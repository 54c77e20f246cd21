"""The words that describe a collection, by subject or by style, and those that are typical of a part of it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ngramlab.documents.features.bags import Grams
from ngramlab.documents.features.matrix import Features, Texts
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, Matrix, check_count
from ngramlab.estimators.features import Standardiser
from ngramlab.estimators.numerics.products import column_means, column_squares, transposed_product

#: One order of n-grams, or the lowest and the highest.
Orders = int | tuple[int, int] | list[int]

#: Style is measured on at most `_STYLE_WORDS` of the commonest words, each in `_STYLE_SHARE` of the documents or more.
_STYLE_WORDS, _STYLE_SHARE = 2000, 0.2
#: In a small collection that share is too few, so a word must also be in this many documents, or in half if fewer.
_STYLE_DOCUMENTS = 5
#: With fewer documents than this, words that only one of them has are kept.
_FEW_DOCUMENTS = 20
_COLUMNS_AT_ONCE = 16


class Weighted(NamedTuple):
    word: str
    weight: float


@dataclass(frozen=True)
class WordTable:
    """`X` has a row a document, and a column for each of the fitted `features`."""

    features: Features
    X: Matrix
    #: A factor for each column's correlations, when words are chosen to describe an axis or a cluster.
    emphasis: Array

    @classmethod
    def by_subject(
        cls,
        texts: Texts,
        words: Orders | None = None,
        chars: Orders | None = None,
        weighting: str = "tfidf",
        idf_floor: float = 1.0,
    ) -> Self:
        """Weigh the words of each text, or its characters if few words recur and no orders are given."""
        blocks = plain_blocks(words, chars, weighting, length=1.0 if weighting == "tfidf" else None)
        streams = Features(blocks).encode(texts)
        documents = len(streams[0])
        least = 1 if documents < _FEW_DOCUMENTS else 2
        features = Features([replace(b, min_documents=least, punctuation=False, idf_floor=idf_floor) for b in blocks])
        X = features.fit_transform(streams)
        if not (words or chars) and lacks_words(features):
            return cls.by_subject(streams[0], None, (2, 4), weighting, idf_floor)
        _require_words(X)
        # A word that every document has marks only the short ones, so it counts for little.
        share_with = np.concatenate([bag.documents for bag in features.bags]) / (documents + 1)
        return cls(features, X, emphasis=np.sqrt(1 - share_with))

    @classmethod
    def by_style(
        cls, texts: Texts, words: Orders | None = None, chars: Orders | None = None, commonest: int | None = None
    ) -> Self:
        """Give the z-scores of the rates of the `commonest` words, as Burrows's Delta does.

        By default words that few documents have are left out, since they show a subject. The square root of each rate
        is taken first, which evens out the noise of rare and of common words in short texts.
        """
        blocks = plain_blocks(words, chars, "count", length=None)
        streams = Features(blocks).encode(texts)
        if commonest is None:
            documents = len(streams[0])
            limit, least = _STYLE_WORDS, max(int(_STYLE_SHARE * documents), min(_STYLE_DOCUMENTS, documents // 2), 2)
        else:
            limit, least = check_count("commonest", commonest, 2), 2
        features = Features([replace(block, min_documents=least, limit=limit, punctuation=False) for block in blocks])
        counts = features.fit_transform(streams)
        _require_words(counts)
        rates = counts.toarray()
        rates /= np.maximum(rates.sum(axis=1, keepdims=True), 1)
        return cls(features, Standardiser().fit_transform(np.sqrt(rates, out=rates)), emphasis=np.ones(len(features)))

    def correlated_words(self, V: Array, top: int) -> list[list[Weighted]]:
        """Return, for each column of V, the `top` features whose correlation with it is the largest above zero."""
        # A correlation is the product of two columns that are centred and of length 1. Centring one of them is enough.
        squares = column_squares(self.X) - self.X.shape[0] * column_means(self.X) ** 2
        factors = (self.emphasis / np.sqrt(np.maximum(squares, 1e-6))).astype(self.X.dtype)
        found = []
        for first in range(0, V.shape[1], _COLUMNS_AT_ONCE):
            part = V[:, first : first + _COLUMNS_AT_ONCE].astype(float)
            part -= part.mean(axis=0)
            part /= np.maximum(np.linalg.norm(part, axis=0), 1e-30)
            found += [heaviest(self.features, sums * factors, top) for sums in transposed_product(self.X, part).T]
        return found


def plain_blocks(words: Orders | None, chars: Orders | None, weighting: str, length: float | None) -> list[Grams]:
    """Return a block for each range of orders that is given, or one block of single words if neither is.

    `length` is the Euclidean length of a whole row, which the blocks share equally.
    """
    ranges = {unit: orders for unit, orders in (("word", words), ("subword", chars)) if orders} or {"word": 1}
    share = None if length is None else length / len(ranges) ** 0.5
    blocks = []
    for unit, orders in ranges.items():
        pair = tuple(orders) if isinstance(orders, list | tuple) else (orders, orders)
        if len(pair) != 2:
            raise UsageError(f"{orders!r} is no range of orders. Give the lowest and the highest, such as (1, 2).")
        blocks.append(Grams(unit, pair[0], pair[1], weighting, share))
    return blocks


def weighting_for(kernel: str | None) -> str:
    """Jaccard's kernel compares sets of words. The others compare weights."""
    return "binary" if kernel == "jaccard" else "tfidf"


def lacks_words(features: Features) -> bool:
    """Tell whether most documents are one long word of their own, as names, codes and text without spaces are."""
    documents, total = features.bags[0].documents, features.bags[0].total
    # Means per document: of its words that another document has too, and of all its distinct words.
    shared_a_document, words_a_document = documents[documents > 1].sum() / total, documents.sum() / total
    return shared_a_document < 0.5 and words_a_document < 2


def heaviest(features: Features, weights: Array, top: int) -> list[Weighted]:
    """Return the `top` features of those with a positive weight, heaviest first. 0 is all."""
    least = np.partition(weights, -top)[-top] if 0 < top < len(weights) else 0
    columns = np.flatnonzero((weights >= least) & (weights > 1e-6))
    columns = columns[np.argsort(-weights[columns], kind="stable")][: top or None]
    return list(map(Weighted, features.names(columns), weights[columns].tolist()))


def _require_words(X: Matrix) -> None:
    if not X.nnz:
        raise InputError("The documents share no words. Give more text, or lower --words or --chars.")
