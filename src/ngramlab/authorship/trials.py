"""Trial models: each is fitted without some of the known passages, and then scores them at several lengths.

A fold lacks a run of every writer's works, and shows how a new work by a known writer is scored. A stranger trial
lacks some writers altogether, and shows how a stranger's is.
"""

import math
from dataclasses import dataclass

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


def run_trials(scorers: list[str], texts: Views, passages: Passages, candidates: int) -> Trials:
    """Fit these scorers for every trial, and then on everything."""
    rows, sample = passages.merged(MAX_ROWS), passages.sample(CALIBRATION_PASSAGES)
    lengths = _lengths(int(np.median(np.diff(passages.bounds)[sample])))
    writers = int(passages.codes.max()) + 1
    folds, groups = np.unique(passages.fold[sample]), _stranger_groups(candidates, writers)
    # A stranger trial has a fold's amount of text, so that its scores are on the scale of the folds'.
    kept = [rows.fold != fold for fold in folds]
    kept += [(rows.fold != folds[0]) & ~np.isin(rows.codes, group) for group in groups]
    tested = [sample[passages.fold[sample] == fold] for fold in folds]
    tested += [sample[np.isin(passages.codes[sample], group)] for group in groups]

    subsets = [Subset.of(np.flatnonzero(own), rows.codes) for own in [*kept, np.ones(len(rows.codes), bool)]]
    tests = [_excerpts(texts, passages, numbers, lengths) for numbers in tested]
    final, scores = _fit_and_score(scorers, texts.cut(rows.bounds), subsets, tests)

    sample = np.concatenate(tested[: len(folds)])
    members, strangers = [], []
    for level in range(len(lengths)):
        at_length = [own.take(np.arange(len(t)) + level * len(t)) for own, t in zip(scores, tested, strict=True)]
        members.append(joined(at_length[: len(folds)]))
        if groups:
            neutral = members[-1].writer_means(passages.codes[sample]).mean(axis=0)
            pairs = zip(at_length[len(folds) :], groups, strict=True)
            strangers.append(joined([own.widened(np.delete(np.arange(writers), out), neutral) for own, out in pairs]))
    return Trials(lengths, sample, members, strangers, final)


def _fit_and_score(
    scorers: list[str], training: Views, subsets: list[Subset], tests: list[Views]
) -> tuple[dict[str, Scorer], list[Scores]]:
    """Return the scorers of the last subset, and how those of each other subset score its test."""

    def fit(name: str) -> tuple[Scorer, list[Array]]:
        fits, scores = scorer_class(name).fit(training, subsets), []
        for test in tests:
            scores.append(next(fits).score(test))
            advance(1)
        final = next(fits)
        advance(1)
        return final, scores

    with progress.task("Training", len(scorers) * len(subsets)) as advance:
        # The SVM fills the cores and the memory alone. The others run side by side.
        fitted = {name: fit(name) for name in scorers if name == "svm"}
        others = [name for name in scorers if name != "svm"]
        fitted |= zip(others, thread_map(fit, others), strict=True)
    scores = [Scores.of({name: fitted[name][1][k] for name in scorers}, test.sizes) for k, test in enumerate(tests)]
    return {name: fitted[name][0] for name in scorers}, scores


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
