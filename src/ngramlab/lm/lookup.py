"""Kernels that find n-grams in a trie and combine their weights into probabilities.

Nodes of all orders share one numbering. `NONE` stands for any n-gram that is not stored: it has no children and
neutral weights, so the loops need no test for it. Many searches advance together, a step at a time, each
prefetching its next probe, which hides the wait for memory.
"""

import math
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from llvmlite import ir
from numba import uint64
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from ngramlab.compiled import kernel, prefetch
from ngramlab.store.schema import BLOCK, BLOCK_BITS
from ngramlab.text.spans import Ids
from ngramlab.text.vocabulary import START

Nodes = NDArray[np.int64]

NONE, ROOT, FIRST_UNIGRAM = 0, BLOCK, 2 * BLOCK
#: A range this short is searched with one vector comparison. `token` has that many spare places at its end.
SHORT = 16
#: The state of a block of contexts. Ready means that they and their children's tokens and weights are filled in.
UNREAD, WANTED, READY = 0, 1, 2
_LANES = 256
_LOG10_OF_2 = math.log10(2)


class Arrays(NamedTuple):
    """A trie, indexed by node. The children of x are `children[x]` up to `children[x + 1]`."""

    token: Ids
    children: Nodes
    weight: NDArray[np.float32]
    backoff: NDArray[np.float32]
    state: NDArray[np.uint8]


@kernel
def locate(token: Ids, children: Nodes, state: Any, ids: Ids, nodes: Nodes) -> bool:
    """Set `nodes[k, i + 1]` to the node of the (k + 1)-gram that ends at `ids[i]`. Column 0 holds those before.

    Return False if a block that is not ready was needed. It is then marked as wanted.
    """
    lanes, low, span = np.empty(_LANES, np.int64), np.empty(_LANES, np.int64), np.empty(_LANES, np.int64)
    complete = True
    for start in range(0, len(ids), _LANES):
        count = min(_LANES, len(ids) - start)
        for i in range(count):
            nodes[0, start + i + 1] = FIRST_UNIGRAM + ids[start + i] if ids[start + i] >= 0 else NONE
        for k in range(1, len(nodes)):
            searching = 0
            for i in range(count):
                context = nodes[uint64(k - 1), uint64(start + i)]
                if state[uint64(context >> BLOCK_BITS)] != READY:
                    state[context >> BLOCK_BITS] = WANTED
                    complete, context = False, NONE
                first = children[uint64(context)]
                size = children[uint64(context + 1)] - first
                low[i], span[i] = first, size
                prefetch(token, first + (size >> 1) * (size > SHORT))
                prefetch(token, first + (size >> 1 if size > SHORT else SHORT - 1))
                lanes[uint64(searching)] = i
                searching += size > SHORT
            while searching:
                lane_count, searching = searching, 0
                for j in range(lane_count):
                    lane = uint64(lanes[j])
                    half = span[lane] >> 1
                    first = low[lane] + (half & -np.int64(token[uint64(low[lane] + half)] <= ids[uint64(start) + lane]))
                    size = span[lane] - half
                    low[lane], span[lane] = first, size
                    prefetch(token, first + (size >> 1) * (size > SHORT))
                    lanes[uint64(searching)] = lane
                    searching += size > SHORT
            for i in range(count):
                offset = _first_equal(token, low[i], ids[uint64(start + i)])
                node = (low[i] + offset) & -np.int64(offset < span[i])
                nodes[uint64(k), uint64(start + i + 1)] = node
                prefetch(children, node)
    return complete


@kernel
def log10_probs(
    token: Ids, children: Nodes, weight: Any, backoff: Any, state: Any, order: int, uniform: float, ids: Ids, out: Any
) -> bool:
    """Write each id's log10 probability given those before it, and 0 for `START` or a gap. Return as `locate` does.

    Weights interpolate, down to the probability `uniform`. If that is NaN they are log10 values in back-off form,
    and a NaN weight marks an n-gram that has no probability of its own.
    """
    nodes = np.zeros((order, min(len(ids), _LANES) + 1), np.int64)
    complete = True
    for start in range(0, len(ids), _LANES):
        count = min(_LANES, len(ids) - start)
        complete &= locate(token, children, state, ids[start : start + count], nodes)
        p = out[start : start + count]
        for k in range(order):
            for i in range(count if k else 0):
                prefetch(weight, nodes[k, i + 1])
                prefetch(backoff, nodes[uint64(k - 1), i])
            for i in range(count):
                own = weight[uint64(nodes[k, i + 1])]
                shorter = backoff[uint64(nodes[uint64(k - 1), i] if k else ROOT)]
                if uniform >= 0:
                    p[i] = own + shorter * (p[i] if k else uniform)
                else:
                    p[i] = shorter + p[i] if math.isnan(own) else own
        for i in range(count):
            if ids[start + i] == START or ids[start + i] < 0:
                p[i] = 0.0
            elif uniform >= 0:
                p[i] = math.log2(p[i]) * _LOG10_OF_2
        for k in range(order):
            nodes[k, 0] = nodes[k, count]
    return complete


@kernel
def find_child(token: Ids, children: Nodes, context: int, wanted: int) -> int:
    """Return the child of a ready context that ends in the token `wanted`, or `NONE`."""
    first = children[context]
    size = children[context + 1] - first
    while size > SHORT:
        half = size >> 1
        first += half & -np.int64(token[uint64(first + half)] <= wanted)
        size -= half
    offset = _first_equal(token, first, np.int32(wanted))
    return first + offset if offset < size else NONE


@intrinsic
def _vector_search(typing_context: Any, array: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, flags = ir.VectorType(cgutils.int32_t, SHORT), ir.IntType(SHORT)
        data = context.make_array(array)(context, builder, arguments[0]).data
        values = builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer()), align=4)
        first = builder.insert_element(vector(ir.Undefined), arguments[2], cgutils.int32_t(0))
        equal = builder.icmp_signed("==", values, builder.shuffle_vector(first, first, vector([0] * SHORT)))
        return builder.zext(builder.cttz(builder.bitcast(equal, flags), cgutils.false_bit), ir.IntType(64))

    return numba.int64(array, numba.int64, numba.int32), generate


#: The place of `value` among the `SHORT` int32 values from `start`, or `SHORT` if it is not there.
_first_equal = cast(Any, _vector_search)
