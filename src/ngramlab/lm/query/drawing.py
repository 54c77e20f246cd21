"""Drawing the next token for many samples at once: from a trie's own weights, or from any model's distribution."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.errors import UsageError
from ngramlab.lm.trie.predictor import Floats, Predictor
from ngramlab.lm.trie.search import Nodes, View, read_children
from ngramlab.runtime.compiled import inline_kernel, kernel, prefetch, uncompiled
from ngramlab.runtime.compiled.addresses import all_at_once
from ngramlab.runtime.hashing import SCRAMBLE
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import GAP, START, UNKNOWN

_SLOT = np.dtype([("key", np.int64), ("start", np.int64)])
#: What one child in a pool takes: its token, its running total, and its share of the slots.
POOL_BYTES_A_CHILD = 20
_ORDER_BITS = 5


@dataclass(frozen=True)
class Shape:
    """How to reshape a distribution before drawing from it.

    Raise it to the power 1 / temperature, keep the `top_k` likeliest tokens, and of those the fewest that hold `top_p`
    of the mass. Temperature 0 takes the likeliest. Ties go to the lower id.
    """

    temperature: float = 1.0
    top_k: int | None = None
    top_p: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.temperature < np.inf:
            raise UsageError(f"The temperature is {self.temperature}. Give a number from 0.")
        if self.top_k is not None and self.top_k < 1:
            raise UsageError(f"top-k is {self.top_k}. Give a number from 1.")
        if not 0 < self.top_p <= 1:
            raise UsageError(f"top-p is {self.top_p}. Give a number above 0, up to 1.")

    def for_kernels(self) -> "Reshaping | None":
        """Return the shape as kernels take it, or None if it changes nothing. They then compile without reshaping."""
        if self == Shape():
            return None
        if self.temperature == 0:
            return Reshaping(power=1.0, top_k=1, top_p=1.0)
        return Reshaping(power=1 / self.temperature, top_k=min(int(self.top_k or 0), 2**62), top_p=float(self.top_p))


class Reshaping(NamedTuple):
    """A `Shape` as kernels take it. `power` is 1 / temperature."""

    power: float
    #: 0 keeps all.
    top_k: int
    top_p: float


class Pool(NamedTuple):
    """The children of the contexts that have been drawn from, with the running totals of their weights.

    It is a cache of fixed size, and starts again when it is full.
    """

    tokens: Ids
    totals: Floats
    #: A hash table from a context to where its children start. A key of 0 marks an empty slot.
    slots: NDArray[np.void]
    #: One record: how many children and how many contexts it holds.
    used: NDArray[np.void]

    @classmethod
    def empty(cls, children: int, slots: int) -> "Pool":
        """Return an empty pool. `slots` must be a power of two, and `children` at least the most that a context has."""
        used = np.zeros(1, [("children", np.int64), ("contexts", np.int64)])
        return cls(np.empty(children, np.int32), np.empty(children), np.zeros(slots, _SLOT), used)


class Chain(NamedTuple):
    """How to draw from a trie.

    The Markov chain uses the longest stored context. A `smoothed` one moves on to a shorter context with the
    probability of its back-off, which gives exactly the interpolated distribution.
    """

    smoothed: bool
    reshaping: Reshaping | None
    vocabulary_size: int
    #: An array that holds the empty context.
    root: Nodes
    pool: Pool


@kernel
def draw_from_trie(trie: View, chain: Chain, paths: Nodes, lengths: Ids, chance: Floats, drawn: Ids) -> None:
    """Draw a token for each lane, given a random number in [0, 1) and the most tokens of context that it may use.

    `paths[k, lane]` is the lane's context of k + 1 tokens. `lengths` and `chance` are overwritten.
    """
    for lane in range(len(drawn)):
        lengths[lane], chance[lane] = _choose_context(chain, paths, lane, lengths[lane], chance[lane])
        if lengths[lane] > 0:
            key = _key(lengths[lane], paths[lengths[lane] - 1, lane]["place"])
            prefetch(chain.pool.slots, _first_slot(chain.pool, key))
    for lane in range(len(drawn)):
        length = lengths[lane]
        if length < 0:
            drawn[lane] = _draw_uniformly(trie, chain.vocabulary_size, chance[lane])
        else:
            context = paths[length - 1, lane] if length else chain.root[0]
            start = _find_or_add(trie, chain, length, context)
            drawn[lane] = _draw_child(chain.pool, start, context["stop"] - context["first"], chance[lane])


def draw_from_distributions(predictor: Predictor, shape: Shape, contexts: Ids, chance: Floats) -> Ids:
    """Draw a token for each row of `contexts`, in which `GAP` stands for no token. Equal rows share a distribution."""
    lanes_of: dict[bytes, list[int]] = {}
    for lane, context in enumerate(contexts):
        lanes_of.setdefault(context.tobytes(), []).append(lane)
    drawn = np.empty(len(contexts), np.int32)
    for lanes in lanes_of.values():
        context = contexts[lanes[0]]
        p = predictor.distribution(context[context != GAP])
        p[UNKNOWN] = 0
        uncompiled(_reshape)(p, shape.for_kernels())
        totals = np.cumsum(p)
        ids = np.searchsorted(totals, chance[lanes] * totals[-1], "right")
        drawn[lanes] = np.where(ids < len(p), ids, UNKNOWN)  # Past the end if the total is 0 or not finite.
    return drawn


@inline_kernel
def _choose_context(chain: Chain, paths: Nodes, lane: int, longest: int, chance: float) -> tuple[int, float]:
    """Return the length of the context to draw from, or -1 for the uniform distribution, and a new random number.

    One random number serves every choice: rescaled within its side of the back-off, it is uniform on [0, 1) again.
    """
    for length in range(longest, -1, -1):
        context = paths[length - 1, lane] if length else chain.root[0]
        if not 0 < context["stop"] - context["first"] <= chain.vocabulary_size:  # Only a crafted file has more.
            continue
        if not chain.smoothed:
            return length, chance
        backoff = np.float64(context["backoff"])
        if chance >= backoff:
            return length, (chance - backoff) / (1 - backoff)
        chance /= backoff
    return -1, chance


@inline_kernel
def _draw_uniformly(trie: View, size: int, chance: float) -> int:
    """Return any id but `START`, or `UNKNOWN` if the smoother leaves nothing to unseen tokens."""
    if not (trie.uniform > 0 and 0 <= chance < 1):
        return UNKNOWN
    token = int(chance * (size - 1))
    return token + (token >= START)


@inline_kernel
def _draw_child(pool: Pool, start: int, size: int, chance: float) -> int:
    """Return the first child whose running total is above the share `chance` of the whole."""
    total = pool.totals[uint64(start + size - 1)]
    while size > 1:
        half = size >> 1
        start += half * (pool.totals[uint64(start + half - 1)] <= chance * total)
        size -= half
    return pool.tokens[uint64(start)] if total > 0 else UNKNOWN


@inline_kernel
def _find_or_add(trie: View, chain: Chain, length: int, context: np.void) -> int:
    """Return where a context's children start in the pool."""
    slots, key = chain.pool.slots, _key(length, context["place"])
    slot = _first_slot(chain.pool, key)
    while slots[slot]["key"] != key:
        if slots[slot]["key"] == 0:
            return _add(trie, chain, length, context, slot)
        slot = (slot + 1) & (len(slots) - 1)
    return slots[slot]["start"]


