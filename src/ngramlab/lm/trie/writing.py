"""Storing a trie, of counts or of probabilities, from n-grams that come in trie order within each order."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from ngramlab.lm.trie.branches import Counts, Level
from ngramlab.lm.trie.packing import GroupWriter
from ngramlab.lm.trie.statistics import CodeTable, Rows, rows_of
from ngramlab.lm.trie.stored import BRANCH_NODES, Header
from ngramlab.lm.trie.trie import Trie
from ngramlab.lm.trie.views import create_ngram_views
from ngramlab.lm.trie.weights import Values
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START, Vocabulary

#: What ARPA files write for the logarithm of zero.
LOG10_ZERO = -99.0


class Run(NamedTuple):
    """Consecutive n-grams of one order, in a model of probabilities. The top order has no back-offs and no fanout."""

    n: int
    token: Ids
    log10_prob: Values
    log10_backoff: Values | None = None
    #: How many children each has.
    fanout: Counts | None = None


class CountWriter:
    """Stores a model of counts. Calls for different orders may be interleaved. Call `close` after the last n-gram."""

    def __init__(self, writer: Writer, order: int, prefix: str = "") -> None:
        self._writer, self._prefix = writer, prefix
        self._levels = _level_writers(writer, order, prefix)
        self._tables = [CodeTable(is_top=n == order) for n in range(order + 1)]

    @property
    def sizes(self) -> list[int]:
        """How many n-grams each order has so far, from order 0."""
        return [level.size for level in self._levels]

    def append(self, n: int, level: Level, below: Level | None) -> None:
        """Add n-grams of order n. `below` holds all their children, and is None at the top order."""
        fanout = None if level.children is None else np.diff(level.children)
        self._levels[n].append(level.token, self._tables[n].encode(level, below), fanout)

    def append_rows(self, n: int, token: Ids, rows: Rows, fanout: Counts | None) -> None:
        """Add n-grams whose statistics the caller has worked out."""
        self._levels[n].append(token, self._tables[n].encode_rows(rows), fanout)

    def append_root(self, unigrams: Level, lost_count: int, lost_adjusted: int) -> None:
        """Add the empty context, given its children and what pruning took from them."""
        count = unigrams.count.copy()
        count[START] = 0  # It is never predicted.
        zero, children = np.zeros(1, np.int64), np.array([0, len(count)])
        root = Level(zero.astype(np.int32), zero, None, children, zero + lost_count, zero + lost_adjusted)
        self.append_rows(0, root.token, rows_of(root, unigrams._replace(count=count), root.token), children[1:])

    def close(self, header: Header, vocabulary: Vocabulary) -> None:
        for n, table in enumerate(self._tables):
            for name, column in table.columns():
                self._writer.append(f"{self._prefix}statistics.{n}.{name}", column)
        _close(self._writer, self._levels, header, vocabulary, self._prefix, counted=True)


def write_runs(writer: Writer, header: Header, vocabulary: Vocabulary, runs: Iterable[Run], prefix: str = "") -> None:
    """Store a model of probabilities. A context that has no probability of its own has NaN."""
    levels = _level_writers(writer, header.order, prefix)
    levels[0].append(np.zeros(1, np.int32), None, np.array([len(vocabulary)]))
    writer.append_mapped(f"{prefix}log10.0", np.zeros(2, np.float32))  # The empty context's row.
    for n in range(1, header.order + 1):  # An order needs its array even if it has no n-grams.
        writer.append_mapped(f"{prefix}log10.{n}", np.empty(0, np.float32))
    for run in runs:
        levels[run.n].append(run.token, None, run.fanout)
        values = run.log10_prob if run.log10_backoff is None else np.column_stack((run.log10_prob, run.log10_backoff))
        writer.append_mapped(f"{prefix}log10.{run.n}", values.astype(np.float32, copy=False))
    _close(writer, levels, header, vocabulary, prefix, counted=False)


def runs_of(trie: Trie) -> Iterator[Run]:
    """Yield a model of probabilities, up to the order that it is used with."""
    for n, size in enumerate(trie.stored.sizes[1 : trie.order + 1], 1):
        for start in range(0, size, BRANCH_NODES):
            stop = min(start + BRANCH_NODES, size)
            nodes = trie.nodes(n, np.arange(start, stop))
            below = (nodes["backoff"], nodes["stop"] - nodes["first"]) if n < trie.order else (None, None)
            yield Run(n, trie.stored.tokens(n, start, stop), nodes["weight"], *below)


def _level_writers(writer: Writer, order: int, prefix: str) -> list[GroupWriter]:
    return [GroupWriter(writer, prefix, n, has_children=n < order) for n in range(order + 1)]


def _close(
    writer: Writer, levels: list[GroupWriter], header: Header, vocabulary: Vocabulary, prefix: str, counted: bool
) -> None:
    """Finish a trie. The one with no prefix is the file's own, which the SQL views show."""
    for level in levels:
        level.close()
    writer.meta(f"{prefix}header", asdict(header))
    writer.meta(f"{prefix}sizes", [level.size for level in levels])
    text, offsets = vocabulary.arrays()
    writer.append(f"{prefix}vocabulary.text", text)
    writer.append(f"{prefix}vocabulary.offsets", offsets)
    if not prefix:
        create_ngram_views(writer, vocabulary.names.tolist(), header.order, header.tokenizer.separator, counted)
