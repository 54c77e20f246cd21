"""What single symbols and neighbouring pairs show: entropies, mutual information, and each symbol's share of it.

Neighbours in a text are not independent draws, so an interval comes from how a figure varies between long blocks of
the text. To first order each figure is the mean of one value a position, such as -log p(x), so no block is recounted.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference import information
from ngramlab.estimators.inference.moments import critical_z, estimate_mean
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.runtime.threads import thread_map
from ngramlab.text.tokens.vocabulary import END, START, Vocabulary

CORRECTION: information.Correction = "grassberger"
#: A text is cut into up to `BLOCKS` blocks. One that is too short for `FEWEST_BLOCKS` stays a single block.
BLOCKS, FEWEST_BLOCKS = 40, 8
#: In symbols.
_SHORTEST_BLOCK = 100
#: A rarer pair can look tied by chance.
TIE_MIN_COUNT = 5


@dataclass(frozen=True)
class Bits:
    """A figure from relative frequencies, its bias-corrected value, and a 95% interval round the latter."""

    plug_in: float
    corrected: float
    low: float
    high: float


@dataclass(frozen=True)
class Symbol:
    """A symbol, the entropy of what follows it, and its share of the mutual information."""

    symbol: str
    count: int
    entropy_after_bits: float
    corrected_bits: float
    #: The perplexity, 2 to the power of the entropy: this many equally likely successors would be as hard to guess.
    choices: float
    information_bits: float


@dataclass(frozen=True)
class Tie:
    """Two neighbours that occur together more often than by chance.

    `information_bits` is log p(x, y) / p(x)p(y). `strength` is that divided by -log p(x, y), and is at most 1.
    """

    first: str
    second: str
    count: int
    information_bits: float
    strength: float


class _Block(NamedTuple):
    """The distinct pairs of a stretch of text, each as first × vocabulary size + second, and their counts."""

    pairs: Array
    counts: Array


class Pairs:
    """The counts of symbols and of neighbours.

    A sentence's edge is one symbol, `</s>`. Text that is `one_stream` has no such symbol.
    """

    def __init__(self, vocabulary: Vocabulary, counts: Array, blocks: list[_Block], one_stream: bool) -> None:
        size = len(vocabulary)
        self.names, self.counts = vocabulary.names, counts
        self.counts[START] = 0
        if one_stream:
            self.counts[END] = 0
        blocks = [_without_edges(block, size, one_stream) for block in blocks]
        blocks = [block for block in blocks if len(block.pairs)]
        if not blocks:
            raise InputError("There are no two neighbouring symbols to measure. Give more text, or a wider --alphabet.")
        pairs, pair_counts, placed = _merged(blocks)
        first, second = np.divmod(pairs, size)
        first[first == START] = END
        self.joint = csr_array((pair_counts, (first, second)), (size, size))
        first_counts, second_counts = self.joint.sum(axis=1)[first], self.joint.sum(axis=0)[second]
        self._half_widths = _half_widths(first_counts, second_counts, pair_counts, placed)

    @classmethod
    def of_text(cls, ids: Array, vocabulary: Vocabulary, one_stream: bool) -> "Pairs":
        """Count a stream of whole sentences, in blocks if it is long enough."""
        size, blocks = len(vocabulary), min(BLOCKS, len(ids) // _SHORTEST_BLOCK)
        bounds = np.linspace(0, len(ids) - 1, blocks + 1 if blocks >= FEWEST_BLOCKS else 2).astype(np.int64)

        def count(stretch: tuple[int, int]) -> _Block:
            own: Array = ids[stretch[0] : stretch[1] + 1].astype(np.int32 if size**2 < 2**31 else np.int64)
            return _Block(*np.unique(own[:-1] * size + own[1:], return_counts=True))

        found = list(thread_map(count, pairwise(bounds.tolist())))
        counts = np.zeros(size, np.int64)
        for pairs, times in found:
            np.add.at(counts, pairs % size, times)
        return cls(vocabulary, counts, found, one_stream)

    @classmethod
    def of_model(cls, stored: StoredModel) -> "Pairs":
        """Take a model's counts, which are one block."""
        size = stored.sizes[1]
        first = np.repeat(np.arange(size), np.diff(stored.children(1, 0, size)))
        block = _Block(first * size + stored.tokens(2, 0, stored.sizes[2]), stored.read("count", 2))
        return cls(stored.vocabulary, stored.read("count", 1), [block], stored.header.tokenizer.split == "none")

    @property
    def unseen_share(self) -> float:
        """The share of the pairs that are seen once: the Good-Turing estimate of the chance of a new pair."""
        return float(np.count_nonzero(self.joint.data == 1) / self.joint.sum())

    def figures(self) -> list[Bits]:
        """Return H(X), H(X, Y), H(Y | X) and I(X; Y)."""
        plug_ins, corrected = self._figures(None), self._figures(CORRECTION)
        return [
            Bits(plug_in, centre, max(centre - half_width, 0.0), max(centre + half_width, 0.0))
            for plug_in, centre, half_width in zip(plug_ins, corrected, self._half_widths.tolist(), strict=True)
        ]

    def symbols(self) -> list[Symbol]:
        """Describe each symbol, commonest first."""
        after, corrected = (information.entropy(self.joint, c, axis=1) for c in (None, CORRECTION))
        first, _, p, bits = self._pointwise
        shares = np.bincount(first, p * bits, len(self.counts))
        ranked = self._ranked
        columns = (self.names, self.counts, after, corrected, 2**after, shares)
        return list(map(Symbol, *(column[ranked].tolist() for column in columns)))

    def commonest(self, top: int) -> Array:
        """Return the ids of the commonest symbols, in the vocabulary's order."""
        return np.sort(self._ranked[:top])

    def ties(self, top: int) -> list[Tie]:
        """Return the `top` strongest ties, or with 0 all, among pairs seen at least `TIE_MIN_COUNT` times."""
        first, second, p, bits = self._pointwise
        counts = np.rint(p * self.joint.sum()).astype(np.int64)
        strength = bits / np.maximum(-np.log2(p), 1e-12)
        kept = np.flatnonzero((counts >= TIE_MIN_COUNT) & (bits > 0))
        kept = kept[np.lexsort((-counts[kept], -strength[kept].round(12)))][: top or None]
        columns = (self.names[first[kept]], self.names[second[kept]], counts[kept], bits[kept], strength[kept])
        return list(map(Tie, *(column.tolist() for column in columns)))

    def _figures(self, correction: information.Correction) -> list[float]:
        return [
            information.entropy(self.counts, correction),
            information.joint_entropy(self.joint, correction),
            information.conditional_entropy(self.joint, correction),
            information.mutual_information(self.joint, correction),
        ]

    @cached_property
    def _ranked(self) -> Array:
        return np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)]

    @cached_property
    def _pointwise(self) -> tuple[Array, Array, Array, Array]:
        return information.pointwise_information(self.joint)


