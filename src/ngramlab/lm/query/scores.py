"""The results of scoring."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from ngramlab.display import Displayed
from ngramlab.runtime.progress import some_of
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import Vocabulary

FIGURES = ("tokens", "oov", "log10_prob", "perplexity", "perplexity_without_oov", "bits_per_token", "bits_per_char")
_SUMMED = ("log10_prob", "tokens", "oov", "oov_log10_prob", "chars")


class Score(NamedTuple):
    """The score of one text. It is a tuple for speed, since a loop over sentences makes one for each."""

    log10_prob: float
    #: The tokens predicted, sentence ends and unknown tokens included.
    tokens: int
    oov: int
    oov_log10_prob: float
    #: The text's characters, plus one if it does not end in a line feed. For a character model, its tokens.
    chars: int
    #: False for stupid back-off, whose scores are no probabilities and so have no perplexity.
    normalised: bool = True
    source: str = "text"
    #: The first n-gram with probability zero, if there is one.
    impossible: str | None = None

    @classmethod
    def added(cls, parts: Iterable["Score"], normalised: bool) -> "Score":
        """Return the score of a text from those of its parts."""
        total = cls(0.0, 0, 0, 0.0, 0, normalised)
        for part in parts:
            sums = {name: getattr(total, name) + getattr(part, name) for name in _SUMMED}
            total = total._replace(**sums, impossible=total.impossible or part.impossible)
        return total

    @property
    def perplexity(self) -> float:
        return _power_of_ten(self._cost(self.log10_prob, self.tokens))

    @property
    def perplexity_without_oov(self) -> float:
        return _power_of_ten(self._cost(self.log10_prob - self.oov_log10_prob, self.tokens - self.oov))

    @property
    def bits_per_token(self) -> float:
        return self._cost(self.log10_prob, self.tokens) * math.log2(10)

    @property
    def bits_per_char(self) -> float:
        return self._cost(self.log10_prob, self.chars * (self.tokens > 0)) * math.log2(10)

    def as_dict(self) -> dict[str, Any]:
        """Return the figures that `ngram score --json` prints."""
        return {name: getattr(self, name) for name in ("source", *FIGURES, "impossible")}

    def __repr__(self) -> str:
        figures = f"log10_prob={self.log10_prob:.6g}, perplexity={self.perplexity:.6g}"
        return f"Score({figures}, tokens={self.tokens}, oov={self.oov})"

    def _cost(self, log10_prob: Any, count: Any) -> Any:
        """Return -log10_prob / count, or NaN if there is no count. `Scores` gives arrays."""
        if isinstance(count, np.ndarray):
            return -log10_prob / np.where(count * self.normalised, count, math.nan)
        return -log10_prob / count if count and self.normalised else math.nan


@dataclass(frozen=True, eq=False)
class Scores(Displayed, Sequence[Score]):
    """The scores of many texts: a sequence of `Score`, and an array for each figure."""

    log10_prob: NDArray[np.float64]
    tokens: NDArray[np.int64]
    oov: NDArray[np.int64]
    oov_log10_prob: NDArray[np.float64]
    chars: NDArray[np.int64]
    normalised: bool = True

    @classmethod
    def joined(cls, parts: Sequence["Scores"], normalised: bool) -> "Scores":
        empty = (np.empty(0, dtype) for dtype in (float, np.int64, np.int64, float, np.int64))
        columns: list[Any] = [np.concatenate(c) for c in zip(empty, *(part._columns() for part in parts), strict=True)]
        return cls(*columns, normalised=normalised)  # type: ignore[misc]

    @property
    def perplexity(self) -> NDArray[np.float64]:
        return self.figure("perplexity")

    def figure(self, name: str) -> NDArray[Any]:
        """Return for every text the number that `Score` has under this name."""
        with np.errstate(all="ignore"):
            return getattr(Score._make([*self._columns(), self.normalised, "text", None]), name)

    def as_columns(self) -> dict[str, NDArray[Any]]:
        """Return the figures that `ngram score` prints, an array each."""
        return {name: self.figure(name) for name in FIGURES}

    def put(self, index: int, score: Score) -> None:
        """Replace one text's score."""
        for name in _SUMMED:
            getattr(self, name)[index] = getattr(score, name)

    def total(self) -> Score:
        """Return the score of all the texts together."""
        return Score._make([*(column.sum().item() for column in self._columns()), self.normalised, "text", None])

    def __len__(self) -> int:
        return len(self.tokens)

    @overload
    def __getitem__(self, index: int) -> Score: ...
    @overload
    def __getitem__(self, index: slice) -> "Scores": ...
    def __getitem__(self, index: int | slice) -> "Score | Scores":
        columns: list[Any] = [column[index] for column in self._columns()]
        if isinstance(index, slice):
            return Scores(*columns, normalised=self.normalised)  # type: ignore[misc]
        return Score._make([*(value.item() for value in columns), self.normalised, "text", None])

    def __iter__(self) -> Iterator[Score]:
        rows = zip(*(column.tolist() for column in self._columns()), strict=True)
        return (Score._make((*row, self.normalised, "text", None)) for row in rows)

    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.log10_prob, self.tokens, self.oov, self.oov_log10_prob, self.chars


class TokenScore(NamedTuple):
    token: str
    log10_prob: float
    #: The surprise, -log2 p.
    bits: float
    oov: bool


@dataclass(frozen=True, eq=False, repr=False)
class TokenScores(Displayed, Sequence[TokenScore]):
    """The scores of a text's tokens: a sequence of `TokenScore`, and an array for each figure."""

    spellings: Vocabulary
    ids: Ids
    log10_prob: NDArray[np.float64]
    oov: NDArray[np.bool_]

    @classmethod
    def joined(cls, parts: Sequence["TokenScores"]) -> "TokenScores":
        """Join the blocks of one text."""
        return cls(parts[0].spellings, *map(np.concatenate, zip(*(part._columns() for part in parts), strict=True)))

    @property
    def bits(self) -> NDArray[np.float64]:
        return self.log10_prob * -math.log2(10)

    def as_columns(self) -> dict[str, Any]:
        return {
            "token": self.spellings.spell(self.ids),
            "log10_prob": self.log10_prob,
            "bits": self.bits,
            "oov": self.oov,
        }

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: int) -> TokenScore: ...
    @overload
    def __getitem__(self, index: slice) -> "TokenScores": ...
    def __getitem__(self, index: int | slice) -> "TokenScore | TokenScores":
        rows: Any = index if isinstance(index, slice) else [index]
        chosen = TokenScores(self.spellings, *(column[rows] for column in self._columns()))
        return chosen if isinstance(index, slice) else next(iter(chosen))

    def __iter__(self) -> Iterator[TokenScore]:
        figures = (column.tolist() for column in (self.log10_prob, self.bits, self.oov))
        return map(TokenScore._make, zip(self.spellings.spell(self.ids), *figures, strict=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"[{some_of(self, 10)}]"

    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.ids, self.log10_prob, self.oov


def _power_of_ten(exponent: Any) -> Any:
    try:
        return 10**exponent
    except OverflowError:
        return math.inf
