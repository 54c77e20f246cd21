"""What every method of attribution offers, and the evidence that it gives for an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from ngramlab.authorship.views import Views
from ngramlab.estimators.checks import Array
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer

FOR, AGAINST = 10, 4


@dataclass(frozen=True)
class Evidence:
    """An n-gram that favours the likeliest author over the next or, if `weight` is negative, the other way round.

    `weight` is relative to the heaviest, at 1 or -1. Rates are occurrences in a thousand tokens.
    """

    ngram: str
    #: "words", or "pattern", in which rarer words are masked.
    kind: str
    weight: float
    count: int
    rate: float
    author_rate: float
    rival_rate: float


class Scorer(Protocol):
    @classmethod
    def fit(cls, passages: Views, codes: Array, subsets: Sequence[Array]) -> Iterator[Self]:
        """Yield a scorer for each subset of the passages' numbers. The passages are in order of their authors, `codes`.

        They are read once for all the subsets. Only a scorer of all the passages need explain itself or be saved.
        """

    def score(self, passages: Views) -> Array:
        """Return a row a passage and a column an author, higher for a better match and comparable across lengths.

        A scorer may add columns of its own after those.
        """

    def save(self, writer: Writer, prefix: str) -> None: ...

    @classmethod
    def load(cls, store: Store, prefix: str, authors: int) -> Self: ...


class Explainer(Scorer, Protocol):
    def explain(self, passages: Views, edges: Array, pairs: Array) -> Iterator[list[Evidence]]:
        """For text i, the passages from `edges[i]` up to `edges[i + 1]`, weigh the two authors `pairs[i]`."""


def heaviest(weights: Array) -> tuple[Array, Array]:
    """Return the places of the weights that count most for and against, in falling order, and their relative sizes."""
    ends = np.arange(len(weights))
    if len(weights) > FOR + AGAINST:
        ordered = np.sort(weights)
        ends = np.flatnonzero((weights >= max(ordered[-FOR], 1e-30)) | (weights <= min(ordered[AGAINST - 1], -1e-30)))
    ends = ends[np.argsort(-weights[ends], kind="stable")]
    places = np.concatenate((ends[weights[ends] > 0][:FOR], ends[weights[ends] < 0][-AGAINST:]))
    return places, weights[places] / max(np.abs(weights[places]).max(initial=0), 1e-30)


def read_floats(store: Store, name: str, *shape: int) -> Array:
    """Return a stored array, checked to be finite and of that shape."""
    with store.verifying():
        values = store.read(name, dtype=np.float32).reshape(shape)
        if not np.isfinite(values).all():
            raise ValueError(f"{name} is not finite")
    return values
