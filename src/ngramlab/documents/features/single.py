"""The features of one short text, for use inside a kernel.

`Features.transform` prepares tables for each batch's own vocabulary, which takes a millisecond however small the batch.
Here each run of non-space bytes is cut and looked up once, and remembered as its items: pairs (block, value). A block
of words has an item for each token, whose value is the token's id. A block of parts of words has one for each of its
n-grams in the run, whose value is the n-gram's node. Most runs recur, so most of a text's items are known already.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.typed import List

from ngramlab.documents.features.bags import Bag
from ngramlab.documents.features.index import find_nodes
from ngramlab.documents.features.matrix import Features
from ngramlab.documents.features.tallies import Weighting, blank_counts, tally, weigh
from ngramlab.estimators.checks import Array
from ngramlab.runtime.compiled import bound_to_types, inline_kernel, kernel
from ngramlab.text.tokens.cutting import cut
from ngramlab.text.tokens.spans import PADDING, Ids, find_spans
from ngramlab.text.tokens.vocabulary import END, GAP, START, UNKNOWN, find_ids

#: A longer text is left to `Features.transform`.
_MOST_CHARS = 20_000
#: Runs of up to `_LONGEST_RUN` bytes are remembered. All are forgotten once there are `_MOST_RUNS` of them.
_LONGEST_RUN, _MOST_RUNS = 32, 1 << 17


class Block(NamedTuple):
    """A `Bag` of words or of parts of words, as kernels take it. `running` is scratch, for one thread at a time."""

    slots: Ids
    order: int
    column_of: Ids
    running: Ids
    weighting: Weighting
    within_words: bool
    most_tokens: int

    @classmethod
    def of(cls, bag: Bag, first_column: int) -> "Block":
        return cls(
            slots=bag.index.slots,
            order=bag.index.order,
            column_of=bag.column_of,
            running=blank_counts(len(bag)),
            weighting=bag.weighting(first_column),
            within_words=bag.settings.unit == "subword",
            most_tokens=bag.settings.first or _MOST_CHARS,
        )


class _LiteralMarkerError(Exception):
    """A run holds `<s>` or the like, whose meaning depends on its place in the text."""


class RunItems(dict[bytes, bytes]):
    """A cache from each run to its items, as the bytes of an int32 array. Looking up a new run computes them."""

    def __init__(self, features: Features) -> None:
        self.blocks = tuple(map(Block.of, features.bags, features.offsets))
        vocabularies = tuple((*bag.index.vocabulary.table(), len(bag.index.vocabulary)) for bag in features.bags)
        self._tokenizer, self._held = features.blocks[0].tokenizer, hold((self.blocks, vocabularies))
        self._items_of_tokens = bound_to_types(_items_of_tokens, PADDING, self._held)

    def of_text(self, text: str) -> bytes | None:
        """Return a text's items as `row_of` takes them, or None for a text that needs the full encoder.

        That is one of over `_MOST_CHARS` characters, or with a lone surrogate or a marker such as `<s>`.
        """
        if len(text) > _MOST_CHARS:
            return None
        try:
            return b"".join(map(self.__getitem__, text.encode().split()))
        except (UnicodeEncodeError, _LiteralMarkerError):
            return None

    def __missing__(self, run: bytes) -> bytes:
        tokens = cut(run.decode() + "\n", self._tokenizer)[:-1]
        if b"s>" in tokens or b"<unk>" in tokens:
            raise _LiteralMarkerError
        items = self._items_of_tokens(tokens + PADDING, self._held).tobytes()
        if len(self) >= _MOST_RUNS:
            self.clear()
        if len(run) <= _LONGEST_RUN:
            self[run] = items
        return items


@kernel
def hold(arrays: Any) -> Any:
    """Return a tuple of arrays in a list of numba's own, which a kernel takes without converting every array again."""
    held = List()
    held.append(arrays)
    return held


@inline_kernel
def row_of(items: Ids, blocks: tuple[Block, ...]) -> tuple[Ids, Array]:
    """Return the columns and values of one text's row. Its `items` lie flat: block, value, block, value."""
    most = 0  # No item gives more columns than its block's order.
    for block in blocks:
        most = max(most, block.order * len(items) // 2)
    free, columns, values = np.zeros(1, np.int64), np.empty(most, np.int32), np.empty(most, np.float32)
    own, offsets = np.empty(len(items) // 2 + 2, np.int32), np.zeros(2, np.int64)
    for b, block in enumerate(blocks):
        size = 0  # The block's values go to `own` from place 1, as `tally` takes nodes.
        for k in range(0, len(items), 2):
            own[size + 1] = items[k + 1]
            size += items[k] == b
        if block.within_words:
            nodes = own[: size + 1].reshape(1, -1)
        else:
            size = min(size, block.most_tokens)
            nodes = find_nodes(block.slots, own[1 : size + 1], block.order)
        offsets[1] = size
        weigh(tally(nodes, offsets, block.column_of, block.running), block.weighting, free, columns, values)
    return columns[: free[0]], values[: free[0]]


@kernel
def _items_of_tokens(padded: bytes, held: Any) -> Ids:
    """Return the items of one run's tokens, flat."""
    blocks, vocabularies = held[0]
    words = find_spans(padded, False)
    items: list[np.int32] = []
    for b, block in enumerate(blocks):
        if block.within_words:
            letters = _ids(vocabularies[b], padded, _letters(padded, words))
            for node in find_nodes(block.slots, letters, block.order).ravel():
                if block.column_of[node] < len(block.weighting.scales):  # Other nodes have the column past the last.
                    items.extend((np.int32(b), node))
        else:
            for token in _ids(vocabularies[b], padded, words):
                items.extend((np.int32(b), token))
    return np.array(items, np.int32)


@kernel
def _letters(padded: bytes, words: Ids) -> Ids:
    """Return a (start, stop) span of bytes for each character of the `words`.

    Each word's spans lie between two marks, (0, -`START`) and (0, -`END`), which `_ids` turns into those ids.
    """
    spans = np.zeros((len(padded) + 2 * len(words), 2), np.int32)
    size = 0
    for k in range(len(words)):
        spans[size, 1] = -START
        for i in range(words[k, 0], words[k, 1]):
            if padded[i] >> 6 != 2:  # It is no continuation byte of UTF-8, so a character begins.
                size += 1
                spans[size, 0] = i
            spans[size, 1] = i + 1
        spans[size + 1, 1] = -END
        size += 2
    return spans[:size]


@kernel
def _ids(vocabulary: tuple[Array, Array, Array, int], padded: bytes, spans: Ids) -> Ids:
    """Return the spans' ids in a block's vocabulary: `GAP` for one that it lacks, and `START` or `END` for a mark."""
    ids = np.empty(len(spans), np.int32)
    slots, text, offsets, size = vocabulary
    find_ids(slots, text, offsets, size, padded, spans, ids, False)
    for k in range(len(ids)):
        ids[k] = GAP if ids[k] == UNKNOWN else abs(ids[k])
    return ids
