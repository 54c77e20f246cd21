"""`DocumentClassifier`: training, prediction, evaluation and explanation in Python. The commands use it too."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Self, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.documents.classifier.batching import Rows, runs, texts_of
from ngramlab.documents.classifier.calibration import SeveralLabels
from ngramlab.documents.classifier.cross_validation import cross_validate
from ngramlab.documents.classifier.evaluation import Evaluation, MultiEvaluation, judge_one_label
from ngramlab.documents.classifier.explaining import Explainer, Explanation
from ngramlab.documents.classifier.methods.linear import LinearScorer
from ngramlab.documents.classifier.recipes import Recipe
from ngramlab.documents.classifier.targets import as_tuples
from ngramlab.documents.classifier.training import Learnt, Summary, is_blank, learn
from ngramlab.documents.classifier.verdicts import Answers, Verdict
from ngramlab.documents.copies import seen, seen_by_format_1
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.labels import Spellings, refuse_labels_as_path
from ngramlab.documents.trained import TrainedModel
from ngramlab.documents.words import Orders, Weighted, heaviest
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_count, check_number
from ngramlab.runtime.progress import log, some_of
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.batches import Record
from ngramlab.text.documents import Collection, Documents, read_documents
from ngramlab.text.inputs import Inputs, PathLike
from ngramlab.text.reading import Reading, as_list
from ngramlab.text.records import RecordStream
from ngramlab.text.tokens.rules import FIRST_RULES

if TYPE_CHECKING:
    from ngramlab.documents.classifier.methods.linear_single import SinglePredictor

#: `evaluate` finds the features of about this many tokens at a time.
_EVALUATED_TOKENS = 4_000_000


class DocumentClassifier(TrainedModel):
    """A calibrated classifier of texts, in a file or in memory. Get one from `train` or `open`. Threads may share it.

    Labelled documents are a path, a data frame, texts with `labels`, or a mapping from labels to texts. If any document
    has a list of labels, the model gives several labels a document. `reading` holds settings such as `text_column`.
    """

    KIND, DEFAULT_PATH = "classifier", "classifier.db"

    def __init__(self, recipe: Recipe, summary: Summary, learnt: Learnt | None = None) -> None:
        self.recipe, self.summary = recipe, summary
        self.labels = [str(label) for label in summary.labels]
        self._spellings, self._names = Spellings(self.labels, "label"), np.array(self.labels, object)
        #: The columns that were named for training. They are read from any later table that has them.
        self.columns: dict[str, list[str]] = {}
        if learnt:
            self._learnt = learnt

    @classmethod
    def train(
        cls,
        inputs: Collection,
        path: PathLike | None = None,
        *,
        labels: Iterable[object] | None = None,
        method: str = "svm",
        words: Orders | None = None,
        chars: Orders | None = None,
        weighting: str | None = None,
        kernel: str | None = None,
        components: int | None = None,
        neighbours: int | None = None,
        cost: float | None = None,
        seed: int = 0,
        replace: bool = False,
        **reading: Unpack[Reading],
    ) -> Self:
        """Learn from labelled documents, and store the model at `path` or else in memory.

        The settings are those of `ngram classify train`, and None is the method's own choice. `words` and `chars` are
        orders of n-grams, such as (1, 2). A model at `path` that learnt from other files is kept unless `replace`.
        """
        refuse_labels_as_path(path)
        recipe = Recipe(method, words, chars, weighting, kernel, components, neighbours, cost, seed)
        found = read_documents(inputs, labels, several_labels=True, **reading)
        if empty := [source for source, text in zip(found.sources, found.texts, strict=True) if is_blank(text)]:
            log.warning("Left out as empty: %s.", some_of(empty))
        model = cls._train(path, found.files, replace, lambda: cls.from_documents(found, recipe)._with_columns(reading))
        if not model.summary.beats_baseline:
            log.warning(
                "On held-out documents this model is no better than always giving the commonest label, %r. "
                "Give more documents of the rarer labels, or try another --method. "
                "To tell who wrote a text, use `ngram authors`.",
                model.labels[np.argmax(model.summary.sizes)],
            )
        return model

    @classmethod
    def from_documents(cls, found: Documents, recipe: Recipe, sample_weight: ArrayLike | None = None) -> Self:
        """Train in memory on documents that have been read."""
        learnt, summary = learn(found, recipe, sample_weight)
        return cls(recipe, summary, learnt)

    @classmethod
    def cross_validate(
        cls,
        inputs: Collection,
        folds: int = 5,
        *,
        labels: Iterable[object] | None = None,
        threshold: float | None = None,
        method: str = "svm",
        words: Orders | None = None,
        chars: Orders | None = None,
        weighting: str | None = None,
        kernel: str | None = None,
        components: int | None = None,
        neighbours: int | None = None,
        cost: float | None = None,
        seed: int = 0,
        **reading: Unpack[Reading],
    ) -> Evaluation | MultiEvaluation:
        """Evaluate `train` on each document, by a model that saw neither it nor a near-copy of it."""
        recipe = Recipe(method, words, chars, weighting, kernel, components, neighbours, cost, seed)
        folds, threshold = check_count("folds", folds, 2), _checked_threshold(threshold)
        found = read_documents(inputs, labels, several_labels=True, **reading)

        def answer(known: Documents, texts: list[str]) -> Answers:
            return cls.from_documents(known, recipe).answers(texts, threshold=threshold)

        return cross_validate(found, recipe, folds, threshold, answer)

    def predict(self, text: str, *, top: int = 0, threshold: float | None = None) -> Verdict:
        """Classify one text.

        `scores` keeps the `top` labels, or all for 0. No label is given below the probability `threshold`.
        """
        if not isinstance(text, str):
            raise InputError(f"predict takes one str, not a {type(text).__name__}. Use predict_many.")
        P = self._single.probabilities(text) if self._single else None
        if P is None:
            P = self._probabilities([text])
        if top or threshold is not None or self.summary.several_labels:
            return next(
                self._answers(["text 1"], P, _checked_threshold(threshold)).verdicts(check_count("top", top, 0))
            )
        # For one row, Python sorts in a fraction of the time that numpy's calls take.
        ranked = sorted(zip(self.labels, P.tolist()[0], strict=False), key=itemgetter(1), reverse=True)
        return Verdict("text 1", *ranked[0], dict(ranked))

    def predict_many(
        self, inputs: Inputs | Documents, *, top: int = 0, threshold: float | None = None, **reading: Unpack[Reading]
    ) -> Iterator[Verdict]:
        """Yield a verdict for each text, `Path` or row, in order and in bounded memory. See `predict`."""
        check_count("top", top, 0)
        batches = self.answer_batches(self.stream(inputs, **reading), _checked_threshold(threshold))
        return chain.from_iterable(answers.verdicts(top) for _, answers in batches)

    def probabilities(self, inputs: Inputs | Documents, **reading: Unpack[Reading]) -> Array:
        """Return a row for each input, with a column for each of `labels`."""
        stream = self.stream(inputs, **reading)
        rows = [self._probabilities(texts_of(run)) for run in runs(stream, len(self.labels))]
        return np.concatenate([np.empty((0, len(self.labels))), *rows])

    def answers(self, texts: Sequence[str], *, threshold: float | None = None) -> Answers:
        """Return the answers for texts in memory, all together. Each text serves as its own source."""
        return self._answers(texts, self.probabilities(iter(texts)), _checked_threshold(threshold))

    def stream(
        self, inputs: Inputs | Documents, *, live: bool = False, all_columns: bool = False, **reading: Unpack[Reading]
    ) -> RecordStream:
        """Return the stream of some inputs that are to be classified, in which tables are read as in training."""
        if isinstance(inputs, Documents):
            inputs = list(map(Record, inputs.sources, inputs.texts))
        stream = RecordStream(inputs, judged=True, live=live, all_columns=all_columns, **reading)
        stream.opener.usual_columns = self.columns
        return stream

    def answer_batches(self, stream: RecordStream, threshold: float | None = None) -> Iterator[tuple[Rows, Answers]]:
        """Yield the records of a stream with their answers, some at a time."""
        for run in runs(stream, len(self.labels)):
            P, start = self._probabilities(texts_of(run)), 0
            for rows in run:
                sources, texts = rows.names(), rows.texts
                if not all(map(str.strip, texts)):
                    empty = [source for source, text in zip(sources, texts, strict=True) if is_blank(text)]
                    log.warning("Empty, so given each label's share of the training documents: %s.", some_of(empty))
                yield rows, self._answers(sources, P[start : start + len(texts)], threshold)
                start += len(texts)

    def evaluate(
        self,
        inputs: Collection,
        *,
        labels: Iterable[object] | None = None,
        threshold: float | None = None,
        **reading: Unpack[Reading],
    ) -> Evaluation | MultiEvaluation:
        """Compare verdicts with the labels of other documents. A label that the model lacks counts as an error."""
        threshold = _checked_threshold(threshold)
        found = read_documents(
            inputs, labels, several_labels=self.summary.several_labels, usual_columns=self.columns, **reading
        )
        truth = [tuple(map(self._spellings.own, own)) for own in as_tuples(found.labels)]
        if unknown := sorted(set(chain.from_iterable(truth)) - set(self.labels)):
            log.warning("The model never saw %s, so those count as errors.", some_of(list(map(repr, unknown)), 10))
        texts = Encoded.of(found.texts, self.recipe.tokenizer)
        if copies := int(self._was_trained_on(found.texts, texts).sum()):
            log.warning("%s of these documents were in the training data, which flatters the figures.", f"{copies:,}")
        parts = texts.parts(_EVALUATED_TOKENS)
        P = np.concatenate([self._probabilities_of(texts.part(rows)) for rows in parts])
        is_given = self._answers(found.sources, P, threshold).is_given
        if is_given is None:
            return judge_one_label([label for (label,) in truth], self.labels, P, threshold, copies)
        return MultiEvaluation.of(truth, self.labels, P, is_given, copies)

    def class_words(self, label: str, top: int = 10) -> list[Weighted]:
        """Return the words that speak most for a label.

        A linear method gives its largest weights. Others give the words most correlated with the label in training,
        of which the model keeps 100. A `top` of 0 gives all.
        """
        code, top = self._spellings.code(label), check_count("top", top, 0)
        scorer = self._learnt.scorer
        if isinstance(scorer, LinearScorer):
            return heaviest(scorer.features, scorer.word_weights(code), top)
        return self._learnt.class_words[code][: top or None]

    def explain(self, text: str, label: str | None = None, top: int = 10, source: str = "text") -> Explanation:
        """Return the words for and against the likeliest label, or `label`, beside its strongest rival."""
        code = None if label is None else self._spellings.code(label)
        explainer = Explainer(self._probabilities, self.labels, self.summary.several_labels, self.recipe.tokenizer)
        return explainer.explain(Record(source, text), code, check_count("top", top, 0))

    def __repr__(self) -> str:
        return f"<DocumentClassifier {self.path or 'in memory'}: {self.recipe.method}, {len(self.labels)} labels>"

    @classmethod
    def _load(cls, store: Store) -> Self:
        with store.verifying():
            recipe = Recipe(**{"token_rules": FIRST_RULES, **store.meta("recipe")})
            summary = Summary(**store.meta("summary"))
            if not len(summary.labels) == len(summary.sizes) > 1 or not 0 < min(summary.sizes) <= summary.documents:
                raise ValueError("its labels are out of range")
            model = cls(recipe, summary)
            records, _, _ = store.names()
            return model._with_columns(store.meta("columns")) if "columns" in records else model

    def _with_columns(self, reading: Reading) -> Self:
        """Remember the text and label columns that `reading` names, and return this same model."""
        named = {"text_column": reading.get("text_column"), "label_column": reading.get("label_column")}
        self.columns = {setting: list(map(str, as_list(names))) for setting, names in named.items()}
        return self

    def _fill(self, writer: Writer) -> None:
        writer.meta("recipe", asdict(self.recipe))
        writer.meta("summary", asdict(self.summary))
        writer.meta("columns", self.columns)
        self._learnt.save(writer)

    @cached_property
    def _learnt(self) -> Learnt:
        """An opened model reads its weights when they are first needed, so that describing it is quick."""
        return Learnt.load(cast(Store, self._store), self.recipe, self.summary)

    @cached_property
    def _single(self) -> "SinglePredictor | None":
        """The quick path for one short text, which only the linear methods have."""
        from ngramlab.documents.classifier.methods.linear_single import SinglePredictor

        scorer = self._learnt.scorer
        return SinglePredictor(scorer, self._learnt.calibration) if isinstance(scorer, LinearScorer) else None

    def _probabilities(self, texts: Sequence[str]) -> Array:
        return self._probabilities_of(Encoded.of(texts, self.recipe.tokenizer))

    def _probabilities_of(self, texts: Encoded) -> Array:
        """A text with nothing that the model knows gets the labels' shares of the training documents."""
        scores, is_known = self._learnt.scorer.scores(texts)
        P = self._learnt.calibration.probabilities(scores)
        P[~is_known] = np.divide(self.summary.sizes, self.summary.documents)
        return P

    def _answers(self, sources: Sequence[str], P: Array, threshold: float | None) -> Answers:
        calibration = self._learnt.calibration
        if isinstance(calibration, SeveralLabels):
            return Answers(sources, self._names, P, is_given=calibration.given(P, threshold))
        return Answers(sources, self._names, P, least=threshold or 0.0)

    def _was_trained_on(self, texts: list[str], encoded: Encoded) -> Array:
        """Mark the texts that were in the training data. `encoded` holds the same texts, tokenised."""
        if self._learnt.fingerprints is None:
            return seen_by_format_1(texts, cast(Store, self._store).array("fingerprints"))
        return seen(encoded, self._learnt.fingerprints)


def _checked_threshold(threshold: float | None) -> float | None:
    return None if threshold is None else check_number("threshold", threshold, 0, 1)
