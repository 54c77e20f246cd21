"""What every method of attribution offers, and the evidence that it gives for an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from ngramlab.authorship.views import Views
from ngramlab.estimators.checks import Array
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer

#: How many n-grams are shown for an answer, and how many against it.
MOST_FOR, MOST_AGAINST = 10, 4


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


class Subset(NamedTuple):
    """The numbers of some passages, and their authors, numbered from 0 without gaps."""

    rows: Array
    codes: Array

    @classmethod
    def of(cls, rows: Array, codes: Array) -> "Subset":
        """Take these rows of passages whose authors are `codes`."""
        return cls(rows, np.unique(codes[rows], return_inverse=True)[1])


class Scorer(Protocol):
    """Rates passages against each author. A method, such as "combined", is a weighted set of scorers."""

    @classmethod
    def fit(cls, passages: Views, subsets: Sequence[Subset]) -> Iterator[Self]:
        """Yield a scorer for each subset of the passages, which are in order of author.

        The last subset holds them all, and only its scorer need explain itself or be saved.
        """

    def score(self, passages: Views) -> Array:
        """Return a row a passage and a column an author, higher for a better match and comparable across lengths.

        A scorer may add columns of its own after those.
        """

    def save(self, writer: Writer, prefix: str) -> None: ...

    @classmethod
    def load(cls, store: Store, prefix: str, authors: int) -> Self: ...


@runtime_checkable
class Explainer(Scorer, Protocol):
    """A scorer that can give evidence, as the first of each method must."""

    def explain(self, passages: Views, edges: Array, pairs: Array) -> Iterator[list[Evidence]]:
        """For text i, the passages from `edges[i]` up to `edges[i + 1]`, weigh the two authors `pairs[i]`."""


def heaviest(weights: Array) -> tuple[Array, Array]:
    """Return the indices of the `MOST_FOR` most positive and `MOST_AGAINST` most negative weights, in falling order.

    Also return those weights, divided by the largest absolute value among them.
    """
    favouring = _largest_positive(weights, MOST_FOR)
    opposing = _largest_positive(-weights, MOST_AGAINST)
    places = np.concatenate((favouring, opposing[::-1]))
    return places, weights[places] / np.abs(weights[places]).max(initial=1e-30)


def _largest_positive(values: Array, most: int) -> Array:
    """Return the places of the largest values above zero, in falling order. Only those few are sorted."""
    least = np.partition(values, -most)[-most] if len(values) > most else 0
    places = np.flatnonzero((values > 0) & (values >= least))
    return places[np.argsort(-values[places], kind="stable")[:most]]


def read_floats(store: Store, name: str, *shape: int) -> Array:
    """Return a stored array, checked to be finite and of that shape."""
    with store.verifying():
        values = store.read(name, dtype=np.float32).reshape(shape)
        if not np.isfinite(values).all():
            raise ValueError(f"{name} is not finite")
    return values
