"""Reading a count file (an n-gram, a tab and its count on each line) into branches of the count trie.

Lines may come in any order, and repeats add up. An n-gram's count is the larger of its own figure and the sum of its
children's, so a file may list the top order alone. What its children leave unexplained was cut off, as in Google's
Web 1T, and is kept as pruned mass.
"""

from collections.abc import Iterator
from contextlib import closing

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.errors import InputError
from ngramlab.lm.count.counting import BATCH_TOKENS, Counter
from ngramlab.lm.exchange.parsing import LineError, parse_counts, renumber
from ngramlab.lm.trie.branches import MAX_ORDER, Branch, Counts, Level, adjusted, sum_children
from ngramlab.runtime.compiled import inline_kernel, kernel
from ngramlab.runtime.hashing import SCRAMBLE
from ngramlab.runtime.memory import Budget, Spool, Spooled
from ngramlab.runtime.threads import thread_map
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, SPECIAL, Vocabulary

_MAX_TOTAL = 2.0**62


class CountReader:
    """Reads a whole file, since its order and its vocabulary are known only at its end."""

    def __init__(self, blocks: Iterator[bytes], name: str, budget: Budget) -> None:
        self.vocabulary = Vocabulary()
        #: The ids of the special tokens that the file uses.
        self._special: set[int] = set()
        #: For each order, a checksum that is 0 if every n-gram's count is exactly the sum of its children's.
        self._unexplained = np.zeros(MAX_ORDER + 1, np.uint64)
        #: Whether the file's maker left out rare n-grams. `count` sets it.
        self.cut = False
        #: How many n-grams `count` left out for crossing a sentence's edge.
        self.left_out = 0
        self._name = name
        self._budget = Budget(budget.memory * 3 // 4, budget.temp_dir)  # The counter fills while this spool is full.
        self._spool = Spool(self._budget)
        self._waiting: list[tuple[int, Spooled, Spooled]] = []
        try:
            self._read(blocks)
        except BaseException:
            self._spool.close()
            raise
        self.order = max(n for n, _, _ in self._waiting)

    @property
    def used(self) -> Counts:
        """The ids that occur in the file."""
        return np.array([*self._special, *range(len(SPECIAL), len(self.vocabulary))])

    def count(self, ids: Ids, size: int) -> Iterator[Branch]:
        """Return the branches, in a vocabulary of `size` tokens where the file's id i is `ids[i]`."""
        counter, unigrams = Counter(self.order, self._budget), np.zeros(size, np.int64)
        listed = {n for n, _, _ in self._waiting}
        # For each order, the sum of its counts, and of those that do not end a sentence.
        totals, going_on = np.zeros((2, self.order + 1), np.int64)
        with closing(self._spool):
            for n, rows, counts in self._batches():
                if not (within := renumber(rows, ids)).all():
                    rows, counts = rows[within], counts[within]
                    self.left_out += len(within) - len(rows)
                ends = rows[:, -1] == END
                totals[n] += counts.sum()
                going_on[n] += counts[~ends].sum()
                is_sum_of_children = not (self._unexplained[n] or self.left_out)
                if {n - 1, n + 1} <= listed and is_sum_of_children:
                    # The order above gives these very counts, so only n-grams that can have no children need sorting.
                    rows, counts, ends = rows[ends], counts[ends], ends[ends]
                _add_grams(counter, unigrams, rows, counts)
                # An unlisted order is counted from prefixes. An n-gram that ends a sentence is no prefix: add it here.
                for k in range(n - 1, 0, -1):
                    if k in listed:
                        break
                    _add_grams(counter, unigrams, rows[:, n - k :], counts * ends)
        if not totals.any():
            raise InputError(f"{self._name} has no count above zero within a sentence. Check the file.")
        self.cut = any(going_on[n] > totals[n + 1] for n in listed if n + 1 in listed)
        return self._branches(counter, unigrams)

    def _read(self, blocks: Iterator[bytes]) -> None:
        """Put every line's ids and count in the spool, grouped by order within each block."""
        line, total = 1, 0.0
        try:
            for block, orders, counts in thread_map(parse_counts, blocks):
                ids = self.vocabulary.span_ids(block.padded, block.words, grow=True)
                self._special |= {k for k in range(len(SPECIAL)) if k not in self._special and k in ids}
                for n, rows, their_counts in _by_order(ids, orders, counts):
                    _add_to_checksums(rows, their_counts, self._unexplained)
                    self._waiting.append((n, self._spool.put(rows), self._spool.put(their_counts)))
                line, total = line + block.lines, total + counts.sum(dtype=float)
        except LineError as error:
            raise error.located(self._name, line) from None
        if not self._waiting:
            raise InputError(f"{self._name} has no counts. Give lines of an n-gram, a tab and a count.")
        if total > _MAX_TOTAL:
            raise InputError(f"The counts in {self._name} add up to over 2^62, the limit. Scale them down.")

    def _batches(self) -> Iterator[tuple[int, Ids, Counts]]:
        """Empty the spool, in batches of one order that are as large as the counter's."""
        waiting = self._waiting
        waiting.sort(key=lambda part: part[0])
        while waiting:
            n, rows, counts, size = waiting[-1][0], [], [], 0
            while waiting and waiting[-1][0] == n and size < BATCH_TOKENS // 3:
                _, read_rows, read_counts = waiting.pop()
                rows.append(read_rows())
                counts.append(read_counts())
                size += len(counts[-1])
            yield n, np.concatenate(rows), np.concatenate(counts)

    def _branches(self, counter: Counter, unigrams: Counts) -> Iterator[Branch]:
        """Yield the counter's branches, and last one with what each unigram's count has beyond its children's."""
        tokens = np.arange(len(unigrams), dtype=np.int32)
        if self.order == 1:
            yield [Level(tokens, unigrams)]
            return
        # A unigram's children may lie in several branches, so what it lost is known only after the last.
        below, below_adjusted = np.zeros((2, len(unigrams)), np.int64)
        nothing = np.zeros(0, np.int64)
        no_contexts = Level(tokens[:0], nothing, nothing, np.zeros(1, np.int64))
        no_contexts = self._with_losses(no_contexts, nothing, nothing, nothing)
        empty_levels = [no_contexts] * (self.order - 2) + [Level(tokens[:0], nothing)]
        for branch, sums in thread_map(self._settle, counter.branches(tokens)):
            below[branch[0].token] += branch[0].count
            below_adjusted[branch[0].token] += sums
            yield branch
        rest = np.maximum(unigrams - below, 0)
        last = Level(tokens, rest, None, np.zeros(len(tokens) + 1, np.int64))
        yield [self._with_losses(last, rest, below, below_adjusted), *empty_levels]

    def _settle(self, branch: Branch) -> tuple[Branch, Counts]:
        """Turn the counter's sums into counts, each the larger of an n-gram's own figure and its children's sum.

        Return the branch and, for each of its unigrams, the sum of its children's adjusted counts.
        """
        settled = branch[-1:]
        for n in reversed(range(len(branch) - 1)):
            level, child = branch[n], settled[0]
            children: Counts = level.children  # type: ignore[assignment]
            own = level.count - sum_children(branch[n + 1].count, children)
            below = sum_children(child.count, children)
            below_adjusted = sum_children(adjusted(child.count, child.continuation), children)
            level = level._replace(count=np.maximum(own, below))
            settled.insert(0, self._with_losses(level, level.count - below, below, below_adjusted))
        return settled, below_adjusted

    def _with_losses(self, level: Level, lost: Counts, below: Counts, below_adjusted: Counts) -> Level:
        """If counts were cut off, record `lost`, the part of each context's count that its children do not explain.

        The lost adjusted counts are unknown, so they are estimated from the children's ratio of adjusted to raw counts.
        """
        if not self.cut:
            return level
        lost = lost * (level.token != END)
        share = np.where(below > 0, below_adjusted / np.maximum(below, 1), 1)
        return level._replace(lost_count=lost, lost_adjusted=np.ceil(lost * share).astype(np.int64))


def _add_grams(counter: Counter, unigrams: Counts, rows: Ids, counts: Counts) -> None:
    if rows.shape[1] == 1:
        np.add.at(unigrams, rows[:, 0], counts)
    else:
        counter.add_grams(rows, counts)


def _by_order(ids: Ids, orders: Ids, counts: Counts) -> Iterator[tuple[int, Ids, Counts]]:
    """Yield each order's rows of ids and their counts, but for counts of zero."""
    if len(orders) and orders.min() == orders.max() and counts.all():  # As in most blocks of most files.
        yield int(orders[0]), ids.reshape(len(orders), -1), counts.copy()
        return
    starts = np.cumsum(orders) - orders
    for n in np.flatnonzero(np.bincount(orders)).tolist():
        if len(chosen := np.flatnonzero((orders == n) & (counts > 0))):
            yield n, np.lib.stride_tricks.sliding_window_view(ids, n)[starts[chosen]], counts[chosen]


@kernel
def _add_to_checksums(rows: Ids, counts: Counts, unexplained: NDArray[np.uint64]) -> None:
    """Add count × hash(n-gram) to the checksum of its order, and take count × hash(context) from that of the one below.

    An n-gram that ends a sentence has no children to explain it, and adds nothing. The sums wrap round.
    """
    n = rows.shape[1]
    for i in range(len(rows)):
        context_hash = gram_hash = uint64(1)
        for k in range(n):
            context_hash = gram_hash
            mixed = (context_hash + uint64(rows[i, k])) * SCRAMBLE
            gram_hash = (mixed ^ mixed >> uint64(29)) * SCRAMBLE
        unexplained[n - 1] -= uint64(counts[i]) * _odd(context_hash)
        if rows[i, n - 1] != END:
            unexplained[n] += uint64(counts[i]) * _odd(gram_hash)


@inline_kernel
def _odd(hashed: np.uint64) -> np.uint64:
    """Return a hash made odd, so that multiplying a count by it modulo 2^64 loses none of the count's bits."""
    return (hashed ^ hashed >> uint64(32)) | uint64(1)
