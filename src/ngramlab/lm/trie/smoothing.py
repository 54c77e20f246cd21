"""Smoothers. Each supplies a `Rule` for every order and a few properties, from which `weights` gives probabilities.

For a context h with counts a(hw), their sum Z (pruned ones included) and T stored children:

    weight(hw) = (a(hw) - D[a(hw)]) / (Z + per_type T + constant)        backoff(h) = 1 - sum of weight(hw)

An interpolated smoother gives p(w | h) = weight(hw) + backoff(h) p(w | h less its first token), ending in the uniform
distribution. Katz's and stupid back-off use the weight alone where hw is stored, and the lower order otherwise.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ngramlab.errors import UsageError
from ngramlab.lm.trie.branches import Counts
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.stored import Header

DEFAULT = "modified-kneser-ney"
#: Each smoother, and the open range of the parameter that it may take after a colon.
SMOOTHERS: dict[str, tuple[float, float] | None] = {
    DEFAULT: None,
    "kneser-ney": (0, 1),
    "absolute": (0, 1),
    "witten-bell": None,
    "katz": None,
    "add-k": (0, 1e12),
    "mle": None,
    "stupid-backoff": (0, 1),
}
#: Katz's smoother never discounts a count above this.
_KATZ_TRUSTED_ABOVE = 5


class Rule(NamedTuple):
    """The terms of the formula at the head of this module, for one order."""

    #: Which counts serve as a(hw): "count", "adjusted", or "initial" for only those of n-grams that begin a sentence.
    source: str = "count"
    #: D by count, from 0. The last serves all larger counts. `statistics` tells counts apart up to 5 and adjusted ones
    #: up to 2, so there can be at most 7 of these, or 4 for "adjusted".
    discounts: tuple[float, ...] = (0.0,)
    per_type: float = 0.0
    constant: float = 0.0

    def discount(self, a: Counts) -> Floats:
        """Return D[a]."""
        return np.array(self.discounts).take(a, mode="clip")

    def backoffs_and_scales(
        self, total: Any, discounted: Any, types: Any, lost: Counts | int = 0, reserve: bool = False
    ) -> tuple[Floats, Floats]:
        """Return each context's back-off, and the scale 1 / (Z + per_type T + constant) of its children's weights.

        `total` and `discounted` are the sums of a and of D[a] over the stored children, and `lost` that of a over the
        pruned ones. With `reserve`, a context that would leave nothing for unseen tokens has Z raised by one.
        """
        kept = total - discounted
        left_over = discounted + self.per_type * types + self.constant + lost
        left_over[(left_over == 0) & ((kept == 0) | reserve)] = 1
        scale = 1 / (kept + left_over)
        return left_over * scale, scale

    def apply(self, a: Counts, fanout: Counts) -> tuple[Floats, Floats]:
        """Return the weights of some contexts' children, which lie end to end, and those contexts' back-offs."""
        owners, discount = np.repeat(np.arange(len(fanout)), fanout), self.discount(a)
        total, discounted, types = (np.bincount(owners, terms, len(fanout)) for terms in (a, discount, a > 0))
        backoff, scale = self.backoffs_and_scales(total, discounted, types)
        return (a - discount) * scale[owners], backoff


@dataclass(frozen=True)
class Smoother:
    name: str = DEFAULT
    parameter: float | None = None

    @classmethod
    def parse(cls, setting: str) -> "Smoother":
        """Read a setting such as "katz" or "add-k:0.5"."""
        name, _, parameter = str(setting).lower().replace("_", "-").partition(":")
        if name not in SMOOTHERS:
            raise UsageError(f"There is no smoothing {setting!r}. Choose from {', '.join(SMOOTHERS)}.")
        if not parameter:
            return cls(name)
        if (bounds := SMOOTHERS[name]) is None:
            raise UsageError(f"{name} takes no parameter. Leave out ':{parameter}'.")
        try:
            value = float(parameter)
        except ValueError:
            value = math.nan
        if not bounds[0] < value < bounds[1]:
            raise UsageError(f"{name} cannot take {parameter!r}. Give a number between {bounds[0]} and {bounds[1]:g}.")
        return cls(name, value)

    def __str__(self) -> str:
        return self.name if self.parameter is None else f"{self.name}:{self.parameter:.15g}"

    @property
    def interpolates(self) -> bool:
        return self.name not in ("katz", "stupid-backoff")

    @property
    def ends_in_uniform(self) -> bool:
        """Whether the unigrams interpolate with the uniform distribution."""
        return self.interpolates and self.name != "mle"

    @property
    def normalises_backoffs(self) -> bool:
        """Whether a context's left-over mass goes only to the tokens that it has never seen, as in Katz's."""
        return self.name == "katz"

    @property
    def log10_penalty(self) -> float:
        """What each step to a shorter context costs, if that is fixed, as in stupid back-off. Otherwise 0."""
        return math.log10(self.parameter or 0.4) if self.name == "stupid-backoff" else 0.0

    def scores_stretches(self, header: Header) -> bool:
        """Tell whether a text is scored as a stretch from inside one long stream, with no start and no end.

        A stream has only the one start and the one end, so without smoothing all others would be impossible.
        """
        return self.name == "mle" and header.tokenizer.split == "none"

    def rule(self, header: Header, n: int, order: int, vocabulary_size: int) -> Rule:
        """Return the rule for the n-grams of order n, in a model used at `order`."""
        adjusts = n < order and self.name in (DEFAULT, "kneser-ney")
        source = "adjusted" if adjusts else "count"
        # t[r] is the number of n-grams with the count r.
        t = (header.adjusted_counts_of_counts if adjusts else header.counts_of_counts)[n - 1]
        match self.name:
            case "modified-kneser-ney":
                return Rule(source, (0.0, *modified_discounts(t)))
            case "kneser-ney" | "absolute":
                return Rule(source, (0.0, self.parameter or (t[1] / (t[1] + 2 * t[2]) if t[1] and t[2] else 0.5)))
            case "witten-bell":
                return Rule(per_type=1.0)
            case "katz":
                return Rule(discounts=good_turing_discounts(t))
            case "add-k" | "mle":  # No interpolation: lower orders get no weight.
                k = 0.0 if self.name == "mle" else self.parameter or 1.0
                is_raw = n == order or self.scores_stretches(header)
                return Rule("count" if is_raw else "initial", constant=k * (vocabulary_size - 1))
            case "stupid-backoff":
                return Rule()
        raise NotImplementedError(f"The smoother {self.name} has no rule.")


def modified_discounts(t: list[int]) -> tuple[float, ...]:
    """Return D_k = k - (k + 1) Y t_(k+1) / t_k for k = 1, 2, 3, where Y = t_1 / (t_1 + 2 t_2).

    t_k is the number of n-grams with the count k. If a discount is undefined or out of range, return 0.5, 1 and 1.5.
    """
    if t[1] and t[2] and t[3]:
        y = t[1] / (t[1] + 2 * t[2])
        discounts = tuple(k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3))
        if all(0 < discount <= k for k, discount in enumerate(discounts, 1)):
            return discounts
    return 0.5, 1.0, 1.5


def good_turing_discounts(t: list[int]) -> tuple[float, ...]:
    """Return Katz's D_r = r (1 - d_r), where d_r = (r* / r - A) / (1 - A) and r* = (r + 1) t_(r+1) / t_r.

    A = (k + 1) t_(k+1) / t_1, and counts above k lose nothing. k is the largest up to 5 that gives valid discounts;
    if none does, a count of 1 loses a half.
    """
    for k in range(_KATZ_TRUSTED_ABOVE, 1, -1):
        if all(t[1 : k + 1]) and (common := (k + 1) * t[k + 1] / t[1]) < 1:
            kept = [((r + 1) * t[r + 1] / (r * t[r]) - common) / (1 - common) for r in range(1, k + 1)]
            if all(0 < d <= 1 for d in kept):
                return 0.0, *(r * (1 - d) for r, d in enumerate(kept, 1)), 0.0
    return 0.0, 0.5, 0.0
