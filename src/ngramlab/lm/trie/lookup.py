"""Kernels that find n-grams in a trie and combine their weights into probabilities.

Nodes of all orders share one numbering. `NONE` stands for any n-gram that is not stored: it has no children and
neutral weights, so the loops need no test for it. Many searches advance together, a step at a time, each
prefetching its next probe, which hides the wait for memory. A step narrows a search sixteenfold with one vector
comparison: behind the nodes, `token` holds an index of every 16th token, every 256th, and so on.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import inline_kernel, instruction, kernel, prefetch
from ngramlab.store.schema import BLOCK, BLOCK_BITS
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

Nodes = NDArray[np.int64]

NONE, ROOT, FIRST_UNIGRAM = 0, BLOCK, 2 * BLOCK
_WIDTH = 16
#: The state of a block of contexts. Ready means that they and their children's tokens and weights are filled in.
#: The block of `NONE` is ready once all are.
UNREAD, WANTED, READY = 0, 1, 2
_LANES = 256
#: Enough for a context with 2 ** 32 children.
_INDEX_LEVELS = 7

#: `equal_bits(array, start, value)` compares `_WIDTH` int32 values with one value, and gives a bit for each.
_above_bits, equal_bits, lowest_bit = map(instruction, ("above_bits", "equal_bits", "lowest_bit"))


class Arrays(NamedTuple):
    """A trie, indexed by node. The children of x are `children[x]` up to `children[x + 1]`."""

    token: Ids
    children: Nodes
    weight: NDArray[np.float32]
    backoff: NDArray[np.float32]
    state: NDArray[np.uint8]


def token_array(nodes: int, zeros: Callable[[int, type], Ids]) -> Ids:
    """Allocate `token`, with room for its index, starting on a cache line."""
    spacious = zeros(nodes * 8 // 7 + 8 * _WIDTH, np.int32)
    return spacious[-spacious.ctypes.data % 64 // 4 :]


@kernel
def index_tokens(token: Ids, start: int, stop: int) -> None:
    """Enter the tokens of a range of nodes in the index."""
    for shift in range(4, 4 * _INDEX_LEVELS + 1, 4):
        if not len(token) >> shift:
            break
        for place in range((start + (1 << shift) - 1) >> shift, (stop + (1 << shift) - 1) >> shift):
            token[_index_start(len(token), shift) + place] = token[place << shift]


@kernel
def locate(token: Ids, children: Nodes, state: Any, ids: Ids, nodes: Nodes) -> bool:
    """Set `nodes[k, i + 1]` to the node of the (k + 1)-gram that ends at `ids[i]`. Column 0 holds those before.

    Return False if a block that is not ready was needed. It is then marked as wanted.
    """
    nothing = np.empty(0, np.float32)
    return _locate(token, children, nothing, nothing, state, ids, nodes)


@kernel
def _locate(token: Ids, children: Nodes, weight: Any, backoff: Any, state: Any, ids: Ids, nodes: Nodes) -> bool:
    """Do as `locate` says, and prefetch the nodes' weights unless those arrays are empty."""
    work = np.empty((3 + _INDEX_LEVELS, min(len(ids), _LANES) + _INDEX_LEVELS), np.int64)
    low, high, sizes = work[0], work[1], work[2 + _INDEX_LEVELS]
    complete = True
    for start in range(0, len(ids), _LANES):
        wanted = ids[start : start + _LANES]
        found = nodes[0, start + 1 :]
        for lane in range(len(wanted)):
            found[lane] = FIRST_UNIGRAM + wanted[lane] if wanted[lane] >= 0 else NONE
        for k in range(1, len(nodes)):
            contexts, found = nodes[k - 1, start:], nodes[k, start + 1 :]
            for lane in range(0 if state[NONE] == READY else len(wanted)):
                if contexts[lane] != NONE and state[contexts[lane] >> BLOCK_BITS] != READY:
                    state[contexts[lane] >> BLOCK_BITS] = WANTED
                    complete = False
            # Row 2 + d of `work` lists the lanes that need the index with a stride of 16 ** (d + 1).
            depth = size = 0
            for lane in range(len(wanted)):
                first, stop = children[uint64(contexts[lane])], children[uint64(contexts[lane] + 1)]
                low[lane], high[lane] = first, stop
                wide = (stop - 1) >> 4 > first >> 4
                prefetch(token, _index_start(len(token), 4) + (first >> 4) if wide else first)
                if len(weight):
                    prefetch(weight, contexts[lane])
                    prefetch(backoff, contexts[lane])
                work[2, uint64(size)] = lane
                size += wide
            while size:
                sizes[depth], size = size, 0
                depth += 1
                for j in range(sizes[depth - 1] if depth < _INDEX_LEVELS else 0):
                    at = uint64(work[uint64(1 + depth), j])
                    work[uint64(2 + depth), uint64(size)] = at
                    size += high[at] - low[at] > 1 << 4 * (depth + 1)
            for d in range(depth, 0, -1):
                for j in range(sizes[d - 1]):
                    at = uint64(work[uint64(1 + d), j])
                    low[at], high[at] = _narrow(token, low[at], high[at], wanted[at], 4 * d)
                    prefetch(token, low[at] if d == 1 else _index_start(len(token), 4 * d - 4) + (low[at] >> 4 * d - 4))
            for lane in range(len(wanted)):
                found[lane] = _finish(token, low[lane], high[lane], wanted[lane])
                if k + 1 < len(nodes):
                    prefetch(children, found[lane])
                elif len(weight):
                    prefetch(weight, found[lane])
    return complete


