"""The batch form of the search and of the back-off recursion.

Each step of a search waits for memory. `descend` hides the waits: it takes a step for many searches, or *lanes*, and
prefetches what their next step reads. The steps themselves are those of `search`.
"""

from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.lm.trie.groups import (
    entry_address,
    group_of_entry,
    open_group,
)
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.search import (
    NONE,
    Nodes,
    View,
    children_of,
    choose_fences,
    interpolate,
    match_in_group,
    narrow_range,
    prefetch_fences,
    prefetch_group,
    read_node,
    set_absent,
    set_weights,
    spans_groups,
    weights_address,
)
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel
from ngramlab.runtime.compiled.addresses import (
    at_most,
    prefetch_at,
)
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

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
Lanes = NDArray[np.void]
#: How many lanes lie between the prefetch of a group and its use.
_AHEAD = 24


def workspace() -> Lanes:
    """Return the lanes that `descend` needs. Each thread must have its own."""
    return np.empty(LANES, LANE)


@borrowing_kernel
def probabilities(view: View, unigrams: Nodes, ids: Ids, out: Floats, nodes: Nodes, lanes: Lanes) -> None:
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
            descend(view, k + 1, nodes[k - 1], some, nodes[k, 1:], lanes)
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
    """Do as `find_unigrams`, but copy from the table `Trie.decoded_unigrams`, which is faster, unless it is empty."""
    if len(unigrams):
        for i in range(len(tokens)):
            # A negative id gets the table's last node, which is the absent one.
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
            node["place"], (node["first"], node["stop"]) = place, children_of(level, group, widths, place)
            set_weights(view, weights_address(view, level, group, widths, place), root_scale, node)


@borrowing_kernel
def descend(view: View, n: int, contexts: Nodes, tokens: Ids, found: Nodes, lanes: Lanes) -> None:
    """Set `found[i]` to the child of `contexts[i]` that ends in `tokens[i]`. The children have order n, from 2."""
    level = view.levels[n]
    for start in range(0, len(tokens), LANES):
        count = _list_searches(view, contexts, tokens, found, start, lanes)
        wide = _fill_lanes(contexts, tokens, lanes, count)
        while wide:
            wide = _narrow_lanes(view, level, lanes, wide)
        hits = _match_lanes(view, level, lanes, count, found)
        for k in range(hits):
            lane = lanes[uint64(lanes[k]["listed"])]
            index = uint64(lane["index"])
            set_weights(view, lane["address"], contexts[index]["scale"], found[index])


@inline_kernel
def _list_searches(view: View, contexts: Nodes, tokens: Ids, found: Nodes, start: int, lanes: Lanes) -> int:
    """Mark a batch's nodes as absent, and give a lane to each search that could succeed. Return how many.

    Here and below, an entry is always written to a list, and kept only if the count then rises. That avoids an `if`.
    """
    count = 0
    for i in range(uint64(start), uint64(min(start + LANES, len(tokens)))):
        set_absent(view, found[i])
        lanes[uint64(count)]["index"] = i
        count += (contexts[i]["first"] < contexts[i]["stop"]) & (tokens[i] >= 0)
    return count


@inline_kernel
def _fill_lanes(contexts: Nodes, tokens: Ids, lanes: Lanes, count: int) -> int:
    """Give the lanes their tokens and ranges. List those that span groups, and return how many."""
    wide = 0
    for k in range(count):
        lane = lanes[k]
        index = uint64(lane["index"])
        first, stop = contexts[index]["first"], contexts[index]["stop"]
        lane["token"], lane["first"], lane["stop"] = tokens[index], first, stop
        lanes[uint64(wide)]["listed"] = k
        wide += spans_groups(first, stop)
    return wide


@inline_kernel
def _narrow_lanes(view: View, level: Any, lanes: Lanes, count: int) -> int:
    """Narrow the ranges of the listed lanes. List those that still span groups, and return how many."""
    for k in range(count):
        lane = lanes[uint64(lanes[k]["listed"])]
        lane["address"], lane["shift"] = choose_fences(view.pages, level, lane["first"], lane["stop"])
        prefetch_fences(lane["address"])
    for k in range(count):
        lane = lanes[uint64(lanes[k]["listed"])]
        lane["first"], lane["stop"] = narrow_range(
            lane["address"], lane["shift"], lane["first"], lane["stop"], lane["token"]
        )
    wide = 0
    for k in range(count):  # As part of the loop above, this would make each lane wait for the one before.
        number = lanes[k]["listed"]
        lanes[uint64(wide)]["listed"] = number
        wide += spans_groups(lanes[uint64(number)]["first"], lanes[uint64(number)]["stop"])
    return wide


@inline_kernel
def _match_lanes(view: View, level: Any, lanes: Lanes, count: int, found: Nodes) -> int:
    """Look for each lane's token in its group. List the hits, with the addresses of their weights, and return how many.

    A hit's node gets its place and its children. Groups are what memory is slowest to give, so each is fetched while
    earlier ones are searched.
    """
    for k in range(count):
        lanes[k]["address"] = entry = entry_address(view.pages, level, lanes[k]["first"])
        prefetch_at(entry)
    hits, ahead = 0, min(_AHEAD, count)
    for k in range(ahead):
        _open_lane(view, level, lanes[k])
    for k in range(count):
        if k + ahead < count:
            _open_lane(view, level, lanes[uint64(k + ahead)])
        lane = lanes[k]
        group, widths = lane["address"], lane["widths"]
        place = match_in_group(group, widths, lane["first"], lane["stop"], lane["token"])
        if place != NONE:
            lane["address"] = weights = weights_address(view, level, group, widths, place)
            prefetch_at(weights)
            prefetch_at(weights + 8)
            node = found[uint64(lane["index"])]
            node["place"] = place
            node["first"], node["stop"] = children_of(level, group, widths, place)
            lanes[uint64(hits)]["listed"] = k
            hits += 1
    return hits


@inline_kernel
def _open_lane(view: View, level: Any, lane: Any) -> None:
    """Take a lane from its entry in the directory to its group, and prefetch that."""
    group, widths = group_of_entry(view.pages, level, lane["address"])
    lane["address"], lane["widths"] = group, widths
    prefetch_group(group, widths)
