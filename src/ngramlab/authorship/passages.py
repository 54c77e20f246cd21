"""Cutting known works into passages of about one length, and dealing them into folds that keep each work whole."""

import math
from dataclasses import dataclass

import numpy as np

from ngramlab.estimators.checks import Array
from ngramlab.estimators.selection.splits import k_fold

#: A passage has about a thousand words, or fewer if the median author would then have under a dozen passages.
PASSAGE_TOKENS = 1200
#: In tokens.
_SHORTEST_PASSAGE = 60
_PASSAGES_AN_AUTHOR = 12
_MOST_FOLDS = 3
_FEWEST_SAMPLED_AN_AUTHOR = 3


@dataclass(frozen=True)
class Passages:
    """Passage i runs from `bounds[i]` to `bounds[i + 1]`, is by author `codes[i]`, and is held out in `fold[i]`."""

    length: int
    bounds: Array
    codes: Array
    fold: Array

    @classmethod
    def of(cls, offsets: Array, codes: Array, work: Array) -> "Passages":
        """Cut documents that are in order of author and work. Document i starts at the token `offsets[i]`."""
        sizes = np.diff(offsets)
        median_tokens = np.median(np.bincount(codes, sizes))
        length = int(np.clip(median_tokens / _PASSAGES_AN_AUTHOR, _SHORTEST_PASSAGE, PASSAGE_TOKENS))
        works = count_works(codes, work)
        folds = 2 if np.median(works) == 2 else _MOST_FOLDS

        parts = passage_counts(sizes, length)
        is_only_document = np.bincount(codes)[codes] == 1
        parts[is_only_document] = np.maximum(parts[is_only_document], folds)
        bounds, document = divide(offsets, parts)

        authors = codes[document]
        # Whole works are held out. An author's only work has to be split, so there each passage stands alone.
        begins_unit = _differs_from_previous(work[document]) | (works[authors] == 1)
        return cls(length, bounds, authors, _deal(authors, np.cumsum(begins_unit), folds))

    def merged(self, most: int) -> "Passages":
        """Return about `most` passages or fewer, by joining neighbours of one author and fold."""
        total = len(self.codes)
        begins_run = _differs_from_previous(self.codes) | _differs_from_previous(self.fold)
        run_edges = np.append(np.flatnonzero(begins_run), total)
        joined = math.ceil(total / most)
        edges, _ = divide(run_edges, passage_counts(np.diff(run_edges), joined))
        firsts = edges[:-1]
        return Passages(self.length, self.bounds[edges], self.codes[firsts], self.fold[firsts])

    def sample(self, most: int) -> Array:
        """Return the numbers of about `most` evenly spaced passages, with an equal allowance for each author."""
        counts = np.bincount(self.codes)
        allowance = max(most // len(counts), _FEWEST_SAMPLED_AN_AUTHOR)
        edges, _ = divide(np.append(0, np.cumsum(counts)), np.minimum(counts, allowance))
        return edges[:-1]


def count_works(codes: Array, work: Array) -> Array:
    """Return each author's number of works, given each document's author and work."""
    _, first_documents = np.unique(work, return_index=True)
    return np.bincount(codes[first_documents])


def passage_counts(sizes: Array, length: int) -> Array:
    """Return into how many passages of about that length each document is cut: one at least."""
    return np.maximum(np.rint(sizes / length), 1).astype(np.int64)


def divide(offsets: Array, parts: Array) -> tuple[Array, Array]:
    """Cut document i into `parts[i]` equal passages. Return their offsets, and the document of each."""
    document = np.repeat(np.arange(len(parts)), parts)
    first_passage = np.cumsum(parts) - parts
    place = np.arange(len(document)) - first_passage[document]
    starts = offsets[document] + np.diff(offsets)[document] * place // parts[document]
    return np.append(starts, offsets[-1]), document


def _deal(authors: Array, unit: Array, folds: int) -> Array:
    """Return each passage's fold. Passages with the same `unit`, which rises, stay together.

    Neighbouring works often share a subject, so a fold holds a consecutive run of each author's units.
    """
    first = unit[np.searchsorted(authors, authors, "left")]
    last = unit[np.searchsorted(authors, authors, "right") - 1]
    run = (unit - first) * folds // (last - first + 1)
    fold = np.empty(len(authors), np.int64)
    for number, (_, held_out) in enumerate(k_fold(len(authors), folds, labels=authors, groups=authors * folds + run)):
        fold[held_out] = number
    return fold


def _differs_from_previous(numbers: Array) -> Array:
    """Mark the start of each run of equal numbers."""
    return np.diff(numbers, prepend=-1) != 0
