"""Plain decimal numbers from bytes, several times as fast as `float` or `numpy.loadtxt` and equal to the last bit.

It takes up to 17 digits, times a power of ten from -22 to 22. Anything else gives NaN, for the caller to read slowly.
"""

import numpy as np

from ngramlab.estimators.checks import Array
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel

_SPACE, _PLUS, _MINUS, _ZERO, _E = b" +-0e"
#: Every power of ten that a float holds exactly.
_POWERS = np.array([float(10**k) for k in range(23)])


@borrowing_kernel
def parse_numbers(data: Array, starts: Array, mark: int, values: Array) -> None:
    """Set values[j, i] from cell j of row i. Cells begin at `starts` and end in a zero byte. `mark` is the point."""
    width, rows = values.shape
    for i in range(rows):
        for j in range(width):
            values[j, i] = _number(data, starts[i * width + j], mark)


@borrowing_kernel
def _number(data: Array, p: int, mark: int) -> float:
    """Return what `float` would make of the cell at `p`, or NaN."""
    while data[p] == _SPACE:
        p += 1
    sign, first = _sign(data, p)
    p, digits = _digits(data, first, 0)
    count, exponent = p - first, 0
    if data[p] == mark:
        first = p + 1
        p, digits = _digits(data, first, digits)
        count, exponent = count + p - first, first - p
    if data[p] | 0x20 == _E:
        direction, first = _sign(data, p + 1)
        p, power = _digits(data, first, 0)
        count, exponent = count if 0 < p - first < 4 else 0, exponent + direction * power
    while data[p] == _SPACE:
        p += 1
    if data[p] != 0 or count == 0 or digits >= 10**17 or abs(exponent) >= len(_POWERS):
        return np.nan
    if digits < 2**53:  # Both operands are exact, so the one rounding is right.
        return sign * (digits * _POWERS[exponent] if exponent > 0 else digits / _POWERS[-exponent])
    return np.nan if exponent > 0 else sign * _long_quotient(digits, _POWERS[-exponent])


@borrowing_kernel
def _sign(data: Array, p: int) -> tuple[int, int]:
    is_minus = data[p] == _MINUS
    return 1 - 2 * is_minus, p + (is_minus | (data[p] == _PLUS))


@borrowing_kernel
def _digits(data: Array, p: int, value: int) -> tuple[int, int]:
    """Append the digits at `p` to `value`, which stays at 10^17 or more once it is too long."""
    while _ZERO <= data[np.uint64(p)] < _ZERO + 10:
        p, value = p + 1, 10 * min(value, 10**17) + data[np.uint64(p)] - _ZERO
    return p, value


@inline_kernel
def _long_quotient(digits: int, power: float) -> float:
    """Round digits / power rightly, by correcting a first quotient q with its exact remainder. A near tie gives NaN.

    The product q · power is exact as a sum of the products of their halves (Dekker, 1971).
    """
    rounded = float(digits)
    q = rounded / power
    (a, b), (c, d), product = _halves(q), _halves(power), q * power
    lost = a * c - product + a * d + b * c + b * d
    correction = (rounded - product - lost + (digits - np.int64(rounded))) / power
    value = q + correction * (1 - 1e-9)
    return value if value == q + correction * (1 + 1e-9) else np.nan


@inline_kernel
def _halves(x: float) -> tuple[float, float]:
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high
