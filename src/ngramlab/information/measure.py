"""`measure_entropy`: everything that `ngram entropy` reports of one text or model, and how far two reports differ."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from ngramlab.display import Displayed
from ngramlab.errors import ModelError, UsageError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.information import js_divergence
from ngramlab.information.laws import PowerLaw, fit_heaps, fit_zipf
from ngramlab.information.orders import OrderEntropy, count_stretches, entropy_by_order, hold_out
from ngramlab.information.pairs import CORRECTION, Bits, Pairs, Symbol, Tie
from ngramlab.lm.count.training import new_header
from ngramlab.lm.model import LanguageModel
from ngramlab.lm.trie.smoothing import DEFAULT
from ngramlab.runtime.progress import log
from ngramlab.store.reader import format_version
from ngramlab.text.corpus import Corpus
from ngramlab.text.decoding import display_name
from ngramlab.text.inputs import Inputs, paths_or_texts
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import SPECIAL

DEFAULT_ORDER = {"char": 6, "word": 3}
#: Where more of the pairs than this are seen once, no correction removes the bias.
SPARSE_SHARE = 0.05


@dataclass(frozen=True)
class EntropyReport(Displayed):
    """The entropy of one text. X is a symbol, and Y the one after it."""

    source: str
    unit: str
    tokens: int
    entropy: Bits
    joint_entropy: Bits
    conditional_entropy: Bits
    mutual_information: Bits
    by_order: list[OrderEntropy]
    zipf: PowerLaw | None
    heaps: PowerLaw | None
    pairs: Pairs = field(repr=False, compare=False)

    @property
    def entropy_bits(self) -> float:
        """The plug-in H(X)."""
        return self.entropy.plug_in

    @property
    def mutual_information_bits(self) -> float:
        """The plug-in I(X; Y)."""
        return self.mutual_information.plug_in

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Every symbol, commonest first."""
        return self.pairs.symbols()

    @cached_property
    def entropy_after(self) -> dict[str, float]:
        """The plug-in H(Y | X = x) for each symbol x."""
        return {row.symbol: row.entropy_after_bits for row in self.symbols}

    def ties(self, top: int = 10) -> list[Tie]:
        """Return the `top` most strongly tied pairs. With 0, return all."""
        return self.pairs.ties(top)

    def divergence(self, other: "EntropyReport") -> "Divergence":
        """Return the Jensen-Shannon divergence between this text and another."""
        if self.unit != other.unit:
            raise UsageError(f"{self.source} is in {self.unit}s and {other.source} in {other.unit}s. Give one --unit.")
        both = self.pairs, other.pairs
        names, codes = np.unique(np.concatenate([pairs.names for pairs in both]), return_inverse=True)
        own = np.split(codes, [len(self.pairs.names)])
        cells = [pairs.joint.tocoo() for pairs in both]
        keys = [code[cell.row] * len(names) + code[cell.col] for code, cell in zip(own, cells, strict=True)]
        singles = _divergences(own, [pairs.counts for pairs in both])
        return Divergence(self.source, other.source, *singles, *_divergences(keys, [cell.data for cell in cells]))


@dataclass(frozen=True)
class Divergence(Displayed):
    """How far two texts' symbols, and their pairs of neighbours, differ: from 0 to 1 bit."""

    source: str
    other: str
    symbols_bits: float
    symbols_corrected_bits: float
    pairs_bits: float
    pairs_corrected_bits: float


