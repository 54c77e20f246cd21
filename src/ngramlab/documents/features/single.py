"""The features of one short text, for use inside a kernel.

`Features.transform` prepares tables for each batch's own vocabulary, which takes a millisecond however small the batch.
Here the same kernels run on the text's tokens directly.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ngramlab.documents.features.bags import Bag
from ngramlab.documents.features.index import find_nodes
from ngramlab.documents.features.tallies import Weighting, blank_counts, tally, weigh
from ngramlab.estimators.checks import Array
from ngramlab.runtime.compiled import kernel
from ngramlab.text.tokens.cutting import cut
from ngramlab.text.tokens.spans import PADDING, Ids, find_spans
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, GAP, START, UNKNOWN, find_ids

#: A longer text is left to `Features.transform`.
_MOST_CHARS = 20_000
_REMEMBERED_RUNS = 1 << 17


class Block(NamedTuple):
    """A `Bag` of words or of parts of words, as `row_of` takes it. `running` is scratch, for one thread at a time."""

    vocabulary: tuple[Array, Array, Array]
    vocabulary_size: int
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
            vocabulary=bag.index.vocabulary.table(),
            vocabulary_size=len(bag.index.vocabulary),
            slots=bag.index.slots,
            order=bag.index.order,
            column_of=bag.column_of,
            running=blank_counts(len(bag)),
            weighting=bag.weighting(first_column),
            within_words=bag.settings.unit == "subword",
            most_tokens=bag.settings.first or _MOST_CHARS,
        )


class TextCutter:
    """Cuts short texts into tokens. Most runs between spaces recur, so the token patterns see each only once."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokens_of_run = lru_cache(_REMEMBERED_RUNS)(lambda run: cut(run.decode() + "\n", tokenizer)[:-1])

    def tokens(self, text: str) -> bytes | None:
        """Return the tokens as `row_of` takes them, or None for a text that needs the whole encoder."""
        if len(text) > _MOST_CHARS:
            return None
        try:
            tokens = b"\r".join(map(self._tokens_of_run, text.encode().split()))
        except UnicodeEncodeError:
            return None
        has_markers = "<" in text and (b"s>" in tokens or b"<unk>" in tokens)
        return None if has_markers else tokens + PADDING


@kernel
def row_of(padded: bytes, blocks: tuple[Block, ...]) -> tuple[Ids, Array]:
    """Return the columns and values of one text's row."""
    words = find_spans(padded, False)
    tallies, size = [], 0
    for block in blocks:
        opening = words[: block.most_tokens]
        spans = _letters(padded, opening) if block.within_words else _enclosed(opening)
        ids = _ids(block.vocabulary, block.vocabulary_size, padded, spans)
        nodes = find_nodes(block.slots, ids, block.order)
        tallies.append(tally(nodes, np.array([0, len(spans)]), block.column_of, block.running))
        size += len(tallies[-1].columns)
    free, columns, values = np.zeros(1, np.int64), np.empty(size, np.int32), np.empty(size, np.float32)
    for b, block in enumerate(blocks):
        weigh(tallies[b], block.weighting, free, columns, values)
    return columns, values


@kernel
def _enclosed(words: Ids) -> Ids:
    """Return the spans between the marks -`START` and -`END`."""
    spans = np.zeros((len(words) + 2, 2), np.int32)
    spans[0, 1], spans[-1, 1] = -START, -END
    for k in range(len(words)):
        spans[k + 1, 0], spans[k + 1, 1] = words[k, 0], words[k, 1]
    return spans


@kernel
def _letters(padded: bytes, words: Ids) -> Ids:
    """Return a span for each character, with each word's between the marks -`START` and -`END`."""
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
def _ids(vocabulary: tuple[Array, Array, Array], size: int, padded: bytes, spans: Ids) -> Ids:
    """Return the spans' ids in the block's vocabulary: `GAP` for one that it lacks, and `START` or `END` for a mark."""
    ids = np.empty(len(spans), np.int32)
    slots, text, offsets = vocabulary
    find_ids(slots, text, offsets, size, padded, spans, ids, False)
    for k in range(len(ids)):
        ids[k] = GAP if ids[k] == UNKNOWN else abs(ids[k])
    return ids
