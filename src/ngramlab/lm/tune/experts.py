"""The experts of a tuned model. Each part is a trie over words or their classes, and gives one expert a level.

An expert spreads the mass m over the vocabulary, and gives the actual token u. With the trie's weights and back-offs,

    u = reach weight(context, token) emission(token)        m = reach (1 - backoff(context))

where reach is the product of the back-offs of the part's longer contexts, and emission is the token's share of its
class. An unseen context has no mass. Only the word model's unigrams pass their back-off on to the uniform
distribution, so tuning gives a token that was never seen no source of probability that it lacked before.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, uint64
from numpy.typing import NDArray

from ngramlab.lm.count.branches import Counts
from ngramlab.lm.trie.lookup import FIRST_UNIGRAM, NONE, ROOT, Nodes
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.smoothing import Smoother
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.lm.trie.weights import Weights
from ngramlab.lm.tune.patterns import WORD, Pattern
from ngramlab.runtime.compiled import inline_kernel, kernel
from ngramlab.runtime.memory import Budget
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, GAP, START

#: The number of features is padded to a multiple of this.
GROUP = 8


@dataclass
class Part:
    """A modified Kneser-Ney model of the places that a pattern sees."""

    pattern: Pattern
    stored: StoredModel
    budget: Budget
    #: Whether its trie will serve only short queries.
    sparse: bool = False

    @property
    def trie(self) -> Trie:
        """Made at its first use. Threads that race must all get the same one, which `cached_property` does not give."""
        known = vars(self)
        if "_trie" not in known:
            known.setdefault("_trie", Trie(self.stored, self.stored.order, Smoother(), self.budget, self.sparse))
        return known["_trie"]

    @cached_property
    def weights(self) -> Weights:
        return Weights(self.stored, self.stored.order, Smoother())

    @cached_property
    def levels(self) -> range:
        """The lengths of its experts' contexts."""
        return range(0 if self.pattern.is_chain else self.stored.order - 1, self.stored.order)

    @cached_property
    def steps(self) -> list[tuple[int, int]]:
        """For each level of the trie: its class map, and how many places it lies after the level before."""
        distances, maps = zip(*self.pattern.seen, strict=True)
        return list(zip(maps, (-np.diff(distances, prepend=distances[0])).tolist(), strict=True))


class Experts(NamedTuple):
    """A column a token. `features` holds log2 of each context's back-off and of one more than its children."""

    U: Any
    M: Any
    features: Any

    def only(self, tokens: NDArray[np.bool_]) -> "Experts":
        """Return the marked columns."""
        return Experts(*(rows.compress(tokens, axis=1) for rows in self))


