"""Choosing the n-grams that stay, by how much the model would lose without each.

A kept n-gram keeps its context and its suffix, as decoders expect, so both are ranked at least as high as it is.
Unigrams always stay.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ngramlab.lm.linked import BAND_NODES, FIRST_UNIGRAM, Band, Keep, LinkedTrie, NodeNumbers
from ngramlab.lm.trie.weights import Values
from ngramlab.runtime.compiled import kernel, prefetch
from ngramlab.runtime.selection import smallest
from ngramlab.text.tokens.vocabulary import END, START

_TINY = 1e-30
_MAX_LOSS, _ABOVE_ANY_LOSS = 1e37, 1e38


def losses(model: LinkedTrie, band: Band, frequency: NDArray[np.floating], p: Values, lower: Values) -> Values:
    """Return Stolcke's relative entropy, in nats, of dropping each n-gram hw of a band alone.

    D = f(h) [p(w | h) log(p(w | h) / (a' p(w | h'))) + l(h) log(a / a')], where f is the `frequency` of the band's
    contexts, l is the mass that h leaves to unstored tokens, and a and a' are its back-off with and without hw.
    """
    out = np.empty(len(p), np.float32)
    _losses(model.children[band.contexts.start : band.contexts.stop + 1], frequency, p, lower, out)
    return out


def stolcke_losses(model: LinkedTrie, lower: Values) -> Values:
    """Return every node's loss, with a context's frequency from the chain rule, as in SRILM."""
    loss, chained = model.zeros(np.float32), model.zeros(np.float64, max(model.order - 1, 1))
    chained[model.nodes(1)] = model.linear(model.value[model.nodes(1)])
    chained[FIRST_UNIGRAM + START] = chained[FIRST_UNIGRAM + END]

    def work(band: Band) -> None:
        p = model.linear(model.value[band.grams])
        loss[band.grams] = losses(model, band, chained[band.contexts], p, lower[band.grams])
        if band.n < model.order:
            chained[band.grams] = p * model.spread(band, chained)

    for n in range(2, model.order + 1):
        model.run(n, work)
    return loss


class Ranking:
    """The n-grams in order of worth: an n-gram's own loss, or that of a longer one which needs it, if that is more.

    The array `loss` is overwritten with the worths.
    """

    def __init__(self, model: LinkedTrie, loss: Values) -> None:
        self._model, self._worth = model, loss

        def work(band: Band) -> None:
            _pass_down(model.children, model.shorter, loss, band.contexts.start, band.contexts.stop)

        for n in range(model.order, 2, -1):
            model.run(n, work, threaded=False)  # Bands share suffixes.
        loss[model.nodes(1)] = np.inf

    def at_least(self, worth: float) -> Keep:
        """Keep the n-grams of at least this worth, in nats. Unigrams stay however high it is."""
        return lambda nodes: self._worth[nodes] >= min(worth, _ABOVE_ANY_LOSS)

    def best(self, count: int) -> Keep:
        """Keep exactly `count` n-grams, which must be enough for the unigrams. Ties go to the first in the trie."""
        cutoff = smallest(lambda: (-self._worth[nodes] for nodes in self._slices()), count)
        least_worth = -cutoff.value
        last_tie = self._nth_with(least_worth, cutoff.ties)

        def keep(nodes: slice) -> NDArray[np.bool_]:
            worth = self._worth[nodes]
            kept = worth > least_worth
            early = slice(0, max(last_tie + 1 - nodes.start, 0))
            kept[early] = worth[early] >= least_worth
            return kept

        return keep

    def _nth_with(self, worth: float, n: int) -> int:
        """Return the n-th node, counting from 1, among those with exactly this worth."""
        for nodes in self._slices():
            ties = np.flatnonzero(self._worth[nodes] == worth)
            if n <= len(ties):
                break
            n -= len(ties)
        return nodes.start + int(ties[n - 1])

    def _slices(self) -> Iterator[slice]:
        """Yield all the nodes, so few at a time that arrays on disk need not come into memory."""
        step = 4 * BAND_NODES
        for n in range(1, self._model.order + 1):
            nodes = self._model.nodes(n)
            for start in range(nodes.start, nodes.stop, step):
                yield slice(start, min(start + step, nodes.stop))
                self._model.release()


@kernel
def _losses(children: NodeNumbers, frequency: NDArray[np.floating], p: Values, lower: Values, out: Values) -> None:
    """Fill `out` as `losses` says. A loss is clipped to the range from 0 to `_MAX_LOSS`."""
    for h in range(len(frequency)):
        first, stop = children[h] - children[0], children[h + 1] - children[0]
        # What the stored tokens leave to the others, after h and after h'. Their ratio is the back-off.
        left = lower_left = 1.0
        for k in range(first, stop):
            left -= p[k]
            lower_left -= lower[k]
        left, lower_left = max(left, 1e-9), max(lower_left, 1e-9)
        for k in range(first, stop):
            own, below = max(p[k], _TINY), max(lower[k], _TINY)
            new_backoff = (left + own) / (lower_left + below)
            on_own_token = own * math.log(own / (new_backoff * below))
            on_unstored_tokens = left * math.log(left / (lower_left * new_backoff))
            loss = frequency[h] * (on_own_token + on_unstored_tokens)
            out[k] = min(loss, _MAX_LOSS) if loss > 0 else 0.0


@kernel
def _pass_down(children: NodeNumbers, shorter: NodeNumbers, worth: Values, first: int, stop: int) -> None:
    """Make the context and the suffix of each of these contexts' children worth at least as much as that child."""
    for h in range(first, stop):
        for hw in range(children[h], children[h + 1]):
            prefetch(worth, shorter[min(hw + 16, len(shorter) - 1)])
            worth[h] = max(worth[h], worth[hw])
            worth[shorter[hw]] = max(worth[shorter[hw]], worth[hw])
