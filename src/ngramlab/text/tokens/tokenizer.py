"""The one definition of a token and of a sentence's end, and the settings that choose among them."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cache
from statistics import median

import regex

from ngramlab.errors import UsageError

UNITS = ("word", "char")
SPLITS = ("auto", "sentence", "line", "none")

#: Scripts written without spaces. Each of their characters is a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Under "surrogateescape" these three encode to the marks of `spans`.
_END, _LIKELY_END, _LOWER_CASE = "\udcfe", "\udcfd", "\udcfc"
_MARKS = _END + _LIKELY_END + _LOWER_CASE

_LETTERS = rf"[a-zA-Z[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--[{UNSPACED}]]]++"
_ABBREVIATION = (
    r"(?:(?i:mrs?|ms|dr|st|mme|mlle|messrs|prof|rev|capt|col|lt|sgt|jr|sr|mt|vs|cf|viz|vol|nr|hr|bzw)"
    r"|(?:\p{L}\.){1,5}\p{L}|[\p{Lu}--I])\."
)
_TOKEN = "|".join(
    (
        # The usual cases of the rules below come first, for speed.
        rf"[\n{_MARKS}]|[a-zA-Z0-9]++(?![.,:'_\-\x80-\U0010ffff])|[!-,/:;=-@\[-`{{-~](?![\x80-\U0010ffff])",
        rf"(?=[a-zA-Z]{{7}}|[a-zA-Z]++[^.\p{{L}}]){_LETTERS}(?:['’_\-]{_LETTERS})*+",
        _ABBREVIATION + r"(?!\.)",
        r"\d++(?:[.,:]\d++)++",
        rf"{_LETTERS}(?:['’_\-]{_LETTERS})*+",
        r"<unk>|</?s>|\.{2,}|-{2,}|\p{Regional_Indicator}{2}",
        r"\S(?:[\p{M}\p{Emoji_Modifier}]|\u200d\p{Extended_Pictographic})*+",
    )
)
#: Punctuation that is a token of its own before any ASCII character, each with what must not come just before it.
LONE = dict.fromkeys('!"#$%&()*+;=?@[\\]^`{|}~', "") | {",": "0123456789", ":": "0123456789", "/": "<", ">": "ks"}
#: Spaces beyond ASCII, which become plain ones, and the soft hyphen and byte-order mark, which go.
_ODD_SPACE = re.compile("[\x85\xa0\xad\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff]")
_CLOSERS = r"""[\p{Pe}\p{Pf}\p{Pi}"'_*]"""
_FULL_STOP = rf"\.(?<!\.\.|(?<![\p{{L}}\p{{N}}'’]){_ABBREVIATION})"
_SENTENCE_END = rf"{_FULL_STOP}(?=\s)|[。！？।][。！？]*+[\p{{Pe}}\p{{Pf}}]*+"
_LIKELY_SENTENCE_END = rf"(?:{_FULL_STOP}|\.\.|[\p{{Sentence_Terminal}}…--.]){_CLOSERS}*+(?=\s)"


@dataclass(frozen=True)
class Tokenizer:
    """How text becomes tokens.

    - `unit`: "word", where each punctuation mark is a token too, or "char".
    - `pretokenized`: a sentence a line, split at ASCII white space, with nothing else changed.
    - `split`: where sentences end. "sentence" is at their punctuation and at blank lines, "line" at each line's
      end, and "none" only at the end of the document. "auto" chooses between the first two for each file.
    - `alphabet`: a set such as "a-z". The text is lower-cased and read as one stream, each white-space character
      becomes a space, and every other character outside the set is dropped.
    """

    unit: str = "word"
    pretokenized: bool = False
    split: str = "auto"
    lowercase: bool = False
    alphabet: str | None = None

    def __post_init__(self) -> None:
        for name, value, choices in (("unit", self.unit, UNITS), ("split", self.split, SPLITS)):
            if value not in choices:
                raise UsageError(f"The {name} cannot be {value!r}. Choose from {', '.join(choices)}.")
        if self.pretokenized and (self.unit == "char" or self.alphabet or self.split == "sentence"):
            raise UsageError("--pretokenized takes tokens as they are. Drop --unit char, --alphabet and --split.")
        if self.alphabet is not None:
            if self.split == "sentence":
                raise UsageError("--alphabet drops the punctuation that ends sentences. Leave out --split sentence.")
            _outside(self.alphabet)
            object.__setattr__(self, "lowercase", True)
        if self.split == "auto" and (self.pretokenized or self.alphabet):
            object.__setattr__(self, "split", "line" if self.pretokenized else "none")

    def __str__(self) -> str:
        parts = [
            "pretokenized words" if self.pretokenized else {"word": "words", "char": "characters"}[self.unit],
            "lower-cased" if self.lowercase else "case kept",
            {"auto": "split as each file suggests", "none": "not split"}.get(self.split, f"split by {self.split}"),
        ]
        return ", ".join(parts + [f"alphabet {self.alphabet}"] * bool(self.alphabet))

    @property
    def separator(self) -> str:
        """What stands between the tokens of an n-gram when it is shown."""
        return "" if self.unit == "char" else " "

    def for_text(self, start: str) -> "Tokenizer":
        """Return these settings with the split "auto" decided by how a text starts."""
        if self.split != "auto":
            return self
        return replace(self, split="sentence" if _is_prose(start[:60_000]) else "line")

    def cut(self, runs: str) -> bytes:
        """Turn lines that hold no ASCII white space into lines of tokens and marks, as `spans.split` reads them."""
        text = runs
        if not text.isascii():
            text = _ODD_SPACE.sub(lambda found: "" if found[0] in "\u00ad\ufeff" else " ", text)
            text = unicodedata.normalize("NFC", text)
        if self.split in ("auto", "sentence"):
            text = _pattern(_SENTENCE_END).sub(r"\g<0>" + _END, text)
            text = _pattern(_LIKELY_SENTENCE_END).sub(r"\g<0>" + _LIKELY_END, text)
            text = _pattern(r"[\n ](?=\p{Ll})").sub(r"\g<0>" + _LOWER_CASE, "\n" + text)[1:]
        if self.alphabet:
            text = _outside(self.alphabet).sub("", text.lower())
        if self.unit == "char":
            text = "\r".join(text.lower() if self.lowercase else text)
        else:
            text = "\r".join(_pattern(_TOKEN).findall(text))
            text = text.lower() if self.lowercase else text
        return text.encode(errors="surrogateescape")


def _is_prose(text: str) -> bool:
    """Tell running prose, whose line ends mean little, from a list of records."""
    lines = text.strip().split("\n")
    lengths = sorted(len(line) for line in lines if line.strip())
    if len(lengths) < 2:
        return True
    ends = len(_pattern(rf"{_SENTENCE_END}|{_LIKELY_SENTENCE_END}").findall(text + "\n"))
    margin = lengths[len(lengths) * 9 // 10]
    wrapped = 40 <= margin <= 130 and median(lengths) >= 0.8 * margin
    paragraphs = len(lines) - len(lengths) >= 0.03 * len(lengths)
    closed = sum(line.rstrip().rstrip("\"'”’)")[-1:] in tuple(".!?") for line in lines) / len(lengths)
    if ends >= (1.2 if closed >= 0.7 else 2.5) * len(lengths):  # A paragraph a line.
        return True
    return closed < 0.9 and ends >= 0.1 * len(lengths) and (wrapped or paragraphs)


def _outside(alphabet: str) -> regex.Pattern:
    members = "-".join(regex.escape(part) for part in alphabet.lower().split("-"))
    try:
        regex.compile(f"[{members}]")
    except regex.error:
        raise UsageError(f"{alphabet!r} is no alphabet. Give characters and ranges, such as a-z or a-zäöü.") from None
    return regex.compile(rf"[^\n {_MARKS}{members}]" if members[0] != "-" else rf"[^{members}\n {_MARKS}]")


@cache
def _pattern(source: str) -> regex.Pattern:
    return regex.compile(source, regex.VERSION1)
