"""Words or characters as ids. The patterns see each distinct run of non-space bytes once; the rest is compiled."""

import threading
from contextlib import nullcontext

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import kernel, sized
from ngramlab.text.tokens import spans
from ngramlab.text.tokens.cutting import cut
from ngramlab.text.tokens.isolation import isolate
from ngramlab.text.tokens.spans import LINE_END, Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import Vocabulary

#: The cache of tokenised runs is emptied when their text exceeds this size.
_REMEMBERED_RUN_BYTES = 16 << 20


class RunEncoder:
    """Turns UTF-8 into items: the ids of its tokens, among the marks of `spans`. Threads may share one."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary, grow: bool) -> None:
        self._tokenizer, self._vocabulary, self._grow = tokenizer, vocabulary, grow
        self._marks_spaces = tokenizer.unit == "char"
        self._lock = threading.Lock()
        self._runs: Vocabulary | None = None

    def items(self, data: bytes, split: str) -> Ids:
        """Return the items of text that is cut between tokens. `split` is unused: only `SegmentEncoder` needs it."""
        padded, found = spans.split(isolate(data, self._tokenizer), self._marks_spaces)
        if self._tokenizer.pretokenized:
            with self._lock if self._grow else nullcontext():
                return self._vocabulary.span_ids(padded, found, self._grow)
        with self._lock:
            runs = self._number_runs(padded, found)
            items, offsets = self._items, self._offsets
        return sized(_expand, len(runs))(runs, items, offsets)

    def _number_runs(self, padded: bytes, found: Ids) -> Ids:
        """Return each span's run number, and tokenise the runs that are new. Call it with the lock held.

        The items of run r are then `_items[_offsets[r] : _offsets[r + 1]]`.
        """
        if self._runs is None or len(self._runs.arrays()[0]) > _REMEMBERED_RUN_BYTES:
            self._runs, self._items, self._offsets = Vocabulary(), np.empty(0, np.int32), np.zeros(1, np.int64)
        runs = self._runs.span_ids(padded, found, grow=True)
        if new := self._runs.lines(len(self._offsets) - 1):
            tokens = cut(new.decode(), self._tokenizer)
            items = self._vocabulary.span_ids(*spans.split(tokens, self._marks_spaces), self._grow)
            line_ends = np.flatnonzero(items == LINE_END)
            stops = len(self._items) + line_ends - np.arange(len(line_ends))
            self._offsets = np.concatenate((self._offsets, stops))
            self._items = np.concatenate((self._items, items[items != LINE_END]))
        return runs


@kernel
def _expand(runs: Ids, items: Ids, offsets: NDArray[np.int64]) -> Ids:
    """Replace each run by its items. Marks, which are negative, stay."""
    size = 0
    for run in runs:
        size += 1 if run < 0 else offsets[uint64(run + 1)] - offsets[uint64(run)]
    expanded = np.empty(size, np.int32)
    size = 0
    for run in runs:
        if run < 0:
            expanded[uint64(size)] = run
            size += 1
        else:
            for k in range(offsets[uint64(run)], offsets[uint64(run + 1)]):
                expanded[uint64(size)] = items[uint64(k)]
                size += 1
    return expanded
