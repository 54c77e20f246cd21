"""`measure_entropy`: from a text or a model to everything that `ngram entropy` reports of it."""

from typing import Unpack

import numpy as np

from ngramlab.errors import ModelError, UsageError
from ngramlab.estimators.checks import Array
from ngramlab.information.laws import fit_heaps, fit_zipf
from ngramlab.information.orders import OrderEntropy, count_stretches, entropy_by_order, hold_out
from ngramlab.information.pairs import Pairs
from ngramlab.information.results import EntropyReport
from ngramlab.lm.count.training import new_header
from ngramlab.lm.model import LanguageModel
from ngramlab.lm.trie.smoothing import DEFAULT
from ngramlab.runtime.progress import log
from ngramlab.store.reader import format_version
from ngramlab.text.corpus import Corpus
from ngramlab.text.inputs import Inputs
from ngramlab.text.reading import Reading, checked, refuse_unused
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import SPECIAL

DEFAULT_ORDER = {"char": 6, "word": 3}
#: Where more of the pairs than this are seen once, no correction removes the bias.
SPARSE_SHARE = 0.05


def measure_entropy(
    source: Inputs | LanguageModel,
    *,
    unit: str | None = None,
    pretokenized: bool = False,
    split: str | None = None,
    lowercase: bool = False,
    alphabet: str | None = None,
    order: int | None = None,
    held_out: Inputs | None = None,
    shared: bool = False,
    **reading: Unpack[Reading],
) -> EntropyReport:
    """Measure files, a folder or texts, taken together, or a language model. The settings are `ngram entropy`'s.

    Text is one stream of characters unless the settings say otherwise. A model reads text in its own way. A setting
    for `reading` that bears on no input is refused, unless it is `shared` with other calls.
    """
    if not isinstance(source, LanguageModel):
        corpus = Corpus(source, shared=shared, **reading)
        paths = corpus.stream.paths
        if len(paths) == 1 and format_version(paths[0]) is not None:
            source = LanguageModel.open(paths[0])
    if isinstance(source, LanguageModel):
        _require_own_settings(
            source, unit=unit, pretokenized=pretokenized, split=split, lowercase=lowercase, alphabet=alphabet
        )
        if held_out is None and not shared:
            refuse_unused(set(checked(reading)), "a model")
        return _measure_model(source, order, None if held_out is None else Corpus(held_out, shared=shared, **reading))
    tokenizer = Tokenizer.of(
        unit=unit or ("word" if pretokenized else "char"),
        pretokenized=pretokenized,
        split=split or ("auto" if pretokenized else "none"),
        lowercase=lowercase,
        alphabet=alphabet,
    )
    order = new_header(tokenizer, DEFAULT_ORDER[tokenizer.unit] if order is None else order, DEFAULT).order
    return _measure_text(
        corpus, tokenizer, order, None if held_out is None else Corpus(held_out, shared=True, **reading)
    )


def _measure_text(corpus: Corpus, tokenizer: Tokenizer, order: int, held_out: Corpus | None) -> EntropyReport:
    """Measure a corpus. Without `held_out`, the curve by order is tested on a tenth of the corpus itself."""
    encoder = Encoder(tokenizer)
    ids = _read(corpus, encoder)
    test_ids = None if held_out is None else _read(held_out, encoder)
    vocabulary, sorted_ids = encoder.vocabulary.sorted()
    sorted_ids = _narrow(sorted_ids, len(vocabulary))
    ids = sorted_ids[ids]
    pairs = Pairs.of_text(ids, vocabulary, tokenizer.split == "none")
    training, test = hold_out(ids) if test_ids is None else ([ids], [sorted_ids[test_ids]])
    by_order = entropy_by_order(count_stretches(training, vocabulary, tokenizer, order), order, test)
    return _report(", ".join(corpus.stream.names) or "text", tokenizer.unit, pairs, ids, by_order)


def _measure_model(model: LanguageModel, order: int | None, held_out: Corpus | None) -> EntropyReport:
    """Measure a model's counts. There are held-out figures only if `held_out` is given."""
    stored, name = model.stored, model.stored.store.name
    stored.require_counts("measuring entropy", whole=True)
    if stored.order < 2:
        raise ModelError(f"{name} has order 1, and so knows no neighbours. Train again with --order 2 or more.")
    order = model.using(order=order).order
    test = [] if held_out is None else [_read(held_out, Encoder(model.tokenizer, stored.vocabulary))]
    by_order = entropy_by_order(stored, order, test)
    if not test:
        log.info("%s holds no text to test on. Give --held-out FILE to see how entropy falls with order.", name)
    return _report(name, model.tokenizer.unit, Pairs.of_model(stored), None, by_order)


def _report(name: str, unit: str, pairs: Pairs, ids: Array | None, by_order: list[OrderEntropy]) -> EntropyReport:
    """Assemble the report, with Zipf's and Heaps' laws for words. Warn if the pairs are too sparse to trust.

    `ids` is the text in order, or None for a model.
    """
    if pairs.unseen_share > SPARSE_SHARE:
        log.warning(
            "In %s, %.0f%% of neighbours occur together once, so even corrected figures for pairs overstate how "
            "predictable it is. Rely on the held-out figures.",
            name,
            100 * pairs.unseen_share,
        )
    zipf = heaps = None
    if unit == "word":
        is_word = np.array([any(map(str.isalnum, token)) for token in pairs.names])
        is_word[: len(SPECIAL)] = False
        counts = pairs.counts * is_word
        zipf, heaps = fit_zipf(counts), fit_heaps(counts, None if ids is None else ids[is_word[ids]])
    single, joint, conditional, mutual = pairs.figures()
    return EntropyReport(
        source=name,
        unit=unit,
        tokens=int(pairs.counts.sum()),
        entropy=single,
        joint_entropy=joint,
        conditional_entropy=conditional,
        mutual_information=mutual,
        by_order=by_order,
        zipf=zipf,
        heaps=heaps,
        pairs=pairs,
    )


def _read(corpus: Corpus, encoder: Encoder) -> Array:
    return np.concatenate([_narrow(ids, len(encoder.vocabulary)) for ids in corpus.read(encoder)])


def _narrow(ids: Array, size: int) -> Array:
    """Return ids below `size` in the smallest type that holds them: for most characters, one byte."""
    return ids.astype(np.min_scalar_type(size))


def _require_own_settings(model: LanguageModel, **settings: object) -> None:
    """Refuse a way of reading text that is not the one by which the model counted its own."""
    for name, value in settings.items():
        if value and value != getattr(model.tokenizer, name):
            raise UsageError(f"{model.stored.store.name} has counted {model.tokenizer}. Leave out --{name}.")
