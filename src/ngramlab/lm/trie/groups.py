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
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.lm.count.branches import Counts
from ngramlab.runtime.compiled import inline_kernel, kernel
from ngramlab.runtime.compiled.addresses import at_most, bit_length, word_at
from ngramlab.store.mapped import Bytes, address_of, bits_at
from ngramlab.store.packed import pack_bits
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.spans import Ids

ARRAYS = ("groups", "directory", "fences")
GROUP_BITS = 5
GROUP = 1 << GROUP_BITS
#: Enough for a context with 2 ** 35 children.
FENCE_TIERS = 6
#: The bytes of a directory entry, of the position in it, of a group's low bits, and of its first child's place.
ENTRY_BYTES, POSITION_BYTES, LOW_BYTES, BASE_BYTES = 8, 5, 2 * GROUP, 5
#: With columns no wider than this, a group fits the `OVERLAP` that may be read at any address.
_WIDEST_HIGH, _WIDEST_CODE, _WIDEST_OFFSET = 15, 31, 40
_LARGEST_GROUP = LOW_BYTES + 4 * (_WIDEST_HIGH + _WIDEST_CODE) + BASE_BYTES + 5 * (GROUP + 1)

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
    """The second half of `open_group`."""
    entry = word_at(address)
    position = entry & (1 << 8 * POSITION_BYTES) - 1
    return address_of(pages, level["groups"] + position), entry >> 8 * POSITION_BYTES


@inline_kernel
def high_bits_in(group: Any, widths: Any, place: Any) -> Any:
    """Return an n-gram's token less its low 16 bits, shifted down."""
    width = widths & _WIDEST_HIGH
    return bits_at(group + LOW_BYTES, (place & GROUP - 1) * width, width)


@inline_kernel
def token_in(group: Any, widths: Any, place: Any) -> Any:
    low_bits = word_at(group + 2 * (place & GROUP - 1)) & 0xFFFF
    return high_bits_in(group, widths, place) << 16 | low_bits


@inline_kernel
def code_in(group: Any, widths: Any, place: Any) -> Any:
    column = group + LOW_BYTES + 4 * (widths & _WIDEST_HIGH)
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


class GroupWriter:
    """Stores the n-grams of one order as they come, in trie order. Call `close` after the last."""

    def __init__(self, writer: Writer, prefix: str, n: int, has_children: bool) -> None:
        self._writer, self._has_children = writer, has_children
        self._groups, self._directory, self._fences = (f"{prefix}{name}.{n}" for name in ARRAYS)
        self.size = 0
        self._packed_groups = self._next_child = 0
        #: The tokens, codes and numbers of children of the n-grams that do not yet fill a group.
        self._waiting = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int32)
        self._second_tier: list[Ids] = []

    def append(self, token: Ids, code: Ids | None, fanout: Counts | None) -> None:
        """Add n-grams. Those that have no codes, or no children, may give None."""
        self.size += len(token)
        given = (np.zeros(len(token), np.int32) if column is None else column for column in (token, code, fanout))
        columns = [np.concatenate(pair, dtype=np.int32) for pair in zip(self._waiting, given, strict=True)]
        whole = len(columns[0]) // GROUP * GROUP
        self._write(*(column[:whole] for column in columns))
        self._waiting = tuple(column[whole:].copy() for column in columns)  # type: ignore[assignment]

    def close(self) -> None:
        self._write(*(np.pad(column, (0, -len(column) % GROUP)) for column in self._waiting))
        tier = np.concatenate(self._second_tier)
        for _ in range(1, FENCE_TIERS):
            self._writer.append_mapped(self._fences, tier)
            tier = tier[::GROUP]

    def _write(self, token: Ids, code: Ids, fanout: Ids) -> None:
        directory = np.empty(len(token) // GROUP, np.int64)
        out = np.empty(len(directory) * _LARGEST_GROUP + 8, np.uint8)
        size, self._next_child = _pack(token, code, fanout, self._has_children, self._next_child, out, directory)
        directory += self._writer.append_mapped(self._groups, out[:size])
        self._writer.append_mapped(self._directory, directory)
        fences = token[::GROUP]
        self._writer.append_mapped(self._fences, fences)
        self._second_tier.append(fences[-self._packed_groups % GROUP :: GROUP].copy())
        self._packed_groups += len(directory)


@kernel
def _pack(
    token: Ids, code: Ids, fanout: Ids, has_children: bool, child: int, out: Bytes, directory: NDArray[np.int64]
) -> tuple[int, int]:
    """Pack groups, whose first child has the place `child`. Return the bytes used, and the next such place."""
    high, codes, offsets = np.empty(GROUP, np.int64), np.empty(GROUP, np.int64), np.zeros(GROUP + 1, np.int64)
    base = np.empty(1, np.int64)
    size = 0
    for group in range(len(directory)):
        position, all_high, all_codes = size, 0, 0
        for k in range(GROUP):
            place = uint64(group * GROUP + k)
            out[uint64(size + 2 * k)], out[uint64(size + 2 * k + 1)] = token[place] & 0xFF, token[place] >> 8 & 0xFF
            high[k], codes[k] = token[place] >> 16, code[place]
            all_high |= high[k]
            all_codes |= codes[k]
        high_width, code_width, offset_width = bit_length(all_high), bit_length(all_codes), 0
        size = pack_bits(high, high_width, out, size + LOW_BYTES)
        size = pack_bits(codes, code_width, out, size)
        if has_children:
            for k in range(GROUP):
                offsets[k + 1] = offsets[k] + fanout[uint64(group * GROUP + k)]
            base[0], offset_width = child, bit_length(offsets[GROUP])
            size = pack_bits(base, 8 * BASE_BYTES, out, size)
            size = pack_bits(offsets, offset_width, out, size)
            child += offsets[GROUP]
        directory[group] = position | (high_width | code_width << 8 | offset_width << 16) << 8 * POSITION_BYTES
    return size, child

@inline_kernel
def group_bytes(widths: int) -> int:
    """Return about how long a group is."""
    return LOW_BYTES + BASE_BYTES + 4 * ((widths + (widths >> 8) + (widths >> 16)) & 0xFF)
