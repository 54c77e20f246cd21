"""Lines of ARPA and count files as numbers and spans of tokens, in compiled loops."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.errors import InputError
from ngramlab.lm.trie.branches import MAX_ORDER, Counts
from ngramlab.lm.trie.weights import Values
from ngramlab.lm.trie.writing import LOG10_ZERO
from ngramlab.runtime.compiled import inline_kernel, kernel
from ngramlab.text.tokens.spans import LINE_END, Ids, split
from ngramlab.text.tokens.vocabulary import END, START

MAX_COUNT = 10**17
#: A log10 figure below minus this is raised to it. A back-off above this is refused.
_MAX_LOG10 = 1e4
#: A log10 probability may be this far above 0 by rounding.
_ROUNDING = 1e-3
_MINUS, _PLUS, _POINT, _COMMA, _ZERO, _E, _TAB = b"-+.,0e\t"
#: Setting this bit makes an ASCII letter lower-case.
_LOWER_CASE = 0x20
_INFINITY = tuple(b"infinity")
_int64: Any = np.int64
_POWERS = 10.0 ** np.arange(19)

_FIELDS, _PROBABILITY, _POSITIVE, _BACKOFF, _COUNT, _TOO_LONG, _ENCODING = range(1, 8)
_FAULTS = {
    _FIELDS: "a log10 probability, {n} and perhaps a back-off belong here",
    _PROBABILITY: "the first field is no log10 probability",
    _POSITIVE: "a log10 probability cannot be positive",
    _BACKOFF: "what follows the {n} is no back-off",
    _COUNT: "an n-gram, one tab and up to 17 digits belong here, with no title, quotes or commas",
    _TOO_LONG: f"the n-gram has over {MAX_ORDER} tokens, the limit",
    _ENCODING: "this is not UTF-8 (--encoding names another)",
}


class LineError(InputError):
    """A fault at a place in a block of lines. `located` adds the file's name and the line's number."""

    def __init__(self, cause: str, block: bytes, place: int) -> None:
        start = block.rfind(b"\n", 0, place) + 1
        text = block[start : start + 300].partition(b"\n")[0].decode(errors="ignore").strip()
        super().__init__(f"{cause}: '{' '.join(text.split())[:60]}'")
        self.line = block.count(b"\n", 0, start)

    def located(self, name: str, first_line: int) -> InputError:
        return InputError(f"{name}, line {first_line + self.line:,}: {self}. Mend that line, or make the file again.")


class ParsedLines(NamedTuple):
    """Parsed lines. `words` holds the spans in `padded` of all their tokens."""

    padded: bytes
    words: Ids
    #: How many lines there were, empty ones included.
    lines: int


def renumber(grams: Ids, ids: Ids) -> NDArray[np.bool_]:
    """Replace each id i by `ids[i]`, in place. Return a mask of the n-grams that have no `<s>` or `</s>` inside.

    The others, such as `</s> <s>`, have no place in a model.
    """
    within = np.empty(len(grams), bool)
    _renumber(grams, ids, within)
    return within


def require_utf8(lines: bytes) -> None:
    """Raise unless the lines are UTF-8, as the start of their file suggested."""
    try:
        lines.decode()
    except UnicodeDecodeError as error:
        raise LineError(_FAULTS[_ENCODING], lines, error.start) from None


def parse_arpa(lines: bytes, n: int) -> tuple[ParsedLines, Values, Values]:
    """Return the entries of order n in some lines, with their log10 probabilities and back-offs."""
    padded, spans = split(lines)
    log10_prob, log10_backoff = np.empty((2, len(spans) // (n + 2) + 1), np.float32)
    size, count, fault, place = _arpa_fields(padded, spans, n, log10_prob, log10_backoff)
    if fault:
        raise LineError(_FAULTS[fault].format(n="1 token" if n == 1 else f"{n} tokens"), padded, place)
    return ParsedLines(padded, spans[: size * n], count), log10_prob[:size], log10_backoff[:size]


def parse_counts(lines: bytes) -> tuple[ParsedLines, Ids, Counts]:
    """Return the entries in some lines of a count file, with their orders and counts."""
    require_utf8(lines)
    padded, spans = split(lines)
    orders, counts = np.empty(len(spans) // 3 + 1, np.int32), np.empty(len(spans) // 3 + 1, np.int64)
    size, count, fault, place = _count_fields(padded, spans, orders, counts)
    if fault:
        raise LineError(_FAULTS[fault], padded, place)
    return ParsedLines(padded, spans[: orders[:size].sum()], count), orders[:size], counts[:size]


@kernel
def _renumber(grams: Ids, ids: Ids, within: NDArray[np.bool_]) -> None:
    for i in range(len(grams)):
        grams[i, 0], crosses = ids[uint64(grams[i, 0])], False
        for k in range(1, grams.shape[1]):
            grams[i, uint64(k)] = ids[uint64(grams[i, uint64(k)])]
            crosses |= (grams[i, uint64(k - 1)] == END) | (grams[i, uint64(k)] == START)
        within[i] = not crosses


@kernel
def _arpa_fields(
    padded: bytes, spans: Ids, n: int, log10_prob: Values, log10_backoff: Values
) -> tuple[int, int, int, int]:
    """Fill in each entry's figures, and move the spans of its tokens to the front of `spans`.

    Return the number of entries, the number of lines, the first fault or else 0, and where in the text that is.
    The fields of a line are the spans from `first` up to its line end, which is span k.
    """
    size = lines = first = 0
    for k in range(len(spans)):
        if spans[uint64(k), 1] >= 0:
            continue
        if spans[uint64(k), 1] != LINE_END:  # The other marks are bytes that UTF-8 never uses.
            return size, lines, _ENCODING, _int64(spans[k, 0])
        lines += 1
        if k > first:
            place = _int64(spans[uint64(first), 0])
            if not n + 1 <= k - first <= n + 2:
                return size, lines, _FIELDS, place
            prob = _decimal(padded, spans[uint64(first), 0], spans[uint64(first), 1])
            if not prob <= _ROUNDING:
                return size, lines, _POSITIVE if prob > 0 else _PROBABILITY, place
            backoff = _decimal(padded, spans[uint64(k - 1), 0], spans[uint64(k - 1), 1]) if k - first > n + 1 else 0.0
            if not backoff <= _MAX_LOG10:
                return size, lines, _BACKOFF, place
            log10_prob[uint64(size)], log10_backoff[uint64(size)] = max(prob, -_MAX_LOG10), max(backoff, -_MAX_LOG10)
            _move(spans, first + 1, size * n, n)
            size += 1
        first = k + 1
    return size, lines, 0, 0


@kernel
def _count_fields(padded: bytes, spans: Ids, orders: Ids, counts: Counts) -> tuple[int, int, int, int]:
    """Fill in each entry's order and count. The spans are moved, and the results given, as in `_arpa_fields`."""
    size = lines = first = words = 0
    for k in range(len(spans)):
        if spans[uint64(k), 1] != LINE_END:
            continue
        lines += 1
        if k > first:
            n, place, stop = k - first - 1, _int64(spans[first, 0]), _int64(spans[k - 1, 1])
            count, end = read_digits(padded, _int64(spans[k - 1, 0]), _int64(0))
            if padded[end] == _POINT and end > spans[k - 1, 0]:  # As a table of floats is saved: 12.0
                end += 1
                while padded[end] == _ZERO:
                    end += 1
            has_more_columns = False  # A further column, such as a year, must not pass for a token.
            for j in range(first, k - 2):
                has_more_columns |= padded[spans[j, 1]] == _TAB
            if n == 0 or has_more_columns or end != stop or count >= MAX_COUNT:
                return size, lines, _COUNT, place
            if n > MAX_ORDER:
                return size, lines, _TOO_LONG, place
            orders[size], counts[size] = n, count
            _move(spans, first, words, n)
            size, words = size + 1, words + n
        first = k + 1
    return size, lines, 0, 0


