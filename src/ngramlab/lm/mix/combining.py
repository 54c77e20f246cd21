"""Writing a mixture: check that the models can be mixed, find their weights, and put them all in one file."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import PurePath
from typing import Any

import numpy as np

from ngramlab.errors import ModelError, UsageError
from ngramlab.lm.kinds import Model
from ngramlab.lm.mix.heldout import read_dev
from ngramlab.lm.mix.interpolation import fit_weights, perplexity
from ngramlab.lm.mix.linear import Mixture
from ngramlab.lm.mix.mixed import MAX_NESTING, MixedModel
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.smoothing import DEFAULT
from ngramlab.lm.trie.stored import KIND, Header
from ngramlab.lm.trie.writing import LOG10_ZERO, Run, write_runs
from ngramlab.runtime.progress import log
from ngramlab.runtime.threads import thread_map
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.corpus import Corpus
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import START, Vocabulary

#: The memory that fitting the weights takes: for each held-out token, and for each such token and model.
_BYTES_A_HELD_OUT_TOKEN, _BYTES_A_TOKEN_AND_MODEL = 40, 24


def mix(
    models: Sequence[Model], weights: str | Sequence[float] | None, dev: Corpus | None, target: Destination
) -> Store:
    """Write the mixture of these models, with the given weights, or those that suit `dev`, or else equal ones."""
    _require_mixable(models)
    if weights is not None and dev is not None:
        raise UsageError("--weights sets the weights, and --dev fits them. Give one of the two.")
    tokenizer = _shared_tokenizer(models)
    vocabulary = Vocabulary(name for model in models for name in model.vocabulary.names).sorted()[0]
    mixture = Mixture([model.predictor for model in models], parse_weights(weights, len(models)), vocabulary)
    sources = list(dict.fromkeys(source for model in models for source in model.stored.sources))
    components = [{"name": _name(model), "order": model.order, "smoothing": str(model.smoother)} for model in models]
    record: dict[str, Any] = {"components": components}
    if dev is not None:
        ids = read_dev(dev, tokenizer, vocabulary, sources)
        needed = len(ids) * (_BYTES_A_HELD_OUT_TOKEN + _BYTES_A_TOKEN_AND_MODEL * len(models))
        models[0].budget.require(needed, "Fitting weights to this --dev text")
        P = _probabilities(mixture, ids)
        mixture.weights = fit_weights(P)
        record["perplexity"] = perplexity(mixture.weights @ P)
        for component, p in zip(components, P, strict=True):
            component["perplexity"] = perplexity(p)
    elif weights is None:
        log.info("The weights are equal. Give --dev to fit them, or --weights.")
    headers = [model.stored.header for model in models]
    header = Header(
        tokenizer,
        mixture.order,
        DEFAULT,
        tokens=sum(header.tokens for header in headers),
        sentences=sum(header.sentences for header in headers),
        limited_vocabulary=any(header.limited_vocabulary for header in headers),
        unknown_types=max(header.unknown_types for header in headers),
    )

    def fill(writer: Writer) -> None:
        write_runs(writer, header, vocabulary, [_unigrams(mixture)])
        writer.meta("sources", [asdict(source) for source in sources])
        writer.meta("mixture.record", record)
        writer.append("mixture.weights", mixture.weights)
        for k, model in enumerate(models):
            writer.include(model.stored.store, model.stored.prefix, f"mixture.{k}.", without=("sources",))

    return target.write(KIND, fill)


def parse_weights(weights: str | Sequence[float] | None, count: int) -> Floats:
    """Return weights that sum to one, from a setting such as "0.7,0.3" or "7,3"."""
    if weights is None:
        return np.full(count, 1 / count)
    try:
        values = np.array(weights.replace(",", " ").split() if isinstance(weights, str) else weights, float).ravel()
    except (ValueError, TypeError):
        raise UsageError(f"{weights!r} is no list of weights. Give numbers with commas, such as 0.7,0.3.") from None
    if len(values) != count:
        raise UsageError(f"There are {count} models, so give {count} weights, not {len(values)}.")
    if not (((values >= 0) & (values < 1e300)).all() and values.any()):
        raise UsageError(f"The weights cannot be {weights}. Give numbers from 0, not all 0.")
    if abs(values.sum() - 1) > 1e-3:
        log.info("The weights add up to %g, so each was divided by that.", values.sum())
    return values / values.sum()


def _require_mixable(models: Sequence[Model]) -> None:
    if len(models) < 2:
        raise UsageError(f"Mixing needs two models or more, not {len(models)}. Name another.")
    for model in models:
        if not model.predictor.normalised:
            raise ModelError(f"{_name(model)} uses stupid back-off, which gives no probabilities to mix. Train again.")
        if isinstance(model, MixedModel) and model.nesting() >= MAX_NESTING:
            raise ModelError(f"{_name(model)} holds mixtures {MAX_NESTING} deep, the limit. Mix the models at once.")


def _shared_tokenizer(models: Sequence[Model]) -> Tokenizer:
    """Return how the mixture reads text. An ARPA file does not say how its text was read, so it follows the others."""
    trained = [model for model in models if model.stored.header.tokens or model.tokenizer.subwords]
    first = (trained or models)[0]
    for model in models:
        differences = ""
        if model.tokenizer.unit != first.tokenizer.unit:
            differences = f"unit is {model.tokenizer.unit} against {first.tokenizer.unit}"
        elif model in trained:
            differences = _by_line(model.tokenizer).differences(_by_line(first.tokenizer))
        if differences:
            names = f"{_name(model)} and {_name(first)}"
            raise ModelError(f"{names} read text differently: {differences}. Train one again.")
    if any(model.tokenizer != first.tokenizer for model in models):
        log.info("The mixture reads text as %s does: %s.", _name(first), first.tokenizer)
    return first.tokenizer


def _by_line(tokenizer: Tokenizer) -> Tokenizer:
    """Return the tokenizer with sentences treated as lines. Both have the same markers, so they can be mixed."""
    return replace(tokenizer, split="line") if tokenizer.split == "sentence" else tokenizer


def _probabilities(mixture: Mixture, ids: Ids) -> Floats:
    """Return a row for each component, of the probabilities that it gives the predicted ids."""
    return np.stack(list(thread_map(lambda component: component.probabilities(ids)[ids != START], mixture.components)))


def _unigrams(mixture: Mixture) -> Run:
    """Return the mixture's probabilities with no context, as the only n-grams of the file's own trie."""
    size = len(mixture.vocabulary)
    with np.errstate(divide="ignore"):
        log10_prob = np.log10(mixture.distribution(np.empty(0, np.int32))).clip(LOG10_ZERO, 0).astype(np.float32)
    run = Run(1, np.arange(size, dtype=np.int32), log10_prob)
    if mixture.order == 1:
        return run
    return run._replace(log10_backoff=np.zeros(size, np.float32), fanout=np.zeros(size, np.int64))


def _name(model: Model) -> str:
    """Return the name under which a mixture lists a model. It goes in the mixture's file, so it omits the folder."""
    if model.stored.store.path:
        return model.stored.store.path.name
    sources = model.stored.sources
    is_arpa_file = sources and not model.stored.header.tokens
    return PurePath(sources[0].name).name if is_arpa_file else "a model in memory"
