"""Random walks through a model, from a prompt to a sentence's end. Many walks, or *lanes*, advance together.

At each step every lane draws a token. One that is not allowed is refused, and the lane draws again at the next step.
After enough refusals it draws from a shorter context.

A run of tokens can be a copy of the corpus only if all its top-order n-grams are stored, so copies are found without
the corpus.
"""

import threading
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ngramlab.lm.query.drawing import POOL_BYTES_A_CHILD, Chain, Pool, Shape, draw_from_distributions, draw_from_trie
from ngramlab.lm.trie.lanes import descend, find_unigrams, workspace
from ngramlab.lm.trie.predictor import Floats, Predictor
from ngramlab.lm.trie.search import NONE, Nodes, View
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, is_short, kernel, uncompiled
from ngramlab.runtime.memory import Budget
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, GAP, START

#: How a walk came to stop: at a sentence's end, at the most tokens allowed, or for want of a token that it may take.
ENDED, CUT_OFF, STUCK = range(3)
_WALK = np.dtype(
    [
        ("outcome", np.int64),
        ("length", np.int64),
        # How many draws in a row have been refused.
        ("refusals", np.int64),
        # How many of the latest tokens may be a copy, and the most that ever might.
        ("copied", np.int64),
        ("longest_copy", np.int64),
        # Whether the walk, with its prompt, has an n-gram that the model does not store.
        ("is_new", np.bool_),
    ],
    align=True,
)
#: The empty context is the last resort, so it gets this many times the draws of any other.
_LAST_RESORT = 4
_DRAWS_A_CALL = 1 << 15
#: How many lanes draw at a time in a model over its budget. Each may touch several pages, of up to 2 MB each.
_LANES_OVER_BUDGET = 32
_MICROSECONDS_A_DRAW, _MICROSECONDS_A_SEARCH = 150, 60
#: The bounds on a pool's size, in children, unless the vocabulary needs more.
_POOL_CHILDREN = range(1 << 20, 1 << 25)


class Rules(NamedTuple):
    """What the walks may do."""

    #: The most tokens of context to draw from.
    context_length: int
    #: The sentence's end is refused before this many tokens.
    earliest_end: int
    max_tokens: int
    #: The most tokens in a row that may be a copy, or 0 for any number.
    max_copy: int
    #: The highest order of the n-grams that are looked up.
    depth: int
    #: The order of the n-grams by which copies are measured.
    copy_order: int
    #: How many draws are refused before a shorter context is tried.
    patience: int
    vocabulary_size: int


class Walks(NamedTuple):
    """A batch of walks. `records` and the columns of `tokens` have one entry for each."""

    records: NDArray[np.void]
    #: The prompt's last `context_length` ids, padded with `GAP`, and then those drawn.
    tokens: Ids
    prompt_length: int
    #: The walk that each lane has. A walk that stops gives up its lane, so those in use come first.
    lanes: NDArray[np.int64]
    #: `paths[k, lane]` is the (k + 1)-gram that ends with the lane's last token, and `extended` with the one drawn.
    paths: Nodes
    extended: Nodes
    search: NDArray[np.void]

    def drawn(self, rules: Rules) -> Ids:
        """Return the ids of all the walks, end to end."""
        lengths = self.records["length"]
        steps = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        return self.tokens[rules.context_length + steps, np.repeat(np.arange(len(lengths)), lengths)]


class Walker(Protocol):
    #: Has the contexts to draw from, and the n-grams that count as copies.
    trie: Trie

    def advance(self, rules: Rules, walks: Walks, live: int, chance: Floats) -> int:
        """Take a step in the first `live` lanes for each row of random numbers. Return how many are still in use."""


