"""`AuthorModel`: attribution, verification and segmentation in Python. The commands call the same methods."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Unpack

from ngramlab.authorship.background import read_background
from ngramlab.authorship.evaluation import AuthorEvaluation, Outcome, summarise
from ngramlab.authorship.learnt import Author, KnownWork, Learnt
from ngramlab.authorship.questions.attribute import Attribution, attribute
from ngramlab.authorship.questions.compare import compare
from ngramlab.authorship.questions.segment import Segmentation, segment
from ngramlab.authorship.questions.tree import tree
from ngramlab.authorship.questions.verify import Verification, verify, verify_alone
from ngramlab.authorship.reading import name_of, one_or_many, only_record, questioned_records, whole_work
from ngramlab.authorship.settings import DEFAULT_METHOD, FORMAT_1_UNLISTED, METHODS, MOST_UNLISTED, RUN_WORDS, UNLISTED
from ngramlab.authorship.training import learn
from ngramlab.authorship.works import Works
from ngramlab.display import Displayed
from ngramlab.documents.labels import Spellings, refuse_labels_as_path
from ngramlab.documents.trained import TrainedModel, hold_out
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, check_choice, check_count, check_number
from ngramlab.runtime import progress
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.batches import in_batches
from ngramlab.text.documents import Collection
from ngramlab.text.inputs import PathLike
from ngramlab.text.reading import ColumnName, Reading
from ngramlab.text.records import Inputs, Record

#: Texts are answered in batches of at most about this many characters, and this many texts.
_BATCH_CHARS, _BATCH_TEXTS = 4 << 20, 2000


@dataclass(frozen=True)
class AuthorInfo(Displayed):
    path: str | None
    kind: str
    method: str
    masked: bool
    labels: list[str]
    documents: int
    authors: list[Author]
    background: list[Author]
    passage_tokens: int
    calibration_passages: int
    #: False for a model of format 1, which only ranks its candidates.
    tests_fit: bool


class AuthorModel(TrainedModel):
    """What a set of candidates write like. Get one from `train` or `open`. Threads may share it.

    A text to judge is a `str`, and a file a `Path`. Project Gutenberg's licence is left out of every text, unless
    `strip_gutenberg=False`.
    """

    KIND = "authorship model"
    DEFAULT_PATH = "authors.db"

    compare = staticmethod(compare)
    tree = staticmethod(tree)

    def __init__(self, learnt: Learnt) -> None:
        self.learnt = learnt
        self.labels = [author.name for author in learnt.authors]
        self._spellings = Spellings(self.labels, "author")

    @classmethod
    def train(
        cls,
        inputs: Collection,
        path: PathLike | None = None,
        *,
        labels: Iterable[object] | None = None,
        works: Iterable[object] | None = None,
        work_column: ColumnName | None = None,
        background: Collection | None = None,
        method: str = DEFAULT_METHOD,
        mask: bool = False,
        replace: bool = False,
        **reading: Unpack[Reading],
    ) -> "AuthorModel":
        """Learn from known works, and store the model at `path` if one is given.

        `inputs` is a folder with a subfolder an author, files named `Author_Title.txt`, a table, a mapping from authors
        to paths or texts, or texts with `labels`. `works` or `work_column` names each text's work, where several are
        parts of one. `background` holds other writers, who are never an answer but stand for everyone else.
        """
        refuse_labels_as_path(path)
        check_choice("method", method, list(METHODS))
        known = Works.read(inputs, labels, works, work_column, shared=background is not None, **reading)
        others = None if background is None else read_background(background, known, reading)
        files = known.files + (others.files if others else [])
        model = cls._train(path, files, replace, lambda: cls(learn(known, method, mask, others)))
        if single := [author.name for author in model.learnt.authors if author.works == 1]:
            progress.log.info(
                "With one work by %s, probabilities are tempered. A second work would give surer answers.",
                progress.some_of(single, 5),
            )
        return model

    @classmethod
    def verify_against(
        cls,
        questioned: Inputs,
        known: Inputs,
        background: Collection | None = None,
        *,
        author: str | None = None,
        **reading: Unpack[Reading],
    ) -> list[Verification]:
        """Weigh whether the author of the `known` texts wrote each questioned one, with no stored model.

        One known document is enough. Without a `background` of other writers, the verdict is always "cannot tell".
        """
        records = list(questioned_records(one_or_many(questioned), reading, shared=True))
        own = {author or default_name(known): known}
        if background is None:
            works = Works.read(own, shared=True, **reading)
            return list(verify_alone(works.texts, records, works.authors[0]))
        return list(cls.train(own, background=background, **reading).verify_records(records))

    def attribute(
        self, text: str | PathLike, *, top: int = 5, unlisted: float | None = None, **reading: Unpack[Reading]
    ) -> Attribution:
        """Say who wrote one text or file. `unlisted` is the prior probability that no candidate did, by default 0.3."""
        return next(self.attribute_records([only_record(text, reading)], top=top, unlisted=unlisted))

    def attribute_many(
        self,
        inputs: Inputs,
        *,
        top: int = 5,
        unlisted: float | None = None,
        explain: bool = True,
        **reading: Unpack[Reading],
    ) -> Iterator[Attribution]:
        """Yield an answer for each text, file or row, in order. Without `explain`, they have no evidence."""
        return self.attribute_records(questioned_records(inputs, reading), top=top, unlisted=unlisted, explain=explain)

    def attribute_records(
        self, records: Iterable[Record], *, top: int = 5, unlisted: float | None = None, explain: bool = True
    ) -> Iterator[Attribution]:
        """Like `attribute_many`, for records that have been read already."""
        if unlisted is None:
            unlisted = UNLISTED if self.learnt.judge.fit_tests else FORMAT_1_UNLISTED
        top, unlisted = check_count("top", top, 0), check_number("unlisted", unlisted, 0, MOST_UNLISTED)
        return chain.from_iterable(attribute(self.learnt, batch, top, unlisted, explain) for batch in _batches(records))

    def verify(self, text: str | PathLike, author: str, **reading: Unpack[Reading]) -> Verification:
        """Weigh whether this author wrote one text or file."""
        return next(self.verify_records([only_record(text, reading)], [author]))

    def verify_many(
        self, inputs: Inputs, authors: Iterable[str] | None = None, **reading: Unpack[Reading]
    ) -> Iterator[Verification]:
        """Yield an answer for each text and, within it, for each of these authors: by default, all."""
        return self.verify_records(questioned_records(inputs, reading), authors)

    def verify_records(self, records: Iterable[Record], authors: Iterable[str] | None = None) -> Iterator[Verification]:
        """Like `verify_many`, for records that have been read already."""
        codes = self._codes(authors)
        return chain.from_iterable(verify(self.learnt, batch, codes) for batch in _batches(records))

    def segment(
        self,
        text: Inputs,
        authors: Iterable[str] | None = None,
        *,
        run_words: float = RUN_WORDS,
        **reading: Unpack[Reading],
    ) -> Segmentation:
        """Divide one text or file among these authors, or all, expecting a change about every `run_words` words."""
        if len(codes := self._codes(authors)) < 2:
            raise UsageError("A text is divided among two authors or more. Name another, or none to allow all.")
        return segment(self.learnt, whole_work(text, reading), codes, run_words)

    def evaluate(
        self,
        inputs: Collection,
        *,
        labels: Iterable[object] | None = None,
        unlisted: float | None = None,
        **reading: Unpack[Reading],
    ) -> AuthorEvaluation:
        """Test on works of known authorship, read as `train` reads them. Any that were trained on are left out."""
        return summarise(self._test(Works.read(inputs, labels, **reading), unlisted))

    @classmethod
    def cross_validate(
        cls,
        inputs: Collection,
        folds: int = 5,
        *,
        leave_one_out: bool = False,
        labels: Iterable[object] | None = None,
        works: Iterable[object] | None = None,
        work_column: ColumnName | None = None,
        background: Collection | None = None,
        method: str = DEFAULT_METHOD,
        mask: bool = False,
        unlisted: float | None = None,
        seed: int = 0,
        **reading: Unpack[Reading],
    ) -> AuthorEvaluation:
        """Train without each fold of whole works, and test on it. With `leave_one_out`, each work is a fold."""
        check_choice("method", method, list(METHODS))
        known = Works.read(inputs, labels, works, work_column, shared=background is not None, **reading).distinct()
        others = None if background is None else read_background(background, known, reading)
        count = len(set(known.work.tolist()))
        if count == len(set(known.authors)):
            raise InputError("Each author has one work, so none can be held out. Give a second work by each.")
        folds = count if leave_one_out else min(check_count("folds", folds, 2), count)

        def judge(train: Array, test: Array) -> list[Outcome]:
            return cls(learn(known.take(train), method, mask, others))._test(known.take(test), unlisted)

        outcomes = hold_out(known.authors, known.work, folds, seed, judge)
        return summarise(list(chain.from_iterable(outcomes)), folds)

    def info(self) -> AuthorInfo:
        """Describe the model."""
        return AuthorInfo(
            path=str(self.path) if self.path else None,
            kind=self.KIND,
            method=self.learnt.method,
            masked=self.learnt.mask.everywhere,
            labels=self.labels,
            documents=self.learnt.documents,
            authors=self.learnt.authors,
            background=self.learnt.background,
            passage_tokens=self.learnt.passage_tokens,
            calibration_passages=self.learnt.judge.passages,
            tests_fit=bool(self.learnt.judge.fit_tests),
        )

    @property
    def works(self) -> list[KnownWork]:
        """The works that the model learnt from, the background's too. A model of format 1 does not list them."""
        return self.learnt.works

    def __repr__(self) -> str:
        return f"<AuthorModel {self.path or 'in memory'}: {len(self.labels)} authors, {self.learnt.method}>"

    @classmethod
    def _load(cls, store: Store) -> "AuthorModel":
        return cls(Learnt.load(store))

    def _fill(self, writer: Writer) -> None:
        self.learnt.save(writer)

    def _test(self, known: Works, unlisted: float | None) -> list[Outcome]:
        """Attribute each known document, and pair the answer with its true author."""
        answers = self.attribute_records(known.records(), top=1, unlisted=unlisted, explain=False)
        authors, candidates = map(self._spellings.own, known.authors), set(self.labels)
        return [Outcome(answer, name, name in candidates) for answer, name in zip(answers, authors, strict=True)]

    def _codes(self, authors: Iterable[str] | None) -> list[int]:
        """Return the numbers of these authors, each once, or of all."""
        if authors is None:
            return list(range(len(self.labels)))
        names = [authors] if isinstance(authors, str) else authors
        return list(dict.fromkeys(map(self._spellings.code, names)))


def default_name(known: Inputs) -> str:
    """Return what to call the author of some known texts: after their file or folder, if they have one."""
    if isinstance(known, list | tuple) and len(known) == 1 and isinstance(known[0], os.PathLike):
        return name_of(known[0])
    return name_of(known) if isinstance(known, str | os.PathLike) else "the known author"


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    return in_batches(records, _BATCH_CHARS, _BATCH_TEXTS)
