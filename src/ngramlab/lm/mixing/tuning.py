"""Tuning: derive parts from a model's counts, keep those that help on held-out text, and learn how to weigh them."""

from dataclasses import asdict

import numpy as np

from ngramlab import progress
from ngramlab.errors import ModelError
from ngramlab.lm.memory import Budget
from ngramlab.lm.mixing.caches import Caches, initial_network
from ngramlab.lm.mixing.deriving import candidates, class_maps, derive, emission_counts
from ngramlab.lm.mixing.files import include
from ngramlab.lm.mixing.gate import fit_gate
from ngramlab.lm.mixing.heldout import read_dev, thinned
from ngramlab.lm.mixing.parts import Experts, Part, history_of
from ngramlab.lm.mixing.report import Step, Tuning
from ngramlab.lm.mixing.tuned import Tuned, base_part, consult
from ngramlab.lm.mixing.weights import fit_weights, perplexity
from ngramlab.lm.predictor import Floats
from ngramlab.lm.smoothing import Smoother
from ngramlab.lm.stored import KIND, StoredModel
from ngramlab.lm.trie import Trie
from ngramlab.store.reader import Store
from ngramlab.store.views import create_ngram_views
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.corpus import Corpus
from ngramlab.text.spans import Ids
from ngramlab.text.tokenizer import Tokenizer
from ngramlab.text.vocabulary import START

#: A part is kept if it lowers the perplexity by this share.
LEAST_GAIN = 0.001
#: Weights are fitted on at most this many tokens, taken from all over the held-out text.
FITTED_TOKENS = 300_000


def tune(stored: StoredModel, tokenizer: Tokenizer, dev: Corpus, target: Destination, budget: Budget) -> Store:
    """Write the tuned model of these counts."""
    _require_tunable(stored)
    ids = read_dev(dev, tokenizer, stored.vocabulary, stored.sources)
    history = history_of(thinned(ids, FITTED_TOKENS), 0, FITTED_TOKENS, stored.order)
    frequency = emission_counts(stored)
    patterns = candidates(stored.order)
    with progress.task("Tuning", len(patterns) + 6) as advance:
        maps = np.stack(list(class_maps(stored)))
        advance(4)
        selection = _Selection(history, base := base_part(stored, budget, maps, frequency))
        before = _perplexity(ids, base.trie.log10_probs(ids))
        for pattern in patterns:
            own = derive(stored, pattern, maps, budget)
            selection.offer(
                pattern.name(maps), Part(pattern, Trie(own, own.order, Smoother(), budget), maps, frequency)
            )
            advance(1)
        tuned = Tuned(selection.parts, fit_gate(selection.experts, selection.weights))
        selection.note("weights by context", float(np.exp(-np.log(tuned.gate.probabilities(selection.experts)).mean())))
        advance(1)
        static = tuned.log10_probs(ids)
        network = _practise(tokenizer.unit, ids, static)
        after, adapted = _perplexity(ids, static), _perplexity(ids, Caches(tokenizer.unit, network).read(ids, static))
        report = Tuning(before, after, adapted, int(np.count_nonzero(ids != START)), selection.steps)

        def fill(writer: Writer) -> None:
            include(writer, stored, "", without=("tuning.",))
            writer.meta("sources", [asdict(source) for source in stored.sources])
            create_ngram_views(writer, stored.vocabulary.names.tolist(), stored.order, tokenizer.separator)
            kept = tuned.parts[1:]
            writer.meta("tuning.record", {"patterns": [p.pattern.places for p in kept], "report": asdict(report)})
            arrays = {"classes": maps, "frequency": frequency, "caches": network, **tuned.gate._asdict()}
            for name, values in arrays.items():
                writer.append(f"tuning.{name}", values)
            for k, part in enumerate(kept):
                include(writer, part.trie.stored, f"tuning.{k}.")

        return target.write(KIND, fill)


class _Selection:
    """The parts kept so far, their experts on the held-out text, and their best constant weights."""

    def __init__(self, history: Ids, base: Part) -> None:
        self._history = history
        self.parts, self.experts = [base], self._consult(base)
        self.weights = np.ones(len(base.levels))
        self.steps = [Step("Kneser-Ney", perplexity(self.weights, *self.experts[:2]), 0.0)]
        self._best = self.steps[0].perplexity

    def offer(self, name: str, part: Part) -> None:
        experts = Experts(*map(np.vstack, zip(self.experts, self._consult(part), strict=True)))
        start = np.append(self.weights, np.full(len(part.levels), 0.1 * self.weights.max()))
        weights = fit_weights(experts.U, experts.M, start, tol=1e-5, steps=60)
        if self.note(name, perplexity(weights, experts.U, experts.M), LEAST_GAIN):
            self.parts, self.experts, self.weights = [*self.parts, part], experts, weights

    def note(self, name: str, perplexity: float, least_gain: float = -np.inf) -> bool:
        gain = 1 - perplexity / self._best
        self.steps.append(Step(name, perplexity, gain, kept := gain >= least_gain))
        self._best = perplexity if kept else self._best
        return kept

    def _consult(self, part: Part) -> Experts:
        return Experts(*(rows.compress(self._history[0] != START, axis=1) for rows in consult([part], self._history)))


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


def _require_tunable(stored: StoredModel) -> None:
    stored.require_counts("tuning", whole=any(cut.startswith("pruned") for cut in stored.header.cuts))
    if stored.order < 2:
        raise ModelError(f"{stored.store.name} has order 1, and so no contexts to tune. Train again with --order 3.")
