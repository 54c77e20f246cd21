"""A tuned model: the word n-gram model and its derived parts, mixed by a gate.

The file is the original model, with more under names that start with "tuning.". docs/mixing.md lists them.
"""

import math
import threading
from typing import Any

import numpy as np

from ngramlab.lm.mix.files import read_matrix
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.lm.tune.experts import Panel, Part
from ngramlab.lm.tune.gate import HIDDEN, Gate
from ngramlab.lm.tune.index import build_index, index_bytes
from ngramlab.lm.tune.indexed import Indexed
from ngramlab.lm.tune.patterns import SKIP, WORD, Pattern
from ngramlab.runtime.memory import Budget
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

_CHUNK = 1 << 12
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
        self._patience = self._longest = grams / _GRAMS_A_CALL if index_bytes(panel.parts) <= budget.spare else math.inf
        self._indexed: Indexed | None = None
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
                parts.append(Part(pattern, model, budget.share(sum(model.sizes) / grams), sparse=True))
            panel = Panel(parts, maps, frequency)
            hidden = read_matrix(store, f"{prefix}hidden", (HIDDEN, panel.feature_count + 1), np.float32)
            output = read_matrix(store, f"{prefix}output", (len(panel.roles), HIDDEN + 1), np.float32)
        return cls(panel, Gate(hidden, output), budget)

    def log10_probs(self, ids: Ids) -> Floats:
        """Return each id's log10 probability given those before it. `START` and `GAP` get 0."""
        if indexed := self._indexed or self._index_if_due(len(ids)):
            p = indexed.probabilities(ids)
        else:
            p = self._search(ids)
            p[(ids == START) | (ids < 0)] = 1
        with np.errstate(divide="ignore"):
            return np.log10(p, out=p)

    def score_line(self, padded: bytes, chars: int) -> Any:
        """Return what `Scorer` needs of one pretokenized line, or only NaN while there is no index."""
        return self._indexed.score_line(padded, chars) if self._indexed else (math.nan,)

    def distribution(self, context: Ids) -> Floats:
        """Return the probability of every id after `context`."""
        return self.panel.distribution(context[max(len(context) - self.order + 1, 0) :], self.gate.weights)

    def load_all(self) -> None:
        """Read every block."""
        for part in self.panel.parts:
            part.trie.load_all()

    def _index_if_due(self, length: int) -> Indexed | None:
        with self._lock:
            self._patience -= 1
            if self._patience < 0 or length > self._longest:
                index = build_index(self.panel.parts)
                self._indexed = index and Indexed(index, self.panel, self.gate)
                self._patience = self._longest = math.inf
        return self._indexed

    def _search(self, ids: Ids) -> Floats:
        if len(ids) > 4 * _CHUNK:  # Reading all at once is quicker than as it is needed.
            self.load_all()
        p = np.empty(len(ids))
        for start in range(0, len(ids), _CHUNK):
            before = min(start, self.order - 1)
            experts = self.panel.consult(ids[start - before : start + _CHUNK])
            p[start : start + _CHUNK] = self.gate.probabilities(experts)[before:]
        return p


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
