"""Training: fit each method without each fold of works, calibrate on what was held out, then fit on everything."""

from dataclasses import asdict, dataclass

import numpy as np

from ngramlab.authorship.calibration import Calibration
from ngramlab.authorship.methods.likelihood import Grammar, Likelihood
from ngramlab.authorship.methods.method import Scorer
from ngramlab.authorship.passages import Passages, count_works, divide, passage_counts
from ngramlab.authorship.views import Mask, Views
from ngramlab.authorship.works import Works, require_enough
from ngramlab.documents.copies import fingerprints
from ngramlab.documents.labels import numbered
from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Array
from ngramlab.runtime import progress
from ngramlab.runtime.threads import thread_map
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer

#: Each method's scorers, with their shares of the verdict on a short and on a long text. The SVM needs length, and
#: likelihood does not. The first gives the evidence. Every method has the likelihood to show, and ends in the grammar.
_SHORT_AND_LONG = (50, 700)
_SHOWN = {"likelihood": (0.0, 0.0), "grammar": (0.0, 0.0)}
METHODS: dict[str, dict[str, tuple[float, float]]] = {
    "combined": {
        "svm": (0.28, 0.78),
        "likelihood": (0.63, 0.14),
        "cosine-delta": (0.03, 0.02),
        "delta": (0.02, 0.02),
        "grammar": (0.04, 0.04),
    },
    "likelihood": {"likelihood": (0.9, 0.8), "grammar": (0.1, 0.2)},
    **{name: {name: (1.0, 1.0)} | _SHOWN for name in ("svm", "cosine-delta", "delta")},
}
#: The SVM holds 72 kB of z-scores a row, so beyond this many, neighbouring passages are joined.
MAX_ROWS = 10_000
CALIBRATION_PASSAGES = 1500
_LENGTH_STEP, _SHORTEST_LENGTH = 4, 8


@dataclass(frozen=True)
class Author:
    name: str
    works: int
    tokens: int


@dataclass(frozen=True)
class Learnt:
    """All that a model knows."""

    method: str
    authors: list[Author]
    documents: int
    passage_tokens: int
    mask: Mask
    scorers: dict[str, Scorer]
    calibration: Calibration
    fingerprints: Array

    def passages(self, texts: Views) -> tuple[Views, Array]:
        """Cut texts into passages like those that were trained on. Text i has those from `edges[i]` on."""
        parts = passage_counts(texts.sizes, self.passage_tokens)
        return texts.cut(divide(texts.written.offsets, parts)[0]), np.append(0, np.cumsum(parts))

    def score(self, texts: Views) -> dict[str, Array]:
        """Return each scorer's mean over each text's passages."""
        passages, edges = self.passages(texts)
        counts = np.diff(edges)[:, None]
        return {name: np.add.reduceat(s.score(passages), edges[:-1]) / counts for name, s in self.scorers.items()}

    def save(self, writer: Writer) -> None:
        header = {name: getattr(self, name) for name in ("method", "documents", "passage_tokens")}
        writer.meta("header", header | {"authors": list(map(asdict, self.authors)), "mask": asdict(self.mask)})
        writer.append("fingerprints", self.fingerprints)
        self.calibration.save(writer)
        for name, scorer in self.scorers.items():
            scorer.save(writer, f"{name}.")

    @classmethod
    def load(cls, store: Store) -> "Learnt":
        with store.verifying():
            header = store.meta("header")
            authors = [Author(str(a["name"]), int(a["works"]), int(a["tokens"])) for a in header["authors"]]
            tokens, endings = (list(map(str, header["mask"][name])) for name in ("tokens", "endings"))
            mask, length = Mask(tokens, endings, bool(header["mask"]["everywhere"])), int(header["passage_tokens"])
            calibration, known = Calibration.load(store, len(authors)), store.read("fingerprints", dtype=np.int64)
            if calibration.scorers != list(shares(header["method"])) or min(len(authors) - 1, length, len(known)) < 1:
                raise ValueError("its header does not match its contents")
            scorers = {name: _scorer_class(name).load(store, f"{name}.", len(authors)) for name in calibration.scorers}
            return cls(header["method"], authors, int(header["documents"]), length, mask, scorers, calibration, known)


