"""A stored model made ready for queries, at one order and with one smoother.

The arrays are allocated whole and filled a block at a time, when a query first needs it, so a short query costs
little however large the model is.
"""

import math
import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ngramlab.lm.count.branches import Counts
from ngramlab.lm.trie import lookup
from ngramlab.lm.trie.lookup import FIRST_UNIGRAM, NONE, READY, ROOT, WANTED, Arrays, Nodes, find_child
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.smoothing import Smoother
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.lm.trie.sweeping import BYTES_A_CHAR, sweep
from ngramlab.lm.trie.weights import Weights
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.memory import Arena, Budget
from ngramlab.runtime.threads import thread_map
from ngramlab.store.schema import BLOCK, BLOCK_BITS
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

_BLOCKS_A_LOAD = 16
_SHORT_QUERY = 256
_NARROW_NODES = 2**31


class Trie:
    """Gives probabilities of token ids, with the `Weights` of these settings. Threads may share it."""

    def __init__(
        self, stored: StoredModel, order: int, smoother: Smoother | None, budget: Budget, sparse: bool = False
    ) -> None:
        """`sparse` suits a trie of which little will be read."""
        self.stored, self.order, self.smoother = stored, order, smoother
        self.vocabulary = stored.vocabulary
        self._weights = weights = Weights(stored, order, smoother)
        self.counted, self.interpolates, self.uniform = weights.counted, weights.interpolates, weights.uniform
        self._katz, self._penalty = weights.katz, weights.penalty
        #: False if scores are not probabilities.
        self.normalised = not weights.penalty

        #: The first node of each order from 0, and the end. Each begins a block, after at least one spare place.
        self.starts = [ROOT]
        for size in stored.sizes[: order + 1]:
            self.starts.append(self.starts[-1] + (size // BLOCK + 1) * BLOCK)
        contexts, nodes = self.starts[-2:]
        node_type = node_dtype(nodes)
        self.arena = Arena(budget, 8 * nodes + (4 + node_type.itemsize) * contexts, sparse)
        zeros = self.arena.zeros
        self.arrays = Arrays(
            lookup.token_array(nodes, zeros),
            zeros(contexts, node_type),
            zeros(nodes, np.float32),
            zeros(contexts, np.float32),
            np.zeros(contexts // BLOCK, np.uint8),
        )
        self.arrays.weight[NONE], self.arrays.backoff[NONE] = (0, 1) if self.interpolates else (math.nan, 0)
        #: Katz's back-off of each context before `normalise` has divided it, and 0 afterwards.
        self._left_over = zeros(contexts if self._katz else 0, np.float32)
        #: Whether the kernel `probabilities` alone gives this trie's scores.
        self.direct = not (self._katz or self._penalty or self.arena.on_disk)
        #: If long queries sweep the file, each at about the same cost, how much text to give at once. Otherwise 0.
        self.sweep_chars = 0
        if self.arena.on_disk and not (self._katz or self._penalty):
            self.sweep_chars = max(budget.spare // BYTES_A_CHAR, 1 << 20)
        self._lock = threading.Lock()
        self._loaded: set[int] = set()
        self._whole = False
        self._load([ROOT // BLOCK])

    def log10_probs(self, ids: Ids) -> Floats:
        """Return each id's log10 probability given those before it. `START` and `GAP` get 0."""
        if self._katz:
            self._normalise_path(self.locate(ids)[:, :-1])
        if self.sweep_chars and len(ids) > _SHORT_QUERY:
            out = sweep(self._weights, ids)
        else:
            out = np.empty(len(ids))
            self._retry(lambda: lookup.probabilities(*self.arrays, self.order, self.uniform, ids, out), len(ids))
        if self.interpolates:
            with np.errstate(all="ignore"):
                np.log10(out, out=out)
        if self._penalty:
            out[1:] += self._penalty * self._unstored_contexts(ids[:-1]) * (ids[1:] != START) * (ids[1:] >= 0)
        return out

    def locate(self, ids: Ids, order: int | None = None) -> Nodes:
        """Return at [k, i] the node of the (k + 1)-gram that ends at `ids[i]`, or `NONE`, for k below `order`."""
        nodes = np.zeros((order or self.order, len(ids) + 1), np.int64)
        token, children, _, _, state = self.arrays
        self._retry(lambda: lookup.locate(token, children, state, ids, nodes), len(ids))
        return nodes[:, 1:]

    def distribution(self, context: Ids) -> Floats:
        """Return the probability of every id after `context`."""
        # One more id makes `locate` load the contexts' children.
        path = self.locate(np.append(context[max(len(context) - self.order + 1, 0) :], np.int32(START)))[:, :-1]
        if self._katz:
            self._normalise_path(path)
        token, children, weight, backoff, _ = self.arrays
        p = np.full(len(self.vocabulary), self.uniform if self.interpolates else 0.0)
        for node in [ROOT, *(path[:-1, -1] if path.size else ())]:
            own = slice(children[node], children[node + 1])
            tokens, weights = token[own], weight[own]
            if self.interpolates:
                p *= backoff[node]
                p[tokens] += weights
            else:
                p *= np.float64(10) ** backoff[node]
                p[tokens] = np.where(np.isnan(weights), p[tokens], 10.0 ** weights.astype(float))
        p[START] = 0
        return p * 10 ** (self._penalty * self._unstored_contexts(context)[-1]) if self._penalty and len(context) else p

    def extend(self, paths: Nodes, ids: Ids) -> Nodes:
        """Return the paths after one more id each. A path is a column of nodes, as `locate` gives."""
        self.require(paths[:-1])
        extended = np.empty(paths.shape, np.int64)
        _extend(self.arrays.token, self.arrays.children, np.ascontiguousarray(paths), ids, extended)
        return extended

    def require(self, contexts: Nodes) -> None:
        """Make these contexts ready."""
        if not self._whole:
            blocks = contexts >> BLOCK_BITS
            if len(unread := blocks[(self.arrays.state[blocks] != READY) & (blocks != NONE)]):
                self._load(np.unique(unread).tolist())

    def load_all(self) -> None:
        """Read every block."""
        if not self._whole:
            self._load(range(ROOT // BLOCK, len(self.arrays.state)))
            self.arrays.state[NONE], self._whole = READY, True

    def normalise(self, contexts: Nodes, shorter: Nodes) -> None:
        """Finish the back-offs of ready contexts, given each one's node without its first token.

        Only Katz's need it: backoff(h) = left-over mass / (1 - sum of p(w | h') over the stored children hw).
        """
        if self._katz:
            _normalise(*self.arrays[:4], self._left_over, contexts, shorter)

    def _normalise_path(self, path: Nodes) -> None:
        for k in range(self.order - 1):
            self.normalise(path[k].copy(), path[k - 1].copy() if k else np.full(path.shape[1], ROOT))

    def _unstored_contexts(self, ids: Ids) -> Counts:
        """Count the unstored contexts that end at each id within its sentence. Stupid back-off pays for each."""
        places = np.arange(len(ids))
        begins = np.maximum.accumulate(np.where(ids == START, places, (places + 1) * (ids < 0)))
        return np.minimum(places - begins + 1, self.order - 1) - np.count_nonzero(self.locate(ids)[:-1], axis=0)

    def _retry(self, attempt: Callable[[], bool], size: int) -> None:
        if size > 8 * len(self.arrays.state) + _SHORT_QUERY:  # So long a query would want nearly every block.
            self.load_all()
        while not attempt():
            self._load(np.flatnonzero(self.arrays.state == WANTED).tolist())
        self.arena.release()

    def _load(self, blocks: Iterable[int]) -> None:
        with self._lock:
            runs: list[list[int]] = []
            for block in blocks:
                if block in self._loaded:  # A kernel in another thread may have marked it as wanted meanwhile.
                    self.arrays.state[block] = READY
                    continue
                # Low orders have many children a block, so their runs are short.
                longest = 1 if block * BLOCK < self.starts[min(3, self.order)] else _BLOCKS_A_LOAD
                if runs and runs[-1][-1] == block - 1 and len(runs[-1]) < longest and block * BLOCK not in self.starts:
                    runs[-1].append(block)
                else:
                    runs.append([block])
            for _ in thread_map(self._load_run, runs):
                self.arena.release()

    def _load_run(self, blocks: list[int]) -> None:
        stored, (token, children, weight, backoff, state) = self.stored, self.arrays
        n = sum(start <= blocks[0] * BLOCK for start in self.starts) - 1
        start = blocks[0] * BLOCK - self.starts[n]
        stop = min(start + len(blocks) * BLOCK, stored.sizes[n])
        offsets = stored.children(n, start, stop)
        first, last = int(offsets[0]), int(offsets[-1])
        contexts = slice(self.starts[n] + start, self.starts[n] + stop)
        grams = slice(self.starts[n + 1] + first, self.starts[n + 1] + last)
        np.add(offsets, self.starts[n + 1], out=children[contexts.start : contexts.stop + 1], casting="unsafe")
        token[grams] = stored.tokens(n + 1, first, last)
        lookup.index_tokens(token, grams.start, grams.stop)
        self._weights.fill(n, start, offsets, weight[grams], backoff[contexts])
        if self._katz and n:
            self._left_over[contexts], backoff[contexts] = backoff[contexts], 0
        self._loaded.update(blocks)
        state[blocks[0] : blocks[-1] + 1] = READY


def node_dtype(nodes: int) -> np.dtype[Any]:
    """Return the type that numbers so many nodes."""
    return np.dtype(np.int32 if nodes < _NARROW_NODES else np.int64)


@kernel
def _extend(token: Ids, children: Nodes, paths: Nodes, ids: Ids, extended: Nodes) -> None:
    for lane in range(len(ids)):
        extended[0, lane] = FIRST_UNIGRAM + ids[lane]
    for k in range(1, len(paths)):
        for lane in range(len(ids)):
            extended[k, lane] = find_child(token, children, paths[k - 1, lane], ids[lane])


@kernel
def _normalise(
    token: Ids, children: Nodes, weight: Any, backoff: Any, left_over: Any, contexts: Nodes, shorter: Nodes
) -> None:
    for k in range(len(contexts)):
        context = contexts[k]
        mass = left_over[context]
        if mass == 0:
            continue
        free = 1.0
        for child in range(children[context], children[context + 1]):
            lower = (
                FIRST_UNIGRAM + token[child]
                if shorter[k] == ROOT
                else find_child(token, children, shorter[k], token[child])
            )
            if not math.isnan(weight[child] + weight[lower]):
                free -= math.exp(weight[lower] * math.log(10))
        backoff[context] = math.log10(mass / max(free, 1e-7))
        left_over[context] = 0
