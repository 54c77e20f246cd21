"""Tables for a paper, in Markdown or LaTeX. Numbers are rounded, and text is never taken for markup."""

import re
from collections.abc import Iterable, Sequence

_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|&~$@^]")
#: At the start of a row, a bare [ or * would be read as part of the \\ that ends the row before.
_LATEX_MARKS = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: "{" + mark + "}" for mark in "[*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def markdown_table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Return a table drawn with bars."""

    def line(values: Iterable[object]) -> str:
        return "| " + " | ".join(_MARKDOWN_MARKS.sub(r"\\\g<0>", _shown(value)) for value in values) + " |\n"

    rule = "".join("|--:" if _has_numbers(rows, column) else "|:--" for column in range(len(names)))
    return line(names) + rule + "|\n" + "".join(map(line, rows))


def latex_table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Return a `tabular` that needs no package."""

    def line(values: Iterable[object]) -> str:
        return " & ".join(_shown(value).translate(_LATEX_MARKS) for value in values) + r" \\"

    alignment = "".join("r" if _has_numbers(rows, column) else "l" for column in range(len(names)))
    body = [r"\hline", line(names), r"\hline", *map(line, rows), r"\hline"]
    return "\n".join([r"\begin{tabular}{" + alignment + "}", *body, r"\end{tabular}", ""])


def _has_numbers(rows: Sequence[Sequence[object]], column: int) -> bool:
    """Whether a column has no text or booleans, and so is aligned to the right."""
    return not any(isinstance(row[column], str | bool) for row in rows)


def _shown(value: object) -> str:
    """Return a cell on one line. A float keeps four significant digits, or all its whole digits from 1,000 to 1e12."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    return "" if value is None else " ".join(str(value).split())
