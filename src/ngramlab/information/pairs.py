"""What single symbols and neighbouring pairs show: entropies, mutual information, and who contributes to it.

Neighbours in a text are not independent draws, so an interval comes from how a figure varies between long blocks of
the text. To first order each figure is the mean of one value a position, such as -log p(x), so no block is recounted.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
from scipy.sparse import csr_array

from ngramlab.errors import InputError
from ngramlab.estimators import information
from ngramlab.estimators.checks import Array
from ngramlab.estimators.moments import estimate_mean
from ngramlab.lm.memory import Budget
from ngramlab.lm.stored import StoredModel
from ngramlab.lm.trie import Trie
from ngramlab.text.spans import Ids
from ngramlab.text.vocabulary import END, START

CORRECTION = "grassberger"
BLOCKS = 40
_SHORTEST_BLOCK, _FEWEST_BLOCKS = 100, 8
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
    #: 2 to the power of the entropy: so many equally likely successors would be as hard to guess.
    choices: float
    information_bits: float


@dataclass(frozen=True)
class Tie:
    """Two neighbours, their pointwise information log p(x, y) / p(x)p(y), and that over -log p(x, y): at most 1."""

    first: str
    second: str
    count: int
    information_bits: float
    strength: float


class Pairs:
    """The counts of symbols and of neighbours. A sentence's edge is one symbol, `</s>`, unless text is not split."""

    def __init__(self, stored: StoredModel) -> None:
        self._stored = stored
        size = stored.sizes[1]
        self.names = stored.vocabulary.names
        self.counts = stored.read("count", 1)
        first = np.repeat(np.arange(size), np.diff(stored.children(1, 0, size)))
        self._first, self._second = np.where(first == START, END, first), stored.tokens(2, 0, stored.sizes[2])
        self._together = stored.read("count", 2)
        self.counts[START] = 0
        if stored.header.tokenizer.split == "none":
            self.counts[END] = 0
            self._together *= (self._first != END) & (self._second != END)
        if not self._together.any():
            raise InputError("There are no two neighbouring symbols to measure. Give more text, or a wider --alphabet.")
        self.joint = csr_array((self._together, (self._first, self._second)), (size, size))
        self.joint.eliminate_zeros()

    @property
    def unseen_share(self) -> float:
        """Good and Turing's estimate of how many pairs in more such text would be new."""
        return float(np.count_nonzero(self.joint.data == 1) / self.joint.sum())

    def figures(self, ids: Ids | None) -> list[Bits]:
        """Return H(X), H(X, Y), H(Y | X) and I(X; Y). Without the text's `ids`, positions count as independent."""
        measures = (information.joint_entropy, information.conditional_entropy, information.mutual_information)
        values = [
            [information.entropy(self.counts, c), *(f(self.joint, c) for f in measures)] for c in (None, CORRECTION)
        ]
        return [
            Bits(plug_in, corrected, max(corrected - margin, 0.0), max(corrected + margin, 0.0))
            for plug_in, corrected, margin in zip(*values, self._margins(ids).tolist(), strict=True)
        ]

    def symbols(self) -> list[Symbol]:
        """Describe each symbol, commonest first."""
        after, corrected = (information.entropy(self.joint, c, axis=1) for c in (None, CORRECTION))
        first, _, p, bits = self._pointwise
        shares = np.bincount(first, p * bits, len(self.counts))
        ranked = np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)]
        columns = (self.names, self.counts, after, corrected, 2**after, shares)
        return list(map(Symbol, *(column[ranked].tolist() for column in columns)))

    def ties(self, top: int) -> list[Tie]:
        """Return the most strongly tied pairs."""
        first, second, p, bits = self._pointwise
        counts = np.rint(p * self.joint.sum()).astype(np.int64)
        strength = bits / np.maximum(-np.log2(p), 1e-12)
        kept = np.flatnonzero((counts >= TIE_MIN_COUNT) & (bits > 0))
        kept = kept[np.lexsort((-counts[kept], -strength[kept].round(12)))][: top or None]
        columns = (self.names[first[kept]], self.names[second[kept]], counts[kept], bits[kept], strength[kept])
        return list(map(Tie, *(column.tolist() for column in columns)))

    @cached_property
    def _pointwise(self) -> tuple[Array, Array, Array, Array]:
        return information.pointwise_information(self.joint)

    def _margins(self, ids: Ids | None) -> Array:
        """Return half the width of each figure's interval."""
        total = self._together.sum()
        x, y, xy = (
            -np.log2(np.maximum(counts, 1) / total)
            for counts in (self.joint.sum(axis=1)[self._first], self.joint.sum(axis=0)[self._second], self._together)
        )
        values = np.column_stack((y, xy, xy - x, x + y - xy))
        blocks = 0 if ids is None else min(BLOCKS, total // _SHORTEST_BLOCK)
        if ids is None or blocks < _FEWEST_BLOCKS:
            p = self._together / total
            return NormalDist().inv_cdf(0.975) * np.sqrt(p @ (values - p @ values) ** 2 / total)
        trie, means = Trie(self._stored, 2, None, Budget.of()), []
        for block in np.array_split(ids, blocks):
            places = trie.locate(block)[1] - trie.starts[2]
            places = places[places >= 0]
            means.append(values.take(places[self._together[places] > 0], axis=0).mean(axis=0))
        return np.array([(mean.high - mean.low) / 2 for mean in map(estimate_mean, np.array(means).T)])
