"""A language model as the file holds it: a header, a vocabulary, and a trie with one level an order.

Level 0 is the empty context, whose children are the whole vocabulary. docs/format.md describes the arrays.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ngramlab.errors import ModelError, UsageError
from ngramlab.lm.trie import groups
from ngramlab.lm.trie.branches import MAX_ORDER, Branch, Counts, Level
from ngramlab.lm.trie.groups import children_in, code_in, open_group, token_in
from ngramlab.runtime.compiled import borrowing_kernel, is_short, uncompiled
from ngramlab.runtime.compiled.addresses import all_at_once
from ngramlab.runtime.memory import Budget
from ngramlab.store.mapped import MappedArray, Pages
from ngramlab.store.reader import Store
from ngramlab.store.records import restore
from ngramlab.store.schema import STRIDE
from ngramlab.text.fingerprints import Source
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import SPECIAL, Vocabulary

KIND = "language model"
#: About how many n-grams are read at a time, and so how many a branch holds.
BRANCH_NODES = 1 << 19
#: A model of no more bytes than this is kept in memory whatever the budget.
ALWAYS_RESIDENT = 64 << 20
#: Uncompiled, about how many microseconds it takes to read a range of n-grams, and each n-gram in it.
RANGE_TIME, GRAM_TIME = 150, 0.08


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
    #: How the counts were cut, for people to read, such as "pruned at 0,0,1". Empty if they are whole.
    cuts: list[str] = field(default_factory=list)
    #: Whether n-grams were removed, and whether rare tokens were counted as the unknown one.
    pruned: bool = False
    limited_vocabulary: bool = False
    #: How many distinct tokens were counted as the unknown one. Format 1 did not record it.
    unknown_types: int = 0

    @property
    def reading_tokenizer(self) -> Tokenizer:
        """How the model reads all text."""
        return replace(self.tokenizer, split=self.usual_split) if self.tokenizer.split == "auto" else self.tokenizer

    @classmethod
    def restored(cls, record: Any) -> "Header":
        """Read a header from a file's JSON. Raise ValueError, TypeError or the like if it is not valid."""
        header = replace(restore(cls, record), tokenizer=Tokenizer.restored(record["tokenizer"]))
        if not 1 <= header.order <= MAX_ORDER:
            raise ValueError("its order is out of range")
        if header.usual_split not in ("line", "sentence") or header.unknown_types < 0:
            raise ValueError("a setting is out of range")
        return header

    def after_pruning(self, cut: str) -> "Header":
        """Return the header of this model once it has been pruned, in the way that `cut` describes."""
        return replace(self, cuts=[*self.cuts, cut], pruned=True)


class _Records(NamedTuple):
    """Consecutive n-grams. `children` has one more entry, for the end."""

    token: Ids
    code: Counts
    children: Counts