@kernel
def _add(trie: View, chain: Chain, length: int, context: np.void, slot: int) -> int:
    """Read a context's children into the pool, given the empty slot for it. Return where they start.

    A full pool is emptied first. Temperature, top-k and top-p are applied, and the weights kept as running totals.
    """
    pool, key, size = chain.pool, _key(length, context["place"]), context["stop"] - context["first"]
    used = pool.used[0]
    if used["children"] + size > len(pool.tokens) or 2 * used["contexts"] >= len(pool.slots):
        for k in all_at_once(0, len(pool.slots)):
            pool.slots["key"][k] = 0
        used["children"] = used["contexts"] = 0
        slot = _first_slot(pool, key)
    start = used["children"]
    pool.slots[slot]["key"], pool.slots[slot]["start"] = key, start
    used["children"] += size
    used["contexts"] += 1

    tokens, weights = pool.tokens[start : start + size], pool.totals[start : start + size]
    read_children(trie, length + 1, context, tokens, weights)
    if not trie.interpolates:
        for k in all_at_once(0, size):
            weights[k] = np.fmax(10.0 ** weights[k], 0.0)  # NaN, for no probability of its own, becomes 0.
    for k in range(min(size, START + 1)):  # Tokens are in order, so `UNKNOWN` and `START` can only come first.
        if tokens[k] == START or (tokens[k] == UNKNOWN and not chain.smoothed):
            weights[k] = 0
    _reshape(weights, chain.reshaping)
    totals = np.cumsum(weights)
    for k in all_at_once(0, size):
        weights[k] = totals[k]
    return start


@kernel
def _reshape(p: Floats, reshaping: Reshaping | None) -> None:
    """Apply a `Shape` in place, leaving the sum arbitrary."""
    if reshaping is None:
        return
    power, top_k, top_p = reshaping
    if power != 1 and p.max() > 0:
        largest = p.max()
        for k in all_at_once(0, len(p)):
            p[k] = (p[k] / largest) ** power
    if 0 < top_k < len(p) or top_p < 1:
        ranked = np.argsort(-p, kind="mergesort")
        totals = np.cumsum(p[ranked[: top_k or len(p)]])
        kept = np.searchsorted(totals, top_p * totals[-1]) + 1
        p[ranked[kept:]] = 0


@inline_kernel
def _key(length: int, place: int) -> int:
    """Return a context's key in the pool, which is never 0."""
    return (place << _ORDER_BITS) + length + 1


@inline_kernel
def _first_slot(pool: Pool, key: int) -> Any:
    return np.int64(uint64(key) * SCRAMBLE >> uint64(32)) & (len(pool.slots) - 1)
