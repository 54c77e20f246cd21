"""`compare`: questioned texts against a few candidates' texts, by likelihood alone and with no stored model.

Plain likelihood favours the candidate with most text. So the verdict comes from rounds in which every candidate has as
much text as the smallest: the larger ones give a different stretch in each round, and log probabilities are averaged.
"""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ngramlab.authorship.methods.likelihood import POOLED_SHARE
from ngramlab.authorship.views import bare, divide, passage_counts
from ngramlab.authorship.works import questioned_documents, require_enough
from ngramlab.display import Displayed
from ngramlab.documents.features.counted import CountedText
from ngramlab.documents.features.encoded import Encoded
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.resampling import bootstrap
from ngramlab.text.corpus import Corpus
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.tokenizer import Tokenizer

DEFAULT_ORDER = {"word": 2, "char": 4}
_MOST_ROUNDS = 12
#: The interval resamples blocks of at least this many tokens, and needs a few of them.
_BLOCK_TOKENS, _FEWEST_BLOCKS, _MOST_BLOCKS = {"word": 40, "char": 200}, 5, 100


@dataclass(frozen=True)
class Fit:
    """How well one candidate's model predicts a text: plainly, and corrected for the amount of known text."""

    candidate: str
    known_tokens: int
    log10_likelihood: float
    bits_per_char: float
    corrected_log10_likelihood: float
    corrected_bits_per_char: float


@dataclass(frozen=True)
class Comparison(Displayed):
    """`log10_ratio` is of `label`'s corrected likelihood to `rival`'s, and `low` to `high` its 95% interval.

    A text too short for an interval has none, and one with no tokens has no label.
    """

    source: str
    label: str | None
    rival: str | None
    log10_ratio: float
    low: float | None
    high: float | None
    #: Whether the interval lies above zero.
    decisive: bool
    plain_label: str | None
    plain_log10_ratio: float
    tokens: int
    #: Best first.
    candidates: list[Fit]


def compare(
    questioned: Any,
    candidates: Mapping[str, Any] | Iterable[str | os.PathLike[str]],
    *,
    unit: str | None = None,
    order: int | None = None,
    alphabet: str | None = None,
    lowercase: bool = False,
    seed: int = 0,
    encoding: str | None = None,
    strip_gutenberg: bool = False,
) -> list[Comparison]:
    """Compare each questioned file or text with candidates: paths, or a mapping from names to paths or texts."""
    tokenizer = Tokenizer(unit or ("char" if alphabet else "word"), False, "none", lowercase, alphabet)
    order = DEFAULT_ORDER[tokenizer.unit] if order is None else order
    reading: dict[str, Any] = {"encoding": encoding, "strip_gutenberg": strip_gutenberg}
    names, known = _read_candidates(candidates, tokenizer, reading)
    documents = list(questioned_documents(questioned, **reading))
    if not documents:
        raise InputError("There is no questioned text. Give a file or a text.")
    texts = bare(Encoded.of([document.text for document in documents], tokenizer))
    parts = np.minimum(passage_counts(np.diff(texts.offsets), _BLOCK_TOKENS[tokenizer.unit]), _MOST_BLOCKS)
    counted, sizes = CountedText(known, order), np.diff(known.offsets)
    plain = _log10_likelihoods(counted, known.offsets[:-1], sizes, texts, 0)
    blocks = _matched(counted, known.offsets, Encoded(texts.ids, divide(texts.offsets, parts)[0], texts.vocabulary))

    results = []
    for i, own in enumerate(np.split(blocks, np.cumsum(parts)[:-1])):
        tokens, totals = int(texts.offsets[i + 1] - texts.offsets[i]), own.sum(axis=0)
        chars = tokens if tokenizer.unit == "char" else len(" ".join(documents[i].text.split()))
        bits = -math.log2(10) / max(chars, 1)
        best, rival, *_ = ranked = np.argsort(-totals, kind="stable").tolist()
        columns = (column.tolist() for column in (plain[i], bits * plain[i], totals, bits * totals))
        fits = list(map(Fit, names, sizes.tolist(), *columns))
        low, high = _interval(own[:, best] - own[:, rival], seed)
        labels = [names[k] if tokens else None for k in (best, rival, plain[i].argmax())]
        ratio, plain_ratio = (float(logs[best] - logs[rival]) for logs in (totals, plain[i]))
        verdict = (labels[0], labels[1], ratio, low, high, low is not None and low > 0, labels[2], plain_ratio)
        results.append(Comparison(documents[i].source, *verdict, tokens, [fits[k] for k in ranked]))
    return results


def _matched(known: CountedText, offsets: Array, blocks: Encoded) -> Array:
    """Return each block's mean log10 likelihood under models of equal size, whose stretches together span each text."""
    sizes = np.diff(offsets)
    size = sizes.min()
    rounds = min(math.ceil(sizes.max() / size), _MOST_ROUNDS)
    starts = (offsets[:-1] + (share * (sizes - size)).astype(np.int64) for share in np.linspace(0, 1, rounds))
    return np.mean([_log10_likelihoods(known, first, size, blocks, POOLED_SHARE) for first in starts], axis=0)


def _log10_likelihoods(known: CountedText, starts: Array, sizes: Array, texts: Encoded, pooled_share: float) -> Array:
    """Score texts by a model of each stretch of the known text."""
    models = known.models(starts, starts + sizes, np.arange(len(starts)))
    return models.log_likelihoods(texts, pooled_share)[:, :-1] / math.log(10)


def _interval(differences: Array, seed: int) -> tuple[float | None, float | None]:
    if len(differences) < _FEWEST_BLOCKS:
        return None, None
    found = bootstrap(differences, np.sum, method="percentile", seed=seed)
    return float(found.low), float(found.high)


def _read_candidates(candidates: Any, tokenizer: Tokenizer, reading: dict[str, Any]) -> tuple[list[str], Encoded]:
    """Return the candidates' names, and all the text of each as one document."""
    if not isinstance(candidates, Mapping):
        paths = [Path(path) for path in ([candidates] if isinstance(candidates, str | os.PathLike) else candidates)]
        short = [path.resolve().name if path.is_dir() else path.stem for path in paths]
        candidates = dict(zip(short if len(set(short)) == len(short) else map(str, paths), paths, strict=True))
    if len(candidates) < 2:
        raise UsageError("A comparison needs two different candidates or more. Give --with once for each.")
    encoder, names = Encoder(tokenizer), list(map(str, candidates))
    streams = [np.concatenate(list(Corpus(inputs, **reading).read(encoder))) for inputs in candidates.values()]
    known = bare(Encoded(np.concatenate(streams), np.cumsum([0, *map(len, streams)]), encoder.vocabulary))
    require_enough(names, np.diff(known.offsets))
    return names, known
