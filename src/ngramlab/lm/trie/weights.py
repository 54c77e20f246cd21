"""The weights and back-offs of any range of a stored model's contexts, at one order and with one smoother."""

import math

import numpy as np
from numpy.typing import NDArray

from ngramlab.lm.count.branches import Counts, adjusted, sum_children
from ngramlab.lm.trie.smoothing import Rule, Smoother, apply_rule
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.text.tokens.vocabulary import START

Values = NDArray[np.float32]


class Weights:
    """Derives them from counts, or reads them if the model stores probabilities.

    With `smoother` None, counts give relative frequencies in the longest stored context: the Markov chain.
    """

    def __init__(self, stored: StoredModel, order: int, smoother: Smoother | None) -> None:
        self.stored, self.order = stored, order
        self.counted = stored.has("count", 1)
        #: If not, the values are log10 and in back-off form.
        self.interpolates = self.counted and (smoother is None or smoother.interpolates)
        name = smoother.name if smoother and self.counted else ""
        #: The probability in which interpolation ends, and NaN in back-off form.
        self.uniform = (0.0 if name in ("", "mle") else 1 / (stored.sizes[1] - 1)) if self.interpolates else math.nan
        self.katz = name == "katz"
        #: What stupid back-off adds for each context that it leaves, and otherwise 0.
        self.penalty = math.log10(smoother.parameter or 0.4) if smoother and name == "stupid-backoff" else 0.0
        with stored.store.verifying():
            orders, size = range(1, order + 1) if self.counted else (), stored.sizes[1]
            self._rules = [smoother.rule(stored.header, n, order, size) if smoother else Rule() for n in orders]
            if not np.array_equal(stored.tokens(1, 0, size), np.arange(size)):
                raise ValueError("its unigrams are not its vocabulary")
            if stored.children(0, 0, 1).tolist() != [0, size]:
                raise ValueError("it lacks unigrams")

    def fill(self, n: int, start: int, offsets: Counts, weight: Values, backoff: Values) -> None:
        """Fill in the back-offs of order-n contexts from `start` on, and the weights of their children at `offsets`.

        Above the root, Katz's back-offs are left as each context's left-over mass, for `Trie.normalise` to finish.
        """
        stored, stop, first, last = self.stored, start + len(backoff), int(offsets[0]), int(offsets[-1])
        if not self.counted:
            weight[:] = stored.read("log10_prob", n + 1, first, last, np.float32)
            backoff[:] = stored.read("log10_backoff", n, start, stop, np.float32) if n else 0
            return
        rule = self._rules[n]
        column = "lost_adjusted" if rule.source == "adjusted" else "lost_count"
        lost = stored.read(column, n, start, stop) if stored.has(column, n) else np.empty(0, np.int64)
        a = self._counts(rule.source, n + 1, first, last)
        apply_rule(rule, offsets, a, lost, weight, backoff, self.katz)
        if not self.interpolates:
            with np.errstate(all="ignore"):
                self._to_backoff_form(n, offsets, a, weight, backoff)

    def _counts(self, source: str, n: int, start: int, stop: int) -> Counts:
        read = self.stored.read
        a = read("count" if source == "count" else "continuation", n, start, stop)
        if source == "initial":
            a = read("count", n, start, stop) * (a == 0)
        elif source == "adjusted" and not a.all():
            a = adjusted(read("count", n, start, stop), a)
        if n == 1:
            a[START] = 0
        return a

    def _to_backoff_form(self, n: int, offsets: Counts, a: Counts, weight: Values, backoff: Values) -> None:
        if self.katz:
            unseen = self.stored.sizes[1] - 1 - sum_children(a > 0, offsets - offsets[0])
            if not unseen.all():  # A context that has seen every token has nobody to leave its mass to.
                weight /= np.repeat(np.where(unseen, 1, 1 - backoff), np.diff(offsets))
            if n == 0:
                weight[a == 0] = backoff[0] / max(unseen[0], 1)
        elif n == 0:
            weight[a == 0] = 10**self.penalty / max(int(a.sum()), 1)
        weight[weight == 0] = math.nan
        np.log10(weight, out=weight)
        if n == 0 or not self.katz:
            backoff[:] = self.penalty if n else 0
