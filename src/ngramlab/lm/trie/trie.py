"""A stored model made ready for queries, at one order and with one smoother.

Kernels read the file's pages in place. Each method runs them uncompiled if its job is short, and then
verifies only the pages that it reads.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ngramlab.lm.trie.branches import Counts
from ngramlab.lm.trie.lanes import LANES, descend, find_unigrams, probabilities, workspace
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.search import NODE, NONE, Nodes, View, interpolate, read_children, read_node
from ngramlab.lm.trie.smoothing import Smoother
from ngramlab.lm.trie.stored import GRAM_TIME, RANGE_TIME, StoredModel
from ngramlab.lm.trie.weights import Values, Weights
from ngramlab.runtime.compiled import borrowing_kernel, is_short, uncompiled
from ngramlab.runtime.compiled.addresses import all_at_once
from ngramlab.runtime.memory import Budget
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import GAP, START, Vocabulary

#: Uncompiled, about how many microseconds one search takes.
_SEARCH_TIME = 40
#: A model over its memory budget is searched in a *sweep*: in the file's order, about this many bytes at a time.
_SWEPT_BYTES = 32 << 20
#: The memory that each character of text takes during a sweep.
_BYTES_A_SWEPT_CHAR = 32
_CHILDREN_AT_ONCE = 1 << 18
_MOST_DECODED_UNIGRAMS = 1 << 20


class Trie:
    """Gives probabilities of token ids, with the `Weights` of these settings. Threads may share it."""

    def __init__(self, stored: StoredModel, order: int, smoother: Smoother | None, budget: Budget) -> None:
        self.stored, self.order, self.smoother, self.budget = stored, order, smoother, budget
        self._weights = weights = Weights(stored, order, smoother)
        self.counted, self.interpolates, self.uniform = stored.counted, weights.interpolates, weights.uniform
        #: False if scores are not probabilities.
        self.normalised = not weights.penalty
        self._pages, self._levels = stored.lay_out(range(order + 1), weights.rows)
        #: Whether the kernels of `search` and `lanes` alone give this trie's scores.
        self.direct = not (weights.is_katz or weights.penalty)
        self._is_over_budget = stored.exceeds(budget, self._pages)
        #: How many characters to score in each sweep of the file. 0 if the model fits its budget.
        self.sweep_chars = max(budget.spare // _BYTES_A_SWEPT_CHAR, 1 << 20) if self._is_over_budget else 0
        #: For each order, `_free_mass` by place, and 0 where it is not yet known.
        self._known_free_mass: dict[int, Values] = {}

    @property
    def vocabulary(self) -> Vocabulary:
        return self.stored.vocabulary

    @cached_property
    def root(self) -> Any:
        """The node of the empty context."""
        return self.nodes(0, np.zeros(1, np.int64))[0]

    @cached_property
    def decoded_unigrams(self) -> Nodes:
        """A table of each id's node, followed by one absent node. It saves long jobs a sixth of their time.

        It is empty if the vocabulary has more than `_MOST_DECODED_UNIGRAMS` tokens.
        """
        size = self.stored.sizes[1]
        if size > _MOST_DECODED_UNIGRAMS:
            return self.absent(0)
        return self.descend(1, self.absent(0), np.append(np.arange(size, dtype=np.int32), np.int32(GAP)))

    def view(self, compiled: bool = True) -> View:
        """Return the trie as a kernel takes it. For a compiled one, every page is verified first."""
        self.stored.store.require_unchanged()
        pages = self._all_pages if compiled else self._pages
        return View(pages, self._levels, self.counted, self.interpolates, self.uniform)

    def verify(self) -> None:
        """Verify every page that a query could read."""
        self.view()

    def log10_probs(self, ids: Ids) -> Floats:
        """Return each id's log10 probability given those before it. `START` and `GAP` get 0."""
        if self.direct and not self._is_over_budget:
            p, scratch = np.empty(len(ids)), (np.empty((self.order, LANES + 1), NODE), workspace())
            if is_short(_SEARCH_TIME * self.order * len(ids)):
                uncompiled(probabilities)(self.view(compiled=False), self.absent(0), ids, p, *scratch)
            else:
                probabilities(self.view(), self.decoded_unigrams, ids, p, *scratch)
        else:
            p = self._probabilities_order_by_order(ids)
        if self.interpolates:
            with np.errstate(all="ignore"):
                np.log10(p, out=p)
        return p

    def distribution(self, context: Ids) -> Floats:
        """Return the probability of every id after `context`."""
        context = context[max(len(context) - self.order + 1, 0) :]
        path = self.locate(context, self.order - 1)[:, -1] if len(context) else self.absent(0)
        p = self._unigram_distribution.copy()
        for n, node in enumerate(path, 2):
            if node["place"] != NONE:
                weight = self.absent(1)["weight"].repeat(len(p))
                tokens, weights = self.children(n, path[n - 2 : n - 1])
                weight[tokens] = weights
                self._run(_interpolate_in_place, RANGE_TIME, weight, node["backoff"].repeat(len(p)), p)
        if not self.interpolates:
            contexts = self._context_lengths(context)[-1] if len(context) else 0
            unstored = contexts - np.count_nonzero(path["place"] != NONE)
            p = 10 ** (p + self._weights.penalty * unstored)
        p[START] = 0
        return p

    def locate(self, ids: Ids, order: int | None = None) -> Nodes:
        """Return at [k, i] the node of the (k + 1)-gram that ends at `ids[i]`, for k below `order`."""
        return np.stack([nodes[1:] for nodes in self._each_order(ids, order or self.order)])

    def extend(self, paths: Nodes, ids: Ids) -> Nodes:
        """Return the paths after one more id each. A path is a column of nodes, as `locate` gives."""
        extended = np.empty(paths.shape, NODE)
        for k in range(len(paths)):
            self.descend(k + 1, paths[k - 1], ids, extended[k])
            self.finish_backoffs(k + 1, extended[k], extended[k - 1])
        return extended

    def descend(self, n: int, contexts: Nodes, tokens: Ids, found: Nodes | None = None) -> Nodes:
        """Return for each i the n-gram that extends `contexts[i]` by `tokens[i]`. For n = 1, `contexts` is ignored."""
        found = np.empty(len(tokens), NODE) if found is None else found
        tokens = np.ascontiguousarray(tokens, np.int32)
        if n == 1:
            self._run(find_unigrams, _SEARCH_TIME * len(tokens), tokens, found)
        elif self._is_over_budget and len(tokens) > LANES:
            found[:] = self.absent(1)
            # The orders are interleaved in the file, so a tenth of one order is spread over a tenth of the file.
            stretch_size = self.stored.sizes[n] * _SWEPT_BYTES // self.stored.store.size + 1
            for lanes in _in_file_order(contexts, stretch_size):
                found[lanes] = self._search(n, contexts[lanes], tokens[lanes], np.empty(len(lanes), NODE))
        else:
            self._search(n, np.ascontiguousarray(contexts), tokens, found)
        return found

    def children(self, n: int, contexts: Nodes) -> tuple[Ids, Values]:
        """Return the tokens and the weights of all the children of some contexts, end to end. They have order n."""
        total = int((contexts["stop"] - contexts["first"]).sum())
        tokens, weights = np.empty(total, np.int32), np.empty(total, np.float32)
        time = RANGE_TIME * len(contexts) + GRAM_TIME * total
        self._run(_read_all_children, time, n, np.ascontiguousarray(contexts), tokens, weights)
        return self.stored.checked_tokens(n, tokens), weights

    def nodes(self, n: int, places: Counts) -> Nodes:
        """Return the stored n-grams at some places. As their contexts are unknown, `weight` is only the numerator."""
        nodes = np.empty(len(places), NODE)
        nodes["place"] = places
        self._run(_read_nodes, RANGE_TIME + 2 * GRAM_TIME * len(places), n, nodes)
        return nodes

    def absent(self, shape: int | tuple[int, ...]) -> Nodes:
        """Return nodes of n-grams that are not stored."""
        weight, backoff = (0, 1) if self.interpolates else (np.nan, 0)
        return np.full(shape, np.array((NONE, 0, 0, weight, backoff, 0), NODE))

    def finish_backoffs(self, n: int, nodes: Nodes, shorter: Nodes) -> None:
        """Normalise in place the back-offs of nodes from `descend` or `nodes`. `shorter` has each less its first token.

        Only Katz's need it: backoff(h) = left-over mass / (1 - sum of p(w | h') over the stored children hw).
        """
        if not self._weights.is_katz or n == self.order:
            return
        if n not in self._known_free_mass:
            self._known_free_mass[n] = np.zeros(self.stored.sizes[n], np.float32)
        known = self._known_free_mass[n]
        parents = np.flatnonzero(nodes["first"] < nodes["stop"])
        places = nodes["place"][parents]
        new = parents[known[places] == 0]
        new = new[np.unique(nodes["place"][new], return_index=True)[1]]  # Each context once.
        batch_numbers = np.cumsum(nodes["stop"][new] - nodes["first"][new]) // _CHILDREN_AT_ONCE
        for some in filter(len, np.split(new, np.flatnonzero(np.diff(batch_numbers)) + 1)):
            known[nodes["place"][some]] = self._free_mass(n, nodes[some], shorter[some])
        with np.errstate(all="ignore"):
            nodes["backoff"][parents] -= np.log10(known[places])

    def missing_backoffs(self, places: Sequence[int], context_length: int, matched: int) -> float:
        """Return what `search.advance` left out of a log10 score, which is 0 if the trie is `direct`.

        `places` are those that it was given, after `context_length` tokens, and `matched` is the length that it found.
        """
        if not self._weights.is_katz:
            return self._weights.penalty * (context_length - sum(place != NONE for place in places))
        missing, shorter = 0.0, self.absent(1)
        for n, place in enumerate(places, 1):
            node = self.absent(1) if place == NONE else self.nodes(n, np.array([place]))
            if n >= matched:
                unfinished = float(node["backoff"][0])
                self.finish_backoffs(n, node, shorter)
                missing += float(node["backoff"][0]) - unfinished
            shorter = node
        return missing

    def _free_mass(self, n: int, contexts: Nodes, shorter: Nodes) -> Floats:
        """Return the probability that the order below gives to the tokens that each context has never seen."""
        tokens, weights = self.children(n + 1, contexts)
        owners = np.repeat(np.arange(len(contexts)), contexts["stop"] - contexts["first"])
        if n == 1:
            lower = self._unigram_distribution[tokens]
        else:
            lower = self.descend(n, shorter[owners], tokens)["weight"].astype(float)
        with np.errstate(all="ignore"):
            taken = np.where(np.isnan(weights + lower), 0, 10**lower)
        return np.maximum(1 - np.bincount(owners, taken, len(contexts)), 1e-7)

    @cached_property
    def _all_pages(self) -> Counts:
        if self.stored.store.size <= self.budget.spare:
            self.stored.store.use_huge_pages()
        return self._pages.all(self.keep_to_budget)

    @cached_property
    def _unigram_distribution(self) -> Floats:
        """Each id's probability with no context, as log10 in back-off form."""
        p, weight = np.full(self.stored.sizes[1], self.uniform), np.zeros(self.stored.sizes[1], np.float32)
        tokens, weights = self.children(1, np.array([self.root]))
        weight[tokens] = weights
        self._run(_interpolate_in_place, RANGE_TIME, weight, self.root["backoff"].repeat(len(p)), p)
        return p

    def _probabilities_order_by_order(self, ids: Ids) -> Floats:
        """Do as `lanes.probabilities`, but finish each order before the next, as Katz's and a long sweep need."""
        p, backoff = np.full(len(ids), self.uniform), self.root["backoff"].repeat(len(ids))
        unstored = self._context_lengths(ids) if self._weights.penalty else None
        for n, nodes in enumerate(self._each_order(ids, self.order), 1):
            self._run(_interpolate_in_place, RANGE_TIME, nodes["weight"][1:].copy(), backoff, p)
            backoff = nodes["backoff"][:-1].copy()
            if unstored is not None and n < self.order:
                unstored -= nodes["place"][1:] != NONE
        if unstored is not None:  # Stupid back-off pays for the contexts that are not stored, too.
            p[1:] += self._weights.penalty * unstored[:-1]
        p[(ids == START) | (ids < 0)] = 1.0 if self.interpolates else 0.0
        return p

    def _each_order(self, ids: Ids, order: int) -> Iterator[Nodes]:
        """Yield for each order from 1 an absent node, and then the n-gram that ends at each id."""
        shorter = self.absent(1).repeat(len(ids) + 1)
        for n in range(1, order + 1):
            nodes = np.empty(len(ids) + 1, NODE)
            nodes[0] = shorter[0]
            self.descend(n, shorter[:-1], ids, nodes[1:])
            self.finish_backoffs(n, nodes, shorter)
            yield nodes
            shorter = nodes

    def _context_lengths(self, ids: Ids) -> Counts:
        """Count the contexts, stored or not, that end at each id within its sentence."""
        places = np.arange(len(ids))
        after_gaps = np.where(ids < 0, places + 1, 0)
        begins = np.maximum.accumulate(np.where(ids == START, places, after_gaps))
        return np.minimum(places - begins + 1, self.order - 1)

    def _search(self, n: int, contexts: Nodes, tokens: Ids, found: Nodes) -> Nodes:
        """Fill `found` with the kernel `lanes.descend`, and return it."""
        self._run(descend, _SEARCH_TIME * len(tokens), n, contexts, tokens, found, workspace())
        return found

    def _run(self, function: Callable[..., None], microseconds: float, *arguments: Any) -> None:
        """Call a kernel that takes the view first, and that would take about so long uncompiled."""
        if is_short(microseconds):
            uncompiled(function)(self.view(compiled=False), *arguments)
        else:
            function(self.view(), *arguments)
        self.keep_to_budget()

    def keep_to_budget(self) -> None:
        """Release the mapped pages and Katz's cache, if the model is over a budget that is nearly spent."""
        if self._is_over_budget and self.budget.is_nearly_spent():
            self.stored.store.release()
            self._known_free_mass = {}


