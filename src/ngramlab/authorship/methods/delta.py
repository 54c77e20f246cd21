"""Burrows's Delta and Cosine Delta: distances between z-scores of the commonest words, to each author's mean."""

from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from ngramlab.authorship.methods.profiles import Block, Profiles
from ngramlab.authorship.views import best_of
from ngramlab.documents.features.matrix import Grams
from ngramlab.estimators.checks import Array
from ngramlab.estimators.kernel.kernels import unit_rows
from ngramlab.runtime.compiled import fast_math_kernel


class Delta(Profiles):
    """Scores -Σ |z - z_author| / n over the n commonest words. Punctuation is left out."""

    WORDS = 500
    BLOCKS: ClassVar = [Block(Grams("word", weighting="count", limit=WORDS + 100), "lower", "words")]

    def frequencies(self, counts: csr_array) -> csr_array:
        """Return each count as a share of the row's counts in the chosen columns."""
        in_use = np.bincount(self.columns, minlength=counts.shape[1]).astype(np.float32)
        totals = np.repeat(np.maximum(counts @ in_use, 1), np.diff(counts.indptr))
        return csr_array((counts.data / totals, counts.indices, counts.indptr), counts.shape)

    def choose(self, counts: csr_array, members: csr_array) -> Array:
        """Return the columns of the `WORDS` commonest words."""
        is_word = np.array([any(map(str.isalnum, name)) for name in self.features.names()], bool)
        return best_of(counts.sum(axis=0) * is_word, self.WORDS)

    def learn(self, Z: Array, codes: Array, members: csr_array) -> Array:
        """Return each author's mean z-scores."""
        return members @ Z / members.sum(axis=1)[:, None]

    def match(self, Z: Array) -> Array:
        return -_manhattan(np.ascontiguousarray(Z, np.float32), self.weights) / max(len(self.columns), 1)

    def gains(self, z: Array, author: int, rival: int) -> Array:
        return np.abs(z - self.weights[rival]) - np.abs(z - self.weights[author])


class CosineDelta(Delta):
    """Scores the cosine of the angle between z and z_author."""

    WORDS = 5000
    BLOCKS: ClassVar = [Block(Grams("word", weighting="count", limit=WORDS + 100), "lower", "words")]
    match, gains = Profiles.match, Profiles.gains

    def z_scores(self, frequencies: csr_array) -> Array:
        return unit_rows(super().z_scores(frequencies))

    def learn(self, Z: Array, codes: Array, members: csr_array) -> Array:
        return unit_rows(members @ Z)


@fast_math_kernel
def _manhattan(Z: Array, profiles: Array) -> Array:
    """Return Σ |z - profile| for each row and profile. With hundreds of authors numpy's temporaries cost seconds."""
    distances = np.empty((len(Z), len(profiles)), np.float32)
    for row in range(len(Z)):
        for author in range(len(profiles)):
            total = np.float32(0)
            for j in range(Z.shape[1]):
                total += abs(Z[row, j] - profiles[author, j])
            distances[row, author] = total
    return distances
