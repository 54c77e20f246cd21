"""Who wrote which part: a chain of short steps along the text, solved by belief propagation.

A step is a sentence, or a dozen words of a longer one, and a change of author between steps has a small probability.
A step's evidence comes from three scales:

- its share of the verdict on the whole text, so that `segment` starts from what `attribute` says;
- its share of the verdict on the 500 words or so round it;
- how its own likelihood differs from that of those words. This places a boundary sharply. Only the difference counts,
  since likelihood on a dozen words follows the subject, and that error would add up over a long stretch.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ngramlab.authorship.judging.scores import at_length, centred
from ngramlab.authorship.learnt import Learnt
from ngramlab.authorship.methods.likelihood import split_scores
from ngramlab.authorship.views import Views
from ngramlab.display import Displayed
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_number
from ngramlab.estimators.inference.belief import propagate_beliefs
from ngramlab.text.records import Record

#: A window has this many steps on each side of its middle. One is judged at every `_STRIDE` steps.
_REACH, _STRIDE = 20, 4
_WINDOWS_A_BATCH = 1024
#: The weights of the three scales.
_WHOLE_WEIGHT, _WINDOW_WEIGHT, _STEP_WEIGHT = 0.2, 0.75, 0.7

_STEP = re.compile(
    r"""
    \s*
    (?: [^\s。！？]{1,24} (?<![.!?]) (?<![.!?]["'”’)]) \s+ ){0,11}  # Up to eleven words that end no sentence.
    (?: [^\s。！？]{1,24} | [。！？] )  # One more word, or a word's worth of a script without spaces.
    [。！？]* \s*
    """,
    re.VERBOSE,
)
_ENDS_SENTENCE = re.compile(r"""[.!?。！？]["'”’)]?\s*$|\n *\n""")
#: The probability of a change of author inside a sentence, relative to that at a sentence's end.
_WITHIN_SENTENCE = 0.25
#: In a script without spaces, this many tokens count as a word.
_TOKENS_A_WORD = 1.5


@dataclass(frozen=True)
class Segment:
    """The characters `text[start:end]`, and the mean probability of their author."""

    label: str
    probability: float
    start: int
    end: int
    words: int
    #: Whether the part is as like some candidate as their own works are. None if the model cannot test that.
    fits: bool | None


@dataclass(frozen=True)
class Segmentation(Displayed):
    """`probabilities[i, a]` is that of `authors[a]` from word `step_words[i]` up to word `step_words[i + 1]`."""

    source: str
    text: str
    authors: list[str]
    segments: list[Segment]
    step_words: Array
    probabilities: Array
    run_words: float

    @property
    def shares(self) -> dict[str, float]:
        """Each author's share of the words."""
        total = max(int(self.step_words[-1]), 1)
        return {name: sum(s.words for s in self.segments if s.label == name) / total for name in self.authors}

    def as_columns(self) -> dict[str, list[Any]]:
        """Return the parts as a table."""
        own = {name: [getattr(part, name) for part in self.segments] for name in Segment.__annotations__}
        return {"source": [self.source] * len(self.segments)} | own


def segment(learnt: Learnt, record: Record, authors: Sequence[int], run_words: float) -> Segmentation:
    """Divide a text among these authors, expecting a change about every `run_words` words."""
    run_words, text = check_number("run_words", run_words, 1), record.text
    if not text.strip():
        raise InputError(f"{record.name} has no words. Give a text to divide.")
    cuts = [0, *(found.end() for found in _STEP.finditer(text))]
    step_texts = [text[start:end] for start, end in pairwise(cuts)]
    words, steps = _word_offsets(step_texts), learnt.views(step_texts)

    words_a_step = max(words[-1], steps.sizes.sum() / _TOKENS_A_WORD) / len(steps)
    moves = _move_probabilities(step_texts, words_a_step / run_words, len(authors))
    probabilities = propagate_beliefs(_evidence(learnt, steps)[:, authors], np.log(moves)).marginals

    names, best = [learnt.authors[code].name for code in authors], probabilities.argmax(axis=1)
    edges = np.flatnonzero(np.diff(best, prepend=-1, append=-1))
    segments = [
        Segment(
            label=names[best[first]],
            probability=float(probabilities[first:stop, best[first]].mean()),
            start=cuts[first],
            end=cuts[stop],
            words=int(words[stop] - words[first]),
            fits=fits,
        )
        for (first, stop), fits in zip(pairwise(edges.tolist()), _parts_fit(learnt, steps, edges), strict=True)
    ]
    return Segmentation(record.name, text, names, segments, words, probabilities, run_words)


def _word_offsets(steps: list[str]) -> Array:
    """Return how many words come before each step, and in all. A word that a step cuts counts in the first."""
    counts = np.array([len(step.split()) for step in steps])
    counts[1:] -= np.array([not step[-1].isspace() for step in steps[:-1]], int)
    return np.append(0, np.cumsum(counts))


def _move_probabilities(steps: list[str], mean_change: float, authors: int) -> Array:
    """Return, for each step but the last, the probability of going from each author to each.

    `mean_change` is the average probability of a change of author at a step. No step's is above a half.
    """
    ease = np.array([1.0 if _ENDS_SENTENCE.search(step) else _WITHIN_SENTENCE for step in steps])
    change = np.minimum(min(mean_change, 0.5) * ease[:-1] / ease.mean(), 0.5)[:, None, None]
    return np.where(np.eye(authors), 1 - change, change / (authors - 1))


def _evidence(learnt: Learnt, steps: Views) -> Array:
    """Return each step's log-likelihood of each writer: the three scales' logits per token, weighted and summed.

    That sum is multiplied by the step's number of tokens.
    """
    offsets, numbers = steps.written.offsets, np.arange(len(steps))
    firsts, stops = np.maximum(numbers - _REACH, 0), np.minimum(numbers + _REACH + 1, len(steps))

    whole = _logits_a_token(learnt, steps.cut(offsets[[0, -1]]))

    middles = numbers[::_STRIDE]
    batches = np.split(middles, range(_WINDOWS_A_BATCH, len(middles), _WINDOWS_A_BATCH))
    spans = (steps.spans(offsets[firsts[batch]], offsets[stops[batch]]) for batch in batches)
    windows = np.concatenate([_logits_a_token(learnt, texts) for texts in spans])
    nearest_window = np.minimum((numbers + _STRIDE // 2) // _STRIDE, len(middles) - 1)

    own = _likelihood_logits_a_token(learnt, steps)
    # The mean of `own` over each step's window, from running sums.
    running = np.cumsum(np.vstack((np.zeros(own.shape[1]), own * steps.sizes[:, None])), axis=0)
    surrounding = (running[stops] - running[firsts]) / np.maximum(offsets[stops] - offsets[firsts], 1)[:, None]

    rates = _WHOLE_WEIGHT * whole + _WINDOW_WEIGHT * windows[nearest_window] + _STEP_WEIGHT * (own - surrounding)
    return rates * steps.sizes[:, None]


def _logits_a_token(learnt: Learnt, texts: Views) -> Array:
    """Return logits per token, by text and writer, from all the scorers.

    They are put on the scale of the shortest texts, given that a z-score grows with the root of the length.

    The judge's own logits would not do, since they level off where the authors are easy to tell apart.
    """
    judge = learnt.judge
    z = judge.weigh(learnt.score(texts), texts.sizes).combined
    sizes = texts.sizes.clip(judge.lengths[0], judge.lengths[-1])
    return judge.calibrations[0].sharpness * z / np.sqrt(judge.lengths[0] * sizes)[:, None]


def _likelihood_logits_a_token(learnt: Learnt, steps: Views) -> Array:
    """Return logits per token, by step and writer, from likelihood alone. No other scorer can judge a dozen words."""
    judge = learnt.judge
    found = split_scores(learnt.scorers["likelihood"].score(steps))
    usualness = found.pooled - at_length(judge.trend.usualness, steps.sizes)
    z = judge.calibrations[0].z_of_one(judge.scorers.index("likelihood"), centred(found.scores), usualness)
    return judge.calibrations[0].sharpness * z / judge.lengths[0]


def _parts_fit(learnt: Learnt, steps: Views, edges: Array) -> list[bool | None]:
    """Put each part, which runs from one of the steps `edges` to the next, to the test of fit."""
    if not learnt.judge.fit_tests:
        return [None] * (len(edges) - 1)
    parts = steps.cut(steps.written.offsets[edges])
    return learnt.judge.weigh(learnt.score(parts), parts.sizes).fits.tolist()
