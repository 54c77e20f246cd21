"""A tuned model: the word n-gram model and its derived parts, mixed by a gate.

The file is the original model, with more under names that start with "tuning.". docs/mixing.md lists them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ngramlab.errors import ModelError
from ngramlab.lm.adapt.caches import initial_network
from ngramlab.lm.kinds import Info, Model, PlainModel
from ngramlab.lm.mix.network import HIDDEN, Activations, Network, Singles
from ngramlab.lm.mix.parameters import read_parameters
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.smoothing import Smoother
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.lm.tune import gate
from ngramlab.lm.tune.experts import Experts, Panel, PanelView, Part, Workspace, consult_parts
from ngramlab.lm.tune.gate import weigh
from ngramlab.lm.tune.patterns import MAX_PARTS, SKIP, WORD, Pattern
from ngramlab.lm.tune.report import Tuning
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, is_short, uncompiled
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

#: A batch has as many tokens as keep its `Experts` within about this many bytes. Larger batches are no faster.
_EXPERTS_BYTES = 4_000_000
#: The tokens that the gate weighs at a time. With a power of two, the rows of g would collide in the processor's cache.
_WEIGHED_TOKENS = 240


@dataclass(frozen=True)
class TunedInfo(Info):
    tuning: Tuning


class TunedModel(Model):
    """The kind of model that `tune` writes."""

    @cached_property
    def predictor(self) -> "Tuned":
        store, prefix, size = self.stored.store, f"{self.stored.prefix}tuning.", self.stored.sizes[1]
        with store.verifying():
            maps = store.read(f"{prefix}classes", dtype=np.int32).reshape(-1, size)
            frequency = store.read(f"{prefix}frequency", dtype=np.int64).reshape(size)
            if maps.min() < 0 or maps.max() >= size or frequency.min() < 0 or (maps[WORD] != np.arange(size)).any():
                raise ValueError("a word class is out of range")
            panel = Panel(self._parts(maps), maps, frequency)
        hidden = read_parameters(store, f"{prefix}hidden", (HIDDEN, panel.feature_count + 1), np.float32)
        output = read_parameters(store, f"{prefix}output", (panel.expert_count, HIDDEN + 1), np.float32)
        return Tuned(panel, Network.of(hidden, output))

    @cached_property
    def cache_parameters(self) -> Floats:
        """The parameters of `--adapt`'s network, as trained on the held-out text."""
        shape = initial_network(self.tokenizer.unit).shape
        return read_parameters(self.stored.store, f"{self.stored.prefix}tuning.caches", shape).astype(float)

    def info(self) -> TunedInfo:
        smoothing = f"tuned: modified-kneser-ney and {len(self._patterns())} models of class or skip n-grams"
        return TunedInfo(**vars(replace(super().info(), smoothing=smoothing)), tuning=Tuning.of(self.stored))

    def refusal(self, purpose: str) -> ModelError:
        return ModelError(f"{self.name} is tuned, which rules out {purpose}. Use the model that it came from.")

    def backoff_model(self) -> PlainModel:
        raise ModelError(
            f"{self.name} is tuned, and ARPA cannot express word classes, skip n-grams or weights that depend on the "
            "context. Export the model that it came from."
        )

    def _patterns(self) -> list[Pattern]:
        """Return the patterns of the derived parts."""
        with self.stored.store.verifying():
            record = self.stored.store.meta(f"{self.stored.prefix}tuning.record")
            if len(record["patterns"]) >= MAX_PARTS:
                raise ValueError("it has too many parts")
            return [Pattern(tuple(places)) for places in record["patterns"]]

    def _parts(self, maps: Ids) -> list[Part]:
        """Return the word model and then the derived parts, each checked against its pattern."""
        words, patterns = self.stored, self._patterns()
        models = [words, *(StoredModel(words.store, f"{words.prefix}tuning.{k}.") for k in range(len(patterns)))]
        class_counts = (maps.max(axis=1) + 1).tolist()
        parts = []
        for pattern, model in zip([Pattern((WORD,) * words.order), *patterns], models, strict=True):
            if not _fits(model, pattern, class_counts, words.order):
                raise ValueError("a part does not fit its pattern")
            parts.append(Part(pattern, Trie(model, model.order, Smoother(), self.budget)))
        return parts


