"""A tuned model's tries as hash tables, for long jobs: one cache line an n-gram, where a trie reads four or more.

A bucket is 16 int32 places: four tags, then their weights, back-offs and numbers of children, as floats. The last
level of a trie has eight tags and their weights. A node is the place of its tag, and bucket 0 stands for `NONE`.
The sign of a bucket's first weight says that it has spilled into the next.

The key is (parent, token) as one number, and the tag its low 31 bits. Multiplying by an odd number modulo a power of
two spreads the keys, and sends two that share a tag to buckets far apart, so a tag identifies its n-gram exactly.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import int32, uint64

from ngramlab.compiled import inline_kernel, kernel, prefetch
from ngramlab.lm.lookup import NONE, ROOT, Nodes, equal_bits, lowest_bit
from ngramlab.lm.mixing.experts import Panel, find_depths, finish_experts
from ngramlab.lm.mixing.gate import Gate, mix_experts, weigh
from ngramlab.lm.predictor import Floats
from ngramlab.text.spans import Ids
from ngramlab.text.vocabulary import GAP
from ngramlab.threads import thread_map

_LINE = 16
_BACKOFF, _TYPES = 8, 12
_SPILLED = -(1 << 31)
_LOAD = 0.6
_LANES = 256
_AHEAD = 128


class _Level(NamedTuple):
    """Where one level of a trie lies. Unigrams lie in order, with no hashing."""

    class_map: int
    gap: int
    #: Its row among the experts, or -1.
    expert: int
    start: int
    buckets: int
    #: The tags in a bucket.
    width: int
    #: The key is (parent - parents_start) * tokens + token.
    parents_start: int
    tokens: int
    multiplier: int


class Index:
    """Scores ids exactly as the panel and the gate would. Threads may share it."""

    def __init__(self, panel: Panel, gate: Gate) -> None:
        layout = _layout(panel)
        spacious = np.zeros(index_bytes(panel) // 4 + _LINE, np.int32)
        table = spacious[-spacious.ctypes.data % 64 // 4 :]
        values = table.view(np.float32)
        values[NONE + _BACKOFF] = 1

        def enter(k: int) -> None:
            trie = panel.parts[k].trie
            trie.load_all()
            values[layout[k][0].start - _LINE + _BACKOFF] = trie.arrays.backoff[ROOT]
            parents = np.zeros(1, np.int64)
            for n, level in enumerate(layout[k], 1):
                nodes = np.zeros(trie.stored.sizes[n] if n < trie.order else 0, np.int64)
                _enter(
                    table,
                    values,
                    np.array(level),
                    *trie.arrays[:4],
                    (trie.starts[n - 1], trie.starts[n]),
                    parents,
                    nodes,
                )
                parents = nodes

        list(thread_map(enter, range(len(layout)), ahead=len(layout)))
        levels = np.array([level for own in layout for level in own])
        order = panel.parts[0].trie.order
        self._arguments = (table, values, levels, order, panel.maps, panel.roles, panel.emission, panel.uniform, *gate)

    def probabilities(self, ids: Ids) -> Floats:
        """Return each id's probability given those before it. That of `START` or `GAP` means nothing."""
        p = np.empty(len(ids))
        _score(*self._arguments, ids, p)
        return p


def index_bytes(panel: Panel) -> int:
    """Return the memory that an index takes."""
    last = _layout(panel)[-1][-1]
    return 4 * (last.start + last.buckets * _LINE)


def _layout(panel: Panel) -> list[list[_Level]]:
    layout, start, experts = [], _LINE, 0
    for part in panel.parts:
        levels: list[_Level] = []
        start += _LINE  # The root's bucket.
        for n, (class_map, gap) in enumerate(part.steps, 1):
            size, tokens, width = part.trie.stored.sizes[n], len(part.trie.vocabulary), 4 if n < part.trie.order else 8
            parents_start = levels[-1].start if levels else start - _LINE
            bits = ((start - parents_start) * tokens).bit_length()
            buckets = max(int(size / width / _LOAD) + 1, 1 << max(bits - 22, 0)) if levels else size // width + 1
            multiplier = np.uint64((0x9E3779B97F4A7C15 >> (64 - bits) | 1) << (64 - bits)).view(np.int64)
            expert = experts if n - 1 in part.levels else -1
            levels.append(_Level(class_map, gap, expert, start, buckets, width, parents_start, tokens, int(multiplier)))
            start, experts = start + buckets * _LINE, experts + (expert >= 0)
        layout.append(levels)
    return layout