def shares(method: str, tokens: int = 1) -> dict[str, float]:
    """Return the scorers that a method needs, with their shares of the verdict on a text of that length."""
    if method not in METHODS:
        raise UsageError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    return {name: float(np.interp(np.log(tokens), np.log(_SHORT_AND_LONG), s)) for name, s in METHODS[method].items()}


def learn(works: Works, method: str = "combined", mask: bool = False) -> Learnt:
    """Train and calibrate a method on known works."""
    documents, works = len(works.work), works.distinct()
    names, codes = numbered(works.documents.labels)
    require_enough(names)
    texts = Views.of(works.documents.texts)
    tokens = np.bincount(codes, texts.sizes)
    require_enough(names, tokens)
    filled = texts.sizes > 0
    texts, codes, work = texts.cut(np.unique(texts.written.offsets)), codes[filled], works.work[filled]
    texts.mask = Mask.fit(texts.unmasked, codes, mask)
    passages = Passages.of(texts.written.offsets, codes, work)

    scorers, calibration = _fit(method, texts, passages)
    counts = count_works(codes, work)
    if method == "likelihood" and counts.min() > 1:
        # The folds' language models had only part of the text, and noise falls with the root of its amount. With one
        # work by an author, calibration already promises too much.
        folds = len(np.unique(passages.fold))
        calibration = calibration.sharpened((folds / (folds - 1)) ** 0.5)
    authors = list(map(Author, names, counts.tolist(), tokens.astype(int).tolist()))
    known = fingerprints(texts.unmasked)
    return Learnt(method, authors, documents, passages.length, texts.mask, scorers, calibration, known)


def _fit(method: str, texts: Views, passages: Passages) -> tuple[dict[str, Scorer], Calibration]:
    rows, sample = passages.merged(MAX_ROWS), passages.sample(CALIBRATION_PASSAGES)
    sample = sample[np.argsort(passages.fold[sample], kind="stable")]
    lengths, trials = _trials(texts, passages, sample)
    training, weights = texts.cut(rows.bounds), [shares(method, length) for length in lengths]
    subsets = [*(np.flatnonzero(rows.fold != fold) for fold in trials), np.arange(len(training))]

    def fit(name: str) -> tuple[Scorer, Array]:
        """Return the scorer of everything, and the held-out scores by length and passage."""
        fits, held_out = _scorer_class(name).fit(training, rows.codes, subsets), []
        for trial in trials.values():
            scores = next(fits).score(trial)
            held_out.append(scores.reshape(len(lengths), -1, scores.shape[1]))
            advance(1)
        final = next(fits)
        advance(1)
        return final, np.concatenate(held_out, axis=1)

    with progress.task("Training", len(weights[0]) * len(subsets)) as advance:
        fitted = {name: fit(name) for name in weights[0] if name == "svm"}  # It fills the cores and the memory alone.
        others = [name for name in weights[0] if name not in fitted]
        fitted |= zip(others, thread_map(fit, others), strict=True)
    levels = [{name: scores[level] for name, (_, scores) in fitted.items()} for level in range(len(lengths))]
    scorers = {name: scorer for name, (scorer, _) in fitted.items()}
    return scorers, Calibration.fit(weights, lengths, levels, passages.codes[sample])


def _scorer_class(name: str) -> type[Scorer]:
    if name in ("likelihood", "grammar"):
        return Likelihood if name == "likelihood" else Grammar
    from ngramlab.authorship.methods import delta, svm

    classes: dict[str, type[Scorer]] = {"svm": svm.Svm, "cosine-delta": delta.CosineDelta, "delta": delta.Delta}
    return classes[name]


def _trials(texts: Views, passages: Passages, sample: Array) -> tuple[list[int], dict[int, Views]]:
    """Return the lengths to calibrate at and, for each fold, the middles of its sampled passages at each length."""
    starts, sizes = passages.bounds[sample], np.diff(passages.bounds)[sample]
    lengths = [int(np.median(sizes))]
    while lengths[0] // _LENGTH_STEP >= _SHORTEST_LENGTH:
        lengths.insert(0, lengths[0] // _LENGTH_STEP)
    cut = np.minimum(sizes, np.array([*lengths[:-1], sizes.max()])[:, None])
    starts, fold = starts + (sizes - cut) // 2, passages.fold[sample]
    folds = np.unique(fold).tolist()
    return lengths, {f: texts.spans(starts[:, fold == f].ravel(), (starts + cut)[:, fold == f].ravel()) for f in folds}
