"""What every model that learns from labelled documents shares: its file, and cross-validation."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from ngramlab.estimators.checks import Array
from ngramlab.estimators.selection.splits import k_fold
from ngramlab.runtime.progress import task
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination, Writer, destination
from ngramlab.text.fingerprints import origin
from ngramlab.text.inputs import PathLike

Result = TypeVar("Result")


class TrainedModel(ABC):
    """A model in a file or in memory. A subclass says how to write its own parts, and how to read them back."""

    #: The kind that the file records, and the file that the commands use unless told another.
    KIND: ClassVar[str]
    DEFAULT_PATH: ClassVar[str]

    #: The file that holds the model, if any does.
    _store: Store | None = None
    #: The files that it learnt from.
    _files: Sequence[str] = ()

    @classmethod
    def open(cls, path: PathLike | None = None) -> Self:
        """Open a model that `train` stored, by default the one that the commands use."""
        return cls._from_store(Store.open(Path(path or cls.DEFAULT_PATH), cls.KIND))

    def save(self, path: PathLike, *, replace: bool = False) -> None:
        """Write a copy of the model."""
        with destination(path, overwrite=replace) as target:
            self._write(target)

    @property
    def path(self) -> Path | None:
        """The model's file, or None for a model in memory."""
        return self._store.path if self._store else None

    def __reduce__(self) -> tuple[Any, ...]:
        """Send another process the file's path or, for a model in memory, the bytes that its file would hold."""
        if self.path:
            return self.open, (self.path.resolve(),)
        with closing(sqlite3.connect(":memory:")) as copy:
            self._write(Destination(None)).copy_to(copy)
            return self._from_bytes, (copy.serialize(),)

    @classmethod
    @abstractmethod
    def _load(cls, store: Store) -> Self:
        """Read what `_fill` wrote."""

    @abstractmethod
    def _fill(self, writer: Writer) -> None:
        """Write the model's own parts."""

    @classmethod
    def _train(cls, path: PathLike | None, files: Sequence[str], replace: bool, learn: Callable[[], Self]) -> Self:
        """Call `learn`, and store its model at `path` if there is one.

        The path is claimed first, so that a refusal comes before the work. Without `replace`, a model there that learnt
        from other files than these is kept, and the call is refused.
        """
        with destination(path) as target:
            if not replace:
                target.refuse_to_discard(cls.KIND, files)
            model = learn()
            model._files = files
            if target.path:
                model._store = model._write(target)
        return model

    @classmethod
    def _from_store(cls, store: Store) -> Self:
        model = cls._load(store)
        model._store = store
        return model

    @classmethod
    def _from_bytes(cls, contents: bytes) -> Self:
        connection = sqlite3.connect(":memory:", check_same_thread=False)
        connection.deserialize(contents)
        return cls._from_store(Store(connection))

    def _write(self, target: Destination) -> Store:
        if self._store:
            return target.copy(self._store)

        def fill(writer: Writer) -> None:
            writer.meta("sources", list(map(origin, self._files)))
            self._fill(writer)

        return target.write(self.KIND, fill)


def hold_out(
    labels: Sequence[str], groups: Array, folds: int, seed: int, judge: Callable[[Array, Array], Result]
) -> list[Result]:
    """Return `judge(train, test)` for the row numbers of each fold. Labels are spread evenly, and groups kept whole."""
    results = []
    with task("Cross-validating", folds) as advance:
        for train, test in k_fold(len(labels), folds, labels=labels, groups=groups, seed=seed):
            results.append(judge(train, test))
            advance(1)
    return results
