"""Choosing the n-grams that stay, by how much the model would lose without each.

A kept n-gram keeps its context and its suffix, as decoders expect, so each of those is worth at least as much.
Unigrams always stay.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ngramlab.lm.trie.linked import SPAN_NODES, LinkedTrie, Span, Values
from ngramlab.lm.trie.lookup import FIRST_UNIGRAM, Nodes
from ngramlab.runtime.compiled import kernel, prefetch
from ngramlab.text.tokens.vocabulary import END, START

#: Tells which of some nodes stay.
Keep = Callable[[slice], NDArray[np.bool_]]

_TINY = 1e-30


def losses(model: LinkedTrie, span: Span, frequency: Any, p: Values, lower: Values) -> Values:
    """Return Stolcke's relative entropy, in nats, of dropping each n-gram hw of a span alone.

    D = f(h) [p(w | h) log(p(w | h) / (a' p(w | h'))) + l(h) log(a / a')], where f is the `frequency` of the span's
    contexts, l is the mass that h leaves to unstored tokens, and a and a' are its back-off with and without hw.
    """
    out = np.empty(len(p), np.float32)
    _losses(model.children[span.contexts.start : span.contexts.stop + 1], frequency, p, lower, out)
    return out


def stolcke_losses(model: LinkedTrie, lower: Values) -> Values:
    """Return every node's loss, with a context's frequency from the chain rule, as in SRILM."""
    loss, chained = model.zeros(np.float32), model.zeros(np.float64, max(model.order - 1, 1))
    chained[model.nodes(1)] = model.linear(model.value[model.nodes(1)])
    chained[FIRST_UNIGRAM + START] = chained[FIRST_UNIGRAM + END]

    def work(span: Span) -> None:
        p = model.linear(model.value[span.grams])
        loss[span.grams] = losses(model, span, chained[span.contexts], p, lower[span.grams])
        if span.n < model.order:
            chained[span.grams] = p * model.spread(span, chained)

    for n in range(2, model.order + 1):
        model.run(n, work)
    return loss


class Ranking:
    """The n-grams in order of worth. It takes over an array of their losses, none of them negative."""

    def __init__(self, model: LinkedTrie, loss: Values) -> None:
        self._model, self._worth = model, loss

        def work(span: Span) -> None:
            _pass_down(model.children, model.shorter, loss, span.contexts.start, span.contexts.stop)

        for n in range(model.order, 2, -1):
            model.run(n, work, threaded=False)
        loss[model.nodes(1)] = np.inf

    def at_least(self, worth: float) -> Keep:
        """Keep what is worth that much."""
        return lambda nodes: self._worth[nodes] >= min(worth, 1e38)

    def best(self, count: int) -> Keep:
        """Keep exactly `count` n-grams, no fewer than the unigrams. Of equal ones, the first in the trie stay.

        Floats that are not negative sort as their bits do, so two tallies of 16 bits find the last one to stay.
        """
        bits, last = self._worth.view(np.int32), 0
        for shift in (16, 0):
            tally = np.zeros(1 << 16, np.int64)
            for nodes in self._slices():
                _tally(bits[nodes], last, shift, tally)
            from_top = np.cumsum(tally[::-1])
            place = int(np.searchsorted(from_top, count))
            count -= int(from_top[place] - tally[-1 - place])
            last = last << 16 | len(tally) - 1 - place
        for nodes in self._slices():
            if len(ties := np.flatnonzero(bits[nodes] == last)) >= count:
                break
            count -= len(ties)
        stop = nodes.start + int(ties[count - 1]) + 1

        def keep(nodes: slice) -> NDArray[np.bool_]:
            cut = min(max(stop, nodes.start), nodes.stop)
            return np.concatenate((bits[nodes.start : cut] >= last, bits[cut : nodes.stop] > last))

        return keep

    def _slices(self) -> Iterator[slice]:
        for n in range(1, self._model.order + 1):
            nodes = self._model.nodes(n)
            for start in range(nodes.start, nodes.stop, 16 * SPAN_NODES):
                yield slice(start, min(start + 16 * SPAN_NODES, nodes.stop))
                self._model.release()


@kernel
def _losses(children: Nodes, frequency: Any, p: Values, lower: Values, out: Values) -> None:
    for h in range(len(frequency)):
        first, stop = children[h] - children[0], children[h + 1] - children[0]
        left = free = 1.0
        for k in range(first, stop):
            left, free = left - p[k], free - lower[k]
        left, free = max(left, 1e-9), max(free, 1e-9)
        for k in range(first, stop):
            own, below = max(p[k], _TINY), max(lower[k], _TINY)
            backoff = (left + own) / (free + below)
            loss = frequency[h] * (own * math.log(own / (backoff * below)) + left * math.log(left / (free * backoff)))
            out[k] = min(loss, 1e37) if loss > 0 else 0.0


@kernel
def _pass_down(children: Nodes, shorter: Nodes, worth: Values, first: int, stop: int) -> None:
    for h in range(first, stop):
        for hw in range(children[h], children[h + 1]):
            prefetch(worth, shorter[min(hw + 16, len(shorter) - 1)])
            worth[h] = max(worth[h], worth[hw])
            worth[shorter[hw]] = max(worth[shorter[hw]], worth[hw])


@kernel
def _tally(bits: Any, prefix: int, shift: int, tally: Any) -> None:
    for k in range(len(bits)):
        tally[bits[k] >> shift & 0xFFFF] += np.int64(bits[k]) >> shift + 16 == prefix
