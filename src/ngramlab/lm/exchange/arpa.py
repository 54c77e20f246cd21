"""Reading an ARPA file leniently: its header, its sections, and their entries as ids and figures."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from ngramlab.errors import InputError
from ngramlab.lm.count.probabilities import Entries
from ngramlab.lm.exchange.parsing import LineError, ParsedLines, parse_arpa, require_utf8
from ngramlab.lm.trie.branches import MAX_ORDER
from ngramlab.runtime.hashing import SCRAMBLE
from ngramlab.runtime.progress import log
from ngramlab.runtime.threads import thread_map
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import UNKNOWN, Vocabulary

#: The line that begins the model, and the header's lines after it. A preamble may mention `\data\` too.
HEADER = re.compile(rb"(?im)^[ \t]*\\data\\[ \t]*\n((?:\s*ngram[ \t]+\d{1,9}[ \t]*=[ \t]*\d{1,18}[ \t]*\n)+)")
_HEADING = re.compile(rb"(?i)\\(?:(\d{1,9})-grams[ \t]*:|end\\)[ \t]*\n")
_HEADER_WITHIN_BYTES = 1 << 20


class _Piece(NamedTuple):
    """Lines from the section of order n. Faults travel as pieces, so that they are reported in the file's order."""

    n: int
    lines: bytes
    #: What is wrong with the first of the lines, if anything.
    fault: str = ""
    #: Whether the file stops here, before its end mark.
    is_cut_off: bool = False


class ArpaReader:
    """Reads the header and the unigrams at once, and the other orders as `entries` is consumed."""

    def __init__(self, blocks: Iterator[bytes], name: str) -> None:
        self._name = name
        self._line = 1
        rest = self._read_header(blocks)
        self.order = len(self._declared)
        self._found = [0] * self.order
        self._pieces = self._sections(chain([rest], blocks))
        #: The file's tokens, as it spells them.
        self.vocabulary = Vocabulary()
        self.unigrams = self._read_unigrams()

    def entries(self) -> Iterator[Entries]:
        """Yield all the entries, the unigrams first. At the end, warn if the header announced other numbers of them."""
        yield self.unigrams
        yield from (some for some, _, _ in self._parsed(self._pieces))
        for n, (declared, found) in enumerate(zip(self._declared, self._found, strict=True), 1):
            if declared != found:
                log.warning("%s announces %s %d-grams and holds %s.", self._name, f"{declared:,}", n, f"{found:,}")

    def find_repeat(self) -> InputError:
        """Return the error that names the first repeated n-gram above order 1. Call this instead of `entries`."""
        keys, lines = [], []
        for some, block, first_line in self._parsed(self._pieces):
            keys.append(_hashes(some.grams))
            lines.append(first_line + _line_numbers(block, some.grams.shape[1]))
        return self._repeat(np.concatenate(keys), np.concatenate(lines)) or InputError(f"{self._name} has changed.")

    def _read_header(self, blocks: Iterator[bytes]) -> bytes:
        """Note how many n-grams of each order the file announces, and return the bytes that were read past that."""
        start = b""
        while len(start) < _HEADER_WITHIN_BYTES and (block := next(blocks, b"")):
            start += block
        if not (header := HEADER.search(start)):
            opening = list(re.finditer(rb"(?im)^[ \t]*\\data\\[ \t]*$", start))
            if not opening:
                raise InputError(f"{self._name} has no \\data\\ line, so it is no ARPA file. Check the file's format.")
            raise self._fault("a line such as 'ngram 1=100' must follow", start, opening[-1].start())
        announced = re.findall(rb"(\d+)\s*=\s*(\d+)", header[1])
        orders = [int(order) for order, _ in announced]
        self._declared = [int(count) for _, count in announced]
        if orders != list(range(1, len(orders) + 1)) or len(orders) > MAX_ORDER:
            raise self._fault(f"the header's orders must run from 1 up to {MAX_ORDER} or less", start, header.start())
        self._line += start.count(b"\n", 0, header.end())
        return start[header.end() :]

    def _sections(self, blocks: Iterable[bytes]) -> Iterator[_Piece]:
        """Cut the blocks at the headings, which are left as empty lines so that the lines can still be counted."""
        n = 0
        for block in blocks:
            start = 0
            for line_start, place in _backslash_lines(block):
                if line_start > start:
                    yield _Piece(n, block[start:line_start])
                heading = _HEADING.match(block, place)
                is_end_mark = heading and not heading[1]
                if is_end_mark:
                    if any(self._declared[n:]):
                        fault = f"the {n + 1}-grams that the header announces are missing before"
                        yield _Piece(n, block[line_start:], fault)
                    return
                following = int(heading[1]) if heading else 0
                if not heading or not n < following <= self.order or any(self._declared[n : following - 1]):
                    expected = f"\\{n + 1}-grams:" if n < self.order else "\\end\\"
                    yield _Piece(n, block[line_start:], f"{expected} belongs here")
                    return
                n, start = following, heading.end() - 1
            yield _Piece(n, block[start:])
        yield _Piece(n, b"", is_cut_off=True)

    def _read_unigrams(self) -> Entries:
        """Read the first section whole, since it gives the vocabulary, and refuse a token that it lists twice."""
        parts, lines = [], []
        for piece in self._pieces:
            if piece.n > 1:
                self._pieces = chain([piece], self._pieces)
                break
            ((some, block, first_line),) = self._parsed([piece])
            parts.append(some)
            lines.append(first_line + _line_numbers(block, 1))
        if not sum(map(len, lines)):
            raise InputError(f"{self._name} lists no unigrams before line {self._line:,}. Make the file again.")
        unigrams = Entries(*map(np.concatenate, zip(*parts, strict=True)))
        if error := self._repeat(unigrams.grams[:, 0], np.concatenate(lines)):
            raise error
        return unigrams

    def _parsed(self, pieces: Iterable[_Piece]) -> Iterator[tuple[Entries, ParsedLines, int]]:
        """Yield each piece's entries, its parsed lines and its first line's number. Count the entries and lines."""
        try:
            for some, block in thread_map(self._parse, pieces):
                self._found[some.grams.shape[1] - 1] += len(some.grams)
                yield some, block, self._line
                self._line += block.lines
        except LineError as error:
            raise error.located(self._name, self._line) from None
        except EOFError:
            raise InputError(
                f"{self._name} stops at line {self._line - 1:,}, before \\end\\. Fetch or make it again."
            ) from None

    def _parse(self, piece: _Piece) -> tuple[Entries, ParsedLines]:
        """Return a piece's entries, or raise its fault. Only unigrams add to the vocabulary."""
        n, lines = piece.n, piece.lines
        if piece.is_cut_off:
            raise EOFError
        if piece.fault:
            raise LineError(piece.fault, lines, 0)
        if n == 0 and lines.strip():
            raise LineError("\\1-grams: belongs here", lines, len(lines) - len(lines.lstrip()))
        if n == 1:  # Every later token must be among these.
            require_utf8(lines)
        block, log10_prob, log10_backoff = parse_arpa(lines, n or 1)
        ids = self.vocabulary.span_ids(block.padded, block.words, grow=n == 1)
        if n > 1 and not ids.all():
            _require_unknown(block, block.words[ids == UNKNOWN])
        return Entries(ids.reshape(-1, n or 1), log10_prob, log10_backoff), block

    def _repeat(self, keys: np.ndarray, lines: np.ndarray) -> InputError | None:
        """Return the error for the first key that repeats an earlier one, if any does. `lines` has each one's line."""
        order = np.argsort(keys, kind="stable")
        if not len(again := np.flatnonzero(keys[order[1:]] == keys[order[:-1]])):
            return None
        first = again[np.argmin(order[again + 1])]
        earlier, later = lines[order[first : first + 2]]
        return InputError(f"{self._name}, line {later:,}: the n-gram of line {earlier:,} again. Keep one of the two.")

    def _fault(self, cause: str, block: bytes, place: int) -> InputError:
        return LineError(cause, block, place).located(self._name, self._line)


