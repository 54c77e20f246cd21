"""A whole trie in which each n-gram is linked to its longest stored suffix, for work that visits every n-gram.

Going up the orders, a link costs one search: the suffix of hw is the child w of the suffix of h. It gives
p(w | h'), where h' is h less its first token, and from that the n-gram's full probability.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy import uint64
from numpy.typing import DTypeLike, NDArray

from ngramlab.lm.count.branches import Counts, Level, grams
from ngramlab.lm.trie.lookup import FIRST_UNIGRAM, NONE, ROOT, Nodes, find_child, index_tokens, token_array
from ngramlab.lm.trie.trie import Trie, node_dtype
from ngramlab.runtime.compiled import kernel, prefetch
from ngramlab.runtime.memory import Arena, Budget, Spool
from ngramlab.runtime.threads import thread_map
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

Values = NDArray[np.float32]
Result = TypeVar("Result")

#: What ARPA files write for the logarithm of zero.
LOG10_ZERO = -99.0
SPAN_NODES = 1 << 16
#: Less probability than this, found by subtracting from one, is rounding error.
_NOISE = 5e-7
_LN_10 = math.log(10)


class Run(NamedTuple):
    """Consecutive n-grams of one order, as a model of probabilities stores them. The last two lack at the top order."""

    n: int
    token: Ids
    log10_prob: Values
    log10_backoff: Values | None = None
    #: How many children each has.
    fanout: Counts | None = None


class Span(NamedTuple):
    """The nodes of some consecutive contexts, and of all their children, which have order n."""

    n: int
    contexts: slice
    grams: slice


class LinkedTrie:
    """The arrays of a `Trie`, numbered as there, and two more that `link` fills in.

    `shorter` is each node's longest stored suffix. `value` is its full probability if the weights interpolate, down
    to `uniform`; if that is NaN, the weights, back-offs and values are log10 figures.
    """

    def __init__(self, sizes: list[int], starts: list[int], uniform: float, budget: Budget, extra_bytes: int) -> None:
        self.sizes, self.starts, self.uniform, self.budget = sizes, starts, uniform, budget
        self.order = len(sizes) - 1
        self.interpolates = uniform >= 0
        self._arenas = [Arena(budget, (20 + extra_bytes) * starts[-1])]
        self.token, self.weight = self.zeros(np.int32, 0), self.zeros(np.float32, 0)
        self.children, self.backoff = self.zeros(node_dtype(starts[-1]), 0), self.zeros(np.float32, 0)
        self.shorter, self.value = self.zeros(self.children.dtype), self.zeros(np.float32)
        self._finish_backoffs: Callable[[Nodes, Nodes], None] | None = None

    @classmethod
    def of(cls, trie: Trie, budget: Budget, extra_bytes: int = 0) -> "LinkedTrie":
        """Share a trie's arrays. `extra_bytes` is what the caller will take from `zeros` for each node."""
        trie.load_all()
        linked = cls(trie.stored.sizes[: trie.order + 1], trie.starts, trie.uniform, budget, extra_bytes)
        linked.token, linked.children, linked.weight, linked.backoff, _ = trie.arrays
        linked._arenas.append(trie.arena)
        if trie.counted and not trie.interpolates:
            linked._finish_backoffs = trie.normalise
        return linked

    @classmethod
    def from_runs(cls, runs: Iterable[Run], order: int, budget: Budget, extra_bytes: int = 0) -> "LinkedTrie":
        """Collect a model of probabilities. It takes a third of the budget, as what made the runs has the rest."""
        budget = Budget(budget.memory // 3, budget.temp_dir)
        spool, sizes, waiting = Spool(budget), [1] + [0] * order, []
        try:
            for run in runs:
                waiting.append((run.n, sizes[run.n], [spool.put(column) for column in run[1:] if column is not None]))
                sizes[run.n] += len(run.token)
            starts = [ROOT, *(FIRST_UNIGRAM + np.cumsum([0] + [size + 1 for size in sizes[1:]])).tolist()]
            new = cls(sizes, starts, math.nan, budget, extra_bytes)
            new.token, new.weight = token_array(starts[-1], new._arenas[0].zeros), new.zeros(np.float32)
            new.children, new.backoff = new.zeros(new.children.dtype, order - 1), new.zeros(np.float32, order - 1)
            new.children[starts[:order]] = starts[1:-1]
            new.children[ROOT + 1] = FIRST_UNIGRAM + sizes[1]
            for n, offset, spooled in waiting:
                columns, first = [read() for read in spooled], starts[n] + offset
                stop = first + len(columns[0])
                new.token[first:stop], new.weight[first:stop] = columns[:2]
                index_tokens(new.token, first, stop)
                if n < order:
                    new.backoff[first:stop] = columns[2]
                    new.children[first + 1 : stop + 1] = new.children[first] + np.cumsum(columns[3])
                new.release()
        finally:
            spool.close()
        return new

    def zeros(self, dtype: DTypeLike, order: int | None = None) -> NDArray[Any]:
        """Return an array with a place for each node up to an order, by default the top one."""
        return self._arenas[0].zeros(self.starts[-1 if order is None else order + 1] + 1, dtype)

    def release(self) -> None:
        """Hand back the memory of arrays that files back."""
        for arena in self._arenas:
            arena.release()

    def drop_weights(self) -> None:
        """Free what only linking needs, once every order is linked."""
        self.weight, self._finish_backoffs = self.zeros(np.float32, 0), None

    def nodes(self, n: int) -> slice:
        """Return the nodes of one order."""
        return slice(self.starts[n], self.starts[n] + self.sizes[n])

    def each(self, n: int, work: Callable[[Span], Result], threaded: bool = True) -> Iterator[Result]:
        """Yield `work(span)` for spans that cover the n-grams of one order and all their contexts, in trie order."""
        contexts = self.nodes(n - 1)
        offsets = self.children[contexts.start : contexts.stop + 1]
        cuts = np.searchsorted(offsets, np.arange(offsets[0], offsets[-1], SPAN_NODES).astype(offsets.dtype))
        cuts = np.union1d(cuts, [*range(0, self.sizes[n - 1], 4 * SPAN_NODES), self.sizes[n - 1]]).tolist()
        spans = (
            Span(n, slice(contexts.start + a, contexts.start + b), slice(int(offsets[a]), int(offsets[b])))
            for a, b in pairwise(cuts)
        )
        for result in thread_map(work, spans) if threaded else map(work, spans):
            yield result
            self.release()

    def run(self, n: int, work: Callable[[Span], object], threaded: bool = True) -> None:
        """Like `each`, for work that has no result."""
        for _ in self.each(n, work, threaded):
            pass

    def link(self, span: Span, remember: bool = True) -> tuple[Values, Values]:
        """Return p(w | h) and p(w | h') for a span, in the form of `value`. All lower orders must have been linked."""
        size = span.grams.stop - span.grams.start
        links = self.shorter[span.grams] if remember else np.empty(size, self.shorter.dtype)
        full = self.value[span.grams] if remember else np.empty(size, np.float32)
        lower = np.empty(size, np.float32)
        arrays = self.token, self.children, self.weight, self.backoff, self.shorter, self.value
        _link(*arrays, self.uniform, span.contexts.start, span.contexts.stop, links, lower, full)
        if self._finish_backoffs and span.n < self.order:
            self._finish_backoffs(np.arange(span.grams.start, span.grams.stop), links.astype(np.int64))
        return full, lower

    def log10(self, values: Values) -> Values:
        """Return values or back-offs as log10 figures."""
        if not self.interpolates:
            return np.where(np.isneginf(values), np.float32(LOG10_ZERO), values)
        with np.errstate(divide="ignore"):
            return np.maximum(np.log10(values), np.float32(LOG10_ZERO))

    def linear(self, values: Values) -> Values:
        """Return values or back-offs as plain numbers."""
        return values if self.interpolates else np.exp(np.minimum(values, 30) * np.float32(_LN_10))

    def spread(self, span: Span, values: NDArray[Any]) -> NDArray[Any]:
        """Return, for each n-gram of a span, the value of its context."""
        return np.repeat(values[span.contexts], np.diff(self.children[span.contexts.start : span.contexts.stop + 1]))

    def rows(self, span: Span) -> Ids:
        """Return a span's n-grams, a row of ids each."""
        first, stop = span.grams.start, span.grams.stop
        branch = [Level(self.token[first:stop], self.children[:0])]
        for n in range(span.n - 1, 0, -1):
            offsets = self.children[self.starts[n] : self.starts[n] + self.sizes[n] + 1]
            ends = np.array([first, max(stop - 1, first)], offsets.dtype)  # Or numpy converts all the offsets.
            a, b = np.searchsorted(offsets, ends, "right") - 1
            below = offsets[a : b + 2].clip(first, stop) - first
            first, stop = self.starts[n] + a, self.starts[n] + a + len(below) - 1
            branch.insert(0, Level(self.token[first:stop], self.children[:0], None, below))
        return grams(branch, span.n)

    def runs(self, keep: Callable[[slice], NDArray[np.bool_]] | None = None) -> Iterator[Run]:
        """Yield a linked model, or only the nodes that `keep` marks. Their contexts must be among them."""

        def cut(span: Span) -> Run:
            nodes = span.grams
            kept = np.flatnonzero(keep(nodes)) if keep else slice(None)
            run = Run(span.n, self.token[nodes][kept], self.log10(self.value[nodes][kept]))
            if span.n == self.order:
                return run
            offsets = self.children[nodes.start : nodes.stop + 1]
            first, stop = offsets[:-1][kept], offsets[1:][kept]
            if keep:
                below = offsets[0] + np.flatnonzero(keep(slice(offsets[0], offsets[-1])))
                first, stop = np.searchsorted(below, first), np.searchsorted(below, stop)
            return run._replace(
                log10_backoff=self.log10(self.backoff[nodes][kept]), fanout=(stop - first).astype(np.int64)
            )

        for n in range(1, self.order + 1):
            yield from self.each(n, cut)

    def renormalise(self) -> None:
        """Link a model in back-off form, with new back-offs that make every context sum to one.

        backoff(h) = (1 - sum of p(w | h)) / (1 - sum of p(w | h')), over the stored hw. Where no back-off can do
        it, as for the unigrams, the stored probabilities are scaled.
        """

        def work(span: Span) -> None:
            _, lower = self.link(span)
            arrays = self.token, self.children, self.weight, self.backoff, self.value
            _renormalise(*arrays, span.contexts.start, span.contexts.stop, lower)

        for n in range(1, self.order + 1):
            self.run(n, work)


@kernel
def _link(
    token: Ids,
    children: Nodes,
    weight: Values,
    backoff: Values,
    shorter: Nodes,
    value: Values,
    uniform: float,
    first: int,
    stop: int,
    links: Nodes,
    lower: Values,
    full: Values,
) -> None:
    base = children[first]
    for h in range(first, stop):  # The searches come first, so that the wait for each overlaps the next.
        prefetch(children, shorter[uint64(min(h + 24, stop - 1))])
        ahead = shorter[uint64(min(h + 12, stop - 1))]
        prefetch(token, children[uint64(ahead)])
        suffix = shorter[uint64(h)]
        for hw in range(children[uint64(h)], children[uint64(h + 1)]):
            w = token[uint64(hw)]
            link = FIRST_UNIGRAM + w if suffix == ROOT else find_child(token, children, suffix, w)
            links[uint64(hw - base)] = link
            prefetch(value, link)
    for h in range(first, stop):
        for hw in range(children[uint64(h)], children[uint64(h + 1)]):
            k = uint64(hw - base)
            if h == ROOT:
                links[k], p = ROOT, uniform if uniform >= 0 else -math.inf
            else:
                suffix, skipped = shorter[uint64(h)], 1.0 if uniform >= 0 else 0.0
                while links[k] == NONE:
                    skipped = skipped * backoff[suffix] if uniform >= 0 else skipped + backoff[suffix]
                    suffix = shorter[suffix]
                    links[k] = find_child(token, children, suffix, token[hw])
                p = skipped * value[uint64(links[k])] if uniform >= 0 else skipped + value[uint64(links[k])]
            lower[k], own = p, weight[uint64(hw)]
            if uniform >= 0:
                full[k] = own + backoff[uint64(h)] * p
            else:
                full[k] = backoff[uint64(h)] + p if math.isnan(own) else own


@kernel
def _renormalise(
    token: Ids, children: Nodes, weight: Values, backoff: Values, value: Values, first: int, stop: int, lower: Values
) -> None:
    base = children[first]
    for h in range(first, stop):
        stored, free = 0.0, 0.0 if h == ROOT else 1.0
        for hw in range(children[h], children[h + 1]):
            if token[hw] != START and not math.isnan(weight[hw]):
                stored += math.exp(weight[hw] * _LN_10)
                free -= math.exp(lower[hw - base] * _LN_10)
        shift = -math.log10(stored) if stored > 1 or (free < _NOISE and stored > 0) else 0.0
        backoff[h] = 0.0 if free < _NOISE else math.log10(max(1 - stored, _NOISE * free) / free)
        for hw in range(children[h], children[h + 1]):
            if token[hw] != START:
                weight[hw] += shift
                value[hw] = backoff[h] + lower[hw - base] if math.isnan(weight[hw]) else weight[hw]
