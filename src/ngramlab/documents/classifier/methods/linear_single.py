"""A linear model's answer to one short text, in one compiled call: its features, their scores and the softmax.

For a message of twenty words, handing arrays between Python and compiled code would take longer than the work does.
"""

import threading
from typing import Any, NamedTuple

import numpy as np

from ngramlab.documents.classifier.calibration import Calibration, OneLabel
from ngramlab.documents.classifier.methods.linear import LinearScorer
from ngramlab.documents.features.single import Block, RunItems, hold, row_of
from ngramlab.estimators.checks import Array
from ngramlab.estimators.numerics.products import column_of, csr_arrays
from ngramlab.estimators.selection.calibration import softmax_of_curve
from ngramlab.runtime.compiled import bound_to_types, kernel


class _Model(NamedTuple):
    blocks: tuple[Block, ...]
    #: As `csr_arrays` gives them.
    weights: tuple[Array, Any, Array]
    intercepts: Array
    #: The calibration's curve. With several labels a document there are no slopes, and scores are returned as they are.
    knots: Array
    slopes: Array


class SinglePredictor:
    """Gives a linear model's probabilities for one short text at a time. Threads may share it."""

    def __init__(self, scorer: LinearScorer, calibration: Calibration) -> None:
        self._items, (matrix, intercepts) = RunItems(scorer.features), scorer.weights
        curve = (
            (calibration.knots, calibration.tempered_slopes) if isinstance(calibration, OneLabel) else np.empty((2, 0))
        )
        self._held = hold(_Model(self._items.blocks, csr_arrays(matrix), intercepts, *curve))
        self._answer = bound_to_types(_answer, b"", self._held)
        self._calibrate = None if isinstance(calibration, OneLabel) else calibration.probabilities
        self._lock = threading.Lock()

    def probabilities(self, text: str) -> Array | None:
        """Return the labels' probabilities, as a matrix of one row.

        Return None if the text has no known feature, or if `RunItems.of_text` leaves it to the full encoder.
        """
        items = self._items.of_text(text)
        if items is None:
            return None
        with self._lock:  # The blocks hold scratch arrays.
            answer = self._answer(items, self._held)
        return self._calibrate(answer) if self._calibrate and answer is not None else answer


@kernel
def _answer(items: bytes, held: Any) -> Array | None:
    """Return one row of probabilities, or of raw scores if the model has no curve. None means no known feature.

    `items` come from `RunItems.of_text`, and `held` is a `_Model` that `hold` has wrapped.
    """
    model = held[0]
    columns, values = row_of(np.frombuffer(items, np.int32), model.blocks)
    if not len(columns):
        return None
    scores = model.intercepts.copy()
    starts, outputs, weights = model.weights
    _add_rows(columns, values, starts, outputs, weights, scores)
    S = np.array([[-scores[0], scores[0]]]) if len(scores) == 1 else scores.reshape(1, -1)
    return softmax_of_curve(S, model.knots, model.slopes) if len(model.slopes) else S


@kernel
def _add_rows(rows: Array, factors: Array, starts: Array, indices: Any, values: Array, sums: Array) -> None:
    """Add these rows of a matrix to `sums`, each times its factor."""
    for k in range(len(rows)):
        first, end = starts[rows[k]], starts[rows[k] + 1]
        for p in range(first, end):
            sums[np.uint64(column_of(indices, p, first))] += factors[k] * values[np.uint64(p)]
