"""A concordance: each occurrence of a pattern, between the text on its left and on its right."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ngramlab.search import Sort
from ngramlab.search.rows import Rows
from ngramlab.search.stored import Numbers, StoredIndex

#: Hits are sorted by this many tokens of context. Those that still tie stay in the corpus's order.
_SORTED_TOKENS = 8
_WHITE_SPACE = re.compile(r"\s+")


@dataclass(frozen=True)
class Hit:
    """One occurrence. `left + match + right` is the text as it is written, with one space for any white space."""

    source: str
    #: The line of the document's text on which the match starts, from 1.
    line: int
    left: str
    match: str
    right: str


@dataclass(frozen=True)
class Concordance(Rows[Hit]):
    """A sequence of hits. `occurrences` and `documents` count them all, even if `top` left some out."""

    ROW = Hit
    phrase: str
    occurrences: int
    documents: int


class _Place(NamedTuple):
    """Where a token is written: the characters from `start` up to `stop` of a section."""

    section: int
    start: int
    stop: int


def concordance(
    index: StoredIndex, phrase: str, positions: Numbers, length: int, *, width: int, sort: Sort, top: int | None
) -> Concordance:
    """Return the first `top` matches of `length` tokens, with `width` characters on each side. `positions` ascend."""
    documents = np.count_nonzero(np.diff(index.document_at(positions), prepend=-1))
    chosen = positions[:top] if sort == "text" else _sorted(index, positions, length, sort, top)
    in_text_order = np.sort(chosen)  # So that the text is read from start to end.
    hits = dict(zip(in_text_order.tolist(), _hits(index, in_text_order, length, width), strict=True))
    return Concordance([hits[position] for position in chosen.tolist()], phrase, len(positions), int(documents))


def _sorted(index: StoredIndex, positions: Numbers, length: int, side: Sort, top: int | None) -> Numbers:
    """Return the first `top` positions, sorted by the tokens on one side, nearest token first.

    Token ids are in byte order, so this is the order of their spellings. A document's edge sorts before any token.
    """
    offsets = range(length, length + _SORTED_TOKENS) if side == "right" else range(-1, -1 - _SORTED_TOKENS, -1)
    groups = np.zeros(len(positions), np.int64)  # Hits that are alike so far have the same number.
    for offset in offsets:
        first, stop = index.document_bounds(positions)
        neighbours = positions + offset
        inside = (first <= neighbours) & (neighbours < stop)
        keys = groups * (index.document_end + 1)
        keys[inside] += index.tokens.take(neighbours[inside]) + 1
        if top is not None and top < len(keys):
            may_be_shown = keys <= np.partition(keys, top - 1)[top - 1]
            positions, keys = positions[may_be_shown], keys[may_be_shown]
        _, groups = np.unique(keys, return_inverse=True)
    return positions[np.argsort(groups, kind="stable")][:top]


def _hits(index: StoredIndex, positions: Numbers, length: int, width: int) -> Iterator[Hit]:
    """Yield the hit of `length` tokens at each position. The positions must ascend."""
    text_of, name_of = lru_cache(8)(index.section_text), lru_cache(1)(index.document_name)
    places = _locate(index, np.concatenate((positions, positions + length - 1)))
    firsts, lasts = places[: len(positions)], places[len(positions) :]
    for document, first, last in zip(index.document_at(positions).tolist(), firsts, lasts, strict=True):
        own_first, own_stop = index.document_sections[document : document + 2].tolist()
        before, after = text_of(first.section)[: first.start], text_of(last.section)[last.stop :]
        whole = "".join(map(text_of, range(first.section, last.section + 1)))
        earlier = map(text_of, range(first.section - 1, own_first - 1, -1))
        later = map(text_of, range(last.section + 1, own_stop))
        earlier_lines = int(index.section_lines[first.section] - index.section_lines[own_first])
        yield Hit(
            source=name_of(document),
            line=earlier_lines + before.count("\n") + 1,
            left=_context(before[::-1], (text[::-1] for text in earlier), width)[::-1],  # Reversed text.
            match=_WHITE_SPACE.sub(" ", whole[first.start : len(whole) - len(after)]),
            right=_context(after, later, width),
        )


def _locate(index: StoredIndex, positions: Numbers) -> list[_Place]:
    """Return where the tokens at some positions are written. Each section is looked through once."""
    distinct, inverse = np.unique(positions, return_inverse=True)
    sections = np.searchsorted(index.section_starts, distinct, side="right") - 1
    tokens_before = distinct - index.section_starts[sections]
    spell = cache(index.vocabulary.__getitem__)
    places = []
    for section, pairs in groupby(zip(sections.tolist(), tokens_before.tolist(), strict=True), itemgetter(0)):
        wanted = [number for _, number in pairs]
        start = int(index.section_starts[section])
        ids = index.tokens.read(start, start + wanted[-1] + 1)
        found = index.folding.places(index.section_text(section), list(map(spell, ids.tolist())))
        places += [_Place(section, *found[number]) for number in wanted]
    return [places[k] for k in inverse.tolist()]


def _context(text: str, further: Iterator[str], width: int) -> str:
    """Return the first `width` characters of a text that `further` continues, with one space for any white space."""
    enough = 2 * width + 1
    while len(shown := _WHITE_SPACE.sub(" ", text[:enough])) <= width:
        if enough < len(text):
            enough *= 2
        elif more := next(further, ""):
            text += more
        else:
            break
    return shown[:width].rstrip(" ")
