"""Reading memory by address, and counting bits: steps that work in compiled and in uncompiled kernels alike.

Each is written here in plain Python, which defines it, and in `address_instructions` as machine code. An address is
an integer, and nothing checks it: get it from `store.mapped.address_of`. Numbers in memory are little-endian.
Uncompiled, the steps that read one number also take an array of addresses, so straight-line code serves whole arrays.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from ngramlab.runtime.compiled import Instruction

#: How many neighbouring numbers one comparison covers.
COMPARED = 32


def _instruction(plain: Callable[..., Any]) -> Any:
    return Instruction("address_instructions", plain.__name__, plain)


@_instruction
def word_at(address: Any) -> Any:
    """Return the int64 that begins at an address."""
    if isinstance(address, np.ndarray):
        return _gather(address, "<i8")
    return ctypes.c_int64.from_address(int(address)).value


@_instruction
def float_at(address: Any) -> Any:
    """Return the float32 that begins at an address."""
    if isinstance(address, np.ndarray):
        return _gather(address, "<f4")
    return np.float32(ctypes.c_float.from_address(int(address)).value)


@_instruction
def prefetch_at(address: Any) -> None:
    """Start to fetch a cache line. Any address is safe."""


@_instruction
def equal_bits_at(address: int, value: int) -> int:
    """Return a bit for each of `COMPARED` uint16 numbers, which is set if it equals the low 16 bits of `value`."""
    return _as_bits(_numbers_at(address, "<u2") == value & 0xFFFF)


@_instruction
def above_bits_at(address: int, value: int) -> int:
    """Return a bit for each of `COMPARED` int32 numbers, which is set if it is above `value`."""
    return _as_bits(_numbers_at(address, "<i4") > value)


@_instruction
def lowest_bit(number: int) -> int:
    """Return the place of the lowest bit that is set, or 64 if none is."""
    return (int(number) & -int(number)).bit_length() - 1 if number else 64


@_instruction
def bit_length(number: int) -> int:
    """Return how many bits a number needs. It must not be negative."""
    return int(number).bit_length()


@_instruction
def at_most(number: Any, limit: int) -> Any:
    """Return the number if it lies from 0 to `limit`, and otherwise `limit`."""
    if isinstance(number, np.ndarray):
        return np.where((number >= 0) & (number <= limit), number, limit)
    return number if 0 <= number <= limit else limit


@_instruction
def either(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Return one of two numbers, as `np.where` does. Compiled, it never branches, and so cannot mispredict."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


@_instruction
def all_at_once(start: int, stop: int) -> Any:
    """Stand for `range` in a loop of straight-line code. Uncompiled, one turn takes all the numbers, as an array."""
    return [np.arange(start, stop)]


def _numbers_at(address: int, dtype: str) -> Any:
    return np.frombuffer(ctypes.string_at(int(address), COMPARED * np.dtype(dtype).itemsize), dtype)


def _as_bits(flags: Any) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _gather(addresses: Any, dtype: str) -> Any:
    """Read at many addresses, through a view in which a number begins at every byte. No other byte is read."""
    if not addresses.size:
        return np.empty(addresses.shape, dtype)
    lowest = int(addresses.min())
    count = int(addresses.max()) - lowest + 1
    memory: Any = (ctypes.c_char * (1 << 60)).from_address(lowest)  # One length, as ctypes keeps a type for each.
    return np.ndarray((count,), dtype, memory, strides=(1,))[addresses - lowest]
