"""Who wrote which part: a chain of short steps along the text, solved by belief propagation.

A step is a sentence, or a dozen words of a longer one. Half its evidence is its own likelihood, which places a
boundary sharply. The other half is its share of the model's judgement of the steps round it, which is surer. A change
of author between steps has a small probability.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ngramlab.authorship.training import Learnt
from ngramlab.authorship.views import Views
from ngramlab.display import Displayed
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_number
from ngramlab.estimators.inference.belief import propagate_beliefs
from ngramlab.text.documents import Document

RUN_WORDS = 400
#: How many steps on each side of a step are judged with it.
_REACH = 6
#: Long runs without spaces are cut too, after a space's worth of characters or a full-width stop.
_STEP = re.compile(
    r"""\s*(?:[^\s。！？]{1,24}(?<![.!?])(?<![.!?]["'”’)])\s+){0,11}(?:[^\s。！？]{1,24}|[。！？])[。！？]*\s*"""
)
#: A change is less likely inside a sentence than after one.
_CLOSED, _WITHIN_SENTENCE = re.compile(r"""[.!?。！？]["'”’)]?\s*$|\n *\n"""), 0.25
_STEPS_A_BATCH = 4096


@dataclass(frozen=True)
class Segment:
    """The characters `text[start:end]`, and the mean probability of their author."""

    label: str
    probability: float
    start: int
    end: int
    words: int


@dataclass(frozen=True)
class Segmentation(Displayed):
    """`probabilities[i, a]` is that of `authors[a]` from word `step_words[i]` up to word `step_words[i + 1]`."""

    source: str
    text: str
    authors: list[str]
    segments: list[Segment]
    step_words: Array
    probabilities: Array

    @property
    def shares(self) -> dict[str, float]:
        """Each author's share of the words."""
        total = max(int(self.step_words[-1]), 1)
        return {name: sum(s.words for s in self.segments if s.label == name) / total for name in self.authors}


def segment(learnt: Learnt, document: Document, authors: Sequence[int], run_words: float = RUN_WORDS) -> Segmentation:
    """Divide a text among these authors, expecting a change about every `run_words` words."""
    run_words, text = check_number("run_words", run_words, 1), document.text
    if not text.strip():
        raise InputError(f"{document.source} has no words. Give a text to divide.")
    cuts = [0, *(found.end() for found in _STEP.finditer(text))]
    steps = [text[start:end] for start, end in pairwise(cuts)]
    words = np.cumsum(
        [0, *(len(step.split()) - (i > 0 and not steps[i - 1][-1].isspace()) for i, step in enumerate(steps))]
    )
    pieces = Views.of(steps, learnt.mask)
    change = min(max(words[-1], len(pieces.written.ids) / 1.5) / len(steps) / run_words, 0.5)
    ease = np.array([1.0 if _CLOSED.search(step) else _WITHIN_SENTENCE for step in steps])
    changes = np.minimum(change * ease[:-1] / ease.mean(), 0.5)[:, None, None]
    moves = np.where(np.eye(len(authors)), 1 - changes, changes / (len(authors) - 1))
    beliefs = propagate_beliefs(_evidence(learnt, pieces, authors), np.log(moves))

    names, best = [learnt.authors[a].name for a in authors], beliefs.marginals.argmax(axis=1)
    segments = [
        Segment(
            names[best[a]], float(beliefs.marginals[a:b, best[a]].mean()), cuts[a], cuts[b], int(words[b] - words[a])
        )
        for a, b in pairwise(np.flatnonzero(np.diff(best, prepend=-1, append=-1)).tolist())
    ]
    return Segmentation(document.source, text, names, segments, words, beliefs.marginals)


def _evidence(learnt: Learnt, steps: Views, authors: Sequence[int]) -> Array:
    """Return each step's log-likelihood of each author."""
    offsets, calibration, parts = steps.written.offsets, learnt.calibration, []
    for some in np.array_split(np.arange(len(steps)), -(-len(steps) // _STEPS_A_BATCH)):
        own = steps.spans(offsets[some], offsets[some + 1])
        near = calibration.short_logits("likelihood", learnt.scorers["likelihood"].score(own), own.sizes)
        windows = steps.spans(offsets[np.maximum(some - _REACH, 0)], offsets[np.minimum(some + _REACH + 1, len(steps))])
        wide = calibration.judge(learnt.score(windows), windows.sizes).logits
        parts.append((near + wide * (own.sizes / np.maximum(windows.sizes, 1))[:, None])[:, authors] / 2)
    return np.concatenate(parts)
