"""A numbering of n-grams: the counter's trie without its counts, searched by the language model's kernel."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ngramlab.documents.features.encoded import Encoded, subset
from ngramlab.lm.count.branches import Counts
from ngramlab.lm.count.counting import MAX_ORDER, Counter
from ngramlab.lm.trie import lookup
from ngramlab.lm.trie.lookup import FIRST_UNIGRAM, READY, Nodes
from ngramlab.store.reader import Store
from ngramlab.store.schema import BLOCK
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import SPECIAL, Vocabulary


class GramIndex:
    """N-grams numbered from 0 by order, context and last token. The unigrams are the vocabulary.

    N-gram g ends in `token[g]` and has `fanout[g]` extensions. Order n runs from `starts[n - 1]` to `starts[n]`.
    """

    def __init__(self, vocabulary: Vocabulary, token: Ids, fanout: Ids, order: int) -> None:
        self.vocabulary, self.token, self.fanout, self.order = vocabulary, token, fanout, order
        if len(token) != len(fanout) or len(token) < len(vocabulary) or not 1 <= order <= MAX_ORDER:
            raise ValueError("its n-grams do not fit their vocabulary")
        first_child = np.concatenate(([0], np.cumsum(fanout, dtype=np.int64))) + len(vocabulary)
        if fanout.min() < 0 or first_child[-1] != len(token) or token.view(np.uint32).max() >= len(vocabulary):
            raise ValueError("its n-grams are out of order")
        self.starts = [0]
        for _ in range(order):
            self.starts.append(int(first_child[self.starts[-1]]))
        if self.starts[-1] != len(token):
            raise ValueError("it has n-grams above its order")
        self._token = lookup.token_array(FIRST_UNIGRAM + len(token), np.zeros)
        self._token[FIRST_UNIGRAM : FIRST_UNIGRAM + len(token)] = token
        lookup.index_tokens(self._token, FIRST_UNIGRAM, FIRST_UNIGRAM + len(token))
        self._children = np.concatenate((np.zeros(FIRST_UNIGRAM, np.int64), first_child + FIRST_UNIGRAM))
        self._state = np.full(len(self._token) // BLOCK + 1, READY, np.uint8)

    @classmethod
    def count(cls, encoded: Encoded, order: int, min_count: int = 1) -> tuple["GramIndex", Counts]:
        """Return the unigrams and the longer n-grams that occur `min_count` times or more, with their counts."""
        size, counter = len(encoded.vocabulary), Counter(order)
        counter.add_text(encoded.part(rows).ids for rows in encoded.parts())
        unigrams = np.zeros((2, size), np.int64)
        unigrams[0, : len(counter.frequency)] = counter.frequency
        levels: list[list[Any]] = [[(np.arange(size), *unigrams)]] + [[] for _ in range(order - 1)]
        for branch in counter.branches(np.arange(size, dtype=np.int32)) if order > 1 else ():
            keep = [level.count >= min_count for level in branch]
            for n, level in enumerate(branch):
                fanout = np.zeros(len(level.token), np.int64)
                if level.children is not None:
                    fanout = np.diff(np.concatenate(([0], np.cumsum(keep[n + 1])))[level.children])
                if n == 0:
                    unigrams[1, level.token] += fanout
                else:
                    levels[n].append((level.token[keep[n]], level.count[keep[n]], fanout[keep[n]]))
        token, count, fanout = map(np.concatenate, zip(*(part for level in levels for part in level), strict=True))
        return cls(encoded.vocabulary, token.astype(np.int32), fanout.astype(np.int32), order), count

    @classmethod
    def load(cls, store: Store, prefix: str, order: int) -> "GramIndex":
        """Read what `save` wrote."""
        with store.verifying():
            text, offsets = store.read(f"{prefix}text", dtype=np.uint8), store.read(f"{prefix}offsets", dtype=np.int64)
            token, fanout = (store.read(prefix + name, dtype=np.int32) for name in ("token", "fanout"))
            return cls(Vocabulary.from_arrays(text, offsets), token, fanout, order)

    def save(self, writer: Writer, prefix: str) -> None:
        arrays: tuple[Any, ...] = (*self.vocabulary.arrays(), self.token, self.fanout)
        for name, values in zip(("text", "offsets", "token", "fanout"), arrays, strict=True):
            writer.append(prefix + name, values)

    def __len__(self) -> int:
        return len(self.token)

    @cached_property
    def parent(self) -> Ids:
        """Each n-gram's context, and -1 for a unigram."""
        longer = np.repeat(np.arange(len(self), dtype=np.int32), self.fanout)
        return np.concatenate((np.full(len(self.vocabulary), -1, np.int32), longer))

    @property
    def levels(self) -> list[slice]:
        """The n-grams of each order."""
        return [slice(*bounds) for bounds in pairwise(self.starts)]

    def nodes(self, ids: Ids) -> Nodes:
        """Return at [k, i + 1] the node of the (k + 1)-gram that ends at `ids[i]`. Column 0 is `NONE`.

        A node is the n-gram's number plus `FIRST_UNIGRAM`, or `NONE`. Ids are this vocabulary's, or negative.
        """
        nodes = np.zeros((self.order, len(ids) + 1), np.int64)
        lookup.locate(self._token, self._children, self._state, ids, nodes)
        return nodes

    def pruned(self, wanted: NDArray[np.bool_]) -> tuple["GramIndex", NDArray[np.bool_]]:
        """Return an index of the wanted n-grams and of what spells them, and the mask of those that it holds."""
        keep, size = wanted.copy(), len(self.vocabulary)
        for level in reversed(self.levels[1:]):
            keep[self.parent[level][keep[level]]] = True
        keep[self.token[keep]] = keep[: len(SPECIAL)] = True
        fanout = np.bincount(self.parent[size:][keep[size:]], minlength=len(self))[keep].astype(np.int32)
        token = (np.cumsum(keep[:size], dtype=np.int32) - 1)[self.token[keep]]
        return GramIndex(subset(self.vocabulary, keep[:size]), token, fanout, self.order), keep

    def spell(self, grams: Sequence[int] | NDArray[Any]) -> list[list[str]]:
        """Return the tokens of these n-grams."""
        spelt: list[list[str]] = [[] for _ in grams]
        rows, grams = np.arange(len(grams)), np.asarray(grams, np.int64)
        while len(rows):
            for row, token in zip(rows.tolist(), self.vocabulary.spell(self.token[grams]), strict=True):
                spelt[row].insert(0, token)
            grams = self.parent[grams]
            rows, grams = rows[grams >= 0], grams[grams >= 0]
        return spelt
