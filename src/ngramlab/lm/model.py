"""`LanguageModel`: training, scoring, prediction and sampling in Python. The commands call the same methods."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, Unpack

from ngramlab.errors import InputError, ModelError, NgramError, UsageError
from ngramlab.lm.kinds import Info, Model
from ngramlab.lm.opening import open_model
from ngramlab.lm.query.scores import Score, Scores, TokenScores
from ngramlab.lm.query.scoring import Scorer
from ngramlab.lm.trie.predictor import Predictor
from ngramlab.lm.trie.smoothing import DEFAULT, Smoother
from ngramlab.lm.trie.stored import KIND, StoredModel
from ngramlab.runtime.memory import Budget
from ngramlab.store.reader import Store, format_version
from ngramlab.store.writer import destination
from ngramlab.text.decoding import read_text, text_chunks
from ngramlab.text.inputs import Inputs, PathLike
from ngramlab.text.reading import Reading
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import Vocabulary

# Each method imports what only it needs, so that a short command starts quickly.
if TYPE_CHECKING:
    from ngramlab.lm.adapt.adapting import Adapter
    from ngramlab.lm.query.completion import Completer, Prediction
    from ngramlab.lm.query.counts import GramCount
    from ngramlab.lm.query.sampling import Sampler


class SampleOptions(TypedDict, total=False):
    """The options of `LanguageModel.samples`."""

    order: int | None
    smoothed: bool
    temperature: float
    top_k: int | None
    top_p: float
    min_tokens: int | None
    max_tokens: int | None
    max_chars: int | None
    max_copy: int | None
    plain: bool
    seed: int | None


class LanguageModel:
    """An n-gram language model, in a file or in memory. Get one from `train` or `open`. Threads may share it."""

    def __init__(self, kind: Model, arpa_path: Path | None = None) -> None:
        #: The model itself, whose type is its kind.
        self.kind = kind
        #: The ARPA file that it was opened from, if it was.
        self._arpa_path = arpa_path

    @classmethod
    def of_store(cls, store: Store, budget: Budget | None = None) -> "LanguageModel":
        """Return the model in a file that is already open."""
        return cls(open_model(store, budget or Budget.of()))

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
        tokenizer: PathLike | None = None,
        smoothing: str = DEFAULT,
        prune: str | Sequence[int] | None = None,
        vocabulary_size: int | None = None,
        min_count: int = 1,
        vocabulary: PathLike | Iterable[str] | None = None,
        replace: bool = False,
        memory: int | str | None = None,
        temp_dir: PathLike | None = None,
        scheduler: str | None = None,
        **reading: Unpack[Reading],
    ) -> "LanguageModel":
        """Count files, folders or texts into a model, stored at `path` or else in memory.

        The settings are those of `ngram train`. `vocabulary` is the tokens to keep, or a file that lists them.
        A model at `path` that holds other text is kept unless `replace`.
        """
        from ngramlab.lm.count.building import parse_thresholds
        from ngramlab.lm.count.training import VocabularyLimits, build, new_header
        from ngramlab.text.corpus import Corpus

        rules = Tokenizer.of(
            unit=unit,
            pretokenized=pretokenized,
            split=split,
            lowercase=lowercase,
            alphabet=alphabet,
            tokenizer=tokenizer,
        )
        header = new_header(rules, order, str(Smoother.parse(smoothing)))
        thresholds = parse_thresholds(prune, header.order)
        limits = VocabularyLimits(vocabulary_size, min_count, _listed_tokens(vocabulary, rules))
        budget, corpus = Budget.of(memory, temp_dir), Corpus(inputs, **reading)
        with destination(path) as target:
            if not replace:
                target.refuse_to_discard(KIND, corpus.files, "--add to keep it too, ")
            return cls.of_store(build(target, header, corpus, [], budget, thresholds, limits, scheduler), budget)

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
        path = Path(path)
        if path.is_file() and format_version(path) is None and _is_named_arpa(path):
            model = cls.open_arpa(path, memory=memory, temp_dir=temp_dir)
        else:
            model = cls.of_store(Store.open(path, KIND), Budget.of(memory, temp_dir))
        return model.using(order=order, smoothing=smoothing)

    @classmethod
    def open_arpa(
        cls, path: PathLike, *, memory: int | str | None = None, temp_dir: PathLike | None = None
    ) -> "LanguageModel":
        """Like `open`, for an ARPA file whose name need not show what it is."""
        return cls(cls.import_file(path, format="arpa", memory=memory, temp_dir=temp_dir).kind, Path(path).resolve())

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
        tokenizer: PathLike | None = None,
        replace: bool = False,
        encoding: str | None = None,
        memory: int | str | None = None,
        temp_dir: PathLike | None = None,
    ) -> "LanguageModel":
        """Read an ARPA or count file into a model, stored at `path` or else in memory."""
        from ngramlab.lm.exchange.importing import import_file

        budget = Budget.of(memory, temp_dir)
        with destination(path) as target:
            store = import_file(
                Path(source),
                target,
                budget,
                format=format,
                unit=unit,
                pretokenized=pretokenized,
                lowercase=lowercase,
                tokenizer=tokenizer,
                replace=replace,
                encoding=encoding,
            )
        return cls.of_store(store, budget)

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
        """Add models' counts, exactly as if their texts had been trained on together.

        Each model counts at the order that it is used with, and the first one's smoothing becomes the result's.
        """
        from ngramlab.lm.count.training import build, new_header

        if len(models) < 2:
            raise UsageError(f"Merging needs two models or more, not {len(models)}. Name another.")
        budget = Budget.of(memory, temp_dir)
        with destination(path, overwrite=replace) as target:
            parts = [kind.plain("merging") for kind in cls._kinds_of(models, budget)]
            order = max(part.order for part in parts) if order is None else order
            header = new_header(parts[0].stored.header.tokenizer, order, str(parts[0].smoother))
            for part in parts:
                if part.order < order:
                    raise ModelError(f"{part.name} has order {part.order}, not {order}. Give --order {part.order}.")
            return cls.of_store(build(target, header, None, [part.stored for part in parts], budget), budget)

    @classmethod
    def mix(
        cls,
        models: "Sequence[LanguageModel | PathLike]",
        path: PathLike | None = None,
        *,
        weights: str | Sequence[float] | None = None,
        dev: Inputs | None = None,
        replace: bool = False,
        memory: int | str | None = None,
        temp_dir: PathLike | None = None,
        **reading: Unpack[Reading],
    ) -> "LanguageModel":
        """Interpolate models or ARPA files, with these `weights`, or those that best suit the held-out text `dev`."""
        from ngramlab.lm.mix.combining import mix
        from ngramlab.text.corpus import Corpus

        budget = Budget.of(memory, temp_dir)
        with destination(path, overwrite=replace) as target:
            held_out = None if dev is None else Corpus(dev, **reading)
            return cls.of_store(mix(cls._kinds_of(models, budget), weights, held_out, target), budget)

    def tune(
        self, dev: Inputs, path: PathLike | None = None, *, replace: bool = False, **reading: Unpack[Reading]
    ) -> "LanguageModel":
        """Return a better model of the same counts, weighted on held-out text. Its `info().tuning` has the gains."""
        from ngramlab.lm.tune.tuning import tune
        from ngramlab.text.corpus import Corpus

        with destination(path, overwrite=replace) as target:
            return self.of_store(tune(self.kind, Corpus(dev, **reading), target), self.budget)

    def using(self, *, order: int | None = None, smoothing: str | None = None) -> "LanguageModel":
        """Return the model that training at a lower order, or with another smoothing, would have given."""
        return type(self)(self.kind.using(order, Smoother.parse(smoothing) if smoothing else None), self._arpa_path)

    def add(self, inputs: Inputs, *, scheduler: str | None = None, **reading: Unpack[Reading]) -> "LanguageModel":
        """Add text, in the model's file too, exactly as if it had been trained on everything at once. Return self."""
        from ngramlab.lm.count.training import build
        from ngramlab.text.corpus import Corpus

        with destination(self.path) as target:
            latest = target.existing(KIND)  # Another process may have added to it.
            current = (open_model(latest, self.budget) if latest else self.kind).plain("adding text").stored
            target.close_before_replacing(self.stored.store)
            corpus = Corpus(inputs, counted=current.sources, **reading)
            store = build(target, current.header, corpus, [current], self.budget, scheduler=scheduler)
        self.__dict__ = type(self)(open_model(store, self.budget).using(self.order, self.smoother)).__dict__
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

        with destination(path, overwrite=replace) as target:
            store = prune(self.kind.plain("pruning"), target, counts, entropy, size)
        return self.of_store(store, self.budget)

    def export(self, path: PathLike, *, format: str | None = None, replace: bool = False) -> None:
        """Write an ARPA or count file, compressed if its suffix says so. A mixture can only be approximated."""
        from ngramlab.lm.exchange.exporting import export

        export(self.kind, Path(path), format, replace)

    def save(self, path: PathLike, *, replace: bool = False) -> None:
        """Write a copy of the model, at the order and with the smoothing that it is used with."""
        with destination(path, overwrite=replace) as target:
            self.kind.save(target)

    @property
    def path(self) -> Path | None:
        return self.stored.store.path

    @property
    def source_path(self) -> Path | None:
        """The real path of the model file or ARPA file that it was opened from."""
        return self._arpa_path or (self.path and self.path.resolve())

    @property
    def order(self) -> int:
        return self.kind.order

    @property
    def smoother(self) -> Smoother:
        return self.kind.smoother

    @property
    def tokenizer(self) -> Tokenizer:
        """How the model reads all text."""
        return self.kind.tokenizer

    @property
    def vocabulary(self) -> Vocabulary:
        return self.kind.vocabulary

    @property
    def stored(self) -> StoredModel:
        return self.kind.stored

    @property
    def budget(self) -> Budget:
        return self.kind.budget

    @property
    def predictor(self) -> Predictor:
        """The model's probabilities, for token ids."""
        return self.kind.predictor

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.kind)

    @cached_property
    def adaptive_scorer(self) -> Scorer:
        """Scores each text with what has been learnt from its own earlier tokens."""
        from ngramlab.lm.adapt.adapting import cache_maker

        return Scorer(self.kind, new_caches=cache_maker(self.kind))

    def score(self, text: str, *, adapt: bool = False) -> Score:
        """Score a text of any number of sentences. With `adapt`, each token is predicted from all those before it."""
        return (self.adaptive_scorer if adapt else self.scorer).score(text)

    def score_many(self, texts: Inputs, *, adapt: bool = False, **reading: Unpack[Reading]) -> Scores:
        """Score each text alone, or each record of a data frame or a file. This is much faster than a loop."""
        if isinstance(texts, str):
            raise InputError("score_many takes a list of texts, not one str. Use score.")
        scorer = self.adaptive_scorer if adapt else self.scorer
        strings: Any = texts
        if reading or not (isinstance(texts, list | tuple) and set(map(type, texts)) <= {str}):
            from ngramlab.text.records import RecordStream

            stream = RecordStream(texts, judged=True, pretokenized=self.tokenizer.pretokenized, **reading)
            strings = chain.from_iterable(batch.texts for batch in stream.batches())
        return Scores.joined(list(scorer.score_batches(strings)), self.predictor.normalised)

    def score_file(self, path: PathLike, *, adapt: bool = False, **reading: Unpack[Reading]) -> Score:
        """Score a file of any size and any format as one text."""
        from ngramlab.text.records import RecordStream

        if Path(path).is_dir():
            raise InputError(f"{path} is a folder. Score each of its files.")
        scorer = self.adaptive_scorer if adapt else self.scorer
        stream = RecordStream(Path(path), judged=True, pretokenized=self.tokenizer.pretokenized, **reading)
        (score,) = map(scorer.score_input, stream.inputs())
        return score

    def score_tokens(self, text: str, *, adapt: bool = False) -> TokenScores:
        """Score each token of a text, sentence ends included."""
        scorer = self.adaptive_scorer if adapt else self.scorer
        return TokenScores.joined(list(scorer.score_tokens(text_chunks(text))))

    def next(
        self,
        context: str = "",
        top: int = 10,
        *,
        complete: bool = False,
        followed_by: str | None = None,
        adapt: bool = False,
    ) -> "list[Prediction]":
        """Return the `top` likeliest tokens after `context`, which begins a sentence. With 0, return all.

        With `complete`, the context's last word is unfinished, and the results are the ways to finish it. With
        `followed_by`, they are the tokens that best fill the gap between the two texts.
        """
        if adapt:
            return self.adapter().add(context).next(top=top, complete=complete, followed_by=followed_by)
        return self._completer.next(context, top, complete, followed_by)

    def adapter(self) -> "Adapter":
        """Return an object that predicts one document as it is written, and learns from it."""
        from ngramlab.lm.adapt.adapting import Adapter

        return Adapter(self.kind)

    def sample(self, prompt: str = "", **options: Unpack[SampleOptions]) -> str:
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
        max_chars: int | None = None,
        max_copy: int | None = None,
        plain: bool = False,
        seed: int | None = None,
    ) -> Iterator[str]:
        """Yield `count` generated texts that begin with `prompt`. The options are those of `ngram sample`."""
        from ngramlab.lm.query.sampling import Limits, Shape

        shape, limits = Shape(temperature, top_k, top_p), Limits(min_tokens, max_tokens, max_chars, max_copy)
        return self._sampler.samples(count, prompt, order, smoothed, plain, shape, limits, seed)

    def count(self, ngram: str) -> int:
        """Return how often an n-gram occurred. `<s>` and `</s>` stand for the edges of a sentence."""
        return sum(found.count for found in self.counts(ngram))

    def counts(self, ngram: str | None = None, *, order: int | None = None, top: int = 20) -> "Iterator[GramCount]":
        """Yield the `top` commonest n-grams of an order (all with 0), or only those that begin with `ngram`."""
        from ngramlab.lm.query.counts import counts

        return counts(self.kind, ngram, order, top)

    def info(self) -> Info:
        """Describe the model."""
        return self.kind.info()

    def check(self) -> None:
        """Verify the whole file. Raise `ModelError` if any of it is damaged."""
        self.stored.store.check()
        self.stored.check()
        self.predictor.verify()

    def __repr__(self) -> str:
        return f"<LanguageModel {self.path or 'in memory'}: order {self.order}, {self.tokenizer}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Other processes get the path, open the file themselves, and make sure that it still holds this model."""
        if (path := self.source_path) is None:
            raise ModelError("A model in memory cannot go to another process. Save it, and open the file.")
        smoothing = str(self.smoother) if self.stored.counted else None
        is_arpa, digest = self._arpa_path is not None, self.stored.store.digest
        return _reopen, (_Reference(path, is_arpa, digest, self.order, smoothing, self.budget),)

    @classmethod
    def _kinds_of(cls, models: "Sequence[LanguageModel | PathLike]", budget: Budget) -> list[Model]:
        return [
            (
                one if isinstance(one, LanguageModel) else cls.open(one, memory=budget.memory, temp_dir=budget.temp_dir)
            ).kind
            for one in models
        ]

    @cached_property
    def _completer(self) -> "Completer":
        from ngramlab.lm.query.completion import Completer

        return Completer(self.kind)

    @cached_property
    def _sampler(self) -> "Sampler":
        from ngramlab.lm.query.sampling import Sampler

        return Sampler(self.kind)


