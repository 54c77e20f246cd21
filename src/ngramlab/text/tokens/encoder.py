"""Text to a stream of token ids, in which every sentence runs from `START` to `END`.

The regular expressions of `Tokenizer` see each distinct run of non-space bytes once. Everything that happens for
each occurrence is compiled.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import regex
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.errors import InputError
from ngramlab.runtime.compiled import kernel
from ngramlab.text.tokens import spans
from ngramlab.text.tokens.isolation import isolate
from ngramlab.text.tokens.spans import DOCUMENT_END, LIKELY_SENTENCE_END, LINE_END, LOWER_CASE, SENTENCE_END, SPACE, Ids
from ngramlab.text.tokens.tokenizer import UNSPACED, Tokenizer
from ngramlab.text.tokens.vocabulary import END, START, UNKNOWN, Vocabulary

MAX_TOKEN_CHARS = 1 << 20
#: A pretokenized text of these alone is an empty line, and so a sentence.
_BLANKS = " \t\v\f"
_BATCH_CHARS = 1 << 18
_REMEMBERED_RUN_BYTES = 16 << 20

# How `mark_sentences` splits. Only pretokenized text makes a sentence of an empty line.
_BY_SENTENCE, _BY_LINE, BY_EVERY_LINE, _NOT_AT_ALL = range(4)
# What it remembers between chunks.
_OPEN, _LINE_ENDS, _PENDING, _SPACED, _MISPLACED = range(5)
STATE_SIZE = 5


class Encoder:
    """Encodes text with a vocabulary, which gains the new tokens if `grow`. Otherwise they are `UNKNOWN`.

    A literal `<s>` or `</s>` at the edge of a sentence is that sentence's marker, and anywhere else the unknown word.
    Threads may share an encoder.
    """

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary | None = None, grow: bool | None = None) -> None:
        self.tokenizer = tokenizer
        self.vocabulary = Vocabulary() if vocabulary is None else vocabulary
        self.grow = vocabulary is None if grow is None else grow
        #: How many literal markers became the unknown word.
        self.misplaced_markers = 0
        self._chars = tokenizer.unit == "char"
        self._blanks = np.empty(0, np.int32)
        if self._chars:
            blanks = [chr(byte) if chr(byte) in "\t\n\v\f" and not tokenizer.alphabet else " " for byte in range(33)]
            self._blanks = self.vocabulary.ids(blanks, self.grow)
        self._lock = threading.Lock()
        self._runs: Vocabulary | None = None

    def document(
        self, chunks: Iterable[str], split: str | None = None, mapper: Callable[..., Iterator[Ids]] = map
    ) -> Iterator[Ids]:
        """Yield the ids of one document, given in chunks that may be cut anywhere and whose line ends are "\\n".

        With a `mapper` that uses threads, a growing vocabulary numbers its new tokens in no fixed order.
        """
        state = np.zeros(STATE_SIZE, np.int64)
        for items in mapper(self._items_of, self._pieces(chunks)):
            yield self._sentences(items, split, state)[0]

    def documents(self, texts: Sequence[str], split: str | None = None) -> tuple[Ids, NDArray[np.int64]]:
        """Return the ids of many documents end to end, and offsets: document i is `ids[offsets[i]:offsets[i + 1]]`."""
        parts, offsets = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
        for batch in batched(texts):
            if self.tokenizer.pretokenized:
                batch = [text if text and (not text.isspace() or text.strip(_BLANKS)) else "\n" for text in batch]
            try:
                data = b"\xff".join(map(str.encode, map(str.lower, batch) if self._lower_whole else batch)) + b"\xff"
            except UnicodeEncodeError:
                data = b"\xff".join(map(self._utf8, batch))  # Raises our own error.
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            ids, ends = self._sentences(self._items_of(data), split, np.zeros(STATE_SIZE, np.int64))
            parts.append(ids)
            offsets.append(ends + offsets[-1][-1])
        return np.concatenate(parts), np.concatenate(offsets)

    def prompt(self, text: str) -> Ids:
        """Return the ids of a text that goes on: its last sentence is left open, unless the text ends it."""
        splits = self.tokenizer.split in ("auto", "sentence")
        # A stand-in for the next word shows whether a new sentence starts there.
        ids, _ = self.documents([text + " \N{OBJECT REPLACEMENT CHARACTER}" if splits else text])
        if not (len(ids) and text.strip()):
            return np.array([START], np.int32)
        if splits:
            return ids[: -3 if self._chars and ids[-3] != START and not text[-1].isspace() else -2]
        if self.tokenizer.split == "line" and text.endswith("\n"):
            return np.append(ids, np.int32(START))
        if self.tokenizer.split == "line" and self._chars and text[-1].isspace():
            return np.append(ids[:-1], self._blanks[-SPACE])
        return ids[:-1]

    def gram(self, text: str) -> list[str]:
        """Return the tokens of an n-gram as a user types it, with `<s>` and `</s>` for the edges of a sentence."""
        if not self._chars:
            text = text.strip()
        first, last = ["<s>"] * text.startswith("<s>"), ["</s>"] * text.endswith("</s>")
        ids, _ = self.documents([text.removeprefix("<s>").removesuffix("</s>")], split="none")
        return first + self.vocabulary.spell(ids[1:-1]) + last

    @property
    def _lower_whole(self) -> bool:
        return self.tokenizer.pretokenized and self.tokenizer.lowercase

    def _utf8(self, text: str) -> bytes:
        try:
            return (text.lower() if self._lower_whole else text).encode()
        except UnicodeEncodeError as error:
            bad = ascii(error.object[error.start])
            raise InputError(f"The text holds {bad}, which is no character. Decode it with its own encoding.") from None

    def _pieces(self, chunks: Iterable[str]) -> Iterator[bytes]:
        rest, only_blanks, is_empty = "", self.tokenizer.pretokenized, True
        for chunk in filter(None, chunks):
            only_blanks, is_empty = only_blanks and not chunk.strip(_BLANKS), False
            whole, rest = self._cut_between_tokens(rest + chunk)
            if whole:
                yield self._utf8(whole)
        yield b"\n\xff" if only_blanks and not is_empty else self._utf8(rest) + b"\xff"

    def _items_of(self, data: bytes) -> Ids:
        """Return the ids and marks of text that is cut between tokens."""
        padded, found = spans.split(isolate(data, self.tokenizer), self._chars)
        if self.tokenizer.pretokenized:
            with self._lock if self.grow else nullcontext():
                return self.vocabulary.span_ids(padded, found, self.grow)
        with self._lock:
            runs = self._learn_runs(padded, found)
        return _expand(*runs)

    def _sentences(self, items: Ids, split: str | None, state: Any) -> tuple[Ids, NDArray[np.int64]]:
        by_line = BY_EVERY_LINE if self.tokenizer.pretokenized else _BY_LINE
        mode = {"line": by_line, "none": _NOT_AT_ALL}.get(split or self.tokenizer.split, _BY_SENTENCE)
        result = mark_sentences(items, mode, self._blanks, state)
        if state[_MISPLACED]:
            with self._lock:
                self.misplaced_markers += int(state[_MISPLACED])
        state[_MISPLACED] = 0
        return result

    def _learn_runs(self, padded: bytes, found: Ids) -> tuple[Ids, Ids, Any]:
        """Tokenise the runs that are new. Return the runs' numbers, and the tokens and marks of each by offset."""
        if self._runs is None or len(self._runs.arrays()[0]) > _REMEMBERED_RUN_BYTES:
            self._runs, self._items, self._offsets = Vocabulary(), np.empty(0, np.int32), np.zeros(1, np.int64)
        runs = self._runs.span_ids(padded, found, grow=True)
        if new := self._runs.lines(len(self._offsets) - 1):
            cut = self.tokenizer.cut(new.decode())
            items = self.vocabulary.span_ids(*spans.split(cut, self._chars), self.grow)
            ends = np.flatnonzero(items == LINE_END)
            self._offsets = np.concatenate((self._offsets, ends - np.arange(len(ends)) + len(self._items)))
            self._items = np.concatenate((self._items, items[items != LINE_END]))
        return runs, self._items, self._offsets

    def _cut_between_tokens(self, text: str) -> tuple[str, str]:
        """Return the part of a chunk that what follows cannot change, and the rest."""
        cut = max(text.rfind(" "), text.rfind("\n"), text.rfind("\t")) + 1
        if len(text) - cut > MAX_TOKEN_CHARS and not self.tokenizer.pretokenized:
            safe = r"\p{L}" if self._chars else rf"[[{UNSPACED};(\[{{=|]--\p{{M}}]"
            if boundary := regex.search(rf"(?rV1)(?<=[\p{{L}}\d,\"])(?={safe})", text, pos=cut):
                cut = boundary.start()
        if len(text) - cut > MAX_TOKEN_CHARS:
            raise InputError(f"A token is over {MAX_TOKEN_CHARS:,} characters long. For such text use --unit char.")
        return text[:cut], text[cut:]


