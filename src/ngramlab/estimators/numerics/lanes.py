"""Short vectors for kernels: a few neighbouring floats, held in registers and worked on by one instruction.

A sparse row times a matrix is bound by memory: each entry fetches a cache line. Sixteen lanes use all of that line,
so sixteen classes or directions cost about as much as one.
A `width` is a tuple of that length, which makes it known at compile time. Positions are flat and unchecked.
"""

import math
from typing import Any

import numpy as np

from ngramlab.runtime.compiled import instruction

Width = tuple[int, ...]
NARROW, WIDE = (0,) * 4, (0,) * 16


def _plain_store(array: Any, position: int, lanes: Any) -> None:
    array.reshape(-1)[position : position + len(lanes)] = lanes


# Beside each instruction stands what it does in an uncompiled kernel.
zeros = instruction("zeros", lambda array, width: np.zeros(len(width), array.dtype))
load = instruction("load", lambda array, position, width: array.reshape(-1)[position : position + len(width)].copy())
store = instruction("store", _plain_store)
#: Each takes a number or lanes, and then lanes.
plus, times, least = instruction("plus", np.add), instruction("times", np.multiply), instruction("least", np.minimum)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Any:
    """Return zeros that start on a cache line, so that no row of sixteen floats straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)
