"""Tuning: derive parts from a model's counts, keep those that help on held-out text, and learn how to weigh them."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from ngramlab import progress
from ngramlab.errors import ModelError
from ngramlab.lm.mixing.caches import Caches, initial_network
from ngramlab.lm.mixing.deriving import candidates, class_maps, derive, emission_counts
from ngramlab.lm.mixing.experts import Experts, Panel, Part
from ngramlab.lm.mixing.files import include, is_mixture, require_plain
from ngramlab.lm.mixing.gate import fit_gate
from ngramlab.lm.mixing.heldout import read_dev, thinned
from ngramlab.lm.mixing.patterns import WORD, Pattern
from ngramlab.lm.mixing.report import Step, Tuning
from ngramlab.lm.mixing.tuned import Tuned, share_of
from ngramlab.lm.mixing.weights import fit_weights, perplexity
from ngramlab.lm.predictor import Floats
from ngramlab.lm.smoothing import Smoother
from ngramlab.lm.stored import KIND, StoredModel
from ngramlab.store.reader import Store
from ngramlab.store.views import create_ngram_views
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.corpus import Corpus
from ngramlab.text.spans import Ids
from ngramlab.text.vocabulary import START

if TYPE_CHECKING:
    from ngramlab.lm.model import LanguageModel

#: A part is kept if it lowers the perplexity by this share.
LEAST_GAIN = 0.001
#: Weights are fitted on at most this many tokens, taken from all over the held-out text.
FITTED_TOKENS = 300_000
#: A derived expert's weight before any text has been seen, where the word model's experts have 1.
_USUAL_WEIGHT = 0.25


def tune(model: "LanguageModel", dev: Corpus, target: Destination) -> Store:
    """Write the tuned model of a model's counts."""
    _require_tunable(model)
    stored, tokenizer, budget = model.stored, model.tokenizer, model.budget
    ids = read_dev(dev, tokenizer, stored.vocabulary, stored.sources)
    sample, frequency, patterns = thinned(ids, FITTED_TOKENS), emission_counts(stored), candidates(stored)
    with progress.task("Tuning", len(patterns) + 6) as advance:
        maps = np.stack(list(class_maps(stored)))
        advance(4)

        def consult(parts: list[Part]) -> Experts:
            experts = Panel(parts, maps, frequency).consult(sample)
            return Experts(*(rows.compress(sample != START, axis=1) for rows in experts))

        def part(pattern: Pattern, model: StoredModel) -> Part:
            return Part(pattern, model, share_of(budget, 1 / 3))

        selection = _Selection(consult, base := part(Pattern((WORD,) * stored.order), stored))
        before = _perplexity(ids, base.trie.log10_probs(ids))
        for pattern in patterns:
            selection.offer(pattern.name(maps), part(pattern, derive(stored, pattern, maps, budget)))
            advance(1)
        experts = consult(selection.parts)
        tuned = Tuned(Panel(selection.parts, maps, frequency), fit_gate(experts, selection.weights), budget)
        selection.note(
            "weights by context", float(np.exp(-np.log(tuned.gate.probabilities(experts)).mean(dtype=float)))
        )
        advance(1)
        static = tuned.log10_probs(ids)
        network = _practise(tokenizer.unit, ids, static)
        after, adapted = _perplexity(ids, static), _perplexity(ids, Caches(tokenizer.unit, network).read(ids, static))
        report = Tuning(
            before, after, adapted, int(np.count_nonzero(ids != START)), experts.U.shape[1], selection.steps
        )

        def fill(writer: Writer) -> None:
            include(writer, stored, "", without=("tuning.",))
            writer.meta("sources", [asdict(source) for source in stored.sources])
            create_ngram_views(writer, stored.vocabulary.names.tolist(), stored.order, tokenizer.separator)
            kept = selection.parts[1:]
            writer.meta("tuning.record", {"patterns": [p.pattern.places for p in kept], "report": asdict(report)})
            arrays = {"classes": maps, "frequency": frequency, "caches": network, **tuned.gate._asdict()}
            for name, values in arrays.items():
                writer.append(f"tuning.{name}", values)
            for k, one in enumerate(kept):
                include(writer, one.stored, f"tuning.{k}.")

        return target.write(KIND, fill)


class _Selection:
    """The parts kept so far, their experts on the held-out text, and their best constant weights."""

    def __init__(self, consult: Callable[[list[Part]], Experts], base: Part) -> None:
        self._consult = consult
        self._U, self._M, _ = consult([base])
        self._usual = np.ones(len(base.levels))
        self._best = perplexity(self._usual, self._U, self._M)
        self.steps = [Step("Kneser-Ney", self._best, 0.0)]
        self.parts, self.weights = [base], fit_weights(self._U, self._M, self._usual, 1e-5, 60)
        self.note("a weight for each order", perplexity(self.weights, self._U, self._M))

    def offer(self, name: str, part: Part) -> None:
        new, count = self._consult([self.parts[0], part]), len(part.levels)
        U, M = np.vstack((self._U, new.U[-count:])), np.vstack((self._M, new.M[-count:]))
        usual = np.append(self._usual, [_USUAL_WEIGHT] * count)
        weights = fit_weights(U, M, usual, 1e-5, 60)
        if self.note(name, perplexity(weights, U, M), LEAST_GAIN):
            self.parts.append(part)
            self._U, self._M, self._usual, self.weights = U, M, usual, weights

    def note(self, name: str, perplexity: float, least_gain: float = -np.inf) -> bool:
        gain = 1 - perplexity / self._best
        self.steps.append(Step(name, perplexity, gain, kept := gain >= least_gain))
        self._best = perplexity if kept else self._best
        return kept


def _practise(unit: str, ids: Ids, log10_probs: Floats) -> Floats:
    """Return the caches' network after it has read the text, as long documents and as short ones in turn."""
    network = initial_network(unit)
    random = np.random.default_rng(0)
    for _ in range(min(3 * len(ids), 2 * FITTED_TOKENS) // 4000 + 1):
        length = min(int(200 * 100 ** random.random()), len(ids))
        start = random.integers(len(ids) - length + 1)
        caches = Caches(unit, network)
        caches.read(ids[start : start + length], log10_probs[start : start + length])
        network = caches.network
    return network


def _perplexity(ids: Ids, log10_probs: Floats) -> float:
    return float(10 ** (-log10_probs.sum() / np.count_nonzero(ids != START)))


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
