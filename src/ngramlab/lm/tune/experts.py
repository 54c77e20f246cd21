"""The experts of a tuned model. Each part is a trie over words or their classes, and gives one expert an order.

An expert spreads the mass m over the vocabulary, and gives the actual token u. With the trie's weights and back-offs,

    u = reach weight(context, token) emission(token)        m = reach (1 - backoff(context))

where reach is the product of the back-offs of the part's longer contexts, and emission is the token's share of its
class. An unseen context has no mass. Only the word model's unigrams pass their back-off on to the uniform
distribution, so tuning gives a token that was never seen no source of probability that it lacked before.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from ngramlab.lm.count.branches import Counts
from ngramlab.lm.count.counting import MAX_ORDER
from ngramlab.lm.mix.network import Singles
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.search import NODE, Nodes, View, descend, find_unigrams, read_node, set_absent, workspace
from ngramlab.lm.trie.stored import ALWAYS_RESIDENT
from ngramlab.lm.trie.trie import Trie
from ngramlab.lm.tune.patterns import MAX_PARTS, WORD, Pattern
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, is_short, uncompiled
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, GAP, START

#: Tokens are looked up in blocks of this many, so that all that is found stays in the processor's cache.
BLOCK_TOKENS = 256
#: The stored gate takes a multiple of this many features. Those that no expert gives are 0.
_FEATURE_GROUP = 8
_MICROSECONDS_A_SEARCH = 80

#: How a part is consulted. Entry n of the two arrays is for the last place of its n-grams.
_PLAN = np.dtype(
    [
        ("order", np.int64),
        ("class_map", np.int64, MAX_ORDER + 1),
        # How many tokens after the place before.
        ("distance", np.int64, MAX_ORDER + 1),
        # The lowest order that is an expert, and that expert's column. Its higher orders have the next columns.
        ("lowest_order", np.int64),
        ("first_expert", np.int64),
        # The first column of its features. Those of its highest order come first.
        ("first_feature", np.int64),
    ]
)


class Part(NamedTuple):
    """A modified Kneser-Ney model of the places that a pattern sees."""

    pattern: Pattern
    trie: Trie

    @property
    def orders(self) -> range:
        """The orders that are experts."""
        return range(1 if self.pattern.is_chain else self.trie.order, self.trie.order + 1)


class Experts(NamedTuple):
    """A row for each token. `U` and `M` have a column for each expert.

    `features` has about log2 of each context's back-off and of one more than its number of children, and then a 1.
    """

    U: Singles
    M: Singles
    features: Singles


class PanelView(NamedTuple):
    """A panel as kernels see it."""

    #: Always `MAX_PARTS` long, so that one compilation serves every model.
    tries: tuple[View, ...]
    plans: NDArray[np.void]
    maps: Ids
    emission: Singles


class Scratch(NamedTuple):
    """Room for looking up one block."""

    #: The block's ids in each class map.
    classes: Ids
    #: `nodes[n, MAX_ORDER + i]` is a part's n-gram that ends at token i. The columns before those are absent.
    nodes: Nodes
    search: NDArray[np.void]


class Panel:
    """Consults parts. `maps[k]` holds each id's class in map k, and `frequency` divides a class among its ids.

    The first part is the word model. Threads may share a panel.
    """

    def __init__(self, parts: Sequence[Part], maps: Ids, frequency: Counts) -> None:
        self.parts, self.order = parts, parts[0].trie.order
        shares = [frequency / np.maximum(np.bincount(classes, frequency), 1)[classes] for classes in maps[1:]]
        # Both have one more column, which is where the id `GAP` points.
        self._maps = np.pad(maps, ((0, 0), (0, 1)), constant_values=GAP)
        self._emission = np.pad(np.array([np.ones(len(frequency)), *shares], np.float32), ((0, 0), (0, 1)))
        self._plans = _plans(parts)
        self.expert_count = sum(len(part.orders) for part in parts)
        contexts = sum(n > 1 for part in parts for n in part.orders)
        self.feature_count = -(-2 * contexts // _FEATURE_GROUP) * _FEATURE_GROUP
        #: What one token takes uncompiled.
        self.microseconds_a_token = _MICROSECONDS_A_SEARCH * sum(part.trie.order for part in parts)
        self._exceeds_budget = parts[0].trie.stored.store.size > max(parts[0].trie.budget.spare, ALWAYS_RESIDENT)
        self._views: dict[bool, PanelView] = {}

    def consult(self, ids: Ids) -> Experts:
        """Return the experts for every id."""
        experts, short = self.blank_experts(len(ids)), is_short(self.microseconds_a_token * len(ids))
        consult = uncompiled(_consult_all) if short else _consult_all
        consult(self.view(compiled=not short), ids, self.order, self.scratch(len(ids)), experts)
        return experts

    def distribution(self, context: Ids, weigh: Callable[[Singles], Singles]) -> Floats:
        """Return the probability of every id after `context`, where `weigh(features)` gives the experts' weights."""
        ids = np.append(context, END).astype(np.int32)
        experts, scratch = self.blank_experts(len(ids)), self.scratch(len(ids))
        short = is_short(self.microseconds_a_token * len(ids))
        consult, view = uncompiled(consult_part) if short else consult_part, self.view(compiled=not short)
        scratch.classes[:] = self._maps[:, ids]
        contexts = []
        for number, (part, plan) in enumerate(zip(self.parts, self._plans, strict=True)):
            consult(view, number, ids, scratch, experts, 0)
            ends = MAX_ORDER + len(context) - plan["distance"]
            contexts.append({n: scratch.nodes[n - 1, ends[n]].copy() if n > 1 else part.trie.root for n in part.orders})
        g = weigh(experts.features[-1:])[0].astype(float)
        return self._spread(contexts, g / (g @ experts.M[-1]))

    def view(self, compiled: bool) -> PanelView:
        """Return the panel as a compiled kernel, or an uncompiled one, takes it."""
        self.parts[0].trie.stored.store.require_unchanged()
        if compiled not in self._views:
            tries = [part.trie.view(compiled) for part in self.parts]
            tries += tries[:1] * (MAX_PARTS - len(tries))
            self._views[compiled] = PanelView(tuple(tries), self._plans, self._maps, self._emission)
        return self._views[compiled]

    def keep_to_budget(self) -> None:
        """Hand back the file's pages, if they are what fills the budget."""
        words = self.parts[0].trie
        if self._exceeds_budget and words.budget.is_nearly_spent():
            words.stored.store.release()

    def blank_experts(self, tokens: int) -> Experts:
        features = np.zeros((tokens, self.feature_count + 1), np.float32)
        features[:, -1] = 1
        return Experts(*np.empty((2, tokens, self.expert_count), np.float32), features)

    def scratch(self, tokens: int) -> Scratch:
        width = min(tokens, BLOCK_TOKENS)
        classes = np.empty((len(self._maps), width), np.int32)
        return Scratch(classes, np.empty((self.order + 1, MAX_ORDER + width), NODE), workspace())

    def _spread(self, contexts: list[dict[int, np.void]], g: Floats) -> Floats:
        """Add up what each expert gives every token, given each part's context of each order, and their weights."""
        by_class = np.zeros(self._maps.shape)
        for part, plan, nodes in zip(self.parts, self._plans, contexts, strict=True):
            reach = 1.0
            for n in reversed(part.orders):
                classes, weights = part.trie.children(n, np.array([nodes[n]]))
                expert = plan["first_expert"] + n - plan["lowest_order"]
                by_class[part.pattern.places[-1], classes] += g[expert] * reach * weights
                reach *= float(nodes[n]["backoff"])
            if part is self.parts[0]:
                by_class[WORD] += g[0] * reach * part.trie.uniform
        p = by_class[WORD]
        for k in range(1, len(self._maps)):
            p += by_class[k].take(self._maps[k]) * self._emission[k]
        p[START] = 0
        return p[:-1]