@kernel
def _enter(
    table: Ids,
    values: Any,
    fields: Any,
    token: Ids,
    children: Nodes,
    weight: Any,
    backoff: Any,
    starts: tuple[int, int],
    parents: Nodes,
    nodes: Nodes,
) -> None:
    """Enter a level of a trie, given where it and its parents start there, and their nodes here. Note its own."""
    level, (first_parent, first) = _level(fields), starts
    grams, keys, count = np.empty(_LANES, np.int64), np.empty(_LANES, np.int64), 0
    end = children[first_parent + len(parents)] if len(parents) else 0
    for k in range(len(parents)):
        for gram in range(children[first_parent + k], children[first_parent + k + 1]):
            grams[count], keys[count] = gram, _key(level, parents[k], token[gram])
            prefetch(table, _bucket(level, keys[count]))
            count += 1
            if count < _LANES and gram + 1 < end:
                continue
            for j in range(count):
                node = _unigram(level, token[grams[j]])
                if level.gap:
                    node = _bucket(level, keys[j])
                    while table[node + level.width - 1]:
                        table[node + level.width] |= _SPILLED
                        node = _next_bucket(level, node)
                    node += lowest_bit(equal_bits(table, node, int32(0)))
                    table[node] = _tag(keys[j])
                values[node + level.width] = abs(weight[grams[j]])
                if len(nodes):
                    values[node + _BACKOFF] = backoff[grams[j]]
                    values[node + _TYPES] = children[grams[j] + 1] - children[grams[j]]
                    nodes[grams[j] - first] = node
            count = 0


