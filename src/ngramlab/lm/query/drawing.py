"""Drawing the next token for many samples at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import uint64

from ngramlab.errors import UsageError
from ngramlab.lm.trie.lookup import ROOT, Nodes
from ngramlab.lm.trie.predictor import Floats, Predictor
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime.compiled import kernel
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START, UNKNOWN


@dataclass(frozen=True)
class Shape:
    """Reshapes a distribution: raise it to the power 1 / temperature, keep the `top_k` likeliest tokens, and of
    those the fewest that hold `top_p` of the mass. Temperature 0 takes the likeliest. Ties go to the lower id.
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

    def arguments(self) -> tuple[float, int, float]:
        if self.temperature == 0:
            return 1.0, 1, 1.0
        return 1 / self.temperature, int(self.top_k or 2**62), float(self.top_p)


class TrieDrawer:
    """Draws from one context's children, by a search of their running totals, which are kept once computed.

    The Markov chain uses the longest stored context. `smoothed` moves on to a shorter one with the probability of
    its back-off, which is exactly the interpolated distribution.
    """

    def __init__(self, trie: Trie, order: int, shape: Shape, smoothed: bool) -> None:
        self._trie, self._shape, self._smoothed = trie, shape, smoothed
        self._totals = trie.arena.zeros(trie.starts[order + 1], np.float64)

    def __call__(self, paths: Nodes, recent: Ids, random: np.random.Generator) -> Ids:
        """Draw for each column of `paths`, whose rows are the contexts to use, shortest first."""
        token, children, weight, backoff, _ = self._trie.arrays
        self._trie.require(paths)
        lanes = int(paths.shape[1])
        contexts = np.full(lanes, ROOT)
        for nodes in paths:
            stays = random.random(lanes) >= backoff[nodes] if self._smoothed else children[nodes + 1] > children[nodes]
            contexts = np.where(stays, nodes, contexts)
        if self._shape == Shape():
            _accumulate(token, children, weight, self._trie.interpolates, contexts, self._totals)
        else:
            _accumulate_shaped(
                token, children, weight, self._trie.interpolates, contexts, self._totals, *self._shape.arguments()
            )
        ids = np.empty(lanes, np.int32)
        _search(token, children, self._totals, contexts, random.random(lanes), ids)
        if self._smoothed:
            uniform = np.flatnonzero((contexts == ROOT) & (random.random(lanes) < backoff[ROOT]))
            drawn = random.integers(len(self._trie.vocabulary) - 1, size=len(uniform))
            ids[uniform] = (drawn + (drawn >= START)) * (self._trie.uniform > 0)
        return ids


class DenseDrawer:
    """Draws from any predictor, by computing its whole distribution once for each distinct context."""

    def __init__(self, predictor: Predictor, shape: Shape) -> None:
        self._predictor, self._shape = predictor, shape

    def __call__(self, paths: Nodes, recent: Ids, random: np.random.Generator) -> Ids:
        """Draw for each row of `recent`, which holds the ids to use as context."""
        lanes: dict[bytes, list[int]] = {}
        for lane, context in enumerate(recent):
            lanes.setdefault(context.tobytes(), []).append(lane)
        ids, chance = np.empty(len(recent), np.int32), random.random(len(recent))
        for members in lanes.values():
            p = self._predictor.distribution(recent[members[0]])
            p[UNKNOWN] = 0
            if self._shape != Shape():
                _reshape(p, *self._shape.arguments())
            totals = np.cumsum(p)
            drawn = np.searchsorted(totals, chance[members] * totals[-1], "right")
            ids[members] = np.where(drawn < len(p), drawn, UNKNOWN)  # Past the end if the total is 0 or not finite.
        return ids


@kernel
def _accumulate(token: Ids, children: Nodes, weight: Any, linear: bool, contexts: Nodes, totals: Floats) -> None:
    for context in contexts:
        first, stop = children[context], children[context + 1]
        if stop > first and totals[stop - 1] == 0:
            total = 0.0
            for child in range(uint64(first), uint64(stop)):
                total += _mass(token[child], weight[child], linear)
                totals[child] = total


@kernel
def _accumulate_shaped(
    token: Ids,
    children: Nodes,
    weight: Any,
    linear: bool,
    contexts: Nodes,
    totals: Floats,
    power: float,
    top_k: int,
    top_p: float,
) -> None:
    for context in contexts:
        first, stop = children[context], children[context + 1]
        if stop > first and totals[stop - 1] == 0:
            p = np.empty(stop - first)
            for k in range(len(p)):
                p[k] = _mass(token[first + k], weight[first + k], linear) * (token[first + k] != UNKNOWN)
            _reshape(p, power, top_k, top_p)
            total = 0.0
            for k in range(len(p)):
                total += p[k]
                totals[first + k] = total


@kernel
def _mass(token: int, weight: float, linear: bool) -> float:
    if token == START or not weight < np.inf:
        return 0.0
    return max(weight, 0.0) if linear else 10.0**weight


@kernel
def _reshape(p: Floats, power: float, top_k: int, top_p: float) -> None:
    """Apply a `Shape` in place, leaving the sum arbitrary."""
    largest = p.max()
    if power != 1 and largest > 0:
        for k in range(len(p)):
            p[k] = (p[k] / largest) ** power
    if top_k < len(p) or top_p < 1:
        ranked = np.argsort(-p, kind="mergesort")
        wanted, held = 0.0, 0.0
        for k in ranked[:top_k]:
            wanted += p[k]
        for rank, k in enumerate(ranked):
            if rank >= top_k or held >= top_p * wanted:
                p[k] = 0
            held += p[k]


@kernel
def _search(token: Ids, children: Nodes, totals: Floats, contexts: Nodes, chance: Floats, ids: Ids) -> None:
    for lane in range(len(contexts)):
        first = children[contexts[lane]]
        size = children[contexts[lane] + 1] - first
        total = totals[first + size - 1] if size > 0 else 0.0
        while size > 1:
            half = size >> 1
            first += half & -np.int64(totals[uint64(first + half - 1)] <= chance[lane] * total)
            size -= half
        ids[lane] = token[first] if total > 0 else UNKNOWN