def measure_entropy(
    source: "Inputs | LanguageModel",
    *,
    unit: str | None = None,
    pretokenized: bool = False,
    split: str | None = None,
    lowercase: bool = False,
    alphabet: str | None = None,
    order: int | None = None,
    held_out: Inputs | None = None,
    encoding: str | None = None,
    text_column: str | None = None,
    strip_gutenberg: bool = False,
) -> EntropyReport:
    """Measure files, a folder or texts, taken together, or a language model. The settings are `ngram entropy`'s.

    Text is one stream of characters unless the settings say otherwise. A model reads text in its own way.
    """
    name, read = "", partial(_read, encoding=encoding, text_column=text_column, strip_gutenberg=strip_gutenberg)
    if not isinstance(source, LanguageModel):
        paths, texts = paths_or_texts(source)
        name, source = ", ".join(map(display_name, paths)) or "text", paths or texts
        if len(paths) == 1 and format_version(paths[0]) is not None:
            source = LanguageModel.open(paths[0])
    if isinstance(source, LanguageModel):
        _require_own_settings(source, unit=unit, pretokenized=pretokenized, lowercase=lowercase, alphabet=alphabet)
        return _measure_model(source, order, held_out, read)

    split = split or ("auto" if pretokenized else "none")
    tokenizer = Tokenizer(unit or ("word" if pretokenized else "char"), pretokenized, split, lowercase, alphabet)
    order = new_header(tokenizer, DEFAULT_ORDER[tokenizer.unit] if order is None else order, DEFAULT).order
    encoder = Encoder(tokenizer)
    ids, pieces = read(source, encoder), [] if held_out is None else [read(held_out, encoder)]
    vocabulary, renumber = encoder.vocabulary.sorted()
    ids, *pieces = (_narrow(renumber, len(vocabulary))[part] for part in (ids, *pieces))
    pairs = Pairs.of_text(ids, vocabulary, tokenizer.split == "none")
    training, pieces = ([ids], pieces) if pieces else hold_out(ids)
    by_order = entropy_by_order(count_stretches(training, vocabulary, tokenizer, order), order, pieces)
    return _report(name, tokenizer.unit, pairs, ids, by_order)


def _measure_model(
    model: LanguageModel, order: int | None, held_out: Inputs | None, read: Callable[[Inputs, Encoder], Array]
) -> EntropyReport:
    stored, name = model.stored, model.stored.store.name
    stored.require_counts("measuring entropy", whole=True)
    if stored.order < 2:
        raise ModelError(f"{name} has order 1, and so knows no neighbours. Train again with --order 2 or more.")
    order = model.using(order=order).order
    pieces = [] if held_out is None else [read(held_out, Encoder(model.tokenizer, stored.vocabulary))]
    by_order = entropy_by_order(stored, order, pieces)
    if not pieces:
        log.info("%s holds no text to test on. Give --held-out FILE to see how entropy falls with order.", name)
    return _report(name, model.tokenizer.unit, Pairs.of_model(stored), None, by_order)


def _report(name: str, unit: str, pairs: Pairs, ids: Array | None, by_order: list[OrderEntropy]) -> EntropyReport:
    if pairs.unseen_share > SPARSE_SHARE:
        log.warning(
            "In %s, %.0f%% of neighbours occur together once, so even corrected figures for pairs overstate how "
            "predictable it is. Rely on the held-out figures.",
            *(name, 100 * pairs.unseen_share),
        )
    zipf = heaps = None
    if unit == "word":
        is_word = np.array([any(map(str.isalnum, token)) for token in pairs.names])
        is_word[: len(SPECIAL)] = False
        counts = pairs.counts * is_word
        zipf, heaps = fit_zipf(counts), fit_heaps(counts, None if ids is None else ids[is_word[ids]])
    single, joint, conditional, mutual = pairs.figures()
    tokens = int(pairs.counts.sum())
    return EntropyReport(name, unit, tokens, single, joint, conditional, mutual, by_order, zipf, heaps, pairs)


def _read(inputs: Inputs, encoder: Encoder, **reading: Any) -> Array:
    return np.concatenate([_narrow(ids, len(encoder.vocabulary)) for ids in Corpus(inputs, **reading).read(encoder)])


def _narrow(ids: Array, size: int) -> Array:
    """Return ids below `size` in the smallest type that holds them: for most characters, one byte."""
    return ids.astype(np.min_scalar_type(size))


def _require_own_settings(model: LanguageModel, **settings: object) -> None:
    for name, value in settings.items():
        if value and value != getattr(model.tokenizer, name):
            raise UsageError(f"{model.stored.store.name} has counted {model.tokenizer}. Leave out --{name}.")


def _divergences(keys: list[Array], counts: list[Array]) -> tuple[float, float]:
    """Return the plug-in and the corrected divergence of two sets of counts, each with its categories' keys."""
    known, codes = np.unique(np.concatenate(keys), return_inverse=True)
    p, q = (np.bincount(c, n, len(known)) for c, n in zip(np.split(codes, [len(keys[0])]), counts, strict=True))
    return js_divergence(p, q), js_divergence(p, q, CORRECTION)
