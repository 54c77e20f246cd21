"""How often held-out texts got each kind of verdict wrongly: texts by the candidates, and texts by strangers."""

from dataclasses import dataclass

import numpy as np

from ngramlab.authorship.judging.judge import Judgement
from ngramlab.authorship.settings import STRENGTHS, SURE, UNLISTED
from ngramlab.estimators.checks import Array

NAMED, NAMED_SURELY, REJECTED = "named", "named surely", "does not fit"


@dataclass(frozen=True)
class ErrorRate:
    """The shares of held-out texts of about `tokens` tokens that got this `verdict`, or a stronger one, wrongly.

    `members` is for texts by the candidates. `strangers` is for texts by writers that a trial model had never seen.
    A share is None where such texts cannot get the verdict wrongly, or there were none to try.
    """

    verdict: str
    tokens: int
    members: float | None
    strangers: float | None
    member_texts: int
    stranger_texts: int


def measure(tokens: int, members: Judgement, codes: Array, strangers: Judgement | None) -> list[ErrorRate]:
    """Return the error rate of every kind of verdict at one length. `codes` are the members' true authors."""
    is_own = codes[:, None] == np.arange(members.closed.shape[1])
    misnamed = members.closest != codes
    stranger_texts = len(strangers.listed) if strangers else 0

    def rate(verdict: str, member_errors: Array, stranger_errors: Array | None) -> ErrorRate:
        return ErrorRate(verdict, tokens, _share(member_errors), _share(stranger_errors), len(codes), stranger_texts)

    rates = [
        rate(NAMED, misnamed & members.fits, strangers.fits if strangers else None),
        rate(NAMED_SURELY, misnamed & _is_sure(members), _is_sure(strangers) if strangers else None),
        rate(REJECTED, ~members.fits, None),
    ]
    for strength, log10_ratio in STRENGTHS.items():
        least = log10_ratio * np.log(10)
        affirmed = strangers.verification >= least if strangers else None
        rates.append(rate(f"{strength} evidence for", members.verification[~is_own] >= least, affirmed))
        rates.append(rate(f"{strength} evidence against", members.verification[is_own] <= -least, None))
    return rates


def look_up(rates: list[ErrorRate], verdict: str, tokens: int) -> ErrorRate | None:
    """Return the rate of a verdict at the length that is nearest, as a ratio, to a text's."""
    own = [rate for rate in rates if rate.verdict == verdict]
    return min(own, key=lambda rate: max(rate.tokens / tokens, tokens / rate.tokens)) if own and tokens else None


def _is_sure(judgement: Judgement) -> Array:
    """Mark the texts whose likeliest candidate has a probability above `SURE`, at the default prior."""
    return judgement.closed.max(axis=1) * (1 - judgement.none_probabilities(UNLISTED)) > SURE


def _share(errors: Array | None) -> float | None:
    return float(errors.mean()) if errors is not None and errors.size else None
