"""Text to a stream of token ids, in which every sentence runs from `START` to `END`.

It takes two steps. `runs` or `segments` gives items: ids, with marks among them for line ends and the like. Then
`sentences` turns the marks into the edges of sentences.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ngramlab.errors import InputError
from ngramlab.runtime.compiled import sized
from ngramlab.runtime.threads import is_main_thread, thread_map
from ngramlab.text.streams import with_line_feeds
from ngramlab.text.tokens.rules import END_MARK, THAI_LETTER, THAI_SENTENCE_END, UNSPACED, compiled
from ngramlab.text.tokens.runs import RunEncoder
from ngramlab.text.tokens.segments import SegmentEncoder, last_break
from ngramlab.text.tokens.sentences import (
    BY_EVERY_LINE,
    BY_LINE,
    BY_SENTENCE,
    MISPLACED,
    NOT_AT_ALL,
    STATE_SIZE,
    mark_sentences,
)
from ngramlab.text.tokens.spans import DOCUMENT_END, SPACE, Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import START, Vocabulary

MAX_TOKEN_CHARS = 1 << 20
#: A pretokenized text of only these characters counts as an empty line, which is a sentence with no words.
_BLANKS = " \t\v\f"
_BATCH_CHARS = 1 << 18
#: Every Thai character begins with this byte in UTF-8.
_THAI_FIRST_BYTE = 0xE0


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
        #: When characters are the tokens, the id that each white-space byte stands for, indexed by the byte.
        self._blanks = np.empty(0, np.int32)
        if self._chars:
            blanks = [chr(byte) if chr(byte) in "\t\n\v\f" and not tokenizer.alphabet else " " for byte in range(33)]
            self._blanks = self.vocabulary.ids(blanks, self.grow)
        self._lock = threading.Lock()
        self._items = (SegmentEncoder if tokenizer.subwords else RunEncoder)(
            tokenizer, self.vocabulary, self.grow
        ).items

    def document(
        self, chunks: Iterable[str], split: str | None = None, mapper: Callable[..., Iterator[Ids]] = map
    ) -> Iterator[Ids]:
        """Yield the ids of one document, given in chunks that may be cut anywhere and whose line ends are "\\n".

        With a `mapper` that uses threads, a growing vocabulary numbers its new tokens in no fixed order.
        """
        split = split or self.tokenizer.split
        state = np.zeros(STATE_SIZE, np.int64)
        parts = self._with_thai_ends(self._cut_between_tokens(chunks, split), split)
        for items in mapper(partial(self._items, split=split), parts):
            yield self._sentences(items, split, state)[0]

    def documents(self, texts: Sequence[str], split: str | None = None) -> tuple[Ids, NDArray[np.int64]]:
        """Return the ids of many documents end to end, and offsets: document i is `ids[offsets[i]:offsets[i + 1]]`."""
        split = split or self.tokenizer.split
        batches = self._items_in_batches(texts, split)
        return _joined(self._sentences(items, split, np.zeros(STATE_SIZE, np.int64)) for items in batches)

    def tokens(self, texts: Sequence[str]) -> tuple[Ids, NDArray[np.int64]]:
        """Like `documents`, with no sentences: no `START` or `END` is put in, and a literal one keeps its id."""

        def without_marks(items: Ids) -> tuple[Ids, NDArray[np.int64]]:
            if self._chars:
                items = np.where((items < 0) & (items >= SPACE), self._blanks.take(-items, mode="clip"), items)
            items = items[(items >= 0) | (items == DOCUMENT_END)]
            ends = np.flatnonzero(items == DOCUMENT_END)
            return items[items >= 0], ends - np.arange(len(ends))

        return _joined(map(without_marks, self._items_in_batches(texts, "none")))

    def prompt(self, text: str) -> Ids:
        """Return the ids of a text to be continued, with its last sentence open, or with `START` if it has ended."""
        if not text.strip():
            return np.array([START], np.int32)
        if self.tokenizer.subwords:
            text = text.rstrip(" ")  # A space belongs to the piece that follows it.
        ids, _ = self.documents([text])
        if not len(ids) or (ids[-2] != START and self._ends_sentence(text)):
            return np.append(ids, np.int32(START))
        if self._chars and self.tokenizer.split != "none" and text[-1].isspace():
            return np.append(ids[:-1], self._blanks[-SPACE])
        return ids[:-1]

    def gram(self, text: str) -> list[str]:
        """Return the tokens of an n-gram as a user types it, with `<s>` and `</s>` for the edges of a sentence.

        Subwords are those of a phrase inside a sentence, unless it starts with `<s>`.
        """
        if not self._chars:
            text = text.strip()
        first = ["<s>"] if text.startswith("<s>") else []
        last = ["</s>"] if text.endswith("</s>") else []
        text = text.removeprefix("<s>").removesuffix("</s>")
        if self.tokenizer.subwords and (text := text.strip()) and not first:
            text = self.tokenizer.library.inside_sentence(text)
        ids, _ = self.documents([text], split="none")
        return first + self.vocabulary.spell(ids[1:-1]) + last

    def _ends_sentence(self, text: str) -> bool:
        """Whether the next token after this text would start a new sentence."""
        if not self.tokenizer.splits_sentences:
            return self.tokenizer.split == "line" and text.endswith("\n")
        if text[-1].isalnum():
            return False
        # A stand-in for the next word shows whether a new sentence starts there.
        words = Encoder(Tokenizer(split="sentence", rules=self.tokenizer.rules))
        ids, _ = words.documents([text + " \N{OBJECT REPLACEMENT CHARACTER}"])
        return bool(ids[-3] == START)

    def _items_in_batches(self, texts: Sequence[str], split: str) -> Iterator[Ids]:
        # A subword library leaves the cores idle while Python prepares its next batch, unless batches overlap.
        mapper: Callable[..., Iterator[Ids]] = thread_map if self.tokenizer.subwords and is_main_thread() else map
        return mapper(partial(self._items_of_batch, split=split), batched(texts))

    def _items_of_batch(self, batch: list[str], split: str) -> Ids:
        """Return the items of several documents, each followed by `DOCUMENT_END`, which is the byte FF in the text."""
        if self.tokenizer.pretokenized:
            batch = [text if text and (not text.isspace() or text.strip(_BLANKS)) else "\n" for text in batch]
        try:
            data = b"\xff".join(map(str.encode, map(str.lower, batch) if self._lower_whole else batch)) + b"\xff"
        except UnicodeEncodeError:
            data = b"\xff".join(map(self._utf8, batch))  # Raises our own error.
        (data,) = self._with_thai_ends([with_line_feeds(data)], split)
        return self._items(data, split)

    @property
    def _lower_whole(self) -> bool:
        """Whether text is lower-cased here. Pretokenized text skips `cutting`, which does that for other words."""
        return self.tokenizer.pretokenized and self.tokenizer.lowercase

    def _utf8(self, text: str) -> bytes:
        try:
            return (text.lower() if self._lower_whole else text).encode()
        except UnicodeEncodeError as error:
            bad = ascii(error.object[error.start])
            raise InputError(f"The text holds {bad}, which is no character. Decode it with its own encoding.") from None

    def _cut_between_tokens(self, chunks: Iterable[str], split: str) -> Iterator[bytes]:
        """Yield a document in parts whose tokens do not depend on what follows, and then the mark of its end."""
        rest, only_blanks, is_empty = "", self.tokenizer.pretokenized, True
        for chunk in filter(None, chunks):
            only_blanks, is_empty = only_blanks and not chunk.strip(_BLANKS), False
            text = rest + chunk
            cut = self._last_cut(text, split)
            rest = text[cut:]
            if len(rest) > MAX_TOKEN_CHARS:
                raise InputError(f"A token is over {MAX_TOKEN_CHARS:,} characters long. For such text use --unit char.")
            if cut:
                yield self._utf8(text[:cut])
        yield b"\n\xff" if only_blanks and not is_empty else self._utf8(rest) + b"\xff"

    def _last_cut(self, text: str, split: str) -> int:
        """Return the last index at which text can be cut without changing its tokens, or 0.

        That is after white space, or at a segment's start for subwords. If too much would be left, a weaker boundary
        serves.
        """
        if self.tokenizer.subwords:
            cut = last_break(text, split)
            if len(text) - cut > MAX_TOKEN_CHARS:
                cut = max(cut, text.rfind(" "))
        else:
            cut = max(text.rfind(" "), text.rfind("\n"), text.rfind("\t")) + 1
        if len(text) - cut > MAX_TOKEN_CHARS and not self.tokenizer.pretokenized:
            token_start = r"\p{L}" if self._chars else rf"[[{UNSPACED};(\[{{=|]--\p{{M}}]"
            if boundary := compiled(rf"(?r)(?<=[\p{{L}}\d,\"])(?={token_start})").search(text, pos=cut):
                cut = boundary.start()
        return cut

    def _with_thai_ends(self, parts: Iterable[bytes], split: str) -> Iterator[bytes]:
        """Mark the spaces that end Thai sentences. Such a space lies between two runs, so no run can show it."""
        applies = split in ("auto", "sentence") and self.tokenizer.rules > 1 and not self.tokenizer.subwords
        before = b""  # The last character of the earlier parts, and the space after it.
        for data in parts:
            if not applies or not (before or _THAI_FIRST_BYTE in data):
                yield data
                continue
            text = (before + data).decode(errors="surrogateescape")
            marked = compiled(THAI_SENTENCE_END).sub(r"\g<0>" + END_MARK, text)
            yield marked.encode(errors="surrogateescape")[len(before) :]
            last = text.rstrip(" \t\n")[-1:]
            before = f"{last} ".encode() if last != text[-1] and compiled(THAI_LETTER).match(last) else b""

    def _sentences(self, items: Ids, split: str, state: NDArray[np.int64]) -> tuple[Ids, NDArray[np.int64]]:
        """Run `mark_sentences`, which updates `state`, and add the misplaced markers that it found to our count."""
        by_line = BY_EVERY_LINE if self.tokenizer.pretokenized else BY_LINE
        mode = {"line": by_line, "none": NOT_AT_ALL}.get(split, BY_SENTENCE)
        result = sized(mark_sentences, 2 * len(items))(items, mode, self._blanks, state)
        if state[MISPLACED]:
            with self._lock:
                self.misplaced_markers += int(state[MISPLACED])
        state[MISPLACED] = 0
        return result


def _joined(batches: Iterable[tuple[Ids, NDArray[np.int64]]]) -> tuple[Ids, NDArray[np.int64]]:
    """Join batches of ids, each with the ends of its documents."""
    parts, offsets = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
    for ids, ends in batches:
        parts.append(ids)
        offsets.append(ends + offsets[-1][-1])
    return np.concatenate(parts), np.concatenate(offsets)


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
