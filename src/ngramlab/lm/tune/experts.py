"""The experts of a tuned model. Each part is a trie over words or their classes, and gives one expert an order.

An expert spreads the mass m over the vocabulary, and gives the actual token u. With the trie's weights and back-offs,

    u = reach weight(context, token) emission(token)        m = reach (1 - backoff(context))

where reach is the product of the back-offs of the part's longer contexts, and emission is the token's share of its
class. An unseen context has no mass. Only the word model's unigrams pass their back-off on to the uniform
distribution, so tuning gives a token that was never seen no source of probability that it lacked before.
"""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from ngramlab.lm.mix.network import Singles
from ngramlab.lm.trie.branches import MAX_ORDER, Counts
from ngramlab.lm.trie.lanes import descend, look_up_unigrams, workspace
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.search import NODE, Nodes, View, read_node, set_absent
from ngramlab.lm.trie.stored import ALWAYS_RESIDENT
from ngramlab.lm.trie.trie import Trie
from ngramlab.lm.tune.patterns import MAX_PARTS, WORD, Pattern
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, is_short, uncompiled
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, GAP, START

#: The stored gate takes a multiple of this many features. Those that no expert gives are 0.
_FEATURE_GROUP = 8
_MICROSECONDS_A_SEARCH = 80
#: Tokens are looked up in batches so small that their nodes stay in the processor's cache from one order to the next.
_TOKENS_AT_ONCE = 512

