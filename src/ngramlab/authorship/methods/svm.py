"""A linear SVM on three blocks of z-scores: word 1-2-grams, letter 2-4-grams, and 1-3-grams of masked text.

Two choices keep subject matter out. A block keeps the n-grams that many authors use in many passages, not the most
frequent ones, which are often a novel's names. And z-scores are capped, so that no rare word outweighs the rest.
"""

import math
from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array

from ngramlab.authorship.methods.profiles import Block, Profiles
from ngramlab.authorship.trees.branches import leaves_below, ward_tree
from ngramlab.authorship.trees.distances import cosine_distances
from ngramlab.authorship.views import best_of
from ngramlab.documents.features.matrix import Grams
from ngramlab.documents.features.tallies import keep_columns
from ngramlab.estimators.checks import Array
from ngramlab.estimators.linear.svm import LinearSVM
from ngramlab.estimators.numerics.products import csr_arrays, in_slices
from ngramlab.runtime.compiled import fast_math_kernel

#: In each block, how many n-grams are counted, and how many of those are kept as features.
CANDIDATES, COLUMNS_A_BLOCK = 15_000, 6000
#: An n-gram must be in this many passages.
#: Rarer ones let the SVM learn a small author's passages by heart, so that new texts drift to the large one.
FEWEST_PASSAGES = 3
HIGHEST_Z = 4.5
#: A column is divided by its deviation to this power, which leaves common n-grams a little more weight.
SCALING_POWER = 0.8
#: The SVM's penalty for errors: nearly a hard margin. A soft one leans to the author with more passages.
C = 10.0
#: Many authors are trained in groups of at most this size. Each group is also set against a sample of the other
#: authors' passages, whose size is this share of the group's own.
GROUP_AUTHORS, _OTHERS_SHARE = 64, 0.4


class Svm(Profiles):
    """One linear SVM an author. Scores leave out the intercepts, since calibration centres each author's anyway."""

    BLOCKS: ClassVar = [
        Block(Grams("word", 1, 2, "count", limit=CANDIDATES), "cased", "words"),
        Block(Grams("subword", 2, 4, "count", limit=CANDIDATES), "cased", "letters"),
        Block(Grams("word", 1, 3, "count", limit=CANDIDATES), "masked", "pattern"),
    ]

    def frequencies(self, counts: csr_array) -> csr_array:
        """Return 1 + ln count, with each block of each row scaled to length 1."""
        values, (starts, indices, _) = np.empty_like(counts.data), csr_arrays(counts)
        in_use, lengths = np.bincount(self.columns, minlength=counts.shape[1]) > 0, np.ones(len(self.BLOCKS))

        def fill(rows: slice) -> None:
            entries = slice(starts[rows.start], starts[rows.stop])
            np.log(counts.data[entries], out=values[entries])
            values[entries] += 1
            keep_columns(starts[rows.start : rows.stop + 1], indices, values, in_use, self.features.blocks_of, lengths)

        in_slices(fill, counts.shape[0], counts.nnz)
        return csr_array((values, counts.indices, counts.indptr), counts.shape)

    def choose(self, counts: csr_array, members: csr_array) -> Array:
        """Rank each block's n-grams by Σ √(the share of an author's passages that have it), over the authors."""
        present = csr_array((np.ones_like(counts.data), counts.indices, counts.indptr), counts.shape)
        passages = (members @ present).toarray()
        merit = np.sqrt(passages / members.sum(axis=1)[:, None]).sum(axis=0)
        merit *= passages.sum(axis=0) >= np.clip(counts.shape[0] // 4, 1, FEWEST_PASSAGES)
        return np.concatenate([a + best_of(merit[a:b], COLUMNS_A_BLOCK) for a, b in pairwise(self.features.offsets)])

    def z_scores(self, frequencies: csr_array) -> Array:
        """Return capped z-scores, scaled as `_fill` describes."""
        # Features that are not in use are all written to one spare place, after the others.
        place = np.full(frequencies.shape[1], len(self.columns), np.int32)
        place[self.columns] = np.arange(len(self.columns))
        edges = np.searchsorted(self.columns, self.features.offsets)
        cap = self.mean + np.float32(HIGHEST_Z) * self.deviation
        scale = self.deviation**-SCALING_POWER
        starts, indices, values = csr_arrays(frequencies)
        Z = np.empty((frequencies.shape[0], len(self.columns)), np.float32)

        def fill(rows: slice) -> None:
            _fill(starts[rows.start :], indices, values, place, self.mean, cap, scale, edges, Z[rows])

        in_slices(fill, len(Z), Z.size)
        return Z

    def learn(self, Z: Array, codes: Array, members: csr_array) -> Array:
        """Return each author's SVM weights. Many authors are solved in groups of similar ones, in linear time."""
        authors = members.shape[0]
        if authors <= 2 * GROUP_AUTHORS:
            return _solve(Z, codes)
        weights, random = np.empty((authors, Z.shape[1]), np.float32), np.random.default_rng(0)
        for group in np.array_split(_by_likeness(members @ Z), math.ceil(authors / GROUP_AUTHORS)):
            group.sort()
            in_group = np.isin(codes, group)
            own, others = np.flatnonzero(in_group), np.flatnonzero(~in_group)
            others = random.permutation(others)[: math.ceil(_OTHERS_SHARE * len(own))]
            # The sample of other authors' passages is one more class, which comes last.
            classes = np.append(codes[own], np.full(len(others), authors))
            weights[group] = _solve(Z[np.append(own, others)], classes)[:-1]
        return weights


def _solve(Z: Array, classes: Array) -> Array:
    """Return a row of weights for each class."""
    weights = LinearSVM(C, class_weight="balanced", tol=0.05).fit(Z, classes).coef_
    return np.concatenate((-weights, weights)) if len(weights) == 1 else weights


def _by_likeness(profiles: Array) -> Array:
    """Return the authors in an order that keeps similar ones together."""
    order = leaves_below(ward_tree(cosine_distances(profiles)), len(profiles))[-1]
    return np.array(order)


@fast_math_kernel
def _fill(
    starts: Array,
    indices: Array,
    values: Array,
    place: Array,
    mean: Array,
    cap: Array,
    scale: Array,
    edges: Array,
    Z: Array,
) -> None:
    """Write (min(x, cap) - mean) × scale for every column, from sparse rows of x.

    Then rescale each row to Euclidean length 1, with all its blocks equally long. `edges` bound the blocks.
    The rows are in CSR form. `place` maps each feature to its column of Z, or an unused one to a spare after the last.
    """
    x = np.empty(len(mean) + 1, np.float32)
    for row in range(len(Z)):
        x[:] = 0
        for p in range(uint64(starts[row]), uint64(starts[row + 1])):
            x[uint64(place[uint64(indices[p])])] = values[p]
        z = Z[row]
        for b in range(len(edges) - 1):
            squares = np.float32(1e-30)
            for j in range(uint64(edges[b]), uint64(edges[b + 1])):
                z[j] = (min(x[j], cap[j]) - mean[j]) * scale[j]
                squares += z[j] * z[j]
            factor = np.float32(1 / math.sqrt(squares * (len(edges) - 1)))
            for j in range(uint64(edges[b]), uint64(edges[b + 1])):
                z[j] *= factor
