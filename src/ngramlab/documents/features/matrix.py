"""Bags of n-grams as a sparse matrix: one row a document, and blocks of columns side by side.

The columns are learnt from training texts:

    features = Features([Grams("word", 1, 2), Grams("subword", 2, 5, min_documents=2)])
    X = features.fit_transform(training_texts)
    features.transform(other_texts), features.names([0, 1])
"""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import accumulate
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from ngramlab.documents.features.bags import Bag, Grams
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.features.tallies import BINARY, COUNT, SUBLINEAR, add_chosen_rows, keep_columns, weigh
from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.runtime import progress
from ngramlab.runtime.threads import thread_map
from ngramlab.store.reader import Store
from ngramlab.store.records import restore
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.rules import RELEASED_RULES

__all__ = ["Features", "Grams"]

#: Texts; or an `Encoded` that every block reads as it is; or a list with one for each block.
Texts = Sequence[str] | Encoded | Sequence[Encoded]

_MODES = {"binary": BINARY, "count": COUNT, "tfidf": SUBLINEAR}
MAX_ENTRIES = 2**31 - 1


class Features:
    """Learns its columns and their weights from the documents given to `fit` alone, so rows do not affect each other.

    Matrices are single-precision CSR, with a row's columns in no particular order. Block b has the columns from
    `offsets[b]` up to `offsets[b + 1]`.
    """

    def __init__(self, blocks: Sequence[Grams] = (Grams(),)) -> None:
        if not blocks:
            raise UsageError("There are no features. Ask for word or character n-grams.")
        self.blocks = list(blocks)
        self.bags: list[Bag] = []

    def fit(self, texts: Texts) -> Self:
        self.bags = [Bag.fit(block, stream) for block, stream in zip(self.blocks, self.encode(texts), strict=True)]
        return self

    def fit_transform(self, texts: Texts) -> Any:
        streams = self.encode(texts)
        return self.fit(streams)._matrix(streams, sum(int(bag.documents.sum()) for bag in self.bags))

    def transform(self, texts: Texts) -> Any:
        if not self.bags:
            raise ModelError("These features have not been fitted. Call fit first.")
        return self._matrix(self.encode(texts), 0)

    def as_unseen(self, X: Any, train: Any, test: Any) -> Any:
        """Return the `test` rows of the training matrix, without the columns that the `train` rows alone would lack.

        Blocks regain their length, as those of new documents do when unknown n-grams are left out. Without this,
        held-out rows would score lower than new ones, and a calibration on them would promise too much.
        """
        documents, held = np.zeros(len(self), np.int32), X[test]
        add_chosen_rows(X.indptr, X.indices, train, documents)
        known = documents >= np.array([block.min_documents for block in self.blocks])[self.blocks_of]
        lengths = np.array([_length(block) for block in self.blocks])
        keep_columns(held.indptr.astype(np.int64), held.indices, held.data, known, self.blocks_of, lengths)
        return held

    def encode(self, texts: Any) -> list[Encoded]:
        """Return the stream that each block reads. Blocks with the same tokeniser share one."""
        if isinstance(texts, Encoded):
            return [texts] * len(self.blocks)
        if isinstance(texts, str):
            raise InputError("Features take a list of texts, not one str. Put it in a list.")
        texts = list(texts)
        if texts and isinstance(texts[0], Encoded):
            return texts
        streams = {tokenizer: Encoded.of(texts, tokenizer) for tokenizer in {block.tokenizer for block in self.blocks}}
        return [streams[block.tokenizer] for block in self.blocks]

    @property
    def offsets(self) -> list[int]:
        return list(accumulate(map(len, self.bags), initial=0))

    def __len__(self) -> int:
        return self.offsets[-1]

    def names(self, columns: Any = None) -> list[str]:
        """Return the n-grams of these columns, or of all."""
        columns = np.arange(len(self)) if columns is None else np.asarray(columns, np.int64)
        names, blocks = np.empty(len(columns), object), np.searchsorted(self.offsets, columns, "right") - 1
        for b, (bag, first) in enumerate(zip(self.bags, self.offsets, strict=False)):
            names[blocks == b] = bag.names(columns[blocks == b] - first)
        return names.tolist()

    @property
    def blocks_of(self) -> Any:
        """The number of each column's block."""
        return np.repeat(np.arange(len(self.bags), dtype=np.int16), list(map(len, self.bags)))

    def save(self, writer: Writer, prefix: str = "features.") -> None:
        """Store the fitted features under names that start with `prefix`."""
        writer.meta(f"{prefix}blocks", {"blocks": list(map(asdict, self.blocks)), "documents": self.bags[0].total})
        for b, bag in enumerate(self.bags):
            bag.save(writer, f"{prefix}{b}.")

    @classmethod
    def load(cls, store: Store, prefix: str = "features.") -> "Features":
        """Read what `save` wrote."""
        with store.verifying():
            record = store.meta(f"{prefix}blocks")
            features = cls([restore(Grams, {"token_rules": RELEASED_RULES} | block) for block in record["blocks"]])
            total = int(record["documents"])
            features.bags = [Bag.load(store, f"{prefix}{b}.", block, total) for b, block in enumerate(features.blocks)]
        return features

    def _matrix(self, streams: list[Encoded], entries: int) -> Any:
        """Build the rows a part at a time. Given the number of `entries`, the matrix is never in memory twice."""
        counters = [bag.counter(stream) for bag, stream in zip(self.bags, streams, strict=True)]
        weights = [(*_weights(bag), first) for bag, first in zip(self.bags, self.offsets, strict=False)]

        def rows_of(rows: slice) -> tuple[Any, Any, Any]:
            tallies = [count(rows) for count in counters]
            starts = np.sum([found.starts for found in tallies], axis=0)
            free, indices, values = starts[:-1].copy(), np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
            for (own, columns, counts), weight in zip(tallies, weights, strict=True):
                weigh(own, columns, counts, *weight, free, indices, values)
            return starts, indices, values

        longest = max(streams, key=lambda stream: len(stream.ids))
        parts: Any = thread_map(rows_of, longest.parts())
        if not entries:
            parts = list(parts)
            entries = sum(len(indices) for _, indices, _ in parts)
        if entries > MAX_ENTRIES:
            raise InputError(f"The features have {entries:,} entries, over {MAX_ENTRIES:,}. Give less text or fewer.")
        indices, values = np.empty(entries, np.int32), np.empty(entries, np.float32)
        starts, row = np.zeros(len(longest) + 1, np.int32), 0
        with progress.task("Finding features", len(longest)) as advance:
            for own_starts, own_indices, own_values in parts:
                at, count = int(starts[row]), len(own_starts) - 1
                indices[at : at + len(own_indices)], values[at : at + len(own_values)] = own_indices, own_values
                starts[row : row + count + 1] = own_starts + at
                row += count
                advance(count)
        return csr_array((values, indices, starts), shape=(len(longest), len(self)))


def _weights(bag: Bag) -> tuple[int, Any, float]:
    """Return how `weigh` treats a block: what it makes of a count, each column's scale, and the rows' length."""
    tfidf = bag.settings.weighting == "tfidf"
    scales = bag.settings.idf_floor + np.log((1 + bag.total) / (1 + bag.documents)) if tfidf else np.ones(len(bag))
    return _MODES[bag.settings.weighting], scales.astype(np.float32), _length(bag.settings)


def _length(block: Grams) -> float:
    return float(block.weighting == "tfidf" if block.length is None else block.length)
