"""A tuned model's parts as hash tables, for long jobs: one cache line an n-gram, where a trie reads four or more.

A bucket is 16 int32 places: three tags, then their weights, back-offs, numbers of children and first children. The
last level of a part has eight tags and their weights. A node is the place of its tag, and node 0 is `NONE`.
Unigrams lie in order.

The n-gram hw belongs at x = first child of h + hash(w) × number of children of h, with the hash in [0, 1). So the table
keeps the file's order but for a shuffle within each family, and is filled in one pass with no trie in memory.
x names h, so a tag of w and the low bits of x is exact among the buckets within `reach`. An n-gram that passes a full
bucket sets the sign of one of its last eight places, and a search goes on only past the sign that its own tag picks.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import int32, uint32, uint64

from ngramlab.estimators.numerics.lanes import aligned_zeros
from ngramlab.lm.trie.lookup import NONE, Nodes, equal_bits, lowest_bit
from ngramlab.lm.trie.weights import Values
from ngramlab.lm.tune.experts import Part
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, kernel, prefetch
from ngramlab.runtime.threads import thread_map
from ngramlab.store.schema import BLOCK
from ngramlab.text.tokens.spans import Ids

_LINE, _INNER, _LAST = 16, 3, 8
#: From an inner node, where its fields lie. Any node's weight lies one width on.
_BACKOFF, _TYPES, _FIRST = 2 * _INNER, 3 * _INNER, 4 * _INNER
_SIGN, _MAGNITUDE = -(1 << 31), (1 << 31) - 1
_LOAD = 0.75
_MAX_REACH = 1 << 10
_GRAMS_A_READ = 1 << 16
#: With fewer ids than this, one level's work is too short to hide the wait for the next.
_FEW = 64
WORK_ROWS = 4


class _Level(NamedTuple):
    """Where the n-grams of one order of one part lie."""

    n: int
    part: int
    class_map: int
    #: How many places it lies after the level before.
    gap: int
    #: Its row among the experts, or -1.
    expert: int
    #: The node of the part's empty context.
    root: int
    start: int
    #: Buckets for each unit of x, times 2 ** 32.
    scale: int
    #: The tags in a bucket.
    width: int
    token_bits: int
    reach: int


class Index(NamedTuple):
    table: Ids
    #: A `_Level` a row, the lowest orders first.
    levels: Any


def index_bytes(parts: Sequence[Part]) -> int:
    """Return the memory that an index takes."""
    return 4 * _layout(parts)[1]


def build_index(parts: Sequence[Part]) -> Index | None:
    """Return the index, or None if the parts are too large for its 31-bit offsets and tags."""
    levels, length = _layout(parts)
    if any(max(part.stored.sizes) > _MAGNITUDE for part in parts) or any(level.reach < 0 for level in levels):
        return None
    table = aligned_zeros((length + _LINE,), np.int32)
    table.view(np.float32)[NONE + _BACKOFF] = 1

    def enter(k: int) -> bool:
        return _enter_part(table, parts[k], [level for level in levels if level.part == k])

    complete = all(thread_map(enter, range(len(parts)), ahead=len(parts)))
    return Index(table, np.array(sorted(levels))) if complete else None


def _layout(parts: Sequence[Part]) -> tuple[list[_Level], int]:
    levels, end, experts = [], _LINE, 0
    for k, part in enumerate(parts):
        root, bits, end = end, part.stored.sizes[1].bit_length(), end + _LINE
        for n, (class_map, gap) in enumerate(part.steps, 1):
            size, width = part.stored.sizes[n], _INNER if n < part.stored.order else _LAST
            scale, reach = int(2**32 / (width * _LOAD)), min((1 << 31 - bits) // width - 1, _MAX_REACH, size)
            expert = experts if n - 1 in part.levels else -1
            levels.append(_Level(n, k, class_map, gap, expert, root, end, scale, width, bits, reach))
            end, experts = end + ((size * scale >> 32) + reach + 1) * _LINE, experts + (expert >= 0)
    return levels, end


def _enter_part(table: Ids, part: Part, levels: list[_Level]) -> bool:
    """Work from the top order down, as an n-gram's back-off comes from its children's counts."""
    stored, weights, backoff = part.stored, part.weights, np.empty(0, np.float32)
    for level in reversed(levels):
        n, contexts, size = level.n, stored.sizes[level.n - 1], stored.sizes[level.n]
        used, below = np.zeros((size * level.scale >> 32) + level.reach + 1, np.uint8), np.empty(contexts, np.float32)
        step = max(_GRAMS_A_READ * contexts // max(size, 1) // BLOCK, 1) * BLOCK
        for start in range(0, contexts, step):
            offsets = stored.children(n - 1, start, min(start + step, contexts))
            first, stop = int(offsets[0]), int(offsets[-1])
            token, weight = stored.tokens(n, first, stop), np.empty(stop - first, np.float32)
            weights.fill(n - 1, start, offsets, weight, below[start : start + step])
            children = stored.children(n, first, stop) if n < stored.order else offsets[:0]
            if not _enter(table, used, level, offsets, token, weight, backoff[first:stop], children):
                return False
        backoff = below
    table.view(np.float32)[levels[0].root + _BACKOFF], table[levels[0].root + _TYPES] = backoff[0], stored.sizes[1]
    return True


@kernel
def _enter(
    table: Ids, used: Any, level: _Level, offsets: Nodes, token: Ids, weight: Values, backoff: Values, children: Nodes
) -> bool:
    """Enter the families that `offsets` bound. `used` counts each bucket's tags. Tell whether all found room."""
    for h in range(len(offsets) - 1):
        first, types = offsets[h], offsets[uint64(h + 1)] - offsets[h]
        for k in range(uint64(first - offsets[0]), uint64(first - offsets[0] + types)):
            home, tag = _address(level, first, types, token[k])
            home = token[k] // _INNER if level.n == 1 else home
            bucket = home
            while used[uint64(bucket)] == level.width and bucket < home + level.reach:
                table[uint64(level.start + bucket * _LINE + _sign_place(tag))] |= _SIGN
                bucket += 1
            if used[uint64(bucket)] == level.width:
                return False
            node = level.start + bucket * _LINE + used[uint64(bucket)]
            used[uint64(bucket)] += 1
            table[uint64(node)] = tag
            table[uint64(node + level.width)] |= np.float32(weight[k]).view(np.int32) & _MAGNITUDE
            if len(children):
                table[uint64(node + _BACKOFF)] |= np.float32(backoff[k]).view(np.int32) & _MAGNITUDE
                table[uint64(node + _TYPES)] |= children[k + uint64(1)] - children[k]
                table[uint64(node + _FIRST)] |= children[k]
    return True


