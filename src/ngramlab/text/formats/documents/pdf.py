"""PDF: the printed lines joined into paragraphs again, without running heads, page numbers or hyphenation."""

import re
import string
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
_HYPHEN = "\ufffe"
_HYPHENATED = re.compile(rf"\b(\w*+){_HYPHEN}(\w*)")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
#: Glyphs that stand for no character, such as the parts of a tall bracket, come as control or private codes.
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1b\uf8e5-\uf8fe]")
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
    words = {word.strip(string.punctuation) for word in set(" ".join(lines).lower().split())}
    for paragraph in _joined(lines):
        if _HYPHEN in paragraph:
            paragraph = _HYPHENATED.sub(lambda parts: _rejoined(parts[1], parts[2], words), paragraph)
        yield paragraph.replace(_HYPHEN, "-")


def _page_texts(content: bytes, name: str) -> list[str]:
    """Return each page's text, with ligatures spelt out and `_HYPHEN` for a hyphen at a line's end."""
    try:
        with _LOCK, closing(pypdfium2.PdfDocument(content)) as document:
            texts = []
            for page in document:
                with closing(page), closing(page.get_textpage()) as text_page:
                    texts.append(text_page.get_text_range().replace("\x02", _HYPHEN))
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            raise NotTextError(f"{name} is a PDF with a password. Save a copy without one.", "locked") from None
        raise NotTextError(f"{name} is a damaged PDF. Fetch or save it again.", "damaged") from None
    texts = [_UNMAPPED.sub("", text) for text in texts]
    return [_LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text) for text in texts]


def _without_running_heads(pages: list[list[str]]) -> list[str]:
    """Return all pages' lines, without a top or bottom line that is a page number or recurs on several pages."""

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
    """Join printed lines into paragraphs. One ends at a short line, unless the next line starts in lower case."""
    # PDFium has joined the two lines round a hyphen, so those say nothing of the page's width.
    lengths = sorted(len(line) for line in lines if _HYPHEN not in line) or [0]
    full = lengths[len(lengths) * 3 // 4]  # The upper quartile stands for the length of a full line.
    paragraph = []
    for line, following in pairwise([*lines, ""]):
        paragraph.append(line)
        last_printed = line.rpartition(_HYPHEN)[2]
        if not following or (len(last_printed) < _SHORT_LINE * full and not following[0].islower()):
            yield " ".join(paragraph)
            paragraph = []


def _rejoined(first: str, second: str, words: set[str]) -> str:
    """Join the halves of a word that was divided at a line's end. `words` are the document's, in lower case.

    The hyphen stays if the word has it elsewhere, or if the second half does not start in lower case. It always goes if
    the word occurs elsewhere without it.
    """
    has_hyphen = f"{first}-{second}".lower() in words or not second[:1].islower()
    return f"{first}-{second}" if has_hyphen and f"{first}{second}".lower() not in words else first + second
