"""Scoring with a model that is larger than memory.

A long batch of tokens is sorted by context at each order in turn, so that the file is read once, from start to end,
a few blocks at a time. Nothing of the model is kept.
"""

from functools import partial

import numpy as np

from ngramlab.lm.trie.lookup import NONE, Nodes, find_child, index_tokens, interpolate, token_array
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.weights import Values, Weights
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.threads import thread_map
from ngramlab.store.schema import BLOCK, BLOCK_BITS
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

#: What a character of text costs while its batch is scored, from the bytes read to the sorted keys.
BYTES_A_CHAR = 24


def sweep(weights: Weights, ids: Ids) -> Floats:
    """Return what the kernel `lookup.probabilities` would."""
    p = np.full(len(ids), weights.uniform)
    #: The place, within its order, of the n-gram that ends just before each id, or -1.
    contexts = np.zeros(len(ids) + 1, np.int64)
    slot_bits = len(ids).bit_length()
    for n in range(weights.order):
        lanes = np.flatnonzero(contexts[:-1] >= 0)
        keys = contexts[lanes] >> BLOCK_BITS << slot_bits | lanes
        keys.sort()
        groups = np.split(keys & ((1 << slot_bits) - 1), np.flatnonzero(np.diff(keys >> slot_bits)) + 1)
        del lanes, keys
        found = np.full(len(ids) + 1, -1)
        for _ in thread_map(partial(_step, weights, n, ids, contexts, found[1:], p), filter(len, groups)):
            pass
        contexts = found
    p[(ids == START) | (ids < 0)] = weights.interpolates
    return p


def _step(weights: Weights, n: int, ids: Ids, contexts: Nodes, found: Nodes, p: Floats, lanes: Nodes) -> None:
    """Take one order further the lanes whose contexts lie in one block."""
    stored, start = weights.stored, int(contexts[lanes[0]]) // BLOCK * BLOCK
    offsets = stored.children(n, start, min(start + BLOCK, stored.sizes[n]))
    first, size = int(offsets[0]), int(offsets[-1] - offsets[0])
    token, weight = token_array(size + 1, np.zeros), np.empty(size + 1, np.float32)  # Place 0 is NONE.
    backoff = np.empty(len(offsets) - 1, np.float32)
    token[1 : size + 1], weight[NONE] = stored.tokens(n + 1, first, first + size), 0 if weights.interpolates else np.nan
    index_tokens(token, 1, size + 1)
    weights.fill(n, start, offsets, weight[1:], backoff)
    _advance(
        token, offsets - first + 1, weight, backoff, weights.interpolates, start, first, ids, contexts, lanes, found, p
    )


@kernel
def _advance(
    token: Ids,
    children: Nodes,
    weight: Values,
    backoff: Values,
    interpolates: bool,
    start: int,
    first: int,
    ids: Ids,
    contexts: Nodes,
    lanes: Nodes,
    found: Nodes,
    p: Floats,
) -> None:
    for lane in lanes:
        context = contexts[lane] - start
        child = find_child(token, children, context, ids[lane])
        found[lane] = -1 if child == NONE else first + child - 1
        p[lane] = interpolate(weight[child], backoff[context], p[lane], interpolates)
