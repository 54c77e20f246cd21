"""The probabilities of many language models at once, from the entries of the n-grams that they share.

A rare n-gram lists the few models that have seen it. A common one also gets a full row, which vector instructions take
sixteen models at a time. Tokens go in tiles, an order at a time, so that their fetches from memory overlap.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.documents.features.encoded import Offsets
from ngramlab.documents.features.index import NONE, Nodes
from ngramlab.estimators.checks import Array
from ngramlab.estimators.numerics.lanes import WIDE, Width, aligned_zeros, load, plus, store, times
from ngramlab.runtime.compiled import kernel, prefetch
from ngramlab.text.tokens.spans import Ids

Singles = NDArray[np.float32]

_LANES = len(WIDE)
#: A tile holds about this many probabilities: one for each of its tokens and each model.
_TILE_CELLS = 1 << 13
_LEAST_PROBABILITY = np.float32(1e-37)


class Entries(NamedTuple):
    """An entry is one `model`'s `weight` and `backoff` for an n-gram that it has seen.

    Node x has the entries from `starts[x]` up to `starts[x + 1]`. `floor` is each model's probability of an unseen
    token.
    """

    starts: Offsets
    model: Ids
    weight: Singles
    backoff: Singles
    floor: Singles


class FullRows(NamedTuple):
    """The entries of common n-grams as dense rows, with a column a model. Node x has the row `row_of[x]`.

    Row 0 has weights of 0 and back-offs of 1, so it changes nothing. It serves every node with no row of its own.
    """

    row_of: Ids
    weight: Singles
    backoff: Singles
    floor: Singles

    @classmethod
    def of(cls, entries: Entries) -> "FullRows":
        """Give a row to each node whose entries would fill a quarter of it."""
        models = len(entries.floor)
        width = math.ceil(models / _LANES) * _LANES
        common = np.flatnonzero(np.diff(entries.starts) >= min(width // 4, models))
        weight, backoff = aligned_zeros((2, len(common) + 1, width), np.float32)
        backoff[:] = 1
        rows = cls(np.zeros(len(entries.starts), np.int32), weight, backoff, np.resize(entries.floor, width))
        _fill_rows(entries, common, rows)
        return rows


def probabilities(entries: Entries, rows: FullRows, nodes: Nodes, begins: NDArray[np.bool_], share: float) -> Singles:
    """Return each token's probability (a row) under each model (a column), mixed with `share` of the pooled model's.

    `nodes` are as `GramIndex.nodes` gives them. No context reaches back over a token that `begins` marks.
    """
    size, width = len(begins) * len(entries.floor), len(rows.floor)
    out = np.empty(size + _LANES, np.float32)
    tile = aligned_zeros((max(_TILE_CELLS // width, 32), width), np.float32)
    _probabilities(entries, rows, nodes, begins, np.float32(share), tile, out, WIDE)
    return out[:size].reshape(-1, len(entries.floor))


@kernel
def _fill_rows(entries: Entries, common: Offsets, rows: FullRows) -> None:
    for k, node in enumerate(common):
        rows.row_of[node] = k + 1
        for e in range(entries.starts[node], entries.starts[node + 1]):
            rows.weight[k + 1, entries.model[e]] = entries.weight[e]
            rows.backoff[k + 1, entries.model[e]] = entries.backoff[e]


@kernel
def _probabilities(
    entries: Entries,
    rows: FullRows,
    nodes: Nodes,
    begins: Array,
    share: np.float32,
    p: Singles,
    out: Singles,
    lanes: Width,
) -> None:
    """Fill `out`, working in the tile `p`: from the floor, each order multiplies by back-offs and then adds weights."""
    tile, width = p.shape
    models, tokens_so_far = len(entries.floor), 0
    # For each token of the tile: the highest order that its text allows, and its node at the present step.
    highest_order, chosen, scratch = np.empty(tile, np.int64), np.empty(tile, np.int32), np.empty(tile, np.int64)
    for first in range(0, len(begins), tile):
        size = min(tile, len(begins) - first)
        for i in range(size):
            tokens_so_far = 1 if begins[uint64(first + i)] else tokens_so_far + 1
            highest_order[i] = tokens_so_far
            for m in range(0, width, _LANES):
                store(p, i * width + m, load(rows.floor, m, lanes))
        for k in range(len(nodes)):
            if k > 0:
                for i in range(size):
                    chosen[i] = nodes[uint64(k - 1), uint64(first + i)] if highest_order[i] > k else NONE
                _apply(entries, entries.backoff, rows.row_of, rows.backoff, chosen[:size], True, scratch, p, lanes)
            for i in range(size):
                chosen[i] = nodes[k, uint64(first + i + 1)] if highest_order[i] > k else NONE
            _apply(entries, entries.weight, rows.row_of, rows.weight, chosen[:size], False, scratch, p, lanes)
        for i in range(size):
            pooled = share * p[i, uint64(models - 1)] + _LEAST_PROBABILITY
            for m in range(0, width, _LANES):  # The spare lanes spill into the next row, which overwrites them.
                own = times(np.float32(1) - share, load(p, i * width + m, lanes))
                store(out, (first + i) * models + m, plus(pooled, own))


@kernel
def _apply(
    entries: Entries,
    values: Singles,
    row_of: Ids,
    rows: Singles,
    nodes: Nodes,
    multiply: bool,
    rare: Array,
    p: Singles,
    lanes: Width,
) -> None:
    """Multiply each row of p by its node's values, or add them. `rare` is room for the tokens that have no full row."""
    starts, model, width = entries.starts, entries.model, p.shape[1]
    for node in nodes:
        prefetch(starts, node)
        prefetch(row_of, node)
    rare_count = 0
    for i in range(len(nodes)):
        node = nodes[i]
        row, first = row_of[uint64(node)], starts[uint64(node)]
        rare[uint64(rare_count)] = i  # Always written, and kept only if it is rare: a branch would be mispredicted.
        rare_count += (row == 0) & (starts[uint64(node + 1)] > first)
        prefetch(rows, row * width)
        prefetch(model, first if row == 0 else 0)
        prefetch(values, first if row == 0 else 0)
    for i in range(len(nodes)):
        start = row_of[uint64(nodes[i])] * width
        for m in range(0, width, _LANES):
            own, so_far = load(rows, start + m, lanes), load(p, i * width + m, lanes)
            store(p, i * width + m, times(own, so_far) if multiply else plus(own, so_far))
    for j in range(rare_count):
        at = uint64(rare[j])
        for e in range(uint64(starts[uint64(nodes[at])]), uint64(starts[uint64(nodes[at] + 1)])):
            column = uint64(model[e])
            p[at, column] = p[at, column] * values[e] if multiply else p[at, column] + values[e]
