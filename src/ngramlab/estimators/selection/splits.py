"""The one way to split data: deal rows, or whole groups of rows, into parts of given shares.

Train, validation and test sets are three unequal parts, and k folds are k equal ones. Given labels, every class is
spread over the parts by the same shares. Given groups, each group stays in one part.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, Matrix, check_count, check_labels, check_number, encode


def split(
    rows: int,
    shares: Sequence[float] = (0.8, 0.2),
    *,
    labels: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    seed: int = 0,
) -> list[Array]:
    """Return the sorted row numbers of each part: `train, validation, test = split(n, (0.6, 0.2, 0.2))`."""
    part = _deal(rows, shares, labels, groups, seed)
    return [np.flatnonzero(part == p) for p in range(len(shares))]


def k_fold(
    rows: int, folds: int = 5, *, labels: ArrayLike | None = None, groups: ArrayLike | None = None, seed: int = 0
) -> list[tuple[Array, Array]]:
    """Return the training and the held-out row numbers of each fold. Every row is held out once."""
    part = _deal(rows, [1] * check_count("folds", folds, 2), labels, groups, seed)
    return [(np.flatnonzero(part != p), np.flatnonzero(part == p)) for p in range(folds)]


@dataclass(frozen=True)
class KFold:
    """`k_fold` as an object, for scikit-learn's `cv` arguments."""

    folds: int = 5
    stratify: bool = False
    seed: int = 0

    def split(
        self, X: Matrix, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Array, Array]]:
        labels = check_labels(y) if self.stratify else None
        return iter(k_fold(np.shape(X)[0], self.folds, labels=labels, groups=groups, seed=self.seed))

    def get_n_splits(self, X: Matrix = None, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> int:
        return self.folds


def _deal(rows: int, shares: Sequence[float], labels: ArrayLike | None, groups: ArrayLike | None, seed: int) -> Array:
    """Return each row's part. No part is empty."""
    share = np.array([check_number("A share", value, above=True) for value in shares])
    if len(share) < 2:
        raise UsageError(f"shares is {shares!r}. Give two shares or more, such as (0.8, 0.2).")
    rows = check_count("rows", rows, 0)
    label = np.zeros(rows, int) if labels is None else _codes(labels, rows, "labels")
    group = None if groups is None else _codes(groups, rows, "groups")
    units, unit = (rows, "rows") if group is None else (group.max() + 1, "groups")
    if units < len(share):
        raise InputError(f"{units} {unit} cannot fill {len(share)} parts. Give more {unit} or ask for fewer parts.")
    random = np.random.default_rng(check_count("seed", seed, 0))
    share = share / share.sum()
    return _deal_rows(label, share, random) if group is None else _deal_groups(label, group, share, random)


def _deal_rows(label: Array, share: Array, random: np.random.Generator) -> Array:
    """Line the rows up by class, and let the parts take turns at evenly spaced intervals."""
    sizes = np.diff(np.round(np.cumsum(share) * len(label)).astype(int), prepend=0)
    for empty in np.flatnonzero(sizes == 0):
        sizes[sizes.argmax()] -= 1
        sizes[empty] = 1
    if np.ptp(share) == 0:
        turns = np.arange(len(label)) % len(share)
    else:
        times = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
        turns = np.repeat(np.arange(len(share)), sizes)[np.argsort(times, kind="stable")]
    shuffled = random.permutation(len(label))
    part = np.empty(len(label), int)
    narrow = label.astype(np.min_scalar_type(label.max()))  # numpy has a radix sort for up to 16 bits.
    part[shuffled[np.argsort(narrow[shuffled], kind="stable")]] = turns
    return part


def _deal_groups(label: Array, group: Array, share: Array, random: np.random.Generator) -> Array:
    """Give each group, largest first, to the part that is furthest behind in the group's commonest class."""
    sizes, commonest = np.bincount(group), _commonest_labels(label, group)
    shuffled = random.permutation(len(sizes))
    order = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    shares = share.tolist()
    rows_of_class = [[0] * len(shares) for _ in range(label.max() + 1)]
    rows_in_all = [0] * len(shares)
    part = np.empty(len(sizes), int)
    for g, size, c in zip(order.tolist(), sizes[order].tolist(), commonest[order].tolist(), strict=True):
        # How full each part would be halfway through the group: in its class and then, to break a tie, in all.
        fullness = [
            ((own + size / 2) / s, every / s)
            for own, every, s in zip(rows_of_class[c], rows_in_all, shares, strict=True)
        ]
        part[g] = best = fullness.index(min(fullness))
        rows_of_class[c][best] += size
        rows_in_all[best] += size
    for empty in np.flatnonzero(np.array(rows_in_all) == 0):
        groups_of_fullest = order[part[order] == np.bincount(part).argmax()]
        part[groups_of_fullest[-1]] = empty
    return part[group]


def _commonest_labels(label: Array, group: Array) -> Array:
    """Return each group's commonest label."""
    classes = label.max() + 1
    pairs, counts = np.unique(group * classes + label, return_counts=True)
    groups, labels = np.divmod(pairs, classes)
    last_of_group = np.cumsum(np.bincount(groups)) - 1
    return labels[np.lexsort((counts, groups))][last_of_group]


def _codes(values: ArrayLike, rows: int, name: str) -> Array:
    return encode(check_labels(values, rows, name))[1]
