"""The one search for an n-gram and the one back-off recursion, as kernels that read the file in place.

To find a context's child, the fences narrow its range of children to one group, and one vector comparison finds the
token there. `advance` does that for a single token at every order. `lanes` takes the same steps for many at once.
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
    group_bytes,
    high_bits_in,
    open_group,
    token_in,
)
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

_CACHE_LINE = 64


class View(NamedTuple):
    """A trie at one order and with one smoother, as kernels see it."""

    #: `Pages`, or for a compiled kernel all their bases.
    pages: Any
    #: A `LEVEL` for each order from 0.
    levels: Any
    #: Whether a row of weights belongs to a code, as with counts, or to a place.
    counted: bool
    #: Whether weights are linear and interpolate. If not, they are log10 values in back-off form.
    interpolates: bool
    #: The probability in which interpolation ends.
    uniform: float


@inline_kernel
def interpolate(weight: float, backoff: float, lower: float, interpolates: bool) -> float:
    """Return p(w | h), given the weight of hw, the back-off of h, and p(w | h less its first token).

    In back-off form all four are log10 values, and a weight of NaN means that hw has no probability of its own.
    """
    if interpolates:
        return weight + backoff * lower
    return either(np.isnan(weight), backoff + lower, weight)


@inline_kernel
def find_child(view: View, n: int, first: int, stop: int, token: int) -> int:
    """Return the place of the n-gram that ends in `token`, among those from `first` up to `stop`, or `NONE`."""
    level = view.levels[n]
    if first == stop:
        return NONE
    while spans_groups(first, stop):
        fences, shift = choose_fences(view.pages, level, first, stop)
        first, stop = narrow_range(fences, shift, first, stop, token)
    group, widths = open_group(view.pages, level, first)
    return match_in_group(group, widths, first, stop, token)


@inline_kernel
def spans_groups(first: int, stop: int) -> bool:
    """Tell whether a range of places lies in more than one group."""
    return (first ^ (stop - 1)) >> GROUP_BITS != 0


@inline_kernel
def choose_fences(pages: Any, level: Any, first: int, stop: int) -> tuple[int, int]:
    """Return the address of the first fence inside a range, in the finest tier that has at most 32 there.

    Return too the tier's shift: its fence k is the token at the place k << shift.
    """
    groups_apart = (stop - 1 - first) >> GROUP_BITS
    digits = uint64(bit_length(groups_apart | 1) - 1) // uint64(GROUP_BITS)  # floor(log(groups_apart)), to base 32.
    tier = at_most(np.int64(digits), FENCE_TIERS - 1)
    shift = GROUP_BITS * (tier + 1)
    return address_of(pages, level["fences"][uint64(tier)] + 4 * ((first >> shift) + 1)), shift


@inline_kernel
def narrow_range(fences: int, shift: int, first: int, stop: int, token: int) -> tuple[int, int]:
    """Return the part of a range, between two neighbouring fences, in which the token would be."""
    fences_inside = ((stop - 1) >> shift) - (first >> shift)
    passed = lowest_bit(above_bits_at(fences, token) | 1 << fences_inside)
    start = ((first >> shift) + passed) << shift
    return either(passed == 0, first, start), either(passed == fences_inside, stop, start + (1 << shift))


@inline_kernel
def match_in_group(group: int, widths: int, first: int, stop: int, token: int) -> int:
    """Return the place of a token in a range that lies within one group, or `NONE`."""
    in_range = (1 << (stop - first)) - 1
    matches = (equal_bits_at(group, token) >> (first & (GROUP - 1))) & in_range  # Bit k is for the place first + k.
    # Seldom do two tokens of a range share their low 16 bits.
    while matches & (matches - 1) and high_bits_in(group, widths, first + lowest_bit(matches)) != token >> 16:
        matches &= matches - 1  # Drops the lowest bit.
    place = first + lowest_bit(matches)
    is_found = (matches != 0) & (high_bits_in(group, widths, place) == token >> 16)
    return either(is_found, place, NONE)


@inline_kernel
def set_weights(view: View, row: int, context_scale: Any, node: Any) -> None:
    """Set a node's weight, back-off and scale from the row of weights at the address `row`."""
    numerator, node["backoff"], node["scale"] = _row_at(view, row)
    node["weight"] = weight_of(view, numerator, context_scale)


