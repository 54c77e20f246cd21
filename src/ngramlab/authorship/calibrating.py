"""From the trials' scores to a judge, and to its error rates.

A trial model lacks some of each writer's works, so the final model tells the writers apart more sharply than the
trials show. Their scores are first corrected for that by a *gain*: the factor by which a writer's texts stand out more.
"""

from dataclasses import replace

import numpy as np

from ngramlab.authorship.judging.calibration import Calibration
from ngramlab.authorship.judging.error_rates import ErrorRate, measure
from ngramlab.authorship.judging.fit import FitTest
from ngramlab.authorship.judging.judge import Judge, Judgement
from ngramlab.authorship.judging.scores import LengthTrend, Scores
from ngramlab.authorship.settings import LONG_TOKENS, METHODS, SHORT_TOKENS
from ngramlab.authorship.trials import Trials
from ngramlab.estimators.checks import Array

#: A writer's only work is tested against itself, so a new work will stand out less than its passages did.
_ONE_WORK_GAIN = 0.45
#: Otherwise the gain is the ratio of the final model's works to a fold's, to this power.
_MORE_WORKS_POWER = 0.55
#: Where the true writers lead by this many deviations, the gain's excess over 1 is halved.
_CLEAR_LEAD = 8
#: However long an only work is, its passages count as no more than this many independent trials.
_ONE_WORK_TRIALS = 10


def fit_judge(
    method: str, trials: Trials, codes: Array, work_counts: Array, folds: int, candidates: int
) -> tuple[Judge, Trials]:
    """Return the judge, and the trials with the scores that the final model is expected to give such texts.

    `codes` are the writers of the held-out passages, and `work_counts` each writer's number of works.
    """
    trend = LengthTrend.fit(trials.members)
    has_several = work_counts > 1
    one_work_gains = np.where(has_several, 1, _ONE_WORK_GAIN)
    own_folds = np.clip(work_counts, 2, folds)
    typical_works = float(np.median(work_counts))
    independent = _independent_trials(codes, has_several)

    calibrations, fit_tests, members, strangers = [], [], [], []
    for place, (length, held_out) in enumerate(zip(trials.lengths, trials.members, strict=True)):
        detrended = trend.removed_from(held_out)
        calibration = Calibration.fit(_scorer_weights(method, length), detrended, codes, one_work_gains)
        calibrations.append(calibration)

        lead = calibration.lead(detrended, codes)
        expected = held_out.amplified(codes, np.where(has_several, _gain(own_folds, lead), one_work_gains))
        members.append(expected)
        fit_tests.append(FitTest.fit(calibration, trend.removed_from(expected), codes, typical_works, independent))
        if trials.strangers:  # The final model finds more in strangers' texts too.
            neutral = held_out.writer_means(codes).mean(axis=0)
            strangers.append(trials.strangers[place].stretched(neutral, float(_gain(np.array(folds), lead))))

    judge = Judge(
        scorers=list(METHODS[method]),
        candidates=candidates,
        lengths=trials.lengths,
        trend=trend,
        calibrations=calibrations,
        fit_tests=fit_tests,
        passages=len(codes),
        trials=independent,
    )
    if method == "likelihood" and has_several.all():
        # The folds' language models had only part of the text, and noise falls with the root of its amount.
        judge = judge.sharpened((folds / (folds - 1)) ** 0.5)
    return judge, replace(trials, members=members, strangers=strangers)


def error_rates(judge: Judge, trials: Trials, codes: Array) -> list[ErrorRate]:
    """Judge the candidates' held-out texts, and strangers', at each length, and count the wrong verdicts."""

    def weigh(scores: Scores, length: int) -> Judgement:
        return judge.weigh(scores, np.full(len(scores.relative), length))

    by_candidates = np.flatnonzero(codes < judge.candidates)
    rates = []
    for place, length in enumerate(trials.lengths):
        members = weigh(trials.members[place].take(by_candidates), length)
        strangers = weigh(trials.strangers[place], length) if trials.strangers else None
        rates += measure(length, members, codes[by_candidates], strangers)
    return rates


def _independent_trials(codes: Array, has_several: Array) -> int:
    """Count the held-out passages, but at most `_ONE_WORK_TRIALS` for each writer who has only one work."""
    passages = np.bincount(codes)
    return int(np.where(has_several, passages, np.minimum(passages, _ONE_WORK_TRIALS)).sum())


def _gain(folds: Array, lead: float) -> Array:
    """Return how much more a new work stands out under the final model than under a trial model, given the `folds`.

    More works average out the quirks of each, which helps little where the writers are far apart already.
    """
    most = (folds / (folds - 1)) ** _MORE_WORKS_POWER
    return 1 + (most - 1) / (1 + (lead / _CLEAR_LEAD) ** 2)


def _scorer_weights(method: str, tokens: int) -> list[float]:
    """Return each scorer's share of the verdict on a text of that length."""
    ends = np.log([SHORT_TOKENS, LONG_TOKENS])
    return [float(np.interp(np.log(tokens), ends, share)) for share in METHODS[method].values()]