def _merged(blocks: list[_Block]) -> tuple[Array, Array, list[tuple[Array, Array]]]:
    """Return the distinct pairs of all blocks, their total counts, and each block as indices into them and counts."""
    pairs = np.sort(np.concatenate([block.pairs for block in blocks]))
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]  # Quicker than np.unique, which hashes.
    placed = list(thread_map(lambda block: (np.searchsorted(pairs, block.pairs), block.counts), blocks))
    totals = np.zeros(len(pairs), np.int64)
    for indices, counts in placed:
        totals[indices] += counts
    return pairs, totals, placed


def _half_widths(firsts: Array, seconds: Array, together: Array, blocks: list[tuple[Array, Array]]) -> Array:
    """Return half the width of each figure's interval, given the counts of each pair's two symbols and of the pair.

    A block is the indices of its pairs and their counts. If there is only one, positions count as independent.
    """
    total = together.sum()
    x, y, xy = (-np.log2(counts / total) for counts in (firsts, seconds, together))
    values = np.column_stack((y, xy, xy - x, x + y - xy))  # Their means are H(Y), H(X, Y), H(Y | X) and I(X; Y).
    if len(blocks) == 1:
        p = together / total
        return critical_z(0.95) * np.sqrt(p @ (values - p @ values) ** 2 / total)
    means = [times / times.sum() @ values.take(places, axis=0) for places, times in blocks]
    return np.array([(mean.high - mean.low) / 2 for mean in map(estimate_mean, np.transpose(means))])


def _without_edges(block: _Block, size: int, one_stream: bool) -> _Block:
    """Leave out the pair that joins two sentences and, in one stream, those with an edge."""
    first, second = np.divmod(block.pairs, size)
    kept = first != END
    if one_stream:
        kept &= (first != START) & (second != END)
    return _Block(block.pairs[kept], block.counts[kept])