@borrowing_kernel
def look_up(index: Index, classes: Ids, depth: Ids, work: Any, weight: Values, backoff: Values, types: Values) -> None:
    """Fill in, for each expert and id, the n-gram's weight and its context's back-off and number of children.

    `classes[k]` holds the ids in class map k, and `work` has `WORK_ROWS` rows for each part. All parts go down an
    order together, so that their waits for memory overlap.
    """
    table, levels, done = index.table, index.levels, 0
    while done < len(levels):
        first = done
        while done < len(levels) and levels[done, 0] == levels[first, 0]:
            level = _level(levels[done])
            e, own = max(level.expert, 0), work[level.part]
            _read_contexts(table, level, depth, own, backoff[e], types[e])
            _aim(table, level, classes[level.class_map, : len(depth)], own)
            done += 1
        for k in range(first, (done if len(depth) < _FEW else first + 1) if first else 0):
            for i in range(len(depth)):
                prefetch(table, work[levels[k, 1], 1, i])
        for k in range(first, done):
            level, coming = _level(levels[k]), work[levels[min(k + 1, done - 1), 1], 1]
            _find(table, level, work[level.part], coming, weight[max(level.expert, 0), : len(depth)])


@borrowing_kernel
def _read_contexts(table: Ids, level: _Level, depth: Ids, work: Any, backoff: Values, types: Values) -> None:
    """Read the fields of the contexts, which are the nodes that the level before found `gap` places back."""
    nodes, firsts, counts, gap = work[0], work[1], work[2], level.gap
    for i in range(len(depth) if level.n == 1 and level.expert >= 0 else 0):
        backoff[i], types[i] = _float(table, level.root + _BACKOFF), _field(table, level.root + _TYPES)
    for i in range(len(depth) if level.n > 1 else 0):
        context = nodes[uint64(max(i - gap, 0))] & (gap - 1 - depth[i]) >> 63
        firsts[i], counts[i] = _field(table, context + _FIRST), _field(table, context + _TYPES)
        if level.expert >= 0:
            backoff[i], types[i] = _float(table, context + _BACKOFF), counts[i]