def walk(walker: Walker, rules: Rules, prompt: Ids, count: int, random: np.random.Generator) -> Walks:
    """Return `count` walks that go on from the prompt."""
    trie = walker.trie
    tokens = np.empty((rules.context_length + rules.max_tokens, count), np.int32)
    padded = np.append(np.full(rules.depth + rules.context_length, GAP, np.int32), prompt)
    tokens[: rules.context_length] = padded[len(padded) - rules.context_length :, None]
    paths = np.repeat(trie.locate(padded[-rules.depth :], rules.depth)[:, -1:], count, axis=1)
    walks = Walks(np.zeros(count, _WALK), tokens, len(prompt), np.arange(count), paths, paths.copy(), workspace())
    live, steps_taken = count, 0
    while live:  # The first calls take few steps, so that a short walk can finish without compiling.
        steps = max(min(steps_taken // 2 + 4, _DRAWS_A_CALL // live), 1)
        live = walker.advance(rules, walks, live, random.random((steps, live)))
        steps_taken += steps
    return walks


class TrieWalker:
    """Draws from a trie's own weights, as `Chain` says. It keeps its pool from call to call. Threads may share it."""

    def __init__(self, trie: Trie, shape: Shape, smoothed: bool, budget: Budget) -> None:
        self.trie = trie
        affordable = min(max(budget.spare // 4 // POOL_BYTES_A_CHILD, _POOL_CHILDREN.start), _POOL_CHILDREN.stop)
        self._children = max(affordable, 2 * trie.stored.sizes[1])
        self._chain = Chain(
            smoothed, shape.for_kernels(), trie.stored.sizes[1], np.array([trie.root]), Pool.empty(0, 0)
        )
        self._lock = threading.Lock()

    def advance(self, rules: Rules, walks: Walks, live: int, chance: Floats) -> int:
        short = is_short(chance.size * (_MICROSECONDS_A_DRAW + _MICROSECONDS_A_SEARCH * rules.depth))
        view = self.trie.view(compiled=not short)
        with self._lock:
            self._grow_pool(chance.size)
            if self.trie.sweep_chars and not short:
                with self.trie.stored.store.scattered_reads():
                    return self._advance_within_budget(view, rules, walks, live, chance)
            return (uncompiled(_take_steps) if short else _take_steps)(view, self._chain, rules, walks, live, chance)

    def _advance_within_budget(self, view: View, rules: Rules, walks: Walks, live: int, chance: Floats) -> int:
        """Do as `_take_steps` for a model over its budget, whose pages must be handed back every few lanes."""
        drawn = np.empty(live, np.int32)
        for step in chance:
            for first in range(0, live, _LANES_OVER_BUDGET):
                stop = min(first + _LANES_OVER_BUDGET, live)
                _draw(view, self._chain, rules, walks, first, step[first:stop], drawn[first:stop])
                self.trie.keep_to_budget()
            live = _take(rules, walks, drawn[:live])
        return live

    def _grow_pool(self, draws: int) -> None:
        """Replace the pool by an empty, larger one if these draws might fill its slots and the budget has room."""
        pool = self._chain.pool
        wanted = 2 * (int(pool.used[0]["contexts"]) + draws)
        slots = 1 << min(8 * wanted, self._children // 4).bit_length()
        if wanted > len(pool.slots) and slots > len(pool.slots):
            self._chain = self._chain._replace(pool=Pool.empty(self._children, slots))


class DistributionWalker:
    """Draws from any predictor, by computing its whole distribution for each context."""

    def __init__(self, trie: Trie, predictor: Predictor, shape: Shape) -> None:
        self.trie, self._predictor, self._shape = trie, predictor, shape

    def advance(self, rules: Rules, walks: Walks, live: int, chance: Floats) -> int:
        places = np.arange(rules.context_length)
        for step in chance:
            if not live:
                break
            lanes = walks.lanes[:live]
            records = walks.records[lanes]
            contexts = walks.tokens[records["length"][:, None] + places, lanes[:, None]]
            contexts[places < (records["refusals"] // rules.patience)[:, None]] = GAP
            drawn = draw_from_distributions(self._predictor, self._shape, contexts, step[:live])
            short = is_short(live * _MICROSECONDS_A_SEARCH * rules.depth)
            look_up, take = (uncompiled(_look_up), uncompiled(_take)) if short else (_look_up, _take)
            look_up(self.trie.view(compiled=not short), rules, walks, 0, drawn)
            live = take(rules, walks, drawn)
        return live


@kernel
def _take_steps(trie: View, chain: Chain, rules: Rules, walks: Walks, live: int, chance: Floats) -> int:
    """Do as `Walker.advance` says."""
    drawn = np.empty(live, np.int32)
    for step in range(len(chance)):
        if not live:
            break
        _draw(trie, chain, rules, walks, 0, chance[step], drawn[:live])
        live = _take(rules, walks, drawn[:live])
    return live


@kernel
def _draw(trie: View, chain: Chain, rules: Rules, walks: Walks, first: int, chance: Floats, drawn: Ids) -> None:
    """Draw and look up a token for each lane from `first` on. Every `patience` refusals shorten a lane's context."""
    lengths = np.empty(len(drawn), np.int32)
    for k in range(len(drawn)):
        refusals = walks.records[walks.lanes[first + k]]["refusals"]
        lengths[k] = max(rules.context_length - refusals // rules.patience, 0)
    draw_from_trie(trie, chain, walks.paths[:, first:], lengths, chance, drawn)
    _look_up(trie, rules, walks, first, drawn)


@borrowing_kernel
def _look_up(trie: View, rules: Rules, walks: Walks, first: int, drawn: Ids) -> None:
    """Fill in `extended` for the lanes from `first` on, given the tokens that they have drawn."""
    find_unigrams(trie, drawn, walks.extended[0, first:])
    for k in range(1, rules.depth):
        descend(trie, k + 1, walks.paths[k - 1, first:], drawn, walks.extended[k, first:], walks.search)


@borrowing_kernel
def _take(rules: Rules, walks: Walks, drawn: Ids) -> int:
    """Take or refuse the token that each lane has drawn. Return how many lanes are still in use."""
    live = 0
    for lane in range(len(drawn)):
        number = walks.lanes[lane]
        if _is_allowed(rules, walks, lane, drawn[lane]):
            goes_on, path = _accept(rules, walks, lane, drawn[lane]), walks.extended
        else:
            goes_on, path = _refuse(rules, walks.records[number]), walks.paths
        if goes_on:
            walks.lanes[live] = number
            for k in range(rules.depth):
                walks.paths[k, live] = path[k, lane]
            live += 1
    return live


@inline_kernel
def _is_allowed(rules: Rules, walks: Walks, lane: int, token: int) -> bool:
    """Tell whether a lane may take a token: no early end, no unknown token, and no copy that is too long."""
    record = walks.records[walks.lanes[lane]]
    if token == END:
        return record["length"] >= rules.earliest_end
    if not START < token < rules.vocabulary_size:
        return False
    return rules.max_copy == 0 or _copied(rules, walks, lane) <= rules.max_copy


@inline_kernel
def _copied(rules: Rules, walks: Walks, lane: int) -> int:
    """Return how many of a lane's latest tokens may be a copy, if it takes the one that it has drawn."""
    if walks.extended[rules.copy_order - 1, lane]["place"] == NONE:
        return 0
    return max(walks.records[walks.lanes[lane]]["copied"] + 1, rules.copy_order)


@inline_kernel
def _accept(rules: Rules, walks: Walks, lane: int, token: int) -> bool:
    """Add a token to a lane's walk, and tell whether the walk goes on."""
    number = walks.lanes[lane]
    record = walks.records[number]
    longest = min(walks.prompt_length + record["length"], rules.depth - 1)
    record["is_new"] |= walks.extended[longest, lane]["place"] == NONE
    if token == END or record["length"] == rules.max_tokens:
        record["outcome"] = ENDED if token == END else CUT_OFF
        return False
    record["copied"] = _copied(rules, walks, lane)
    record["longest_copy"] = max(record["longest_copy"], record["copied"])
    walks.tokens[rules.context_length + record["length"], number] = token
    record["length"] += 1
    record["refusals"] = 0
    return True


@inline_kernel
def _refuse(rules: Rules, record: np.void) -> bool:
    """Count a refusal, and tell whether the walk may draw again."""
    record["refusals"] += 1
    if record["refusals"] < rules.patience * (rules.context_length + _LAST_RESORT):
        return True
    record["outcome"] = STUCK
    return False
