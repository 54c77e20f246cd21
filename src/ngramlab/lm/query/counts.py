"""Listing a model's counts: of its commonest n-grams, of one n-gram, or of those that begin with it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.lm.kinds import Model
from ngramlab.lm.trie.branches import Counts, grams
from ngramlab.lm.trie.search import NONE
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime.progress import log
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, START, UNKNOWN

_ROWS_AT_ONCE = 1 << 16
_SEARCH_THE_CORPUS = "`ngram corpus index` and then `ngram corpus count` find any phrase."


class GramCount(NamedTuple):
    ngram: str
    count: int  # type: ignore[assignment]


def counts(model: Model, ngram: str | None, order: int | None, top: int) -> Iterator[GramCount]:
    """Do as `LanguageModel.counts` says."""
    stored = model.stored
    stored.require_counts("listing counts")
    if top < 0:
        raise UsageError(f"top is {top}. Give a number from 1, or 0 for all.")
    if order is not None:
        stored.require_order(order, model.order)
    if ngram is None:
        return _named(stored, *_commonest(stored, order or 1, top or None))

    tokens = Encoder(model.tokenizer).gram(ngram)
    if len(tokens) > model.order:
        limit = f"{model.name} holds n-grams up to order {model.order}"
        raise ModelError(f"{ngram!r} has {len(tokens)} tokens, and {limit}. {_SEARCH_THE_CORPUS}")
    if not 0 < len(tokens) <= (order or model.order):
        raise InputError(f"{ngram!r} has {len(tokens)} tokens. Give from 1 to {order or model.order}.")
    ids, trie = stored.vocabulary.ids(tokens), Trie(stored, model.order, None, model.budget)
    is_known = all(known != UNKNOWN or token == "<unk>" for known, token in zip(ids, tokens, strict=True))
    place = _place(trie, ids) if is_known else NONE
    if _spans_sentences(ngram, model.tokenizer):
        problem = f"{ngram!r} crosses the end of a sentence, and the model counts within sentences only."
        has_marker_inside = "s>" in ngram.strip().removeprefix("<s>").removesuffix("</s>")
        if place == NONE or has_marker_inside:
            raise InputError(f"{problem} {_SEARCH_THE_CORPUS}")
        log.warning("%s %s", problem, _SEARCH_THE_CORPUS)
    elif place == NONE and is_known and _may_span_sentences(trie, ids):
        log.info("No one sentence has %r, but it may run from one into the next. %s", ngram, _SEARCH_THE_CORPUS)
    if place == NONE:
        return iter(())
    return _named(stored, *_ranked(*_extensions(stored, ids, place, order or len(ids)), top or None))


def _place(trie: Trie, gram: Ids) -> int:
    """Return an n-gram's place among those of its order, or `NONE`."""
    return int(trie.locate(gram, len(gram))[-1, -1]["place"])


def _spans_sentences(phrase: str, tokenizer: Tokenizer) -> bool:
    """Tell whether the model would read a phrase as parts of several sentences."""
    inside = phrase.strip().removeprefix("<s>").removesuffix("</s>").strip()
    if tokenizer.unit == "word" and not {"<s>", "</s>"}.isdisjoint(inside.split()):
        return True
    return Encoder(tokenizer).documents([inside])[0].tolist().count(END) > 1


def _may_span_sentences(trie: Trie, gram: Ids) -> bool:
    """Tell whether some sentence ends with the start of an n-gram, and some sentence starts with the rest."""
    return any(
        _place(trie, np.append(gram[:cut], END)) != NONE and _place(trie, np.append(START, gram[cut:])) != NONE
        for cut in range(1, len(gram))
    )


def _commonest(stored: StoredModel, n: int, top: int | None) -> tuple[Ids, Counts]:
    """Return the `top` n-grams of one order with their counts, as `_ranked` does. With None, all of them."""
    rows, counts = [np.empty((0, n), np.int32)], [np.empty(0, np.int64)]
    least = 1
    for branch in stored.branches(n):
        if len(chosen := np.flatnonzero(branch[-1].count >= least)):
            rows.append(grams(branch, n)[chosen])
            counts.append(branch[-1].count[chosen])
        if top and sum(map(len, counts)) >= top:
            best_rows, best_counts = _ranked(np.concatenate(rows), np.concatenate(counts), top)
            rows, counts, least = [best_rows], [best_counts], best_counts[-1] + 1
    return _ranked(np.concatenate(rows), np.concatenate(counts), top)


def _extensions(stored: StoredModel, gram: Ids, place: int, n: int) -> tuple[Ids, Counts]:
    """Return the n-grams of order n that begin with `gram`, which is stored at `place`, and their counts."""
    rows, start, stop = gram[None, :], place, place + 1
    for k in range(len(gram), n):
        offsets = stored.children(k, start, stop)
        start, stop = int(offsets[0]), int(offsets[-1])
        rows = np.column_stack((np.repeat(rows, np.diff(offsets), axis=0), stored.tokens(k + 1, start, stop)))
    return rows, stored.read("count", n, start, stop)


def _ranked(rows: Ids, counts: Counts, top: int | None) -> tuple[Ids, Counts]:
    """Return the `top` rows, commonest first. Equal ones keep their order, which is that of their bytes."""
    order = np.argsort(-counts, kind="stable")[:top]
    return rows[order], counts[order]


def _named(stored: StoredModel, rows: Ids, counts: Counts) -> Iterator[GramCount]:
    """Yield rows of ids as text with their counts, but for those that never occurred."""
    join, n = stored.header.tokenizer.separator.join, rows.shape[1]
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        tokens = stored.vocabulary.spell(rows[some].ravel())
        for k, count in enumerate(counts[some].tolist()):
            if count:
                yield GramCount(join(tokens[k * n : (k + 1) * n]), count)
