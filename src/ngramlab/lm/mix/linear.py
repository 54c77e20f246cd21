"""Linear interpolation of whole models: p(w | h) = sum of weight[k] p_k(w | h), over the union of their vocabularies.

A component that lacks j of those tokens divides its probability of the unknown token equally among them and the
unknown token itself. So each component, and hence the mixture, still sums to one.
"""

from collections.abc import Sequence

import numpy as np

from ngramlab.lm.trie.predictor import Floats, Predictor
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import GAP, START, UNKNOWN, Vocabulary


class Component:
    """A model seen through a larger vocabulary."""

    def __init__(self, predictor: Predictor, vocabulary: Vocabulary) -> None:
        self.predictor = predictor
        own = predictor.vocabulary.ids(vocabulary.names)
        is_lacking = own == UNKNOWN
        # For each of the mixture's ids: the model's own id, and its share of that id's probability.
        # One more entry at the end serves `GAP`, which is -1.
        self._own = np.append(own, np.int32(GAP))
        self._share = np.append(np.where(is_lacking, 1 / np.count_nonzero(is_lacking), 1), 1)

    def probabilities(self, ids: Ids) -> Floats:
        return 10 ** self.predictor.log10_probs(self._own[ids]) * self._share[ids]

    def distribution(self, context: Ids) -> Floats:
        return (self.predictor.distribution(self._own[context])[self._own] * self._share)[:-1]


class Mixture:
    """Gives a mixture's probabilities. Threads may share it."""

    normalised = True

    def __init__(self, predictors: Sequence[Predictor], weights: Floats, vocabulary: Vocabulary) -> None:
        self.components = [Component(predictor, vocabulary) for predictor in predictors]
        self.weights, self.vocabulary = weights, vocabulary
        self.order = max(predictor.order for predictor in predictors)

    def log10_probs(self, ids: Ids) -> Floats:
        """Return each id's log10 probability given those before it. `START` and `GAP` get 0."""
        p = np.zeros(len(ids))
        for weight, component in zip(self.weights, self.components, strict=True):
            p += weight * component.probabilities(ids)
        p[(ids == START) | (ids < 0)] = 1
        with np.errstate(divide="ignore"):
            return np.log10(p, out=p)

    def distribution(self, context: Ids) -> Floats:
        """Return the probability of every id after `context`."""
        p = np.zeros(len(self.vocabulary))
        for weight, component in zip(self.weights, self.components, strict=True):
            p += weight * component.distribution(context)
        return p

    def verify(self) -> None:
        """Verify every page that a query could read."""
        for component in self.components:
            component.predictor.verify()
