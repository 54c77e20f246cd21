"""PDF: the printed lines joined into paragraphs again, without running heads, page numbers or hyphenation."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise

import pypdfium2

from ngramlab.text.decoding import NotTextError

#: PDFium allows one thread at a time.
_LOCK = threading.Lock()
#: What PDFium puts for a hyphen at a line's end.
_HYPHENATED = re.compile(r"(\w*)[\x02\ufffe](\w*)")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
#: A line that is shorter than this share of a full one ends its paragraph.
_SHORT_LINE = 0.8
#: The top or bottom line of this many pages is a running head, if it is the same but for its numbers.
_RUNNING_PAGES = 3


def paragraphs(content: bytes, name: str) -> Iterator[str]:
    """Yield the paragraphs of a PDF file."""
    pages = [
        [" ".join(line.split()) for line in text.split("\n") if line.strip()] for text in _page_texts(content, name)
    ]
    if not any(pages):
        raise NotTextError(f"{name} is a PDF with no text in it, such as a scan. Run OCR on it first.", "scans")
    lines = _without_running_heads(pages)
    words = set(re.findall(r"\w+(?:-\w+)?", " ".join(lines).lower()))
    for paragraph in _joined(lines):
        yield _HYPHENATED.sub(lambda parts: _rejoined(parts[1], parts[2], words), paragraph)


def _page_texts(content: bytes, name: str) -> list[str]:
    try:
        with _LOCK, closing(pypdfium2.PdfDocument(content)) as document:
            texts = []
            for page in document:
                with closing(page), closing(page.get_textpage()) as text_page:
                    texts.append(text_page.get_text_range())
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            raise NotTextError(f"{name} is a PDF with a password. Save a copy without one.", "locked") from None
        raise NotTextError(f"{name} is a damaged PDF. Fetch or save it again.", "damaged") from None
    return [_LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text) for text in texts]


def _without_running_heads(pages: list[list[str]]) -> list[str]:
    def shape(line: str) -> str:
        return re.sub(r"\d+", "0", line)

    def edges(lines: list[str]) -> set[int]:
        return {0, len(lines) - 1} if lines else set()

    repeats = Counter(shape(lines[i]) for lines in pages for i in edges(lines))
    kept = []
    for lines in pages:
        heads = {i for i in edges(lines) if lines[i].isdecimal() or repeats[shape(lines[i])] >= _RUNNING_PAGES}
        kept += [line for i, line in enumerate(lines) if i not in heads or len(lines) == 1]
    return kept


def _joined(lines: list[str]) -> Iterator[str]:
    """A paragraph ends at a short line, unless the next goes on in lower case."""
    # PDFium has joined the two lines round a hyphen, so those say nothing of the page's width.
    lengths = sorted(len(line) for line in lines if not _HYPHENATED.search(line)) or [0]
    full = lengths[len(lengths) * 3 // 4]
    paragraph = []
    for line, following in pairwise([*lines, ""]):
        paragraph.append(line)
        last_printed = re.split("[\x02\ufffe]", line)[-1]
        if not following or (len(last_printed) < _SHORT_LINE * full and not following[0].islower()):
            yield " ".join(paragraph)
            paragraph = []


def _rejoined(first: str, second: str, words: set[str]) -> str:
    """Keep the hyphen only in a word that has it elsewhere in the document, or before a capital or a digit."""
    has_hyphen = f"{first}-{second}".lower() in words or not second[:1].islower()
    return f"{first}-{second}" if has_hyphen and f"{first}{second}".lower() not in words else first + second