def _backslash_lines(block: bytes) -> Iterator[tuple[int, int]]:
    """Yield where each line that begins with a backslash starts, and where that backslash is."""
    place = block.find(b"\\")
    while place >= 0:
        start = block.rfind(b"\n", 0, place) + 1
        if not block[start:place].strip():
            yield start, place
        place = block.find(b"\\", block.index(b"\n", place))


def _hashes(grams: Ids) -> np.ndarray:
    """Return a 64-bit hash of each n-gram."""
    hashes = np.zeros(len(grams), np.uint64)
    for tokens in grams.T.astype(np.uint64):
        hashes = (hashes ^ (hashes >> 29) ^ (tokens + 1)) * SCRAMBLE
    return hashes


def _line_numbers(block: ParsedLines, n: int) -> np.ndarray:
    """Return the line of each entry, counted from the block's first."""
    return np.searchsorted(np.flatnonzero(np.frombuffer(block.padded, np.uint8) == ord("\n")), block.words[::n, 0])


def _require_unknown(block: ParsedLines, words: Ids) -> None:
    """Raise unless these words, which got the id `UNKNOWN`, are spelled `<unk>`."""
    spelling = np.frombuffer(b"<unk>", np.uint8)
    found = np.frombuffer(block.padded, np.uint8)[words[:, :1] + np.arange(len(spelling))]
    if len(wrong := words[(found != spelling).any(axis=1) | (words[:, 1] - words[:, 0] != len(spelling))]):
        word = block.padded[wrong[0, 0] : wrong[0, 1]].decode(errors="replace")[:40]
        raise LineError(f"'{word}' is not among the unigrams", block.padded, int(wrong[0, 0]))