def _plans(parts: Sequence[Part]) -> NDArray[np.void]:
    plans = np.zeros(len(parts), _PLAN)
    experts = features = 0
    for plan, part in zip(plans, parts, strict=True):
        from_end, class_maps = zip(*part.pattern.seen, strict=True)
        plan["order"], plan["lowest_order"], plan["first_expert"] = part.trie.order, part.orders[0], experts
        plan["class_map"][1 : part.trie.order + 1] = class_maps
        plan["distance"][2 : part.trie.order + 1] = -np.diff(from_end)
        experts += len(part.orders)
    for plan, part in zip(plans[::-1], reversed(parts), strict=True):
        plan["first_feature"] = features
        features += 2 * sum(n > 1 for n in part.orders)
    return plans


@borrowing_kernel
def _consult_all(panel: PanelView, ids: Ids, order: int, scratch: Scratch, experts: Experts) -> None:
    start = 0
    while start < len(ids):
        first, stop = block_from(start, order, len(ids))
        rows = Experts(experts.U[first:stop], experts.M[first:stop], experts.features[first:stop])
        consult_block(panel, ids[first:stop], scratch, rows, start - first)
        start = stop


@inline_kernel
def block_from(start: int, order: int, length: int) -> tuple[int, int]:
    """Return where the block begins and ends whose first new token is at `start`. It begins with that one's context."""
    first = max(start - (order - 1), 0)
    return first, min(first + BLOCK_TOKENS, length)


