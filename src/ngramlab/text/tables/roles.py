"""Which column of a table holds the text, and which the labels, judged from their names and first cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ngramlab.text.tables.cells import LABEL_NAMES, TEXT_NAMES, is_prose, key, mostly_numbers

#: These name the text only if no other column is far longer: `title` beside `story` is not the text.
_SHORT_TEXT_NAMES = ("question", "headline", "title")
#: These name an author. Beside another column that repeats they are no sure label: mail has `from` beside `spam`.
_SENDER_NAMES = ("sender", "sender_name", "from", "speaker", "username")
_IDENTIFIER_NAMES = ("id", "ids", "uuid", "guid", "hash", "md5", "sha1", "sha256", "url", "urls", "uri", "permalink")
#: A link, an address, a path, a hash, a UUID, or a date and time. A cell may hold several.
_REFERENCES = re.compile(
    r"(?:(?:\w+://\S+|www\.\S+|[\w.+-]++@[\w.-]++|[\w:.~-]*+[/\\]\S+\.\w{2,5}|<?(?:\w+:){0,2}(?=[a-f-]*\d)[\da-f-]{16,}+>?"
    r"|\d{4}-\d\d-\d\d[\dT :.+Z-]*+)(?:[\s,]+|$))++",
    re.IGNORECASE,
)
#: A list or an object, but not a remark such as [deleted].
_JSON_VALUE = re.compile(r'(?:\[(?:["{\[]|(?:-?[\d.]+|null|true|false)(?=[,\]]))|\{").*[\]}]|\[\]|\{\}', re.DOTALL)
_WORDS = re.compile(r"[A-Z]?[^\W_A-Z]+|[A-Z]+(?![a-z])")
#: This many cells show what kind a column is.
_JUDGED_CELLS = 50


@dataclass(frozen=True)
class Candidate:
    """A column's index, name and first cells."""

    index: int
    name: str
    cells: Sequence[str]

    @cached_property
    def filled(self) -> list[str]:
        """The first `_JUDGED_CELLS` cells that are not blank."""
        return [cell for cell in self.cells if cell.strip()][:_JUDGED_CELLS]

    @cached_property
    def length(self) -> int:
        """The total number of characters in the cells."""
        return sum(map(len, self.cells))

    @cached_property
    def last_word(self) -> str:
        """What a compound name ends in: "text" for `full_text` and for `reviewText`."""
        return "".join(_WORDS.findall(self.name)[-1:]).lower()

    @cached_property
    def distinct(self) -> int:
        return len(set(map(key, self.cells)))

    @property
    def is_short(self) -> bool:
        """Whether at most half of the cells are prose."""
        return 2 * sum(map(is_prose, self.cells)) <= len(self.cells)

    @property
    def repeats(self) -> bool:
        return self.distinct <= 0.75 * len(self.cells)

    @property
    def holds_references(self) -> bool:
        """Whether most cells are links, paths, hashes or times."""
        return 2 * sum(bool(_REFERENCES.fullmatch(cell[:2000].strip())) for cell in self.filled) > len(self.filled)

    @property
    def is_identifier(self) -> bool:
        """Whether the cells are ids, hashes, links or the like, which are written for machines."""
        if self.last_word in _IDENTIFIER_NAMES or self.holds_references:
            return True
        codes = [cell for cell in self.filled if re.fullmatch(r"(?a)(?=.*\d)[\w-]{8,}", cell)]
        return 2 * len(codes) > len(self.filled) and len(set(map(len, self.filled))) == 1 < len(codes)

    @property
    def may_be_text(self) -> bool:
        """Whether the column is not empty, numbers, identifiers, JSON, or short cells under a name for labels."""
        if not self.filled or mostly_numbers(self.filled) or self.is_identifier:
            return False
        if all(map(_JSON_VALUE.fullmatch, self.filled)):
            return False
        return key(self.name) not in LABEL_NAMES or any(map(is_prose, self.cells))


def text_column(columns: list[Candidate]) -> Candidate | None:
    """Return the column named `text`, or else one with another usual name for text, or else the longest."""
    for column in columns:
        if key(column.name) == "text" and column.filled:
            return column
    usable = [column for column in columns if column.may_be_text]
    longest = max(usable, key=lambda column: column.length, default=None)
    if longest is None:
        return None

    def is_well_named(column: Candidate) -> bool:
        """Whether its name is a usual one for text. A title, or what looks like labels, must also be fairly long."""
        if column.last_word not in TEXT_NAMES:
            return False
        holds_labels = column.is_short and 10 * column.distinct <= len(column.cells)  # Such as `review`: good, bad.
        is_doubtful = holds_labels or column.last_word in _SHORT_TEXT_NAMES
        return not is_doubtful or 3 * column.length >= longest.length

    named = list(filter(is_well_named, usable))
    named = [column for column in named if 3 * column.length >= max(other.length for other in named)]
    return min(named, key=lambda c: (key(c.name) != c.last_word, TEXT_NAMES.index(c.last_word)), default=longest)


def label_columns(others: list[Candidate], prefer: Sequence[str]) -> list[Candidate]:
    """Return the columns that may hold the labels: one with a usual name, or else the short ones that repeat.

    `others` are the columns that are not text. Names in `prefer` come before the usual ones.
    """
    others = [column for column in others if column.filled]
    senders = _SENDER_NAMES if "author" in prefer else ()
    if named := _named(others, (*prefer, *senders, *LABEL_NAMES)):
        return named
    short = [column for column in others if column.is_short]
    repeating = [column for column in short if column.repeats and not column.holds_references]
    if repeating:
        return [column for column in repeating if column.distinct > 1] or repeating
    if named := _named(others, _SENDER_NAMES):
        return named
    if len(others) == 1 and len(others[0].cells) < 20:  # Too few rows for labels to repeat.
        return [column for column in short if not column.is_identifier and not mostly_numbers(column.cells)]
    return []


def _named(columns: list[Candidate], names: Sequence[str]) -> list[Candidate]:
    """Return the column with the first of these names that any has, or nothing."""
    return [column for name in names for column in columns if key(column.name) in (name, f"{name}.name")][:1]
