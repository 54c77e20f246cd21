"""Is the closest writer close enough? A likelihood ratio of "by one of the model's writers" to "by a stranger".

Two things are measured, each in deviations from what the closest writer's own held-out passages show:

- the lead: how far the combined z-score puts that writer above an average text;
- the grammar: how well that writer's model predicts the masked text. It needs no rival, so it counts most with few.

Each is taken to be normal, with strangers d deviations lower, which makes the ln ratio at x deviations d (x + d / 2).
No stranger is at hand in training, so d comes from rules that were measured on other corpora: see the constants.
"""

import math
from dataclasses import dataclass, fields, replace

import numpy as np

from ngramlab.authorship.judging.calibration import Calibration
from ngramlab.authorship.judging.levels import as_stored, load_levels
from ngramlab.authorship.judging.scores import Scores
from ngramlab.authorship.settings import UNLISTED
from ngramlab.estimators.checks import Array
from ngramlab.store.reader import Store

#: A text fits if it is likelier than not, at the default prior, to be by a candidate.
LEAST_FITTING_RATIO = math.log(UNLISTED / (1 - UNLISTED))
#: At most this share of the writers' own held-out passages may fail to fit.
MOST_REJECTED = 0.07
#: Strangers lead by the larger of two amounts: this share of the members' lead, or the best of K draws of this noise.
_STRANGERS_SHARE, _STRANGERS_NOISE = 0.33, 0.72
#: Leads level off towards this. Far beyond it they differ by subject and genre, more than by author.
_HIGHEST_LEAD = 7
#: The variance of members' leads is averaged with this usual one, since a few works show it poorly.
_USUAL_VARIANCE = 0.8
#: Where known works are far more alike than this allows, new ones are taken to vary more than they do.
_LEAST_SEPARATION, _MOST_SEPARATION = 0.3, 2.5
#: Beyond this many deviations above the writer's own passages, a text is no more like them.
_MOST_DEVIATIONS = 1.5
#: Among K writers, about one stranger in this many times K cannot be told from one of them.
_STRANGERS_A_DOUBLE = 10
#: With this many trials, evidence against fitting counts half.
_HALF_STRICT_TRIALS = 40
#: Surprise counts against every writer from this many deviations on, by the tail of Student's t.
_ORDINARY_SURPRISE, _SURPRISE_FREEDOM = 2.0, 5


@dataclass(frozen=True)
class FitTest:
    """The test for texts of one length."""

    #: For each writer: the combined z-score of an average text, and the lead and grammar of their own passages.
    neutral: Array
    own_lead: Array
    own_grammar: Array
    #: For each writer, the share of strangers who cannot be told from them. Its inverse bounds the ratio.
    doubles: Array
    lead_deviation: float
    grammar_deviation: float
    #: How many deviations lower strangers' leads are.
    separation: float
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
        neutral = (1 / (writers * np.bincount(codes)))[codes] @ combined
        leads = combined[rows, codes] - neutral[codes]
        own_lead, lead_variance = _own_means(_levelled(leads), codes)
        own_grammar, grammar_variance = _own_means(scores.grammar[rows, codes], codes)

        # A few works show less than the whole spread of other writers' scores.
        noise = _STRANGERS_NOISE * math.sqrt(1 + 4 / max(works, 2))
        strangers_lead = max(_STRANGERS_SHARE * np.median(leads), noise * math.sqrt(2 * math.log(writers)))
        gap = own_lead.mean() - _levelled(strangers_lead)
        lead_deviation = max(math.sqrt((lead_variance + _USUAL_VARIANCE) / 2), gap / _MOST_SEPARATION)
        # By the rule of three, n passages by others cannot show that share to be below about 3 / n.
        by_others = len(codes) - np.bincount(codes)
        doubles = np.maximum(1 / (_STRANGERS_A_DOUBLE * writers), 3 / (by_others + 3))
        test = cls(
            doubles=as_stored(doubles),
            neutral=as_stored(neutral),
            own_lead=as_stored(own_lead),
            own_grammar=as_stored(own_grammar),
            lead_deviation=float(as_stored(lead_deviation)),
            grammar_deviation=float(as_stored(math.sqrt(grammar_variance) + 0.01)),
            separation=float(as_stored(max(gap / lead_deviation, _LEAST_SEPARATION))),
            allowance=0.0,
            strictness=1.0,
        )
        ratios = test.ln_ratios(calibration, scores, z, combined.argmax(axis=1))
        shortfall = LEAST_FITTING_RATIO - np.quantile(ratios, MOST_REJECTED)
        strictness = trials / (trials + _HALF_STRICT_TRIALS)
        return replace(test, allowance=float(as_stored(max(shortfall, 0))), strictness=float(as_stored(strictness)))

    @classmethod
    def load(cls, store: Store, levels: int, writers: int) -> list["FitTest"]:
        """Read every level."""
        shapes = {field.name: () if field.type is float else (writers,) for field in fields(cls)}
        found = [cls(**own) for own in load_levels(store, "fit.", levels, shapes)]
        if any(min(test.lead_deviation, test.grammar_deviation, test.doubles.min()) <= 0 for test in found):
            raise ValueError("its test of fit is out of range")
        return found

    def ln_ratios(self, calibration: Calibration, scores: Scores, z: Array, closest: Array) -> Array:
        """Return the ln ratio for each text, given its z-scores and its closest writer."""
        rows, writers = np.arange(len(closest)), len(self.neutral)
        leads = _levelled(calibration.combined(z)[rows, closest] - self.neutral[closest])
        lead = (leads - self.own_lead[closest]) / self.lead_deviation
        grammar = (scores.grammar[rows, closest] - self.own_grammar[closest]) / self.grammar_deviation
        ratios = _normal_ratio(lead, self.separation) + _normal_ratio(grammar, math.sqrt(2 / writers)) + self.allowance
        ratios = np.where(ratios < 0, self.strictness * ratios, ratios)
        bounded = -np.logaddexp(-ratios, np.log(self.doubles[closest]))
        return bounded - surprise(calibration.standardised(scores.usualness))


def surprise(usualness: Array) -> Array:
    """Return the nats that count against every writer when a text is far harder to predict than their passages."""
    t, freedom = np.maximum(-usualness, _ORDINARY_SURPRISE), _SURPRISE_FREEDOM
    return (freedom + 1) / 2 * np.log((freedom + t**2) / (freedom + _ORDINARY_SURPRISE**2))


def _levelled(leads: Array | float) -> Array:
    return _HIGHEST_LEAD * np.tanh(np.divide(leads, _HIGHEST_LEAD))


def _normal_ratio(deviations: Array, separation: float) -> Array:
    return separation * (np.minimum(deviations, _MOST_DEVIATIONS) + separation / 2)


def _own_means(values: Array, codes: Array) -> tuple[Array, float]:
    """Return each writer's mean, drawn half way to that of all writers, and the variance within a writer."""
    means = np.bincount(codes, values) / np.bincount(codes)
    return (means + means.mean()) / 2, float(np.var(values - means[codes]))
