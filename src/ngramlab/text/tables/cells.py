"""What a table's cells mean: numbers as people write them, missing values, labels and prose."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import filterfalse

from ngramlab.runtime.progress import log

#: Header names, likeliest first.
TEXT_NAMES = (
    *("text", "content", "body", "message", "document", "review", "sentence", "tweet", "comment", "article"),
    *("abstract", "description", "sms", "post", "transcript", "utterance", "lyrics", "question", "headline", "title"),
)
LABEL_NAMES = (
    *("label", "class", "category", "target", "author", "sentiment", "topic", "intent", "genre", "tag", "type"),
    *("group", "labels"),
)
#: What stands for no value in a column of numbers. As labels, these are ordinary words.
MISSING = frozenset(("", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "none", "-", "–", "—", "?", "."))

_UNIT = re.compile(r"[$€£¥₹%]")
_TIDY = str.maketrans("−–－．，\u00a0\u202f\u2009’'", "---.,     ")
#: For each decimal mark, a number whose digits may be grouped by the other mark or by spaces, as in India too.
_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?=[{decimal}]?\d)([1-9]\d{{0,2}}(([{group} ]\d\d)*[{group} ]\d{{3}})+|\d*)"
        rf"([{decimal}]\d*)?([eE][+-]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}
#: The commonest fractions, tried first for speed. Exactly three decimals are left out, since 1.234 may mean 1234.
_PLAIN_FRACTION = re.compile(r"-?\d+\.(?:\d{4,}|\d\d?)")
_PLAIN = {decimal: str.maketrans(decimal, ".", group + " ") for decimal, group in (".,", ",.")}


def merge_labels(cells: Sequence[str]) -> list[str]:
    """Return labels with those that differ only by case or outer spaces in their commonest spelling.

    Nothing else is touched: `NA` and `007` are labels, and an empty cell stays empty.
    """
    label_of = label_spellings(Counter(cells))
    return [label_of[cell] for cell in cells]


def label_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Return the label that each distinct cell stands for, given how often each occurs."""
    spellings: dict[str, Counter[str]] = {}
    for cell, count in counts.items():
        spellings.setdefault(key(cell), Counter())[unicodedata.normalize("NFC", cell.strip())] += count
    chosen = {name: max(sorted(found), key=found.__getitem__) for name, found in spellings.items()}
    merged = [" = ".join(map(repr, found)) for found in spellings.values() if len(found) > 1]
    if merged:
        log.warning("Took labels that differ only by case as one: %s.", ", ".join(merged[:5]))
    return {cell: chosen[key(cell)] for cell in counts}


def key(cell: str) -> str:
    """Return a name or label as it is compared: case-folded, in NFKC, and with white space collapsed."""
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def names_text(line: str) -> bool:
    """Whether a line is the header of a single column of text. A document's own first line may be Title or Lyrics."""
    return key(line.strip().strip('"')) in set(TEXT_NAMES) - {"title", "lyrics", "transcript"}


def is_missing(cell: str) -> bool:
    """Whether a cell of a numeric column holds no value."""
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return bool(decimal_marks(cell))


def mostly_numbers(cells: Sequence[str]) -> bool:
    """Whether more than half of the values that are present are numbers."""
    others = list(filterfalse(is_number, cells))
    numbers, words = len(cells) - len(others), len(others) - sum(map(is_missing, others))
    return numbers > words


def is_prose(cell: str) -> bool:
    """Whether a cell is longer than a name or a label: over 40 characters or 3 words.

    In scripts such as Chinese, which take three bytes a character and use no spaces, over 8 characters is enough.
    """
    if len(cell) > 40 or len(cell.split()) > 3:
        return True
    is_wide = len(cell.encode(errors="replace")) > 2 * len(cell)
    return is_wide and len(cell) > 8


def decimal_mark(cells: Sequence[str]) -> str | None:
    """Return the decimal mark that these cells show, if they show just one."""
    shown = {decimal_marks(cell) for cell in cells if "," in cell or "." in cell} & {".", ","}
    return shown.pop() if len(shown) == 1 else None


def decimal_marks(cell: str) -> str:
    """Return the decimal marks with which a cell is a number: none, either or both."""
    if _PLAIN_FRACTION.fullmatch(cell):
        return "."
    text = _bare(cell) if len(cell) <= 100 else ""
    return "".join(mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text))


def written_number(cell: str, mark: str) -> float:
    """Return the value of a cell that is a number with this decimal mark."""
    return float(_bare(cell).translate(_PLAIN[mark]))


def unit(cell: str) -> str:
    """Return the currency or per cent sign of a number."""
    return "".join(_UNIT.findall(cell))


def has_mark(cell: str, mark: str) -> bool:
    """Whether a number holds this point or comma, in any of its forms."""
    return mark in _bare(cell)


def _bare(cell: str) -> str:
    """Return a number without its unit, with a plain minus sign (accountants' brackets too) and plain spaces."""
    text = _UNIT.sub("", cell.translate(_TIDY)).strip()
    return "-" + text[1:-1].strip() if text[:1] == "(" and text[-1:] == ")" else text