@borrowing_kernel
def _aim(table: Ids, level: _Level, classes: Ids, work: Any) -> None:
    """Turn the contexts' first children and numbers of children into buckets and tags."""
    nodes, buckets, tags = work[0], work[1], work[2]
    if level.n == 1:
        for i in range(len(classes)):
            bucket = uint32(classes[i]) // uint32(_INNER)
            nodes[i] = level.start + int32(bucket) * (_LINE - _INNER) + classes[i] if classes[i] >= 0 else NONE
        return
    for i in range(len(classes)):
        count = tags[i]
        home, tags[i] = _address(level, buckets[i], count, classes[i])
        buckets[i] = level.start + home * _LINE if (count > 0) & (classes[i] >= 0) else NONE


@borrowing_kernel
def _find(table: Ids, level: _Level, work: Any, coming: Nodes, weight: Values) -> None:
    """Turn buckets and tags into nodes. Searches that must go on wait in a list, so no branch hangs on the data.

    Meanwhile, start to fetch the buckets that are `coming` next.
    """
    nodes, buckets, tags, pending, count = work[0], work[1], work[2], work[3], 0
    for i in range(len(weight) if level.n > 1 else 0):
        nodes[i], goes_on = _probe(table, level, buckets[i], tags[i])
        prefetch(table, coming[i])
        prefetch(table, buckets[i] + goes_on * _LINE)
        pending[uint64(count)] = i
        count += goes_on
    for _ in range(level.reach):
        searching, count = count, 0
        if not searching:
            break
        for j in range(searching):
            lane = uint64(pending[j])
            buckets[lane] += _LINE
            prefetch(table, buckets[lane] + _LINE)
            nodes[lane], goes_on = _probe(table, level, buckets[lane], tags[lane])
            pending[uint64(count)] = lane
            count += goes_on
    for i in range(len(weight) if level.expert >= 0 else 0):
        weight[i] = _float(table, nodes[i] + level.width)


@inline_kernel
def _probe(table: Ids, level: _Level, bucket: int, tag: Any) -> tuple[int, int]:
    """Return the node of a tag in a bucket or else `NONE`, and whether the search must go on."""
    matches = equal_bits(table, bucket, int32(tag)) & (1 << level.width) - 1
    goes_on = (table[uint64(bucket + _sign_place(tag))] & matches - 1) < 0
    return (bucket + lowest_bit(matches)) & -matches >> 63, goes_on


@inline_kernel
def _address(level: _Level, first: int, types: int, token: int) -> tuple[int, Any]:
    """Return an n-gram's own bucket within its level, and its tag, which is never 0."""
    x = first + ((token * 0x9E3779B1 & 0xFFFFFFFF) * types >> 32)
    return x * level.scale >> 32, int32(x << (level.token_bits & 63) | token | _SIGN)


@inline_kernel
def _sign_place(tag: int) -> int:
    return _LINE - 1 - (tag & 7)


@inline_kernel
def _field(table: Ids, place: int) -> int:
    return table[uint64(place)] & _MAGNITUDE


@inline_kernel
def _float(table: Ids, place: int) -> Any:
    return np.int32(_field(table, place)).view(np.float32)


@inline_kernel
def _level(f: Any) -> _Level:
    return _Level(f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], f[8], f[9], f[10])
