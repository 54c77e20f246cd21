"""Training: cut the works into passages, run the trials, and learn from them how to judge."""

from dataclasses import replace

import numpy as np

from ngramlab.authorship.judging.calibration import Calibration
from ngramlab.authorship.judging.error_rates import ErrorRate, measure
from ngramlab.authorship.judging.fit import FitTest
from ngramlab.authorship.judging.judge import Judge, Judgement
from ngramlab.authorship.judging.scores import LengthTrend, Scores
from ngramlab.authorship.learnt import Author, HeldOut, KnownWork, Learnt
from ngramlab.authorship.passages import Passages, count_works
from ngramlab.authorship.settings import LONG_TOKENS, METHODS, SHORT_TOKENS
from ngramlab.authorship.trials import Trials, run_trials
from ngramlab.authorship.views import Mask, Views
from ngramlab.authorship.works import MIN_TOKENS, Works, require_enough
from ngramlab.documents.copies import fingerprints
from ngramlab.documents.labels import numbered
from ngramlab.estimators.checks import Array
from ngramlab.runtime.progress import log, some_of
from ngramlab.text.tokens.rules import LATEST_RULES

#: A new work stands out about this much as strongly as a held-out passage of the writer's only work.
_ONE_WORK_GAIN = 0.45
#: A new work stands out more under the final model than under a fold's, by this power of the ratio of their works.
_MORE_WORKS_POWER = 0.55
#: At this lead, in deviations, half of that gain is left.
_CLEAR_LEAD = 8
#: However long an only work is, its passages count as no more than this many independent trials.
_ONE_WORK_TRIALS = 10


def learn(known: Works, method: str, mask: bool, background: Works | None = None) -> Learnt:
    """Train a method on the candidates' works and any background, and calibrate it."""
    given, known = known, known.distinct()
    names, codes = numbered(known.authors)
    candidates = len(names)
    if background:
        background = background.distinct()
        other_names, other_codes = numbered(background.authors)
        names, codes, known = names + other_names, np.append(codes, other_codes + candidates), known + background
    require_enough(names)
    texts = Views.of(known.texts)
    tokens = np.bincount(codes, texts.sizes).astype(int)
    if (rest := _without_small_authors(given, names[:candidates], tokens[:candidates])) is not None:
        return learn(rest, method, mask, background)
    require_enough(names, tokens)

    filled = np.flatnonzero(texts.sizes)
    texts, codes, known = texts.cut(np.unique(texts.written.offsets)), codes[filled], known.take(filled)
    texts.mask = Mask.fit(texts.unmasked, codes, mask)
    passages = Passages.of(texts.written.offsets, codes, known.work)
    trials = run_trials(list(METHODS[method]), texts, passages, candidates)

    work_counts, sampled_codes = count_works(codes, known.work), passages.codes[trials.sample]
    folds = len(np.unique(passages.fold))
    judge, expected = fit_judge(method, trials, sampled_codes, work_counts, folds, candidates)
    works, work_of_document = _list_works(known, texts.sizes)
    document = np.searchsorted(texts.written.offsets, passages.bounds[trials.sample], "right") - 1
    judged = judge.weigh(expected.members[-1], np.full(len(document), judge.lengths[-1]))
    writers = list(map(Author, names, work_counts.tolist(), tokens.tolist()))
    return Learnt(
        method=method,
        authors=writers[:candidates],
        background=writers[candidates:],
        works=works,
        documents=len(given),
        passage_tokens=passages.length,
        token_rules=LATEST_RULES,
        mask=texts.mask,
        scorers=trials.scorers,
        judge=judge,
        error_rates=_error_rates(judge, expected, sampled_codes),
        held_out=HeldOut(work_of_document[document], judged.logits.astype("f4"), judged.listed.astype("f4")),
        fingerprints=fingerprints(texts.unmasked),
    )


