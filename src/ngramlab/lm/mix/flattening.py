"""A mixture as one back-off model, which is what an ARPA file can hold.

Every n-gram that a component stores gets the mixture's exact probability, and the back-offs are chosen so that each
context sums to one. Only the n-grams that no component stores are approximate.
"""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from ngramlab.errors import ModelError
from ngramlab.lm.exchange.formats import named_format
from ngramlab.lm.mix.files import is_mixture, is_tuned
from ngramlab.lm.mix.linear import Mixture
from ngramlab.lm.trie.linked import LOG10_ZERO
from ngramlab.lm.trie.lookup import NONE
from ngramlab.lm.trie.predictor import Predictor
from ngramlab.lm.trie.probabilities import Entries, entries, unnamed, write_probabilities
from ngramlab.lm.trie.stored import KIND, StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime import progress
from ngramlab.runtime.memory import Budget
from ngramlab.runtime.threads import thread_map
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, GAP, START

if TYPE_CHECKING:
    from ngramlab.lm.model import LanguageModel

_WALK = 1000


def exportable(model: "LanguageModel", path: Path, format: str | None) -> StoredModel:
    """Return what to write when a model is exported: itself, unless it is a mixture."""
    stored, as_counts = model.stored, named_format(path, format) == "counts"
    if is_tuned(stored) and not as_counts:
        raise ModelError(
            f"{stored.store.name} is tuned, and ARPA cannot express word classes, skip n-grams or weights that depend "
            "on the context. Export the model that it came from."
        )
    if is_mixture(stored) and not as_counts:
        return flatten(stored, cast(Mixture, model.predictor), model.budget)
    return stored


def flatten(stored: StoredModel, mixture: Mixture, budget: Budget) -> StoredModel:
    """Return the back-off model, with no path, and say what it loses."""
    tries = list(_tries(mixture, stored.store.name))
    grams = sum(sum(trie.stored.sizes[1 : trie.order + 1]) for trie in tries)

    def fill(writer: Writer) -> None:
        writer.meta("sources", [])
        listed = _entries(mixture, tries, grams, budget)
        write_probabilities(writer, stored.header, mixture.vocabulary, listed, budget, renormalise=True)

    flat = StoredModel(unnamed(grams, budget).write(KIND, fill))
    bits = divergence(mixture, Trie(flat, flat.order, None, budget))
    progress.log.info(
        "One back-off model only approximates the mixture. On text drawn from the mixture that costs about "
        "%.2g bits a token, or %.2g%% in perplexity.",
        *(bits, 100 * (2**bits - 1)),
    )
    return flat


def divergence(exact: Predictor, approximate: Predictor) -> float:
    """Return the mean Kullback-Leibler divergence in bits, over the contexts of a random walk of the exact model."""
    random, context, total = np.random.default_rng(0), [START], 0.0
    for _ in range(_WALK):
        p, q = (model.distribution(np.array(context[-exact.order :], np.int32)) for model in (exact, approximate))
        running = np.cumsum(p)
        if running[-1] > 0:
            ratio = np.maximum(p / running[-1], 1e-300) / np.maximum(q / q.sum(), 1e-300)
            total += (p * np.log2(ratio)).sum() / running[-1]
        drawn = int(np.searchsorted(running, random.random() * running[-1], "right"))
        context = [START] if drawn in (END, len(p)) else [*context, drawn]
    return max(total / _WALK, 0.0) if math.isfinite(total) else math.inf


def _tries(predictor: Predictor, name: str) -> Iterator[Trie]:
    if isinstance(predictor, Mixture):
        for component in predictor.components:
            yield from _tries(component.predictor, name)
    elif isinstance(predictor, Trie):
        yield predictor
    else:
        raise ModelError(f"{name} mixes a tuned model, and ARPA has no word classes or skip n-grams. Mix plain models.")


def _entries(mixture: Mixture, tries: list[Trie], grams: int, budget: Budget) -> Iterator[Entries]:
    """Yield each n-gram once, for the first trie that stores it."""
    earlier: list[tuple[Trie, Ids]] = []

    def score(renumber: Ids, some: Entries) -> tuple[int, Entries]:
        n = some.grams.shape[1]
        rows = np.pad(renumber[some.grams], ((0, 0), (1, 0)), constant_values=GAP)
        for trie, own in earlier:
            if n <= trie.order:
                rows = rows[trie.locate(own[rows].ravel(), n)[-1, n :: n + 1] == NONE]
        log10_prob = mixture.log10_probs(rows.ravel())[n :: n + 1]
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
