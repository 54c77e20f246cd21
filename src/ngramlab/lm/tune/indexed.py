"""Scoring with a tuned model's index: one kernel, on so few ids at a time that they stay in the cache."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ngramlab.lm.query.scoring import line_figures, line_ids
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.tune.experts import Panel, find_depths, finish_experts
from ngramlab.lm.tune.gate import Gate, mix_experts, weigh
from ngramlab.lm.tune.index import WORK_ROWS, Index, look_up
from ngramlab.runtime.compiled import borrowing_kernel, bound_to_types, inline_kernel, kernel
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

_LANES, _VECTOR = 256, 16


class _Model(NamedTuple):
    index: Index  # type: ignore[assignment]
    parts: int
    order: int
    maps: Ids
    roles: Any
    emission: Any
    uniform: float
    gate: Gate


class Indexed:
    """Scores ids exactly as the panel and the gate would. Threads may share it."""

    def __init__(self, index: Index, panel: Panel, gate: Gate) -> None:
        words = panel.parts[0].stored
        self._model = _Model(
            index, len(panel.parts), words.order, panel.maps, panel.roles, panel.emission, panel.uniform, gate
        )
        self._table = words.vocabulary.table()

    def probabilities(self, ids: Ids) -> Floats:
        """Return each id's probability given those before it, and 1 for `START` or a gap."""
        return _probabilities(self._model, ids)

    def score_line(self, *line: Any) -> Any:
        """Score one pretokenized line in a single call, as `Scorer` does for a trie."""
        arguments = self._model, self._table
        self.score_line = partial(bound_to_types(_enter, *arguments, *line), *arguments)  # type: ignore[method-assign]
        return self.score_line(*line)


@borrowing_kernel
def _enter(model: _Model, table: Any, padded: bytes, chars: int) -> Any:
    return _score_line(model, table, padded, chars)


@kernel
def _score_line(model: _Model, table: Any, padded: bytes, chars: int) -> Any:
    ids = line_ids(padded, *table)
    if not len(ids):
        return math.nan, 0, 0, 0.0, 0
    return line_figures(padded, chars, ids, _probabilities(model, ids), len(ids) > 0)


@kernel
def _probabilities(model: _Model, ids: Ids) -> Floats:
    index, parts, order, maps, roles, emission, uniform, (hidden, output) = model
    # A later batch starts with the contexts of its first id.
    lanes = min(_LANES, -(-len(ids) // _VECTOR) * _VECTOR)
    step = max(lanes, 1) if len(ids) <= lanes else lanes - order + 1
    rows = _aligned(3 * len(roles) + hidden.shape[1], lanes)
    U, M, types = rows[: len(roles)], rows[len(roles) : 2 * len(roles)], rows[2 * len(roles) : 3 * len(roles)]
    features, some_p, p = rows[3 * len(roles) : -1], rows[-1], np.empty(len(ids))
    work, classes = np.empty((parts, WORK_ROWS, lanes), np.int64), np.empty((len(maps) + 1, lanes), np.int32)
    for start in range(0, len(ids), step):
        before = min(start, order - 1)
        some = ids[start - before : start + step]
        depth = classes[-1, : len(some)]
        find_depths(some, depth)
        for k in range(len(maps)):
            for i in range(len(some)):
                classes[k, i] = maps[k, some[i]]
        look_up(index, classes, depth, work, U, M, types)
        finish_experts(some, roles, emission, uniform, U, M, types, features)
        weigh(hidden, output, features, types)  # The weights take the place of what is no longer needed.
        mix_experts(types, U, M, some_p)
        for i in range(before, len(some)):
            p[start - before + i] = some_p[i] if some[i] != START and some[i] >= 0 else 1
    return p


@inline_kernel
def _aligned(rows: int, lanes: int) -> Any:
    spacious = np.zeros(rows * lanes + _VECTOR, np.float32)
    start = -np.int64(spacious.ctypes.data) % 64 // 4
    return spacious[start : start + rows * lanes].reshape(rows, lanes)