def fit_judge(
    method: str, trials: Trials, codes: Array, work_counts: Array, folds: int, candidates: int
) -> tuple[Judge, Trials]:
    """Return the judge, and the trials with the scores that the final model is expected to give such texts."""
    trend, has_several = LengthTrend.fit(trials.members), work_counts > 1
    one_work_gains = np.where(has_several, 1, _ONE_WORK_GAIN)
    passage_counts, typical_works = np.bincount(codes), float(np.median(work_counts))
    count = int(np.where(has_several, passage_counts, np.minimum(passage_counts, _ONE_WORK_TRIALS)).sum())
    calibrations, fit_tests, members, strangers = [], [], [], []
    for level, (length, held_out) in enumerate(zip(trials.lengths, trials.members, strict=True)):
        calibration = Calibration.fit(_weights(method, length), trend.removed_from(held_out), codes, one_work_gains)
        calibrations.append(calibration)
        lead = calibration.lead(trend.removed_from(held_out), codes)
        gains = np.where(has_several, _gain(np.clip(work_counts, 2, folds), lead), one_work_gains)
        members.append(held_out.amplified(codes, gains))
        fit_tests.append(FitTest.fit(calibration, trend.removed_from(members[-1]), codes, typical_works, count))
        if trials.strangers:  # The final model finds more in strangers' texts too.
            neutral = held_out.writer_means(codes).mean(axis=0)
            strangers.append(trials.strangers[level].stretched(neutral, float(_gain(np.array(folds), lead))))

    judge = Judge(
        scorers=list(METHODS[method]),
        candidates=candidates,
        lengths=trials.lengths,
        trend=trend,
        calibrations=calibrations,
        fit_tests=fit_tests,
        passages=len(codes),
        trials=count,
    )
    if method == "likelihood" and has_several.all():
        # The folds' language models had only part of the text, and noise falls with the root of its amount.
        judge = judge.sharpened((folds / (folds - 1)) ** 0.5)
    return judge, replace(trials, members=members, strangers=strangers)


def _without_small_authors(known: Works, names: list[str], tokens: Array) -> Works | None:
    """Leave out authors with too little text to model, as a chat has. None if there are none, or under two others."""
    small = {name for name, size in zip(names, tokens, strict=True) if size < MIN_TOKENS}
    if not small or len(names) - len(small) < 2:
        return None
    log.warning("Left out those with fewer than %s tokens: %s.", MIN_TOKENS, some_of(sorted(small)))
    return known.take([row for row, author in enumerate(known.authors) if author not in small])


def _gain(folds: Array, lead: float) -> Array:
    """Return how much more a new work stands out under the final model than under that of one of so many folds.

    More works average out the quirks of each, which helps little where the writers are far apart already.
    """
    most = (folds / (folds - 1)) ** _MORE_WORKS_POWER
    return 1 + (most - 1) / (1 + (lead / _CLEAR_LEAD) ** 2)


def _weights(method: str, tokens: int) -> list[float]:
    """Return each scorer's share of the verdict on a text of that length."""
    ends = np.log([SHORT_TOKENS, LONG_TOKENS])
    return [float(np.interp(np.log(tokens), ends, share)) for share in METHODS[method].values()]


def _error_rates(judge: Judge, trials: Trials, codes: Array) -> list[ErrorRate]:
    """Judge the candidates' held-out texts, and strangers', at each length."""

    def weigh(scores: Scores, length: int) -> Judgement:
        return judge.weigh(scores, np.full(len(scores.relative), length))

    rows = np.flatnonzero(codes < judge.candidates)
    rates = []
    for level, length in enumerate(trials.lengths):
        strangers = weigh(trials.strangers[level], length) if trials.strangers else None
        rates += measure(length, weigh(trials.members[level].take(rows), length), codes[rows], strangers)
    return rates


def _list_works(known: Works, sizes: Array) -> tuple[list[KnownWork], Array]:
    """Return the works, and each document's place among them."""
    _, firsts, place = np.unique(known.work, return_index=True, return_inverse=True)
    tokens = np.bincount(place, sizes).astype(int).tolist()
    return [KnownWork(known.authors[i], known.titles[i], size) for i, size in zip(firsts, tokens, strict=True)], place