@inline_kernel
def _move(spans: Ids, source: int, target: int, count: int) -> None:
    """Copy `count` spans from the index `source` to the index `target`, which is no later."""
    for j in range(count):
        start, stop = spans[uint64(source + j), 0], spans[uint64(source + j), 1]
        spans[uint64(target + j), 0], spans[uint64(target + j), 1] = start, stop


@inline_kernel
def _decimal(padded: bytes, first: int, stop: int) -> float:
    """Return the number in a span, `LOG10_ZERO` for -inf, and NaN for anything else. A comma may be its point."""
    negative = padded[uint64(first)] == _MINUS
    start = _int64(first) + (negative | (padded[uint64(first)] == _PLUS))
    mantissa, at = read_digits(padded, start, _int64(0))
    digits, value = at - start, float(mantissa)
    if (padded[uint64(at)] == _POINT) | (padded[uint64(at)] == _COMMA):
        point = at + 1
        mantissa, at = read_digits(padded, point, mantissa)
        places = at - point
        digits += places
        value = mantissa / (_POWERS[uint64(places)] if places < len(_POWERS) else 10.0**places)
    elif mantissa >= MAX_COUNT:
        value = math.inf
    if at != stop and mantissa >= MAX_COUNT:
        while _ZERO <= padded[at] <= _ZERO + 9:  # Digits beyond all precision.
            at += 1
    if at != stop and digits and padded[at] | _LOWER_CASE == _E:
        sign = padded[at + 1]
        start = at + 1 + ((sign == _MINUS) | (sign == _PLUS))
        exponent, at = read_digits(padded, start, _int64(0))
        digits = at - start
        value *= 10.0 ** min(max(-exponent if sign == _MINUS else exponent, -300), 300)
    if at == stop and digits:
        return -value if negative else value
    return LOG10_ZERO if negative and _is_infinity(padded, _int64(first) + 1, stop) else math.nan


@inline_kernel
def _is_infinity(padded: bytes, first: int, stop: int) -> bool:
    """Tell whether a span is "inf" or "infinity", in any case."""
    if stop - first != len("inf") and stop - first != len(_INFINITY):
        return False
    matches = True
    for j in range(stop - first):
        matches &= padded[first + j] | _LOWER_CASE == _INFINITY[j]
    return matches


@inline_kernel
def read_digits(padded: bytes, at: int, value: int) -> tuple[int, int]:
    """Append the digits from `at` to a number, until it reaches `MAX_COUNT`. Return it, and where they end."""
    digit = _int64(padded[uint64(at)]) - _ZERO
    while (digit >= 0) & (digit <= 9) & (value < MAX_COUNT):
        value, at = value * 10 + digit, at + 1
        digit = _int64(padded[uint64(at)]) - _ZERO
    return value, at
