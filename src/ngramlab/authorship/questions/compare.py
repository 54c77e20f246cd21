"""`compare`: questioned texts against a few candidates' texts, by likelihood alone and with no stored model.

Plain likelihood favours the candidate with most text. So the verdict comes from rounds in which every candidate has as
much text as the smallest: the larger ones give a different stretch in each round, and log probabilities are averaged.
"""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ngramlab.authorship.methods.likelihood import POOLED_SHARE
from ngramlab.authorship.passages import divide, passage_counts
from ngramlab.authorship.reading import name_of, one_or_many, questioned_records, read_collection
from ngramlab.authorship.settings import COMPARE_ORDERS
from ngramlab.authorship.views import bare
from ngramlab.authorship.works import require_enough
from ngramlab.display import Displayed
from ngramlab.documents.features.class_training import class_models
from ngramlab.documents.features.encoded import Encoded
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.resampling import bootstrap
from ngramlab.text.reading import Reading
from ngramlab.text.records import Inputs
from ngramlab.text.tokens.tokenizer import Tokenizer

_MOST_ROUNDS = 12
#: The interval resamples blocks of about this many tokens, or longer ones if there would be over `_MOST_BLOCKS`.
_BLOCK_TOKENS = {"word": 40, "char": 200}
_FEWEST_BLOCKS, _MOST_BLOCKS = 5, 100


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

    The ratio grows with the text's length and measures only wording, so it is not the odds of authorship.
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

    @property
    def bits_per_char_saved(self) -> float:
        """How much better `label`'s model predicts the text than `rival`'s."""
        return self.candidates[1].corrected_bits_per_char - self.candidates[0].corrected_bits_per_char

    @property
    def bits_interval(self) -> tuple[float, float] | None:
        """The 95% interval of `bits_per_char_saved`."""
        if self.low is None or self.high is None:
            return None
        best = self.candidates[0]
        to_bits = -best.corrected_bits_per_char / best.corrected_log10_likelihood
        return self.low * to_bits, self.high * to_bits

    def as_dict(self) -> dict[str, Any]:
        """Return the result as a row of a table."""
        names = ("source", "label", "rival", "bits_per_char_saved", "decisive", "plain_label", "tokens")
        return {name: getattr(self, name) for name in names}


