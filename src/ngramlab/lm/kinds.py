"""The kinds of language model, as types. A model is what a file holds, at the order and smoothing that it is used with.

The two plain kinds are here. `tune.tuned` and `mix.mixed` add the other two, and `opening` picks among them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

from ngramlab.display import Displayed
from ngramlab.errors import ModelError
from ngramlab.lm.trie.predictor import Floats, Predictor
from ngramlab.lm.trie.smoothing import DEFAULT, Smoother
from ngramlab.lm.trie.stored import KIND, StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime.memory import Budget
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.fingerprints import Source
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import Vocabulary


@dataclass(frozen=True)
class Info(Displayed):
    """What a model is. `tokens` counts sentence ends too; `ngrams` has one figure an order."""

    path: str | None
    kind: str
    order: int
    unit: str
    tokens: int
    sentences: int
    ngrams: list[int]
    tokenizer: Tokenizer
    smoothing: str
    #: For modified Kneser-Ney, each order's discounts for the counts 1, 2 and 3 or more.
    discounts: list[list[float]]
    cuts: list[str]
    sources: list[Source]
    bytes: int


class Model(ABC):
    """A language model of any kind. Threads may share it."""

    #: Whether its own trie can serve as a Markov chain to sample from.
    has_chain = True

    def __init__(self, stored: StoredModel, order: int, smoother: Smoother, budget: Budget) -> None:
        self.stored, self.order, self.smoother, self.budget = stored, order, smoother, budget
        self.name = stored.store.name
        #: How it reads all text.
        self.tokenizer = stored.header.reading_tokenizer

    @property
    def vocabulary(self) -> Vocabulary:
        return self.stored.vocabulary

    @cached_property
    @abstractmethod
    def predictor(self) -> Predictor:
        """Its probabilities, for token ids."""

    @cached_property
    def cache_parameters(self) -> Floats | None:
        """The network that `--adapt` starts from, if the model has one of its own."""
        return None

    def using(self, order: int | None = None, smoother: Smoother | None = None) -> "Model":
        """Return the model at another order, or with another smoother. None keeps the present one.

        By default any change is refused. A kind that allows one overrides this.
        """
        if order not in (None, self.order):
            raise self.refusal("using another order")
        if smoother not in (None, self.smoother):
            raise self.refusal("using another smoothing")
        return self

    def plain(self, purpose: str) -> "PlainModel":
        """Return the model as one trie. Raise for a mixture or a tuned model, naming `purpose` in the message."""
        raise self.refusal(purpose)

    def backoff_model(self) -> "PlainModel":
        """Return the single trie that is written when this model is exported as ARPA."""
        return self.plain("exporting as ARPA")

    def refusal(self, purpose: str) -> ModelError:
        """Return the error for something that its kind rules out."""
        return ModelError(f"{self.name} is of a kind that rules out {purpose}. Train on the text.")

    def save(self, target: Destination) -> Store:
        """Write it, so that the new file opens as this model."""
        return target.copy(self.stored.store)

    def info(self) -> Info:
        stored, header, store = self.stored, self.stored.header, self.stored.store
        with store.verifying():
            orders = range(1, self.order + 1) if stored.counted and self.smoother.name == DEFAULT else ()
            discounts = [list(self.smoother.rule(header, n, self.order, stored.sizes[1]).discounts[1:]) for n in orders]
        return Info(
            path=store.name if store.path else None,
            kind=store.kind,
            order=self.order,
            unit=self.tokenizer.unit,
            tokens=header.tokens,
            sentences=header.sentences,
            ngrams=stored.sizes[1 : self.order + 1],
            tokenizer=self.tokenizer,
            smoothing=str(self.smoother) if stored.counted else "stored probabilities",
            discounts=discounts,
            cuts=header.cuts,
            sources=stored.sources,
            bytes=store.size,
        )


class PlainModel(Model):
    """A model that is one trie."""

    @cached_property
    def predictor(self) -> Trie:
        return Trie(self.stored, self.order, self.smoother, self.budget)

    def using(self, order: int | None = None, smoother: Smoother | None = None) -> "PlainModel":
        order = self.order if order is None else order
        self.stored.require_order(order, self.stored.order)
        return type(self)(self.stored, order, smoother or self.smoother, self.budget)

    def plain(self, purpose: str) -> "PlainModel":
        return self

    def save(self, target: Destination) -> Store:
        stored = self.stored
        if (self.order, str(self.smoother)) == (stored.order, stored.header.smoothing):
            return super().save(target)

        def fill(writer: Writer) -> None:
            writer.meta("sources", stored.store.meta("sources"))
            self._write_as_used(writer)

        return target.write(KIND, fill)

    @abstractmethod
    def _write_as_used(self, writer: Writer) -> None:
        """Store the trie up to the order in use, with the smoother in use as its own."""


class CountModel(PlainModel):
    """Exact counts, from which any smoother gives probabilities at any order up to the stored one."""

    def using(self, order: int | None = None, smoother: Smoother | None = None) -> PlainModel:
        used = super().using(order, smoother)
        if used.order != self.stored.order and self.stored.header.pruned:
            self.stored.require_counts(f"using it at order {used.order}", whole=True)
        return used

    def _write_as_used(self, writer: Writer) -> None:
        from ngramlab.lm.count.building import write_counts

        header = replace(self.stored.header, order=self.order, smoothing=str(self.smoother))
        write_counts(writer, header, self.vocabulary, self.stored.branches(self.order), earlier=self.stored)


class ProbabilityModel(PlainModel):
    """Probabilities and back-offs, as an ARPA file or pruning by entropy leaves them."""

    def using(self, order: int | None = None, smoother: Smoother | None = None) -> PlainModel:
        if smoother:
            self.stored.require_counts("choosing a smoothing")
        return super().using(order, None)

    def _write_as_used(self, writer: Writer) -> None:
        from ngramlab.lm.trie.writing import runs_of, write_runs

        write_runs(writer, replace(self.stored.header, order=self.order), self.vocabulary, runs_of(self.predictor))
