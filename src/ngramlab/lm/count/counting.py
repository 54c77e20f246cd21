"""The one n-gram counter: text or weighted n-grams in, a stream of branches out.

Batches of ids wait until the vocabulary is known. Then each becomes rows, dealt into parts by their first two
tokens, and each part is sorted and tallied alone. Whatever waits goes through a `Spool`, so small and large jobs
run the same code.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.lm.count.rows import Plan, RowLayout, Rows, deal, merge_repeats, sort_rows
from ngramlab.lm.trie.branches import Branch, Counts, Level, grams, sum_children
from ngramlab.runtime import progress
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.memory import Budget, FolderSpool, Spool, Spooled
from ngramlab.runtime.threads import thread_map
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, GAP

BATCH_TOKENS = 1 << 20
PART_ROWS = 1 << 17
_MAX_PARTS = 1 << 13
_SAMPLES_A_PART = 64
#: A part with more than this many times its share of rows is merged as it is read.
_CROWDED = 8


class _Batch(NamedTuple):
    ids: Spooled
    #: None for text, where a row begins at every place but the margins.
    starts: Spooled | None = None
    weights: Spooled | None = None
    #: Only for a batch absorbed from another counter: maps that counter's ids to this one's.
    renumber: Spooled | None = None


class Counter:
    """Counts the n-grams of orders 1 to `order` in everything that is added to it."""

    def __init__(self, order: int, budget: Budget | None = None, spool: FolderSpool | None = None) -> None:
        self.order = order
        #: How often each id has begun a row, weights included: its unigram count.
        self.frequency: Counts = np.zeros(0, np.int64)
        self._budget = budget or Budget.of()
        self._spool = spool or Spool(self._budget)
        self._batches: list[_Batch] = []
        #: A sample of the rows' first two ids, from which the parts are planned.
        self._pairs = [np.empty((0, 2), np.int32)]
        self._rows = 0

    def add_text(self, chunks: Iterable[Ids]) -> None:
        """Add a stream of whole sentences, in chunks that may be cut anywhere. It holds no `GAP`."""
        margin = self.order + 1  # A batch's rows also read one id before the first of them, and `order` after the last.
        waiting, size = [np.full(1, GAP, np.int32)], 1
        for chunk in chunks:
            waiting.append(chunk)
            size += len(chunk)
            if size >= BATCH_TOKENS + margin:
                ids = np.concatenate(waiting)
                whole = (size - margin) // BATCH_TOKENS * BATCH_TOKENS
                for start in range(0, whole, BATCH_TOKENS):
                    self._add(ids[start : start + BATCH_TOKENS + margin])
                waiting, size = [ids[whole:]], size - whole
        if size > 1:
            self._add(np.concatenate([*waiting, np.full(self.order, GAP, np.int32)]))

    def add_grams(self, rows: Ids, weights: Counts, continuations: bool = True) -> None:
        """Add each row's weight to the count of that n-gram and of all its prefixes. Sums wrap round at 64 bits.

        With `continuations`, the row's first token also counts as seen to the left of the rest.
        """
        n = rows.shape[1]
        step = max(BATCH_TOKENS // 2, 1)
        for start in range(0, len(rows), step):
            some, their_weights = rows[start : start + step], weights[start : start + step]
            # The n-grams become one stream of ids, with a gap on both sides of each.
            ids = np.full(len(some) * (n + 1) + 1 + self.order, GAP, np.int32)
            ids[1 : 1 + len(some) * (n + 1)].reshape(-1, n + 1)[:, :n] = some
            starts = np.arange(1, len(some) * (n + 1), n + 1, dtype=np.int32)
            if continuations and n > 1:  # A row of weight 0 for each suffix, which has the first token on its left.
                starts = np.concatenate((starts, starts + 1))
                their_weights = np.concatenate((their_weights, np.zeros(len(some), np.int64)))
            self._add(ids, starts, their_weights)

    def add_branch(self, branch: Branch, renumber: Ids) -> None:
        """Add the counts of another model, whose id i is `renumber[i]` here."""
        for n, level in enumerate(branch, 1):
            own = level.count if level.children is None else level.count - sum_children(branch[n].count, level.children)
            if len(ends_here := np.flatnonzero(own)):
                self.add_grams(renumber[grams(branch, n)[ends_here]], own[ends_here])

    def absorb(self, other: "Counter", renumber: Ids) -> None:
        """Take over the text of a counter that has the same `FolderSpool`, and whose id i is `renumber[i]` here."""
        with_gap = np.append(renumber, np.int32(GAP))
        stored = self._spool.put(with_gap)
        self._batches += [batch._replace(renumber=stored) for batch in other._batches]
        self._pairs += [with_gap[pairs] for pairs in other._pairs]
        self._rows += other._rows
        self._make_room(int(renumber.max()) + 1)
        self.frequency[renumber[: len(other.frequency)]] += other.frequency

    def branches(self, renumber: Ids, mapper: Callable[..., Iterator[Any]] | None = None) -> Iterator[Branch]:
        """Yield the counts, with each id i replaced by `renumber[i]`. This empties the counter.

        `mapper` takes the place of `thread_map`. One that uses other processes needs a `FolderSpool`.
        """
        mapper = mapper or partial(thread_map, ahead=self._budget.tasks)
        weighted = any(batch.weights for batch in self._batches)
        layout = RowLayout.of(self.order, int(renumber.max()) + 1, weighted)
        parts = min(self._rows // PART_ROWS + 1, _MAX_PARTS)
        plan = Plan.of(layout, renumber, np.concatenate(self._pairs), parts)
        try:
            with progress.task("Counting", self._rows) as advance:
                batches = (self._batches.pop() for _ in range(len(self._batches)))
                dealt = list(mapper(partial(_deal_batch, plan, self._spool), batches))
                sizes = sum((np.diff(offsets) for _, offsets in dealt), np.zeros(len(plan.splitters), np.int64))
                filled = np.flatnonzero(sizes).tolist()
                for branch, part in zip(mapper(partial(_count_part, layout, dealt), filled), filled, strict=True):
                    yield branch
                    advance(self._rows * sizes[part] / sizes.sum())
        finally:
            self._spool.close()

    def _add(self, ids: Ids, starts: Ids | None = None, weights: Counts | None = None) -> None:
        """Spool a batch, and keep a sample of its rows' first two ids, from which the parts will be planned."""
        begins = _text_starts(ids, self.order) if starts is None else starts
        self._make_room(int(ids.max()) + 1)
        _add_frequencies(ids, begins, np.empty(0, np.int64) if weights is None else weights, self.frequency)
        sample = begins[:: max(PART_ROWS // _SAMPLES_A_PART, 1) | 1]
        self._pairs.append(np.column_stack((ids[sample], np.where(ids[sample] == END, GAP, ids[sample + 1]))))
        self._rows += len(begins)
        self._batches.append(_Batch(*(self._spool.put(array) for array in (ids, starts, weights) if array is not None)))

    def _make_room(self, size: int) -> None:
        if size > len(self.frequency):
            self.frequency = np.concatenate((self.frequency, np.zeros(size - len(self.frequency), np.int64)))


def _text_starts(ids: Ids, order: int) -> Ids:
    """Return the positions of a batch of text where rows begin: all but its margins."""
    return np.arange(1, len(ids) - order, dtype=np.int32)


def _deal_batch(plan: Plan, spool: Spool | FolderSpool, batch: _Batch) -> tuple[Spooled, Counts]:
    """Turn a batch into rows, grouped by part. Return them spooled, with the offsets of the parts."""
    ids = batch.renumber()[batch.ids()] if batch.renumber else batch.ids()
    starts = batch.starts() if batch.starts else _text_starts(ids, plan.layout.order)
    rows, offsets = deal(plan, ids, starts, batch.weights() if batch.weights else None)
    return spool.put(rows), offsets


def _count_part(layout: RowLayout, dealt: list[tuple[Spooled, Counts]], part: int) -> Branch:
    """Gather one part's rows from every batch, and count them. `dealt` has each batch's rows and its parts' offsets."""
    if sum(at[part + 1] - at[part] for _, at in dealt) <= _CROWDED * PART_ROWS:
        return _count_rows(np.concatenate([rows(at[part], at[part + 1]) for rows, at in dealt]), layout)
    # No splitter divides one bigram's rows, so a very common one is kept small by merging its repeats as they come.
    merged, waiting = np.empty((0, layout.words + 1), np.int64), []
    for number, (rows, at) in enumerate(dealt, 1):
        some = rows(at[part], at[part + 1])
        waiting.append(some if layout.weighted else np.column_stack((some, np.ones(len(some), np.int64))))
        if sum(map(len, waiting)) > max(len(merged), 2 * PART_ROWS) or number == len(dealt):
            merged, waiting = merge_repeats(np.concatenate([merged, *waiting]), layout), []
    return _count_rows(merged, layout._replace(weighted=True))


def _count_rows(rows: Rows, layout: RowLayout) -> Branch:
    """Return the branch that one part's rows make."""
    rows = sort_rows(rows, layout)
    same_left = np.empty(len(rows), np.int32)
    _link_lefts(rows, *layout.place(layout.order), layout.bits, np.zeros(1 << layout.bits, np.int32), same_left)
    begins = np.zeros(len(rows), np.uint8)
    branch: Branch = []
    for n in range(1, layout.order + 1):
        token = np.empty(len(rows) + 1, np.int32)
        count, continuation, children = (np.empty(len(rows) + 1, np.int64) for _ in range(3))
        place = layout.place(n - 1)
        size = _tally(
            rows, *place, layout.bits, layout.weighted, same_left, begins, token, count, continuation, children
        )
        if branch:
            branch[-1] = branch[-1]._replace(children=children[: len(branch[-1].token) + 1])
        branch.append(Level(token[:size], count[:size], continuation[:size] if 1 < n < layout.order else None))
    return branch


@kernel
def _add_frequencies(ids: Ids, starts: Ids, weights: Counts, frequency: Counts) -> None:
    """Add each row's weight, or 1 if `weights` is empty, to the frequency of its first id."""
    for k in range(len(starts)):
        frequency[uint64(ids[uint64(starts[k])])] += weights[k] if len(weights) else 1


@kernel
def _link_lefts(rows: Rows, word: int, shift: int, bits: int, latest: Ids, same_left: Ids) -> None:
    """For each row, find the last one before it with the same left token: -1 if none, itself if it has no left.

    `word` and `shift` locate the left token. `latest` is scratch space, and must be all zeros.
    """
    for i in range(len(rows)):
        left = uint64(rows[i, uint64(word)] >> shift & ((1 << bits) - 1))
        same_left[i] = latest[left] - 1 if left else i
        latest[left] = i + 1


#: Flags in `begins`, for the level last tallied. The row's fields so far differ from those of the row before; and the
#: row also begins an n-gram, which it does not if its field at this level is 0 (past the sentence's end).
_NEW_PREFIX, _NEW_GRAM = 1, 2


@kernel
def _tally(
    rows: Rows,
    word: int,
    shift: int,
    bits: int,
    weighted: bool,
    same_left: Ids,
    begins: NDArray[np.uint8],
    token: Ids,
    count: Counts,
    continuation: Counts,
    children: Counts,
) -> int:
    """Fill in one level from sorted rows, and the `children` of the level above. Return the level's size.

    `begins` carries each row's flags from level to level. For speed the loop has no `if`: it writes running totals
    to the next free place on every row, and moves on from that place only when the row begins an n-gram.
    """
    size = parents = total = lefts = first_row = 0
    previous = -1
    for i in range(len(rows)):
        field = rows[i, uint64(word)] >> shift & ((1 << bits) - 1)
        differs = (begins[i] & _NEW_PREFIX) | (field != previous)
        is_new = differs & (field != 0)
        previous = field
        children[uint64(parents)] = size
        parents += begins[i] // _NEW_GRAM
        begins[i] = differs + _NEW_GRAM * is_new
        token[uint64(size)] = field - 1
        count[uint64(size)], continuation[uint64(size)] = total, lefts
        size += is_new
        first_row = max(first_row, i * differs)
        total += (rows[i, rows.shape[1] - 1] if weighted else 1) * (field != 0)
        lefts += (same_left[i] < first_row) & (field != 0)  # No earlier row of this n-gram has that left token.
    children[parents], count[size], continuation[size] = size, total, lefts
    for k in range(size):  # From running totals to each n-gram's own figures.
        count[k] = count[uint64(k + 1)] - count[k]
        continuation[k] = continuation[uint64(k + 1)] - continuation[k]
    return size
