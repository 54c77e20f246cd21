"""From methods' scores to probabilities, learnt from passages of held-out works.

1. Each author's score becomes a z-score against the scores that *other* authors' passages get from the same model.
   Whatever an author gains from having more text, those passages gain too, so it cancels.
2. The methods' z-scores are averaged with given weights, and a softmax with one temperature ranks the authors.
3. "None of these" is weighed by how the evidence falls when the true author's column is struck out, and by how much
   harder the text is to predict than any known passage.

All of it is learnt at several lengths of text, and interpolated between them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ngramlab.authorship.methods.method import read_floats
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.probability import log_softmax
from ngramlab.estimators.linear.logistic import LogisticRegression
from ngramlab.estimators.selection.calibration import Calibrator
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer

#: Each scorer's scores, with a row a text. "likelihood" is always among them, and "grammar" is the last.
Scores = Mapping[str, Array]

#: An author's spread leans on that of all authors as if this many passages had shown it.
_SPREAD_PRIOR = 10
_IMPOSTORS_A_PASSAGE = 4
_TEMPERED_Z = 4
#: Surprise counts against every author from this many deviations on, by the tail of Student's t.
_ORDINARY_SURPRISE, _SURPRISE_FREEDOM = 2.0, 5


class Judgement(NamedTuple):
    """A row a text and, but for `listed`, a column an author."""

    #: The z-scores of each scorer, along a first axis.
    z: Array
    #: ln P(author), up to a constant, if the author is a candidate.
    logits: Array
    #: ln of the likelihood ratio of "one of the candidates" to "none of them".
    listed: Array
    #: ln of the likelihood ratio of "this author" to "someone else".
    verification: Array


@dataclass(frozen=True)
class Level:
    """The calibration for texts of one length. `centre` and `spread` have a row a scorer and a column an author."""

    #: Each scorer's share of the verdict.
    weights: Array
    centre: Array
    spread: Array
    #: The inverse temperature; the pooled log probability's mean and deviation; and two logistic models' weights.
    sharpness: Array
    usual: Array
    listed: Array
    verification: Array


@dataclass(frozen=True)
class Calibration:
    scorers: list[str]
    #: In rising order, one for each level.
    lengths: list[int]
    levels: list[Level]
    passages: int

    @classmethod
    def fit(
        cls, weights: Sequence[dict[str, float]], lengths: list[int], held_out: Sequence[Scores], codes: Array
    ) -> "Calibration":
        """Learn from the scores of the same passages, by the authors `codes`, cut to each length, with its weights."""
        return cls(list(weights[0]), lengths, list(map(_fit_level, weights, held_out, repeat(codes))), len(codes))

    def sharpened(self, factor: float) -> "Calibration":
        """Return the calibration with its logits multiplied. The case for "none of these" is weighed as before."""
        levels = [
            replace(
                level, sharpness=_as_stored(level.sharpness * factor), listed=_as_stored(level.listed / [factor, 1])
            )
            for level in self.levels
        ]
        return replace(self, levels=levels)

    def judge(self, scores: Scores, sizes: Array) -> Judgement:
        """Weigh texts of these lengths. Below the shortest length learnt, the evidence shrinks to nothing."""
        X, total = _centred(self.scorers, scores, self.levels[0].centre.shape[1]), [np.zeros(())] * 4
        for level, corner in zip(self.levels, np.eye(len(self.levels)), strict=True):
            share = np.interp(np.log(np.maximum(sizes, 1)), np.log(self.lengths), corner)
            share *= np.minimum(sizes / self.lengths[0], 1)
            z = (X - level.centre[:, None]) / level.spread[:, None]
            combined = _combined(level.weights, z)
            logits, strange = level.sharpness * combined, _strangeness(scores["likelihood"][:, -1], *level.usual)
            listed = level.listed[0] * _log_mean_exp(logits) + level.listed[1] - strange
            own, matched, constant = level.verification
            verification = own * combined + matched * z[-1] + constant - strange[:, None]
            parts = (z * share[:, None], logits * share[:, None], listed * share, verification * share[:, None])
            total = [so_far + part for so_far, part in zip(total, parts, strict=True)]
        judgement, limit = Judgement(*total), np.log(self.passages + 1)
        return judgement._replace(verification=judgement.verification.clip(-limit, limit))

    def short_logits(self, scorer: str, scores: Array, sizes: Array) -> Array:
        """Return logits from one scorer's means a token, in proportion to length, for texts of a sentence or less."""
        level, row = self.levels[0], self.scorers.index(scorer)
        z = (_centred([scorer], {scorer: scores}, level.centre.shape[1])[0] - level.centre[row]) / level.spread[row]
        return level.sharpness * z * (sizes / self.lengths[0])[:, None]

    def probabilities(self, judgement: Judgement, unlisted: float) -> Array:
        """Return each author's probability and, last, that of none of them, whose prior is `unlisted`.

        n held-out passages cannot show an error rate below 1 / (n + 2), so that much doubt always remains.
        """
        doubt, authors = 1 / (self.passages + 2), judgement.logits.shape[1]
        closed = (1 - doubt) * np.exp(log_softmax(judgement.logits)) + doubt / authors
        none = unlisted / (unlisted + (1 - unlisted) * np.exp(judgement.listed.clip(np.log(doubt), -np.log(doubt))))
        return np.column_stack((closed * (1 - none[:, None]), none))

    def save(self, writer: Writer) -> None:
        writer.meta("calibration", {"scorers": self.scorers, "lengths": self.lengths, "passages": self.passages})
        for field in fields(Level):
            writer.append(f"calibration.{field.name}", np.array([getattr(v, field.name) for v in self.levels], "f4"))

    @classmethod
    def load(cls, store: Store, authors: int) -> "Calibration":
        with store.verifying():
            record = store.meta("calibration")
            scorers, lengths = list(record["scorers"]), list(map(int, record["lengths"]))
            shapes = [(len(scorers),), (len(scorers), authors), (len(scorers), authors), (1,), (2,), (2,), (3,)]
            columns = [
                read_floats(store, f"calibration.{field.name}", len(lengths), *shape).astype(float)
                for field, shape in zip(fields(Level), shapes, strict=True)
            ]
            if min(*lengths, int(record["passages"]), columns[2].min(), columns[4][:, 1].min()) <= 0:
                raise ValueError("its calibration is out of range")
            return cls(scorers, lengths, list(map(Level, *columns)), int(record["passages"]))


