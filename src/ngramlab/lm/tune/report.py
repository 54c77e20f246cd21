"""What tuning did, as the tuned model's file remembers it."""

from dataclasses import dataclass
from typing import NamedTuple

from ngramlab.lm.trie.stored import StoredModel


class Step(NamedTuple):
    """One step of tuning, such as adding a part: the held-out perplexity after it, and the share by which that fell."""

    part: str
    perplexity: float
    gain: float
    kept: bool = True


@dataclass(frozen=True)
class Tuning:
    """What tuning did. Every perplexity is on the held-out text."""

    perplexity_before: float
    perplexity_after: float
    perplexity_adapted: float
    dev_tokens: int
    #: How many of them the weights were fitted to, and the steps measured on.
    fitted_tokens: int
    steps: list[Step]

    @classmethod
    def of(cls, stored: StoredModel) -> "Tuning":
        with stored.store.verifying():
            report = stored.store.meta(f"{stored.prefix}tuning.record")["report"]
            return cls(**report | {"steps": [Step(*step) for step in report["steps"]]})
