"""Trial models: each is fitted without some of the known passages, and then scores them at several lengths.

A fold lacks a run of every writer's works, and shows how a new work by a known writer is scored. A stranger trial
lacks some writers altogether, and shows how a stranger's work is scored.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ngramlab.authorship.judging.scores import Scores, joined
from ngramlab.authorship.learnt import scorer_class
from ngramlab.authorship.methods.method import Scorer, Subset
from ngramlab.authorship.passages import Passages
from ngramlab.authorship.views import Views
from ngramlab.estimators.checks import Array
from ngramlab.runtime import progress
from ngramlab.runtime.threads import thread_map

#: The SVM holds 72 kB of z-scores a row, so beyond this many, neighbouring passages are joined.
MAX_ROWS = 10_000
CALIBRATION_PASSAGES = 1500
#: Each length that is calibrated is this many times the one before, and the shortest has at least this many tokens.
_LENGTH_STEP, _SHORTEST_LENGTH = 4, 8
#: A stranger trial leaves out a quarter of the writers. Trials are added until this many writers have been strangers.
_ENOUGH_STRANGERS, _MOST_STRANGER_TRIALS = 4, 3


@dataclass(frozen=True)
class Trials:
    """What the trial models gave, with an item for each of `lengths`, and the scorers of all the passages."""

    lengths: list[int]
    #: The numbers of the held-out passages, in the order of the rows of `members`.
    sample: Array
    members: list[Scores]
    #: Empty if there are too few writers to leave one out.
    strangers: list[Scores]
    scorers: dict[str, Scorer]


class _Fitted(NamedTuple):
    """One kind of scorer: fitted on everything, and the scores that it gave in each trial."""

    final: Scorer
    scores: list[Array]


def run_trials(scorers: list[str], texts: Views, passages: Passages, candidates: int) -> Trials:
    """Fit these scorers for every trial, and then on everything."""
    training, sample = passages.merged(MAX_ROWS), passages.sample(CALIBRATION_PASSAGES)
    lengths = _lengths(int(np.median(np.diff(passages.bounds)[sample])))
    writers = int(passages.codes.max()) + 1
    folds, groups = np.unique(passages.fold[sample]), _stranger_groups(candidates, writers)

    # What each trial trains on and is tested on: the folds come first, and then the groups of strangers.
    kept = [training.fold != fold for fold in folds]
    tested = [sample[passages.fold[sample] == fold] for fold in folds]
    for group in groups:
        # A stranger trial has a fold's amount of text, so that its scores are on the scale of the folds'.
        kept.append((training.fold != folds[0]) & ~np.isin(training.codes, group))
        tested.append(sample[np.isin(passages.codes[sample], group)])
    everything = np.ones(len(training.codes), bool)
    subsets = [Subset.of(np.flatnonzero(is_kept), training.codes) for is_kept in [*kept, everything]]
    tests = [_excerpts(texts, passages, numbers, lengths) for numbers in tested]
    final, scores = _fit_and_score(scorers, texts.cut(training.bounds), subsets, tests)

    held_out = np.concatenate(tested[: len(folds)])
    members, strangers = [], []
    for place in range(len(lengths)):
        at_length = [trial.take(np.arange(len(trial.relative)).reshape(len(lengths), -1)[place]) for trial in scores]
        members.append(joined(at_length[: len(folds)]))
        if groups:
            neutral = members[-1].writer_means(passages.codes[held_out]).mean(axis=0)
            widened = [
                trial.widened(np.delete(np.arange(writers), group), neutral)
                for trial, group in zip(at_length[len(folds) :], groups, strict=True)
            ]
            strangers.append(joined(widened))
    return Trials(lengths=lengths, sample=held_out, members=members, strangers=strangers, scorers=final)


def _fit_and_score(
    scorers: list[str], training: Views, subsets: list[Subset], tests: list[Views]
) -> tuple[dict[str, Scorer], list[Scores]]:
    """Fit the scorers on every subset. Return those of the last, and the scores that subset k's give `tests[k]`."""

    def fit(name: str) -> _Fitted:
        fits, scores = scorer_class(name).fit(training, subsets), []
        for test in tests:
            scores.append(next(fits).score(test))
            advance(1)
        final = next(fits)
        advance(1)
        return _Fitted(final, scores)

    with progress.task("Training", len(scorers) * len(subsets)) as advance:
        # The SVM fills the cores and the memory alone. The others run side by side.
        fitted = {name: fit(name) for name in scorers if name == "svm"}
        others = [name for name in scorers if name != "svm"]
        fitted |= zip(others, thread_map(fit, others), strict=True)
    scores = [Scores.of({name: fitted[name].scores[k] for name in scorers}, test.sizes) for k, test in enumerate(tests)]
    return {name: fitted[name].final for name in scorers}, scores


def _stranger_groups(candidates: int, writers: int) -> list[Array]:
    """Return the writers that each stranger trial leaves out: of the background, if there is one."""
    if writers < 3:
        return []
    eligible = np.arange(candidates if writers > candidates else 0, writers)
    size = min(max(writers // 4, 1), len(eligible))
    count = min(math.ceil(_ENOUGH_STRANGERS / size), _MOST_STRANGER_TRIALS, len(eligible) // size)
    return np.split(np.random.default_rng(0).permutation(eligible)[: size * count], count)


def _lengths(longest: int) -> list[int]:
    """Return the lengths to calibrate at, in rising order."""
    lengths = [longest]
    while lengths[0] // _LENGTH_STEP >= _SHORTEST_LENGTH:
        lengths.insert(0, lengths[0] // _LENGTH_STEP)
    return lengths


def _excerpts(texts: Views, passages: Passages, numbers: Array, lengths: list[int]) -> Views:
    """Return the middles of these passages at the shortest length, then at the next, and lastly the whole passages."""
    sizes = np.diff(passages.bounds)[numbers]
    cut = np.array([*(np.minimum(sizes, length) for length in lengths[:-1]), sizes])
    starts = passages.bounds[numbers] + (sizes - cut) // 2
    return texts.spans(starts.ravel(), (starts + cut).ravel())