def _fit_level(weights: dict[str, float], scores: Scores, codes: Array) -> Level:
    """Every author weighs the same, however many passages they have."""
    authors = int(codes.max()) + 1
    X, is_own = _centred(list(weights), scores, authors), codes[:, None] == np.arange(authors)
    balance = len(codes) / authors / np.bincount(codes)[codes]
    impostors = balance[:, None] * ~is_own
    impostors /= impostors.sum(axis=0)
    centre = np.einsum("mia,ia->ma", X, impostors)
    X -= centre[:, None]
    variance, seen = np.einsum("mia,mia,ia->ma", X, X, impostors), 1 / (impostors**2).sum(axis=0)
    variance = (seen * variance + _SPREAD_PRIOR * variance.mean(axis=1, keepdims=True)) / (seen + _SPREAD_PRIOR)
    spread = np.sqrt(variance) + 1e-6
    z = X / spread[:, None]
    combined = _combined(shares := np.array(list(weights.values())), z)
    sharpness = 1 / Calibrator().fit(combined, codes, sample_weight=balance).temperature_

    logits = sharpness * combined
    without = logits[~is_own].reshape(len(codes), -1)
    listed = _log_ratio(_log_mean_exp(logits)[:, None], _log_mean_exp(without)[:, None], balance)
    rows, pairs = np.arange(len(codes)), np.stack((combined, z[-1]), axis=-1)
    others = (codes + np.random.default_rng(0).integers(1, authors, (_IMPOSTORS_A_PASSAGE, len(codes)))) % authors
    verification = _log_ratio(pairs[rows, codes], pairs[rows, others].reshape(-1, 2), balance)
    pooled = scores["likelihood"][:, -1]
    usual = np.array([pooled.mean(), max(pooled.std(), 0.05)])
    parts = (shares, centre, spread, [sharpness], usual, listed, verification)
    return Level(*map(_as_stored, parts))


def _as_stored(values: Any) -> Array:
    """Round as the file will, so that a model answers the same before and after it is saved."""
    return np.array(values, np.float32).astype(float)


def _log_ratio(true: Array, false: Array, balance: Array) -> Array:
    """Return the slopes and the constant of ln p(x | true) / p(x | false). `false` has several rows a passage."""
    times = len(false) // len(true)
    X, y = np.concatenate((true, false)), np.arange(len(true) + len(false)) < len(true)
    model = LogisticRegression(tol=1e-3).fit(X, y, np.concatenate((balance, np.tile(balance / times, times))))
    return np.append(model.coef_, model.intercept_)


def _centred(scorers: list[str], scores: Scores, authors: int) -> Array:
    """Return the scores less each text's mean over the authors, which says only how ordinary the text is."""
    X = np.array([scores[name][:, :authors] for name in scorers], float)
    return X - X.mean(axis=2, keepdims=True)


def _combined(weights: Array, z: Array) -> Array:
    """Return the weighted mean, tempered far from zero, where scores are less trustworthy than a normal tail's."""
    return _TEMPERED_Z * np.arcsinh(np.einsum("m,mia->ia", weights, z) / _TEMPERED_Z)


def _log_mean_exp(logits: Array) -> Array:
    return logits[:, 0] - log_softmax(logits)[:, 0] - np.log(logits.shape[1])


def _strangeness(pooled: Array, mean: float, deviation: float) -> Array:
    t = np.maximum((mean - pooled) / deviation, _ORDINARY_SURPRISE)
    return (
        (_SURPRISE_FREEDOM + 1) / 2 * np.log((_SURPRISE_FREEDOM + t**2) / (_SURPRISE_FREEDOM + _ORDINARY_SURPRISE**2))
    )
