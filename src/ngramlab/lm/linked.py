"""A whole trie in plain arrays, with each n-gram linked to its longest stored suffix, for work that visits them all.

Going up the orders, a link costs one search: the suffix of hw is the child w of the suffix of h. It gives
p(w | h'), where h' is h less its first token, and from that the n-gram's full probability.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy import uint64
from numpy.typing import DTypeLike, NDArray

from ngramlab.lm.count.probabilities import unnamed
from ngramlab.lm.trie.branches import Level, grams
from ngramlab.lm.trie.groups import open_group, token_in
from ngramlab.lm.trie.lanes import descend, workspace
from ngramlab.lm.trie.search import NODE, NONE, Nodes, View, find_child, interpolate, read_node, weight_of
from ngramlab.lm.trie.stored import KIND, StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.lm.trie.weights import Values
from ngramlab.lm.trie.writing import LOG10_ZERO, Run, write_runs
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, kernel, prefetch, uncompiled
from ngramlab.runtime.memory import Arena, Budget
from ngramlab.runtime.threads import thread_map
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

Result = TypeVar("Result")
#: The n-grams of all orders are numbered together, in trie order after the empty context.
NodeNumbers = NDArray[np.signedinteger]
#: Given a slice of nodes, returns a mask of those that stay.
Keep = Callable[[slice], NDArray[np.bool_]]

ROOT, FIRST_UNIGRAM = 0, 1
BAND_NODES = 1 << 16
_BYTES_A_NODE = 24
#: With fewer nodes than this, their numbers are stored in 32 bits.
_MOST_NARROW_NODES = 2**31 - 1
_SEARCHES_AT_ONCE = 512
_AHEAD = 16
#: Less probability than this, found by subtracting from one, is rounding error.
_NOISE = 5e-7
_LN_10 = math.log(10)


class Band(NamedTuple):
    """One piece of work: the nodes of some consecutive contexts, and of all their children, which have order n."""

    n: int
    contexts: slice
    grams: slice


class _Arrays(NamedTuple):
    #: The first node of each order from 0, and then the end.
    starts: NDArray[np.int64]
    token: Ids
    children: NodeNumbers
    weight: Values
    backoff: Values
    shorter: NodeNumbers
    value: Values


class LinkedTrie:
    """Arrays indexed by node. The children of x are `children[x]` up to `children[x + 1]`.

    `link` fills in `shorter`, each node's longest stored suffix, and `value`, its full probability. Unless the trie
    `interpolates`, the weights, back-offs and values are log10 figures.
    """

    def __init__(self, trie: Trie, budget: Budget, extra_bytes: int = 0) -> None:
        """`extra_bytes` is the memory for each node that the caller will allocate with `zeros`."""
        self.trie, self.order, self.interpolates, self.budget = trie, trie.order, trie.interpolates, budget
        self.sizes = trie.stored.sizes[: trie.order + 1]
        self.starts = [ROOT, *accumulate(self.sizes)]
        self._arena = Arena(budget, (_BYTES_A_NODE + extra_bytes) * self.starts[-1])
        self._view = trie.view(compiled=True)
        node_type = np.int32 if self.starts[-1] < _MOST_NARROW_NODES else np.int64
        self.token, self.weight = self.zeros(np.int32), self.zeros(np.float32)
        self.children, self.backoff = self.zeros(node_type, self.order - 1), self.zeros(np.float32, self.order - 1)
        self.shorter, self.value = self.zeros(node_type), self.zeros(np.float32)
        for n in range(self.order + 1):
            self._read(n)

    def smaller(self, keep: Keep, extra_bytes: int = 0) -> "LinkedTrie":
        """Return the model of the kept n-grams, in back-off form and not yet linked. It takes a third of the budget."""
        budget, stored = Budget(self.budget.memory // 3, self.budget.temp_dir), self.trie.stored
        header = replace(stored.header, order=self.order)
        size = sum(sum(self.each(n, lambda band: int(np.count_nonzero(keep(band.grams))))) for n in self.orders)
        store = unnamed(size, budget).write(
            KIND, lambda writer: write_runs(writer, header, stored.vocabulary, self.runs(keep), "kept.")
        )
        return LinkedTrie(Trie(StoredModel(store, "kept."), self.order, None, budget), budget, extra_bytes)

    @property
    def orders(self) -> range:
        return range(1, self.order + 1)

    def zeros(self, dtype: DTypeLike, order: int | None = None) -> NDArray[Any]:
        """Return an array with a place for each node up to an order, by default the top one, and one more."""
        return self._arena.zeros(self.starts[-1 if order is None else order + 1] + 1, dtype)

    def release(self) -> None:
        """If the arrays are too large for memory, hand back the pages that have been read from files."""
        if self._arena.on_disk:
            self._arena.release()
            self.trie.stored.store.release()

    def drop_weights(self) -> None:
        """Free what only linking needs, once every order is linked."""
        self.weight = np.empty(0, np.float32)

    def nodes(self, n: int) -> slice:
        """Return the nodes of one order."""
        return slice(self.starts[n], self.starts[n + 1])

    def each(self, n: int, work: Callable[[Band], Result], threaded: bool = True) -> Iterator[Result]:
        """Yield `work(band)` for bands that cover the n-grams of one order and all their contexts, in trie order."""
        first, count = self.starts[n - 1], self.sizes[n - 1]
        offsets = self.children[first : first + count + 1]
        by_grams = np.searchsorted(offsets, np.arange(offsets[0], offsets[-1], BAND_NODES, dtype=offsets.dtype))
        cuts = sorted({*by_grams.tolist(), *range(0, count, 4 * BAND_NODES), count})
        bands = (
            Band(n, slice(first + a, first + b), slice(int(offsets[a]), int(offsets[b]))) for a, b in pairwise(cuts)
        )
        for result in thread_map(work, bands) if threaded else map(work, bands):
            yield result
            self.release()

    def run(self, n: int, work: Callable[[Band], object], threaded: bool = True) -> None:
        """Like `each`, for work that has no result."""
        for _ in self.each(n, work, threaded):
            pass

    def link(self, band: Band, remember: bool = True) -> tuple[Values, Values]:
        """Return p(w | h) and p(w | h') for a band, in the form of `value`. All lower orders must have been linked.

        With `remember`, the band's `shorter` and `value` are stored too, as linking the next order needs.
        """
        size, arrays = band.grams.stop - band.grams.start, self._arrays()
        links = self.shorter[band.grams] if remember else np.empty(size, self.shorter.dtype)
        full = self.value[band.grams] if remember else np.empty(size, np.float32)
        lower = np.empty(size, np.float32)
        if band.n <= 2:
            links[:] = ROOT if band.n == 1 else FIRST_UNIGRAM + self.token[band.grams]
        else:
            scratch = np.zeros((2, _SEARCHES_AT_ONCE), NODE), workspace()
            suffixes, tokens = self.spread(band, self.shorter), self.token[band.grams]
            _find_suffixes(self._view, arrays, band.n - 1, suffixes, tokens, *scratch, links)
        _combine(self._view, arrays, band.n, band.contexts.start, band.contexts.stop, links, lower, full)
        if not self.trie.direct and band.n < self.order:
            self._finish_backoffs(band, links)
        return full, lower

    def renormalise(self) -> None:
        """Link a model in back-off form, with new back-offs that make every context sum to one.

        backoff(h) = (1 - sum of p(w | h)) / (1 - sum of p(w | h')), over the stored hw. Where no back-off can make
        the sum one, as for the unigrams, the stored probabilities are scaled instead.
        """

        def work(band: Band) -> None:
            _, lower = self.link(band)
            _renormalise(self._arrays(), band.contexts.start, band.contexts.stop, lower)

        for n in self.orders:
            self.run(n, work)

    def log10(self, values: Values) -> Values:
        """Return values or back-offs as log10 figures, with `LOG10_ZERO` for zero."""
        if not self.interpolates:
            return np.where(np.isneginf(values), np.float32(LOG10_ZERO), values)
        with np.errstate(divide="ignore"):
            return np.maximum(np.log10(values), np.float32(LOG10_ZERO))

    def linear(self, values: Values) -> Values:
        """Return values or back-offs as plain numbers. A log10 figure is capped at 30, so that it cannot overflow."""
        return values if self.interpolates else np.exp(np.minimum(values, 30) * np.float32(_LN_10))

    def spread(self, band: Band, values: NDArray[Any]) -> NDArray[Any]:
        """Return, for each n-gram of a band, the value of its context."""
        return np.repeat(values[band.contexts], np.diff(self.children[band.contexts.start : band.contexts.stop + 1]))

    def rows(self, band: Band) -> Ids:
        """Return a band's n-grams, a row of ids each."""
        first, stop, no_counts = band.grams.start, band.grams.stop, np.empty(0, np.int64)
        branch = [Level(self.token[first:stop], no_counts)]
        for n in range(band.n - 1, 0, -1):
            offsets = self.children[self.starts[n] : self.starts[n + 1] + 1]
            ends = np.array([first, max(stop - 1, first)], offsets.dtype)  # Another dtype would copy the offsets.
            first_parent, last_parent = np.searchsorted(offsets, ends, "right") - 1
            children = offsets[first_parent : last_parent + 2].clip(first, stop) - first
            first = self.starts[n] + first_parent
            stop = first + len(children) - 1
            branch.insert(0, Level(self.token[first:stop], no_counts, children=children))
        return grams(branch, band.n)

    def runs(self, keep: Keep | None = None) -> Iterable[Run]:
        """Yield a linked model as runs to write, or only the nodes that `keep` marks. It must mark their contexts."""

        def cut(band: Band) -> Run:
            nodes = band.grams
            kept = np.flatnonzero(keep(nodes)) if keep else slice(None)
            run = Run(band.n, self.token[nodes][kept], self.log10(self.value[nodes][kept]))
            if band.n == self.order:
                return run
            offsets = self.children[nodes.start : nodes.stop + 1]
            first, stop = offsets[:-1][kept], offsets[1:][kept]
            if keep:
                kept_children = offsets[0] + np.flatnonzero(keep(slice(offsets[0], offsets[-1])))
                first, stop = np.searchsorted(kept_children, first), np.searchsorted(kept_children, stop)
            fanout = (stop - first).astype(np.int64)
            return run._replace(log10_backoff=self.log10(self.backoff[nodes][kept]), fanout=fanout)

        for n in self.orders:
            yield from self.each(n, cut)

    def _arrays(self) -> _Arrays:
        starts = np.array(self.starts)
        return _Arrays(starts, self.token, self.children, self.weight, self.backoff, self.shorter, self.value)

    def _read(self, n: int) -> None:
        """Fill in one order's tokens, children, weights and back-offs, after those of the order below.

        The file gives a weight as a numerator times its context's scale. The scales wait in `value`, which is free
        until `link` fills it. `link` also finishes Katz's back-offs.
        """
        stored, first, end = self.trie.stored, self.starts[n], self.starts[n + 1]

        def read(start: int) -> None:
            stop = min(start + BAND_NODES, end)
            _read_nodes(self._view, self._arrays(), n, start, stop)
            stored.checked_tokens(n, self.token[start:stop])

        def scale(band: Band) -> None:
            scales = self.spread(band, self.value)
            self.weight[band.grams] = uncompiled(weight_of)(self._view, self.weight[band.grams], scales)

        for _ in thread_map(read, range(first, end, BAND_NODES)):
            self.release()
        if n < self.order:
            self.children[end] = self.starts[n + 2]
            offsets = self.children[first : end + 1]
            if offsets[0] != end or (offsets[1:] < offsets[:-1]).any():
                raise stored.store.damaged(f"the offsets of order {n} are out of order")
        if n > 0:
            self.run(n, scale)

    def _finish_backoffs(self, band: Band, links: NodeNumbers) -> None:
        """Complete the Katz back-offs of a band's n-grams, which depend on the probabilities after their suffixes."""
        n, trie = band.n, self.trie
        nodes = trie.nodes(n, np.arange(band.grams.start, band.grams.stop) - self.starts[n])
        places = links.astype(np.int64) - self.starts[n - 1]
        suffixes = np.where(places >= 0, trie.nodes(n - 1, np.maximum(places, 0)), trie.absent(1))
        trie.finish_backoffs(n, nodes, suffixes)
        self.backoff[band.grams] = nodes["backoff"]


@borrowing_kernel
def _read_nodes(trie: View, arrays: _Arrays, n: int, first: int, stop: int) -> None:
    """Read some n-grams. For now `weight` gets each one's numerator, and `value` the scale of its children."""
    level, is_context = trie.levels[n], n + 2 < len(arrays.starts)
    start, next_start = arrays.starts[n], arrays.starts[n + 1]
    for node in range(uint64(first), uint64(stop)):
        place = np.int64(node) - start
        group, widths = open_group(trie.pages, level, place)
        token = token_in(group, widths, place)
        first_child, _, numerator, backoff, scale = read_node(trie, n, place)
        arrays.token[node], arrays.weight[node] = token, numerator
        if is_context:
            arrays.children[node], arrays.backoff[node], arrays.value[node] = next_start + first_child, backoff, scale


@borrowing_kernel
def _find_suffixes(
    trie: View,
    arrays: _Arrays,
    n: int,
    contexts: NodeNumbers,
    tokens: Ids,
    nodes: Nodes,
    work: NDArray[np.void],
    links: NodeNumbers,
) -> None:
    """Set each link to the node of order n that has that context and token.

    The link is `NONE` if no such n-gram is stored, or if the context has fewer than n - 1 tokens.
    """
    wanted, found = nodes[0], nodes[1]
    children, starts = arrays.children, arrays.starts
    for start in range(0, len(tokens), len(found)):
        some = tokens[start : start + len(found)]
        for i in range(len(some)):
            prefetch(children, contexts[uint64(min(start + i + _AHEAD, len(contexts) - 1))])
            context = contexts[uint64(start + i)]
            wanted[i]["first"] = wanted[i]["stop"] = children[uint64(context)] - starts[n]
            if context >= starts[n - 1]:
                wanted[i]["stop"] = children[uint64(context + 1)] - starts[n]
        descend(trie, n, wanted, some, found, work)
        for i in range(len(some)):
            place = found[i]["place"]
            links[uint64(start + i)] = NONE if place == NONE else starts[n] + place


@borrowing_kernel
def _combine(
    trie: View, arrays: _Arrays, n: int, first: int, stop: int, links: NodeNumbers, lower: Values, full: Values
) -> None:
    """Fill in p(w | h') and p(w | h) for the n-grams under some contexts, and the links that are missing."""
    base = arrays.children[first]
    for h in range(first, stop):
        for hw in range(arrays.children[uint64(h)], arrays.children[uint64(h + 1)]):
            k = uint64(hw - base)
            prefetch(arrays.value, links[uint64(min(hw - base + _AHEAD, len(links) - 1))])
            if n == 1:
                p = trie.uniform if trie.interpolates else -math.inf
            elif links[k] == NONE:
                links[k], p = _back_off(trie, arrays, arrays.shorter[h], arrays.token[hw])
            else:
                p = arrays.value[uint64(links[k])]
            lower[k] = p
            full[k] = interpolate(arrays.weight[uint64(hw)], arrays.backoff[uint64(h)], p, trie.interpolates)


@inline_kernel
def _back_off(trie: View, arrays: _Arrays, context: int, token: int) -> tuple[int, float]:
    """Return the longest stored n-gram of a token after a context's suffixes, and the token's probability there.

    Only an imported model can lack the suffix of one of its n-grams, and so come here.
    """
    no_weight, skipped = (0.0, 1.0) if trie.interpolates else (math.nan, 0.0)
    starts, children = arrays.starts, arrays.children
    n, link = len(starts) - 2, FIRST_UNIGRAM + token
    while context != ROOT:
        while context < starts[n - 1]:
            n -= 1
        place = find_child(trie, n, children[context] - starts[n], children[context + 1] - starts[n], token)
        if place != NONE:
            link = starts[n] + place
            break
        skipped = interpolate(no_weight, arrays.backoff[context], skipped, trie.interpolates)
        context = arrays.shorter[context]
    return link, interpolate(no_weight, skipped, arrays.value[link], trie.interpolates)


@kernel
def _renormalise(arrays: _Arrays, first: int, stop: int, lower: Values) -> None:
    """Set the back-offs of some contexts as `LinkedTrie.renormalise` says, and then their children's values."""
    _, token, children, weight, backoff, _, value = arrays
    base = children[first]
    for h in range(first, stop):
        stored = 0.0
        free = 0.0 if h == ROOT else 1.0  # What the shorter context gives to the tokens that h does not store.
        for hw in range(children[h], children[h + 1]):
            if token[hw] != START and not math.isnan(weight[hw]):
                stored += math.exp(weight[hw] * _LN_10)
                free -= math.exp(lower[hw - base] * _LN_10)
        must_scale = stored > 1 or (free < _NOISE and stored > 0)
        shift = -math.log10(stored) if must_scale else 0.0
        backoff[h] = 0.0 if free < _NOISE else math.log10(max(1 - stored, _NOISE * free) / free)
        for hw in range(children[h], children[h + 1]):
            if token[hw] != START:
                weight[hw] += shift
                value[hw] = interpolate(weight[hw], backoff[h], lower[hw - base], False)
