"""Keeping the best share of all records. That takes two passes, between which the verdicts wait in files."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ngramlab.lm.filter.judging import VERDICT, Outcome, Verdicts
from ngramlab.runtime.selection import Cutoff, smallest

_VERDICTS_AT_ONCE = 1 << 18


def cutoff_of(verdicts: Callable[[], Iterable[Verdicts]], share: float) -> Cutoff:
    """Return the cutoff that keeps this share of the readable records, or all that passed if those are fewer."""
    readable = passed = 0
    for some in verdicts():
        readable += int(np.count_nonzero(some["outcome"] != Outcome.UNREADABLE))
        passed += int(np.count_nonzero(some["outcome"] == Outcome.KEPT))
    return smallest(lambda: map(_passed_ranks, verdicts()), min(round(share * readable), passed))


def apply_cutoff(verdicts: Verdicts, cutoff: Cutoff) -> Cutoff:
    """Mark as dropped, in place, the records that rank beyond a cutoff. Ties go to the earlier record.

    Return the cutoff for the records that follow, less the ties used here.
    """
    passed = verdicts["outcome"] == Outcome.KEPT
    tied = passed & (verdicts["rank"] == cutoff.value)
    too_late = tied & (np.cumsum(tied) > cutoff.ties)
    verdicts["outcome"][too_late | (passed & (verdicts["rank"] > cutoff.value))] = Outcome.DROPPED
    return Cutoff(cutoff.value, max(cutoff.ties - int(tied.sum()), 0))


def read_verdicts(file: IO[bytes], count: int = _VERDICTS_AT_ONCE) -> Verdicts:
    """Return the next verdicts in a file: `count` of them, or fewer at its end."""
    return np.frombuffer(file.read(count * VERDICT.itemsize), VERDICT).copy()


def all_verdicts(file: IO[bytes]) -> Iterator[Verdicts]:
    """Yield a file's verdicts from its start."""
    file.seek(0)
    while len(verdicts := read_verdicts(file)):
        yield verdicts


def _passed_ranks(verdicts: Verdicts) -> NDArray[np.float64]:
    return verdicts["rank"][verdicts["outcome"] == Outcome.KEPT]