def batched(texts: Iterable[str], chars: int = _BATCH_CHARS) -> Iterator[list[str]]:
    """Yield the texts in lists of about that many characters."""
    batch, size = [], 0
    for text in texts:
        if not isinstance(text, str):
            raise not_a_text(text)
        batch.append(text)
        size += len(text) + 1
        if size >= chars:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def not_a_text(value: object) -> InputError:
    return InputError(f"A text must be a str, not {type(value).__name__}. Decode bytes; join tokens with spaces.")


@kernel
def mark_sentences(items: Ids, mode: int, blanks: Ids, state: Any) -> tuple[Ids, NDArray[np.int64]]:
    """Replace marks by `START` and `END`. Return the ids, and where each document ends among them.

    `blanks` holds the ids of white space by byte when it is a token, and is otherwise empty.
    """
    ids = np.empty(3 * len(items) + 1, np.int32)
    ends = np.empty(len(items), np.int64)
    size = documents = 0
    is_open, line_ends, pending, spaced = state[_OPEN], state[_LINE_ENDS], state[_PENDING], state[_SPACED]
    for k in range(len(items)):
        item = items[uint64(k)]
        if SPACE <= item < 0 and mode == _NOT_AT_ALL and len(blanks):
            item = blanks[-item]
        if item >= 0:
            if pending == END:  # The literal marker was not the end of its line after all.
                ids[size] = UNKNOWN
                size += 1
                state[_MISPLACED] += 1
            elif pending and is_open:
                ids[size] = END
                size += 1
                is_open = 0
            pending = line_ends = 0
            if not is_open:
                ids[size] = START
                size += 1
                is_open, spaced = 1, 0
                if item == START:
                    continue
            if spaced and len(blanks):
                ids[size] = blanks[-SPACE]
                size += 1
            spaced = 0
            if item == END:
                pending = END
            else:
                state[_MISPLACED] += item == START
                ids[uint64(size)] = UNKNOWN if item == START else item
                size += 1
        elif item == DOCUMENT_END or (item == LINE_END and _BY_LINE <= mode <= BY_EVERY_LINE):
            if item == LINE_END and mode == BY_EVERY_LINE and not is_open:
                ids[size] = START
                size += 1
                is_open = 1
            ids[size] = END
            size += is_open
            is_open = pending = 0
            ends[documents] = size
            documents += item == DOCUMENT_END
        elif item >= SPACE:
            spaced = 1
            line_ends += item == LINE_END
            if mode == _BY_SENTENCE and (line_ends > 1 or (line_ends and pending == END)):
                pending = SENTENCE_END
        elif mode == _BY_SENTENCE and pending != SENTENCE_END:
            if item != LOWER_CASE:
                pending = item
            elif pending == LIKELY_SENTENCE_END:
                pending = 0
    state[_OPEN], state[_LINE_ENDS], state[_PENDING], state[_SPACED] = is_open, line_ends, pending, spaced
    return ids[:size], ends[:documents]


@kernel
def _expand(runs: Ids, items: Ids, offsets: Any) -> Ids:
    size = 0
    for run in runs:
        size += 1 if run < 0 else offsets[run + 1] - offsets[run]
    expanded = np.empty(size, np.int32)
    size = 0
    for run in runs:
        if run < 0:
            expanded[uint64(size)] = run
            size += 1
        else:
            for k in range(offsets[run], offsets[run + 1]):
                expanded[uint64(size)] = items[uint64(k)]
                size += 1
    return expanded