#: How a part is consulted. Entry n of the two arrays is for the last place of its n-grams.
_PLAN = np.dtype(
    [
        ("order", np.int64),
        ("class_map", np.int64, MAX_ORDER + 1),
        # How many tokens this place lies after the previous seen one: 1 unless some are skipped.
        ("distance", np.int64, MAX_ORDER + 1),
        # The lowest order that is an expert, and that expert's row. Its higher orders have the next rows.
        ("lowest_order", np.int64),
        ("first_expert", np.int64),
        # The first row of its features. Those of its highest order come first.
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
    """A column for each token. `U` and `M` have a row for each expert.

    `features` has about log2 of each context's back-off and of one more than its number of children, and then a 1.
    """

    U: Singles
    M: Singles
    features: Singles


class PanelView(NamedTuple):
    """A panel as kernels see it."""

    #: Always `MAX_PARTS` long, so that one compilation serves every model.
    tries: tuple[View, ...]
    #: Each trie's `decoded_unigrams`, or none for an uncompiled kernel.
    unigrams: tuple[Nodes, ...]
    plans: NDArray[np.void]
    maps: Ids
    emission: Singles


class Workspace(NamedTuple):
    """Room for one part to look up some tokens."""

    #: The n-gram that ends at token i is in column `MAX_ORDER` + i; earlier columns stand for contexts before the
    #: first token. Order n uses row n modulo the number of rows.
    nodes: Nodes
    #: For each token: its class, its share of that, and the product of the back-offs of the longer contexts.
    classes: Ids
    emission: Singles
    reach: Singles
    search: NDArray[np.void]


class Panel:
    """All the parts of a tuned model. To *consult* them is to compute their experts' u, m and features for some ids.

    `maps[k]` holds each id's class in map k, and `frequency` divides a class among its ids. The first part is the word
    model. Threads may share a panel.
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
        #: The time that one token takes uncompiled.
        self.microseconds_a_token = _MICROSECONDS_A_SEARCH * sum(part.trie.order for part in parts)
        self._exceeds_budget = parts[0].trie.stored.store.size > max(parts[0].trie.budget.spare, ALWAYS_RESIDENT)
        self._views: dict[bool, PanelView] = {}
        self._lock = threading.Lock()

    def consult(self, ids: Ids) -> Experts:
        """Return the experts for every id."""
        experts, short = self.blank_experts(len(ids)), is_short(self.microseconds_a_token * len(ids))
        consult = uncompiled(consult_parts) if short else consult_parts
        consult(self.view(compiled=not short), ids, self.workspace(), experts)
        return experts

    def distribution(self, context: Ids, weigh: Callable[[Singles], Singles]) -> Floats:
        """Return the probability of every id after `context`, where `weigh(features)` gives the experts' weights."""
        ids = np.append(context, END).astype(np.int32)
        experts, work = self.blank_experts(len(ids)), self.workspace(rows=self.order + 1)
        short = is_short(self.microseconds_a_token * len(ids))
        consult, view = uncompiled(_consult_part) if short else _consult_part, self.view(compiled=not short)
        contexts = []
        for number, (part, plan) in enumerate(zip(self.parts, self._plans, strict=True)):
            consult(view, number, ids, 0, work, experts)
            ends = MAX_ORDER + len(context) - plan["distance"]
            contexts.append({n: work.nodes[n - 1, ends[n]].copy() if n > 1 else part.trie.root for n in part.orders})
        g = weigh(experts.features[:, -1:])[:, 0].astype(float)
        return self._spread(contexts, g / (g @ experts.M[:, -1]))

    def view(self, compiled: bool) -> PanelView:
        """Return the panel as a compiled kernel, or an uncompiled one, takes it."""
        self.parts[0].trie.stored.store.require_unchanged()
        with self._lock:
            if compiled not in self._views:
                tries = [part.trie for part in self.parts]
                tries += tries[:1] * (MAX_PARTS - len(tries))
                views = tuple(trie.view(compiled) for trie in tries)
                unigrams = tuple(trie.decoded_unigrams if compiled else trie.absent(0) for trie in tries)
                self._views[compiled] = PanelView(views, unigrams, self._plans, self._maps, self._emission)
        return self._views[compiled]

    def keep_to_budget(self) -> None:
        """Release the file's mapped pages, if the file is larger than the budget and that is nearly spent."""
        words = self.parts[0].trie
        if self._exceeds_budget and words.budget.is_nearly_spent():
            words.stored.store.release()

    def blank_experts(self, tokens: int) -> Experts:
        """Return room for the experts of so many tokens."""
        features = np.zeros((self.feature_count + 1, tokens), np.float32)
        features[-1] = 1
        U, M = np.empty((2, self.expert_count, tokens), np.float32)
        return Experts(U, M, features)

    def workspace(self, rows: int = 2) -> Workspace:
        """Return a workspace. Two rows hold an order and its contexts; with more, all orders' nodes stay to be read."""
        tokens = _TOKENS_AT_ONCE + MAX_ORDER
        nodes = np.empty((rows, MAX_ORDER + tokens), NODE)
        emission, reach = np.empty((2, tokens), np.float32)
        return Workspace(nodes, np.empty(tokens, np.int32), emission, reach, workspace())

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
    """Return a `_PLAN` for each part. Experts are numbered from the first part, and features from the last."""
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
def consult_parts(panel: PanelView, ids: Ids, work: Workspace, experts: Experts) -> None:
    """Fill in the experts' first columns, one for each id.

    Each part takes all the ids in turn, so that its most used pages stay in the processor's cache. It takes them in
    batches, each preceded by its context. The context's own columns come out wrong, so the batches run from last to
    first, and each overwrites the wrong columns of the one after it.
    """
    context = panel.plans[0]["order"] - 1
    for part in range(len(panel.plans)):
        for stop in range(len(ids), 0, -_TOKENS_AT_ONCE):
            start = max(stop - _TOKENS_AT_ONCE - context, 0)
            _consult_part(panel, part, ids[start:stop], start, work, experts)


@borrowing_kernel
def _consult_part(panel: PanelView, part: int, ids: Ids, start: int, work: Workspace, experts: Experts) -> None:
    """Fill in one part's rows, from the column `start` on.

    A pass up the orders puts weights in `U` and back-offs in `M`. A pass down turns those into u and m.
    """
    columns = slice(start, start + len(ids))
    trie, plan, size = panel.tries[part], panel.plans[part], len(ids)
    order, classes = plan["order"], work.classes[:size]
    for n in range(1, order + 1):
        class_map, distance = plan["class_map"][n], plan["distance"][n]
        if n == 1 or class_map != plan["class_map"][n - 1]:
            for i in range(size):
                classes[i] = panel.maps[class_map, ids[i]]
        grams = work.nodes[n % len(work.nodes), MAX_ORDER:]
        contexts = work.nodes[(n - 1) % len(work.nodes), MAX_ORDER - distance :]
        if n == 1:
            look_up_unigrams(trie, panel.unigrams[part], classes, grams)
        else:
            _cut_at_edges(trie, ids, distance, contexts)
            descend(trie, n, contexts, classes, grams, work.search)
        if n >= plan["lowest_order"]:
            expert, feature = plan["first_expert"] + n - plan["lowest_order"], plan["first_feature"] + 2 * (order - n)
            weight, backoff = experts.U[expert, columns], experts.M[expert, columns]
            if n == 1:
                _read_unigrams(trie, grams, weight, backoff)
            else:
                _read_grams(contexts, grams, weight, backoff, experts.features[feature + 1, columns])
                _make_features(backoff, experts.features[feature, columns], experts.features[feature + 1, columns])

    for i in range(size):
        work.emission[i], work.reach[i] = panel.emission[plan["class_map"][order], ids[i]], 1
    for n in range(order, plan["lowest_order"] - 1, -1):
        expert = plan["first_expert"] + n - plan["lowest_order"]
        _make_expert(experts.U[expert, columns], experts.M[expert, columns], work.emission, work.reach)
    if part == 0:
        _add_uniform(trie, experts.U[0, columns], experts.M[0, columns], work.reach)


@inline_kernel
def _cut_at_edges(trie: View, ids: Ids, distance: int, contexts: Nodes) -> None:
    """Make absent each id's context that lies before the first id, or that skips a sentence's start or a gap."""
    for i in range(distance):
        set_absent(trie, contexts[i])
    for skipped in range(1, distance):
        for i in range(skipped, len(ids)):
            if ids[i - skipped] == START or ids[i - skipped] < 0:
                set_absent(trie, contexts[i])


@inline_kernel
def _read_unigrams(trie: View, grams: Nodes, weight: Singles, backoff: Singles) -> None:
    _, _, _, root_backoff, _ = read_node(trie, 0, 0)
    for i in range(len(weight)):
        weight[i], backoff[i] = grams[i]["weight"], root_backoff


@inline_kernel
def _read_grams(contexts: Nodes, grams: Nodes, weight: Singles, backoff: Singles, children: Singles) -> None:
    """Copy out each n-gram's weight, and its context's back-off and number of children."""
    for i in range(len(weight)):
        weight[i], backoff[i] = grams[i]["weight"], contexts[i]["backoff"]
        children[i] = contexts[i]["stop"] - contexts[i]["first"]


@inline_kernel
def _make_features(backoff: Singles, x_backoff: Singles, x_children: Singles) -> None:
    """Fill in the two features of some contexts. On entry, `x_children` holds their numbers of children."""
    for i in range(len(backoff)):
        x_backoff[i] = _rough_log2(backoff[i])
        x_children[i] = _rough_log2(x_children[i] + float32(1))


@inline_kernel
def _make_expert(u: Singles, m: Singles, emission: Singles, reach: Singles) -> None:
    """Turn n-grams' weights into u, and their contexts' back-offs into m, in place. Update `reach`."""
    for i in range(len(u)):
        backoff = m[i]
        u[i] *= reach[i] * emission[i]
        m[i] = reach[i] * (float32(1) - backoff)
        reach[i] *= backoff


@inline_kernel
def _add_uniform(trie: View, u: Singles, m: Singles, reach: Singles) -> None:
    """Give the word model's lowest expert the mass that is left, spread evenly over the vocabulary."""
    for i in range(len(u)):
        u[i] += reach[i] * float32(trie.uniform)
        m[i] += reach[i]


@inline_kernel
def _rough_log2(x: float32) -> float32:
    """Return log2 x at the powers of two, and a straight line between them.

    That is a float's exponent plus its fraction. They lie side by side in its bits, with 127 added to the exponent.
    """
    bits = np.float32(x).view(np.int32)
    return float32(bits - np.int32(127 << 23)) * float32(2**-23)
