"""Is the closest writer close enough? A likelihood ratio of "by one of the model's writers" to "by a stranger".

A text's *lead* is how far its combined z-score for the closest writer lies above that of an average text. Leads are
taken to be normal, with one variance for that writer's own texts and for strangers', so the ln ratio is a line:

    slope (lead - midpoint)        slope = (members' lead - strangers' lead) / variance

The members' lead is measured on held-out passages. The strangers' is the best of K chance leads, among K writers.
A second term, *grammar*, is how well the writer's model predicts the masked text. It needs no rival, so it counts
most when the writers are few.

The constants were chosen on held-out works of news, and of English, French and German novels.
"""

import math
from dataclasses import dataclass, fields, replace

import numpy as np

from ngramlab.authorship.judging.calibration import Calibration
from ngramlab.authorship.judging.lengths import as_stored, load_by_length
from ngramlab.authorship.judging.scores import Scores
from ngramlab.authorship.settings import UNLISTED
from ngramlab.estimators.checks import Array
from ngramlab.store.reader import Store

#: A text fits if it is likelier than not, at the default prior, to be by a candidate.
LEAST_FITTING_RATIO = math.log(UNLISTED / (1 - UNLISTED))
#: With many works a writer, at most this share of their own held-out passages may fail to fit.
MOST_REJECTED = 0.07
#: The deviation of a stranger's lead for any one writer.
_CHANCE_LEAD = 0.9
#: With only this many known works in all, the variance of that lead is doubled.
_FEW_WORKS = 2
#: Where the writers are very far apart, strangers lead by this share of the members' lead instead.
_STRANGERS_SHARE = 0.27
#: Leads level off towards this. Far beyond it they differ by subject and genre, more than by author.
_HIGHEST_LEAD = 7
_LEAD_VARIANCE = 0.3
#: The least slope, by a text's length in tokens. A long text is evidence even if the known works lead by little.
_LEAST_SLOPES = {250: 0.3, 1000: 1.2}
_STEEPEST_SLOPE = 2.0
#: A few works show a writer's means poorly, so their own have these weights, and those of all writers the rest.
_OWN_LEAD_WEIGHT, _OWN_GRAMMAR_WEIGHT = 0.7, 0.5
#: The nats for each deviation of grammar, between two writers. Among K it is less by the root of K / 2.
_GRAMMAR_NATS = 0.6
#: Grammar counts up to this many deviations above the writer's own passages.
_MOST_GRAMMAR_DEVIATIONS = 1.5
#: A *double* is a stranger who cannot be told from a writer. Among K writers, a share of at least 1 / (this × K) are.
_STRANGERS_A_DOUBLE = 6
#: With this many trials, evidence against fitting counts half.
_HALF_STRICT_TRIALS = 40
#: For `surprise`: the deviations at which it starts to count, and the degrees of freedom of its Student's t.
_ORDINARY_SURPRISE, _SURPRISE_FREEDOM = 2.0, 5


