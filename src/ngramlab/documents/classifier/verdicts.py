"""A classifier's answers: one for each text, or a batch of them as the columns of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ngramlab.estimators.checks import Array

#: What stands between several labels in a cell of a table.
LABEL_SEPARATOR = ";"


@dataclass  # Not frozen: that would cost a fifth of the time of `predict_many` on short texts.
class Verdict:
    """`scores` maps labels to their probabilities, largest first. `label` is the first, or None below a threshold."""

    source: str
    label: str | None
    probability: float
    scores: dict[str, float]

    def as_dict(self) -> dict[str, Any]:
        """Return the verdict as a row of a table. If `scores` has several labels, each gets a column of its own."""
        row = {name: value for name, value in vars(self).items() if name != "scores"}
        if len(self.scores) > 1:
            row |= {f"probability_{label}": self.scores[label] for label in sorted(self.scores)}
        return row


@dataclass
class MultiVerdict(Verdict):
    """The verdict of a model that gives several `labels`, likeliest first. `label` is None if it gives none."""

    labels: list[str]


@dataclass(frozen=True)
class Answers:
    """Row i of `probabilities` is that of the text `sources[i]`, with a column for each of `labels`.

    With several labels a document, `is_given` marks them. Otherwise a text gets its likeliest, if that reaches `least`.
    """

    sources: Sequence[str]
    labels: Array
    probabilities: Array
    is_given: Array | None = None
    least: float = 0.0

    def verdicts(self, top: int = 0) -> Iterator[Verdict]:
        """Yield a verdict for each text, with the scores of its `top` labels, or of all."""
        names, P = self._ranked(top)
        scores = map(dict, map(zip, names.tolist(), P.tolist()))
        fields = (self.sources, self._first_labels(names, P), P[:, 0].tolist(), scores)
        return map(Verdict, *fields) if self.is_given is None else map(MultiVerdict, *fields, self.given_labels())

    def as_columns(self, top: int = 1) -> dict[str, Any]:
        """Return the verdicts as columns, without their sources.

        There is a label and a probability for each of the `top` ranks. 0 gives the first rank, and then every label's
        probability.
        """
        names, P = self._ranked(top or 1)
        columns: dict[str, Any] = {"label": self._first_labels(names, P), "probability": P[:, 0]}
        if self.is_given is not None:
            columns["labels"] = list(map(LABEL_SEPARATOR.join, self.given_labels()))
        for rank in range(1, P.shape[1]):
            columns[f"label_{rank + 1}"] = names[:, rank].tolist()
            columns[f"probability_{rank + 1}"] = P[:, rank]
        if top == 0:
            columns |= {f"probability_{label}": p for label, p in zip(self.labels, self.probabilities.T, strict=True)}
        return columns

    def given_labels(self) -> list[list[str]]:
        """Return the labels that each text is given, likeliest first."""
        if self.is_given is None:
            return [[] if label is None else [label] for label in self._first_labels(*self._ranked(1))]
        rows, columns = np.nonzero(self.is_given)
        order = np.lexsort((-self.probabilities[rows, columns], rows))
        given: list[list[str]] = [[] for _ in self.sources]
        for row, label in zip(rows[order].tolist(), self.labels[columns[order]].tolist(), strict=True):
            given[row].append(label)
        return given

    def _ranked(self, top: int) -> tuple[Array, Array]:
        """Return each row's likeliest labels and their probabilities. A tie goes to the first in sorted order."""
        P = self.probabilities
        ranked = P.argmax(axis=1)[:, None] if top == 1 else np.argsort(-P, axis=1, kind="stable")[:, : top or None]
        return self.labels[ranked], np.take_along_axis(P, ranked, axis=1)

    def _first_labels(self, names: Array, P: Array) -> list[str | None]:
        """Return each text's likeliest label, or None if it is given no label."""
        is_answered = P[:, 0] >= self.least if self.is_given is None else self.is_given.any(axis=1)
        first = names[:, 0].copy()
        first[~is_answered] = None
        return first.tolist()
