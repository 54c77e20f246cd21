"""A mixture as one back-off model, which is what an ARPA file can hold.

Every n-gram that a component stores gets the mixture's exact probability, and the back-offs are chosen so that each
context sums to one. Only the n-grams that no component stores are approximate.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ngramlab.errors import ModelError
from ngramlab.lm.count.probabilities import Entries, unnamed, write_probabilities
from ngramlab.lm.exchange.exporting import entries
from ngramlab.lm.kinds import Model, PlainModel, ProbabilityModel
from ngramlab.lm.linked import LinkedTrie
from ngramlab.lm.trie.predictor import Predictor
from ngramlab.lm.trie.search import NONE
from ngramlab.lm.trie.stored import KIND, StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.lm.trie.writing import LOG10_ZERO, write_runs
from ngramlab.runtime import progress
from ngramlab.runtime.memory import Budget
from ngramlab.runtime.threads import thread_map
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, GAP, START

#: How many contexts the cost of flattening is measured on.
_WALK_STEPS = 1000


def flatten(model: Model, leaves: Sequence[Model]) -> PlainModel:
    """Return a temporary back-off model of a mixture of `leaves`. Log what the approximation costs, in bits a token."""
    tries = [leaf.predictor for leaf in leaves if isinstance(leaf, PlainModel)]
    if len(tries) < len(leaves):
        problem = "mixes a tuned model, and ARPA has no word classes or skip n-grams"
        raise ModelError(f"{model.name} {problem}. Mix plain models.")
    mixture, header, budget = model.predictor, model.stored.header, model.budget
    grams = sum(sum(trie.stored.sizes[1 : trie.order + 1]) for trie in tries)

    def without_backoffs(writer: Writer) -> None:
        listed = _entries(mixture, tries, grams, budget)
        write_probabilities(writer, header, mixture.vocabulary, listed, budget, prefix="flat.")

    def with_backoffs(writer: Writer) -> None:
        """Store the n-grams once with no back-offs, work those out, and store the n-grams again."""
        draft = StoredModel(unnamed(grams, budget).write(KIND, without_backoffs), "flat.")
        linked = LinkedTrie(Trie(draft, draft.order, None, budget), budget)
        linked.renormalise()
        writer.meta("sources", [])
        write_runs(writer, header, mixture.vocabulary, linked.runs())

    stored = StoredModel(unnamed(grams, budget).write(KIND, with_backoffs))
    flat = ProbabilityModel(stored, stored.order, model.smoother, budget)
    bits = divergence(mixture, flat.predictor)
    progress.log.info(
        "One back-off model only approximates the mixture. On text drawn from the mixture that costs about "
        "%.2g bits a token, or %.2g%% in perplexity.",
        bits,
        100 * (2**bits - 1),
    )
    return flat


def divergence(exact: Predictor, approximate: Predictor) -> float:
    """Return the mean Kullback-Leibler divergence in bits, over the contexts of a random walk of the exact model."""
    random, context, total = np.random.default_rng(0), [START], 0.0
    for _ in range(_WALK_STEPS):
        p, q = (model.distribution(np.array(context[-exact.order :], np.int32)) for model in (exact, approximate))
        running = np.cumsum(p)
        if running[-1] > 0:
            ratio = np.maximum(p / running[-1], 1e-300) / np.maximum(q / q.sum(), 1e-300)
            total += (p * np.log2(ratio)).sum() / running[-1]
        drawn = int(np.searchsorted(running, random.random() * running[-1], "right"))
        context = [START] if drawn in (END, len(p)) else [*context, drawn]
    return max(total / _WALK_STEPS, 0.0) if math.isfinite(total) else math.inf


def _entries(mixture: Predictor, tries: list[Trie], grams: int, budget: Budget) -> Iterator[Entries]:
    """Yield each n-gram that any trie stores, once, with the mixture's probability. `grams` sizes the progress bar."""
    # Each trie that is done, with its id for each of the mixture's ids.
    earlier: list[tuple[Trie, Ids]] = []

    def score(renumber: Ids, some: Entries) -> tuple[int, Entries]:
        """Return how many n-grams were given, and those that no earlier trie has with the mixture's probabilities."""
        n = some.grams.shape[1]
        # With a gap before each, the n-grams are scored as one stream.
        rows = np.pad(renumber[some.grams], ((0, 0), (1, 0)), constant_values=GAP)
        for trie, own in earlier:
            if n <= trie.order:
                found = trie.locate(own[rows].ravel(), n)[-1].reshape(rows.shape)[:, -1]
                rows = rows[found["place"] == NONE]
        log10_prob = mixture.log10_probs(rows.ravel()).reshape(rows.shape)[:, -1]
        log10_prob[rows[:, -1] == START] = LOG10_ZERO
        return len(some.grams), Entries(rows[:, 1:], log10_prob.astype(np.float32))

    with progress.task("Flattening", grams) as advance:
        for trie in tries:
            renumber = mixture.vocabulary.ids(trie.vocabulary.names)
            for count, scored in thread_map(partial(score, renumber), entries(trie, budget)):
                advance(count)
                if len(scored.grams):
                    yield scored
            own = np.full(len(mixture.vocabulary) + 1, GAP, np.int32)
            own[renumber] = np.arange(len(renumber))
            earlier.append((trie, own))
