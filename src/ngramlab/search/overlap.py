"""How much of a text occurs in the corpus, and in which documents.

A window is a phrase of `min_tokens` tokens of the text. A token is covered if a window that holds it occurs in the
corpus, which is the same as lying in a match of at least that length. A stretch is a run of such windows, each of which
shares a token with the one before.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby

import numpy as np

from ngramlab.display import Displayed
from ngramlab.search.matching import longest_matches, matching_windows, ranks_of
from ngramlab.search.phrases import Phrases
from ngramlab.search.rows import Rows, column_names
from ngramlab.search.stored import Numbers, Ranks, StoredIndex, expand_ranges
from ngramlab.text.tokens.spans import Ids

#: A stock phrase may be in a million documents. For any one window, only this many are named.
MOST_DOCUMENTS = 100
_SEARCHES_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Match:
    """A stretch of covered tokens: the characters from `start` up to `stop` of the text."""

    start: int
    stop: int
    tokens: int
    found_in: list[str]


@dataclass(frozen=True)
class Overlap(Displayed):
    """What one text shares with the corpus."""

    source: str
    tokens: int
    #: The most tokens in a row that occur in the corpus, even if they are fewer than `min_tokens`.
    longest_match: int
    covered_tokens: int
    covered_share: float
    #: The documents that hold its matches. The one that holds most of it comes first.
    found_in: list[str]
    #: The text and its covered stretches, if they were asked for.
    text: str = field(default="", repr=False)
    matches: Sequence[Match] = field(default=(), repr=False)

    def as_dict(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in column_names(Overlap)}


@dataclass
class OverlapSummary(Displayed):
    """The overlap of a whole benchmark."""

    min_tokens: int
    texts: int = 0
    #: The texts that have a match of at least `min_tokens`, and those that are covered whole.
    with_match: int = 0
    fully_covered: int = 0
    #: The texts that are shorter than `min_tokens` and so cannot be covered, and those of them that occur whole.
    too_short: int = 0
    short_and_found: int = 0
    tokens: int = 0
    covered_tokens: int = 0
    covered_share: float = 0.0
    longest_match: int = 0

    def add(self, overlaps: Iterable[Overlap]) -> None:
        for overlap in overlaps:
            self.texts += 1
            self.with_match += overlap.covered_tokens > 0
            self.fully_covered += overlap.covered_tokens == overlap.tokens > 0
            self.too_short += overlap.tokens < self.min_tokens
            self.short_and_found += 0 < overlap.longest_match == overlap.tokens < self.min_tokens
            self.tokens += overlap.tokens
            self.covered_tokens += overlap.covered_tokens
            self.longest_match = max(self.longest_match, overlap.longest_match)
        self.covered_share = self.covered_tokens / max(self.tokens, 1)

    def __str__(self) -> str:
        words = (
            f"Texts with a match of {self.min_tokens} tokens or more: {self.with_match:,} of {self.texts:,}"
            f" ({self.with_match / max(self.texts, 1):.1%}). Covered whole: {self.fully_covered:,}."
            f" Tokens covered: {self.covered_tokens:,} of {self.tokens:,} ({self.covered_share:.1%})."
        )
        if self.too_short:
            words += (
                f" Texts too short to be covered: {self.too_short:,}, of which {self.short_and_found:,} occur whole."
            )
        return words


@dataclass(frozen=True)
class Overlaps(Rows[Overlap]):
    """A sequence of one `Overlap` for each text, with their `summary`."""

    ROW = Overlap
    summary: OverlapSummary


def find_overlaps(
    index: StoredIndex, phrases: Phrases, names: list[str], texts: list[str], min_tokens: int, with_matches: bool
) -> list[Overlap]:
    """Return the overlap of each text of a batch. `with_matches` adds the text itself and its covered stretches."""
    ids, offsets = phrases.encode(texts)
    longest = longest_matches(index, ids, offsets)
    matched = np.flatnonzero(longest >= min_tokens)
    windows = matching_windows(index, ids, offsets[matched], offsets[matched + 1], min_tokens)

    # Windows of two texts share no token, so a stretch never runs from one text into the next.
    opens_stretch = np.diff(windows, prepend=-min_tokens) >= min_tokens
    starts, stops = windows[opens_stretch], windows[np.roll(opens_stretch, -1)] + min_tokens
    stretch_of_window = np.cumsum(opens_stretch) - 1
    text_of_stretch = np.searchsorted(offsets, starts, side="right") - 1
    covered = np.bincount(text_of_stretch, stops - starts, len(texts)).astype(np.int64)

    stretches, documents, held = _held_windows(index, ids, windows, min_tokens, stretch_of_window)
    found_in = _ranked_names(index, text_of_stretch[stretches], documents, held)
    matches: dict[int, list[Match]] = {}
    if with_matches:
        holders = _ranked_names(index, stretches, documents, held)
        for number, own in groupby(range(len(starts)), text_of_stretch.item):
            places = index.folding.places(texts[number], phrases.spell(texts[number]))
            matches[number] = [
                _match(places, starts[k] - offsets[number], stops[k] - starts[k], holders[k]) for k in own
            ]

    figures = zip(names, np.diff(offsets).tolist(), longest.tolist(), covered.tolist(), strict=True)
    return [
        Overlap(
            source=name,
            tokens=tokens,
            longest_match=longest_match,
            covered_tokens=covered_tokens,
            covered_share=covered_tokens / max(tokens, 1),
            found_in=found_in.get(number, []),
            text=texts[number] if with_matches else "",
            matches=matches.get(number, ()),
        )
        for number, (name, tokens, longest_match, covered_tokens) in enumerate(figures)
    ]


def _held_windows(
    index: StoredIndex, ids: Ids, windows: Numbers, size: int, stretch_of_window: Numbers
) -> tuple[Numbers, Numbers, Numbers]:
    """Return three columns: a stretch, a document, and how many of the stretch's windows the document holds.

    A pair may have several rows, whose counts add up.
    """
    pairs, counts = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    step = max(_SEARCHES_AT_ONCE // index.shard_count, 1)
    for first in range(0, len(windows), step):
        for numbers, documents in _holders_of_windows(index, ids, windows[first : first + step], size):
            keys = stretch_of_window[first + numbers] * index.documents + documents
            found, times = np.unique(keys, return_counts=True)
            pairs.append(found)
            counts.append(times)
    return *np.divmod(np.concatenate(pairs), index.documents), np.concatenate(counts)


def _holders_of_windows(index: StoredIndex, ids: Ids, windows: Numbers, size: int) -> Iterator[tuple[Numbers, Numbers]]:
    """Yield, in portions, two arrays: an index into `windows`, and a document that holds that window.

    Each window gets at most its first `MOST_DOCUMENTS` documents.
    """
    lows, highs = ranks_of(index, ids, windows, windows + size)
    # Go through equal windows' occurrences once, however repetitive the text. Every window occurs, and all shards
    # sort alike, so different windows have different sums of ranks.
    _, distinct, phrase_of_window = np.unique(lows.sum(axis=1), return_index=True, return_inverse=True)
    phrases, documents = index.holders(Ranks(lows[distinct], highs[distinct]))
    edges = np.searchsorted(phrases, np.arange(len(distinct) + 1))
    starts, stops = edges[:-1], np.minimum(edges[1:], edges[:-1] + MOST_DOCUMENTS)
    for numbers, holders in expand_ranges(starts[phrase_of_window], stops[phrase_of_window]):
        yield numbers, documents[holders]


def _ranked_names(index: StoredIndex, owners: Numbers, documents: Numbers, held: Numbers) -> dict[int, list[str]]:
    """Return the names of the documents for each owner, which is a text or a stretch.

    The document that holds most of its windows comes first, and ties are in the corpus's order.
    """
    pairs, inverse = np.unique(owners * index.documents + documents, return_inverse=True)
    owners, documents = np.divmod(pairs, index.documents)
    order = np.argsort(-np.bincount(inverse, held), kind="stable")
    name_of = cache(index.document_name)
    names: dict[int, list[str]] = {}
    for owner, document in zip(owners[order].tolist(), documents[order].tolist(), strict=True):
        names.setdefault(owner, []).append(name_of(document))
    return names


def _match(places: list[tuple[int, int]], first: int, tokens: int, found_in: list[str]) -> Match:
    """Return the match of `tokens` tokens from token number `first`, given each token's range of characters."""
    return Match(places[first][0], places[first + tokens - 1][1], int(tokens), found_in)