class StoredModel:
    """Reads the trie whose records and arrays have names that start with `prefix`. Threads may share it."""

    def __init__(self, store: Store, prefix: str = "") -> None:
        self.store = store
        self.prefix = prefix
        self._mapped: dict[str, MappedArray] = {}
        self._layouts: dict[int, tuple[Pages, Any]] = {}
        self._columns: dict[tuple[str, int], Counts] = {}
        with store.verifying():
            self.header = Header.restored(store.meta(f"{prefix}header"))
            self.order = self.header.order
            #: Whether it holds counts. If not, it holds log10 probabilities and back-offs.
            self.counted = f"{prefix}statistics.0.count" in store
            #: The number of n-grams of each order, from 0.
            self.sizes: list[int] = restore(list[int], store.meta(f"{prefix}sizes"))
            directories = [self.mapped("directory", n).size for n in range(self.order + 1)]
            if directories != [groups.ENTRY_BYTES * groups.group_count(size) for size in self.sizes]:
                raise ValueError("its sizes are not those of its arrays")
            if self.sizes[0] != 1 or min(self.sizes) < 0:
                raise ValueError("a size is out of range")
            if not len(SPECIAL) <= self.sizes[1] == store.length(f"{prefix}vocabulary.offsets") - 1:
                raise ValueError("its unigrams are not its vocabulary")

    @cached_property
    def vocabulary(self) -> Vocabulary:
        text = self.store.read(f"{self.prefix}vocabulary.text", dtype=np.uint8)
        offsets = self.store.read(f"{self.prefix}vocabulary.offsets", dtype=np.int64)
        with self.store.verifying():
            return Vocabulary.from_arrays(text, offsets, in_byte_order=True)

    @cached_property
    def sources(self) -> list[Source]:
        with self.store.verifying():
            return [Source(**source) for source in self.store.meta("sources")]

    def mapped(self, name: str, n: int) -> MappedArray:
        """Return one of an order's mapped arrays. Each of its pages is verified once, for all who share this model."""
        name = f"{self.prefix}{name}.{n}"
        if name not in self._mapped:
            array = self.store.mapped(name)
            self._mapped[name] = MappedArray(array.size, cache(array.fetch))
        return self._mapped[name]

    def lay_out(
        self, orders: Sequence[int], rows: Callable[[int], tuple[MappedArray, int]] | None = None
    ) -> tuple[Pages, NDArray[np.void]]:
        """Return the pages of some orders, and a `LEVEL` for each. `rows` gives an order's weights, as in `Weights`."""
        levels = np.zeros(len(orders), groups.LEVEL)
        arrays = {(name, n): self.mapped(name, n) for name in groups.ARRAYS for n in orders}
        if rows:
            for level, n in zip(levels, orders, strict=True):
                arrays["weights", n], level["row_bytes"] = rows(n)
        pages = Pages(list(arrays.values()))
        start = dict(zip(arrays, pages.starts, strict=True))
        for level, n in zip(levels, orders, strict=True):
            level["next_size"] = self.sizes[n + 1] if n < self.order else 0
            level["groups"], level["directory"] = start["groups", n], start["directory", n]
            level["weights"] = start.get(("weights", n), 0)
            tier_bytes = [4 * count for count in groups.fence_counts(self.sizes[n])]
            level["fences"] = list(accumulate(tier_bytes[:-1], initial=start["fences", n]))
        return pages, levels

    def exceeds(self, budget: Budget, pages: Pages) -> bool:
        """Tell whether these pages take more bytes than both the budget's spare memory and `ALWAYS_RESIDENT`."""
        return len(pages) * STRIDE > max(budget.spare, ALWAYS_RESIDENT)

    def code_count(self, n: int) -> int:
        """Return how many rows of statistics an order has."""
        return self.store.length(f"{self.prefix}statistics.{n}.count")

    def statistic(self, n: int, column: str, codes: range) -> Counts:
        """Return one of `statistics.COLUMNS` for a range of codes."""
        name = f"{self.prefix}statistics.{n}.{column}"
        if name not in self.store:
            return np.zeros(len(codes), np.int64)
        return self.store.read(name, codes.start, codes.stop, np.int64)

    def read(self, column: str, n: int, start: int = 0, stop: int | None = None) -> Counts:
        """Return one of `statistics.COLUMNS`, such as "count", for the n-grams from the place `start` up to `stop`."""
        return self._column(column, n, self._records(n, start, self.sizes[n] if stop is None else stop).code)

    def tokens(self, n: int, start: int, stop: int) -> Ids:
        """Return the n-grams' last tokens, checked to lie in the vocabulary."""
        return self._records(n, start, stop).token

    def children(self, n: int, start: int, stop: int) -> Counts:
        """Return the `stop - start + 1` places that bound those n-grams' children, checked to be in order."""
        if start < stop or not self.sizes[n]:
            return self._records(n, start, stop).children
        return self._records(n, start - 1, start).children[1:] if start else np.zeros(1, np.int64)

    def checked_tokens(self, n: int, tokens: Ids) -> Ids:
        """Return tokens that were read from an order, after checking that they lie in the vocabulary."""
        if len(tokens) and tokens.view(np.uint32).max() >= self.sizes[1]:
            raise self.store.damaged(f"a token of order {n} is not in its vocabulary")
        return tokens

    def check(self) -> None:
        """Read every record, and raise at one whose token, code or children are out of range."""
        for n, size in enumerate(self.sizes):
            for start in range(0, size, BRANCH_NODES):
                codes = self._records(n, start, min(start + BRANCH_NODES, size)).code
                if self.counted and codes.max() >= self.code_count(n):
                    raise self.store.damaged(f"a code of order {n} has no statistics")

    def require_order(self, order: int, most: int) -> None:
        """Raise unless the model, as it is used up to order `most`, has n-grams of that order."""
        if order < 1:
            raise UsageError(f"The order cannot be {order}. Give a number from 1 to {most}.")
        if order > most:
            name = self.store.name
            raise ModelError(f"{name} holds n-grams up to order {most}, not {order}. Train again with --order {order}.")

    def require_counts(self, purpose: str, whole: bool = False) -> None:
        """Raise unless the model holds counts and, if `whole`, all of them."""
        if not self.counted:
            raise ModelError(f"{self.store.name} holds probabilities, and {purpose} needs counts. Train on the text.")
        if whole and self.header.cuts:
            raise ModelError(
                f"{self.store.name} was {' and '.join(self.header.cuts)}, so {purpose} cannot be exact. "
                "Use the whole model, or train again."
            )

    def branches(self, order: int | None = None) -> Iterator[Branch]:
        """Yield the counts up to an order. The first branch holds the unigrams' counts, and no bigram."""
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
        """Return a range of n-grams as a branch of a model of that order holds them."""
        token, code, children = self._records(n, start, stop)
        level = Level(token, self._column("count", n, code))
        if n == order:
            return level
        level = level._replace(continuation=self._column("continuation", n, code), children=children - children[0])
        if not self.header.pruned:
            return level
        return level._replace(
            lost_count=self._column("lost_count", n, code), lost_adjusted=self._column("lost_adjusted", n, code)
        )

    def _column(self, column: str, n: int, codes: Counts) -> Counts:
        """Return one statistic for each of some codes."""
        if (column, n) not in self._columns:
            self._columns[column, n] = self.statistic(n, column, range(self.code_count(n)))
        with self.store.verifying():
            return self._columns[column, n].take(codes)

    def _records(self, n: int, start: int, stop: int) -> _Records:
        """Unpack the n-grams of one order from the place `start` up to `stop`, and check them."""
        if not 0 <= start <= stop <= self.sizes[n]:
            raise self.store.damaged(f"an offset lies outside order {n}")
        if n not in self._layouts:
            self._layouts[n] = self.lay_out([n])
        pages, levels = self._layouts[n]
        size = stop - start
        token, code, children = np.empty(size, np.int32), np.empty(size, np.int64), np.zeros(size + 1, np.int64)
        self.store.require_unchanged()
        if is_short(microseconds=RANGE_TIME + GRAM_TIME * size):
            uncompiled(_read_records)(pages, levels, start, token, code, children)
        else:
            _read_records(pages.all(), levels, start, token, code, children)
        if (children[1:] < children[:-1]).any():
            raise self.store.damaged(f"the offsets of order {n} are out of order")
        return _Records(self.checked_tokens(n, token), code, children)

    def _ranges(self, start: int, stop: int, order: int) -> Iterator[list[tuple[int, int]]]:
        """Halve a range of bigrams until each piece is one bigram, or holds at most `BRANCH_NODES` n-grams in all.

        Yield for each piece its range of places at every order from 2.
        """
        bounds = [(start, stop)]
        for n in range(2, order):
            first, last = (int(self.children(n, node, node)[0]) for node in bounds[-1])
            bounds.append((first, last))
        if stop - start > 1 and sum(last - first for first, last in bounds) > BRANCH_NODES:
            yield from self._ranges(start, (start + stop) // 2, order)
            yield from self._ranges((start + stop) // 2, stop, order)
        elif stop > start:
            yield bounds


@borrowing_kernel
def _read_records(pages: Any, levels: Any, start: int, token: Ids, code: Counts, children: Counts) -> None:
    """Fill the three arrays from the n-grams of one order, beginning at the place `start`."""
    level = levels[0]
    for k in all_at_once(0, len(token)):
        group, widths = open_group(pages, level, start + k)
        token[k], code[k] = token_in(group, widths, start + k), code_in(group, widths, start + k)
        if level["next_size"]:
            first, stop = children_in(level, group, widths, start + k)
            children[k + 1] = stop
            children[k] = first
