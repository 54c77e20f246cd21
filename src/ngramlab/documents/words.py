"""The words that describe a collection: its features for the map and the clusters, and those typical of a part."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ngramlab.documents.classifier.recipes import plain_blocks
from ngramlab.documents.features.matrix import Features, Grams
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix
from ngramlab.estimators.numerics.products import column_means, column_squares, transposed_product

#: With fewer documents than this, words that only one of them has are kept.
_FEW_DOCUMENTS = 20
_COLUMNS_AT_ONCE = 16


class Weighted(NamedTuple):
    word: str
    weight: float


def describing_features(
    texts: list[str], words: Any = None, chars: Any = None, weighting: str = "tfidf", idf_floor: float = 1.0
) -> tuple[Features, Matrix]:
    """Return fitted features and their matrix. By default they are words, or characters if few words recur."""
    blocks = plain_blocks(words, chars, weighting, 1.0 if weighting == "tfidf" else None)
    least = 1 if len(texts) < _FEW_DOCUMENTS else 2
    features = Features(
        [replace(block, min_documents=least, punctuation=False, idf_floor=idf_floor) for block in blocks]
    )
    X = features.fit_transform(texts)
    if not (words or chars) and lacks_words(features):
        features = Features([Grams("subword", 2, 4, weighting, min_documents=least, idf_floor=idf_floor)])
        X = features.fit_transform(texts)
    if not X.nnz:
        raise InputError("The documents share no words. Give more text, or lower --words or --chars.")
    return features, X


def lacks_words(features: Features) -> bool:
    """Tell whether most documents are one long word of their own, as names, codes and text without spaces are."""
    documents, total = features.bags[0].documents, features.bags[0].total
    return 2 * documents[documents > 1].sum() < total and documents.sum() < 2 * total


def correlated_words(features: Features, X: Matrix, V: Array, top: int) -> list[list[Weighted]]:
    """Return for each column of V the `top` features whose correlation with it is the largest above zero.

    It is scaled by the root of the share of documents without the feature. A word that all have marks short ones only.
    """
    n = X.shape[0]
    spread = np.sqrt(np.maximum(column_squares(X) - n * column_means(X) ** 2, 1e-6)).astype(X.dtype)
    spread /= np.sqrt(1 - np.concatenate([bag.documents for bag in features.bags]) / (n + 1))
    found = []
    for first in range(0, V.shape[1], _COLUMNS_AT_ONCE):
        part = V[:, first : first + _COLUMNS_AT_ONCE].astype(float)
        part -= part.mean(axis=0)
        for products in transposed_product(X, part / np.maximum(np.linalg.norm(part, axis=0), 1e-30)).T:
            found.append(heaviest(features, products / spread, top))
    return found


def heaviest(features: Features, weights: Array, top: int) -> list[Weighted]:
    """Return the `top` features of those with a positive weight, heaviest first, and in a tie earliest."""
    least = np.partition(weights, -top)[-top] if 0 < top < len(weights) else 0
    columns = np.flatnonzero((weights >= least) & (weights > 1e-6))
    columns = columns[np.argsort(-weights[columns], kind="stable")][: top or None]
    return list(map(Weighted, features.names(columns), weights[columns].tolist()))
