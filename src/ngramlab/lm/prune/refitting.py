"""Pruning that refits: the smaller model is estimated from the n-gram counts that the whole one would generate.

Kneser-Ney's lower orders describe only what the higher ones leave over, so they misjudge how common a context is,
and serve badly once the higher ones are gone. Expected counts have neither fault, and need no training counts.
docs/pruning.md has the formulas.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from ngramlab.lm.prune.ranking import Keep, losses
from ngramlab.lm.trie.linked import LOG10_ZERO, LinkedTrie, Span, Values
from ngramlab.lm.trie.lookup import FIRST_UNIGRAM, ROOT, Nodes
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.runtime.compiled import kernel, prefetch
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, START

# These four were chosen on held-out novels and on the Penn Treebank's validation text.
#: A model overrates the long and the rare n-grams of its own training text. A loss is scaled by this for each
#: order, and by T / (T + `_DOUBT`) for an n-gram that is expected T times.
_ORDER_PENALTY, _DOUBT = 0.7, 1.0
#: How many occurrences of a context the old probabilities count for in the new.
_PRIOR = 0.3
#: Training counts are a good start, but they overrate what was seen once. Each step of drawing thins that out.
_STEPS_FROM_COUNTS = 2
#: Without counts, the steps end when less than this share of the tokens changes.
_SETTLED, _MAX_STEPS = 1e-3, 40


class _Tallies(NamedTuple):
    """For each node of the pruned model: its links, T, N, and what the longer n-grams that end in it do to them."""

    children: Nodes
    shorter: Nodes
    count: Any
    context: Any
    #: The counts that they take from it, and the draws that come to its context unable to give it.
    taken: Any
    blocked: Any
    #: For a context, the draws that back off to it, less those that start at a longer one.
    retries: Any


class ExpectedCounts:
    """How often each n-gram would occur in a text as long as the training text, drawn from a linked model."""

    def __init__(self, model: LinkedTrie, lower: Values, stored: StoredModel) -> None:
        self._model, self._lower = model, lower
        #: T(hw), and N(h): how often h is followed by anything.
        self._count, self._context = model.zeros(np.float64), model.zeros(np.float64, model.order - 1)
        self._arrivals = model.zeros(np.float64, model.order - 1)
        self._context[ROOT] = stored.header.tokens or max(stored.sizes)
        if stored.has("count", 1):
            self._from_training_counts(stored)
        else:
            self._from_nothing()
        del self._lower, self._arrivals

    def losses(self) -> Values:
        """Return what each node is worth: Stolcke's loss in the model p(w | h) = T(hw) / N(h)."""
        model = self._model
        loss, marginal = model.zeros(np.float32), model.zeros(np.float32, model.order - 1)

        def work(span: Span) -> None:
            count = self._count[span.grams]
            p = _ratios(count, model.spread(span, self._context))
            if span.n < model.order:
                marginal[span.grams] = p
            lower = marginal.take(model.shorter[span.grams])
            loss[span.grams] = losses(model, span, self._context[span.contexts], p, lower)
            _discount(loss[span.grams], count, _ORDER_PENALTY ** (span.n - 2))

        for n in range(1, model.order + 1):
            model.run(n, work)
        return loss

    def refit(self, keep: Keep) -> LinkedTrie:
        """Return the model of the kept n-grams that best explains the expected counts.

        An n-gram's probability is the count that no longer n-gram takes from it, over the draws that could have
        given it. This is one step of a minorise-maximise fit. More steps predict new text no better.
        """
        new = LinkedTrie.from_runs(self._model.runs(keep), self._model.order, self._model.budget, 64)
        count = self._kept(self._count, keep, new, new.order)
        context = self._kept(self._context, keep, new, new.order - 1)
        context[ROOT] = self._context[ROOT]
        marginal = new.zeros(np.float64)
        tallies = _Tallies(new.children, new.shorter, count, context, *(new.zeros(np.float64) for _ in range(3)))

        def share(span: Span) -> None:
            new.link(span)
            marginal[span.grams] = count[span.grams] / np.maximum(new.spread(span, context), 1e-300)
            if span.n > 1:
                _share(tallies, marginal, span.contexts.start, span.contexts.stop)

        def estimate(span: Span) -> None:
            _estimate(tallies, new.token, new.weight, span.contexts.start, span.contexts.stop)

        for n in range(1, new.order + 1):
            new.run(n, share, threaded=False)
        for n in range(1, new.order + 1):
            new.run(n, estimate)
        new.renormalise()
        return new

    def _from_training_counts(self, stored: StoredModel) -> None:
        model = self._model

        def read(span: Span) -> None:
            first = model.starts[span.n]
            self._count[span.grams] = stored.read("count", span.n, span.grams.start - first, span.grams.stop - first)

        for n in range(1, model.order):
            model.run(n, read)
        for _ in range(_STEPS_FROM_COUNTS):
            self._advance(model.order)
            self._draw(model.order)

    def _from_nothing(self) -> None:
        """Start with no context, and gain a token of it at each step, until the tokens' frequencies settle."""
        unigrams = self._count[self._model.nodes(1)]
        for step in range(1, _MAX_STEPS):
            before, top = unigrams.copy(), min(step, self._model.order)
            self._advance(top)
            self._draw(top)
            if step > top and np.abs(unigrams - before).sum() < _SETTLED * self._context[ROOT]:
                break

    def _advance(self, top: int) -> None:
        """Make the last step's n-grams the contexts of the next. A sentence's end leads to a start."""
        model = self._model
        self._count[FIRST_UNIGRAM + START] = self._count[FIRST_UNIGRAM + END]
        self._arrivals[ROOT] = self._context[ROOT]

        def work(span: Span) -> None:
            if span.n < top:
                going_on = model.token[span.grams] != END
                np.multiply(self._count[span.grams], going_on, out=self._context[span.grams])
                self._arrivals[span.grams] = self._context[span.grams]
            self._count[span.grams] = 0

        for n in range(1, top):
            model.run(n, work)

    def _draw(self, top: int) -> None:
        """Count one token drawn after each context. `_arrivals` is how often a draw starts at or backs off to it."""
        model = self._model

        def back_off(span: Span) -> tuple[Nodes, Any]:
            h = span.grams
            return model.shorter[h], self._arrivals[h] * model.linear(model.backoff[h]) - self._context[h]

        def emit(span: Span) -> tuple[Nodes, Any]:
            h, hw = span.contexts, span.grams
            figures = model.linear(model.backoff[h]), model.linear(model.value[hw]), self._lower[hw]
            offsets = model.children[h.start : h.stop + 1]
            passed = _emit(offsets, self._arrivals[h], *figures, model.token[hw], self._count[hw], span.n == top)
            return model.shorter[hw], passed

        # One thread adds, in trie order, so that the sums round the same every time.
        for n in range(top - 1, 0, -1):
            for suffixes, leaving in model.each(n, back_off):
                _add_at(self._arrivals, suffixes, leaving)
        for n in range(top, 0, -1):
            for suffixes, passed in model.each(n, emit):
                _add_at(self._count, suffixes, passed)

    def _kept(self, values: Any, keep: Keep, new: LinkedTrie, order: int) -> Any:
        kept = new.zeros(np.float64, order)
        for n in range(1, order + 1):
            place = new.starts[n]
            for some in self._model.each(n, lambda span: values[span.grams][keep(span.grams)]):
                kept[place : place + len(some)] = some
                place += len(some)
                new.release()
        return kept


