"""Holding documents out so that no copy of them stays behind."""

import re
from collections.abc import Sequence

import numpy as np

from ngramlab.documents.copies import copy_groups
from ngramlab.documents.features.encoded import Encoded
from ngramlab.estimators.checks import Array

#: The numbers of the documents to train on, and of those held out.
Fold = tuple[Array, Array]

_LAST_NUMBER = re.compile(r"\d++(?=\D*+$)")
#: Folds are added until `_ENOUGH` documents are held out. A fold of more than `_MOST_HELD_OUT` is thinned.
_ENOUGH, _MOST_HELD_OUT = 1500, 8000
#: A fold is also thinned to this many scores: one for each of its documents and each class.
_MOST_SCORES = 1_500_000
#: Up to this many documents, a sixth is held out at a time. Holding out a third would weaken the model too much.
_FEW_DOCUMENTS = 1000
#: This many near-copies or more, if they are most of their class, follow a template that new documents will too.
_TEMPLATE_DOCUMENTS = 10


def fold_groups(texts: Encoded, codes: Array) -> Array:
    """Return a number for each document. Those that share one are near-copies, and must stay in one fold.

    `codes` are the documents' classes. Among documents that follow a template, only exact copies share a number.
    """
    groups = copy_groups(texts)
    sizes = np.bincount(groups)[groups]
    is_template = (sizes >= _TEMPLATE_DOCUMENTS) & (2 * sizes > np.bincount(codes)[codes])
    if not is_template.any():
        return groups
    return np.where(np.isin(groups, groups[is_template]), copy_groups(texts, overlap=1), groups)


def calibration_folds(codes: Array, groups: Array, sources: Sequence[str]) -> list[Fold]:
    """Cut each class into parts, in order. Hold out the last, then the others until enough documents are held out.

    Neighbouring documents often share a thread or a story. A random split would leave them on both sides, and promise
    more than new documents can keep. A group is never cut, and a class is never held out whole.
    """
    parts = 3 if len(codes) > _FEW_DOCUMENTS else 6
    part_of = np.floor(_places(codes, groups, sources) * parts)
    most = min(_MOST_HELD_OUT, _MOST_SCORES // (codes.max() + 1))
    folds: list[Fold] = []
    for part in (parts - 1, *range(parts - 1)):
        kept = part_of != part
        is_of_emptied_class = (np.bincount(codes, kept) == 0)[codes]
        kept |= np.isin(groups, groups[is_of_emptied_class])
        held = np.flatnonzero(~kept)
        if len(held):
            thinned = held[:: len(held) // most + 1]
            folds.append((np.flatnonzero(kept), thinned))
        if len(held) > most or sum(len(test) for _, test in folds) >= min(_ENOUGH, most):
            break
    return folds


def _places(codes: Array, groups: Array, sources: Sequence[str]) -> Array:
    """Return each document's place in its class, from 0 to 1, in order of source.

    All the documents of a group share the place of the group's first document.
    """
    _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
    keys = [_LAST_NUMBER.sub(lambda number: number[0].zfill(20), source) for source in sources]  # 9 before 10.
    ranked = np.array(sorted(firsts.tolist(), key=keys.__getitem__))
    ranked = ranked[np.argsort(codes[ranked], kind="stable")]
    sizes = np.bincount(codes[ranked])
    rank_in_class = np.arange(len(ranked)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    places = np.empty(len(codes))
    places[ranked] = (rank_in_class + 0.5) / sizes[codes[ranked]]
    return places[firsts[group_of]]
