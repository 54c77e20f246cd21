"""A smoother as a small table, with a row for each code: (numerator, back-off, scale).

The weight of an n-gram hw is the numerator of hw times the scale of h, so one kernel serves every smoother. In
back-off form the figures are log10 values, which add. A model of probabilities stores such rows itself, one for each
n-gram and with no scale.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ngramlab.lm.trie.branches import Counts, adjusted
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.smoothing import Rule, Smoother
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.store.mapped import Bytes, MappedArray
from ngramlab.store.schema import PAGE_DATA, STRIDE

Values = NDArray[np.float32]

_ROW_BYTES = 12
_ROWS_A_PAGE = STRIDE // _ROW_BYTES


class Weights:
    """The rows of a model at one order. Those of counts are worked out a page at a time, as they are needed.

    With `smoother` None, counts give relative frequencies in the longest stored context: the Markov chain.
    """

    def __init__(self, stored: StoredModel, order: int, smoother: Smoother | None) -> None:
        self._stored, self._order = stored, order
        smoother = smoother if stored.counted else None
        #: If not, the rows are log10 values in back-off form.
        self.interpolates = stored.counted and (smoother is None or smoother.interpolates)
        #: The probability in which interpolation ends.
        self.uniform = 1 / (stored.sizes[1] - 1) if smoother and smoother.ends_in_uniform else 0.0
        #: If so, a context's row has log10 of its left-over mass, which `Trie.finish_backoffs` finishes.
        self.is_katz = smoother is not None and smoother.normalises_backoffs
        #: What stupid back-off adds for each context that it leaves, and otherwise 0.
        self.penalty = smoother.log10_penalty if smoother else 0.0
        orders = range(1, order + 1) if stored.counted else ()
        with stored.store.verifying():
            size = stored.sizes[1]
            self._rules = {n: smoother.rule(stored.header, n, order, size) if smoother else Rule() for n in orders}

    def rows(self, n: int) -> tuple[MappedArray, int]:
        """Return the rows of one order, and the size of each in bytes."""
        if not self._stored.counted:
            return self._stored.mapped("log10", n), 8 if n < self._stored.order else 4
        return MappedArray(self._stored.code_count(n) * _ROW_BYTES, partial(self._page, n)), _ROW_BYTES

    def _page(self, n: int, page: int) -> Bytes:
        """Compute one page of rows from the stored statistics."""
        data = np.zeros(PAGE_DATA, np.uint8)
        codes = range(page * _ROWS_A_PAGE, min((page + 1) * _ROWS_A_PAGE, self._stored.code_count(n)))
        rows = data[: len(codes) * _ROW_BYTES].view(np.float32).reshape(-1, 3)
        with np.errstate(all="ignore"):
            if n > 0:
                rows[:, 0] = self._numerators(n, codes)
            if n < self._order:
                rows[:, 1], rows[:, 2] = self._backoffs_and_scales(n, codes)
        return data

    def _numerators(self, n: int, codes: range) -> Floats:
        """Return a - D[a] for each code. In back-off form return its log10, or NaN where it is not above 0."""
        rule = self._rules[n]
        a = self._stored.statistic(n, "count", codes)
        if rule.source == "adjusted":
            a = adjusted(a, self._stored.statistic(n, "continuation", codes))
        elif rule.source == "initial":
            a = a * (self._stored.statistic(n, "continuation", codes) == 0)
        numerator = a - rule.discount(a)
        if self.interpolates:
            return numerator
        if n == 1:
            numerator[a == 0] = self._unseen_numerator()
        return np.log10(np.where(numerator > 0, numerator, math.nan))

    def _unseen_numerator(self) -> float:
        """Return the numerator of a token that was never seen, which back-off form must give a unigram of its own."""
        root = range(1)
        (backoff,), (scale,) = self._linear_backoffs_and_scales(0, root)
        if self.is_katz:  # The unseen tokens share what is left over.
            return float(backoff / scale / max(self._unseen(0, root)[0], 1))
        (total,) = self._stored.statistic(0, "count_sum", root)
        return float(10**self.penalty / max(total, 1) / scale)

    def _backoffs_and_scales(self, n: int, codes: range) -> tuple[Floats, Floats]:
        """Return each code's back-off and scale as the rows hold them: linear, or log10 in back-off form."""
        backoff, scale = self._linear_backoffs_and_scales(n, codes)
        if self.interpolates:
            return backoff, scale
        if self.is_katz:  # A context that has seen every token has no unseen ones to leave mass for.
            scale = scale / np.where(self._unseen(n, codes), 1, 1 - backoff)
        log10_backoff = np.log10(backoff) if self.is_katz else np.full(len(codes), self.penalty)
        return log10_backoff * (n > 0), np.log10(scale)

    def _linear_backoffs_and_scales(self, n: int, codes: range) -> tuple[Floats, Floats]:
        """Return the back-offs and scales of contexts of order n, from the stored totals over their children."""
        rule = self._rules[n + 1]

        def column(name: str) -> Counts:
            return self._stored.statistic(n, name, codes)

        types = column(f"{rule.source}_types")
        # The sum of D[a] over the children: give each the last discount, then correct those with small counts.
        discounts: Any = types * rule.discounts[-1]
        for count, discount in enumerate(rule.discounts[1:-1], 1):
            discounts = discounts + column(f"{rule.source}_{count}") * (discount - rule.discounts[-1])
        lost = column("lost_adjusted" if rule.source == "adjusted" else "lost_count")
        return rule.backoffs_and_scales(column(f"{rule.source}_sum"), discounts, types, lost, reserve=self.is_katz)

    def _unseen(self, n: int, codes: range) -> NDArray[np.int64]:
        """Return how many tokens each context has never been followed by."""
        return self._stored.sizes[1] - 1 - self._stored.statistic(n, "count_types", codes)
