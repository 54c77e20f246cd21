"""Subwords as ids. The library encodes one segment at a time: a line, or with the split "sentence" a sentence."""

import threading
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ngramlab.text.tokens import rules
from ngramlab.text.tokens.spans import DOCUMENT_END, LINE_END, SENTENCE_END, Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import Vocabulary

_NOT_MET = -1
_SENTENCE_BREAK = (
    rf"(?:{rules.SENTENCE_END}|{rules.LIKELY_SENTENCE_END}(?!\s*+\p{{Ll}})|{rules.THAI_SENTENCE_END})\K|\n[ \t]*+\n"
)


class SegmentEncoder:
    """Turns UTF-8 into items: the ids of its subwords, among the marks of `spans`. Threads may share one."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary, grow: bool) -> None:
        self._tokenizer, self._vocabulary, self._grow = tokenizer, vocabulary, grow
        self._library = tokenizer.library
        #: Our id for each of the library's. Only pieces that occur join the vocabulary.
        self._our_ids = np.empty(0, np.int32)
        self._lock = threading.Lock()

    def items(self, data: bytes, split: str) -> Ids:
        """Return the items of text that is cut between segments, and in which the byte FF ends each document."""
        by_document = [_segments(text.decode(), split, self._tokenizer.lowercase) for text in data.split(b"\xff")]
        segments = list(chain.from_iterable(by_document))
        ids, lengths = self._encode(segments)
        marks = np.full(len(segments), SENTENCE_END if split == "sentence" else LINE_END, np.int32)
        marks[np.cumsum(list(map(len, by_document))) - 1] = DOCUMENT_END
        return np.insert(ids, np.cumsum(lengths[:-1]), marks[:-1])  # The last segment may go on.

    def _encode(self, segments: list[str]) -> tuple[Ids, NDArray[np.int64]]:
        """Return our ids of the segments' subwords end to end, and how many each segment has."""
        theirs, lengths = self._library.encode(segments)
        is_unknown = theirs == self._library.unknown_id
        if not is_unknown.any():
            return self._translate(theirs), lengths
        # The library spells an unknown piece as its own text, and so does a model that KenLM makes from the pieces.
        ids = np.empty(len(theirs), np.int32)
        ids[~is_unknown] = self._translate(theirs[~is_unknown])
        stops = np.cumsum(lengths)
        places = np.flatnonzero(is_unknown)
        owners = np.searchsorted(stops, places, side="right")
        pieces = {owner: self._library.pieces(segments[owner])[0] for owner in set(owners.tolist())}
        positions = places - (stops - lengths)[owners]
        unknown = [pieces[owner][at] for owner, at in zip(owners.tolist(), positions.tolist(), strict=True)]
        with self._lock:
            ids[places] = self._vocabulary.ids(unknown, self._grow)
        return ids, lengths

    def _translate(self, theirs: Ids) -> Ids:
        """Map the library's ids to ours. A piece that is met for the first time is looked up in the vocabulary."""
        with self._lock:
            lacking = theirs.max(initial=0) + 1 - len(self._our_ids)
            if lacking > 0:
                self._our_ids = np.pad(self._our_ids, (0, lacking), constant_values=_NOT_MET)
            new = np.unique(theirs[self._our_ids[theirs] == _NOT_MET])
            if len(new):
                self._our_ids[new] = self._vocabulary.ids(self._library.spell(new.tolist()), self._grow)
            return self._our_ids[theirs]


def last_break(text: str, split: str) -> int:
    """Return the last place in a text at which a segment surely starts, or 0."""
    separator = "\n\n" if split == "sentence" else "\n"
    return text.rfind(separator) + len(separator) if separator in text else 0


def subword_offsets(text: str, tokenizer: Tokenizer) -> list[tuple[int, int]]:
    """Return the characters at which each subword of a text starts and stops, for `Encoder.tokens`."""
    found, start = [], 0
    for line in rules.compiled(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++").findall(text):
        segment = _segments(line.replace("\r\n", "\n").replace("\r", "\n"), "none", tokenizer.lowercase)[0]
        _, places = tokenizer.library.pieces(segment)
        found += [(start + min(first, len(line)), start + min(stop, len(line))) for first, stop in places]
        start += len(line)
    return found


def _segments(text: str, split: str, lowercase: bool) -> list[str]:
    """Cut text into sentences or lines, at least one. A line keeps its line feed only under the split "none"."""
    if split == "sentence":
        segments = [" ".join(sentence.split()) for sentence in rules.compiled(_SENTENCE_BREAK).split(text)]
    elif split == "line":
        segments = ["" if line.isspace() else line for line in text.split("\n")]
    else:
        *lines, last = text.split("\n")
        segments = [*(line + "\n" for line in lines), last]
    return list(map(str.lower, segments)) if lowercase else segments
