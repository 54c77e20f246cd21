"""Both questions together: which candidate is closest, and how far a text speaks for a candidate at all.

Calibration and the test of fit give each writer a likelihood ratio L against a stranger who is like none of them.
Someone else may be such a stranger, or like one of the writers who are not in question:

    verify      L of the author / (1/2 + 1/2 mean of the other writers' L)
    attribute   mean of the candidates' L / (1 + mean of the background's L)

`attribute` adds the two kinds instead of averaging them, so a background takes no weight from the first kind.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np

from ngramlab.authorship.judging.calibration import Calibration, tempered
from ngramlab.authorship.judging.fit import LEAST_FITTING_RATIO, FitTest, surprise
from ngramlab.authorship.judging.lengths import as_stored, length_shares, load_by_length, save_by_length
from ngramlab.authorship.judging.scores import LengthTrend, Scores
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.probability import log_softmax
from ngramlab.store.reader import Store
from ngramlab.store.records import restore
from ngramlab.store.writer import Writer


class Judgement(NamedTuple):
    """Each array has a row a text. A last axis, if there is one, is over the candidates."""

    #: By text, scorer and candidate.
    z: Array
    #: The weighted mean of z over the scorers, and the logits. These two have columns for the background too.
    combined: Array
    logits: Array
    #: Each candidate's probability if the author is one of them.
    closed: Array
    #: ln of the likelihood ratio of "one of the candidates" to "none of them".
    listed: Array
    #: ln of the likelihood ratio of "this candidate" to "someone else".
    verification: Array

    @property
    def candidate_logits(self) -> Array:
        return self.logits[:, : self.closed.shape[1]]

    @property
    def closest(self) -> Array:
        return self.candidate_logits.argmax(axis=1)

    def pairs(self) -> Array:
        """Return each text's closest candidate and the runner-up. A lone candidate's is from the background."""
        rivals = np.array(self.candidate_logits if self.closed.shape[1] > 1 else self.logits)
        rivals[np.arange(len(rivals)), self.closest] = -np.inf
        return np.column_stack((self.closest, rivals.argmax(axis=1)))

    @property
    def fits(self) -> Array:
        return self.listed >= LEAST_FITTING_RATIO

    def none_probabilities(self, unlisted: float) -> Array:
        """Return the probability that no candidate wrote each text, given its prior."""
        return unlisted / (unlisted + (1 - unlisted) * np.exp(self.listed))


@dataclass(frozen=True)
class Judge:
    """Turns scores into a `Judgement`. The first `candidates` writers may be answers; the rest are background."""

    scorers: list[str]
    candidates: int
    #: The lengths of text that were learnt, in rising order. Each has a calibration and a test of fit.
    lengths: list[int]
    trend: LengthTrend
    calibrations: list[Calibration]
    #: Empty in a model of format 1, which has `logistic_models` in their place.
    fit_tests: list[FitTest]
    #: How many held-out passages it learnt from, and how many of those count as independent trials.
    passages: int
    trials: int
    logistic_models: Sequence[dict[str, Array]] = ()

    def weigh(self, scores: Scores, sizes: Array) -> Judgement:
        """Judge texts of these sizes in tokens: at every length that was learnt, and then blended by size."""
        scores = self.trend.removed_from(scores)
        shares = length_shares(self.lengths, sizes)
        z_at_length = [calibration.z_scores(scores) for calibration in self.calibrations]
        at_length = list(zip(self.calibrations, z_at_length, strict=True))
        combined = _blend(shares, [calibration.combined(z) for calibration, z in at_length])
        logits = _blend(shares, [calibration.logits(z) for calibration, z in at_length])
        if self.fit_tests:
            closest = logits.argmax(axis=1)
            ratios = [
                test.ln_ratios(calibration, scores, z, closest)
                for test, (calibration, z) in zip(self.fit_tests, at_length, strict=True)
            ]
            listed, verification = self._against_someone_else(logits, _blend(shares, ratios))
        else:
            listed, verification = self._by_logistic_models(scores, z_at_length, shares)

        # n trials cannot show an error rate below 1 / (n + 2), so that much doubt always remains.
        doubt = 1 / (self.trials + 2)
        return Judgement(
            z=_blend(shares, z_at_length)[:, :, : self.candidates],
            combined=combined,
            logits=logits,
            closed=(1 - doubt) * np.exp(log_softmax(logits[:, : self.candidates])) + doubt / self.candidates,
            listed=listed.clip(math.log(doubt), -math.log(doubt)),
            verification=verification.clip(-math.log(self.trials + 1), math.log(self.trials + 1)),
        )

    def sharpened(self, factor: float) -> "Judge":
        """Return the judge with its logits multiplied."""
        sharper = [replace(own, sharpness=as_stored(own.sharpness * factor)) for own in self.calibrations]
        return replace(self, calibrations=sharper)

    def save(self, writer: Writer) -> None:
        record = {"scorers": self.scorers, "lengths": self.lengths, "passages": self.passages, "trials": self.trials}
        writer.meta("calibration", record | {"trend": asdict(self.trend)})
        save_by_length(writer, "calibration.", self.calibrations)
        save_by_length(writer, "fit.", self.fit_tests)

    @classmethod
    def load(cls, store: Store, candidates: int, writers: int) -> "Judge":
        with store.verifying():
            record = store.meta("calibration")
            scorers, lengths = list(record["scorers"]), [int(length) for length in record["lengths"]]
            passages = int(record["passages"])
            trials = int(record.get("trials", passages))
            if min(*lengths, passages, trials) <= 0:
                raise ValueError("its calibration is out of range")
            calibrations = Calibration.load(store, len(lengths), len(scorers), writers)
            trend = restore(LengthTrend, record["trend"]) if "trend" in record else LengthTrend([0.0], [0.0])
            judge = cls(scorers, candidates, lengths, trend, calibrations, [], passages, trials)
            if "calibration.listed" in store:
                shapes = {"listed": (2,), "verification": (3,)}
                return replace(judge, logistic_models=load_by_length(store, "calibration.", len(lengths), shapes))
            return replace(judge, fit_tests=FitTest.load(store, len(lengths), writers))

    def _against_someone_else(self, logits: Array, ln_ratios: Array) -> tuple[Array, Array]:
        """Return `listed` and `verification`, by the formula at the head of this module.

        `ln_ratios` are the test of fit's, for the writers together. The softmax divides each among the writers.
        """
        writers = logits.shape[1]
        L = writers * np.exp(np.maximum(log_softmax(logits) + ln_ratios[:, None], -100))
        own, background = L[:, : self.candidates], L[:, self.candidates :]
        listed = own.mean(axis=1)
        if background.size:
            listed /= 1 + background.mean(axis=1)
        others = (L.sum(axis=1, keepdims=True) - own) / (writers - 1)
        return np.log(listed), np.log(own / ((1 + others) / 2))

    def _by_logistic_models(self, scores: Scores, z_at_length: list[Array], shares: Array) -> tuple[Array, Array]:
        """Return `listed` and `verification` for a model of format 1, which has no test of fit.

        It stores two logistic regressions, learnt from its candidates alone: `listed` on ln of the mean of their
        exp(logit), and `verification` on one candidate's combined and grammar z-scores.
        """
        listed, verification = [], []
        for calibration, z, models in zip(self.calibrations, z_at_length, self.logistic_models, strict=True):
            against_all = surprise(calibration.standardised(scores.usualness))
            slope, constant = models["listed"]
            log_mean_exp = np.logaddexp.reduce(calibration.logits(z), axis=1) - math.log(self.candidates)
            listed.append(slope * log_mean_exp + constant - against_all)
            slope, grammar_slope, constant = models["verification"]
            for_each = slope * tempered(calibration.combined(z)) + grammar_slope * z[:, self.scorers.index("grammar")]
            verification.append(for_each + constant - against_all[:, None])
        return _blend(shares, listed), _blend(shares, verification)


def _blend(shares: Array, at_length: list[Array]) -> Array:
    """Return for each text the sum of its values at each length, weighted by that length's share."""
    return np.einsum("li,li...->i...", shares, np.array(at_length))