@borrowing_kernel
def consult_block(panel: PanelView, ids: Ids, scratch: Scratch, experts: Experts, start: int) -> None:
    """Fill in the experts' rows for the ids from `start` on. The ids before that serve only as context."""
    for k in range(len(panel.maps)):
        for i in range(len(ids)):
            scratch.classes[k, i] = panel.maps[k, ids[i]]
    for part in range(len(panel.plans)):
        consult_part(panel, part, ids, scratch, experts, start)


@borrowing_kernel
def consult_part(panel: PanelView, part: int, ids: Ids, scratch: Scratch, experts: Experts, start: int) -> None:
    """Fill in one part's columns, once `scratch` has the classes. Its n-grams are left in `scratch`."""
    trie, plan, nodes = panel.tries[part], panel.plans[part], scratch.nodes
    _find_grams(trie, plan, ids, scratch)
    root_backoff = read_node(trie, 0, 0)[3]
    emission = panel.emission[plan["class_map"][plan["order"]]]
    uniform = float32(trie.uniform)
    for i in range(start, len(ids)):
        row, column = uint64(i), MAX_ORDER + i
        reach, share, feature = float32(1), emission[ids[i]], plan["first_feature"]
        for n in range(plan["order"], plan["lowest_order"] - 1, -1):
            backoff = root_backoff
            if n > 1:
                context = nodes[uint64(n - 1), uint64(column - plan["distance"][uint64(n)])]
                backoff, children = context["backoff"], context["stop"] - context["first"]
                experts.features[row, uint64(feature)] = _rough_log2(backoff)
                experts.features[row, uint64(feature + 1)] = _rough_log2(float32(children + 1))
                feature += 2
            expert = uint64(plan["first_expert"] + n - plan["lowest_order"])
            experts.U[row, expert] = reach * share * nodes[uint64(n), uint64(column)]["weight"]
            experts.M[row, expert] = reach * (float32(1) - backoff)
            reach *= backoff
        if part == 0:
            experts.U[row, 0] += reach * uniform
            experts.M[row, 0] += reach


@borrowing_kernel
def _find_grams(trie: View, plan: np.void, ids: Ids, scratch: Scratch) -> None:
    """Find a part's n-grams of every order that end at each id."""
    nodes, classes = scratch.nodes, scratch.classes
    find_unigrams(trie, classes[plan["class_map"][1], : len(ids)], nodes[1, MAX_ORDER:])
    for n in range(2, plan["order"] + 1):
        distance = plan["distance"][n]
        contexts = nodes[n - 1, MAX_ORDER - distance :]
        for i in range(distance):
            set_absent(trie, contexts[i])
        for skipped in range(1, distance):  # No n-gram reaches back across a sentence's start or a gap.
            for i in range(skipped, len(ids)):
                if ids[i - skipped] == START or ids[i - skipped] < 0:
                    set_absent(trie, contexts[i])
        descend(trie, n, contexts, classes[plan["class_map"][n], : len(ids)], nodes[n, MAX_ORDER:], scratch.search)


@inline_kernel
def _rough_log2(x: float32) -> float32:
    """Return log2 x at the powers of two, and a straight line between them.

    That is a float's exponent plus its fraction. They lie side by side in its bits, with 127 added to the exponent.
    """
    bits = np.float32(x).view(np.int32)
    return float32(bits - np.int32(127 << 23)) * float32(2**-23)
