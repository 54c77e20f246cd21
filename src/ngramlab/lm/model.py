"""`LanguageModel`: training, scoring, prediction and sampling in Python. The commands call the same methods."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.lm.count.building import parse_thresholds
from ngramlab.lm.count.training import VocabularyLimits, build, new_header
from ngramlab.lm.exchange.formats import named_format
from ngramlab.lm.mix.files import is_mixture, is_tuned, require_plain
from ngramlab.lm.query import inspection
from ngramlab.lm.query.completion import Prediction, ranked, split_partial
from ngramlab.lm.query.drawing import DenseDrawer, Shape, TrieDrawer
from ngramlab.lm.query.inspection import GramCount, Info
from ngramlab.lm.query.sampling import Limits, Sampler, chain_order, prompt_context
from ngramlab.lm.query.scores import Score, Scores, TokenScores
from ngramlab.lm.query.scoring import Scorer
from ngramlab.lm.trie.predictor import Predictor
from ngramlab.lm.trie.smoothing import DEFAULT, Smoother
from ngramlab.lm.trie.stored import KIND, StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime.memory import Budget
from ngramlab.store.reader import Store, format_version
from ngramlab.store.writer import destination
from ngramlab.text.corpus import Corpus
from ngramlab.text.decoding import display_name, read_chunks, text_chunks
from ngramlab.text.inputs import Inputs, PathLike
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import Vocabulary

if TYPE_CHECKING:
    from ngramlab.lm.adapt.adapting import Adapter


class LanguageModel:
    """An n-gram language model, in a file or in memory. Get one from `train` or `open`. Threads may share it."""

    def __init__(
        self, store: Store, order: int | None = None, smoothing: str | None = None, budget: Budget | None = None
    ) -> None:
        self.stored = stored = StoredModel(store)
        self.budget = budget or Budget.of()
        header = stored.header
        self.order = stored.order if order is None else order
        if self.order != stored.order:
            require_plain(stored, "using another order")
            stored.require_order(self.order, stored.order)
            if stored.has("count", 1) and any(cut.startswith("pruned") for cut in header.cuts):
                stored.require_counts(f"using it at order {order}", whole=True)
        if smoothing and smoothing != header.smoothing:
            require_plain(stored, "using another smoothing")
        if smoothing:
            stored.require_counts("choosing a smoothing")
        with store.verifying():
            self.smoother = Smoother.parse(header.smoothing)
            automatic = header.tokenizer.split == "auto"
            #: How the model reads all text.
            self.tokenizer = replace(header.tokenizer, split=header.usual_split) if automatic else header.tokenizer
        self.smoother = Smoother.parse(smoothing) if smoothing else self.smoother
        self._trie_drawer = lru_cache(1)(TrieDrawer)

    @classmethod
    def train(
        cls,
        inputs: Inputs,
        path: PathLike | None = None,
        *,
        order: int | None = None,
        unit: str | None = None,
        pretokenized: bool = False,
        split: str = "auto",
        lowercase: bool = False,
        alphabet: str | None = None,
        smoothing: str = DEFAULT,
        prune: str | Sequence[int] | None = None,
        vocabulary_size: int | None = None,
        min_count: int = 1,
        vocabulary: Iterable[str] | None = None,
        replace: bool = False,
        encoding: str | None = None,
        text_column: str | None = None,
        strip_gutenberg: bool = False,
        memory: int | str | None = None,
        temp_dir: PathLike | None = None,
        scheduler: str | None = None,
    ) -> "LanguageModel":
        """Count files, folders or texts into a model, stored at `path` or else in memory.

        The settings are those of `ngram train`. A model at `path` that holds other text is kept unless `replace`.
        """
        tokenizer = Tokenizer(unit or ("char" if alphabet else "word"), pretokenized, split, lowercase, alphabet)
        header = new_header(tokenizer, order, str(Smoother.parse(smoothing)))
        if tokenizer.unit == "word" and isinstance(inputs, str) and re.fullmatch(r"[\w.-]+", inputs, re.ASCII):
            inputs = Path(inputs)  # One word is no corpus, so this is a path, even if it is mistyped.
        thresholds = parse_thresholds(prune, header.order)
        listed = (
            None if vocabulary is None else [token.lower() if tokenizer.lowercase else token for token in vocabulary]
        )
        limits = VocabularyLimits(vocabulary_size, min_count, listed)
        budget = Budget.of(memory, temp_dir)
        corpus = Corpus(inputs, encoding, text_column, strip_gutenberg)
        with destination(path) as target:
            if not replace:
                target.refuse_to_discard(KIND, corpus.files, "--add to keep it too, ")
            return cls(build(target, header, corpus, [], budget, thresholds, limits, scheduler), budget=budget)

    @classmethod
    def open(
        cls,
        path: PathLike = "ngram.db",
        *,
        order: int | None = None,
        smoothing: str | None = None,
        memory: int | str | None = None,
        temp_dir: PathLike | None = None,
    ) -> "LanguageModel":
        """Open a model or an ARPA file, to be used at its own order and smoothing unless others are given."""
        path, budget = Path(path), Budget.of(memory, temp_dir)
        if path.is_file() and format_version(path) is None and named_format(path) == "arpa":
            store = cls.import_file(path, format="arpa", memory=memory, temp_dir=temp_dir).stored.store
        else:
            store = Store.open(path, KIND)
        return cls(store, order, smoothing, budget)

    @classmethod
    def import_file(
        cls,
        source: PathLike,
        path: PathLike | None = None,
        *,
        format: str | None = None,
        unit: str | None = None,
        pretokenized: bool | None = None,
        lowercase: bool = False,
        replace: bool = False,
        encoding: str | None = None,
        memory: int | str | None = None,
        temp_dir: PathLike | None = None,
    ) -> "LanguageModel":
        """Read an ARPA or count file into a model, stored at `path` or else in memory."""
        from ngramlab.lm.exchange.importing import import_file

        budget = Budget.of(memory, temp_dir)
        with destination(path) as target:
            store = import_file(Path(source), target, budget, format, unit, pretokenized, lowercase, replace, encoding)
        return cls(store, budget=budget)

    @classmethod
    def merge(
        cls,
        models: "Sequence[LanguageModel | PathLike]",
        path: PathLike | None = None,
        *,
        order: int | None = None,
        replace: bool = False,
        memory: int | str | None = None,
        temp_dir: PathLike | None = None,
    ) -> "LanguageModel":
        """Add models' counts, exactly as if their texts had been trained on together."""
        if len(models) < 2:
            raise UsageError(f"Merging needs two models or more, not {len(models)}. Name another.")
        budget = Budget.of(memory, temp_dir)
        with destination(path, overwrite=replace) as target:
            parts = [(model if isinstance(model, LanguageModel) else cls.open(model)).stored for model in models]
            for part in parts:
                require_plain(part, "merging")
            order = max(part.order for part in parts) if order is None else order
            header = new_header(parts[0].header.tokenizer, order, parts[0].header.smoothing)
            return cls(build(target, header, None, parts, budget), budget=budget)

    @classmethod
    def mix(
        cls,
        models: "Sequence[LanguageModel | PathLike]",
        path: PathLike | None = None,
        *,
        weights: str | Sequence[float] | None = None,
        dev: Inputs | None = None,
        replace: bool = False,
        encoding: str | None = None,
        memory: int | str | None = None,
        temp_dir: PathLike | None = None,
    ) -> "LanguageModel":
        """Interpolate models or ARPA files, with these `weights`, or those that best suit the held-out text `dev`."""
        from ngramlab.lm.mix.combining import mix

        limits: dict[str, Any] = {"memory": memory, "temp_dir": temp_dir}
        with destination(path, overwrite=replace) as target:
            parts = [model if isinstance(model, LanguageModel) else cls.open(model, **limits) for model in models]
            store = mix(parts, weights, None if dev is None else Corpus(dev, encoding), target)
        return cls(store, budget=Budget.of(**limits))

    def tune(
        self, dev: Inputs, path: PathLike | None = None, *, replace: bool = False, encoding: str | None = None
    ) -> "LanguageModel":
        """Return a better model of the same counts, weighted on held-out text. Its `info().tuning` has the gains."""
        from ngramlab.lm.tune.tuning import tune

        with destination(path, overwrite=replace) as target:
            return type(self)(tune(self, Corpus(dev, encoding), target), budget=self.budget)

    def using(self, *, order: int | None = None, smoothing: str | None = None) -> "LanguageModel":
        """Return the model that training at a lower order, or with another smoothing, would have given."""
        order = self.order if order is None else order
        return type(self)(self.stored.store, order, smoothing or self._smoothing, self.budget)

    def add(
        self,
        inputs: Inputs,
        *,
        encoding: str | None = None,
        text_column: str | None = None,
        strip_gutenberg: bool = False,
        scheduler: str | None = None,
    ) -> "LanguageModel":
        """Add text, in the model's file too, exactly as if it had been trained on everything at once. Return self."""
        corpus = Corpus(inputs, encoding, text_column, strip_gutenberg)
        with destination(self.path) as target:
            current = StoredModel(target.existing(KIND) or self.stored.store)  # Another process may have added to it.
            require_plain(current, "adding text")
            store = build(target, current.header, corpus, [current], self.budget, scheduler=scheduler)
        self.__dict__ = type(self)(store, self.order, str(self.smoother), self.budget).__dict__
        return self

    def prune(
        self,
        path: PathLike | None = None,
        *,
        counts: str | Sequence[int] | None = None,
        entropy: float | None = None,
        size: int | str | None = None,
        replace: bool = False,
    ) -> "LanguageModel":
        """Return a smaller model, stored at `path` or else in memory. Give one of `counts`, `entropy` and `size`."""
        from ngramlab.lm.prune.methods import prune

        require_plain(self.stored, "pruning")
        with destination(path, overwrite=replace) as target:
            store = prune(self.stored, self.order, self.smoother, target, self.budget, counts, entropy, size)
        return type(self)(store, budget=self.budget)

    def export(self, path: PathLike, *, format: str | None = None, replace: bool = False) -> None:
        """Write an ARPA or count file, compressed if its suffix says so. A mixture is approximated, at a cost."""
        from ngramlab.lm.exchange.exporting import export
        from ngramlab.lm.mix.flattening import exportable

        stored = exportable(self, Path(path), format)
        export(stored, self.order, self.smoother, Path(path), self.budget, format, replace)

    def save(self, path: PathLike, *, replace: bool = False) -> None:
        """Write a copy of the stored model."""
        with destination(path, overwrite=replace) as target:
            target.copy(self.stored.store)

    @property
    def path(self) -> Path | None:
        return self.stored.store.path

    @property
    def vocabulary(self) -> Vocabulary:
        return self.predictor.vocabulary

    @cached_property
    def predictor(self) -> Predictor:
        """The model's probabilities, for token ids."""
        if not self._has_parts:
            return Trie(self.stored, self.order, self.smoother, self.budget)
        from ngramlab.lm.mix.opening import open_predictor

        return open_predictor(self.stored, self.order, self.smoother, self.budget)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.predictor, self.tokenizer)

    @cached_property
    def adaptive_scorer(self) -> Scorer:
        """Scores each text with what has been learnt from its own earlier tokens."""
        from ngramlab.lm.adapt.adapting import cache_maker

        return Scorer(self.predictor, self.tokenizer, cache_maker(self.stored, self.predictor))

    def score(self, text: str, *, adapt: bool = False) -> Score:
        """Score a text of any number of sentences. With `adapt`, each token is predicted from all those before it."""
        return (self.adaptive_scorer if adapt else self.scorer).score(text)

    def score_many(self, texts: Iterable[str], *, adapt: bool = False) -> Scores:
        """Score each text alone. This is several times as fast as a loop over `score`."""
        if isinstance(texts, str):
            raise InputError("score_many takes a list of texts, not one str. Use score.")
        scorer = self.adaptive_scorer if adapt else self.scorer
        return Scores.joined(list(scorer.score_batches(texts)), self.predictor.normalised)

    def score_file(self, path: PathLike, *, encoding: str | None = None, adapt: bool = False) -> Score:
        """Score a file of any size, compressed or not."""
        scorer = self.adaptive_scorer if adapt else self.scorer
        return scorer.score_stream(read_chunks(Path(path), encoding), display_name(Path(path)))

    def score_tokens(self, text: str, *, adapt: bool = False) -> TokenScores:
        """Score each token of a text, sentence ends included."""
        scorer = self.adaptive_scorer if adapt else self.scorer
        return TokenScores.joined(list(scorer.score_tokens(text_chunks(text))))

    def next(
        self, context: str = "", top: int = 10, *, complete: bool = False, adapt: bool = False
    ) -> list[Prediction]:
        """Return the `top` likeliest tokens after `context`, which begins a sentence. With 0, return all.

        With `complete`, the context's last word is unfinished, and the results are the ways to finish it.
        """
        if adapt:
            return self.adapter().add(context).next(top=top, complete=complete)
        context, start = split_partial(context, self.tokenizer) if complete else (context, "")
        return ranked(self.predictor.distribution(self.scorer.encoder.prompt(context)), self.vocabulary, top, start)

    def adapter(self) -> "Adapter":
        """Return an object that predicts one document as it is written, and learns from it."""
        from ngramlab.lm.adapt.adapting import Adapter, cache_maker

        return Adapter(self.predictor, self.tokenizer, cache_maker(self.stored, self.predictor))

    def sample(self, prompt: str = "", **options: Any) -> str:
        """Return one generated text. The options are those of `samples`."""
        return next(self.samples(1, prompt, **options))

    def samples(
        self,
        count: int,
        prompt: str = "",
        *,
        order: int | None = None,
        smoothed: bool = False,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        min_tokens: int | None = None,
        max_tokens: int | None = None,
        max_copy: int | None = None,
        plain: bool = False,
        seed: int | None = None,
    ) -> Iterator[str]:
        """Yield `count` generated texts that begin with `prompt`. The options are those of `ngram sample`."""
        if order is not None:
            self.stored.require_order(order, self.order)
        if max_copy is not None:
            self.stored.require_counts("ruling out copies", whole=True)
        shape, smoothed = Shape(temperature, top_k, top_p), smoothed or is_mixture(self.stored)
        draw: TrieDrawer | DenseDrawer
        if smoothed:
            predictor = (self if order in (None, self.order) else self.using(order=order)).predictor
            order, trie = predictor.order, predictor if isinstance(predictor, Trie) else self._chain
            exact = trie is predictor and trie.interpolates and shape == Shape()
            draw = self._trie_drawer(trie, order, shape, True) if exact else DenseDrawer(predictor, shape)
        else:
            order, trie = order or chain_order(self.stored.header, self.order), self._chain
            draw = self._trie_drawer(trie, order, shape, False)
        limits = Limits.of(self.tokenizer, order, min_tokens, max_tokens, max_copy, choosy=not (smoothed or plain))
        sampler = Sampler(trie, draw, limits, np.random.default_rng(seed))
        return sampler.samples(prompt, prompt_context(prompt, self.tokenizer, trie.vocabulary), count)

    def count(self, ngram: str) -> int:
        """Return how often an n-gram occurred. `<s>` and `</s>` stand for the edges of a sentence."""
        return sum(found.count for found in self.counts(ngram))

    def counts(self, ngram: str | None = None, *, order: int | None = None, top: int = 20) -> Iterator[GramCount]:
        """Yield the `top` commonest n-grams of an order (all with 0), or only those that begin with `ngram`."""
        return inspection.counts(self.stored, self.tokenizer, self.order, ngram, order, top)

    def info(self) -> Info:
        """Describe the model."""
        info = inspection.describe(self.stored, self.tokenizer, self.order, self.smoother)
        if not self._has_parts:
            return info
        from ngramlab.lm.mix.opening import with_parts

        return with_parts(info, self.stored)

    def check(self) -> None:
        """Verify the whole file. Raise `ModelError` if any of it is damaged."""
        self.stored.store.check()
        Trie(self.stored, self.stored.order, self.smoother, self.budget).load_all()
        if self._has_parts:
            self.adaptive_scorer.predictor.load_all()

    def __repr__(self) -> str:
        return f"<LanguageModel {self.path or 'in memory'}: order {self.order}, {self.tokenizer}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Other processes get the path, and open the file themselves."""
        if self.path is None:
            raise ModelError("A model in memory cannot go to another process. Save it, and open the file.")
        return _reopen, (self.path.resolve(), self.order, self._smoothing, self.budget)

    @property
    def _smoothing(self) -> str | None:
        return str(self.smoother) if self.stored.has("count", 1) else None

    @property
    def _has_parts(self) -> bool:
        return is_tuned(self.stored) or is_mixture(self.stored)

    @cached_property
    def _chain(self) -> Trie:
        return Trie(self.stored, self.stored.order, None, self.budget)


def _reopen(path: Path, order: int, smoothing: str | None, budget: Budget) -> LanguageModel:
    return LanguageModel.open(path, order=order, smoothing=smoothing, memory=budget.memory, temp_dir=budget.temp_dir)