def _fits(model: StoredModel, pattern: Pattern, class_counts: list[int], order: int) -> bool:
    """Tell whether a stored part has the order and the vocabulary that its pattern implies. Kernels rely on that."""
    places = pattern.places
    return (
        all(type(place) is int and SKIP <= place < len(class_counts) for place in places)
        and 2 <= model.order == len(pattern.seen) <= len(places) <= order
        and places[-1] != SKIP
        and model.counted
        and model.sizes[1] == max(class_counts[class_map] for _, class_map in pattern.seen)
    )


class Tuned:
    """Gives a tuned model's probabilities. Threads may share it."""

    normalised = True

    def __init__(self, panel: Panel, network: Network) -> None:
        self.panel, self.gate = panel, network
        self.order, self.vocabulary = panel.order, panel.parts[0].trie.vocabulary

    def log10_probs(self, ids: Ids) -> Floats:
        """Return each id's log10 probability given those before it. `START` and `GAP` get 0."""
        panel = self.panel
        width = min(len(ids), _EXPERTS_BYTES // (4 * (2 * panel.expert_count + panel.feature_count)))
        short = is_short((panel.microseconds_a_token + gate.MICROSECONDS_A_TOKEN) * len(ids))
        g = np.empty((panel.expert_count, min(width, _WEIGHED_TOKENS)), np.float32)
        total, mass = np.empty((2, g.shape[1]), np.float32)
        room = _Room(panel.workspace(), panel.blank_experts(width), Activations.of(self.gate), g, total, mass)
        score, p = uncompiled(_probabilities) if short else _probabilities, np.empty(len(ids))
        score(panel.view(compiled=not short), self.gate, ids, room, p)
        panel.keep_to_budget()
        with np.errstate(divide="ignore"):
            return np.log10(p, out=p)

    def distribution(self, context: Ids) -> Floats:
        """Return the probability of every id after `context`."""
        context = context[max(len(context) - self.order + 1, 0) :]
        return self.panel.distribution(context, lambda features: gate.weights(self.gate, features))

    def verify(self) -> None:
        """Verify every page that a query could read."""
        self.panel.view(compiled=True)


class _Room(NamedTuple):
    """The scratch arrays of one call to `_probabilities`."""

    work: Workspace
    experts: Experts
    values: Activations
    #: For the tokens being weighed: g, g . u and g . m.
    g: Singles
    total: Singles
    mass: Singles


@borrowing_kernel
def _probabilities(panel: PanelView, network: Network, ids: Ids, room: _Room, p: Floats) -> None:
    """Fill in each id's probability, given those before it. `START` and `GAP` get 1."""
    start = 0
    while start < len(ids):
        first = max(start - (panel.plans[0]["order"] - 1), 0)  # A later stretch begins with its first id's context.
        stop = min(first + room.experts.U.shape[1], len(ids))
        consult_parts(panel, ids[first:stop], room.work, room.experts)
        for begin in range(start, stop, _WEIGHED_TOKENS):
            end = min(begin + _WEIGHED_TOKENS, stop)
            weigh(network, room.values, room.experts.features, begin - first, end - first, room.g)
            _weighted_sums(room.g, room.experts.U, begin - first, room.total[: end - begin])
            _weighted_sums(room.g, room.experts.M, begin - first, room.mass[: end - begin])
            for i in range(begin, end):
                is_certain = (ids[i] == START) | (ids[i] < 0)
                p[i] = 1.0 if is_certain else room.total[i - begin] / room.mass[i - begin]
        start = stop


@inline_kernel
def _weighted_sums(g: Singles, rows: Singles, start: int, sums: Singles) -> None:
    """Add up the experts' rows, from the column `start` on, each times its row of g."""
    for i in range(len(sums)):
        sums[i] = 0
    for e in range(len(g)):
        weights, row = g[e], rows[e, start:]
        for i in range(len(sums)):
            sums[i] += weights[i] * row[i]