@kernel
def _ratios(count: Any, context: Any) -> Values:
    p = np.empty(len(count), np.float32)
    for k in range(len(p)):
        p[k] = min(count[k] / max(context[k], 1e-300), 1.0)
    return p


@kernel
def _discount(loss: Values, count: Any, penalty: float) -> None:
    for k in range(len(loss)):
        loss[k] *= penalty * count[k] / (count[k] + _DOUBT)


@kernel
def _add_at(totals: Any, nodes: Nodes, values: Any) -> None:
    for k in range(len(nodes)):
        prefetch(totals, nodes[uint64(min(k + 32, len(nodes) - 1))])
        totals[uint64(nodes[k])] += values[k]


@kernel
def _emit(
    children: Nodes, arrivals: Any, backoff: Values, p: Values, lower: Values, token: Ids, count: Any, top: bool
) -> Any:
    """Complete each count, which holds what longer n-grams passed down. Return what it passes to its suffix."""
    parent, passed = np.zeros(len(p) + 1, np.int32), np.empty(len(p))
    for h in range(1, len(arrivals)):  # Marks in place of a loop over each context's few children, for speed.
        parent[uint64(children[h] - children[0])] = h
    h = 0
    for k in range(len(p)):
        h = max(h, parent[k])
        draws = arrivals[uint64(h)] * (token[k] != START)
        total = max((0.0 if top else count[k]) + draws * p[k], 0.0)
        count[k], passed[k] = total, total - draws * backoff[uint64(h)] * lower[k]
    return passed


@kernel
def _share(tallies: _Tallies, marginal: Any, first: int, stop: int) -> None:
    """Tell each suffix what its longer n-grams take, and how many draws come to it unable to give their tokens."""
    children, shorter, count, context, taken, blocked, retries = tallies
    for h in range(first, stop):
        suffix, failures, free = shorter[h], context[h], 1.0
        for hw in range(children[h], children[h + 1]):
            failures, free = failures - count[hw], free - marginal[shorter[hw]]
        draws = max(failures, 0.0) / max(free, 1e-6)
        retries[suffix] += draws - context[h]
        for hw in range(children[h], children[h + 1]):
            taken[shorter[hw]] += count[hw]
            blocked[shorter[hw]] += draws if children[suffix] <= shorter[hw] < children[suffix + 1] else context[h]


@kernel
def _estimate(tallies: _Tallies, token: Ids, log10_prob: Values, first: int, stop: int) -> None:
    """Replace the probabilities of some contexts' children by the refitted ones."""
    children, _, count, context, taken, blocked, retries = tallies
    for h in range(first, stop):
        draws, failures, left, total = max(context[h] + retries[h], 0.0), context[h], 1.0, 0.0
        for hw in range(children[h], children[h + 1]):
            if token[hw] != START:
                old = 10.0 ** log10_prob[hw]
                p = (max(count[hw] - taken[hw], 0.0) + _PRIOR * old) / (max(draws - blocked[hw], 0.0) + _PRIOR)
                failures, left, total = failures - count[hw], left - old, total + p
                log10_prob[hw] = math.log10(p) if p > 0 else LOG10_ZERO
        total += (max(failures, 0.0) + _PRIOR * max(left, 0.0)) / (draws + _PRIOR)
        for hw in range(children[h], children[h + 1]):
            if token[hw] != START:
                log10_prob[hw] -= math.log10(total)
