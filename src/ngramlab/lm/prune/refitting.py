"""Pruning that refits: the smaller model is estimated from the n-gram counts that the whole one would generate.

Kneser-Ney's lower orders describe only what the higher ones leave over, so they misjudge how common a context is,
and serve badly once the higher ones are gone. Expected counts have neither fault, and need no training counts.
N(h) is the expected number of draws after the context h, and T(hw) the number of those that give w.
docs/pruning.md has the formulas.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from ngramlab.lm.linked import FIRST_UNIGRAM, ROOT, Band, Keep, LinkedTrie, NodeNumbers
from ngramlab.lm.prune.ranking import losses
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.lm.trie.weights import Values
from ngramlab.lm.trie.writing import LOG10_ZERO
from ngramlab.runtime.compiled import inline_kernel, kernel, prefetch
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, START

# The four constants before `_SETTLED` were chosen on held-out novels and on the Penn Treebank's validation text.
#: A model overrates the long and the rare n-grams of its own training text. A loss is scaled by this for each
#: order, and by T / (T + `_HALF_TRUSTED_COUNT`) for an n-gram that is expected T times.
_ORDER_PENALTY, _HALF_TRUSTED_COUNT = 0.7, 1.0
#: In refitting, the old probabilities are a prior that is worth this many draws after each context.
_PRIOR_DRAWS = 0.3
#: Training counts are a good start, but they overrate what was seen once. Each step of drawing thins that out.
_STEPS_FROM_COUNTS = 2
#: Without counts, the steps end when less than this share of the tokens changes.
_SETTLED, _MAX_STEPS = 1e-3, 40


class _Tallies(NamedTuple):
    """Arrays over the nodes of the pruned model. Below, g is any stored context whose longest stored suffix is h."""

    children: NodeNumbers
    shorter: NodeNumbers
    #: T(hw) and N(h).
    count: Floats  # type: ignore[assignment]
    context: Floats
    #: For hw: the sum of T(gw), which is the part of its count that longer n-grams give.
    taken: Floats
    #: For hw: the draws that back off to h from a g that stores w, and so cannot give w.
    blocked: Floats
    #: For h: the draws that back off to it from each g, less the sum of N(g).
    retries: Floats


class ExpectedCounts:
    """How often each n-gram would occur in a text as long as the training text, drawn from a linked model."""

    def __init__(self, model: LinkedTrie, lower: Values, stored: StoredModel) -> None:
        """`lower` is p(w | h') for each n-gram hw, where h' is h less its first token."""
        self._model, self._lower = model, lower
        #: T(hw), and N(h): how often h is followed by anything.
        self._count, self._context = model.zeros(np.float64), model.zeros(np.float64, model.order - 1)
        #: How often a draw starts at a context or backs off to it.
        self._arrivals = model.zeros(np.float64, model.order - 1)
        # Without a count of tokens, the size of the largest order stands in for the text's length.
        self._context[ROOT] = stored.header.tokens or max(stored.sizes)
        if stored.counted:
            self._from_training_counts(stored)
        else:
            self._from_nothing()
        del self._lower, self._arrivals

    def losses(self) -> Values:
        """Return each node's loss: Stolcke's in the model p(w | h) = T(hw) / N(h), scaled down by `_discount`."""
        model = self._model
        loss, marginal = model.zeros(np.float32), model.zeros(np.float32, model.order - 1)

        def work(band: Band) -> None:
            count = self._count[band.grams]
            p = _ratios(count, model.spread(band, self._context))
            if band.n < model.order:
                marginal[band.grams] = p
            lower = marginal.take(model.shorter[band.grams])
            loss[band.grams] = losses(model, band, self._context[band.contexts], p, lower)
            _discount(loss[band.grams], count, _ORDER_PENALTY ** (band.n - 2))

        for n in range(1, model.order + 1):
            model.run(n, work)
        return loss

    def refit(self, keep: Keep) -> LinkedTrie:
        """Return the model of the kept n-grams that best explains the expected counts.

        An n-gram's probability is the count that no longer n-gram takes from it, over the draws that could have
        given it. This is one step of a minorise-maximise fit. More steps predict new text no better.
        """
        new = self._model.smaller(keep, extra_bytes=64)
        count = self._kept(self._count, keep, new, new.order)
        context = self._kept(self._context, keep, new, new.order - 1)
        context[ROOT] = self._context[ROOT]
        marginal = new.zeros(np.float64)
        tallies = _Tallies(new.children, new.shorter, count, context, *(new.zeros(np.float64) for _ in range(3)))

        def tally(band: Band) -> None:
            new.link(band)
            marginal[band.grams] = count[band.grams] / np.maximum(new.spread(band, context), 1e-300)
            if band.n > 1:
                _tally_suffixes(tallies, marginal, band.contexts.start, band.contexts.stop)

        def estimate(band: Band) -> None:
            _estimate(tallies, new.token, new.weight, band.contexts.start, band.contexts.stop)

        for n in range(1, new.order + 1):
            new.run(n, tally, threaded=False)  # Bands share suffixes.
        for n in range(1, new.order + 1):
            new.run(n, estimate)
        new.renormalise()
        return new

    def _from_training_counts(self, stored: StoredModel) -> None:
        """Start from the real counts of the contexts, and draw from the model a few times."""
        model = self._model

        def read(band: Band) -> None:
            first = model.starts[band.n]
            self._count[band.grams] = stored.read("count", band.n, band.grams.start - first, band.grams.stop - first)

        for n in range(1, model.order):
            model.run(n, read)
        for _ in range(_STEPS_FROM_COUNTS):
            self._advance(model.order)
            self._draw(model.order)

    def _from_nothing(self) -> None:
        """Find the counts of a model that stores none, by drawing until the tokens' frequencies settle.

        The first step draws with no context, and each later one with a token more, up to the model's order.
        """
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

        def work(band: Band) -> None:
            if band.n < top:
                going_on = model.token[band.grams] != END
                np.multiply(self._count[band.grams], going_on, out=self._context[band.grams])
                self._arrivals[band.grams] = self._context[band.grams]
            self._count[band.grams] = 0

        for n in range(1, top):
            model.run(n, work)

    def _draw(self, top: int) -> None:
        """Add the expected counts T(hw) of the token after each context, up to order `top`. Nothing is random."""
        model = self._model

        def back_off(band: Band) -> tuple[NodeNumbers, Floats]:
            """Return each context's suffix, and the correction to that suffix's arrivals.

            The suffix's N includes all of the context's draws, but only those that back off reach it.
            """
            h = band.grams
            backing_off = self._arrivals[h] * model.linear(model.backoff[h])
            return model.shorter[h], backing_off - self._context[h]

        def emit(band: Band) -> tuple[NodeNumbers, Floats]:
            """Complete the counts of a band's n-grams. Return their suffixes, and what each passes to its suffix."""
            h, hw = band.contexts, band.grams
            offsets = model.children[h.start : h.stop + 1]
            backoff, p = model.linear(model.backoff[h]), model.linear(model.value[hw])
            count, is_top = self._count[hw], band.n == top
            passed = _emit(offsets, self._arrivals[h], backoff, p, self._lower[hw], model.token[hw], count, is_top)
            return model.shorter[hw], passed

        # One thread adds, in trie order, so that the sums round the same every time.
        for n in range(top - 1, 0, -1):
            for suffixes, leaving in model.each(n, back_off):
                _add_at(self._arrivals, suffixes, leaving)
        for n in range(top, 0, -1):
            for suffixes, passed in model.each(n, emit):
                _add_at(self._count, suffixes, passed)

    def _kept(self, values: Floats, keep: Keep, new: LinkedTrie, order: int) -> Floats:
        """Return the values of the kept nodes up to an order, numbered as they are in the new model."""
        kept = new.zeros(np.float64, order)
        for n in range(1, order + 1):
            place = new.starts[n]
            for some in self._model.each(n, lambda band: values[band.grams][keep(band.grams)]):
                kept[place : place + len(some)] = some
                place += len(some)
                new.release()
        return kept


@kernel
def _ratios(count: Floats, context: Floats) -> Values:
    """Return T(hw) / N(h), which is 0 for a context that never occurs."""
    p = np.empty(len(count), np.float32)
    for k in range(len(p)):
        p[k] = min(count[k] / max(context[k], 1e-300), 1.0)
    return p


@kernel
def _discount(loss: Values, count: Floats, penalty: float) -> None:
    """Scale losses by their order's penalty, and by how far their counts can be trusted."""
    for k in range(len(loss)):
        loss[k] *= penalty * count[k] / (count[k] + _HALF_TRUSTED_COUNT)


@kernel
def _add_at(totals: Floats, nodes: NodeNumbers, values: Floats) -> None:
    """Do as `np.add.at`, but fetch each total ahead of its use."""
    for k in range(len(nodes)):
        prefetch(totals, nodes[uint64(min(k + 32, len(nodes) - 1))])
        totals[uint64(nodes[k])] += values[k]


@kernel
def _emit(
    children: NodeNumbers,
    arrivals: Floats,
    backoff: Values,
    p: Values,
    lower: Values,
    token: Ids,
    count: Floats,
    top: bool,
) -> Floats:
    """Add to each count the draws that give its n-gram. Return what each n-gram passes on to its suffix.

    On entry `count` holds what longer n-grams passed down, which at the `top` order is ignored.
    """
    # Most contexts have one or two children, so one loop over all the n-grams is quicker than one for each context.
    begins_context, passed = np.zeros(len(p) + 1, np.int32), np.empty(len(p))
    for h in range(1, len(arrivals)):
        begins_context[uint64(children[h] - children[0])] = h
    h = 0
    for k in range(len(p)):
        h = max(h, begins_context[k])
        draws = arrivals[uint64(h)] * (token[k] != START)
        from_longer = 0.0 if top else count[k]
        count[k] = max(from_longer + draws * p[k], 0.0)
        # Draws that back off are left out here, since the suffix will count them among its own.
        passed[k] = count[k] - draws * backoff[uint64(h)] * lower[k]
    return passed


@kernel
def _tally_suffixes(tallies: _Tallies, marginal: Floats, first: int, stop: int) -> None:
    """Add what some contexts g and their children contribute to the tallies of their suffixes."""
    children, shorter, count, context, taken, blocked, retries = tallies
    for g in range(first, stop):
        h, backing_off, free = shorter[g], context[g], 1.0
        for gw in range(children[g], children[g + 1]):
            backing_off -= count[gw]
            free -= marginal[shorter[gw]]
        # Backing off is like drawing from h again and again, until a token comes that g does not store.
        draws = max(backing_off, 0.0) / max(free, 1e-6)
        retries[h] += draws - context[g]
        for gw in range(children[g], children[g + 1]):
            suffix = shorter[gw]
            is_child_of_h = children[h] <= suffix < children[h + 1]  # An imported model may lack hw.
            taken[suffix] += count[gw]
            blocked[suffix] += draws if is_child_of_h else context[g]


@kernel
def _estimate(tallies: _Tallies, token: Ids, log10_prob: Values, first: int, stop: int) -> None:
    """Replace the probabilities of some contexts' children by the refitted ones."""
    children, _, count, context, taken, blocked, retries = tallies
    for h in range(first, stop):
        draws = max(context[h] + retries[h], 0.0)
        backing_off, old_left, total = context[h], 1.0, 0.0
        for hw in range(children[h], children[h + 1]):
            if token[hw] != START:
                old = 10.0 ** log10_prob[hw]
                p = _with_prior(count[hw] - taken[hw], draws - blocked[hw], old)
                log10_prob[hw] = math.log10(p) if p > 0 else LOG10_ZERO
                backing_off -= count[hw]
                old_left -= old
                total += p
        total += _with_prior(backing_off, draws, max(old_left, 0.0))
        for hw in range(children[h], children[h + 1]):
            if token[hw] != START:
                log10_prob[hw] -= math.log10(total)


@inline_kernel
def _with_prior(successes: float, draws: float, old_probability: float) -> float:
    """Return the share of the draws that succeed, with `_PRIOR_DRAWS` more at the old probability."""
    return (max(successes, 0.0) + _PRIOR_DRAWS * old_probability) / (max(draws, 0.0) + _PRIOR_DRAWS)
