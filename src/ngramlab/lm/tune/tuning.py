"""Tuning: derive parts from a model's counts, keep those that help on held-out text, and learn how to weigh them."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ngramlab.errors import ModelError
from ngramlab.lm.adapt.caches import Caches, initial_network
from ngramlab.lm.kinds import Model
from ngramlab.lm.mix.heldout import read_dev, thinned
from ngramlab.lm.mix.interpolation import Matrix, fit_weights, mixed, perplexity
from ngramlab.lm.trie.branches import Counts
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.smoothing import Smoother
from ngramlab.lm.trie.stored import KIND, StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.lm.trie.views import create_ngram_views
from ngramlab.lm.tune.deriving import candidates, class_maps, clustering_bytes, derive, emission_counts
from ngramlab.lm.tune.experts import Panel, Part
from ngramlab.lm.tune.gate_fitting import Examples, fit_gate
from ngramlab.lm.tune.patterns import WORD, Pattern
from ngramlab.lm.tune.report import Step, Tuning
from ngramlab.lm.tune.tuned import Tuned, TunedModel
from ngramlab.runtime import progress
from ngramlab.runtime.memory import Budget
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.corpus import Corpus
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

#: A part is kept if it lowers the perplexity by this share.
LEAST_GAIN = 0.001
#: Weights are fitted on at most this many tokens, taken from all over the held-out text.
FITTED_TOKENS = 300_000
#: A derived expert's weight before any text has been seen, where the word model's experts have 1.
_USUAL_WEIGHT = 0.25
#: When to stop fitting constant weights, which need only rank the parts and start the gate.
_TOLERANCE, _STEPS = 1e-5, 60
#: The memory that tuning takes: for each n-gram (the derived parts included), for each fitted token times the order,
#: and for each held-out token.
_BYTES_A_GRAM, _BYTES_A_FITTED_TOKEN_AND_ORDER, _BYTES_A_HELD_OUT_TOKEN = 12, 130, 70
#: The caches' network is trained on stretches of held-out text. Their least, greatest and mean length, in tokens.
_SHORTEST_PRACTICE, _LONGEST_PRACTICE, _USUAL_PRACTICE = 200, 20_000, 4000


def tune(model: Model, dev: Corpus, target: Destination) -> Store:
    """Write the tuned model of a model's counts."""
    _require_tunable(model)
    stored, unit = model.stored, model.tokenizer.unit
    ids = read_dev(dev, model.tokenizer, stored.vocabulary, stored.sources)
    budget, patterns = _budget_for_counting(model, len(ids)), candidates(stored)

    def part(pattern: Pattern, counts: StoredModel) -> Part:
        return Part(pattern, Trie(counts, counts.order, Smoother(), model.budget))

    words = part(Pattern((WORD,) * stored.order), stored)
    with progress.task("Tuning", len(patterns) + 6) as advance:
        maps, frequency = class_maps(stored, model.budget), emission_counts(stored)
        advance(4)
        selection = _Selection(words, maps, frequency, thinned(ids, FITTED_TOKENS))
        for pattern in patterns:
            selection.offer(part(pattern, derive(stored, pattern, maps, budget)))
            advance(1)
        tuned = selection.gated()
        advance(1)
        static = tuned.log10_probs(ids)
        caches = _practise(unit, ids, static, model.budget)
        report = Tuning(
            perplexity_before=_perplexity(ids, words.trie.log10_probs(ids)),
            perplexity_after=_perplexity(ids, static),
            perplexity_adapted=_perplexity(ids, Caches(unit, caches, model.budget).read(ids, static)),
            dev_tokens=int(np.count_nonzero(ids != START)),
            fitted_tokens=len(selection.predicted),
            steps=selection.steps,
        )
        hidden, output = map(np.ascontiguousarray, tuned.gate.matrices())
        arrays = {"classes": maps, "frequency": frequency, "caches": caches, "hidden": hidden, "output": output}
        return target.write(KIND, lambda writer: _write(writer, selection.parts, arrays, report))


