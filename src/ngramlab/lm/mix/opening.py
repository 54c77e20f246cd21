"""Opening and describing whatever a language model's file holds: one trie, a tuned model or a mixture."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ngramlab.lm.mix.files import MAX_NESTING, is_mixture, is_tuned, read_matrix
from ngramlab.lm.mix.linear import Mixture
from ngramlab.lm.query.inspection import Info
from ngramlab.lm.trie.predictor import Floats, Predictor
from ngramlab.lm.trie.smoothing import Smoother
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.lm.tune.report import Tuning
from ngramlab.lm.tune.tuned import Tuned
from ngramlab.runtime.memory import Budget


class Share(NamedTuple):
    """One model of a mixture. Its perplexity is on the text that the weights were fitted to, if there was one."""

    model: str
    weight: float
    perplexity: float | None


@dataclass(frozen=True)
class MixtureInfo(Info):
    """What a mixture is. Above the unigrams, `ngrams` adds up those of its components."""

    components: list[Share]
    weights: list[float]
    perplexity: float | None


@dataclass(frozen=True)
class TunedInfo(Info):
    tuning: Tuning


class _Member(NamedTuple):
    stored: StoredModel
    order: int
    smoother: Smoother


def open_predictor(stored: StoredModel, order: int, smoother: Smoother, budget: Budget) -> Predictor:
    """Return the probabilities of any stored model. The order and the smoother apply to a plain one."""
    if is_tuned(stored):
        return Tuned.load(stored, budget)
    if not is_mixture(stored):
        return Trie(stored, order, smoother, budget)
    members = _members(stored)
    predictors = [open_predictor(*member, budget.share(1 / len(members))) for member in members]
    with stored.store.verifying():
        if not all(predictor.normalised for predictor in predictors):
            raise ValueError("a component gives no probabilities")
    return Mixture(predictors, _weights(stored, len(members)), stored.vocabulary)


def with_parts(info: Info, stored: StoredModel) -> Info:
    """Add what there is to say of a tuned model or a mixture."""
    with stored.store.verifying():
        if is_tuned(stored):
            tuning = Tuning.of(stored)
            parts = len(stored.store.meta("tuning.record")["patterns"])
            smoothing = f"tuned: modified-kneser-ney and {parts} models of class or skip n-grams"
            return TunedInfo(**vars(replace(info, smoothing=smoothing)), tuning=tuning)
        if not is_mixture(stored):
            return info
        record = stored.store.meta("mixture.record")
        weights = _weights(stored, len(record["components"])).tolist()
        shares = [Share(c["name"], w, c.get("perplexity")) for c, w in zip(record["components"], weights, strict=True)]
        smoothing = "mixture: " + " + ".join(f"{share.weight:.3g} {Path(share.model).name}" for share in shares)
        sizes = _sizes(stored, stored.order, stored.order).tolist()
        info = replace(info, smoothing=smoothing, ngrams=[stored.sizes[1], *sizes[1:]])
        return MixtureInfo(**vars(info), components=shares, weights=weights, perplexity=record.get("perplexity"))


def _members(stored: StoredModel) -> list[_Member]:
    members = []
    with stored.store.verifying():
        for k, component in enumerate(stored.store.meta(f"{stored.prefix}mixture.record")["components"]):
            own, order = StoredModel(stored.store, f"{stored.prefix}mixture.{k}."), component["order"]
            if not (type(order) is int and 1 <= order <= own.order) or own.prefix.count("mixture.") > MAX_NESTING:
                raise ValueError("a component's order or depth is out of range")
            members.append(_Member(own, order, Smoother.parse(component["smoothing"])))
        if max(member.order for member in members) != stored.order:
            raise ValueError("its order is not that of its components")
    return members


def _weights(stored: StoredModel, count: int) -> Floats:
    weights = read_matrix(stored.store, f"{stored.prefix}mixture.weights", (count,))
    with stored.store.verifying():
        if weights.min() < 0 or abs(weights.sum() - 1) > 1e-9:
            raise ValueError("its weights are no distribution")
    return weights


def _sizes(stored: StoredModel, order: int, length: int) -> np.ndarray:
    if is_mixture(stored):
        return np.sum([_sizes(member.stored, member.order, length) for member in _members(stored)], axis=0)
    return np.pad(stored.sizes[1 : order + 1], (0, length - order))
