"""Patterns: which places of an n-gram a part of a tuned model sees, and whether as tokens or as their classes."""

from dataclasses import dataclass

from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import SPECIAL

#: In a pattern, a place that holds the token itself, and one that is skipped. Class maps are numbered from 1.
WORD, SKIP = 0, -1
#: The most parts that a tuned model has, the word model included.
MAX_PARTS = 11


@dataclass(frozen=True)
class Pattern:
    """What a part sees at each place of an n-gram, the predicted token last."""

    places: tuple[int, ...]

    @property
    def is_chain(self) -> bool:
        """Whether all places use one class map. Then every order of the part is an expert; otherwise only the top."""
        return len(set(self.places)) == 1

    @property
    def seen(self) -> list[tuple[int, int]]:
        """The distance from the predicted token, and the class map, of each place that is not skipped."""
        return [(len(self.places) - 1 - k, place) for k, place in enumerate(self.places) if place != SKIP]

    def name(self, maps: Ids) -> str:
        """Return a name such as "c50 _ w w", in which c50 is one of 50 classes."""
        names = ["w", *(f"c{classes.max() + 1 - len(SPECIAL)}" for classes in maps[1:]), "_"]
        return " ".join(names[place] for place in self.places)