class Panel:
    """Consults parts. `maps[k]` holds each id's class in map k, and `frequency` divides a class among its ids.

    The first part is the word model. Threads may share a panel.
    """

    def __init__(self, parts: Sequence[Part], maps: Ids, frequency: Counts) -> None:
        self.parts = parts
        #: Both have one more column, for `GAP`.
        self.maps = np.pad(maps, ((0, 0), (0, 1)), constant_values=GAP)
        shares = [frequency / np.maximum(np.bincount(classes, frequency), 1)[classes] for classes in maps[1:]]
        self.emission = np.pad(np.array([np.ones(len(frequency)), *shares], np.float32), ((0, 0), (0, 1)))
        #: For each expert: the class map that it predicts in, whether it is its part's last, and if it has a context.
        self.roles = np.array(
            [(p.pattern.places[-1], level == p.levels[-1], level > 0) for p in parts for level in p.levels], np.int64
        )
        self.feature_count = -(-2 * int(self.roles[:, 2].sum()) // GROUP) * GROUP
        self.uniform = parts[0].weights.uniform

    def consult(self, ids: Ids) -> Experts:
        """Return the experts for every id."""
        return self._experts(ids, list(self._walk(ids)))

    def distribution(self, context: Ids, weigh: Callable[[Any], Any]) -> Floats:
        """Return the probability of every id after `context`, where `weigh(features)` gives the experts' weights."""
        ids = np.append(context, END).astype(np.int32)
        found = list(self._walk(ids))
        experts = self._experts(ids, found)
        g = weigh(experts.features)[:, -1].astype(float)
        g /= g @ experts.M[:, -1]
        by_class, reach = np.zeros(self.maps.shape), 1.0
        for e in reversed(range(len(g))):
            (trie, contexts, _), (k, is_last, _) = found[e], self.roles[e]
            token, children, weight, backoff, _ = trie.arrays
            stored, reach = slice(*children[contexts[-1] : contexts[-1] + 2]), 1.0 if is_last else reach
            by_class[k, token[stored]] += g[e] * reach * weight[stored]
            reach *= float(backoff[contexts[-1]])
        p = by_class[WORD] + g[0] * reach * self.uniform
        for k in range(1, len(self.maps)):
            p += by_class[k].take(self.maps[k]) * self.emission[k]
        p[START] = 0
        return p[:-1]

    def _walk(self, ids: Ids) -> Iterator[tuple[Trie, Nodes, Nodes]]:
        """Yield each expert's trie, and the nodes of its contexts and n-grams."""
        depth = np.empty(len(ids), np.int32)
        find_depths(ids, depth)
        for part in self.parts:
            for level, (k, gap) in enumerate(part.steps):
                classes = self.maps[k].take(ids)
                if level == 0:
                    contexts = np.full(len(ids), ROOT)
                    grams = np.where(ids < 0, NONE, classes + np.int64(FIRST_UNIGRAM))
                else:
                    paths = np.full((2, len(ids)), NONE)
                    paths[0, gap:] = grams[:-gap] * (depth[gap:] >= gap)
                    contexts, grams = paths[0], part.trie.extend(paths, classes)[1]
                if level in part.levels:
                    yield part.trie, contexts, grams

    def _experts(self, ids: Ids, found: list[tuple[Trie, Nodes, Nodes]]) -> Experts:
        U, M, types = np.empty((3, len(found), len(ids)), np.float32)
        for e, (trie, contexts, grams) in enumerate(found):
            _, children, weight, backoff, _ = trie.arrays
            U[e], M[e], types[e] = weight[grams], backoff[contexts], children[contexts + 1] - children[contexts]
        features = np.zeros((self.feature_count, len(ids)), np.float32)
        finish_experts(ids, self.roles, self.emission, self.uniform, U, M, types, features)
        return Experts(U, M, features)


@kernel
def find_depths(ids: Ids, depth: Ids) -> None:
    """Count how many places back each id's sentence begins, or the array or a gap."""
    count = -1
    for i in range(len(ids)):
        count = 0 if ids[i] == START or ids[i] < 0 else count + 1
        depth[i] = count


@kernel
def finish_experts(ids: Ids, roles: Any, emission: Any, uniform: float, U: Any, M: Any, types: Any, X: Any) -> None:
    """Turn the n-grams' weights in U, and their contexts' back-offs in M and numbers of children, into `Experts`."""
    reach, share, row = np.empty(len(ids), np.float32), np.empty(len(ids), np.float32), 0
    for e in range(len(roles) - 1, -1, -1):
        k, is_last, has_context = roles[e, 0], roles[e, 1], roles[e, 2]
        if is_last:
            reach[:] = 1
            share[:] = 1
            for i in range(len(ids) if k != WORD else 0):
                share[i] = emission[k, uint64(max(ids[i], 0))]
        if has_context:
            for i in range(len(ids)):
                X[row, i], X[row + 1, i] = _rough_log2(M[e, i]), _rough_log2(types[e, i] + float32(1))
            row += 2
        floor, kept = (float32(uniform), float32(0)) if e == 0 else (float32(0), float32(1))
        for i in range(len(ids)):
            backoff = M[e, i]
            U[e, i] = reach[i] * share[i] * (U[e, i] + backoff * floor)
            M[e, i] = reach[i] * (float32(1) - backoff * kept)
            reach[i] *= backoff


@inline_kernel
def _rough_log2(x: float) -> Any:
    """Return log2 at the powers of two, and a straight line between them: a float's bits, read as a number."""
    return float32(int32(np.float32(x).view(np.int32) - int32(127 << 23))) * float32(2**-23)