class _Reference(NamedTuple):
    """What is pickled of a model."""

    path: Path
    is_arpa: bool
    digest: str
    order: int
    smoothing: str | None
    budget: Budget


class _Unavailable(LanguageModel):
    """A pickled model that could not be opened again.

    It raises at its first use, because an error during unpickling would hang a process pool.
    """

    def __init__(self, reference: _Reference, reason: str) -> None:
        self._reference, self._reason = reference, reason

    @property
    def kind(self) -> Model:  # type: ignore[override]
        raise ModelError(self._reason)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._reference,)


def _reopen(reference: _Reference) -> LanguageModel:
    """Unpickle a model by opening its file. If that fails, or the file has changed, return an `_Unavailable`."""
    path, is_arpa, digest, order, smoothing, budget = reference
    try:
        limits: dict[str, Any] = {"memory": budget.memory, "temp_dir": budget.temp_dir}
        model = LanguageModel.open_arpa(path, **limits) if is_arpa else LanguageModel.open(path, **limits)
        if model.stored.store.digest != digest:
            raise ModelError(f"{path} no longer holds the model that was pickled. Open it again.")
        return model.using(order=order, smoothing=smoothing)
    except NgramError as error:
        return _Unavailable(reference, str(error))


def _listed_tokens(vocabulary: PathLike | Iterable[str] | None, tokenizer: Tokenizer) -> list[str] | None:
    """Return the tokens of a vocabulary that is given as a list or a file, lower-cased if the text will be."""
    if vocabulary is None:
        return None
    tokens = read_text(Path(vocabulary)).split() if isinstance(vocabulary, str | os.PathLike) else vocabulary
    return [token.lower() if tokenizer.lowercase else token for token in tokens]


def _is_named_arpa(path: Path) -> bool:
    from ngramlab.lm.exchange.formats import named_format

    return named_format(path) == "arpa"
