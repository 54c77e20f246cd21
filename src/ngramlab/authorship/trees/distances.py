"""The frequencies of the commonest words, and the stylometric distances between documents.

With f a document's relative frequencies of n words, and z their z-scores over the documents (by the sample deviation):

    burrows   Σ |z_a - z_b| / n                        Burrows, 2002
    eder      Σ |z_a - z_b| (n - i + 2) / n            for the word of rank i, from 1; as in stylo
    cosine    1 - z_a·z_b / (|z_a| |z_b|)              Smith and Aldridge, 2011
    min-max   1 - Σ min(f_a, f_b) / Σ max(f_a, f_b)    Ružička's
"""

from typing import NamedTuple

import numpy as np

from ngramlab.authorship.views import best_of
from ngramlab.documents.features.encoded import Encoded, are_words
from ngramlab.estimators.checks import Array


class WordFrequencies(NamedTuple):
    """`shares[d, w]` is the share of document d's words that are `words[w]`. The commonest word comes first."""

    words: list[str]
    shares: Array
    #: Each document's number of words.
    sizes: Array


def word_frequencies(texts: Encoded, most: int, culling: float) -> WordFrequencies:
    """Count the `most` commonest words, of those that are in at least `culling` percent of the documents."""
    is_word = are_words(texts.vocabulary)
    documents = np.split(texts.ids, texts.offsets[1:-1])
    totals, document_counts = np.bincount(texts.ids, minlength=len(is_word)) * is_word, np.zeros(len(is_word), np.int64)
    if culling:
        for ids in documents:
            document_counts[ids] += 1  # An id that is repeated is raised only once.
    chosen = best_of(totals * (100 * document_counts >= culling * len(texts)), most)

    # The two columns after the chosen words count the other words, and punctuation.
    column = np.where(is_word, len(chosen), len(chosen) + 1)
    column[chosen] = np.arange(len(chosen))
    counts = np.array([np.bincount(column[ids], minlength=len(chosen) + 2) for ids in documents])
    sizes = counts[:, :-1].sum(axis=1)
    shares = counts[:, :-2] / np.maximum(sizes, 1)[:, None]
    return WordFrequencies(texts.vocabulary.names[chosen].tolist(), shares, sizes)


def distances(shares: Array, distance: str) -> Array:
    """Return the square table of distances between the rows."""
    n = shares.shape[1]
    if distance == "min-max":
        # Σ min and Σ max are half of Σ (a + b) less and plus Σ |a - b|.
        differences, sums = _manhattan(shares), shares.sum(axis=1)
        return 2 * differences / np.maximum(sums[:, None] + sums + differences, 1e-300)
    z = _z_scores(shares)
    if distance == "burrows":
        return _manhattan(z) / n
    if distance == "eder":
        return _manhattan(z * (n - np.arange(1, n + 1) + 2) / n)
    return cosine_distances(z)


def cosine_distances(rows: Array) -> Array:
    """Return 1 less the cosine of the angle between each pair of rows."""
    unit = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    table = np.maximum(1 - unit @ unit.T, 0)
    np.fill_diagonal(table, 0)
    return table


def _z_scores(shares: Array) -> Array:
    """Standardise each word's column. A word with the same frequency in every document scores 0."""
    varies = np.ptp(shares, axis=0) > 0
    return varies * (shares - shares.mean(axis=0)) / np.where(varies, shares.std(axis=0, ddof=1), 1)


def _manhattan(rows: Array) -> Array:
    from scipy.spatial.distance import pdist, squareform

    return squareform(pdist(rows, "cityblock"))
