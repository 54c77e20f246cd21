"""A language model as the file holds it: a header, a vocabulary, and a trie with one set of columns an order.

Level 0 is the empty context, whose children are the whole vocabulary. docs/format.md lists the columns.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ngramlab.errors import ModelError, UsageError
from ngramlab.lm.count.branches import Branch, Counts, Level
from ngramlab.lm.count.counting import MAX_ORDER
from ngramlab.store.reader import Store
from ngramlab.store.records import restore
from ngramlab.store.writer import Writer
from ngramlab.text.corpus import Source
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import Vocabulary

KIND = "language model"
BRANCH_NODES = 1 << 19


@dataclass(frozen=True)
class Header:
    """What a model is, apart from its n-grams."""

    tokenizer: Tokenizer
    order: int
    smoothing: str
    #: What the split "auto" meant for most of the training text, and so means for all that the model reads.
    usual_split: str = "line"
    tokens: int = 0
    sentences: int = 0
    #: For each order before pruning, how many n-grams had the count 0, 1, 2 and so on; the last entry is "more".
    counts_of_counts: list[list[int]] = field(default_factory=list)
    adjusted_counts_of_counts: list[list[int]] = field(default_factory=list)
    #: How the counts were cut, in words such as "pruned at 0,0,1". Empty if they are whole.
    cuts: list[str] = field(default_factory=list)

    def write(self, writer: Writer, vocabulary: Vocabulary, prefix: str = "") -> None:
        writer.meta(f"{prefix}header", asdict(self))
        text, offsets = vocabulary.arrays()
        writer.append(f"{prefix}vocabulary.text", text)
        writer.append(f"{prefix}vocabulary.offsets", offsets)


class StoredModel:
    """Reads the model whose records and arrays have names that start with `prefix`."""

    def __init__(self, store: Store, prefix: str = "") -> None:
        self.store = store
        self.prefix = prefix
        with store.verifying():
            header = store.meta(f"{prefix}header")
            self.header = replace(restore(Header, header), tokenizer=Tokenizer.restored(header["tokenizer"]))
            self.order = self.header.order
            if not 1 <= self.order <= MAX_ORDER:
                raise ValueError("its order is out of range")
            #: The number of n-grams of each order, from 0.
            self.sizes = [1] + [store.length(f"{prefix}token.{n}") for n in range(1, self.order + 1)]
            if self.sizes[1] + 1 != store.length(f"{prefix}vocabulary.offsets"):
                raise ValueError("its unigrams are not its vocabulary")

    @cached_property
    def vocabulary(self) -> Vocabulary:
        text = self.store.read(f"{self.prefix}vocabulary.text", dtype=np.uint8)
        with self.store.verifying():
            return Vocabulary.from_arrays(text, self.store.read(f"{self.prefix}vocabulary.offsets", dtype=np.int64))

    @cached_property
    def sources(self) -> list[Source]:
        with self.store.verifying():
            return [Source(**source) for source in self.store.meta("sources")]

    def has(self, column: str, n: int) -> bool:
        return f"{self.prefix}{column}.{n}" in self.store

    def read(self, column: str, n: int, start: int = 0, stop: int | None = None, dtype: Any = np.int64) -> NDArray[Any]:
        """Return a column's values for the n-grams from `start` up to `stop`."""
        return self.store.read(f"{self.prefix}{column}.{n}", start, self.sizes[n] if stop is None else stop, dtype)

    def tokens(self, n: int, start: int, stop: int) -> Ids:
        """Return the n-grams' last tokens, checked to lie in the vocabulary."""
        tokens = self.read("token", n, start, stop, np.int32)
        with self.store.verifying():
            if len(tokens) and tokens.view(np.uint32).max() >= self.sizes[1]:
                raise ValueError(f"a token of order {n} is not in its vocabulary")
        return tokens

    def children(self, n: int, start: int, stop: int) -> Counts:
        """Return the `stop - start + 1` offsets that bound those n-grams' children, checked to be in order."""
        offsets = self.read("children", n, start, stop + 1)
        with self.store.verifying():
            if offsets[0] < 0 or offsets[-1] > self.sizes[n + 1] or (offsets[1:] < offsets[:-1]).any():
                raise ValueError(f"the offsets of order {n} are out of order")
        return offsets

    def require_order(self, order: int, most: int) -> None:
        """Raise unless the model, as it is used up to order `most`, has n-grams of that order."""
        if order < 1:
            raise UsageError(f"The order cannot be {order}. Give a number from 1 to {most}.")
        if order > most:
            name = self.store.name
            raise ModelError(f"{name} holds n-grams up to order {most}, not {order}. Train again with --order {order}.")

    def require_counts(self, purpose: str, whole: bool = False) -> None:
        """Raise unless the model holds counts and, if `whole`, all of them."""
        if not self.has("count", 1):
            raise ModelError(f"{self.store.name} holds probabilities, and {purpose} needs counts. Train on the text.")
        if whole and self.header.cuts:
            raise ModelError(
                f"{self.store.name} was {' and '.join(self.header.cuts)}, so {purpose} cannot be exact. "
                "Use the whole model, or train again."
            )

    def branches(self, order: int | None = None) -> Iterator[Branch]:
        """Yield the counts up to an order. The first branch holds the unigrams' figures, and no bigram."""
        order = order or self.order
        unigrams = self._level(1, 0, self.sizes[1], order)._replace(continuation=None)
        if order == 1:
            yield [unigrams]
            return
        offsets = self.children(1, 0, self.sizes[1])
        nothing = [self._level(n, 0, 0, order) for n in range(2, order + 1)]
        yield [unigrams._replace(children=np.zeros_like(offsets)), *nothing]
        for bounds in self._ranges(0, self.sizes[2], order):
            start, stop = bounds[0]
            first, last = np.searchsorted(offsets, [start, stop - 1], "right") - 1
            children = offsets[first : last + 2].clip(start, stop) - start
            top = Level(unigrams.token[first : last + 1], np.zeros(last + 1 - first, np.int64), None, children)
            yield [top] + [self._level(n, *bounds[n - 2], order) for n in range(2, order + 1)]

    def _level(self, n: int, start: int, stop: int, order: int) -> Level:
        level = Level(self.tokens(n, start, stop), self.read("count", n, start, stop))
        if n == order:
            return level
        offsets = self.children(n, start, stop)
        columns = (column for column in ("continuation", "lost_count", "lost_adjusted") if self.has(column, n))
        return level._replace(children=offsets - offsets[0], **{c: self.read(c, n, start, stop) for c in columns})

    def _ranges(self, start: int, stop: int, order: int) -> Iterator[list[tuple[int, int]]]:
        """Halve a range of bigrams until little lies below each piece. Yield each piece's range at every order."""
        bounds = [(start, stop)]
        for n in range(2, order):
            first, last = (int(self.children(n, node, node)[0]) for node in bounds[-1])
            bounds.append((first, last))
        if stop - start > 1 and sum(last - first for first, last in bounds) > BRANCH_NODES:
            yield from self._ranges(start, (start + stop) // 2, order)
            yield from self._ranges((start + stop) // 2, stop, order)
        elif stop > start:
            yield bounds
