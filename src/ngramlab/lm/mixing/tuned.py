"""A tuned model: the word n-gram model and its derived parts, mixed by a gate.

The file is the original model, with more under names that start with "tuning.". docs/mixing.md lists them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ngramlab.lm.memory import Budget
from ngramlab.lm.mixing.gate import HIDDEN, Gate
from ngramlab.lm.mixing.parts import SKIP, WORD, Experts, Part, Pattern, history_of
from ngramlab.lm.predictor import Floats
from ngramlab.lm.smoothing import Smoother
from ngramlab.lm.stored import StoredModel
from ngramlab.lm.trie import Trie
from ngramlab.store.reader import Store
from ngramlab.text.spans import Ids
from ngramlab.text.vocabulary import END, START

#: Tokens are scored this many at a time, so that their experts stay in the processor's cache.
_CHUNK = 1 << 12


class Tuned:
    """Gives a tuned model's probabilities. The first part is the word model. Threads may share it."""

    normalised = True

    def __init__(self, parts: Sequence[Part], gate: Gate) -> None:
        self.parts, self.gate = parts, gate
        self.order, self.vocabulary = parts[0].trie.order, parts[0].trie.vocabulary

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
            share = Budget(budget.memory // 2, budget.temp_dir)
            parts = [base_part(stored, share, maps, frequency)]
            for k, pattern in enumerate(patterns):
                trie = Trie(own := StoredModel(store, f"{prefix}{k}."), own.order, Smoother(), share)
                _verify(pattern, trie, maps, stored.order)
                parts.append(Part(pattern, trie, maps, frequency))
            features, experts = sum(part.feature_count for part in parts), sum(len(part.levels) for part in parts)
            hidden = read_matrix(store, f"{prefix}hidden", (HIDDEN, features + 1), np.float32)
            return cls(parts, Gate(hidden, read_matrix(store, f"{prefix}output", (experts, HIDDEN + 1), np.float32)))

    def log10_probs(self, ids: Ids) -> Floats:
        """Return each id's log10 probability given those before it. `START` and `GAP` get 0."""
        if len(ids) > 4 * _CHUNK:
            self.load_all()
        p = np.empty(len(ids))
        for start in range(0, len(ids), _CHUNK):
            history = history_of(ids, start, start + _CHUNK, self.order)
            p[start : start + _CHUNK] = self.gate.probabilities(consult(self.parts, history))
        p[(ids == START) | (ids < 0)] = 1
        with np.errstate(divide="ignore"):
            return np.log10(p, out=p)

    def distribution(self, context: Ids) -> Floats:
        """Return the probability of every id after `context`."""
        history = history_of(np.append(context, END).astype(np.int32), len(context), len(context) + 1, self.order)
        experts = consult(self.parts, history)
        g = self.gate.weights(experts.features)[:, 0].astype(float)
        g /= g @ experts.M[:, 0]
        p, first = np.zeros(len(self.vocabulary)), 0
        for part in self.parts:
            p += part.distribution(history, g[first : first + len(part.levels)])
            first += len(part.levels)
        p[START] = 0
        return p

    def load_all(self) -> None:
        """Read every block."""
        for part in self.parts:
            part.trie.load_all()


def base_part(stored: StoredModel, budget: Budget, maps: Ids, frequency: Any) -> Part:
    """Return the word model as a part, with modified Kneser-Ney smoothing whatever its own."""
    with stored.store.verifying():
        if stored.order < 2 or not stored.has("count", 1):
            raise ValueError("it lacks the counts that were tuned")
    return Part(Pattern((WORD,) * stored.order), Trie(stored, stored.order, Smoother(), budget), maps, frequency, True)


def consult(parts: Sequence[Part], history: Ids) -> Experts:
    """Return the parts' experts for the tokens of a history."""
    U, M = np.empty((2, sum(len(part.levels) for part in parts), history.shape[1]), np.float32)
    features = np.empty((sum(part.feature_count for part in parts), history.shape[1]), np.float32)
    expert = feature = 0
    for part in parts:
        part.fill(history, Experts(U[expert:], M[expert:], features[feature:]))
        expert, feature = expert + len(part.levels), feature + part.feature_count
    return Experts(U, M, features)


def read_matrix(store: Store, name: str, shape: tuple[int, ...], dtype: Any = np.float64) -> Any:
    """Return stored parameters, checked to have that shape and a moderate size."""
    with store.verifying(), np.errstate(over="ignore", invalid="ignore"):
        values = store.read(name, dtype=dtype).reshape(shape)
        if not (np.abs(values) < 1e6).all():
            raise ValueError(f"{name} is out of range")
    return values


def _verify(pattern: Pattern, trie: Trie, maps: Ids, order: int) -> None:
    places = pattern.places
    if not (
        all(type(place) is int and SKIP <= place < len(maps) for place in places)
        and 2 <= trie.order == len(pattern.seen) <= len(places) <= order
        and places[-1] != SKIP
        and trie.counted
        and len(trie.vocabulary) == max(maps[k].max() for _, k in pattern.seen) + 1
        and (places[-1] != WORD or len(trie.vocabulary) == maps.shape[1])
    ):
        raise ValueError("a part does not fit its pattern")
