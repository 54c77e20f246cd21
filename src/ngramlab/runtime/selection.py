"""Selecting the k smallest of more numbers than fit in memory.

This is radix selection. Each number becomes an unsigned integer that sorts as it does, and each pass over the numbers
makes a histogram that settles sixteen more bits of the k-th smallest.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_DIGIT_BITS = 16
_DIGITS = 1 << _DIGIT_BITS


class Cutoff(NamedTuple):
    """The k smallest numbers are all those below `value`, and the first `ties` of those that equal it."""

    value: float
    ties: int


def smallest(batches: Callable[[], Iterable[NDArray[np.floating]]], k: int) -> Cutoff:
    """Return the cutoff of the k smallest numbers. There must be at least k, and NaN counts as the largest.

    Each call of `batches` starts a pass over the same numbers: two passes for float32, and four for float64.
    """
    if k == 0:
        return Cutoff(-np.inf, 0)
    dtype = next(iter(batches())).dtype
    settled = 0
    for shift in reversed(range(0, 8 * dtype.itemsize, _DIGIT_BITS)):
        histogram = np.zeros(_DIGITS, np.int64)
        for numbers in batches():
            leading = _sort_keys(numbers) >> shift
            digits = leading[leading >> _DIGIT_BITS == settled] % _DIGITS
            histogram += np.bincount(digits.astype(np.intp), minlength=_DIGITS)
        digit = int(np.searchsorted(np.cumsum(histogram), k))
        k -= int(histogram[:digit].sum())
        settled = settled << _DIGIT_BITS | digit
    return Cutoff(_number_of(settled, dtype), k)


def _sort_keys(numbers: NDArray[np.floating]) -> NDArray[np.unsignedinteger]:
    """Return unsigned integers that sort as the floats do.

    A float's magnitude sorts as its bits do. It is added to the middle of the range or, if negative, taken from it.
    """
    bits = np.abs(numbers).view(f"u{numbers.itemsize}")
    sign_bit = 1 << (8 * numbers.itemsize - 1)
    return np.where(numbers < 0, sign_bit - bits, sign_bit + bits)


def _number_of(key: int, dtype: np.dtype[np.floating]) -> float:
    """Undo `_sort_keys`."""
    bits = key - (1 << (8 * dtype.itemsize - 1))
    magnitude = float(np.array(abs(bits), f"u{dtype.itemsize}").view(dtype))
    return -magnitude if bits < 0 else magnitude
