"""From a file to a model of the right kind. This is the only place that tells the kinds apart."""

from ngramlab.lm.kinds import CountModel, Model, ProbabilityModel
from ngramlab.lm.trie.smoothing import Smoother
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.runtime.memory import Budget
from ngramlab.store.reader import Store


def open_model(store: Store, budget: Budget) -> Model:
    """Return a file's language model, at its own order and with its own smoother."""
    if "token.1" in store:  # Only format 1 has this array.
        from ngramlab.lm.migration import migrated

        store = migrated(store, budget)
    stored = StoredModel(store)
    with store.verifying():
        smoother = Smoother.parse(stored.header.smoothing)
    return _of_its_kind(stored, stored.order, smoother, budget)


def _of_its_kind(stored: StoredModel, order: int, smoother: Smoother, budget: Budget) -> Model:
    if f"{stored.prefix}tuning.hidden" in stored.store:
        from ngramlab.lm.tune.tuned import TunedModel

        return TunedModel(stored, order, smoother, budget)
    if f"{stored.prefix}mixture.weights" in stored.store:
        from ngramlab.lm.mix.mixed import MixedModel

        return MixedModel(stored, order, smoother, budget, _of_its_kind)
    return (CountModel if stored.counted else ProbabilityModel)(stored, order, smoother, budget)