class _Selection:
    """The parts kept so far, their experts on some held-out ids, and their best constant weights."""

    def __init__(self, words: Part, maps: Ids, frequency: Counts, ids: Ids) -> None:
        self._maps, self._frequency, self._ids = maps, frequency, ids
        self.parts, self.predicted = [words], np.flatnonzero(ids != START)
        self._U, self._M = self._last_experts([words])
        self._usual = np.ones(len(words.orders))
        self._best = perplexity(mixed(self._usual, self._U, self._M))
        self.steps = [Step("Kneser-Ney", self._best, 0.0)]
        self._weights = fit_weights(self._U, self._M, self._usual, _TOLERANCE, _STEPS)
        self._note("a weight for each order", perplexity(mixed(self._weights, self._U, self._M)))

    def offer(self, part: Part) -> None:
        """Keep a part if it gains enough."""
        new_U, new_M = self._last_experts([self.parts[0], part])
        U, M = np.vstack((self._U, new_U)), np.vstack((self._M, new_M))
        usual = np.append(self._usual, [_USUAL_WEIGHT] * len(part.orders))
        weights = fit_weights(U, M, usual, _TOLERANCE, _STEPS)
        if self._note(part.pattern.name(self._maps), perplexity(mixed(weights, U, M)), LEAST_GAIN):
            self.parts.append(part)
            self._U, self._M, self._usual, self._weights = U, M, usual, weights

    def gated(self) -> Tuned:
        """Return the model of the kept parts, with weights that depend on the context. No more can then be offered."""
        del self._U, self._M
        panel = Panel(self.parts, self._maps, self._frequency)
        tuned = Tuned(panel, fit_gate(Examples.of(panel, self._ids), self.predicted, self._weights))
        self._note("weights by context", _perplexity(self._ids, tuned.log10_probs(self._ids)))
        return tuned

    def _last_experts(self, parts: list[Part]) -> tuple[Matrix, Matrix]:
        """Return U and M for the last of some parts, as `fit_weights` takes them."""
        experts, count = Panel(parts, self._maps, self._frequency).consult(self._ids), len(parts[-1].orders)
        return experts.U[-count:].take(self.predicted, axis=1), experts.M[-count:].take(self.predicted, axis=1)

    def _note(self, name: str, reached: float, least_gain: float = -np.inf) -> bool:
        """Add a step to the report, with the perplexity it `reached`. Tell whether it gained enough to be kept."""
        gain = 1 - reached / self._best
        kept = gain >= least_gain
        self.steps.append(Step(name, reached, gain, kept))
        if kept:
            self._best = reached
        return kept


def _budget_for_counting(model: Model, dev_tokens: int) -> Budget:
    """Return the budget left for counting the parts, which can spill to disk. Raise if tuning itself cannot fit."""
    stored = model.stored
    fitting = _BYTES_A_FITTED_TOKEN_AND_ORDER * min(dev_tokens, FITTED_TOKENS) * stored.order
    held = _BYTES_A_GRAM * sum(stored.sizes) + fitting + _BYTES_A_HELD_OUT_TOKEN * dev_tokens
    model.budget.require(max(held, clustering_bytes(stored)), f"Tuning {model.name}")
    return replace(model.budget, memory=model.budget.memory - held)


def _perplexity(ids: Ids, log10_probs: Floats) -> float:
    return perplexity(10 ** log10_probs[ids != START])


def _write(writer: Writer, parts: list[Part], arrays: dict[str, Any], report: Tuning) -> None:
    """Store a copy of the word model, and under "tuning." the report, the fitted arrays and the derived parts."""
    words, derived = parts[0].trie.stored, parts[1:]
    writer.include(words.store, words.prefix, "", without=("tuning.",))
    create_ngram_views(writer, words.vocabulary.names.tolist(), words.order, words.header.tokenizer.separator, True)
    writer.meta("tuning.record", {"patterns": [part.pattern.places for part in derived], "report": asdict(report)})
    for name, values in arrays.items():
        writer.append(f"tuning.{name}", values)
    for k, part in enumerate(derived):
        writer.include(part.trie.stored.store, part.trie.stored.prefix, f"tuning.{k}.")


def _practise(unit: str, ids: Ids, log10_probs: Floats, budget: Budget) -> Floats:
    """Train the caches' network on random stretches of the text, each read as a document. Return its parameters."""
    parameters, random = initial_network(unit), np.random.default_rng(0)
    for _ in range(min(3 * len(ids), 2 * FITTED_TOKENS) // _USUAL_PRACTICE + 1):
        length = int(_SHORTEST_PRACTICE * (_LONGEST_PRACTICE / _SHORTEST_PRACTICE) ** random.random())
        start = random.integers(max(len(ids) - length, 0) + 1)
        caches = Caches(unit, parameters, budget)
        caches.read(ids[start : start + length], log10_probs[start : start + length])
        parameters = caches.parameters
    return parameters


def _require_tunable(model: Model) -> None:
    stored = model.stored
    if not isinstance(model, TunedModel):  # A tuned model keeps its counts, so it can be tuned again.
        model.plain("tuning")
    if model.order != stored.order:
        raise ModelError(f"Tuning uses all {stored.order} orders of {model.name}. Train at the lower order first.")
    stored.require_counts("tuning", whole=stored.header.pruned)
    if stored.order < 2:
        raise ModelError(f"{model.name} has order 1, and so no contexts to tune. Train again with --order 3.")
    if model.smoother != Smoother():
        progress.log.info("Tuning starts from modified Kneser-Ney, in place of %s.", model.smoother)
