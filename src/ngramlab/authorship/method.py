"""What every method of attribution offers, and the evidence that it gives for an answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol, Self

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


class Method(Protocol):
    """`prepare` settles how text is read, once. `fit` then learns from some passages, and returns a new object."""

    @classmethod
    def prepare(cls, passages: Views) -> tuple[Self, Any]:
        """Return an unfitted method, and the passages in the form that `fit` takes."""

    def fit(self, data: Any, rows: Array, codes: Array, sizes: Array) -> Self:
        """Learn from those rows of `data`, whose authors are `codes` and whose lengths are `sizes`."""

    def score(self, passages: Views) -> Array:
        """Return a row a passage and a column an author, higher for a better match and comparable across lengths.

        A method may add columns of its own after those.
        """

    def explain(self, passages: Views, edges: Array, pairs: Array) -> Iterator[list[Evidence]]:
        """For text i, the passages from `edges[i]` up to `edges[i + 1]`, weigh the two authors `pairs[i]`."""

    def save(self, writer: Writer, prefix: str) -> None: ...

    @classmethod
    def load(cls, store: Store, prefix: str, authors: int) -> Self: ...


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
