"""Cutting runs of non-space bytes early, where no token can span the cut.

This changes no token. It leaves far fewer distinct runs, which are all that the regular expressions have to see.
"""

from functools import cache
from string import ascii_letters, ascii_lowercase, digits

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import inline_kernel, kernel
from ngramlab.text.tokens.rules import LONGEST_ABBREVIATION, UNSPACED, compiled
from ngramlab.text.tokens.tokenizer import Tokenizer

Bytes = NDArray[np.uint8]

_SEPARATOR, _FULL_STOP, _SPACE = b"\r. "
_UNSPACED, _UNSPACED_LETTER = 1, 2
#: Runs count as long if the text's start averages more than this many bytes for each space.
_LONG_RUN_BYTES = 16
#: A shorter text is left as it is: it repeats too few runs for cutting to save time.
_LEAST_BYTES = 1 << 12
#: In `_letters_needed`: no number of letters is enough.
_NEVER = 255
_ALPHANUMERIC = ascii_letters + digits
#: Symbols -> (characters before, characters after). Outside links each symbol is a token of its own, unless it has
#: such a neighbour on that side. Then it may be part of a number, a word, an emoticon or a marker.
_JOINERS = {
    '!"$?\\`{}~': ("", ""),
    ",": (digits, ""),
    "()*[]|": (":;='-()", ""),
    "'": (":;=" + _ALPHANUMERIC, ""),
    ";=": (">", "'-()*/DOPp[]|"),
    "<": ("_.", "/3su"),
    ">": ("sk", ":;=_."),
}
#: (characters before, mark, characters after) that show a link, as in http://, www.X and example.com.
#: No symbol of `_JOINERS` occurs in a link before the first such place.
_LINK_STARTS = ((ascii_letters, ":", "/"), ("wW", ".", _ALPHANUMERIC), (_ALPHANUMERIC, ".", ascii_lowercase))
#: The lowest bit of `_symbol_tables`. Each higher one stands for one of the `_LINK_STARTS`.
_STANDS_ALONE = 1


def isolate(data: bytes, tokenizer: Tokenizer) -> bytes:
    """Return UTF-8 with separators added, for `spans.split` to cut at."""
    # An alphabet drops symbols, which can join their neighbours into one token, so no cut is safe there.
    if len(data) < _LEAST_BYTES or tokenizer.pretokenized or tokenizer.alphabet:
        return data
    has_long_runs = data.count(b" ", 0, _LEAST_BYTES) * _LONG_RUN_BYTES < _LEAST_BYTES
    if has_long_runs and not data.isascii():
        data = _cut_unspaced(data, _kinds()).tobytes()
    if tokenizer.unit == "word":
        data = _cut_punctuation(data, _letters_needed()).tobytes()
    if tokenizer.unit == "word" and not tokenizer.splits_sentences:  # A sentence's end depends on the whole run.
        data = _cut_symbols(data, *_symbol_tables()).tobytes()
    return data


@cache
def _letters_needed() -> Bytes:
    """Return a table by [byte, next byte]: how many ASCII letters must precede the byte for it to begin a token."""
    needed = np.full((256, 256), _NEVER, np.uint8)
    spaces, quotes = list(b" \n"), list(b'"\xe2')  # Curly quotes and dashes begin with E2.
    needed[np.ix_(list(b",!?"), spaces + quotes)] = 1
    needed[np.ix_(list(b";:"), spaces)] = 1
    needed[_FULL_STOP, spaces + quotes[:1]] = LONGEST_ABBREVIATION + 1
    return needed


@cache
def _symbol_tables() -> tuple[Bytes, Bytes]:
    """Return two tables of flags for a byte, indexed by [byte before, byte] and by [byte, byte after].

    A flag holds if it is set in both. The flags are `_STANDS_ALONE`, and one for each of the `_LINK_STARTS`.
    """
    by_before, by_after = np.zeros((2, 256, 256), np.uint8)
    for symbols, (before, after) in _JOINERS.items():
        for symbol in symbols.encode():
            by_before[:128, symbol] = by_after[symbol, :128] = _STANDS_ALONE
            by_before[list(before.encode()), symbol] = by_after[symbol, list(after.encode())] = 0
    beyond_ascii = list(range(128, 256))  # Such a character may vanish or change before the patterns see it.
    for bit, (before, mark, after) in enumerate(_LINK_STARTS, 1):
        by_before[[*before.encode(), *beyond_ascii], ord(mark)] |= 1 << bit
        by_after[ord(mark), [*after.encode(), *beyond_ascii]] |= 1 << bit
    return by_before, by_after