@dataclass(frozen=True)
class FitTest:
    """The test for texts of one length. Each array has an item for each writer."""

    #: The combined z-score of an average text.
    neutral: Array
    #: The lead that is as likely for the writer's own text as for a stranger's.
    midpoint: Array
    #: The mean grammar score of the writer's own passages.
    own_grammar: Array
    #: The share of strangers who cannot be told from the writer. Its inverse bounds the ratio.
    doubles: Array
    slope: float
    grammar_deviation: float
    #: What is added to the ln ratio so that no more than `MOST_REJECTED` fail.
    allowance: float
    #: What a negative ln ratio is multiplied by. A few trials show only part of the range of a writer's works.
    strictness: float

    @classmethod
    def fit(cls, calibration: Calibration, scores: Scores, codes: Array, works: float, trials: int) -> "FitTest":
        """Learn from held-out passages by the writers `codes`, who typically have that many `works`.

        The passages count as that many independent `trials`.
        """
        z = calibration.z_scores(scores)
        combined, rows = calibration.combined(z), np.arange(len(codes))
        writers = combined.shape[1]
        balance = 1 / (writers * np.bincount(codes))[codes]
        neutral = balance @ combined

        leads = combined[rows, codes] - neutral[codes]
        members_lead = _shrunk(_writer_means(_levelled(leads), codes), _OWN_LEAD_WEIGHT)
        # A few works show only part of the spread of other people's scores, so z-scores come out too large.
        inflation = math.sqrt(1 + _FEW_WORKS / (writers * max(works, 2)))
        best_by_chance = inflation * _CHANCE_LEAD * math.sqrt(2 * math.log(writers))
        strangers_lead = max(best_by_chance, float(_levelled(_STRANGERS_SHARE * np.median(leads))))
        slope = (members_lead.mean() - strangers_lead) / _LEAD_VARIANCE
        least_slope = np.interp(np.median(scores.passage_sizes), list(_LEAST_SLOPES), list(_LEAST_SLOPES.values()))

        grammar = scores.grammar[rows, codes]
        grammar_means = _writer_means(grammar, codes)
        # By the rule of three, n passages by others cannot show the share of doubles to be below about 3 / n.
        by_others = len(codes) - np.bincount(codes)
        doubles = np.maximum(1 / (_STRANGERS_A_DOUBLE * writers), 3 / (by_others + 3))
        test = cls(
            neutral=as_stored(neutral),
            midpoint=as_stored((members_lead + strangers_lead) / 2),
            own_grammar=as_stored(_shrunk(grammar_means, _OWN_GRAMMAR_WEIGHT)),
            doubles=as_stored(doubles),
            slope=float(as_stored(np.clip(slope, least_slope, _STEEPEST_SLOPE))),
            grammar_deviation=float(as_stored(np.std(grammar - grammar_means[codes]) + 0.01)),
            allowance=0.0,
            strictness=1.0,
        )

        ratios = test.ln_ratios(calibration, scores, z, combined.argmax(axis=1))
        shortfall = max(LEAST_FITTING_RATIO - np.quantile(ratios, MOST_REJECTED), 0)
        # With two works, each is judged by a model of only the other, and fails far more often than a new one will.
        trust = max(1 - 2 / works, 0)
        strictness = trials / (trials + _HALF_STRICT_TRIALS)
        return replace(test, allowance=float(as_stored(trust * shortfall)), strictness=float(as_stored(strictness)))

    @classmethod
    def load(cls, store: Store, lengths: int, writers: int) -> list["FitTest"]:
        """Read the test for each of that many lengths."""
        shapes = {field.name: () if field.type is float else (writers,) for field in fields(cls)}
        found = [cls(**own) for own in load_by_length(store, "fit.", lengths, shapes)]
        if any(min(test.slope, test.grammar_deviation, test.doubles.min()) <= 0 for test in found):
            raise ValueError("its test of fit is out of range")
        return found

    def ln_ratios(self, calibration: Calibration, scores: Scores, z: Array, closest: Array) -> Array:
        """Return the ln ratio for each text, given its z-scores and its closest writer."""
        rows, writers = np.arange(len(closest)), len(self.neutral)
        leads = _levelled(calibration.combined(z)[rows, closest] - self.neutral[closest])
        by_lead = self.slope * (leads - self.midpoint[closest])
        deviations = (scores.grammar[rows, closest] - self.own_grammar[closest]) / self.grammar_deviation
        by_grammar = _GRAMMAR_NATS * math.sqrt(2 / writers) * np.minimum(deviations, _MOST_GRAMMAR_DEVIATIONS)

        ratios = by_lead + by_grammar + self.allowance
        ratios = np.where(ratios < 0, self.strictness * ratios, ratios)
        bounded = -np.logaddexp(-ratios, np.log(self.doubles[closest]))  # ln of 1 / (1 / ratio + doubles)
        return bounded - surprise(calibration.standardised(scores.usualness))


def surprise(usualness: Array) -> Array:
    """Return the nats that count against every writer when a text is far harder to predict than their passages."""
    t, freedom = np.maximum(-usualness, _ORDINARY_SURPRISE), _SURPRISE_FREEDOM
    return (freedom + 1) / 2 * np.log((freedom + t**2) / (freedom + _ORDINARY_SURPRISE**2))


def _levelled(leads: Array | float) -> Array:
    """Squash leads smoothly, so that none passes `_HIGHEST_LEAD`."""
    return _HIGHEST_LEAD * np.tanh(np.divide(leads, _HIGHEST_LEAD))


def _writer_means(values: Array, codes: Array) -> Array:
    return np.bincount(codes, values) / np.bincount(codes)


def _shrunk(means: Array, own_weight: float) -> Array:
    """Draw each writer's mean towards that of all writers."""
    return own_weight * means + (1 - own_weight) * means.mean()
