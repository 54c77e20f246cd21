"""Project Gutenberg's header and licence, which would otherwise be counted as a book's own words."""

import re
from collections.abc import Iterable, Iterator

_START = re.compile(
    r"^(?:\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{0,300}\*\*\*|\*END\*THE SMALL PRINT).*\n", re.M
)
_END = re.compile(r"^(?:\*\*\* ?END OF TH(?:E|IS) PROJECT GUTENBERG|End of (?:[Tt]h(?:e|is) )?Project Gutenberg)", re.M)
#: Both in characters. A marker's length is held back from each chunk, in case the chunk ends inside a marker.
_LONGEST_MARKER = 500
_LONGEST_HEADER = 25_000


def has_boilerplate(text: str) -> bool:
    """Tell whether a text begins with the header or ends with the licence."""
    return bool(_START.search(text, 0, _LONGEST_HEADER) or _END.search(text, max(len(text) - _LONGEST_HEADER, 0)))


def strip_boilerplate(chunks: Iterable[str]) -> Iterator[str]:
    """Yield only the books in a text that comes in chunks. A text without the markers is unchanged."""
    inside, text = None, ""  # `inside` is whether we are in a book's own text. The first chunk settles it.
    for chunk in chunks:
        text += chunk
        if inside is None:
            start, end = _find(_START, text), _find(_END, text)
            inside = not start or bool(end and end.start() < start.start())
        while found := _find(_END if inside else _START, text):
            if inside:
                yield text[: found.start()]
            inside, text = not inside, text[found.end() :]
        settled = max(len(text) - _LONGEST_MARKER, 0)
        if inside:
            yield text[:settled]
        text = text[settled:]
    if inside:
        yield text


def without_boilerplate(text: str) -> str:
    """Return only the book in a text."""
    return "".join(strip_boilerplate([text]))


def _find(marker: re.Pattern[str], text: str) -> re.Match[str] | None:
    """Like `marker.search`, but first look for the words that every marker has one of, which is much faster."""
    return marker.search(text) if any(word in text for word in ("GUTENBERG", "Gutenberg", "SMALL PRINT")) else None
