"""Cutting runs of non-space bytes early, where no token can span the cut.

This changes no token. It leaves far fewer distinct runs, which are all that the regular expressions have to see.
"""

from functools import cache

import numpy as np
import regex
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import inline_kernel, kernel
from ngramlab.text.tokens.tokenizer import LONE, UNSPACED, Tokenizer

Bytes = NDArray[np.uint8]

_SEPARATOR, _FULL_STOP = b"\r."
_UNSPACED, _UNSPACED_LETTER = 1, 2
#: Text with fewer bytes than this to a space has short runs already.
_LONG_RUN_BYTES = 16


def isolate(data: bytes, tokenizer: Tokenizer) -> bytes:
    """Return UTF-8 with separators added, for `spans.split` to cut at."""
    if tokenizer.pretokenized or tokenizer.alphabet:  # An alphabet joins what it does not keep apart.
        return data
    if not data.isascii() and data.count(b" ", 0, 4096) * _LONG_RUN_BYTES < min(len(data), 4096):
        data = _cut_unspaced(data, _kinds()).tobytes()
    if tokenizer.unit == "word" and tokenizer.split in ("line", "none"):  # A sentence's end depends on the whole run.
        data = _cut_punctuation(data, _lone_after()).tobytes()
    return data


@cache
def _lone_after() -> NDArray[np.bool_]:
    lone = np.zeros((256, 256), bool)
    for mark, joiners in LONE.items():
        lone[:128, ord(mark)] = True
        lone[list(joiners.encode()), ord(mark)] = False
    return lone


@cache
def _kinds() -> Bytes:
    """Return for each code point of up to three bytes whether it is in a script without spaces, and a letter.

    A script's own full stop does not count: a cut after it would pass for the space that ends a sentence.
    """
    kinds = np.zeros(1 << 16, np.uint8)
    characters = np.arange(len(kinds), dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    for kind, only in ((_UNSPACED, r"\P{Sentence_Terminal}"), (_UNSPACED_LETTER, r"\p{L}")):
        for run in regex.finditer(f"(?V1)[[{UNSPACED}]&&{only}]+", characters):
            kinds[run.start() : run.end()] = kind
    return kinds


@kernel
def _cut_punctuation(data: bytes, lone: NDArray[np.bool_]) -> Bytes:
    """Put separators round each byte b that stands between ASCII bytes, after a, if `lone[a, b]`."""
    out = np.empty(3 * len(data) + 1, np.uint8)
    size, before = 0, 32
    for i in range(len(data)):
        byte = data[uint64(i)]
        apart = lone[uint64(before), uint64(byte)] & (data[uint64(min(i + 1, len(data) - 1))] < 128)
        out[uint64(size)] = _SEPARATOR
        out[uint64(size + apart)] = byte
        out[uint64(size + apart + 1)] = _SEPARATOR
        size, before = size + 1 + 2 * apart, byte
    return out[:size]


@kernel
def _cut_unspaced(data: bytes, kinds: Bytes) -> Bytes:
    """Separate an unspaced letter from an unspaced character before it, unless it may begin an abbreviation."""
    out = np.empty(len(data) * 4 // 3 + 1, np.uint8)
    size = before = 0
    for i in range(len(data)):
        if data[uint64(i)] & 0xC0 != 0x80:  # A character begins here.
            kind = _kind_at(data, i, kinds)
            out[uint64(size)] = _SEPARATOR
            size += before != 0 and kind == _UNSPACED_LETTER and data[uint64(i + 3)] != _FULL_STOP
            before = kind
        out[uint64(size)] = data[uint64(i)]
        size += 1
    return out[:size]


@inline_kernel
def _kind_at(data: bytes, i: int, kinds: Bytes) -> int:
    if data[uint64(i)] >> 4 != 0xE or i + 3 >= len(data):
        return 0
    return int(kinds[(data[uint64(i)] & 15) << 12 | (data[uint64(i + 1)] & 63) << 6 | data[uint64(i + 2)] & 63])
