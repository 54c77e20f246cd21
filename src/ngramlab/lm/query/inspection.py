"""Reading counts and facts out of a stored model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ngramlab.display import Displayed
from ngramlab.errors import InputError, UsageError
from ngramlab.lm.count.branches import grams
from ngramlab.lm.trie.smoothing import DEFAULT, Smoother
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.text.corpus import Source
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import UNKNOWN


class GramCount(NamedTuple):
    ngram: str
    count: int  # type: ignore[assignment]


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


def describe(stored: StoredModel, tokenizer: Tokenizer, order: int, smoother: Smoother) -> Info:
    """Return what a model is when it is used at that order, with that smoother."""
    header, store, counted = stored.header, stored.store, stored.has("count", 1)
    with store.verifying():
        orders = range(1, order + 1) if counted and smoother.name == DEFAULT else ()
        discounts = [list(smoother.rule(header, n, order, stored.sizes[1]).discounts[1:]) for n in orders]
    return Info(
        path=store.name if store.path else None,
        kind=store.kind,
        order=order,
        unit=tokenizer.unit,
        tokens=header.tokens,
        sentences=header.sentences,
        ngrams=stored.sizes[1 : order + 1],
        tokenizer=tokenizer,
        smoothing=str(smoother) if counted else "stored probabilities",
        discounts=discounts,
        cuts=header.cuts,
        sources=stored.sources,
        bytes=store.size,
    )


def counts(
    stored: StoredModel, tokenizer: Tokenizer, most: int, ngram: str | None, order: int | None, top: int
) -> Iterator[GramCount]:
    """Do as `LanguageModel.counts` says, for a model that is used up to order `most`."""
    stored.require_counts("listing counts")
    if top < 0:
        raise UsageError(f"top is {top}. Give a number from 1, or 0 for all.")
    tokens = [] if ngram is None else Encoder(tokenizer).gram(ngram)
    order = len(tokens) or 1 if order is None else order
    stored.require_order(order, most)
    if ngram is None:
        return commonest(stored, order, top or None)
    if not 0 < len(tokens) <= order:
        raise InputError(f"{ngram!r} has {len(tokens)} tokens. Give from 1 to {order}.")
    ids = stored.vocabulary.ids(tokens)
    if any(known == UNKNOWN and token != "<unk>" for known, token in zip(ids, tokens, strict=True)):
        return iter(())
    return extensions(stored, ids, order, top or None)


def commonest(stored: StoredModel, n: int, top: int | None) -> Iterator[GramCount]:
    """Yield the `top` n-grams of one order, commonest first and then in byte order. With None, all of them."""
    rows, counts = [np.empty((0, n), np.int32)], [np.empty(0, np.int64)]
    least = 1
    for branch in stored.branches(n):
        if len(chosen := np.flatnonzero(branch[-1].count >= least)):
            rows.append(grams(branch, n)[chosen])
            counts.append(branch[-1].count[chosen])
        if top and sum(map(len, counts)) >= top:
            best = _ranked(np.concatenate(rows), np.concatenate(counts), top)
            rows, counts = [best[0]], [best[1]]
            least = counts[0][-1] + 1
    return _named(stored, *_ranked(np.concatenate(rows), np.concatenate(counts), top))


def find(stored: StoredModel, gram: Ids) -> int | None:
    """Return an n-gram's place among those of its order, or None if it is not stored."""
    place = 0
    for n, token in enumerate(gram.tolist()):
        first, stop = stored.children(n, place, place + 1).tolist()
        if not len(matches := np.flatnonzero(stored.tokens(n + 1, first, stop) == token)):
            return None
        place = first + int(matches[0])
    return place


def extensions(stored: StoredModel, gram: Ids, n: int, top: int | None) -> Iterator[GramCount]:
    """Like `commonest`, for the n-grams that begin with `gram`."""
    if (start := find(stored, gram)) is None:
        return iter(())
    rows, stop = gram[None, :], start + 1
    for k in range(len(gram), n):
        offsets = stored.children(k, start, stop)
        start, stop = int(offsets[0]), int(offsets[-1])
        rows = np.column_stack((np.repeat(rows, np.diff(offsets), axis=0), stored.tokens(k + 1, start, stop)))
    return _named(stored, *_ranked(rows, stored.read("count", n, start, stop), top))


def _ranked(rows: Ids, counts: np.ndarray, top: int | None) -> tuple[Ids, np.ndarray]:
    order = np.argsort(-counts, kind="stable")[:top]
    return rows[order], counts[order]


def _named(stored: StoredModel, rows: Ids, counts: np.ndarray) -> Iterator[GramCount]:
    join, n = stored.header.tokenizer.separator.join, rows.shape[1]
    for start in range(0, len(rows), 1 << 16):
        tokens = stored.vocabulary.spell(rows[start : start + (1 << 16)].ravel())
        for k, count in enumerate(counts[start : start + (1 << 16)].tolist()):
            if count:
                yield GramCount(join(tokens[k * n : (k + 1) * n]), count)
