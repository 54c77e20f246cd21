"""A tuned model: the word n-gram model and its derived parts, mixed by a gate.

The file is the original model, with more under names that start with "tuning.". docs/mixing.md lists them.
"""

import threading
from typing import Any

import numpy as np

from ngramlab.compiled import inline_kernel, kernel
from ngramlab.lm.memory import Budget
from ngramlab.lm.mixing.experts import Panel, Part, find_depths, finish_experts
from ngramlab.lm.mixing.files import read_matrix
from ngramlab.lm.mixing.gate import HIDDEN, Gate, mix_experts, weigh
from ngramlab.lm.mixing.index import WORK_ROWS, Index, build_index, index_bytes, look_up
from ngramlab.lm.mixing.patterns import SKIP, WORD, Pattern
from ngramlab.lm.predictor import Floats
from ngramlab.lm.stored import StoredModel
from ngramlab.text.spans import Ids
from ngramlab.text.vocabulary import START

_CHUNK, _LANES = 1 << 12, 256
#: A call that searches the tries costs as much as indexing this many n-grams.
_GRAMS_A_CALL = 100_000
#: An index of fewer n-grams costs no less, as its kernels must be loaded.
_LEAST_GRAMS = 10_000_000


class Tuned:
    """Gives a tuned model's probabilities. Threads may share it.

    Short queries search the tries, which are read as they are needed. A long query, which would read nearly all of
    them, builds an index instead if the budget has room, and so do short ones once they have taken as long as that
    would. The scores are the same to the last bit.
    """

    normalised = True

    def __init__(self, panel: Panel, gate: Gate, budget: Budget) -> None:
        self.panel, self.gate = panel, gate
        self.order, self.vocabulary = panel.parts[0].stored.order, panel.parts[0].stored.vocabulary
        grams = max(sum(sum(part.stored.sizes) for part in panel.parts), _LEAST_GRAMS)
        #: How many more calls may search the tries, and how many ids one of them may have.
        self._patience = self._longest = grams / _GRAMS_A_CALL if index_bytes(panel.parts) <= budget.spare else np.inf
        self._index: Index | None = None
        self._lock = threading.Lock()

    @classmethod
    def load(cls, stored: StoredModel, budget: Budget) -> "Tuned":
        """Read and verify what `tune` wrote."""
        store, prefix, size = stored.store, f"{stored.prefix}tuning.", stored.sizes[1]
        with store.verifying():
            maps = store.read(f"{prefix}classes", dtype=np.int32).reshape(-1, size)
            frequency = store.read(f"{prefix}frequency", dtype=np.int64).reshape(size)
            if maps.min() < 0 or maps.max() >= size or frequency.min() < 0 or (maps[WORD] != np.arange(size)).any():
                raise ValueError("a word class is out of range")
            patterns = [Pattern(tuple(places)) for places in store.meta(f"{prefix}record")["patterns"]]
            models = [stored, *(StoredModel(store, f"{prefix}{k}.") for k in range(len(patterns)))]
            grams = sum(sum(model.sizes) for model in models)
            parts = []
            for pattern, model in zip([Pattern((WORD,) * stored.order), *patterns], models, strict=True):
                _verify(pattern, model, maps, stored.order)
                parts.append(Part(pattern, model, budget.share(sum(model.sizes) / grams)))
            panel = Panel(parts, maps, frequency)
            hidden = read_matrix(store, f"{prefix}hidden", (HIDDEN, panel.feature_count + 1), np.float32)
            output = read_matrix(store, f"{prefix}output", (len(panel.roles), HIDDEN + 1), np.float32)
        return cls(panel, Gate(hidden, output), budget)

    def log10_probs(self, ids: Ids) -> Floats:
        """Return each id's log10 probability given those before it. `START` and `GAP` get 0."""
        if index := self._index or self._index_if_due(len(ids)):
            panel, p = self.panel, np.empty(len(ids))
            _probabilities(
                index, self.order, panel.maps, panel.roles, panel.emission, panel.uniform, *self.gate, ids, p
            )
        else:
            p = self._search(ids)
            p[(ids == START) | (ids < 0)] = 1
        with np.errstate(divide="ignore"):
            return np.log10(p, out=p)

    def distribution(self, context: Ids) -> Floats:
        """Return the probability of every id after `context`."""
        return self.panel.distribution(context[max(len(context) - self.order + 1, 0) :], self.gate.weights)

    def load_all(self) -> None:
        """Read every block."""
        for part in self.panel.parts:
            part.trie.load_all()

    def _index_if_due(self, length: int) -> Index | None:
        with self._lock:
            self._patience -= 1
            if self._patience < 0 or length > self._longest:
                self._index = build_index(self.panel.parts)
                self._patience = self._longest = np.inf
        return self._index

    def _search(self, ids: Ids) -> Floats:
        if len(ids) > 4 * _CHUNK:  # Reading all at once is quicker than as it is needed.
            self.load_all()
        p = np.empty(len(ids))
        for start in range(0, len(ids), _CHUNK):
            before = min(start, self.order - 1)
            experts = self.panel.consult(ids[start - before : start + _CHUNK])
            p[start : start + _CHUNK] = self.gate.probabilities(experts)[before:]
        return p


@kernel
def _probabilities(
    index: Index,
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
    """Do with the index what `Tuned._search` does, on few enough ids at a time that the work stays in the cache."""
    lanes = min(_LANES, (len(ids) + order + 15) // 16 * 16)
    U, M, types = _aligned(len(roles), lanes), _aligned(len(roles), lanes), _aligned(len(roles), lanes)
    features, some_p = _aligned(hidden.shape[1] - 1, lanes), np.empty(lanes, np.float32)
    depth, classes = np.empty(lanes, np.int32), np.empty((len(maps), lanes), np.int32)
    work = np.empty((index.levels[:, 1].max() + 1, WORK_ROWS, lanes), np.int64)
    for start in range(0, len(ids), lanes - order + 1):
        before = min(start, order - 1)
        some = ids[start - before : start + lanes - order + 1]
        find_depths(some, depth)
        for k in range(len(maps)):
            for i in range(len(some)):
                classes[k, i] = maps[k, some[i]]
        look_up(index, classes, depth[: len(some)], work, U, M, types)
        finish_experts(some, roles, emission, uniform, U, M, types, features)
        weigh(hidden, output, features, types)  # The weights take the place of what is no longer needed.
        mix_experts(types, U, M, some_p)
        for i in range(before, len(some)):
            p[start - before + i] = some_p[i] if some[i] != START and some[i] >= 0 else 1


@inline_kernel
def _aligned(rows: int, lanes: int) -> Any:
    spacious = np.zeros(rows * lanes + 16, np.float32)
    start = -np.int64(spacious.ctypes.data) % 64 // 4
    return spacious[start : start + rows * lanes].reshape(rows, lanes)


def _verify(pattern: Pattern, model: StoredModel, maps: Ids, order: int) -> None:
    places = pattern.places
    if not (
        all(type(place) is int and SKIP <= place < len(maps) for place in places)
        and 2 <= model.order == len(pattern.seen) <= len(places) <= order
        and places[-1] != SKIP
        and model.has("count", 1)
        and model.sizes[1] == max(maps[k].max() for _, k in pattern.seen) + 1
    ):
        raise ValueError("a part does not fit its pattern")
