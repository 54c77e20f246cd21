"""Folding: removing from text the differences that must not hide a match, before it is tokenised.

Case goes, unless it is kept. Every quotation mark, or run of them, becomes one straight double quote, and an
apostrophe inside a word becomes a straight one. White space after a word's hyphen goes, since wrapping puts a line end
there and unwrapping leaves a space. Pretokenized text loses only its case.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse

from ngramlab.text.tokens.rules import UNSPACED, compiled
from ngramlab.text.tokens.segments import subword_offsets
from ngramlab.text.tokens.tokenizer import Tokenizer

#: The soft hyphen, which is no part of any token. It stands in for each character that folding removes.
_REMOVED = "\xad"
_SWAPS = {
    **dict.fromkeys("‘’‚‛‹›ʼ´＇", "'"),
    **dict.fromkeys("“”„‟«»「」『』〝〞＂", '"'),
    "\N{ZERO WIDTH NO-BREAK SPACE}": _REMOVED,
}
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
_SINGLE_QUOTE = rf"'(?:(?!{_LETTER})|(?<!{_LETTER}'))"
_QUOTES = re.compile('""+')
#: A hyphen before one of these words is left hanging on purpose: "pre- and post-war", "Ein- und Ausgang".
_CONJUNCTION = r"(?i:and|or|to|und|oder|bis|sowie|en|of|och|og|eller|ja|tai)(?![\w-])"
WRAPPED_HYPHEN = re.compile(rf"-(?<=\w-)\s+(?=\w)(?!{_CONJUNCTION})")
_UNUSUAL_SPACE = re.compile(r"\s\s+|[^\S ]")
_OUTER_SPACE = re.compile(r"\A[ \xad]+| \xad*\Z")


@dataclass(frozen=True)
class Folding:
    """How an index prepares its corpus, and every query, for its tokeniser."""

    tokenizer: Tokenizer
    keep_case: bool = False

    def __str__(self) -> str:
        unit = str(self.tokenizer).split(", ")[0]
        return f"{unit}, case {'kept' if self.keep_case else 'ignored'}"

    def fold(self, text: str) -> str:
        """Return the text that the tokeniser is given."""
        return self._closed_up(self._fold_in_place(text))

    def fold_each(self, texts: Sequence[str]) -> list[str]:
        """Fold many texts, joined for speed. ASCII texts are joined separately, since ASCII folds much faster."""
        plain = list(filter(str.isascii, texts))
        if len(plain) == len(texts):
            return self._fold_joined(plain)
        others = list(filterfalse(str.isascii, texts))
        folded_plain, folded_others = iter(self._fold_joined(plain)), iter(self._fold_joined(others))
        return [next(folded_plain if text.isascii() else folded_others) for text in texts]

    def places(self, text: str, tokens: Sequence[str]) -> list[tuple[int, int]]:
        """Return each token's (start, stop) among the characters of `text`, as it is written.

        `tokens` are the text's folded tokens, or just the first few. With subwords, every token is placed.
        """
        in_place = self._fold_in_place(text)
        folded = self._closed_up(in_place)
        found = self._subword_places(folded) if self.tokenizer.subwords else _word_places(folded, tokens)
        if folded == in_place:
            return found
        origins = [0] * len(self._prefix) + _origins(in_place)
        return [(origins[start], origins[stop]) for start, stop in found]

    def _fold_joined(self, texts: list[str]) -> list[str]:
        """Fold the texts in one call where that is safe, and otherwise one by one."""
        if not self.tokenizer.subwords:
            folded = self.fold("\0".join(texts)).split("\0")
            if len(folded) == len(texts):  # Otherwise a text holds a NUL of its own.
                return folded
        return list(map(self.fold, texts))

    def _fold_in_place(self, text: str) -> str:
        """Do the steps of folding that keep each character's position. A removed character becomes `_REMOVED`."""
        if not self.keep_case:
            text = text.replace("İ", "i").lower()  # The one letter whose lower case is longer.
        if self.tokenizer.pretokenized:
            return text
        text = text.replace("`", "'")
        if not text.isascii():
            for mark, plain in _SWAPS.items():
                text = text.replace(mark, plain)
        if "'" in text:
            text = compiled(_SINGLE_QUOTE).sub('"', text)
        if '"' in text:
            text = _QUOTES.sub(_first_character, text)
        if "-" in text:
            text = WRAPPED_HYPHEN.sub(_first_character, text)
        if self.tokenizer.subwords:  # White space is part of a subword, so it must be the same everywhere.
            text = _UNUSUAL_SPACE.sub(lambda space: " ".ljust(len(space[0]), _REMOVED), text)
            text = _OUTER_SPACE.sub(lambda space: _REMOVED * len(space[0]), text)
        return text

    def _closed_up(self, in_place: str) -> str:
        """Finish folding, with the steps that move characters: drop `_REMOVED`, normalise to NFC and add `_prefix`."""
        if self.tokenizer.pretokenized:
            return in_place
        return self._prefix + unicodedata.normalize("NFC", in_place.replace(_REMOVED, ""))

    @cached_property
    def _prefix(self) -> str:
        """A space, if the tokeniser needs one to give a text's first word the subwords that it has elsewhere."""
        return self.tokenizer.library.inside_sentence("a")[:-1] if self.tokenizer.subwords else ""

    def _subword_places(self, folded: str) -> list[tuple[int, int]]:
        """Return where each subword starts and stops, without the space that begins a word's first subword."""
        offsets = subword_offsets(folded, self.tokenizer)
        return [(start + folded.startswith(" ", start, stop), stop) for start, stop in offsets]


def _first_character(found: re.Match[str]) -> str:
    """Keep a match's first character, and mark the others as removed."""
    return found[0][0].ljust(len(found[0]), _REMOVED)


def _word_places(folded: str, tokens: Sequence[str]) -> list[tuple[int, int]]:
    """Return where each token starts and stops. Only white space parts tokens, so a search finds each in turn."""
    places, stop = [], 0
    for token in tokens:
        start = folded.find(token, stop)
        if start < 0:  # The tokeniser respelt it, so it gets an empty place.
            start = stop
        else:
            stop = start + len(token)
        places.append((start, stop))
    return places


def _origins(text: str) -> list[int]:
    """Return, for each character of the fully folded text, its position in `text`, and then the length of `text`.

    `text` is the result of `_fold_in_place`, so its positions are those of the text as written.
    """
    kept = [position for position, character in enumerate(text) if character != _REMOVED]
    remaining = text.replace(_REMOVED, "")
    if unicodedata.is_normalized("NFC", remaining):
        return [*kept, len(text)]
    origins = []
    for cluster in compiled(r"\X").finditer(remaining):
        last = cluster.end() - 1
        composed = unicodedata.normalize("NFC", cluster[0])
        origins += [kept[min(cluster.start() + k, last)] for k in range(len(composed))]
    return [*origins, len(text)]
