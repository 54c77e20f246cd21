"""A size to prune to, and the search for the most n-grams that fit a number of bytes."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ngramlab.errors import UsageError

Model = TypeVar("Model")

_CLOSE_ENOUGH = 0.98
_TRIALS = 8


class Size(NamedTuple):
    amount: int
    #: "n-grams", or the kind of file whose bytes are meant: "model" or "ARPA".
    unit: str

    @classmethod
    def parse(cls, size: int | float | str) -> "Size":
        """Read 500000 (n-grams), "50MB" (of model file) or "50MB arpa". A megabyte is 10^6 bytes, a MiB 2^20."""
        text = re.sub(r"[,_](?=\d{3})", "", str(size).strip().upper())
        found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?(?:E\+?\d\d?)?) ?([KMGT]?)(I?B)?( ARPA)?", text)
        if not found or float(found[1]) <= 0:
            raise UsageError(f"{size!r} is no size. Give n-grams, such as 500000, or bytes, such as 50MB.")
        number, prefix, in_bytes, arpa = found.groups()
        amount = round(float(number) * (1024 if in_bytes == "IB" else 1000) ** " KMGT".index(prefix or " "))
        if prefix and not in_bytes:
            raise UsageError(f"{number}{prefix} could be n-grams or bytes. Write {amount} or {number}{prefix}B.")
        return cls(amount, "n-grams" if not in_bytes else "ARPA" if arpa else "model")


def largest_within(limit: int, fewest: int, most: int, make: Callable[[int], tuple[Model, int]]) -> Model:
    """Return a model of `fewest` to `most` n-grams that nearly fills `limit`. `make` gives a model and its bytes."""
    best, smallest = make(fewest)
    if smallest > limit:
        raise UsageError(
            f"The unigrams alone take {smallest:,} bytes, more than {limit:,}. "
            "Give a larger size, or train with --vocabulary-size."
        )
    low, low_bytes, high, per_gram = fewest, smallest, most + 1, 30.0
    for _ in range(_TRIALS):
        count = min(low + int((limit * (1 + _CLOSE_ENOUGH) / 2 - low_bytes) / per_gram), most)
        count = count if count < high else (low + high) // 2
        if low_bytes >= _CLOSE_ENOUGH * limit or count <= low:
            break
        model, size = make(count)
        per_gram = max((size - smallest) / (count - fewest), 4.0)
        if size <= limit:
            best, low, low_bytes = model, count, size
        else:
            high = count
    return best
