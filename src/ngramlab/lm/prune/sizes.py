"""A size to prune to, and the search for the most n-grams that fit a number of bytes."""

import re
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple, TypeVar

from ngramlab.errors import UsageError
from ngramlab.runtime.memory import parse_bytes

Pruned = TypeVar("Pruned")

#: A model that fills this share of the limit ends the search.
_CLOSE_ENOUGH = 0.98
_TRIALS = 8
#: No file holds an n-gram in fewer bytes than this.
LEAST_BYTES_A_GRAM = 4
_USUAL_BYTES_A_GRAM = 30


class Unit(Enum):
    NGRAMS = "n-grams"
    MODEL_BYTES = "bytes of a model file"
    ARPA_BYTES = "bytes of an ARPA file"


class Size(NamedTuple):
    amount: int
    unit: Unit

    @classmethod
    def parse(cls, size: int | float | str) -> "Size":
        """Read 500000 (n-grams), "50MB" (of model file) or "50MB arpa"."""
        text = str(size).strip().upper().replace("_", "").replace("E+", "E")
        quantity = text.removesuffix(" ARPA")
        try:
            amount = parse_bytes(quantity)
        except UsageError:
            raise UsageError(f"{size!r} is no size. Give n-grams, such as 500000, or bytes, such as 50MB.") from None
        if quantity.endswith("B"):
            return cls(amount, Unit.MODEL_BYTES if quantity == text else Unit.ARPA_BYTES)
        if re.search("[KMGT]", quantity):
            raise UsageError(f"{quantity} could be n-grams or bytes. Write {amount} or {quantity}B.")
        return cls(amount, Unit.NGRAMS)


def largest_within(limit: int, fewest: int, most: int, make: Callable[[int], tuple[Pruned, int]]) -> Pruned:
    """Return a model of `fewest` to `most` n-grams that nearly fills `limit` bytes.

    `make(count)` gives the model of that many n-grams, and its bytes. Each trial aims a little under the limit,
    using the last trial's bytes per n-gram. After `_TRIALS` trials, the largest model that fitted is returned.
    """
    best, unigram_bytes = make(fewest)
    if unigram_bytes > limit:
        raise UsageError(
            f"The unigrams alone take {unigram_bytes:,} bytes, more than {limit:,}. "
            "Give a larger size, or train with --vocabulary-size."
        )
    best_count, best_bytes, too_many = fewest, unigram_bytes, most + 1
    aim = limit * (1 + _CLOSE_ENOUGH) / 2
    bytes_a_gram: float = _USUAL_BYTES_A_GRAM
    for _ in range(_TRIALS):
        count = min(best_count + int((aim - best_bytes) / bytes_a_gram), most)
        if count >= too_many:
            count = (best_count + too_many) // 2
        if best_bytes >= _CLOSE_ENOUGH * limit or count <= best_count:
            break
        model, size = make(count)
        bytes_a_gram = max((size - unigram_bytes) / (count - fewest), LEAST_BYTES_A_GRAM)
        if size <= limit:
            best, best_count, best_bytes = model, count, size
        else:
            too_many = count
    return best