@kernel
def _score(
    table: Ids,
    values: Any,
    levels: Any,
    order: int,
    maps: Ids,
    roles: Any,
    emission: Any,
    uniform: float,
    hidden: Any,
    output: Any,
    ids: Ids,
    p: Floats,
) -> None:
    lanes = min(_LANES, (len(ids) + order + 15) // 16 * 16)
    U, M, types = _aligned(len(roles), lanes), _aligned(len(roles), lanes), _aligned(len(roles), lanes)
    features, some_p = _aligned(hidden.shape[1] - 1, lanes), np.empty(lanes, np.float32)
    work, depth = np.empty((5, lanes + _AHEAD), np.int64), np.empty(lanes, np.int32)
    parents, nodes, classes = work[0], work[4], np.empty((len(maps), lanes), np.int32)
    for start in range(0, len(ids), lanes - order + 1):
        before, stop = min(start, order - 1), min(start + lanes - order + 1, len(ids))
        some = ids[start - before : stop]
        find_depths(some, depth)
        for k in range(len(maps)):
            for i in range(len(some)):
                classes[k, i] = maps[k, uint64(some[i])] if some[i] >= 0 else GAP
        for k in range(len(levels)):
            level = _level(levels[k])
            e, gap = uint64(max(level.expert, 0)), level.gap
            if gap:
                parents[:gap] = NONE
                for i in range(len(some) - gap):
                    parents[uint64(i + gap)] = nodes[i] if depth[uint64(i + gap)] >= gap else NONE
                for i in range(len(some) if level.expert >= 0 else 0):
                    M[e, i], types[e, i] = values[uint64(parents[i] + _BACKOFF)], values[uint64(parents[i] + _TYPES)]
            elif level.expert >= 0:
                M[e] = values[level.parents_start + _BACKOFF]
            weight = U[e] if level.expert >= 0 else some_p
            _step(table, values, level, classes[level.class_map, : len(some)], work, nodes, weight)
        finish_experts(some, roles, emission, uniform, U, M, types, features)
        weigh(hidden, output, features, types)  # The weights take the place of what is no longer needed.
        mix_experts(types, U, M, some_p)
        for i in range(stop - start):
            p[start + i] = some_p[before + i]


@kernel
def _step(table: Ids, values: Any, level: Any, classes: Ids, work: Any, nodes: Nodes, weight: Any) -> None:
    """Go down one level in every lane. `work[0]` holds the parents. Set the nodes and their weights."""
    parents, buckets, tags, pending = work[0], work[1], work[2], work[3]
    if level.gap == 0:
        for i in range(len(classes)):
            nodes[i] = _unigram(level, classes[i]) if classes[i] >= 0 else NONE
        for i in range(len(classes) if level.expert >= 0 else 0):
            weight[i] = values[uint64(nodes[i] + level.width)]
        return
    for i in range(len(classes)):
        key = _key(level, parents[i], classes[i])
        buckets[i], tags[i] = _bucket(level, key) if parents[i] != NONE else NONE, _tag(key)
    for i in range(min(_AHEAD, len(classes))):
        prefetch(table, buckets[i])
    for i in range(len(classes)):
        prefetch(table, buckets[uint64(i + _AHEAD)])
        nodes[i] = _compare(table, buckets[i], tags[i], level.width)
    count = 0
    for i in range(len(classes)):
        pending[uint64(count)] = i
        count += _goes_on(nodes[i], level.width)
    while count:
        searching, count = count, 0
        for j in range(searching):
            lane = uint64(pending[j])
            buckets[lane] = _next_bucket(level, buckets[lane])
            prefetch(table, buckets[lane])
        for j in range(searching):
            lane = uint64(pending[j])
            nodes[lane] = _compare(table, buckets[lane], tags[lane], level.width)
            pending[uint64(count)] = lane
            count += _goes_on(nodes[lane], level.width)
    for i in range(len(classes)):
        matches = nodes[i] & ((1 << level.width) - 1)
        nodes[i] = buckets[i] + lowest_bit(matches) if matches else NONE
    for i in range(len(classes) if level.expert >= 0 else 0):
        weight[i] = abs(values[uint64(nodes[i] + level.width if nodes[i] else NONE)])


@inline_kernel
def _compare(table: Ids, bucket: int, tag: int, width: int) -> int:
    """Return a bit for each place in the bucket that holds the tag, in a number that is negative if it has spilled."""
    return equal_bits(table, uint64(bucket), int32(tag)) | np.int64(table[uint64(bucket + width)]) & _SPILLED


@inline_kernel
def _goes_on(compared: int, width: int) -> bool:
    return compared & (_SPILLED | (1 << width) - 1) == _SPILLED


@inline_kernel
def _aligned(rows: int, lanes: int) -> Any:
    spacious = np.zeros(rows * lanes + _LINE, np.float32)
    start = -np.int64(spacious.ctypes.data) % 64 // 4
    return spacious[start : start + rows * lanes].reshape(rows, lanes)


@inline_kernel
def _level(f: Any) -> _Level:
    return _Level(f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], f[8])


@inline_kernel
def _unigram(level: _Level, token: int) -> int:
    return level.start + (token >> 2) * _LINE + (token & 3)


@inline_kernel
def _key(level: _Level, parent: int, token: int) -> int:
    return (parent - level.parents_start) * level.tokens + token


@inline_kernel
def _tag(key: int) -> Any:
    return int32(key | 1 << 31)


@inline_kernel
def _bucket(level: _Level, key: int) -> Any:
    spread = (uint64(key) * uint64(level.multiplier)) >> uint64(32)
    return level.start + np.int64((spread * uint64(level.buckets)) >> uint64(32)) * _LINE


@inline_kernel
def _next_bucket(level: _Level, bucket: int) -> int:
    return bucket + _LINE if bucket + _LINE < level.start + level.buckets * _LINE else level.start
