"""The three ways to prune. Only count thresholds leave a model that holds counts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ngramlab.errors import UsageError
from ngramlab.lm.count.building import parse_thresholds, write_counts
from ngramlab.lm.count.probabilities import require_probabilities, unnamed
from ngramlab.lm.exchange.exporting import arpa_text
from ngramlab.lm.kinds import PlainModel
from ngramlab.lm.linked import FIRST_UNIGRAM, Band, LinkedTrie
from ngramlab.lm.prune.ranking import Ranking, stolcke_losses
from ngramlab.lm.prune.refitting import ExpectedCounts
from ngramlab.lm.prune.sizes import LEAST_BYTES_A_GRAM, Size, Unit, largest_within
from ngramlab.lm.trie.stored import KIND, Header, StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.lm.trie.weights import Values
from ngramlab.lm.trie.writing import write_runs
from ngramlab.runtime import progress
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.tokens.vocabulary import START


def prune(
    model: PlainModel,
    target: Destination,
    counts: str | Sequence[int] | None,
    entropy: float | None,
    size: int | str | None,
) -> Store:
    """Write a model pruned by one rule: count thresholds, a relative-entropy threshold, or a target size."""
    stored, order = model.stored, model.order
    if sum(setting is not None for setting in (counts, entropy, size)) != 1:
        raise UsageError("Pruning needs one rule. Give --counts, --entropy or --size, and only one of them.")
    target = target if target.path else unnamed(sum(stored.sizes[: order + 1]), model.budget)
    if counts is not None:
        return _by_counts(model, target, parse_thresholds(counts, order))
    with progress.task("Pruning"):
        store = _by_entropy(model, target, entropy) if size is None else _to_size(model, target, Size.parse(size))
    for n, (before, after) in enumerate(zip(stored.sizes, StoredModel(store).sizes, strict=False)):
        if before > after:
            progress.log.info("Order %d: removed %s of %s n-grams.", n, f"{before - after:,}", f"{before:,}")
    return store


def _by_counts(model: PlainModel, target: Destination, thresholds: list[int]) -> Store:
    """Drop the n-grams whose counts are at most their order's threshold."""
    stored = model.stored
    stored.require_counts("pruning by counts")

    def fill(writer: Writer) -> None:
        writer.meta("sources", stored.store.meta("sources"))
        branches, frequency = stored.branches(model.order), stored.read("count", 1)
        write_counts(writer, _header(model), stored.vocabulary, branches, thresholds, frequency, earlier=stored)

    return target.write(KIND, fill)


def _by_entropy(model: PlainModel, target: Destination, threshold: object) -> Store:
    """Drop the n-grams whose removal, each alone, would raise perplexity by a share below `threshold` (Stolcke)."""
    if not isinstance(threshold, int | float) or not 0 <= threshold < math.inf:
        raise UsageError(f"The entropy threshold cannot be {threshold!r}. Give a small number, such as 1e-8.")
    linked, lower = _linked(model, extra_bytes=16)
    keep = Ranking(linked, stolcke_losses(linked, lower)).at_least(math.log1p(threshold))
    smaller = linked.smaller(keep)
    smaller.renormalise()
    return _write(model, target, smaller, f"pruned at the relative entropy {threshold:g}")


def _to_size(model: PlainModel, target: Destination, size: Size) -> Store:
    """Keep the n-grams that are worth most, and refit their probabilities. A size in bytes takes several trials."""
    stored = model.stored
    fewest, most = stored.sizes[1], sum(stored.sizes[1 : model.order + 1])
    if size.unit is Unit.NGRAMS and size.amount < fewest:
        raise UsageError(
            f"The model has {fewest:,} unigrams, which stay, so it cannot have {size.amount:,} n-grams. "
            "Give a larger size, or train with --vocabulary-size."
        )
    if _is_within(model, size, most):
        progress.log.info("The model is within that size already, so nothing was removed.")
        if stored.counted:
            return model.save(target)
        return _write(model, target, _linked(model, extra_bytes=0)[0])  # Linking normalises it, as pruning would.
    linked, lower = _linked(model, extra_bytes=36)
    expected = ExpectedCounts(linked, lower, stored)
    del lower
    ranking = Ranking(linked, expected.losses())

    def make(destination: Destination, count: int) -> Store:
        return _write(model, destination, expected.refit(ranking.best(count)), f"pruned to {count:,} n-grams")

    if size.unit is Unit.NGRAMS:
        return make(target, size.amount)

    def trial(count: int) -> tuple[Store, int]:
        store = make(unnamed(count, model.budget), count)
        return store, _bytes(model, StoredModel(store), size.unit)

    return target.copy(largest_within(size.amount, fewest, most, trial))


def _is_within(model: PlainModel, size: Size, grams: int) -> bool:
    """Tell whether the whole model, which has so many n-grams, is no larger than the size."""
    if size.unit is Unit.NGRAMS:
        return grams <= size.amount
    if size.unit is Unit.ARPA_BYTES and size.amount < LEAST_BYTES_A_GRAM * grams:
        return False  # This spares a large model the trial export.
    return _bytes(model, model.stored, size.unit) <= size.amount


def _linked(model: PlainModel, extra_bytes: int) -> tuple[LinkedTrie, Values]:
    """Return the model, linked and normalised, and p(w | h') for each n-gram hw, where h' is h less its first token."""
    trie = model.predictor
    require_probabilities(trie)
    linked = LinkedTrie(trie, model.budget, extra_bytes)
    if not trie.counted:
        linked.renormalise()
    lower = linked.zeros(np.float32)

    def work(band: Band) -> None:
        lower[band.grams] = linked.linear(linked.link(band)[1])

    for n in linked.orders:
        linked.run(n, work)
    if trie.counted:
        # `START` is never predicted. As in KenLM it gets the probability 1, which in log10 form is 0.
        linked.value[FIRST_UNIGRAM + START] = 1 if linked.interpolates else 0
    linked.drop_weights()
    return linked, lower


def _write(model: PlainModel, target: Destination, pruned: LinkedTrie, cut: str | None = None) -> Store:
    """Store what is left of a model. `cut` says how it was pruned, if it lost anything."""

    def fill(writer: Writer) -> None:
        writer.meta("sources", model.stored.store.meta("sources"))
        header = _header(model).after_pruning(cut) if cut else _header(model)
        write_runs(writer, header, model.vocabulary, pruned.runs())

    return target.write(KIND, fill)


def _header(model: PlainModel) -> Header:
    return replace(model.stored.header, order=model.order, smoothing=str(model.smoother))


def _bytes(model: PlainModel, stored: StoredModel, unit: Unit) -> int:
    """Return the size of a stored form of the model, as it is or as an ARPA file."""
    if unit is Unit.MODEL_BYTES:
        return stored.store.size
    return sum(map(len, arpa_text(Trie(stored, model.order, model.smoother, model.budget), model.budget)))
