"""The migration from format 1, and `upgrade`, which saves the result in the file.

Format 1 held a trie as plain arrays: `token.n`, `children.n`, and `count.n` or `log10_prob.n` with their like, for each
order n. They are read here and nowhere else, and handed to the same writers as training and importing use.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ngramlab.lm.trie.branches import Counts, Level
from ngramlab.lm.trie.statistics import OWN_COLUMNS
from ngramlab.lm.trie.stored import BRANCH_NODES, KIND, Header, StoredModel
from ngramlab.lm.trie.views import create_ngram_views
from ngramlab.lm.trie.writing import CountWriter, Run, write_runs
from ngramlab.runtime import progress
from ngramlab.runtime.memory import Budget
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination, Scratch, Writer, destination
from ngramlab.text.fingerprints import without_path
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import Vocabulary

#: The names, after a trie's prefix, of all that format 1 stored of it.
_TRIE_NAMES = (
    *("header", "vocabulary.", "token.", "children.", "count.", "continuation."),
    *("lost_count.", "lost_adjusted.", "log10_prob.", "log10_backoff."),
)
#: A larger file is converted into a temporary file and not into memory, and the wait is worth a note.
_SMALL_FILE_BYTES = 32 << 20


def migrated(old: Store, budget: Budget) -> Store:
    """Return a language model of format 1 in today's format, under the same name. Its file is not touched."""
    target = Destination(None)
    if old.size > _SMALL_FILE_BYTES:
        progress.log.info("%s has format 1, and is converted at each use. `ngram upgrade` does that once.", old.name)
        target = Scratch(budget.temp_dir)
    new = target.write(KIND, lambda writer: _rewrite(old, writer))
    new.stand_in_for(old)
    return new


def upgrade(path: str | os.PathLike[str]) -> bool:
    """Rewrite a model of any kind in today's format, whole or not at all. Return False if it was in that already.

    A file that SQLite's tools have restored, or given small pages, is rewritten too, so that it can be mapped again.
    """
    Store.open(os.fspath(path)).close()  # A missing file gets its own message.
    with destination(path) as target:
        old = target.existing()
        if old is None or old.is_current:
            return False
        target.write(old.kind, lambda writer: _rewrite(old, writer))
    return True


def _rewrite(old: Store, writer: Writer) -> None:
    """Copy a whole model in today's format: convert any format-1 tries, and drop the absolute paths of sources."""
    records, arrays, _ = old.names()
    prefixes = [name.removesuffix("token.1") for name in arrays if name == "token.1" or name.endswith(".token.1")]
    prefixes = prefixes if old.kind == KIND else []
    mixtures = [name for name in records if name.endswith("mixture.record")]
    writer.include(
        old, "", "", without=("sources", *mixtures, *(prefix + name for prefix in prefixes for name in _TRIE_NAMES))
    )
    with old.verifying():  # Format 1 kept absolute paths.
        if "sources" in records:
            writer.meta("sources", [without_path(source) for source in old.meta("sources")])
        for name in mixtures:
            record = old.meta(name)
            for component in record["components"]:
                component["name"] = without_path(component)["name"]
            writer.meta(name, record)
    with progress.task("Converting"):
        for prefix in prefixes:
            _OldTrie(old, prefix).convert(writer)
    if old.kind == KIND and "" not in prefixes:
        stored = StoredModel(old)
        tokens, separator = stored.vocabulary.names.tolist(), stored.header.tokenizer.separator
        create_ngram_views(writer, tokens, stored.order, separator, stored.counted)


