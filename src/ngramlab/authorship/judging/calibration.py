"""Who is closest: from scores to a probability for each writer, learnt from passages of held-out works.

1. Each writer's score becomes a z-score against the scores that *other* writers' passages get from the same model.
   Whatever a writer gains from having more text, those passages gain too, so it cancels. So does what a writer with
   little text gains on unusual wording, since the expected score is linear in `Scores.usualness`.
2. The scorers' z-scores are averaged with given weights, and a softmax with one temperature ranks the writers.
"""

from dataclasses import dataclass, replace

import numpy as np

from ngramlab.authorship.judging.lengths import as_stored, load_by_length
from ngramlab.authorship.judging.scores import Scores
from ngramlab.estimators.checks import Array
from ngramlab.estimators.selection.calibration import Calibrator
from ngramlab.store.reader import Store

#: A writer's variance is shrunk towards that of all writers, and their slope towards 0, with this weight in passages.
_SPREAD_PRIOR, _SLOPE_PRIOR = 10, 30
#: `tempered` is nearly linear below this z-score, and logarithmic far above it.
_TEMPERED_Z = 4
_LEAST_USUALNESS_DEVIATION = 0.05


@dataclass(frozen=True)
class Calibration:
    """For texts of one length. `centre`, `slope` and `spread` have a row a scorer and a column a writer."""

    #: Each scorer's share of the verdict.
    weights: Array
    centre: Array
    #: How far the centre moves for one deviation of usualness.
    slope: Array
    spread: Array
    #: The inverse temperature of the softmax.
    sharpness: Array
    #: The mean and the deviation of held-out passages' usualness.
    usual: Array

    @classmethod
    def fit(cls, weights: list[float], scores: Scores, codes: Array, gains: Array) -> "Calibration":
        """Learn from held-out passages by the writers `codes`. Every writer weighs the same.

        `gains` has a factor for each writer. Below 1, a new work will stand out less than their held-out passages do.
        """
        writers = scores.relative.shape[2]
        balance = len(codes) / writers / np.bincount(codes)[codes]
        # Column a weighs the passages that are not by writer a, and sums to 1.
        impostors = (balance[:, None] * (codes[:, None] != np.arange(writers))).astype(np.float32)
        impostors /= impostors.sum(axis=0)
        counts = 1 / (impostors**2).sum(axis=0)  # The effective number of passages behind each column.

        usual = (scores.usualness.mean(), max(scores.usualness.std(), _LEAST_USUALNESS_DEVIATION))
        usualness = (scores.usualness - usual[0]) / usual[1]
        slope = _slopes(scores.relative, usualness, codes, impostors) * counts / (counts + _SLOPE_PRIOR)
        # In these sums, i is a passage, s a scorer and a a writer.
        residuals = scores.relative - usualness[:, None, None] * slope
        centre = np.einsum("isa,ia->sa", residuals, impostors)
        variance = np.einsum("isa,ia->sa", (residuals - centre) ** 2, impostors)
        variance = (counts * variance + _SPREAD_PRIOR * variance.mean(axis=1, keepdims=True)) / (counts + _SPREAD_PRIOR)
        unsharpened = cls(
            weights=as_stored(weights),
            centre=as_stored(centre),
            slope=as_stored(slope),
            spread=as_stored(np.sqrt(variance) + 1e-6),
            sharpness=np.ones(1),
            usual=as_stored(usual),
        )

        def best_sharpness(held_out: Scores) -> float:
            logits = unsharpened.logits(unsharpened.z_scores(held_out))
            return 1 / Calibrator().fit(logits, codes, sample_weight=balance).temperature_

        sharpness = best_sharpness(scores)
        if gains.min() < 1:
            sharpness = min(sharpness, best_sharpness(scores.amplified(codes, gains)))
        return replace(unsharpened, sharpness=as_stored([sharpness]))

    @classmethod
    def load(cls, store: Store, lengths: int, scorers: int, writers: int) -> list["Calibration"]:
        """Read the calibration for each of that many lengths. A model of format 1 has no slopes."""
        table = (scorers, writers)
        shapes = {"weights": (scorers,), "centre": table, "spread": table, "sharpness": (1,), "usual": (2,)}
        if "calibration.slope" in store:
            shapes["slope"] = table
        defaults = {"slope": np.zeros(table)}
        found = [cls(**defaults | stored) for stored in load_by_length(store, "calibration.", lengths, shapes)]
        if any(calibration.spread.min() <= 0 or calibration.usual[1] <= 0 for calibration in found):
            raise ValueError("its calibration is out of range")
        return found

    def standardised(self, usualness: Array) -> Array:
        """Return how many deviations easier to predict each text is than a held-out passage."""
        return (usualness - self.usual[0]) / self.usual[1]

    def z_scores(self, scores: Scores) -> Array:
        """Return an array by text, scorer and writer."""
        rows = range(len(self.weights))
        return np.stack([self.z_of_one(row, scores.relative[:, row], scores.usualness) for row in rows], axis=1)

    def z_of_one(self, scorer: int, relative: Array, usualness: Array) -> Array:
        """Return one scorer's z-scores, by text and writer."""
        expected = self.centre[scorer] + self.standardised(usualness)[:, None] * self.slope[scorer]
        return (relative - expected) / self.spread[scorer]

    def combined(self, z: Array) -> Array:
        """Return the weighted mean over the scorers."""
        return np.einsum("s,isa->ia", self.weights, z)

    def lead(self, scores: Scores, codes: Array) -> float:
        """Return how far the true writers' combined z-scores typically lie above the mean of all."""
        combined = self.combined(self.z_scores(scores))
        return float(np.median(combined[np.arange(len(codes)), codes]) - combined.mean())

    def logits(self, z: Array) -> Array:
        """Return ln P(writer), up to a constant, if the text is by one of them."""
        return self.sharpness * tempered(self.combined(z))


def tempered(z: Array) -> Array:
    """Shrink z-scores that are far from zero, since real scores have heavier tails than a normal distribution."""
    return _TEMPERED_Z * np.arcsinh(z / _TEMPERED_Z)


def _slopes(relative: Array, usualness: Array, codes: Array, impostors: Array) -> Array:
    """Return by scorer and writer the slope of score on usualness, over the other writers' passages.

    Usualness is first centred within each writer's passages, so differences between writers do not count.
    """
    within = usualness - (np.bincount(codes, usualness) / np.bincount(codes))[codes]
    weighted = within[:, None] * impostors
    return np.einsum("isa,ia->sa", relative, weighted) / np.maximum(within @ weighted, 1e-6)
