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
from ngramlab.lm.linked import FIRST_UNIGRAM, LinkedTrie, Span
from ngramlab.lm.prune.ranking import Ranking, stolcke_losses
from ngramlab.lm.prune.refitting import ExpectedCounts
from ngramlab.lm.prune.sizes import LEAST_BYTES_A_GRAM, Size, Unit, largest_within
from ngramlab.lm.trie.stored import KIND, StoredModel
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
    """Write the pruned form of a model."""
    stored, order = model.stored, model.order
    if sum(setting is not None for setting in (counts, entropy, size)) != 1:
        raise UsageError("Pruning needs one rule. Give --counts, --entropy or --size, and only one of them.")
    target = target if target.path else unnamed(sum(stored.sizes[: order + 1]), model.budget)
    pruner = _Pruner(model)
    if counts is not None:
        return pruner.by_counts(target, parse_thresholds(counts, order))
    with progress.task("Pruning"):
        store = pruner.by_entropy(target, entropy) if size is None else pruner.to_size(target, Size.parse(size))
    for n, (before, after) in enumerate(zip(stored.sizes, StoredModel(store).sizes, strict=False)):
        if before > after:
            progress.log.info("Order %d: removed %s of %s n-grams.", n, f"{before - after:,}", f"{before:,}")
    return store


class _Pruner:
    def __init__(self, model: PlainModel) -> None:
        self._stored, self._order, self._smoother, self._budget = (
            model.stored,
            model.order,
            model.smoother,
            model.budget,
        )
        self._header = replace(model.stored.header, order=model.order, smoothing=str(model.smoother))

    def by_counts(self, target: Destination, thresholds: list[int]) -> Store:
        stored = self._stored
        stored.require_counts("pruning by counts")

        def fill(writer: Writer) -> None:
            writer.meta("sources", stored.store.meta("sources"))
            branches, frequency = stored.branches(self._order), stored.read("count", 1)
            write_counts(writer, self._header, stored.vocabulary, branches, thresholds, frequency, earlier=stored)

        return target.write(KIND, fill)

    def by_entropy(self, target: Destination, threshold: object) -> Store:
        """Drop the n-grams that, each alone, would raise the model's perplexity by less than that share."""
        if not isinstance(threshold, int | float) or not 0 <= threshold < math.inf:
            raise UsageError(f"The entropy threshold cannot be {threshold!r}. Give a small number, such as 1e-8.")
        model, lower = self._linked(extra_bytes=16)
        keep = Ranking(model, stolcke_losses(model, lower)).at_least(math.log1p(threshold))
        smaller = model.smaller(keep)
        smaller.renormalise()
        return self._write(target, smaller, f"pruned at the relative entropy {threshold:g}")

    def to_size(self, target: Destination, size: Size) -> Store:
        stored = self._stored
        fewest, most = stored.sizes[1], sum(stored.sizes[1 : self._order + 1])
        if size.unit is Unit.NGRAMS and size.amount < fewest:
            raise UsageError(
                f"The model has {fewest:,} unigrams, which stay, so it cannot have {size.amount:,} n-grams. "
                "Give a larger size, or train with --vocabulary-size."
            )
        if self._is_within(size, most):
            progress.log.info("The model is within that size already, so nothing was removed.")
            if stored.counted:
                return self.by_counts(target, [])
            return self._write(target, self._linked(extra_bytes=0)[0])
        model, lower = self._linked(extra_bytes=36)
        expected = ExpectedCounts(model, lower, stored)
        del lower
        ranking = Ranking(model, expected.losses())

        def make(destination: Destination, count: int) -> Store:
            return self._write(destination, expected.refit(ranking.best(count)), f"pruned to {count:,} n-grams")

        if size.unit is Unit.NGRAMS:
            return make(target, size.amount)

        def trial(count: int) -> tuple[Store, int]:
            store = make(unnamed(count, self._budget), count)
            return store, self._bytes(StoredModel(store), size)

        return target.copy(largest_within(size.amount, fewest, most, trial))

    def _is_within(self, size: Size, grams: int) -> bool:
        if size.unit is Unit.NGRAMS:
            return grams <= size.amount
        if size.unit is Unit.ARPA_BYTES and size.amount < LEAST_BYTES_A_GRAM * grams:
            return False  # This spares a large model the trial export.
        return self._bytes(self._stored, size) <= size.amount

    def _linked(self, extra_bytes: int) -> tuple[LinkedTrie, Values]:
        """Return the model, linked and normalised, and p(w | h') for each of its n-grams."""
        trie = Trie(self._stored, self._order, self._smoother, self._budget)
        require_probabilities(trie)
        model = LinkedTrie(trie, self._budget, extra_bytes)
        if not trie.counted:
            model.renormalise()
        lower = model.zeros(np.float32)

        def work(span: Span) -> None:
            lower[span.grams] = model.linear(model.link(span)[1])

        for n in range(1, self._order + 1):
            model.run(n, work)
        if trie.counted:
            # It is never predicted, and KenLM gives it the probability 1.
            model.value[FIRST_UNIGRAM + START] = 1 if model.interpolates else 0
        model.drop_weights()
        return model, lower

    def _write(self, target: Destination, model: LinkedTrie, cut: str | None = None) -> Store:
        def fill(writer: Writer) -> None:
            writer.meta("sources", self._stored.store.meta("sources"))
            header = self._header.after_pruning(cut) if cut else self._header
            write_runs(writer, header, self._stored.vocabulary, model.runs())

        return target.write(KIND, fill)

    def _bytes(self, stored: StoredModel, size: Size) -> int:
        if size.unit is Unit.MODEL_BYTES:
            return stored.store.size
        return sum(map(len, arpa_text(Trie(stored, self._order, self._smoother, self._budget), self._budget)))
