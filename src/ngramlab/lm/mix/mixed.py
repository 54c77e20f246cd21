"""A mixture as its file holds it.

The file's own trie has the mixture's unigrams, which give it a vocabulary. Component k has the prefix "mixture.k.".
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from ngramlab.errors import ModelError
from ngramlab.lm.kinds import Info, Model, PlainModel
from ngramlab.lm.mix.linear import Mixture
from ngramlab.lm.mix.parameters import read_parameters
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.smoothing import Smoother
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.runtime.memory import Budget

MAX_NESTING = 20
#: Opens a stored model of any kind, at an order and with a smoother.
OpenMember = Callable[[StoredModel, int, Smoother, Budget], Model]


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


class MixedModel(Model):
    """The kind of model that `mix` writes."""

    has_chain = False

    def __init__(
        self, stored: StoredModel, order: int, smoother: Smoother, budget: Budget, open_member: OpenMember
    ) -> None:
        super().__init__(stored, order, smoother, budget)
        self._open_member = open_member

    @cached_property
    def members(self) -> list[Model]:
        """The models that it mixes. They share its budget."""
        store, members = self.stored.store, []
        with store.verifying():
            components = self._record["components"]
            for k, component in enumerate(components):
                own, order = StoredModel(store, f"{self.stored.prefix}mixture.{k}."), component["order"]
                if not (type(order) is int and 1 <= order <= own.order) or own.prefix.count("mixture.") > MAX_NESTING:
                    raise ValueError("a component's order or depth is out of range")
                smoother = Smoother.parse(component["smoothing"])
                members.append(self._open_member(own, order, smoother, self.budget.share(1 / len(components))))
            if max(member.order for member in members) != self.order:
                raise ValueError("its order is not that of its components")
        return members

    @cached_property
    def predictor(self) -> Mixture:
        predictors = [member.predictor for member in self.members]
        if not all(predictor.normalised for predictor in predictors):
            raise self.stored.store.damaged("a component gives no probabilities")
        return Mixture(predictors, self._weights(), self.stored.vocabulary)

    def leaves(self) -> list[Model]:
        """Return the models that it mixes, with each nested mixture replaced by the models inside it."""
        return [leaf for one in self.members for leaf in (one.leaves() if isinstance(one, MixedModel) else [one])]

    def nesting(self) -> int:
        """Return how many mixtures lie one inside another, this one included."""
        return 1 + max((member.nesting() for member in self.members if isinstance(member, MixedModel)), default=0)

    def info(self) -> MixtureInfo:
        weights, leaves = self._weights().tolist(), self.leaves()
        with self.stored.store.verifying():
            shares = [
                Share(component["name"], weight, component.get("perplexity"))
                for component, weight in zip(self._record["components"], weights, strict=True)
            ]
        smoothing = "mixture: " + " + ".join(f"{share.weight:.3g} {share.model}" for share in shares)
        longer = [sum(one.stored.sizes[n] for one in leaves if n <= one.order) for n in range(2, self.order + 1)]
        info = replace(super().info(), smoothing=smoothing, ngrams=[self.stored.sizes[1], *longer])
        return MixtureInfo(**vars(info), components=shares, weights=weights, perplexity=self._record.get("perplexity"))

    def refusal(self, purpose: str) -> ModelError:
        return ModelError(
            f"{self.name} is a mixture, which rules out {purpose}. Use the models that it mixes, or export it as ARPA."
        )

    def backoff_model(self) -> PlainModel:
        from ngramlab.lm.mix.flattening import flatten

        return flatten(self, self.leaves())

    @cached_property
    def _record(self) -> Any:
        """What `mix` stored as JSON: each component's name, order and smoothing, and any held-out perplexities."""
        return self.stored.store.meta(f"{self.stored.prefix}mixture.record")

    def _weights(self) -> Floats:
        weights = read_parameters(self.stored.store, f"{self.stored.prefix}mixture.weights", (len(self.members),))
        if weights.min() < 0 or abs(weights.sum() - 1) > 1e-9:
            raise self.stored.store.damaged("its weights are no distribution")
        return weights.astype(float)