@inline_kernel
def set_absent(view: View, node: Any) -> None:
    """Mark a node as not stored: it gets no place, no children and neutral weights."""
    node["place"], node["first"], node["stop"] = NONE, 0, 0
    node["weight"] = float32(0) if view.interpolates else float32(math.nan)
    node["backoff"], node["scale"] = float32(view.interpolates), float32(0)


@inline_kernel
def weight_of(view: View, numerator: Any, context_scale: Any) -> Any:
    """Return an n-gram's numerator times its context's scale, which in back-off form is a sum."""
    return numerator * context_scale if view.interpolates else numerator + context_scale


@inline_kernel
def read_node(view: View, n: int, place: Any) -> tuple[Any, Any, Any, Any, Any]:
    """Return where a stored n-gram's children begin and end, and its numerator, back-off and scale."""
    level = view.levels[n]
    group, widths = open_group(view.pages, level, place)
    return children_of(level, group, widths, place) + _row_at(view, weights_address(view, level, group, widths, place))


@inline_kernel
def read_children(view: View, n: int, context: Any, tokens: Ids, weights: Any) -> None:
    """Write the last tokens and the weights of a node's children, which have order n. The tokens are not checked."""
    level, first, scale = view.levels[n], context["first"], context["scale"]
    for place in all_at_once(first, context["stop"]):
        group, widths = open_group(view.pages, level, place)
        numerator = float_at(weights_address(view, level, group, widths, place))
        tokens[uint64(place - first)] = token_in(group, widths, place)
        weights[uint64(place - first)] = weight_of(view, numerator, scale)


@inline_kernel
def children_of(level: Any, group: Any, widths: Any, place: Any) -> tuple[Any, Any]:
    """Like `children_in`, for any order: the top one has no children."""
    return children_in(level, group, widths, place) if level["next_size"] else (0, 0)


@inline_kernel
def _row_at(view: View, row: Any) -> tuple[Any, Any, Any]:
    """Return the numerator, back-off and scale at an address."""
    return float_at(row), float_at(row + 4), float_at(row + 8) if view.counted else float32(0)


@inline_kernel
def weights_address(view: View, level: Any, group: Any, widths: Any, place: Any) -> Any:
    """Return the address of an n-gram's row of weights."""
    row = code_in(group, widths, place) if view.counted else place
    return address_of(view.pages, level["weights"] + row * level["row_bytes"])


@borrowing_kernel
def advance(view: View, before: Any, token: int, after: Any) -> tuple[float, int]:
    """Return one token's probability (log10, unless the model interpolates) and the length of its longest n-gram.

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
    if spans_groups(first, stop):
        prefetch_fences(choose_fences(view.pages, level, first, stop)[0])
    else:
        group, widths = open_group(view.pages, level, first)
        prefetch_group(group, widths)


@inline_kernel
def prefetch_fences(fences: int) -> None:
    """Prefetch the 32 fences, 128 bytes, that `narrow_range` will compare."""
    prefetch_at(fences)
    prefetch_at(fences + _CACHE_LINE)
    prefetch_at(fences + 2 * _CACHE_LINE - 1)


@inline_kernel
def prefetch_group(group: int, widths: int) -> None:
    """Prefetch the first two and the last two cache lines of a group."""
    last = group + group_bytes(widths)
    prefetch_at(group)
    prefetch_at(group + _CACHE_LINE)
    prefetch_at(max(last - _CACHE_LINE, group))
    prefetch_at(last)
