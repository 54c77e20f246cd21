"""How the n-grams of one order lie in the file: in trie order, bit-packed in groups of 32.

An n-gram's *place* is its number within its order. Its record has its last token, the *code* of its statistics, and
the places where its children begin and end in the next order. Each order has three mapped arrays:

    groups      For each group: the low 16 bits of its 32 tokens, their high bits, their codes and, below the top
                order, its first child's place and 33 offsets from that. A column takes as few bits as the group needs.
    directory   For each group, 8 bytes: its position in `groups` (5 bytes) and the widths of those three columns.
    fences      Every 32nd token, then every 1,024th and so on, as int32. They narrow a search to one group.
"""

from typing import Any

import numpy as np

from ngramlab.runtime.compiled import inline_kernel
from ngramlab.runtime.compiled.addresses import at_most, word_at
from ngramlab.store.mapped import address_of, bits_at

ARRAYS = ("groups", "directory", "fences")
GROUP_BITS = 5
GROUP = 1 << GROUP_BITS
#: Enough for a context with 2 ** 35 children.
FENCE_TIERS = 6
#: The bytes of a directory entry, of the position in it, of a group's low bits, and of its first child's place.
ENTRY_BYTES, POSITION_BYTES, LOW_BYTES, BASE_BYTES = 8, 5, 2 * GROUP, 5
#: In bits. With columns no wider than this, a group fits the `OVERLAP` that may be read at any address.
_WIDEST_HIGH, _WIDEST_CODE, _WIDEST_OFFSET = 15, 31, 40

#: What a kernel knows of one order. Its arrays are given by their positions among the trie's `Pages`.
LEVEL = np.dtype(
    [
        # How many n-grams the next order has.
        ("next_size", np.int64),
        ("groups", np.int64),
        ("directory", np.int64),
        ("fences", np.int64, FENCE_TIERS),
        # Where the rows of weights begin, and the size of each. See `weights`.
        ("weights", np.int64),
        ("row_bytes", np.int64),
    ]
)


def group_count(size: int) -> int:
    return -(-size // GROUP)


def fence_counts(size: int) -> list[int]:
    """Return how many fences each tier has, in an order of `size` n-grams."""
    return [-(-size // GROUP**tier) for tier in range(1, FENCE_TIERS + 1)]


@inline_kernel
def open_group(pages: Any, level: Any, place: Any) -> tuple[Any, Any]:
    """Return the address of the group that holds a place, and the widths of its columns, a byte each."""
    return group_of_entry(pages, level, entry_address(pages, level, place))


@inline_kernel
def entry_address(pages: Any, level: Any, place: Any) -> Any:
    """The first half of `open_group`: return the address of the group's entry in the directory."""
    return address_of(pages, level["directory"] + ENTRY_BYTES * (place >> GROUP_BITS))


@inline_kernel
def group_of_entry(pages: Any, level: Any, address: Any) -> tuple[Any, Any]:
    """The second half of `open_group`: return the group's address and widths, given the address of its entry."""
    entry = word_at(address)
    position = entry & (1 << 8 * POSITION_BYTES) - 1
    return address_of(pages, level["groups"] + position), entry >> 8 * POSITION_BYTES


@inline_kernel
def group_bytes(widths: int) -> int:
    """Return about how far into a group a search may read, eight bytes at a time."""
    return LOW_BYTES + BASE_BYTES + 8 + 4 * ((widths + (widths >> 8) + (widths >> 16)) & 0xFF)


@inline_kernel
def high_bits_in(group: Any, widths: Any, place: Any) -> Any:
    """Return `token >> 16` for the n-gram at a place in a group."""
    width = widths & _WIDEST_HIGH
    return bits_at(group + LOW_BYTES, (place & GROUP - 1) * width, width)


@inline_kernel
def token_in(group: Any, widths: Any, place: Any) -> Any:
    """Return the last token of the n-gram at a place, given what `open_group` returned for that place."""
    low_bits = word_at(group + 2 * (place & GROUP - 1)) & 0xFFFF
    return high_bits_in(group, widths, place) << 16 | low_bits


@inline_kernel
def code_in(group: Any, widths: Any, place: Any) -> Any:
    column = group + LOW_BYTES + 4 * (widths & _WIDEST_HIGH)  # 32 values of w bits take 4 w bytes.
    width = widths >> 8 & _WIDEST_CODE
    return bits_at(column, (place & GROUP - 1) * width, width)


@inline_kernel
def children_in(level: Any, group: Any, widths: Any, place: Any) -> tuple[Any, Any]:
    """Return the places where an n-gram's children begin and end. Whatever the file says, they are in range."""
    column = group + LOW_BYTES + 4 * ((widths & _WIDEST_HIGH) + (widths >> 8 & _WIDEST_CODE))
    base = bits_at(column, 0, 8 * BASE_BYTES)
    width = at_most(widths >> 16, _WIDEST_OFFSET)
    bit = (place & GROUP - 1) * width
    stop = at_most(base + bits_at(column + BASE_BYTES, bit + width, width), level["next_size"])
    return at_most(base + bits_at(column + BASE_BYTES, bit, width), stop), stop
