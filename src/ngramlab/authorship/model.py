"""`AuthorModel`: attribution, verification and segmentation in Python. The commands call the same methods."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

from ngramlab.authorship.evaluation import AuthorEvaluation, summarise
from ngramlab.authorship.questions import attribute as attribution
from ngramlab.authorship.questions.attribute import UNLISTED, Attribution, Verification
from ngramlab.authorship.questions.compare import compare
from ngramlab.authorship.questions.segment import RUN_WORDS, Segmentation, segment
from ngramlab.authorship.training import Author, Learnt, learn, shares
from ngramlab.authorship.works import Works, questioned_documents
from ngramlab.display import Displayed
from ngramlab.documents.labels import Spellings, refuse_labels_as_path
from ngramlab.documents.trained import TrainedModel, hold_out
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, check_count, check_number
from ngramlab.runtime import progress
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.documents import Document, in_batches, stream_documents
from ngramlab.text.inputs import PathLike

_batches = partial(in_batches, chars=4 << 20, most=2000)


@dataclass(frozen=True)
class AuthorInfo(Displayed):
    path: str | None
    kind: str
    method: str
    masked: bool
    labels: list[str]
    documents: int
    authors: list[Author]
    passage_tokens: int
    calibration_passages: int


class AuthorModel(TrainedModel):
    """What a set of candidates write like. Get one from `train` or `open`. Threads may share it.

    Where a method takes `**reading`, those are `encoding`, `strip_gutenberg`, `text_column` and the like.
    """

    KIND = "authorship model"
    DEFAULT_PATH = "authors.db"

    compare = staticmethod(compare)

    def __init__(self, learnt: Learnt) -> None:
        self.learnt = learnt
        self.labels = [author.name for author in learnt.authors]
        self._spellings = Spellings(self.labels, "author")

    @classmethod
    def train(
        cls,
        inputs: Any,
        path: PathLike | None = None,
        *,
        labels: Iterable[Any] | None = None,
        works: Iterable[Any] | None = None,
        method: str = "combined",
        mask: bool = False,
        replace: bool = False,
        **reading: Any,
    ) -> "AuthorModel":
        """Learn from known works, and store the model at `path` if one is given.

        `inputs` is a folder with a subfolder an author, files named `Author_Title.txt`, a table, a mapping from authors
        to paths or texts, or texts with `labels`. `works` names each text's work, where several are parts of one.
        """
        refuse_labels_as_path(path)
        shares(method)  # Refuses an unknown one before any reading.
        known = Works.read(inputs, labels, works, **reading)
        model = cls._train(path, known.documents.files, replace, lambda: cls(learn(known, method, mask)))
        if single := [author.name for author in model.learnt.authors if author.works == 1]:
            progress.log.warning(
                "With one work by %s, probabilities were calibrated on its own passages. Those share a subject, so the "
                "probabilities overstate how well a new work is recognised. Add a second work, or try --mask.",
                progress.some_of(single, 5),
            )
        return model

    def attribute(self, text: Any, *, top: int = 5, unlisted: float = UNLISTED, **reading: Any) -> Attribution:
        """Say who wrote one text or file. `unlisted` is the prior probability that no candidate did."""
        return next(self.attribute_many(_only(text, reading), top=top, unlisted=unlisted))

    def attribute_many(
        self, inputs: Any, *, top: int = 5, unlisted: float = UNLISTED, explain: bool = True, **reading: Any
    ) -> Iterator[Attribution]:
        """Yield an answer for each text, file or row, in order. Without `explain`, they have no evidence."""
        top, unlisted = check_count("top", top, 0), check_number("unlisted", unlisted, 0, 0.999)
        batches = _batches(questioned_documents(inputs, **reading))
        return (
            answer for batch in batches for answer in attribution.attribute(self.learnt, batch, top, unlisted, explain)
        )

    def verify(self, text: Any, author: str, **reading: Any) -> Verification:
        """Weigh whether this author wrote one text or file."""
        return next(self.verify_many(_only(text, reading), [author]))

    def verify_many(self, inputs: Any, authors: Iterable[str] | None = None, **reading: Any) -> Iterator[Verification]:
        """Yield an answer for each text and, within it, for each of these authors: by default, all."""
        codes, batches = self._codes(authors), _batches(questioned_documents(inputs, **reading))
        return (answer for batch in batches for answer in attribution.verify(self.learnt, batch, codes))

    def segment(
        self, text: Any, authors: Iterable[str] | None = None, *, run_words: float = RUN_WORDS, **reading: Any
    ) -> Segmentation:
        """Divide one text or file among these authors, or all, expecting a change about every `run_words` words."""
        if len(codes := self._codes(authors)) < 2:
            raise UsageError("A text is divided among two authors or more. Name another, or none to allow all.")
        return segment(self.learnt, _only(text, reading), codes, run_words)

    def evaluate(
        self, inputs: Any, *, labels: Iterable[Any] | None = None, unlisted: float = UNLISTED, **reading: Any
    ) -> AuthorEvaluation:
        """Test on works of known authorship, read as `train` reads them. Any that were trained on are left out."""
        return summarise(self._test(Works.read(inputs, labels, **reading), unlisted))

    @classmethod
    def cross_validate(
        cls,
        inputs: Any,
        folds: int = 5,
        *,
        leave_one_out: bool = False,
        labels: Iterable[Any] | None = None,
        works: Iterable[Any] | None = None,
        method: str = "combined",
        mask: bool = False,
        unlisted: float = UNLISTED,
        seed: int = 0,
        **reading: Any,
    ) -> AuthorEvaluation:
        """Train without each fold of whole works, and test on it. With `leave_one_out`, each work is a fold."""
        known = Works.read(inputs, labels, works, **reading).distinct()
        count = len(set(known.work.tolist()))
        if count == len(set(known.documents.labels)):
            raise InputError("Each author has one work, so none can be held out. Give a second work by each.")
        folds = count if leave_one_out else min(check_count("folds", folds, 2), count)

        def judge(train: Array, test: Array) -> list[tuple[Attribution, str, bool]]:
            return cls(learn(known.take(train), method, mask))._test(known.take(test), unlisted)

        results = hold_out(known.documents.labels, known.work, folds, seed, judge)
        return summarise(list(chain.from_iterable(results)), folds)

    def info(self) -> AuthorInfo:
        """Describe the model."""
        learnt, path = self.learnt, str(self.path) if self.path else None
        sizes = (learnt.documents, learnt.authors, learnt.passage_tokens, learnt.calibration.passages)
        return AuthorInfo(path, self.KIND, learnt.method, learnt.mask.everywhere, self.labels, *sizes)

    def __repr__(self) -> str:
        return f"<AuthorModel {self.path or 'in memory'}: {len(self.labels)} authors, {self.learnt.method}>"

    @classmethod
    def _load(cls, store: Store) -> "AuthorModel":
        return cls(Learnt.load(store))

    def _fill(self, writer: Writer) -> None:
        self.learnt.save(writer)

    def _test(self, known: Works, unlisted: float) -> list[tuple[Attribution, str, bool]]:
        """Return each answer, the true author as the model spells them, and whether they are a candidate."""
        batches, unlisted = _batches(stream_documents(known.documents)), check_number("unlisted", unlisted, 0, 0.999)
        answers = (a for batch in batches for a in attribution.attribute(self.learnt, batch, 1, unlisted, False))
        authors, candidates = map(self._spellings.own, known.documents.labels), set(self.labels)
        return [(answer, name, name in candidates) for answer, name in zip(answers, authors, strict=True)]

    def _codes(self, authors: Iterable[str] | None) -> list[int]:
        names = self.labels if authors is None else [authors] if isinstance(authors, str) else authors
        return list(dict.fromkeys(map(self._spellings.code, names)))


def _only(text: Any, reading: dict[str, Any]) -> Document:
    found = list(islice(questioned_documents(text, **reading), 2))
    if len(found) != 1:
        raise InputError(f"The input holds {'several texts' if found else 'no text'}. Give one file or one text.")
    return found[0]
