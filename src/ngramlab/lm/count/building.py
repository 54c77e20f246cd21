"""From a stream of branches to a stored model: tally the counts of counts, prune by count, and write the columns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy import uint64

from ngramlab.errors import UsageError
from ngramlab.lm.count.branches import Branch, Counts, Level, adjusted, keep_only
from ngramlab.lm.trie.stored import Header, StoredModel
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.progress import log
from ngramlab.store.views import create_ngram_views
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.spans import Ids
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

    A header that has counts of counts keeps them. `frequency`, the unigram counts, is needed only to prune unigrams.
    `earlier` is the model that the branches were read from, which knows what it has already lost.
    The model with no `prefix` is the file's own, which the SQL views show.
    """
    order = header.order
    unigrams = _Unigrams(len(vocabulary))
    keep_token = np.ones(len(vocabulary), bool)
    if thresholds and thresholds[0] and frequency is not None:
        keep_token[len(SPECIAL) :] = frequency[len(SPECIAL) :] > thresholds[0]
    renumber = None if keep_token.all() else (np.cumsum(keep_token) - 1).astype(np.int32)
    tallies = np.zeros((2, order, _TALLIED), np.int64)
    columns = _Columns(writer, prefix, order)
    for branch in branches:
        for n, level in enumerate(branch[1:], 1):
            _tally(level.count, level.count if level.continuation is None else level.continuation, *tallies[:, n])
        unigrams.add_continuations(branch)
        if any(thresholds):
            keep = [level.count > threshold for level, threshold in zip(branch, thresholds, strict=True)]
            branch = keep_only(branch, [np.ones_like(keep[0]), *keep[1:]])
        unigrams.add(branch[0])
        for n, level in enumerate(branch[1:], 2):
            columns.append(n, level if renumber is None else level._replace(token=renumber[level.token]))

    if earlier and order > 1:
        unigrams.continuation = earlier.read("continuation", 1)
    predicted = np.arange(len(vocabulary)) != START
    _tally(unigrams.count[predicted], unigrams.continuation[predicted], *tallies[:, 0])
    columns.finish(unigrams, keep_token, earlier)
    if not header.counts_of_counts:
        header = replace(header, counts_of_counts=tallies[0].tolist(), adjusted_counts_of_counts=tallies[1].tolist())
    header = replace(header, tokens=header.tokens or int(unigrams.count[predicted].sum()))
    header = replace(header, sentences=int(unigrams.count[START]))
    if any(thresholds):
        header = replace(header, cuts=[*header.cuts, f"pruned at {','.join(map(str, thresholds))}"])
        gone = tallies[0].sum(axis=1) + (np.arange(order) == 0) - columns.sizes[1:]
        for n, threshold in enumerate(thresholds):
            if threshold and not prefix:
                log.info("Order %d: removed %s n-grams with a count of %d or less.", n + 1, f"{gone[n]:,}", threshold)
    if renumber is not None:
        vocabulary = vocabulary.sorted(keep_token)[0]
    header.write(writer, vocabulary, prefix)
    if not prefix:
        create_ngram_views(writer, vocabulary.names.tolist(), order, header.tokenizer.separator)


def parse_thresholds(prune: str | int | Sequence[int] | None, order: int) -> list[int]:
    """Return one threshold an order from a setting such as "0,0,1", whose last value repeats."""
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
    """The first level, added up over the branches."""

    def __init__(self, size: int) -> None:
        self.count, self.continuation, self.fanout = np.zeros((3, size), np.int64)
        self.lost: Counts | None = None

    def add_continuations(self, branch: Branch) -> None:
        if len(branch) > 1:
            np.add.at(self.continuation, branch[1].token, 1)

    def add(self, level: Level) -> None:
        self.count[level.token] += level.count
        if level.children is not None:
            self.fanout[level.token] += np.diff(level.children)
        if level.lost_count is not None:
            self.lost = np.zeros((2, len(self.count)), np.int64) if self.lost is None else self.lost
            self.lost[:, level.token] += np.array([level.lost_count, level.lost_adjusted])


class _Columns:
    """Appends levels to the file's columns, turning each branch's offsets into the model's."""

    def __init__(self, writer: Writer, prefix: str, order: int) -> None:
        self._writer, self._prefix, self._order = writer, prefix, order
        self.sizes = [0] * (order + 1)
        self._children = [0] * (order + 1)
        for n in range(order):
            writer.append(f"{prefix}children.{n}", np.zeros(1, np.int64))

    def append(self, n: int, level: Level) -> None:
        self.sizes[n] += len(level.token)
        for column, values in level._asdict().items():
            if values is not None:
                if column == "children":
                    values, self._children[n] = values[1:] + self._children[n], self._children[n] + int(values[-1])
                self._writer.append(f"{self._prefix}{column}.{n}", values)

    def finish(self, unigrams: _Unigrams, keep: np.ndarray, earlier: StoredModel | None) -> None:
        """Write levels 0 and 1."""
        size = int(keep.sum())
        tokens: Ids = np.arange(size, dtype=np.int32)
        level = Level(tokens, unigrams.count[keep])
        if self._order > 1:
            children = np.concatenate(([0], np.cumsum(unigrams.fanout[keep])))
            level = level._replace(continuation=unigrams.continuation[keep], children=children)
        if unigrams.lost is not None:
            level = level._replace(lost_count=unigrams.lost[0, keep], lost_adjusted=unigrams.lost[1, keep])
        self.append(1, level)
        self._writer.append(f"{self._prefix}children.0", np.array([size], np.int64))
        for column, values in (
            ("count", unigrams.count),
            ("adjusted", adjusted(unigrams.count, unigrams.continuation)),
        ):
            lost = values[~keep].sum(keepdims=True)
            if earlier and earlier.has(f"lost_{column}", 0):
                lost += earlier.read(f"lost_{column}", 0)
            if lost.any():
                self._writer.append(f"{self._prefix}lost_{column}.0", lost)


@kernel
def _tally(count: Counts, continuation: Counts, raw: Counts, kneser_ney: Counts) -> None:
    for k in range(len(count)):
        raw[min(uint64(count[k]), uint64(_TALLIED - 1))] += 1
        kneser_ney[min(uint64(continuation[k] if continuation[k] else count[k]), uint64(_TALLIED - 1))] += 1
