"""Kernels that add up a text's scores, and one that takes a short line from bytes to its score in a single call."""

import math
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

import numpy as np
from numpy import uint64

from ngramlab.lm.query.scores import Score
from ngramlab.lm.trie.lanes import LANE, LANES, probabilities
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.search import NODE, Nodes, View
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime.compiled import borrowing_kernel, bound_to_types, inline_kernel, kernel
from ngramlab.text.tokens.sentences import BY_EVERY_LINE, STATE_SIZE, mark_sentences
from ngramlab.text.tokens.spans import LINE_END, PADDING, Ids, find_spans
from ngramlab.text.tokens.vocabulary import START, UNKNOWN, find_ids

_END_OF_TEXT = b"\xff" + PADDING
#: In characters. A longer text is left to the general path.
_LONGEST_LINE = 1 << 14
#: Checking at each line that the file is unchanged would take a fifth of the time. An overwrite takes longer than this.
_SECONDS_BETWEEN_CHECKS = 0.0005
_IMPOSSIBLE = -math.inf
_LOG10_OF_2 = math.log10(2)


def line_scorer(trie: Trie) -> Callable[[str], Score | None]:
    """Return the quickest way to score a pretokenized line. It gives None where the general path is needed.

    That is for a text that is long, empty or impossible, or has a carriage return or a lone surrogate. All the stages
    run in one kernel, because the cost of each call matters in a loop over sentences.
    """
    model = trie.view(), trie.decoded_unigrams, trie.vocabulary.table()
    figures_of = partial(bound_to_types(_enter, model, b"", 0), model)
    other_fields, next_check = tuple(Score._field_defaults.values()), 0.0

    def score(text: str) -> Score | None:
        nonlocal next_check
        if monotonic() > next_check:
            trie.stored.store.require_unchanged()
            next_check = monotonic() + _SECONDS_BETWEEN_CHECKS
        if type(text) is not str or len(text) > _LONGEST_LINE or "\r" in text:
            return None
        try:
            figures = figures_of(text.encode() + _END_OF_TEXT, len(text))
        except UnicodeEncodeError:
            return None
        # An impossible line must have its cause named. `Score(*figures)` would add a twentieth to the time.
        return tuple.__new__(Score, figures + other_fields) if figures[0] > _IMPOSSIBLE else None

    return score


@kernel
def sum_texts(ids: Ids, probs: Floats, offsets: Any, total: Any, tokens: Any, oov: Any, oov_total: Any) -> None:
    """Add up the log10 probabilities and the tokens of each text, and those of its unknown tokens."""
    for k in range(len(total)):
        total[k], tokens[k], oov[k], oov_total[k] = _sum(ids, probs, offsets[k], offsets[k + 1])


@inline_kernel
def _sum(ids: Ids, probs: Floats, start: int, stop: int) -> tuple[float, int, int, float]:
    """Return (log10 probability, tokens, unknown tokens, their log10 probability) for a range of the ids."""
    total, tokens, oov, oov_total = 0.0, 0, 0, 0.0
    for i in range(uint64(start), uint64(stop)):
        total += probs[i]
        tokens += (ids[i] != START) & (ids[i] >= 0)
        if ids[i] == UNKNOWN:
            oov += 1
            oov_total += probs[i]
    return total, tokens, oov, oov_total


@borrowing_kernel
def _enter(model: Any, padded: bytes, chars: int) -> Any:
    """Call `_score_line` without counting references to the model's arrays.

    `_score_line` allocates, so it cannot be a borrowing kernel itself.
    """
    return _score_line(model[0], model[1], model[2], padded, chars)


@kernel
def _score_line(
    view: View, unigrams: Nodes, table: Any, padded: bytes, chars: int
) -> tuple[float, int, int, float, int]:
    """Return the first fields of a line's `Score`, or NaN if it has no tokens."""
    # The constants are cast, or numba would compile each callee again for their literal types.
    false: Any = np.bool_(False)
    zero: Any = np.int64(0)
    spans = find_spans(padded, false)
    items = np.empty(len(spans), np.int32)
    slots, text, offsets = table
    find_ids(slots, text, offsets, zero, padded, spans, items, false)
    ids = mark_sentences(items, int(BY_EVERY_LINE), items[:0], np.zeros(STATE_SIZE, np.int64))[0]
    if not len(ids):
        return math.nan, 0, 0, 0.0, 0
    probs, lanes = np.empty(len(ids)), min(len(ids), LANES)
    probabilities(view, unigrams, ids, probs, np.empty((len(view.levels) - 1, lanes + 1), NODE), np.empty(lanes, LANE))
    if view.interpolates:
        for i in range(len(probs)):
            probs[i] = math.log2(probs[i]) * _LOG10_OF_2
    total, tokens, oov, oov_total = _sum(ids, probs, zero, len(ids))
    ends_line = padded[len(padded) - len(_END_OF_TEXT) - 1] == -LINE_END
    return total, tokens, oov, oov_total, chars + (not ends_line)
