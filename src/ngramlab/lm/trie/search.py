"""The one search for an n-gram and the one back-off recursion, as kernels that read the file in place.

To find a context's child, the fences narrow its range of children to one group, and one vector comparison finds the
token there. Each of those steps waits for memory. The batch form, `descend`, hides the waits: it takes each step for
many searches, or *lanes*, while it prefetches what their next step reads. The one-step form, `advance`, takes the same
steps for a single token.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from ngramlab.lm.trie.groups import (
    FENCE_TIERS,
    GROUP,
    GROUP_BITS,
    children_in,
    code_in,
    entry_address,
    group_bytes,
    group_of_entry,
    high_bits_in,
    open_group,
    token_in,
)
from ngramlab.lm.trie.predictor import Floats
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel
from ngramlab.runtime.compiled.addresses import (
    above_bits_at,
    all_at_once,
    at_most,
    bit_length,
    either,
    equal_bits_at,
    float_at,
    lowest_bit,
    prefetch_at,
)
from ngramlab.store.mapped import address_of
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

#: The place of an n-gram that is not stored.
NONE = -1
#: An n-gram that was looked for. One that is not stored has no children and neutral weights, so loops need no test.
NODE = np.dtype(
    [
        ("place", np.int64),
        # Its children have the places from `first` up to `stop` in the next order.
        ("first", np.int64),
        ("stop", np.int64),
        ("weight", np.float32),
        ("backoff", np.float32),
        # What its children's numerators are multiplied by to give their weights.
        ("scale", np.float32),
    ],
    align=True,
)
Nodes = NDArray[np.void]

#: How many searches advance together.
LANES = 256
LANE = np.dtype(
    [
        # The search's index among the tokens, its token, and the range of places in which that may still be.
        ("index", np.int64),
        ("token", np.int64),
        ("first", np.int64),
        ("stop", np.int64),
        # What its next step reads, with the shift of those fences or the widths of that group.
        ("address", np.int64),
        ("shift", np.int64),
        ("widths", np.int64),
        # This column belongs to no one search. It lists the numbers of the lanes that need the next step.
        ("listed", np.int64),
    ]
)
#: How many lanes lie between the prefetch of a group and its use.
_AHEAD = 24
_CACHE_LINE = 64


class View(NamedTuple):
    """A trie at one order and with one smoother, as kernels see it."""

    #: `Pages`, or for a compiled kernel all their addresses.
    pages: Any
    #: A `LEVEL` for each order from 0.
    levels: Any
    #: Whether a row of weights belongs to a code, as with counts, or to a place.
    counted: bool
    #: Whether weights are linear and interpolate. If not, they are log10 values in back-off form.
    interpolates: bool
    #: The probability in which interpolation ends.
    uniform: float


def workspace() -> Any:
    """Return the scratch space that the batch form needs. Each thread must have its own."""
    return np.empty(LANES, LANE)


@inline_kernel
def interpolate(weight: float, backoff: float, lower: float, interpolates: bool) -> float:
    """Return p(w | h), given the weight of hw, the back-off of h, and p(w | h less its first token).

    In back-off form all four are log10 values, and a weight of NaN means that hw has no probability of its own.
    """
    if interpolates:
        return weight + backoff * lower
    return either(np.isnan(weight), backoff + lower, weight)


@borrowing_kernel
def probabilities(view: View, unigrams: Nodes, ids: Ids, out: Floats, nodes: Nodes, work: Any) -> None:
    """Write each id's probability given those before it, as log10 in back-off form. `START` and `GAP` are certain.

    `unigrams` is `Trie.decoded_unigrams`, or empty. `nodes` is scratch space, with a row for each order and `LANES` + 1
    columns: `nodes[k, i + 1]` is the (k + 1)-gram that ends at a batch's id i, and column 0 has those that end before.
    """
    for k in range(len(nodes)):
        set_absent(view, nodes[k, 0])
    for start in range(0, len(ids), LANES):
        some = ids[start : start + LANES]
        look_up_unigrams(view, unigrams, some, nodes[0, 1:])
        for k in range(1, len(nodes)):
            descend(view, k + 1, nodes[k - 1], some, nodes[k, 1:], work)
        _combine(view, some, nodes, out[start : start + LANES])
        for k in range(len(nodes)):
            nodes[k, 0] = nodes[k, len(some)]


@inline_kernel
def _combine(view: View, ids: Ids, nodes: Nodes, out: Floats) -> None:
    """Apply the back-off recursion to the nodes of a batch."""
    root_backoff = read_node(view, 0, 0)[3]
    certain = 1.0 if view.interpolates else 0.0
    for i in range(len(ids)):
        here, after = uint64(i), uint64(i + 1)
        p = interpolate(
            np.float64(nodes[0, after]["weight"]), root_backoff, np.float64(view.uniform), view.interpolates
        )
        for k in range(1, len(nodes)):
            weight, backoff = nodes[uint64(k), after]["weight"], nodes[uint64(k - 1), here]["backoff"]
            p = interpolate(np.float64(weight), backoff, p, view.interpolates)
        out[i] = certain if (ids[i] == START) | (ids[i] < 0) else p


@inline_kernel
def look_up_unigrams(view: View, unigrams: Nodes, tokens: Ids, found: Nodes) -> None:
    """Do as `find_unigrams`, but sooner, unless `Trie.decoded_unigrams` is empty."""
    if len(unigrams):
        for i in range(len(tokens)):
            found[i] = unigrams[uint64(at_most(tokens[i], len(unigrams) - 1))]
    else:
        find_unigrams(view, tokens, found)


@borrowing_kernel
def find_unigrams(view: View, tokens: Ids, found: Nodes) -> None:
    """Set `found[i]` to the unigram `tokens[i]`, whose place is its id. A negative id is absent."""
    level, root_scale = view.levels[1], read_node(view, 0, 0)[4]
    for i in range(len(tokens)):
        node, place = found[i], np.int64(tokens[i])
        if place < 0:
            set_absent(view, node)
        else:
            group, widths = open_group(view.pages, level, place)
            node["place"], (node["first"], node["stop"]) = place, _children(level, group, widths, place)
            _set_weights(view, _weights_address(view, level, group, widths, place), root_scale, node)


@borrowing_kernel
def descend(view: View, n: int, contexts: Nodes, tokens: Ids, found: Nodes, work: Any) -> None:
    """Set `found[i]` to the child of `contexts[i]` that ends in `tokens[i]`. The children have order n, from 2."""
    level = view.levels[n]
    for start in range(0, len(tokens), LANES):
        lanes = _list_searches(view, contexts, tokens, found, start, work)
        wide_lanes = _fill_lanes(contexts, tokens, work, lanes)
        while wide_lanes:
            wide_lanes = _narrow_lanes(view, level, work, wide_lanes)
        hits = _match_lanes(view, level, work, lanes, found)
        for k in range(hits):
            lane = work[uint64(work[k]["listed"])]
            index = uint64(lane["index"])
            _set_weights(view, lane["address"], contexts[index]["scale"], found[index])


@inline_kernel
def _list_searches(view: View, contexts: Nodes, tokens: Ids, found: Nodes, start: int, work: Any) -> int:
    """Mark a batch's nodes as absent, and give a lane to each search that could succeed. Return how many.

    Here and below, an entry is always written to a list, and kept by counting it, so no branch depends on the data.
    """
    lanes = 0
    for i in range(uint64(start), uint64(min(start + LANES, len(tokens)))):
        set_absent(view, found[i])
        work[uint64(lanes)]["index"] = i
        lanes += (contexts[i]["first"] < contexts[i]["stop"]) & (tokens[i] >= 0)
    return lanes


@inline_kernel
def _fill_lanes(contexts: Nodes, tokens: Ids, work: Any, count: int) -> int:
    """Give the lanes their tokens and ranges. List those that span groups, and return how many."""
    wide = 0
    for k in range(count):
        lane = work[k]
        index = uint64(lane["index"])
        first, stop = contexts[index]["first"], contexts[index]["stop"]
        lane["token"], lane["first"], lane["stop"] = tokens[index], first, stop
        work[uint64(wide)]["listed"] = k
        wide += _spans_groups(first, stop)
    return wide


@inline_kernel
def _narrow_lanes(view: View, level: Any, work: Any, count: int) -> int:
    """Narrow the ranges of the listed lanes. List those that still span groups, and return how many."""
    for k in range(count):
        lane = work[uint64(work[k]["listed"])]
        lane["address"], lane["shift"] = _choose_fences(view.pages, level, lane["first"], lane["stop"])
        _prefetch_fences(lane["address"])
    for k in range(count):
        lane = work[uint64(work[k]["listed"])]
        lane["first"], lane["stop"] = _narrow(
            lane["address"], lane["shift"], lane["first"], lane["stop"], lane["token"]
        )
    wide = 0
    for k in range(count):  # As part of the loop above, this would make each lane wait for the one before.
        number = work[k]["listed"]
        work[uint64(wide)]["listed"] = number
        wide += _spans_groups(work[uint64(number)]["first"], work[uint64(number)]["stop"])
    return wide


@inline_kernel
def _match_lanes(view: View, level: Any, work: Any, count: int, found: Nodes) -> int:
    """Look for each lane's token in its group. List the hits, with the addresses of their weights, and return how many.

    A hit's node gets its place and its children. Groups are what memory is slowest to give, so each is fetched while
    earlier ones are searched.
    """
    for k in range(count):
        work[k]["address"] = entry = entry_address(view.pages, level, work[k]["first"])
        prefetch_at(entry)
    hits, ahead = 0, min(_AHEAD, count)
    for k in range(ahead):
        _open_lane(view, level, work[k])
    for k in range(count):
        if k + ahead < count:
            _open_lane(view, level, work[uint64(k + ahead)])
        lane = work[k]
        group, widths = lane["address"], lane["widths"]
        place = _match(group, widths, lane["first"], lane["stop"], lane["token"])
        if place != NONE:
            lane["address"] = weights = _weights_address(view, level, group, widths, place)
            prefetch_at(weights)
            prefetch_at(weights + 8)
            node = found[uint64(lane["index"])]
            node["place"] = place
            node["first"], node["stop"] = _children(level, group, widths, place)
            work[uint64(hits)]["listed"] = k
            hits += 1
    return hits


@inline_kernel
def _open_lane(view: View, level: Any, lane: Any) -> None:
    """Take a lane from its entry in the directory to its group, and prefetch that."""
    group, widths = group_of_entry(view.pages, level, lane["address"])
    lane["address"], lane["widths"] = group, widths
    _prefetch_group(group, widths)


@inline_kernel
def _prefetch_fences(fences: int) -> None:
    prefetch_at(fences)
    prefetch_at(fences + _CACHE_LINE)
    prefetch_at(fences + 2 * _CACHE_LINE - 1)


@inline_kernel
def _prefetch_group(group: int, widths: int) -> None:
    last = group + group_bytes(widths)
    prefetch_at(group)
    prefetch_at(group + _CACHE_LINE)
    prefetch_at(max(last - _CACHE_LINE, group))
    prefetch_at(last)


@inline_kernel
def find_child(view: View, n: int, first: int, stop: int, token: int) -> int:
    """Return the place of the n-gram that ends in `token`, among those from `first` up to `stop`, or `NONE`."""
    level = view.levels[n]
    if first == stop:
        return NONE
    while _spans_groups(first, stop):
        fences, shift = _choose_fences(view.pages, level, first, stop)
        first, stop = _narrow(fences, shift, first, stop, token)
    group, widths = open_group(view.pages, level, first)
    return _match(group, widths, first, stop, token)


@inline_kernel
def _spans_groups(first: int, stop: int) -> bool:
    return (first ^ (stop - 1)) >> GROUP_BITS != 0


@inline_kernel
def _choose_fences(pages: Any, level: Any, first: int, stop: int) -> tuple[int, int]:
    """Return the address of the first fence inside a range, in the finest tier that has at most 32 there.

    Return too the tier's shift: its fence k is the token at the place k << shift.
    """
    tier = at_most(
        np.int64(uint64(bit_length((stop - 1 - first) >> GROUP_BITS | 1) - 1) // uint64(GROUP_BITS)), FENCE_TIERS - 1
    )
    shift = GROUP_BITS * (tier + 1)
    return address_of(pages, level["fences"][uint64(tier)] + 4 * ((first >> shift) + 1)), shift


@inline_kernel
def _narrow(fences: int, shift: int, first: int, stop: int, token: int) -> tuple[int, int]:
    """Return the part of a range, between two neighbouring fences, in which the token would be."""
    fences_inside = ((stop - 1) >> shift) - (first >> shift)
    passed = lowest_bit(above_bits_at(fences, token) | 1 << fences_inside)
    start = ((first >> shift) + passed) << shift
    return either(passed == 0, first, start), either(passed == fences_inside, stop, start + (1 << shift))


@inline_kernel
def _match(group: int, widths: int, first: int, stop: int, token: int) -> int:
    """Return the place of a token in a range that lies within one group, or `NONE`."""
    matches = equal_bits_at(group, token) >> (first & GROUP - 1) & (1 << stop - first) - 1
    # Seldom do two tokens of a range share their low 16 bits.
    while matches & (matches - 1) and high_bits_in(group, widths, first + lowest_bit(matches)) != token >> 16:
        matches &= matches - 1
    place = first + lowest_bit(matches)
    is_found = (matches != 0) & (high_bits_in(group, widths, place) == token >> 16)
    return either(is_found, place, NONE)


@inline_kernel
def _set_weights(view: View, row: int, context_scale: Any, node: Any) -> None:
    numerator, node["backoff"], node["scale"] = _row_at(view, row)
    node["weight"] = weight_of(view, numerator, context_scale)


@inline_kernel
def set_absent(view: View, node: Any) -> None:
    node["place"], node["first"], node["stop"] = NONE, 0, 0
    node["weight"] = float32(0) if view.interpolates else float32(math.nan)
    node["backoff"], node["scale"] = float32(view.interpolates), float32(0)


@inline_kernel
def weight_of(view: View, numerator: Any, context_scale: Any) -> Any:
    return numerator * context_scale if view.interpolates else numerator + context_scale


@inline_kernel
def read_node(view: View, n: int, place: Any) -> tuple[Any, Any, Any, Any, Any]:
    """Return where a stored n-gram's children begin and end, and its numerator, back-off and scale."""
    level = view.levels[n]
    group, widths = open_group(view.pages, level, place)
    return _children(level, group, widths, place) + _row_at(view, _weights_address(view, level, group, widths, place))


