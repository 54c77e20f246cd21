"""Training: cut the works into passages, run the trials, and learn from them how to judge."""

import numpy as np

from ngramlab.authorship.calibrating import error_rates, fit_judge
from ngramlab.authorship.learnt import Author, HeldOut, KnownWork, Learnt
from ngramlab.authorship.passages import Passages, count_works
from ngramlab.authorship.settings import METHODS
from ngramlab.authorship.trials import run_trials
from ngramlab.authorship.views import Mask, Views
from ngramlab.authorship.works import MIN_TOKENS, Works, require_enough
from ngramlab.documents.copies import fingerprints
from ngramlab.documents.labels import numbered
from ngramlab.estimators.checks import Array
from ngramlab.runtime.progress import log, some_of


def learn(known: Works, method: str, mask: bool, background: Works | None = None) -> Learnt:
    """Train a method on the candidates' works and any background, and calibrate it.

    Candidates with under `MIN_TOKENS` tokens are left out with a warning, provided that two others remain.
    """
    documents, names, codes, candidates = _with_background(known, background)
    require_enough(names)
    texts = Views.of(documents.texts)
    tokens = np.bincount(codes, texts.sizes).astype(int)

    # A chat or a mailbox has members who say next to nothing.
    too_small = {names[code] for code in range(candidates) if tokens[code] < MIN_TOKENS}
    if too_small and candidates - len(too_small) >= 2:
        log.warning("Left out those with fewer than %s tokens: %s.", MIN_TOKENS, some_of(sorted(too_small)))
        rest = [row for row, code in enumerate(codes) if code < candidates and names[code] not in too_small]
        return learn(documents.take(rest), method, mask, background)
    require_enough(names, tokens)

    filled = np.flatnonzero(texts.sizes)
    documents, codes = documents.take(filled), codes[filled]
    texts = texts.cut(np.unique(texts.written.offsets))  # An empty document repeats the offset before it.
    texts.mask = Mask.fit(texts.unmasked, codes, mask)
    passages = Passages.of(texts.written.offsets, codes, documents.work)
    trials = run_trials(list(METHODS[method]), texts, passages, candidates)

    work_counts = count_works(codes, documents.work)
    held_out_codes = passages.codes[trials.sample]
    folds = len(np.unique(passages.fold))
    judge, expected = fit_judge(method, trials, held_out_codes, work_counts, folds, candidates)

    works, work_of_document = _list_works(documents, texts.sizes)
    document_of_passage = np.searchsorted(texts.written.offsets, passages.bounds[trials.sample], "right") - 1
    judged = judge.weigh(expected.members[-1], np.full(len(trials.sample), judge.lengths[-1]))
    writers = list(map(Author, names, work_counts.tolist(), tokens.tolist()))
    return Learnt(
        method=method,
        authors=writers[:candidates],
        background=writers[candidates:],
        works=works,
        documents=len(known),
        passage_tokens=passages.length,
        token_rules=texts.rules,
        mask=texts.mask,
        scorers=trials.scorers,
        judge=judge,
        error_rates=error_rates(judge, expected, held_out_codes),
        held_out=HeldOut(
            work=work_of_document[document_of_passage],
            logits=judged.logits.astype(np.float32),
            listed=judged.listed.astype(np.float32),
        ),
        fingerprints=fingerprints(texts.unmasked),
    )


def _with_background(known: Works, background: Works | None) -> tuple[Works, list[str], Array, int]:
    """Return all distinct documents, the writers' names, each document's writer, and how many are candidates.

    The candidates and their documents come first.
    """
    known = known.distinct()
    names, codes = numbered(known.authors)
    if not background:
        return known, names, codes, len(names)
    background = background.distinct()
    other_names, other_codes = numbered(background.authors)
    return known + background, names + other_names, np.append(codes, other_codes + len(names)), len(names)


def _list_works(documents: Works, sizes: Array) -> tuple[list[KnownWork], Array]:
    """Return the works, and each document's place among them."""
    _, first_documents, places = np.unique(documents.work, return_index=True, return_inverse=True)
    tokens = np.bincount(places, sizes).astype(int).tolist()
    works = [
        KnownWork(documents.authors[row], documents.titles[row], size)
        for row, size in zip(first_documents, tokens, strict=True)
    ]
    return works, places
