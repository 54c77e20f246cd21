"""What the SVM and the Deltas share: a text as the z-scores of its n-grams' frequencies, and a profile an author."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from ngramlab.authorship.methods.method import Evidence, Subset, heaviest, read_floats
from ngramlab.authorship.views import Views
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.features.matrix import Features, Grams
from ngramlab.estimators.checks import Array
from ngramlab.estimators.numerics.products import column_means, column_squares
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer

#: Z-scores are dense, so they are made for about this many cells at a time.
_CELLS = 1 << 22


class Block(NamedTuple):
    """Candidate features, the attribute of `Views` that they are read from, and the `kind` of their evidence."""

    grams: Grams
    view: str
    kind: str


def _not_fitted() -> Array:
    return np.empty(0)


@dataclass(frozen=True)
class Profiles:
    """The base of the scorers that compare a text's z-scores with a profile of each author.

    `columns` are the features in use. `weights` and `rates` have a row an author and a column for each of those.
    """

    BLOCKS: ClassVar[list[Block]]

    features: Features
    columns: Array = field(default_factory=_not_fitted)
    mean: Array = field(default_factory=_not_fitted)
    deviation: Array = field(default_factory=_not_fitted)
    #: The authors' profiles, which `match` compares a text with.
    weights: Array = field(default_factory=_not_fitted)
    #: Occurrences in a thousand tokens, for the evidence.
    rates: Array = field(default_factory=_not_fitted)

    @classmethod
    def fit(cls, passages: Views, subsets: Sequence[Subset]) -> Iterator[Self]:
        features = Features([block.grams for block in cls.BLOCKS])
        counts = features.fit_transform(cls._streams(passages))
        for rows, codes in subsets:
            own = counts if len(rows) == len(passages) else counts[rows]
            yield cls(features)._fitted(own, codes, passages.sizes[rows])

    def score(self, passages: Views) -> Array:
        frequencies = self.frequencies(self.features.transform(self._streams(passages)))
        return np.concatenate([self.match(z) for z in self._z_blocks(frequencies)])

    def explain(self, passages: Views, edges: Array, pairs: Array) -> Iterator[list[Evidence]]:
        """Yield for each text the n-grams that add most to the difference between its two authors' matches."""
        counts = self.features.transform(self._streams(passages))
        z_rows = (z for block in self._z_blocks(self.frequencies(counts)) for z in block)
        sizes = np.diff(passages.written.offsets[edges]).tolist()
        # Letters, and patterns with nothing masked, would only repeat the words.
        is_shown = self._kinds == "words"
        if not passages.hides_words:
            is_shown |= (self._kinds == "pattern") & self._has_mask
        for (author, rival), (first, stop), size in zip(pairs, pairwise(edges), sizes, strict=True):
            gains, total_z = np.zeros((2, len(self.columns)), np.float32)
            for z in islice(z_rows, stop - first):
                gains += self.gains(z, author, rival)
                total_z += z
            # By the rates alone, a frequent n-gram favours whoever uses it more, and a scarce one the other. A gain
            # of the opposite sign is there to tell the two from a third author, and would only puzzle a reader.
            favours_by_rates = total_z * (self.rates[author] - self.rates[rival])
            agrees_with_rates = gains * favours_by_rates > 0
            places, weights = heaviest(gains * (is_shown & agrees_with_rates & (size > 0)))
            entries = slice(counts.indptr[first], counts.indptr[stop])
            totals = np.bincount(counts.indices[entries], counts.data[entries], counts.shape[1])
            yield [
                Evidence(
                    ngram=self._ngrams[place],
                    kind=self._kinds[place],
                    weight=weight,
                    count=int(count),
                    rate=1000 * float(count) / size,
                    author_rate=float(self.rates[author, place]),
                    rival_rate=float(self.rates[rival, place]),
                )
                for place, weight, count in zip(places, weights.tolist(), totals[self.columns[places]], strict=True)
            ]

    def frequencies(self, counts: csr_array) -> csr_array:
        """Return sparse counts in a form that does not grow with a passage's length.

        The scaling must depend on `columns` alone. The other features come partly from held-out passages, which would
        then be scaled differently from a new text.
        """
        raise NotImplementedError

    def choose(self, counts: csr_array, members: csr_array) -> Array:
        """Return the columns to use, from those that occur. `members` marks each author's rows."""
        raise NotImplementedError

    def z_scores(self, frequencies: csr_array) -> Array:
        """Return a dense row a passage, with the columns in use."""
        return (frequencies[:, self.columns].toarray() - self.mean) / self.deviation

    def learn(self, Z: Array, codes: Array, members: csr_array) -> Array:
        """Return the authors' profiles."""
        raise NotImplementedError

    def match(self, Z: Array) -> Array:
        """Return how well each row fits each author."""
        return Z @ self.weights.T

    def gains(self, z: Array, author: int, rival: int) -> Array:
        """Return each column's part of the difference between two authors' matches."""
        return z * (self.weights[author] - self.weights[rival])

    def save(self, writer: Writer, prefix: str) -> None:
        self.features.save(writer, f"{prefix}features.")
        for name in ("columns", "mean", "deviation", "weights", "rates"):
            writer.append(prefix + name, getattr(self, name))

    @classmethod
    def load(cls, store: Store, prefix: str, authors: int) -> Self:
        features, columns = Features.load(store, f"{prefix}features."), store.read(f"{prefix}columns", dtype=np.int32)
        mean, deviation = (read_floats(store, prefix + name, len(columns)) for name in ("mean", "deviation"))
        weights, rates = (read_floats(store, prefix + name, authors, len(columns)) for name in ("weights", "rates"))
        with store.verifying():
            in_order = (np.diff(columns, prepend=-1, append=len(features)) > 0).all()
            if not (in_order and (deviation > 0).all() and len(features.blocks) == len(cls.BLOCKS)):
                raise ValueError("its profiles do not match their features")
        return cls(features, columns, mean, deviation, weights, rates)

    def _fitted(self, counts: csr_array, codes: Array, sizes: Array) -> Self:
        """Settle the columns, then their scales, then the profiles. Each step uses the one before."""
        members = csr_array((np.ones(len(codes), np.float32), (codes, np.arange(len(codes)))))
        columns = np.sort(self.choose(counts, members)).astype(np.int32)
        frequencies = replace(self, columns=columns).frequencies(counts)
        mean = column_means(frequencies)[columns]
        deviation = np.sqrt(np.maximum(column_squares(frequencies)[columns] / len(codes) - mean**2, 0))
        deviation[deviation <= 1e-3 * mean] = 1  # A constant column gets no weight, and must not divide by zero.
        scaled = replace(self, columns=columns, mean=mean.astype("f4"), deviation=deviation.astype("f4"))
        weights = scaled.learn(scaled.z_scores(frequencies), codes, members)
        rates = (members @ counts).toarray()[:, columns] * (1000 / (members @ sizes))[:, None]
        return replace(scaled, weights=np.ascontiguousarray(weights, "f4"), rates=rates.astype("f4"))

    @classmethod
    def _streams(cls, passages: Views) -> list[Encoded]:
        return [getattr(passages, block.view) for block in cls.BLOCKS]

    def _z_blocks(self, frequencies: csr_array) -> Iterator[Array]:
        """Yield the z-scores of a few rows at a time, to bound their memory."""
        step = max(_CELLS // max(len(self.columns), 1), 1)
        return (self.z_scores(frequencies[start : start + step]) for start in range(0, frequencies.shape[0], step))

    @cached_property
    def _ngrams(self) -> list[str]:
        return self.features.names(self.columns)

    @cached_property
    def _kinds(self) -> Array:
        return np.array([self.BLOCKS[block].kind for block in self.features.blocks_of[self.columns]], object)

    @cached_property
    def _has_mask(self) -> Array:
        """Marks the n-grams in use that contain a masked word or number."""
        return np.array(["*" in ngram or "0" in ngram for ngram in self._ngrams], bool)
