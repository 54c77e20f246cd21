"""A verdict on each record: its cross-entropy, its rank among the others, and any reason to drop it.

Records are ranked by their cross-entropy or, given a general model, by Moore and Lewis's difference of two. An unknown
token never counts as likelier than a guess at random from the vocabulary. In a difference it costs both models the
same, since otherwise the one that knows fewer words would favour it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ngramlab.errors import ModelError, UsageError
from ngramlab.lm.filter import DEFAULT_MAX_OOV, DEFAULT_MAX_REPETITION
from ngramlab.lm.filter.repetition import repeated_shares, window_lengths
from ngramlab.lm.model import LanguageModel
from ngramlab.lm.query.scores import Scores
from ngramlab.lm.query.scoring import require_room
from ngramlab.runtime.memory import BASELINE_BYTES
from ngramlab.text.tokens.vocabulary import UNKNOWN

#: A row for each record: its `bits` a token, its `rank` (lower is better), and its `Outcome`.
Verdicts = NDArray[np.void]
VERDICT = np.dtype([("bits", np.float64), ("rank", np.float64), ("outcome", np.uint8)])


class Outcome(IntEnum):
    KEPT = 0
    #: Its perplexity is out of range, or others are better.
    DROPPED = 1
    #: It is empty, or mostly unknown tokens.
    HOPELESS = 2
    REPETITIVE = 3
    UNREADABLE = 4


@dataclass(frozen=True)
class Criteria:
    """What a record must be like to pass. `keep` is the share of all records to keep, from among those that pass."""

    min_perplexity: float | None = None
    max_perplexity: float | None = None
    keep: float | None = None
    max_oov: float = DEFAULT_MAX_OOV
    max_repetition: float = DEFAULT_MAX_REPETITION

    def __post_init__(self) -> None:
        for name, value in (("--min-perplexity", self.min_perplexity), ("--max-perplexity", self.max_perplexity)):
            if value is not None and not value >= 1:
                raise UsageError(f"{name} is {value}, but no perplexity is below 1. Give 1 or more.")
        if self.min_perplexity and self.max_perplexity and self.min_perplexity > self.max_perplexity:
            raise UsageError("--min-perplexity is above --max-perplexity, so nothing could pass. Swap them.")
        shares = {"--keep": self.keep, "--max-oov": self.max_oov, "--max-repetition": self.max_repetition}
        for name, share in shares.items():
            if share is not None and not 0 <= share <= 1:
                raise UsageError(f"{name} is {share}. Give a share from 0 to 1, such as 0.3.")

    @property
    def limits_perplexity(self) -> bool:
        return self.min_perplexity is not None or self.max_perplexity is not None


class Judge:
    """Gives verdicts on batches of texts. It can go to another process."""

    def __init__(self, model: LanguageModel, against: LanguageModel | None, criteria: Criteria) -> None:
        self.model, self.against, self.criteria = model, against, criteria
        self.models = [model, against] if against else [model]
        #: The whole job's budget: the sum of the models' budgets, with the baseline that each includes counted once.
        self.budget = replace(
            model.budget, memory=BASELINE_BYTES + sum(one.budget.memory - BASELINE_BYTES for one in self.models)
        )
        if not all(one.predictor.normalised for one in self.models):
            raise ModelError("Stupid back-off gives no perplexity. Choose another with --smoothing.")
        floors = [-math.log10(len(one.vocabulary)) for one in self.models]
        if against:
            _require_same_tokens(model, against)
            no_context = np.empty(0, np.int32)
            floors += [math.log10(one.predictor.distribution(no_context)[UNKNOWN] or 1) for one in self.models]
        #: An unknown token's log10 probability is capped at this in a cross-entropy, and set to it in a difference.
        self._unknown = min(floors)

    def __call__(self, batch: tuple[list[str], Sequence[int]]) -> Verdicts:
        """Judge some texts, given with the indices of those that could not be read."""
        texts, unreadable = batch
        require_room(self.budget, texts)
        own, ids, offsets = self.model.scorer.score_and_encode(texts)
        verdicts = np.zeros(len(texts), VERDICT)
        bits_per_log10 = -math.log2(10) / np.maximum(own.tokens, 1)
        known = _known_log10_prob(own)
        verdicts["bits"] = bits_per_log10 * (known + np.minimum(own.oov_log10_prob, own.oov * self._unknown))
        verdicts["rank"] = verdicts["bits"]
        if self.against:
            other = self.against.scorer.score_and_encode(texts)[0]
            with np.errstate(invalid="ignore"):  # A text may be impossible under both models.
                difference = known - _known_log10_prob(other) + (own.oov - other.oov) * self._unknown
            verdicts["rank"] = np.nan_to_num(bits_per_log10 * difference, nan=np.inf, posinf=np.inf)

        outcomes = verdicts["outcome"]
        is_empty = np.array([not text or text.isspace() for text in texts], bool)
        is_mostly_unknown = own.oov > self.criteria.max_oov * (own.tokens - 1)
        repetition = repeated_shares(ids, offsets, window_lengths(own, self.model.tokenizer))
        outcomes[~self._in_range(verdicts)] = Outcome.DROPPED
        outcomes[repetition > self.criteria.max_repetition] = Outcome.REPETITIVE
        outcomes[is_empty | is_mostly_unknown | (verdicts["rank"] == np.inf)] = Outcome.HOPELESS
        outcomes[list(unreadable)] = Outcome.UNREADABLE
        return verdicts

    def _in_range(self, verdicts: Verdicts) -> NDArray[np.bool_]:
        """Mark the records within the bounds on perplexity or, with no rule, those that beat the general model."""
        criteria = self.criteria
        if self.against and criteria.keep is None and not criteria.limits_perplexity:
            return verdicts["rank"] < 0
        least, most = math.log2(criteria.min_perplexity or 1), math.log2(criteria.max_perplexity or math.inf)
        return (least <= verdicts["bits"]) & (verdicts["bits"] <= most)


def _known_log10_prob(scores: Scores) -> NDArray[np.float64]:
    """Return each text's log10 probability without its unknown tokens."""
    return scores.log10_prob - np.nan_to_num(scores.oov_log10_prob, neginf=0)


def _require_same_tokens(model: LanguageModel, against: LanguageModel) -> None:
    own = model.tokenizer
    if differences := own.differences(replace(against.tokenizer, split=own.split, pretokenized=own.pretokenized)):
        raise ModelError(f"The two models read text differently: {differences}. Train one again.")
