"""Tuning: derive parts from a model's counts, keep those that help on held-out text, and learn how to weigh them."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from ngramlab.errors import ModelError
from ngramlab.lm.adapt.caches import Caches, initial_network
from ngramlab.lm.count.branches import Counts
from ngramlab.lm.mix.files import include, is_mixture, require_plain
from ngramlab.lm.mix.heldout import read_dev, thinned
from ngramlab.lm.mix.interpolation import fit_weights, mixed, perplexity
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.smoothing import Smoother
from ngramlab.lm.trie.stored import KIND
from ngramlab.lm.tune.deriving import candidates, class_maps, derive, emission_counts
from ngramlab.lm.tune.experts import Experts, Panel, Part
from ngramlab.lm.tune.gate_fitting import fit_gate
from ngramlab.lm.tune.patterns import WORD, Pattern
from ngramlab.lm.tune.report import Step, Tuning
from ngramlab.lm.tune.tuned import Tuned
from ngramlab.runtime import progress
from ngramlab.runtime.memory import Budget
from ngramlab.store.reader import Store
from ngramlab.store.views import create_ngram_views
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.corpus import Corpus
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import START

if TYPE_CHECKING:
    from ngramlab.lm.model import LanguageModel

#: A part is kept if it lowers the perplexity by this share.
LEAST_GAIN = 0.001
#: Weights are fitted on at most this many tokens, taken from all over the held-out text.
FITTED_TOKENS = 300_000
#: A derived expert's weight before any text has been seen, where the word model's experts have 1.
_USUAL_WEIGHT = 0.25
#: When to stop fitting constant weights, which need only rank the parts and start the gate.
_TOLERANCE, _STEPS = 1e-5, 60


def tune(model: "LanguageModel", dev: Corpus, target: Destination) -> Store:
    """Write the tuned model of a model's counts."""
    _require_tunable(model)
    stored, unit, budget = model.stored, model.tokenizer.unit, model.budget.share(1 / 3)
    ids = read_dev(dev, model.tokenizer, stored.vocabulary, stored.sources)
    patterns, base = candidates(stored), Part(Pattern((WORD,) * stored.order), stored, budget)
    with progress.task("Tuning", len(patterns) + 6) as advance:
        maps, frequency = class_maps(stored), emission_counts(stored)
        advance(4)
        selection = _Selection(base, maps, frequency, thinned(ids, FITTED_TOKENS))
        for pattern in patterns:
            selection.offer(Part(pattern, derive(stored, pattern, maps, model.budget), budget))
            advance(1)
        tuned = selection.gated()
        advance(1)
        static = tuned.log10_probs(ids)
        network = _practise(unit, ids, static)
        stages = base.trie.log10_probs(ids), static, Caches(unit, network, Budget.of()).read(ids, static)
        before, after, adapted = (perplexity(10 ** log10_probs[ids != START]) for log10_probs in stages)
        report = Tuning(before, after, adapted, int((ids != START).sum()), selection.tokens, selection.steps)
        arrays = {"classes": maps, "frequency": frequency, "caches": network, **tuned.gate._asdict()}
        return target.write(KIND, lambda writer: _write(writer, selection.parts, arrays, report))


class _Selection:
    """The parts kept so far, their experts on some held-out ids, and their best constant weights."""

    def __init__(self, base: Part, maps: Ids, frequency: Counts, ids: Ids) -> None:
        self._maps, self._frequency, self._ids = maps, frequency, ids
        self._U, self._M, _ = self._consult([base])
        self._usual = np.ones(len(base.levels))
        self._best = perplexity(mixed(self._usual, self._U, self._M))
        self._weights = fit_weights(self._U, self._M, self._usual, _TOLERANCE, _STEPS)
        self.parts, self.tokens, self.steps = [base], self._U.shape[1], [Step("Kneser-Ney", self._best, 0.0)]
        self._note("a weight for each order", mixed(self._weights, self._U, self._M))

    def offer(self, part: Part) -> None:
        """Keep a part if it gains enough."""
        new, count = self._consult([self.parts[0], part]), len(part.levels)
        U, M = np.vstack((self._U, new.U[-count:])), np.vstack((self._M, new.M[-count:]))
        usual = np.append(self._usual, [_USUAL_WEIGHT] * count)
        weights = fit_weights(U, M, usual, _TOLERANCE, _STEPS)
        if self._note(part.pattern.name(self._maps), mixed(weights, U, M), LEAST_GAIN):
            self.parts.append(part)
            self._U, self._M, self._usual, self._weights = U, M, usual, weights

    def gated(self) -> Tuned:
        """Return the model of the kept parts, with weights that depend on the context."""
        experts = self._consult(self.parts)
        gate = fit_gate(experts, self._weights)
        self._note("weights by context", gate.probabilities(experts))
        # The tries are loaded by now, so it gets no room for an index.
        return Tuned(Panel(self.parts, self._maps, self._frequency), gate, Budget(0))

    def _consult(self, parts: list[Part]) -> Experts:
        return Panel(parts, self._maps, self._frequency).consult(self._ids).only(self._ids != START)

    def _note(self, name: str, p: Any, least_gain: float = -np.inf) -> bool:
        reached = perplexity(p)
        gain = 1 - reached / self._best
        self.steps.append(Step(name, reached, gain, kept := gain >= least_gain))
        self._best = reached if kept else self._best
        return kept


def _write(writer: Writer, parts: list[Part], arrays: dict[str, Any], report: Tuning) -> None:
    stored, derived = parts[0].stored, parts[1:]
    include(writer, stored, "", without=("tuning.",))
    writer.meta("sources", stored.store.meta("sources"))
    create_ngram_views(writer, stored.vocabulary.names.tolist(), stored.order, stored.header.tokenizer.separator)
    writer.meta("tuning.record", {"patterns": [part.pattern.places for part in derived], "report": asdict(report)})
    for name, values in arrays.items():
        writer.append(f"tuning.{name}", values)
    for k, part in enumerate(derived):
        include(writer, part.stored, f"tuning.{k}.")


def _practise(unit: str, ids: Ids, log10_probs: Floats) -> Floats:
    """Return the caches' network after it has read the text, as long documents and as short ones in turn."""
    network = initial_network(unit)
    random = np.random.default_rng(0)
    for _ in range(min(3 * len(ids), 2 * FITTED_TOKENS) // 4000 + 1):
        length = min(int(200 * 100 ** random.random()), len(ids))
        start = random.integers(len(ids) - length + 1)
        caches = Caches(unit, network, Budget.of())
        caches.read(ids[start : start + length], log10_probs[start : start + length])
        network = caches.parameters
    return network


def _require_tunable(model: "LanguageModel") -> None:
    stored = model.stored
    if is_mixture(stored):
        require_plain(stored, "tuning")
    if model.order != stored.order:
        raise ModelError(
            f"Tuning uses all {stored.order} orders of {stored.store.name}. Train at the lower order first."
        )
    stored.require_counts("tuning", whole=any(cut.startswith("pruned") for cut in stored.header.cuts))
    if stored.order < 2:
        raise ModelError(f"{stored.store.name} has order 1, and so no contexts to tune. Train again with --order 3.")
    if model.smoother != Smoother():
        progress.log.info("Tuning starts from modified Kneser-Ney, in place of %s.", model.smoother)
