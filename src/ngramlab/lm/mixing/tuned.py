"""A tuned model: the word n-gram model and its derived parts, mixed by a gate.

The file is the original model, with more under names that start with "tuning.". docs/mixing.md lists them.
"""

import threading

import numpy as np

from ngramlab.lm.memory import BASELINE_BYTES, Budget
from ngramlab.lm.mixing.experts import Panel, Part
from ngramlab.lm.mixing.files import read_matrix
from ngramlab.lm.mixing.gate import HIDDEN, Gate
from ngramlab.lm.mixing.index import Index, index_bytes
from ngramlab.lm.mixing.patterns import SKIP, WORD, Pattern
from ngramlab.lm.predictor import Floats
from ngramlab.lm.smoothing import Smoother
from ngramlab.lm.stored import StoredModel
from ngramlab.lm.trie import Trie
from ngramlab.text.spans import Ids
from ngramlab.text.vocabulary import START

_CHUNK = 1 << 12
#: Scoring a token without the index costs as much as indexing this many n-grams, and a call as much as these tokens.
_GRAMS_A_TOKEN, _TOKENS_A_CALL = 100, 500
#: A small job is over before the index's kernels have been loaded.
_LEAST_TOKENS = 50_000


class Tuned:
    """Gives a tuned model's probabilities. Threads may share it.

    It starts by searching the tries, which are read as they are needed. Once that has taken as long as building an
    index would, it builds one, if the budget has room. The scores are the same to the last bit.
    """

    normalised = True

    def __init__(self, panel: Panel, gate: Gate, budget: Budget | None = None) -> None:
        self.panel, self.gate = panel, gate
        self.order, self.vocabulary = panel.parts[0].trie.order, panel.parts[0].trie.vocabulary
        grams = sum(sum(part.trie.stored.sizes) for part in panel.parts)
        fits = budget and index_bytes(panel) + 16 * grams <= budget.spare
        self._patience = max(grams / _GRAMS_A_TOKEN, _LEAST_TOKENS) if fits else np.inf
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
                parts.append(
                    Part(pattern, Trie(model, model.order, Smoother(), share_of(budget, sum(model.sizes) / grams)))
                )
            panel = Panel(parts, maps, frequency)
            hidden = read_matrix(store, f"{prefix}hidden", (HIDDEN, panel.feature_count + 1), np.float32)
            output = read_matrix(store, f"{prefix}output", (len(panel.roles), HIDDEN + 1), np.float32)
        return cls(panel, Gate(hidden, output), budget)

    def log10_probs(self, ids: Ids) -> Floats:
        """Return each id's log10 probability given those before it. `START` and `GAP` get 0."""
        if self._index is None:
            with self._lock:
                self._patience -= len(ids) + _TOKENS_A_CALL
                if self._patience < 0 and self._index is None:
                    self._index = Index(self.panel, self.gate)
        p = self._index.probabilities(ids) if self._index else self._search(ids)
        np.putmask(p, (ids == START) | (ids < 0), 1)
        with np.errstate(divide="ignore"):
            return np.log10(p, out=p)

    def distribution(self, context: Ids) -> Floats:
        """Return the probability of every id after `context`."""
        return self.panel.distribution(context[max(len(context) - self.order + 1, 0) :], self.gate.weights)

    def load_all(self) -> None:
        """Read every block."""
        for part in self.panel.parts:
            part.trie.load_all()

    def _search(self, ids: Ids) -> Floats:
        if len(ids) > 4 * _CHUNK:
            self.load_all()
        p = np.empty(len(ids))
        for start in range(0, len(ids), _CHUNK):
            before = min(start, self.order - 1)
            experts = self.panel.consult(ids[start - before : start + _CHUNK])
            p[start : start + _CHUNK] = self.gate.probabilities(experts)[before:]
        return p


def share_of(budget: Budget, share: float) -> Budget:
    """Return the budget of one of several tries."""
    return Budget(BASELINE_BYTES + int((budget.memory - BASELINE_BYTES) * share), budget.temp_dir)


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
