"""From a stream of branches to a stored model: tally the counts of counts, prune by count, and write the levels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.errors import UsageError
from ngramlab.lm.trie.branches import Branch, Counts, Level, adjusted, keep_only
from ngramlab.lm.trie.statistics import COLUMNS, rows_of
from ngramlab.lm.trie.stored import Header, StoredModel
from ngramlab.lm.trie.writing import CountWriter
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.progress import log
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.vocabulary import SPECIAL, START, Vocabulary

#: Counts of counts are kept for 0 to 8, as Katz's discounts need, and for "more".
_TALLIED = 10


def write_counts(
    writer: Writer,
    header: Header,
    vocabulary: Vocabulary,
    branches: Iterable[Branch],
    thresholds: Sequence[int] = (),
    frequency: Counts | None = None,
    prefix: str = "",
    earlier: StoredModel | None = None,
) -> None:
    """Store a model, without the n-grams whose counts are at most their order's threshold.

    Counts of counts are tallied before pruning, unless the header already has them. `frequency`, the unigram counts,
    is needed only to prune unigrams. `earlier`, the model that the branches were read from, supplies the unigrams'
    continuation counts and the mass of those already pruned. With no `prefix`, this is the file's main model, which
    the SQL views show.
    """
    order = header.order
    unigrams = _Unigrams(len(vocabulary), order)
    keep_token = np.ones(len(vocabulary), bool)
    if thresholds and thresholds[0] and frequency is not None:
        keep_token[len(SPECIAL) :] = frequency[len(SPECIAL) :] > thresholds[0]
    renumber = None if keep_token.all() else (np.cumsum(keep_token) - 1).astype(np.int32)
    raw_tallies, adjusted_tallies = np.zeros((2, order, _TALLIED), np.int64)
    trie = CountWriter(writer, order, prefix)
    for branch in branches:
        for n, level in enumerate(branch[1:], 1):
            continuation = level.count if level.continuation is None else level.continuation
            _tally(level.count, continuation, raw_tallies[n], adjusted_tallies[n])
        unigrams.add_continuations(branch)
        if any(thresholds):
            keep = [level.count > threshold for level, threshold in zip(branch, thresholds, strict=True)]
            branch = keep_only(branch, [np.ones_like(keep[0]), *keep[1:]])
        unigrams.add(branch)
        for n, level in enumerate(branch[1:], 2):
            below = branch[n] if n < order else None
            trie.append(n, level if renumber is None else level._replace(token=renumber[level.token]), below)

    if earlier and order > 1:
        unigrams.continuation[:] = earlier.read("continuation", 1)
    predicted = np.arange(len(vocabulary)) != START
    _tally(unigrams.count[predicted], unigrams.continuation[predicted], raw_tallies[0], adjusted_tallies[0])
    unigrams.write(trie, keep_token, earlier)
    if not header.counts_of_counts:
        header = replace(
            header, counts_of_counts=raw_tallies.tolist(), adjusted_counts_of_counts=adjusted_tallies.tolist()
        )
    header = replace(header, tokens=header.tokens or int(unigrams.count[predicted].sum()))
    header = replace(header, sentences=int(unigrams.count[START]))
    if any(thresholds):
        header = header.after_pruning(f"pruned at {','.join(map(str, thresholds))}")
    if any(thresholds) and not prefix:
        _note_removed([len(vocabulary), *raw_tallies[1:].sum(axis=1)], trie.sizes[1:], thresholds)
    trie.close(header, vocabulary if renumber is None else vocabulary.sorted(keep_token)[0])


def _note_removed(sizes_before: Sequence[int], sizes: Sequence[int], thresholds: Sequence[int]) -> None:
    for n, (before, after, threshold) in enumerate(zip(sizes_before, sizes, thresholds, strict=True), 1):
        if threshold:
            log.info("Order %d: removed %s n-grams with a count of %d or less.", n, f"{before - after:,}", threshold)


def parse_thresholds(prune: str | int | Sequence[int] | None, order: int) -> list[int]:
    """Return a threshold for each order from a setting such as "0,0,1", whose last value repeats. None gives []."""
    if prune is None:
        return []
    parts = prune.replace(",", " ").split() if isinstance(prune, str) else np.atleast_1d(prune).tolist()
    if not parts or not all(str(part).isdecimal() and len(str(part)) < 18 for part in parts):
        raise UsageError(f"{prune!r} is no list of thresholds. Give whole numbers with commas, such as 0,0,1.")
    if padded := [part for part in parts if str(part) != str(int(part))]:
        raise UsageError(f"{padded[0]} looks like several thresholds. Put commas between: {','.join(padded[0])}.")
    thresholds = [int(part) for part in parts]
    if len(thresholds) > order:
        raise UsageError(f"There are {len(thresholds)} thresholds for {order} orders. Give at most one an order.")
    if thresholds != sorted(thresholds):
        raise UsageError(
            f"The thresholds {prune} decrease, which would leave n-grams without their contexts. Sort them."
        )
    return thresholds + thresholds[-1:] * (order - len(thresholds))


class _Unigrams:
    """The first level. A unigram's children are spread over branches, so its statistics are added up over them."""

    def __init__(self, size: int, order: int) -> None:
        self._order = order
        self._rows = np.zeros((size, len(COLUMNS)), np.int64)
        self._fanout = np.zeros(size, np.int64)
        self.count = self._rows[:, COLUMNS.index("count")]
        self.continuation = np.zeros(size, np.int64)

    def add_continuations(self, branch: Branch) -> None:
        """Count, for each token, the distinct bigrams that end in it. Call this before the branch is pruned."""
        if len(branch) > 1:
            np.add.at(self.continuation, branch[1].token, 1)

    def add(self, branch: Branch) -> None:
        """Add a branch's share of its unigrams' statistics and numbers of children."""
        level, below = branch[0], branch[1] if len(branch) > 1 else None
        self._rows[level.token] += rows_of(level, below, np.arange(len(level.token), dtype=np.int32))
        if level.children is not None:
            self._fanout[level.token] += np.diff(level.children)

    def write(self, trie: CountWriter, keep: NDArray[np.bool_], earlier: StoredModel | None) -> None:
        """Write levels 0 and 1, with only the tokens to `keep`. The root records the others' counts as pruned mass."""
        self._rows[:, COLUMNS.index("continuation")] = self.continuation
        tokens, has_children = np.arange(np.count_nonzero(keep), dtype=np.int32), self._order > 1
        trie.append_rows(1, tokens, self._rows[keep], self._fanout[keep] if has_children else None)
        lost_count, lost_adjusted = self.count[~keep].sum(), adjusted(self.count, self.continuation)[~keep].sum()
        if earlier:
            lost_count += earlier.read("lost_count", 0)[0]
            lost_adjusted += earlier.read("lost_adjusted", 0)[0]
        level = Level(tokens, self.count[keep], self.continuation[keep] if has_children else None)
        trie.append_root(level, lost_count, lost_adjusted)


@kernel
def _tally(count: Counts, continuation: Counts, raw: Counts, kneser_ney: Counts) -> None:
    """Add some n-grams to the counts of counts: of their raw counts, and of Kneser-Ney's adjusted ones."""
    for k in range(len(count)):
        raw[min(uint64(count[k]), uint64(_TALLIED - 1))] += 1
        kneser_ney[min(uint64(continuation[k] if continuation[k] else count[k]), uint64(_TALLIED - 1))] += 1
