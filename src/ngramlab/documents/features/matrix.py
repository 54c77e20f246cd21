"""Bags of n-grams as a sparse matrix: one row a document, and blocks of columns side by side.

The columns are learnt from training texts:

    features = Features([Grams("word", 1, 2), Grams("subword", 2, 5, min_documents=2)])
    X = features.fit_transform(training_texts)
    features.transform(other_texts), features.names([0, 1])
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from ngramlab.documents.features.bags import Bag, Grams
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.features.tallies import add_chosen_rows, keep_columns, weigh
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, Matrix
from ngramlab.estimators.contract import Transformer
from ngramlab.runtime import progress
from ngramlab.runtime.threads import thread_map
from ngramlab.store.reader import Store
from ngramlab.store.records import restore
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.rules import FIRST_RULES

__all__ = ["Features", "Grams"]

#: Texts; or an `Encoded` that every block reads as it is; or a list with one for each block.
Texts = Iterable[str] | Encoded | Sequence[Encoded]

MAX_ENTRIES = 2**31 - 1

Result = TypeVar("Result")


@dataclass(eq=False)
class Features(Transformer):
    """Learns its columns and their weights from the documents given to `fit` alone, so rows do not affect each other.

    Matrices are single-precision CSR, with a row's columns in no particular order. Block b has the columns from
    `offsets[b]` up to `offsets[b + 1]`. It can be a step of a `Chain`, or of scikit-learn's `Pipeline`.
    """

    takes_texts = True

    blocks: Sequence[Grams] = (Grams(),)

    def __post_init__(self) -> None:
        if not self.blocks:
            raise UsageError("There are no features. Ask for word or character n-grams.")
        self.bags: list[Bag] = []

    def fit(self, texts: Texts, y: ArrayLike | None = None) -> Self:
        self.bags = [Bag.fit(block, stream) for block, stream in zip(self.blocks, self.encode(texts), strict=True)]
        return self

    def fit_transform(self, texts: Texts, y: ArrayLike | None = None) -> Matrix:
        streams = self.encode(texts)
        self.fit(streams)
        return self._matrix(streams, entries=sum(int(bag.documents.sum()) for bag in self.bags))

    def transform(self, texts: Texts) -> Matrix:
        self._check_fitted()
        return self._matrix(self.encode(texts))

    def map_parts(self, function: Callable[[Matrix], Result], texts: Texts) -> Iterator[Result]:
        """Yield `function(X)` for the matrix of each run of texts, in order. The runs are shared among threads."""
        streams = self.encode(texts)
        counters = [bag.counter(stream) for bag, stream in zip(self.bags, streams, strict=True)]
        weightings = list(map(Bag.weighting, self.bags, self.offsets))

        def of_part(rows: slice) -> Result:
            tallies = [count(rows) for count in counters]
            starts = np.sum([found.starts for found in tallies], axis=0)
            free, indices, values = starts[:-1].copy(), np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
            for found, weighting in zip(tallies, weightings, strict=True):
                weigh(found, weighting, free, indices, values)
            _check_entries(len(values))
            return function(csr_array((values, indices, starts.astype(np.int32)), shape=(len(free), len(self))))

        longest = max(streams, key=lambda stream: len(stream.ids))
        return thread_map(of_part, longest.parts())

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self.bags)

    def as_unseen(self, X: Matrix, train: Array, test: Array) -> Matrix:
        """Return the `test` rows of the training matrix, without the columns that the `train` rows alone would lack.

        Those columns become 0, and each block is scaled back to its Euclidean length, as for a new document. Otherwise
        held-out rows would score lower than new ones, and a calibration on them would promise too much.
        """
        documents, held = np.zeros(len(self), np.int32), X[test]
        add_chosen_rows(X.indptr, X.indices, train, documents)
        known = documents >= np.array([block.min_documents for block in self.blocks])[self.blocks_of]
        lengths = np.array([block.row_length for block in self.blocks])
        keep_columns(held.indptr.astype(np.int64), held.indices, held.data, known, self.blocks_of, lengths)
        return held

    def encode(self, texts: Texts) -> list[Encoded]:
        """Return the stream that each block reads. Blocks with the same tokeniser share one."""
        if isinstance(texts, Encoded):
            return [texts] * len(self.blocks)
        items = text_list(texts)
        if items and isinstance(items[0], Encoded):
            return items
        streams = {tokenizer: Encoded.of(items, tokenizer) for tokenizer in {block.tokenizer for block in self.blocks}}
        return [streams[block.tokenizer] for block in self.blocks]

    @property
    def offsets(self) -> list[int]:
        return list(accumulate(map(len, self.bags), initial=0))

    def __len__(self) -> int:
        return self.offsets[-1]

    def __bool__(self) -> bool:
        return True  # Even with no columns yet.

    def names(self, columns: ArrayLike | None = None) -> list[str]:
        """Return the n-grams of these columns, or of all."""
        columns = np.arange(len(self)) if columns is None else np.asarray(columns, np.int64)
        names, blocks = np.empty(len(columns), object), np.searchsorted(self.offsets, columns, "right") - 1
        for b, (bag, first) in enumerate(zip(self.bags, self.offsets, strict=False)):
            names[blocks == b] = bag.names(columns[blocks == b] - first)
        return names.tolist()

    def _names_out(self, names: list[str]) -> list[str]:
        """Two blocks may have the same n-gram, so with several each name starts with its block, as "word0__" does."""
        if len(self.blocks) == 1:
            return self.names()
        prefixes = [f"{block.unit}{b}__" for b, block in enumerate(self.blocks)]
        return [prefixes[b] + name for b, name in zip(self.blocks_of.tolist(), self.names(), strict=True)]

    @property
    def blocks_of(self) -> Array:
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
            features = cls([restore(Grams, {"token_rules": FIRST_RULES} | block) for block in record["blocks"]])
            total = int(record["documents"])
            features.bags = [Bag.load(store, f"{prefix}{b}.", block, total) for b, block in enumerate(features.blocks)]
        return features

    def _matrix(self, streams: list[Encoded], entries: int | None = None) -> Matrix:
        """Return the streams' matrix. If its number of `entries` is known, the parts need not all be held at once."""
        parts: Iterable[Matrix] = self.map_parts(lambda part: part, streams)
        if entries is None:
            parts = list(parts)
            entries = sum(part.nnz for part in parts)
        return csr_array(_joined(parts, len(streams[0]), entries), shape=(len(streams[0]), len(self)))


def text_list(texts: Iterable[Any]) -> list[Any]:
    """Return texts as a list. One string and a whole table are refused, since they would give letters and headings."""
    if isinstance(texts, str):
        raise InputError("This takes a list of texts, not one str. Put it in a list.")
    if len(getattr(texts, "shape", ())) == 2:
        raise InputError("This takes one column of texts, not a table. Select the column, as in frame['text'].")
    return list(texts)


def _check_entries(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise InputError(f"The features have {entries:,} entries, over {MAX_ENTRIES:,}. Give less text or fewer.")


def _joined(parts: Iterable[Matrix], rows: int, entries: int) -> tuple[Array, Array, Array]:
    """Return the values, indices and row starts of CSR parts that follow one another."""
    _check_entries(entries)
    starts, indices, values = np.zeros(rows + 1, np.int32), np.empty(entries, np.int32), np.empty(entries, np.float32)
    row = 0
    with progress.task("Finding features", rows) as advance:
        for part in parts:
            first, count = int(starts[row]), part.shape[0]
            indices[first : first + part.nnz] = part.indices
            values[first : first + part.nnz] = part.data
            starts[row : row + count + 1] = part.indptr + first
            row += count
            advance(count)
    return values, indices, starts
