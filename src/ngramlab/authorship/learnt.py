"""All that an authorship model knows, how it scores texts, and how it is stored."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from typing import NamedTuple

import numpy as np

from ngramlab.authorship.judging.error_rates import ErrorRate
from ngramlab.authorship.judging.judge import Judge
from ngramlab.authorship.judging.scores import Scores
from ngramlab.authorship.methods.likelihood import Grammar, Likelihood
from ngramlab.authorship.methods.method import Explainer, Scorer, read_floats
from ngramlab.authorship.passages import divide, passage_counts
from ngramlab.authorship.settings import METHODS
from ngramlab.authorship.views import Mask, Views
from ngramlab.estimators.checks import Array
from ngramlab.store.reader import Store
from ngramlab.store.records import restore
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.rules import FIRST_RULES
from ngramlab.text.tokens.tokenizer import Tokenizer


@dataclass(frozen=True)
class Author:
    name: str
    works: int
    tokens: int


@dataclass(frozen=True)
class KnownWork:
    """`title` is the name of its file or folder, or what the table calls it."""

    author: str
    title: str
    tokens: int


class HeldOut(NamedTuple):
    """How the full-length held-out passages were judged, for pictures. `work` indexes `Learnt.works`."""

    work: Array
    logits: Array
    listed: Array


@dataclass(frozen=True)
class Learnt:
    """All that training produces. A model of format 1 has no `works`, `error_rates` or `held_out`."""

    method: str
    authors: list[Author]
    background: list[Author]
    works: list[KnownWork]
    documents: int
    passage_tokens: int
    token_rules: int
    mask: Mask
    scorers: dict[str, Scorer]
    judge: Judge
    error_rates: list[ErrorRate]
    held_out: HeldOut | None
    fingerprints: Array

    @property
    def explainer(self) -> Explainer:
        """The method's first scorer, which gives the evidence."""
        name = self.judge.scorers[0]
        scorer = self.scorers[name]
        if not isinstance(scorer, Explainer):
            raise TypeError(f"{name} comes first in the method {self.method}, so it needs an `explain`.")
        return scorer

    def views(self, texts: Sequence[str]) -> Views:
        """Tokenise texts as the known works were."""
        return Views.of(texts, self.mask, self.token_rules)

    def passages(self, texts: Views) -> tuple[Views, Array]:
        """Cut texts into passages like those that were trained on.

        Also return `edges`: text i has the passages from `edges[i]` up to `edges[i + 1]`.
        """
        parts = passage_counts(texts.sizes, self.passage_tokens)
        bounds, _ = divide(texts.written.offsets, parts)
        return texts.cut(bounds), np.append(0, np.cumsum(parts))

    def score(self, texts: Views) -> Scores:
        """Return each scorer's mean over each text's passages."""
        passages, edges = self.passages(texts)
        counts = np.diff(edges)[:, None]
        sums = {name: np.add.reduceat(scorer.score(passages), edges[:-1]) for name, scorer in self.scorers.items()}
        return Scores.of({name: total / counts for name, total in sums.items()}, texts.sizes / counts[:, 0])

    def save(self, writer: Writer) -> None:
        header = {
            "method": self.method,
            "documents": self.documents,
            "passage_tokens": self.passage_tokens,
            "token_rules": self.token_rules,
            "authors": [asdict(author) for author in self.authors],
            "background": [asdict(author) for author in self.background],
            "mask": asdict(self.mask),
            "works": [astuple(work) for work in self.works],
            "error_rates": [asdict(rate) for rate in self.error_rates],
        }
        writer.meta("header", header)
        writer.append("fingerprints", self.fingerprints)
        self.judge.save(writer)
        if self.held_out:
            for name, values in self.held_out._asdict().items():
                writer.append(f"held_out.{name}", values)
        for name, scorer in self.scorers.items():
            scorer.save(writer, f"{name}.")

    @classmethod
    def load(cls, store: Store) -> "Learnt":
        with store.verifying():
            header = store.meta("header")
            authors = [restore(Author, author) for author in header["authors"]]
            background = [restore(Author, author) for author in header.get("background", [])]
            works = [KnownWork(str(name), str(title), int(size)) for name, title, size in header.get("works", [])]
            writers, passage_tokens = len(authors) + len(background), int(header["passage_tokens"])
            judge = Judge.load(store, len(authors), writers)
            known = store.read("fingerprints", dtype=np.int64)
            is_whole = authors and writers > 1 and passage_tokens > 0 and len(known)
            if not is_whole or judge.scorers != list(METHODS[header["method"]]):
                raise ValueError("its header does not match its contents")
            mask = header["mask"]
            return cls(
                method=header["method"],
                authors=authors,
                background=background,
                works=works,
                documents=int(header["documents"]),
                passage_tokens=passage_tokens,
                token_rules=Tokenizer(rules=header.get("token_rules", FIRST_RULES)).rules,
                mask=Mask(list(map(str, mask["tokens"])), list(map(str, mask["endings"])), bool(mask["everywhere"])),
                scorers={name: scorer_class(name).load(store, f"{name}.", writers) for name in judge.scorers},
                judge=judge,
                error_rates=[restore(ErrorRate, rate) for rate in header.get("error_rates", [])],
                held_out=_load_held_out(store, writers, len(works)) if works else None,
                fingerprints=known,
            )


def scorer_class(name: str) -> type[Scorer]:
    """Return the scorer that has this name in `METHODS`. Those that need scipy are imported only when they are used."""
    if name in ("likelihood", "grammar"):
        return Likelihood if name == "likelihood" else Grammar
    from ngramlab.authorship.methods import delta, svm

    classes: dict[str, type[Scorer]] = {"svm": svm.Svm, "cosine-delta": delta.CosineDelta, "delta": delta.Delta}
    return classes[name]


def _load_held_out(store: Store, writers: int, works: int) -> HeldOut:
    work = store.read("held_out.work", dtype=np.int64)
    if not 0 <= work.min() <= work.max() < works:
        raise ValueError("a held-out passage is of no known work")
    logits = read_floats(store, "held_out.logits", len(work), writers)
    return HeldOut(work, logits, read_floats(store, "held_out.listed", len(work)))