@cache
def _kinds() -> Bytes:
    """Return `_UNSPACED_LETTER`, `_UNSPACED` (another character of such a script) or 0 for each code point to U+FFFF.

    A script's own full stop gets 0: a cut after it would pass for the space that ends a sentence.
    """
    kinds = np.zeros(1 << 16, np.uint8)
    characters = np.arange(len(kinds), dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    for kind, only in ((_UNSPACED, r"\P{Sentence_Terminal}"), (_UNSPACED_LETTER, r"\p{L}")):
        for run in compiled(f"[[{UNSPACED}]&&{only}]+").finditer(characters):
            kinds[run.start() : run.end()] = kind
    return kinds


@kernel
def _cut_punctuation(data: bytes, letters_needed: Bytes) -> Bytes:
    """Put a separator between a word and the punctuation that follows it.

    The separator is always written, and kept only if `size` moves past it: a branch here would often be mispredicted.
    """
    out = np.empty(len(data) * 3 // 2 + 2, np.uint8)
    size = letters = 0
    for i in range(len(data)):
        byte, following = data[uint64(i)], data[uint64(min(i + 1, len(data) - 1))]
        out[uint64(size)] = _SEPARATOR
        size += min(letters, _NEVER - 1) >= letters_needed[uint64(byte), uint64(following)]
        out[uint64(size)] = byte
        size += 1
        is_letter = int(uint64((byte | 0x20) - 0x61) < 26)  # Whether it is in a-z or A-Z.
        letters = (letters + 1) * is_letter
    return out[:size]


@kernel
def _cut_symbols(data: bytes, by_before: Bytes, by_after: Bytes) -> Bytes:
    """Put separators round each symbol that stands alone, up to the first place in its run where a link may start."""
    out = np.empty(3 * len(data) + 3, np.uint8)
    size, before, in_link = 0, _SEPARATOR, False
    for i in range(len(data)):
        byte, after = data[uint64(i)], data[uint64(min(i + 1, len(data) - 1))]
        shown = by_before[uint64(before), uint64(byte)] & by_after[uint64(byte), uint64(after)]
        in_link = (in_link | (shown > _STANDS_ALONE)) & (byte > _SPACE)
        is_alone = (shown == _STANDS_ALONE) & (not in_link)
        out[uint64(size)] = _SEPARATOR
        out[uint64(size + is_alone)] = byte
        out[uint64(size + is_alone + 1)] = _SEPARATOR
        size, before = size + 1 + 2 * is_alone, byte
    return out[:size]


@kernel
def _cut_unspaced(data: bytes, kinds: Bytes) -> Bytes:
    """Separate an unspaced letter from an unspaced character before it, unless it may begin an abbreviation."""
    out = np.empty(len(data) * 4 // 3 + 1, np.uint8)
    size = kind_before = 0
    for i in range(len(data)):
        if data[uint64(i)] & 0xC0 != 0x80:  # A character begins here.
            kind = _kind_at(data, i, kinds)
            if kind_before and kind == _UNSPACED_LETTER and data[uint64(i + 3)] != _FULL_STOP:
                out[uint64(size)] = _SEPARATOR
                size += 1
            kind_before = kind
        out[uint64(size)] = data[uint64(i)]
        size += 1
    return out[:size]


@inline_kernel
def _kind_at(data: bytes, i: int, kinds: Bytes) -> int:
    """Return the kind of the character that begins at `i`. Only those of three bytes can be unspaced."""
    if data[uint64(i)] >> 4 != 0xE or i + 3 >= len(data):
        return 0
    return int(kinds[(data[uint64(i)] & 15) << 12 | (data[uint64(i + 1)] & 63) << 6 | data[uint64(i + 2)] & 63])