@kernel
def probabilities(
    token: Ids, children: Nodes, weight: Any, backoff: Any, state: Any, order: int, uniform: float, ids: Ids, out: Any
) -> bool:
    """Write each id's probability given those before it, and 1 for `START` or a gap. Return as `locate` does.

    Weights interpolate, down to the probability `uniform`. If that is NaN, weights and results are log10 values in
    back-off form, and a NaN weight marks an n-gram that has no probability of its own.
    """
    nodes = np.zeros((order, min(len(ids), _LANES) + 1), np.int64)
    complete = True
    for start in range(0, len(ids), _LANES):
        some, p = ids[start : start + _LANES], out[start : start + _LANES]
        complete &= _locate(token, children, weight, backoff, state, some, nodes)
        floor = backoff[ROOT] * uniform if uniform >= 0 else 0.0
        for i in range(len(p)):
            p[i] = weight[uint64(nodes[0, i + 1])] + floor
        for k in range(1, order):
            contexts, grams = nodes[k - 1], nodes[k, 1:]
            for i in range(len(p)):
                p[i] = interpolate(weight[uint64(grams[i])], backoff[uint64(contexts[i])], p[i], uniform >= 0)
        for i in range(len(p)):
            p[i] = p[i] if some[i] != START and some[i] >= 0 else uniform >= 0
        for k in range(order):
            nodes[k, 0] = nodes[k, len(p)]
    return complete


@inline_kernel
def interpolate(weight: float, backoff: float, lower: float, linear: bool) -> float:
    """Return an n-gram's probability from that of the order below: linear, or log10 in back-off form."""
    if linear:
        return weight + backoff * lower
    return backoff + lower if math.isnan(weight) else weight


@kernel
def find_child(token: Ids, children: Nodes, context: int, wanted: int) -> int:
    """Return the child of a ready context that ends in the token `wanted`, or `NONE`."""
    first, stop = children[context], children[context + 1]
    shift = 4
    while stop - first > _WIDTH << shift:
        shift += 4
    while shift and (stop - 1) >> 4 > first >> 4:
        first, stop = _narrow(token, first, stop, wanted, shift)
        shift -= 4
    return _finish(token, first, stop, wanted)


@inline_kernel
def _narrow(token: Ids, first: int, stop: int, wanted: int, shift: int) -> tuple[int, int]:
    """Return the part of a range, between neighbouring index entries 2 ** shift apart, where `wanted` would be."""
    entry = first >> shift
    above = _above_bits(token, _index_start(len(token), shift) + entry + 1, wanted)
    entry += min(lowest_bit(above | 1 << _WIDTH), ((stop - 1) >> shift) - entry)
    return max(first, entry << shift), min(stop, (entry + 1) << shift)


@inline_kernel
def _finish(token: Ids, first: int, stop: int, wanted: int) -> int:
    """Return the node of `wanted` in a range that lies within one cache line, or `NONE`."""
    node = first + lowest_bit(equal_bits(token, first & -_WIDTH, wanted) >> (first & (_WIDTH - 1)))
    return node & (node - stop) >> 63


@inline_kernel
def _index_start(length: int, shift: int) -> int:
    return length - 2 * _WIDTH - (length >> (shift - 1))
