"""Cutting UTF-8 bytes at white space, into spans and marks.

A span is a row (start, stop) of offsets. A mark is a separator that later stages need to know of: its row is
(position, -byte), and it stays that negative number in every stream of ids. Bytes that UTF-8 never uses serve as
the marks that no text can contain.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.errors import InputError
from ngramlab.runtime.compiled import kernel, sized
from ngramlab.text.streams import MAX_DOCUMENT_BYTES

Ids = NDArray[np.int32]

LINE_END = -ord("\n")
SPACE = -ord(" ")
DOCUMENT_END = -0xFF
SENTENCE_END = -0xFE
#: Ends the sentence unless `LOWER_CASE` comes next, as in: "Why?" she asked.
LIKELY_SENTENCE_END = -0xFD
LOWER_CASE = -0xFC

#: Ends every buffer, so that a kernel may read eight bytes at a time.
PADDING = b"\r" * 8


def split(data: bytes, mark_spaces: bool = False) -> tuple[bytes, Ids]:
    """Return the data with `PADDING`, and its spans and marks. Spaces and tabs give marks only if `mark_spaces`.

    A carriage return separates spans, and never gives a mark.
    """
    if len(data) > MAX_DOCUMENT_BYTES + (1 << 24):  # Offsets have 32 bits.
        raise InputError(
            f"A text is over {MAX_DOCUMENT_BYTES >> 30} GB, the limit for one document. Give it as a file."
        )
    padded = data + PADDING
    return padded, sized(find_spans, 2 * len(padded))(padded, mark_spaces)


def join(items: list[bytes]) -> tuple[bytes, Ids]:
    """Return padded data and spans that hold exactly these items, white space and all."""
    lengths = np.fromiter(map(len, items), np.int32, len(items))
    stops = np.cumsum(lengths, dtype=np.int32)
    return b"".join(items) + PADDING, np.column_stack((stops - lengths, stops))


@kernel
def find_spans(padded: bytes, mark_spaces: bool) -> Ids:
    """Return the spans and marks of data that ends in `PADDING`.

    To avoid branches, each row is always written, and kept only if the count then moves past it.
    """
    size = len(padded) - 7  # The first byte of the padding ends the last span.
    cuts = np.empty(size + 1, np.int32)
    found = 0
    for i in range(size):
        cuts[uint64(found)] = i
        found += (padded[uint64(i)] - 33) & 0xFF >= -LOWER_CASE - 33  # Up to a space, or a mark, in one test.
    spans = np.empty((2 * found + 1, 2), np.int32)
    count = start = 0
    for k in range(found):
        cut = cuts[uint64(k)]
        mark = -np.int32(padded[uint64(cut)])
        if (mark > -9) | ((mark < -13) & (mark > SPACE)):  # Bytes 0-8 and 14-31 are text, not white space.
            continue
        spans[uint64(count), 0], spans[uint64(count), 1] = start, cut
        count += cut > start
        spans[uint64(count), 0], spans[uint64(count), 1] = cut, mark
        count += (mark == LINE_END) | (mark < SPACE) | (mark_spaces & (mark != -13))
        start = cut + 1
    return spans[:count]
