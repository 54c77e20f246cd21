"""Packing the n-grams of one order into the arrays that `groups` describes."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.lm.trie.branches import Counts
from ngramlab.lm.trie.groups import ARRAYS, BASE_BYTES, FENCE_TIERS, GROUP, LOW_BYTES, POSITION_BYTES
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.compiled.addresses import bit_length
from ngramlab.store.mapped import Bytes
from ngramlab.store.packed import pack_bits
from ngramlab.store.schema import OVERLAP
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.spans import Ids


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
        """Add n-grams. `fanout` is each one's number of children. `code` or `fanout` is None if they have none."""
        self.size += len(token)
        given = (np.zeros(len(token), np.int32) if column is None else column for column in (token, code, fanout))
        columns = [np.concatenate(pair, dtype=np.int32) for pair in zip(self._waiting, given, strict=True)]
        whole = len(columns[0]) // GROUP * GROUP
        self._write(*(column[:whole] for column in columns))
        self._waiting = tuple(column[whole:].copy() for column in columns)  # type: ignore[assignment]

    def close(self) -> None:
        """Write the last group, padded with zeros, and then the coarser tiers of fences."""
        self._write(*(np.pad(column, (0, -len(column) % GROUP)) for column in self._waiting))
        tier = np.concatenate(self._second_tier)
        for _ in range(1, FENCE_TIERS):
            self._writer.append_mapped(self._fences, tier)
            tier = tier[::GROUP]

    def _write(self, token: Ids, code: Ids, fanout: Ids) -> None:
        """Store whole groups, their directory entries and their finest fences. Keep the next tier for `close`."""
        directory = np.empty(len(token) // GROUP, np.int64)
        out = np.empty(len(directory) * OVERLAP + 8, np.uint8)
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
    """Pack whole groups into `out`, and write their entries in `directory`. `child` is the first child's place.

    Return the number of bytes used, and the place of the first child of the group that comes next.
    """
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
