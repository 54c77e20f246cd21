"""What a table's cells mean: numbers as people write them, missing values, labels and prose."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ngramlab.errors import InputError
from ngramlab.progress import log

#: Header names, likeliest first.
TEXT_NAMES = (
    *("text", "content", "body", "message", "document", "review", "sentence", "tweet", "comment", "article"),
    *("abstract", "description", "sms", "post", "question", "headline", "title"),
)
LABEL_NAMES = (
    *("label", "class", "category", "target", "author", "sentiment", "topic", "intent", "genre", "tag", "type"),
    *("group", "labels"),
)
#: What stands for no value in a column of numbers. As labels, these are ordinary words.
MISSING = frozenset(("", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "none", "-", "–", "—", "?", "."))

_UNIT = re.compile(r"[$€£¥₹%]")
_TIDY = str.maketrans("−–－．，\u00a0\u202f\u2009’'", "---.,     ")
_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?=[{decimal}]?\d)([1-9]\d{{0,2}}(([{group} ]\d\d)*[{group} ]\d{{3}})+|\d*)"
        rf"([{decimal}]\d*)?([eE][+-]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}


class Parsed(NamedTuple):
    """Cells that are known to be plain numbers, and a function that gives their text."""

    values: NDArray[np.float64]
    text: Callable[[], NDArray]


@dataclass(frozen=True, eq=False)
class Column:
    """One column's cells, as text, with the line of each."""

    name: str
    parts: Sequence[NDArray | Parsed]
    lines: NDArray[np.int64]
    source: str = "the table"
    #: The decimal mark, for cells such as 1,234 that fit either: given, or shown by the other columns.
    decimal: str | None = None
    #: Whether 1.234 is in doubt too, as it is between semicolons.
    doubt_points: bool = False

    @cached_property
    def cells(self) -> NDArray:
        """The text of every cell."""
        return np.concatenate([part.text() if isinstance(part, Parsed) else part for part in self.parts])

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of the values are numbers."""
        if 2 * sum(len(part.values) for part in self.parts if isinstance(part, Parsed)) > len(self.lines):
            return True
        return mostly_numbers(self.cells[:: len(self.cells) // 1000 + 1].tolist())

    def numbers(self) -> NDArray[np.float64]:
        """Return the cells as numbers, with NaN for a missing value. Any other text is an error."""
        try:
            values = np.concatenate([self._plain_numbers(part) for part in self.parts])
        except ValueError:
            values = self._written_numbers()
        if np.isinf(values).any():
            raise self.refusal(int(np.isinf(values).argmax()), "is not finite. Correct it, or leave the cell empty")
        return values

    def labels(self) -> list[str]:
        """Return the cells as labels: see `merge_labels`."""
        return merge_labels(self.cells.tolist())

    def refusal(self, index: int, cause: str) -> InputError:
        """Return the error for one cell. `cause` follows its line, text and column, and gives the next step."""
        cell = str(self.cells[index]).strip()[:40]
        return InputError(f"Line {self.lines[index]:,} of {self.source}: {cell!r} in column {self.name!r} {cause}.")

    def _plain_numbers(self, cells: NDArray | Parsed) -> NDArray[np.float64]:
        """Use numpy's quick parser, or raise ValueError where it might differ from `_written_numbers`."""
        if isinstance(cells, Parsed):
            return cells.values
        doubtful = "_." if self.decimal == "," or (self.decimal is None and self.doubt_points) else "_"
        if any((np.strings.find(cells, mark) >= 0).any() for mark in doubtful):  # Python would read 1_0 as 10.
            raise ValueError
        if self.decimal == ",":
            cells = np.strings.replace(cells, ",", ".")
        try:
            return cells.astype(float)
        except ValueError:
            return np.where((cells == "") | (cells == "NA"), "nan", cells).astype(float)

    def _written_numbers(self) -> NDArray[np.float64]:
        cells = self.cells.tolist()
        bare = {cell: _bare(cell) for cell in dict.fromkeys(cells) if not is_missing(cell)}
        misfits = {mark: [cell for cell, text in bare.items() if not _NUMBER[mark].fullmatch(text)] for mark in ".,"}
        mark = min(".,", key=lambda mark: (len(misfits[mark]), mark != (self.decimal or ".")))
        if misfits[mark]:
            cell = misfits[mark][0]
            cause = "has another decimal mark than the rest" if is_number(cell) else "is not a number"
            raise self.refusal(cells.index(cell), f"{cause}. Correct it, or leave the cell empty")
        if not any(misfits.values()) and self.decimal is None:
            for cell, text in bare.items():
                if "," in text or ("." in text and self.doubt_points):
                    raise self.refusal(cells.index(cell), "can be read two ways. Give --decimal point or comma")
        units = {"".join(_UNIT.findall(cell)): cell for cell in reversed(bare)}
        if len(units) > 1 and ("%" in units or len(units.keys() - {""}) > 1):
            raise self.refusal(max(map(cells.index, units.values())), "has another unit than the rest. Use one unit")
        plain = str.maketrans({" ": None, ".": None, ",": None} | {mark: "."})
        values = {cell: float(text.translate(plain)) for cell, text in bare.items()}
        return np.array([values.get(cell, np.nan) for cell in cells])


def merge_labels(cells: Sequence[str]) -> list[str]:
    """Return labels with those that differ only by case or outer spaces in their commonest spelling.

    Nothing else is touched: `NA` and `007` are labels, and an empty cell stays empty.
    """
    counts = Counter(cells)
    spellings: dict[str, Counter[str]] = {}
    for cell, count in counts.items():
        spellings.setdefault(key(cell), Counter())[unicodedata.normalize("NFC", cell.strip())] += count
    chosen = {name: max(sorted(found), key=found.__getitem__) for name, found in spellings.items()}
    merged = [" = ".join(map(repr, found)) for found in spellings.values() if len(found) > 1]
    if merged:
        log.warning("Took labels that differ only by case as one: %s.", ", ".join(merged[:5]))
    label_of = {cell: chosen[key(cell)] for cell in counts}
    return [label_of[cell] for cell in cells]


def key(cell: str) -> str:
    """Return the form in which names and labels are compared."""
    return " ".join(unicodedata.normalize("NFC", cell).casefold().split())


def is_missing(cell: str) -> bool:
    """Whether a cell of a numeric column holds no value."""
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return bool(_marks(cell))


def mostly_numbers(cells: Sequence[str]) -> bool:
    """Whether more than half of the values that are present are numbers."""
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_number, present)) > len(present)


def is_prose(cell: str) -> bool:
    """Whether a cell is longer than names and labels tend to be. Wide scripts need no spaces, and fewer characters."""
    return len(cell) > 40 or len(cell.split()) > 3 or (len(cell.encode(errors="replace")) > 2 * len(cell) > 16)


def decimal_mark(cells: Sequence[str]) -> str | None:
    """Return the decimal mark that these cells show, if they show just one."""
    shown = {marks for cell in cells if ("," in cell or "." in cell) and len(marks := _marks(cell)) == 1}
    return shown.pop() if len(shown) == 1 else None


def _marks(cell: str) -> str:
    """Return the decimal marks with which a cell is a number."""
    if len(cell) > 100:
        return ""
    text = _bare(cell)
    return "".join(mark for mark in ".," if _NUMBER[mark].fullmatch(text))


def _bare(cell: str) -> str:
    """Return a number without its unit, with a plain minus sign (accountants' brackets too) and plain spaces."""
    text = _UNIT.sub("", cell.translate(_TIDY)).strip()
    return "-" + text[1:-1].strip() if text[:1] == "(" and text[-1:] == ")" else text