def _in_file_order(contexts: Nodes, stretch_size: int) -> Iterator[Counts]:
    """Yield the indices of the contexts that have children, in groups whose children lie in one stretch of places."""
    lanes = np.flatnonzero(contexts["first"] < contexts["stop"])
    stretch = (contexts["first"][lanes] // stretch_size).astype(np.uint16)
    lanes = lanes[np.argsort(stretch, kind="stable")]
    for start, stop in pairwise([0, *np.cumsum(np.bincount(stretch)).tolist()]):
        for first in range(start, stop, _CHILDREN_AT_ONCE):
            yield lanes[first : min(first + _CHILDREN_AT_ONCE, stop)]


@borrowing_kernel
def _interpolate_in_place(view: View, weight: Values, backoff: Values, p: Floats) -> None:
    """Take one step of the back-off recursion: replace each probability in `p` by that of the next order."""
    for i in all_at_once(0, len(p)):
        p[i] = interpolate(weight[i], backoff[i], p[i], view.interpolates)


@borrowing_kernel
def _read_all_children(view: View, n: int, contexts: Nodes, tokens: Ids, weights: Values) -> None:
    """Write the tokens and weights of every context's children, end to end."""
    done = 0
    for k in range(len(contexts)):
        read_children(view, n, contexts[k], tokens[done:], weights[done:])
        done += contexts[k]["stop"] - contexts[k]["first"]


@borrowing_kernel
def _read_nodes(view: View, n: int, nodes: Nodes) -> None:
    """Fill in the other fields of nodes whose places are set. `weight` gets only the numerator."""
    for i in all_at_once(0, len(nodes)):
        first, stop, numerator, backoff, scale = read_node(view, n, nodes["place"][i])
        nodes["first"][i], nodes["stop"][i] = first, stop
        nodes["weight"][i], nodes["backoff"][i], nodes["scale"][i] = numerator, backoff, scale
