"""A numbering of n-grams, with a hash table from each one's context and last token to its number."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.documents.features.encoded import subset
from ngramlab.estimators.checks import Array
from ngramlab.lm.trie.branches import MAX_ORDER
from ngramlab.runtime.compiled import inline_kernel, kernel, prefetch
from ngramlab.runtime.hashing import SCRAMBLE
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import SPECIAL, Vocabulary

#: A node is an n-gram's number plus 1. `NONE` stands for every n-gram that the index lacks.
Nodes = NDArray[np.int32]
NONE = 0

#: The hash table's columns. A slot whose node is `NONE` is free.
_CONTEXT, _TOKEN, _NODE = range(3)
_SLOTS_A_GRAM = 2.5
#: Slots are fetched this many look-ups before they are needed.
_AHEAD = 16


class GramIndex:
    """N-grams numbered from 0 by order, context and last token. The unigrams are the vocabulary.

    N-gram g ends in `token[g]` and has `fanout[g]` extensions. Order n runs from `starts[n - 1]` to `starts[n]`.
    """

    def __init__(self, vocabulary: Vocabulary, token: Ids, fanout: Ids, order: int) -> None:
        self.vocabulary, self.token, self.fanout, self.order = vocabulary, token, fanout, order
        if len(token) != len(fanout) or len(token) < len(vocabulary) or not 1 <= order <= MAX_ORDER:
            raise ValueError("its n-grams do not fit their vocabulary")
        if fanout.min() < 0 or len(vocabulary) + fanout.sum() != len(token):
            raise ValueError("its n-grams are out of order")
        if not 0 <= token.min() <= token.max() < len(vocabulary):
            raise ValueError("an n-gram has a token outside the vocabulary")
        self.starts = order_starts(fanout, len(vocabulary), order)
        if self.starts[-1] != len(token):
            raise ValueError("it has n-grams above its order")

    @classmethod
    def load(cls, store: Store, prefix: str, order: int) -> "GramIndex":
        """Read what `save` wrote."""
        with store.verifying():
            text, offsets = store.read(f"{prefix}text", dtype=np.uint8), store.read(f"{prefix}offsets", dtype=np.int64)
            token, fanout = (store.read(prefix + name, dtype=np.int32) for name in ("token", "fanout"))
            return cls(Vocabulary.from_arrays(text, offsets), token, fanout, order)

    def save(self, writer: Writer, prefix: str) -> None:
        arrays: tuple[Array, ...] = (*self.vocabulary.arrays(), self.token, self.fanout)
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

    @cached_property
    def slots(self) -> Ids:
        """The hash table of the n-grams above the unigrams, as `find_nodes` takes it."""
        first = len(self.vocabulary)
        slots = np.zeros((int(_SLOTS_A_GRAM * (len(self) - first)) + 1, 3), np.int32)
        _fill_slots(slots, self.parent[first:] + 1, self.token[first:], first + 1)
        return slots

    def nodes(self, ids: Ids) -> Nodes:
        """Return at [k, i + 1] the node of the (k + 1)-gram that ends at `ids[i]`. Column 0 is `NONE`.

        Ids are this vocabulary's, or `GAP`.
        """
        return find_nodes(self.slots, ids, self.order)

    def extensions(self, contexts: Nodes, tokens: Ids) -> Nodes:
        """Return the node of each context followed by its token."""
        found = np.empty(len(tokens), np.int32)
        _find_extensions(self.slots, contexts, tokens, found)
        return found

    def pruned(self, wanted: NDArray[np.bool_]) -> tuple["GramIndex", NDArray[np.bool_]]:
        """Return a smaller index, and the mask of the n-grams that it keeps.

        It keeps the `wanted` n-grams, their contexts, the unigrams of all their tokens, and the special tokens.
        """
        keep, size = wanted.copy(), len(self.vocabulary)
        for level in reversed(self.levels[1:]):
            keep[self.parent[level][keep[level]]] = True
        keep[self.token[keep]] = True
        keep[: len(SPECIAL)] = True
        fanout = np.bincount(self.parent[size:][keep[size:]], minlength=len(self))[keep].astype(np.int32)
        token = (np.cumsum(keep[:size], dtype=np.int32) - 1)[self.token[keep]]
        return GramIndex(subset(self.vocabulary, keep[:size]), token, fanout, self.order), keep

    def spell(self, grams: Sequence[int] | Array) -> list[list[str]]:
        """Return the tokens of these n-grams."""
        spelt: list[list[str]] = [[] for _ in grams]
        rows, grams = np.arange(len(grams)), np.asarray(grams, np.int64)
        while len(rows):
            for row, token in zip(rows.tolist(), self.vocabulary.spell(self.token[grams]), strict=True):
                spelt[row].insert(0, token)
            grams = self.parent[grams]
            rows, grams = rows[grams >= 0], grams[grams >= 0]
        return spelt


def order_starts(fanout: Ids, vocabulary_size: int, order: int) -> list[int]:
    """Return the number of the first n-gram of each order, and then the number of n-grams."""
    starts = [0, vocabulary_size]
    for _ in range(order - 1):
        starts.append(starts[-1] + int(fanout[starts[-2] : starts[-1]].sum()))
    return starts


@kernel
def find_nodes(slots: Ids, ids: Ids, order: int) -> Nodes:
    """See `GramIndex.nodes`."""
    nodes = np.zeros((order, len(ids) + 1), np.int32)
    for i in range(len(ids)):
        nodes[0, i + 1] = ids[i] + 1
    for k in range(1, order):
        _find_extensions(slots, nodes[k - 1, :-1], ids, nodes[k, 1:])
    return nodes


@kernel
def _find_extensions(slots: Ids, contexts: Nodes, tokens: Ids, found: Nodes) -> None:
    for i in range(len(tokens)):
        if i + _AHEAD < len(tokens):
            prefetch(slots, 3 * np.int64(_first_slot(slots, contexts[i + _AHEAD], tokens[i + _AHEAD])))
        found[i] = NONE if contexts[i] == NONE else slots[_slot_of(slots, contexts[i], tokens[i]), _NODE]


@kernel
def _fill_slots(slots: Ids, contexts: Nodes, tokens: Ids, first_node: int) -> None:
    for i in range(len(tokens)):
        if i + _AHEAD < len(tokens):
            prefetch(slots, 3 * np.int64(_first_slot(slots, contexts[i + _AHEAD], tokens[i + _AHEAD])))
        slot = _slot_of(slots, contexts[i], tokens[i])
        slots[slot, _CONTEXT] = contexts[i]
        slots[slot, _TOKEN] = tokens[i]
        slots[slot, _NODE] = first_node + i


@inline_kernel
def _slot_of(slots: Ids, context: int, token: int) -> uint64:
    """Return the slot that holds this n-gram, or the free one that would, by linear probing."""
    slot = _first_slot(slots, context, token)
    while (slots[slot, _NODE] != NONE) & ((slots[slot, _CONTEXT] != context) | (slots[slot, _TOKEN] != token)):
        slot = slot + uint64(1) if slot + uint64(1) < uint64(len(slots)) else uint64(0)
    return slot


@inline_kernel
def _first_slot(slots: Ids, context: int, token: int) -> uint64:
    """Hash the pair to 32 bits, and scale those to the table's length."""
    hashed = ((uint64(context) * SCRAMBLE + uint64(token)) * SCRAMBLE) >> uint64(32)
    return (hashed * uint64(len(slots))) >> uint64(32)
