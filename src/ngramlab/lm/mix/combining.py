"""Writing a mixture: check that the models can be mixed, find their weights, and put them all in one file.

The file's own model is the mixture's unigrams, which give it a vocabulary. Component k has the prefix "mixture.k.".
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ngramlab.errors import ModelError, UsageError
from ngramlab.lm.count.training import tokenizer_differences
from ngramlab.lm.mix.files import MAX_NESTING, include, nesting
from ngramlab.lm.mix.heldout import read_dev
from ngramlab.lm.mix.interpolation import fit_weights, perplexity
from ngramlab.lm.mix.linear import Mixture
from ngramlab.lm.trie.linked import LOG10_ZERO, Run
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.probabilities import write_runs
from ngramlab.lm.trie.smoothing import DEFAULT
from ngramlab.lm.trie.stored import KIND, Header
from ngramlab.runtime.progress import log
from ngramlab.runtime.threads import thread_map
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.corpus import Corpus
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import START, Vocabulary

if TYPE_CHECKING:
    from ngramlab.lm.model import LanguageModel


def mix(models: "Sequence[LanguageModel]", weights: Any, dev: Corpus | None, target: Destination) -> Store:
    """Write the mixture of these models, with the given weights, or those that suit `dev`, or else equal ones."""
    if len(models) < 2:
        raise UsageError(f"Mixing needs two models or more, not {len(models)}. Name another.")
    if weights is not None and dev is not None:
        raise UsageError("--weights sets the weights, and --dev fits them. Give one of the two.")
    for model in models:
        if not model.predictor.normalised:
            raise ModelError(f"{_name(model)} uses stupid back-off, which gives no probabilities to mix. Train again.")
        if nesting(model.stored.store) >= MAX_NESTING:
            raise ModelError(f"{_name(model)} holds mixtures {MAX_NESTING} deep, the limit. Mix the models at once.")
    tokenizer = _shared_tokenizer(models)
    vocabulary = Vocabulary(name for model in models for name in model.vocabulary.names).sorted()[0]
    mixture = Mixture([model.predictor for model in models], parse_weights(weights, len(models)), vocabulary)
    sources = list(dict.fromkeys(source for model in models for source in model.stored.sources))
    record: dict[str, Any] = {
        "components": [
            {"name": _name(model), "order": model.order, "smoothing": str(model.smoother)} for model in models
        ]
    }
    if dev is not None:
        ids = read_dev(dev, tokenizer, vocabulary, sources)
        P = np.stack(list(thread_map(lambda component: component.probabilities(ids)[ids != START], mixture.components)))
        mixture.weights = fit_weights(P)
        for scored, p in zip([*record["components"], record], [*P, mixture.weights @ P], strict=True):
            scored["perplexity"] = perplexity(p)
    elif weights is None:
        log.info("The weights are equal. Give --dev to fit them, or --weights.")

    def fill(writer: Writer) -> None:
        totals: Any = {name: sum(getattr(m.stored.header, name) for m in models) for name in ("tokens", "sentences")}
        write_runs(writer, Header(tokenizer, mixture.order, DEFAULT, **totals), vocabulary, [_unigrams(mixture)])
        writer.meta("sources", [asdict(source) for source in sources])
        writer.meta("mixture.record", record)
        writer.append("mixture.weights", mixture.weights)
        for k, model in enumerate(models):
            include(writer, model.stored, f"mixture.{k}.")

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


def _shared_tokenizer(models: "Sequence[LanguageModel]") -> Tokenizer:
    """Return how the mixture reads text. An ARPA file does not say how its text was read, so it follows the others."""
    trained = [model for model in models if model.stored.header.tokens]
    first = (trained or models)[0]
    for model in models:
        differences = ""
        if model.tokenizer.unit != first.tokenizer.unit:
            differences = f"unit is {model.tokenizer.unit} against {first.tokenizer.unit}"
        elif model in trained:
            differences = tokenizer_differences(_reading(model.tokenizer), _reading(first.tokenizer))
        if differences:
            raise ModelError(
                f"{_name(model)} and {_name(first)} read text differently: {differences}. Train one again."
            )
    if any(model.tokenizer != first.tokenizer for model in models):
        log.info("The mixture reads text as %s does: %s.", _name(first), first.tokenizer)
    return first.tokenizer


def _reading(tokenizer: Tokenizer) -> Tokenizer:
    """Sentences and lines have the same markers, so models of the two can be mixed."""
    return replace(tokenizer, split="line") if tokenizer.split == "sentence" else tokenizer


def _unigrams(mixture: Mixture) -> Run:
    size = len(mixture.vocabulary)
    with np.errstate(divide="ignore"):
        log10_prob = np.log10(mixture.distribution(np.empty(0, np.int32))).clip(LOG10_ZERO, 0).astype(np.float32)
    below = (np.zeros(size, np.float32), np.zeros(size, np.int64)) if mixture.order > 1 else (None, None)
    return Run(1, np.arange(size, dtype=np.int32), log10_prob, *below)


def _name(model: "LanguageModel") -> str:
    if model.path:
        return model.stored.store.name
    sources = model.stored.sources
    return sources[0].name if sources and not model.stored.header.tokens else "a model in memory"