@inline_kernel
def read_children(view: View, n: int, context: Any, tokens: Ids, weights: Any) -> None:
    """Write the last tokens and the weights of a node's children, which have order n. The tokens are not checked."""
    level, first, scale = view.levels[n], context["first"], context["scale"]
    for place in all_at_once(first, context["stop"]):
        group, widths = open_group(view.pages, level, place)
        numerator = float_at(_weights_address(view, level, group, widths, place))
        tokens[uint64(place - first)] = token_in(group, widths, place)
        weights[uint64(place - first)] = weight_of(view, numerator, scale)


@inline_kernel
def _children(level: Any, group: Any, widths: Any, place: Any) -> tuple[Any, Any]:
    return children_in(level, group, widths, place) if level["next_size"] else (0, 0)


@inline_kernel
def _row_at(view: View, row: Any) -> tuple[Any, Any, Any]:
    """Return the numerator, back-off and scale at an address."""
    return float_at(row), float_at(row + 4), float_at(row + 8) if view.counted else float32(0)


@inline_kernel
def _weights_address(view: View, level: Any, group: Any, widths: Any, place: Any) -> Any:
    row = code_in(group, widths, place) if view.counted else place
    return address_of(view.pages, level["weights"] + row * level["row_bytes"])


@borrowing_kernel
def advance(view: View, before: Any, token: int, after: Any) -> tuple[float, int]:
    """Return one token's probability, in the form that `probabilities` writes, and the length of its longest n-gram.

    `before[k]` is the place of the (k + 1)-gram that ends just before the token, or `NONE`. Those that end with the
    token go in `after`, which may be the same array. One that cannot affect what follows is written as `NONE`.
    """
    order = len(view.levels) - 1
    neutral_weight, neutral_backoff = (0.0, 1.0) if view.interpolates else (math.nan, 0.0)
    p, length, context = view.uniform, 1, 0
    for n in range(1, order + 1):
        place, weight, backoff, matters = NONE, neutral_weight, neutral_backoff, False
        if context != NONE:
            first, stop, _, backoff, scale = read_node(view, n - 1, context)
            place = token if n == 1 else find_child(view, n, first, stop, token)
            if place != NONE:
                first, stop, numerator, own_backoff, _ = read_node(view, n, place)
                weight, length = weight_of(view, numerator, scale), n
                matters = first < stop or own_backoff != neutral_backoff
                if first < stop and n < order:
                    _prefetch_children(view, view.levels[n + 1], first, stop)
        p = interpolate(np.float64(weight), backoff, p, view.interpolates)
        if n < order:
            context = before[n - 1]
            after[n - 1] = place if matters else NONE
    return p, length


@inline_kernel
def _prefetch_children(view: View, level: Any, first: int, stop: int) -> None:
    """Fetch what the next token's search will read first, while the caller's Python runs."""
    if _spans_groups(first, stop):
        _prefetch_fences(_choose_fences(view.pages, level, first, stop)[0])
    else:
        group, widths = open_group(view.pages, level, first)
        _prefetch_group(group, widths)
