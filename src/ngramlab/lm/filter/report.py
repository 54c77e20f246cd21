"""What a filter kept and dropped."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ngramlab.display import Displayed
from ngramlab.lm.filter.judging import Outcome, Verdicts

#: The histograms' bins, in bits a token.
BIN_EDGES = np.arange(-32, 64.01, 1 / 16)


@dataclass(frozen=True)
class FilterReport(Displayed):
    kept: int
    dropped: int
    unreadable: int
    #: How many of the dropped were empty or mostly unknown tokens.
    hopeless: int
    #: How many of the dropped mostly repeat themselves.
    repetitive: int
    #: Whether records were ranked by their difference from a general model, and not by their own cross-entropy.
    contrasted: bool
    kept_histogram: NDArray[np.int64]
    dropped_histogram: NDArray[np.int64]


@dataclass
class Tally:
    """The number of records with each `Outcome`, in each bin of rank. The outer bins take all beyond them."""

    counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros((len(Outcome), len(BIN_EDGES) - 1), np.int64))

    def add(self, verdicts: Verdicts) -> None:
        bins = np.searchsorted(BIN_EDGES[1:-1], verdicts["rank"], side="right")
        np.add.at(self.counts, (verdicts["outcome"], bins), 1)

    def report(self, contrasted: bool) -> FilterReport:
        kept, dropped, hopeless, repetitive, unreadable = self.counts.sum(axis=1).tolist()
        return FilterReport(
            kept=kept,
            dropped=dropped + hopeless + repetitive,
            unreadable=unreadable,
            hopeless=hopeless,
            repetitive=repetitive,
            contrasted=contrasted,
            kept_histogram=self.counts[Outcome.KEPT],
            dropped_histogram=self.counts[Outcome.DROPPED] + self.counts[Outcome.REPETITIVE],
        )
