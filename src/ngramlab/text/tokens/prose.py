"""Telling running prose, whose line ends mean little, from text in which each line is a record."""

from itertools import pairwise
from statistics import median

from ngramlab.text.tokens.rules import LIKELY_SENTENCE_END, SENTENCE_END, THAI_LETTER, THAI_SENTENCE_END, compiled

_JUDGED_CHARACTERS = 60_000


def is_running_prose(start: str, rules: int) -> bool:
    """Whether a text is running prose, judged from its first 60,000 characters. `rules` is the rules' version."""
    text = start[:_JUDGED_CHARACTERS]
    lines = text.strip().split("\n")
    filled = [line.strip() for line in lines if line.strip()]
    if len(filled) < 2 or (rules > 1 and (_is_mostly_paragraphs(filled) or _is_thai_prose(text, filled))):
        return True
    ends_per_line = _count_ends(text) / len(filled)
    closed_share = sum(map(_is_closed, filled)) / len(filled)
    has_a_paragraph_a_line = ends_per_line >= (1.2 if closed_share >= 0.7 else 2.5)
    if has_a_paragraph_a_line:
        return True
    if closed_share >= 0.9 or ends_per_line < 0.1 or (rules > 1 and ends_per_line < 0.5 and _is_verse(lines)):
        return False
    has_paragraphs = len(lines) - len(filled) >= 0.03 * len(filled)
    return has_paragraphs or _is_wrapped(lines)


def _count_ends(text: str) -> int:
    return len(compiled(rf"{SENTENCE_END}|{LIKELY_SENTENCE_END}").findall(text + "\n"))


def _is_mostly_paragraphs(lines: list[str]) -> bool:
    """Whether long lines of several sentences hold most of the text, though headings and dialogue outnumber them."""
    paragraphs = [line for line in lines if len(line) >= 200 and _count_ends(line) >= 2]
    return 2 * sum(map(len, paragraphs)) > sum(map(len, lines))


def _is_closed(line: str) -> bool:
    """Whether a line ends as a sentence does, perhaps before a closing quote or bracket."""
    return line.rstrip("\"'”’)").endswith((".", "!", "?"))


def _is_wrapped(lines: list[str]) -> bool:
    """Whether most lines reach nearly to one margin."""
    lengths = sorted(len(line) for line in lines if line.strip())
    margin = lengths[len(lengths) * 9 // 10]
    return 40 <= margin <= 130 and median(lengths) >= 0.8 * margin


def _is_verse(lines: list[str]) -> bool:
    """Whether lines begin with a capital even in the middle of a sentence."""
    pairs = pairwise(map(str.strip, lines))
    following = [line for above, line in pairs if above and line and not _is_closed(above)]
    capitalised = [line for line in following if line.lstrip("\"'“‘’([")[:1].isupper() and not line.isupper()]
    return len(following) >= 3 and len(capitalised) >= 0.8 * len(following)


def _is_thai_prose(text: str, lines: list[str]) -> bool:
    """Whether a text is Thai with spaces between its sentences, and not between all its words."""
    if text.isascii() or (letters := len(compiled(THAI_LETTER).findall(text))) < len(text) / 2:
        return False
    spaces = sum(len(compiled(THAI_SENTENCE_END).findall(line)) for line in lines)
    return 0 < spaces <= letters / 8
