"""What a classifier is to learn: which documents have each label."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ngramlab.documents.labels import numbered
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array

MAX_LABELS = 5000


@dataclass(frozen=True)
class Targets:
    """The documents `members[k]` have the label `labels[k]`.

    Document i is of the class `codes[i]`, which folds spread evenly. That is its label or, if documents may have
    `several`, its rarest label. Those with none are a class too.
    """

    labels: list[str]
    members: list[Array]
    codes: Array
    several: bool

    @classmethod
    def of(cls, given: Sequence[str] | Sequence[tuple[str, ...]]) -> "Targets":
        """Number the labels of documents, which have one each or a tuple each. Refuse too few labels, or too many."""
        tuples = as_tuples(given)
        labels, label_codes = numbered(list(chain.from_iterable(tuples)))
        if len(labels) < 2:
            cause = f"Every document with text has the label {labels[0]!r}" if labels else "Every document is empty"
            raise InputError(f"{cause}. Give texts of two labels or more.")
        if len(labels) > MAX_LABELS:
            raise InputError(
                f"There are {len(labels):,} labels, over the limit of {MAX_LABELS:,}. Check --label-column."
            )
        documents = np.repeat(np.arange(len(tuples)), list(map(len, tuples)))
        sizes = np.bincount(label_codes)
        members = np.split(documents[np.argsort(label_codes, kind="stable")], np.cumsum(sizes)[:-1])
        codes = np.full(len(tuples), len(labels))
        for k in np.argsort(-sizes, kind="stable"):  # The rarest label is written last.
            codes[members[k]] = k
        return cls(labels, members, codes, several=isinstance(given[0], tuple))

    @property
    def sizes(self) -> list[int]:
        """Each label's number of documents."""
        return [len(rows) for rows in self.members]

    def has_label(self, documents: Array) -> Array:
        """Return a row for each of these documents, which says for each label whether the document has it."""
        row_of = np.full(len(self.codes), len(documents))
        row_of[documents] = np.arange(len(documents))
        table = np.zeros((len(documents) + 1, len(self.labels)), bool)  # The last row takes the other documents.
        for k, rows in enumerate(self.members):
            table[row_of[rows], k] = True
        return table[:-1]


def as_tuples(given: Sequence[str] | Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Return each document's labels as a tuple."""
    return [labels if isinstance(labels, tuple) else (labels,) for labels in given]