class _OldTrie:
    """One trie of a format-1 file. All that is read from it is checked, since kernels will index by it."""

    def __init__(self, store: Store, prefix: str) -> None:
        self._store, self._prefix = store, prefix
        with store.verifying():
            header = Header.restored(store.meta(f"{prefix}header"))
            pruned, limited = (any(cut.startswith(word) for cut in header.cuts) for word in ("pruned", "limited"))
            self._header, self._order = replace(header, pruned=pruned, limited_vocabulary=limited), header.order
            self._sizes = [1] + [store.length(f"{prefix}token.{n}") for n in range(1, self._order + 1)]
            text = store.read(f"{prefix}vocabulary.text", dtype=np.uint8)
            offsets = store.read(f"{prefix}vocabulary.offsets", dtype=np.int64)
            self._vocabulary = Vocabulary.from_arrays(text, offsets)
            if not np.array_equal(self._tokens(1, 0, self._sizes[1]), np.arange(len(self._vocabulary))):
                raise ValueError("its unigrams are not its vocabulary")

    def convert(self, writer: Writer) -> None:
        """Write the trie in today's format, whether it holds counts or probabilities."""
        if not self._has("count", 1):
            write_runs(writer, self._header, self._vocabulary, self._runs(), self._prefix)
            return
        trie = CountWriter(writer, self._order, self._prefix)
        for n in range(1, self._order + 1):
            for start, stop, children in self._pieces(n):
                level = self._level(n, start, stop)
                if children is None:
                    trie.append(n, level, None)
                else:
                    below = self._level(n + 1, int(children[0]), int(children[-1]))
                    trie.append(n, level._replace(children=children - children[0]), below)
        lost = (self._read(name, 0, 0, 1)[0] if self._has(name, 0) else 0 for name in ("lost_count", "lost_adjusted"))
        trie.append_root(self._level(1, 0, self._sizes[1]), *lost)
        trie.close(self._header, self._vocabulary)

    def _runs(self) -> Iterator[Run]:
        for n in range(1, self._order + 1):
            for start, stop, children in self._pieces(n):
                run = Run(n, self._tokens(n, start, stop), self._read("log10_prob", n, start, stop, np.float32))
                if children is not None:
                    backoffs = self._read("log10_backoff", n, start, stop, np.float32)
                    run = run._replace(log10_backoff=backoffs, fanout=np.diff(children))
                yield run

    def _pieces(self, n: int) -> Iterator[tuple[int, int, Counts | None]]:
        """Yield (start, stop, children) for ranges of an order's n-grams that are small enough to convert at once.

        `children` has the places that bound each n-gram's children, and is None at the top order.
        """
        start = first_child = 0
        while start < self._sizes[n]:
            stop, children = min(start + BRANCH_NODES, self._sizes[n]), None
            if n < self._order:
                children = self._read("children", n, start, stop + 1)
                if children[0] != first_child or (children[1:] < children[:-1]).any():
                    raise self._store.damaged(f"the offsets of order {n} are out of order")
                stop = min(stop, start + int(np.searchsorted(children, first_child + 4 * BRANCH_NODES)))
                children, first_child = children[: stop - start + 1], int(children[stop - start])
            yield start, stop, children
            start = stop
        if n < self._order and first_child != self._sizes[n + 1]:
            raise self._store.damaged(f"the offsets of order {n} do not cover the next")

    def _level(self, n: int, start: int, stop: int) -> Level:
        """Return a range of n-grams with the columns that format 1 stored for their order, but without `children`."""
        names = OWN_COLUMNS[: 1 if n == self._order else 4 if self._has("lost_count", n) else 2]
        return Level(self._tokens(n, start, stop), **{name: self._read(name, n, start, stop) for name in names})

    def _tokens(self, n: int, start: int, stop: int) -> Ids:
        tokens = self._read("token", n, start, stop, np.int32)
        if len(tokens) and tokens.view(np.uint32).max() >= self._sizes[1]:
            raise self._store.damaged(f"a token of order {n} is not in its vocabulary")
        return tokens

    def _has(self, column: str, n: int) -> bool:
        return f"{self._prefix}{column}.{n}" in self._store

    def _read(self, column: str, n: int, start: int, stop: int, dtype: Any = np.int64) -> Any:
        return self._store.read(f"{self._prefix}{column}.{n}", start, stop, dtype)