def compare(
    questioned: Inputs,
    candidates: Mapping[str, Inputs] | Iterable[str | os.PathLike[str]],
    *,
    unit: str | None = None,
    order: int | None = None,
    alphabet: str | None = None,
    lowercase: bool = False,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> list[Comparison]:
    """Compare each questioned file or text with candidates: paths, or a mapping from names to paths or texts."""
    tokenizer = Tokenizer.of(unit=unit, split="none", lowercase=lowercase, alphabet=alphabet)
    order = COMPARE_ORDERS[tokenizer.unit] if order is None else order
    names, known = _read_candidates(candidates, tokenizer, reading)
    documents = list(questioned_records(one_or_many(questioned), reading, shared=True))
    if not documents:
        raise InputError("There is no questioned text. Give a file or a text.")
    texts = bare(Encoded.of([document.text for document in documents], tokenizer))
    sizes, known_sizes = np.diff(texts.offsets), np.diff(known.offsets)
    plain = _log10_likelihoods(known, order, texts, pooled_share=0)

    # The corrected likelihoods are kept by block, for the interval to resample.
    block_counts = np.minimum(passage_counts(sizes, _BLOCK_TOKENS[tokenizer.unit]), _MOST_BLOCKS)
    block_offsets, _ = divide(texts.offsets, block_counts)
    blocks = Encoded(texts.ids, block_offsets, texts.vocabulary)
    corrected = np.split(_at_equal_size(known, order, blocks), np.cumsum(block_counts)[:-1])

    known_tokens = dict(zip(names, known_sizes.tolist(), strict=True))
    results = []
    for i, (document, tokens) in enumerate(zip(documents, sizes.tolist(), strict=True)):
        chars = tokens if tokenizer.unit == "char" else len(" ".join(document.text.split()))
        fits = _fits(known_tokens, plain[i], corrected[i].sum(axis=0), chars)
        results.append(_comparison(document.name, tokens, fits, corrected[i], seed))
    return results


def _fits(known_tokens: dict[str, int], plain: Array, corrected: Array, chars: int) -> list[Fit]:
    """Describe one text's log10 likelihoods under each candidate."""
    to_bits_per_char = -math.log2(10) / max(chars, 1)
    return [
        Fit(
            candidate=name,
            known_tokens=tokens,
            log10_likelihood=float(plain[k]),
            bits_per_char=float(plain[k]) * to_bits_per_char,
            corrected_log10_likelihood=float(corrected[k]),
            corrected_bits_per_char=float(corrected[k]) * to_bits_per_char,
        )
        for k, (name, tokens) in enumerate(known_tokens.items())
    ]


def _comparison(source: str, tokens: int, fits: list[Fit], blocks: Array, seed: int) -> Comparison:
    """Rank the candidates for one text. `blocks` has the corrected log10 likelihoods of its blocks, a row each."""
    ranked = sorted(range(len(fits)), key=lambda k: -fits[k].corrected_log10_likelihood)
    best, rival = fits[ranked[0]], fits[ranked[1]]
    plain_best = max(fits, key=lambda fit: fit.log10_likelihood)
    low, high = _interval(blocks[:, ranked[0]] - blocks[:, ranked[1]], seed)
    return Comparison(
        source=source,
        label=best.candidate if tokens else None,
        rival=rival.candidate if tokens else None,
        log10_ratio=best.corrected_log10_likelihood - rival.corrected_log10_likelihood,
        low=low,
        high=high,
        decisive=low is not None and low > 0,
        plain_label=plain_best.candidate if tokens else None,
        plain_log10_ratio=best.log10_likelihood - rival.log10_likelihood,
        tokens=tokens,
        candidates=[fits[k] for k in ranked],
    )


def _at_equal_size(known: Encoded, order: int, blocks: Encoded) -> Array:
    """Return each block's log10 likelihood under each candidate, averaged over rounds of models of equal size.

    From round to round, a larger candidate's stretch slides from the start of their text to its end.
    """
    sizes = np.diff(known.offsets)
    smallest = sizes.min()
    rounds = min(math.ceil(sizes.max() / smallest), _MOST_ROUNDS)
    likelihoods = []
    for slide in np.linspace(0, 1, rounds):
        starts = known.offsets[:-1] + (slide * (sizes - smallest)).astype(np.int64)
        likelihoods.append(_log10_likelihoods(known.spans(starts, starts + smallest), order, blocks, POOLED_SHARE))
    return np.mean(likelihoods, axis=0)


def _log10_likelihoods(known: Encoded, order: int, texts: Encoded, pooled_share: float) -> Array:
    """Return a row a text and a column a candidate. Each model is mixed with that share of the pooled one."""
    models = class_models(known, np.arange(len(known)), order)
    return models.log_likelihoods(texts, pooled_share)[:, :-1] / math.log(10)


def _interval(differences: Array, seed: int) -> tuple[float | None, float | None]:
    """Return the 95% bootstrap interval of the sum of the blocks' differences, if there are blocks enough."""
    if len(differences) < _FEWEST_BLOCKS:
        return None, None
    found = bootstrap(differences, np.sum, method="percentile", seed=seed)
    return float(found.low), float(found.high)


def _read_candidates(
    candidates: Mapping[str, Inputs] | Iterable[str | os.PathLike[str]], tokenizer: Tokenizer, reading: Reading
) -> tuple[list[str], Encoded]:
    """Return the candidates' names, and all the text of each as one document."""
    if not isinstance(candidates, Mapping):
        candidates = _named(candidates)
    if len(candidates) < 2:
        raise UsageError("A comparison needs two different candidates or more. Give --with once for each.")
    names = list(map(str, candidates))
    documents = [read_collection({name: own}, None, reading, labelled=False).texts for name, own in candidates.items()]
    parts = bare(Encoded.of([text for texts in documents for text in texts], tokenizer))
    known = Encoded(parts.ids, parts.offsets[np.cumsum([0, *map(len, documents)])], parts.vocabulary)
    require_enough(names, np.diff(known.offsets))
    return names, known


def _named(candidates: Iterable[str | os.PathLike[str]]) -> dict[str, Path]:
    """Name each candidate after its file or folder, or by its whole path if two would share a name."""
    paths = [Path(candidates)] if isinstance(candidates, str | os.PathLike) else [Path(path) for path in candidates]
    names = list(map(name_of, paths))
    if len(set(names)) < len(names):
        names = [str(path) for path in paths]
    return dict(zip(names, paths, strict=True))
