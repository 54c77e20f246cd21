"""What the scorers say of some texts, before any calibration."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from ngramlab.authorship.methods.likelihood import split_scores
from ngramlab.estimators.checks import Array


@dataclass(frozen=True)
class Scores:
    """Every array has a row a text. A writer is a candidate or, after the candidates, one of the background."""

    #: By text, scorer and writer: the score less its mean over the writers. That mean only shows how usual a text is.
    relative: Array
    #: The mean ln p of the text's words under the model of all writers together.
    usualness: Array
    #: The mean ln p of the masked text under each writer's model. Unlike `relative`, it involves no other writer.
    grammar: Array
    #: Each writer's plain mean ln p of a token, as written and masked. These are shown, and decide nothing.
    word_log_probs: Array
    masked_log_probs: Array
    #: The mean length, in tokens, of the passages that the text was scored in.
    passage_sizes: Array

    @classmethod
    def of(cls, raw: Mapping[str, Array], passage_sizes: Array) -> "Scores":
        """Gather the results of `Scorer.score`, by the scorer's name."""
        words, masked = split_scores(raw["likelihood"]), split_scores(raw["grammar"])
        writers = words.scores.shape[1]
        stacked = np.stack([scores[:, :writers] for scores in raw.values()], axis=1, dtype=np.float32)
        return cls(centred(stacked), words.pooled, masked.scores, words.log_probs, masked.log_probs, passage_sizes)

    def take(self, rows: Array) -> "Scores":
        return Scores(*(getattr(self, field.name)[rows] for field in fields(self)))

    def writer_means(self, codes: Array) -> Array:
        """Return the mean of `relative` over each writer's own texts."""
        return np.array([self.relative[codes == code].mean(axis=0) for code in range(self.relative.shape[2])])

    def amplified(self, codes: Array, gains: Array) -> "Scores":
        """Return the scores with what sets writer a's texts apart multiplied by `gains[a]`, and the noise unchanged."""
        means = self.writer_means(codes)
        shifts = (gains - 1)[:, None, None] * (means - means.mean(axis=0))
        return replace(self, relative=self.relative + shifts.astype(np.float32)[codes])

    def stretched(self, neutral: Array, gain: float) -> "Scores":
        """Return the scores with their whole departure from `neutral` multiplied."""
        return replace(self, relative=neutral + np.float32(gain) * (self.relative - neutral))

    def widened(self, present: Array, neutral: Array) -> "Scores":
        """Return the scores of a model of only the writers `present`, with a column for each of the others too.

        `neutral` is the mean of `relative` over all writers' texts. The absent writers get that, so they never win.
        """
        relative = np.tile(neutral, (len(self.relative), 1, 1))
        relative[:, :, present] += centred(self.relative - neutral[:, present])

        def spread_out(values: Array) -> Array:
            """Give each absent writer the mean of those present."""
            wide = np.tile(values.mean(axis=1, keepdims=True), neutral.shape[1])
            wide[:, present] = values
            return wide

        return replace(
            self,
            relative=relative,
            grammar=spread_out(self.grammar),
            word_log_probs=spread_out(self.word_log_probs),
            masked_log_probs=spread_out(self.masked_log_probs),
        )


@dataclass(frozen=True)
class LengthTrend:
    """How `usualness` and `grammar` fall with a passage's length, as polynomials in its logarithm.

    A pair of tokens counts only once in a passage, so a longer one has a larger share of rare pairs.
    """

    usualness: list[float]
    grammar: list[float]

    @classmethod
    def fit(cls, at_lengths: list[Scores]) -> "LengthTrend":
        """Fit to the same passages at several lengths: a parabola, if there are lengths enough."""
        log_sizes = np.log(np.concatenate([scores.passage_sizes for scores in at_lengths]))
        usualness = np.concatenate([scores.usualness for scores in at_lengths])
        grammar = np.concatenate([scores.grammar.mean(axis=1) for scores in at_lengths])
        powers = np.vander(log_sizes, min(len(at_lengths), 3))
        return cls(*(np.linalg.lstsq(powers, values)[0].tolist() for values in (usualness, grammar)))

    def removed_from(self, scores: Scores) -> Scores:
        """Return the scores less the trend at their passages' lengths."""
        return replace(
            scores,
            usualness=scores.usualness - at_length(self.usualness, scores.passage_sizes),
            grammar=scores.grammar - at_length(self.grammar, scores.passage_sizes)[:, None],
        )


def at_length(polynomial: list[float], sizes: Array) -> Array:
    """Return a trend's value for passages of these sizes."""
    return np.polyval(polynomial, np.log(np.maximum(sizes, 1)))


def joined(parts: list[Scores]) -> Scores:
    """Return the texts of all the parts, in order."""
    return Scores(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Scores)))


def centred(scores: Array) -> Array:
    """Subtract the mean over the writers, who are on the last axis."""
    return scores - scores.mean(axis=-1, keepdims=True)
