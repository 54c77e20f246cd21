"""The three ways in which a text is read, all from one pass of the tokeniser: as written, lower-cased, and masked.

Line ends, spacing and the shapes of quotation marks and dashes are a printer's choices, so no view shows them.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ngramlab.documents.features.encoded import Encoded
from ngramlab.estimators.checks import Array
from ngramlab.text.tokens.rules import FIRST_RULES, LATEST_RULES
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, SPECIAL, START, Vocabulary

#: How many common tokens, and how many two-letter endings, a mask leaves visible.
KEPT_TOKENS = 300
KEPT_ENDINGS = 12

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‘’‚`", "'") | dict.fromkeys("“”„«»", '"') | {"—": "--", "–": "--", "…": "..."}
)
#: For each view made so far, by name: the new id of each written token, and the new vocabulary.
Spellings = dict[str, tuple[Array, Vocabulary]]


@dataclass(frozen=True)
class Mask:
    """Hides all but the commonest tokens: a number as 0, a capitalised word as X*, others as * and a usual ending.

    With `everywhere`, every view is masked, and the model holds no content word.
    """

    tokens: list[str]
    endings: list[str]
    everywhere: bool = False

    @classmethod
    def fit(cls, lower: Encoded, codes: Array, everywhere: bool) -> "Mask":
        """Keep the tokens that are common in most authors' texts, so that one author's subject does not count.

        The texts are in order of their authors, `codes`.
        """
        authors, names = codes.max() + 1, lower.vocabulary.names
        merit, authors_using = np.zeros((2, len(names)))
        for own in np.split(lower.ids, lower.offsets[np.searchsorted(codes, np.arange(1, authors))]):
            counts = np.bincount(own, minlength=len(names))
            merit += np.sqrt(counts / counts.sum())
            authors_using += counts > 1  # A single use does not count.
        merit[authors_using <= authors / 2] = 0
        endings = Counter(name[-2:] for name in names[len(SPECIAL) :] if len(name) > 3 and name.isalpha())
        usual_endings = [ending for ending, _ in endings.most_common(KEPT_ENDINGS)]
        return cls(names[best_of(merit, KEPT_TOKENS)].tolist(), usual_endings, everywhere)

    def __call__(self, token: str) -> str:
        if token.lower() in self._kept:
            return token.lower()
        if token[0].isdigit():
            return "0"
        if token[0].isupper():
            return "X*"
        return "*" + token[-2:] if token[-2:] in self.endings else "*"

    @cached_property
    def _kept(self) -> frozenset[str]:
        return frozenset(self.tokens)


#: The mask of texts for which none has been fitted yet.
NO_WORDS = Mask([], [])


class Views:
    """Texts, or pieces of them, as bare tokens. A view is made when it is first asked for."""

    def __init__(self, written: Encoded, mask: Mask, rules: int, spellings: Spellings | None = None) -> None:
        self.written, self.mask, self.rules = written, mask, rules
        #: Cuts of the same texts share this.
        self._spellings = {} if spellings is None else spellings

    @classmethod
    def of(cls, texts: Sequence[str], mask: Mask = NO_WORDS, rules: int = LATEST_RULES) -> "Views":
        return cls(bare(Encoded.of(texts, Tokenizer(split="none", rules=rules))), mask, rules)

    def __len__(self) -> int:
        return len(self.written)

    @property
    def sizes(self) -> Array:
        return np.diff(self.written.offsets)

    @property
    def hides_words(self) -> bool:
        return self.mask.everywhere

    @cached_property
    def unmasked(self) -> Encoded:
        """Lower-cased, whatever the mask."""
        return self._respelt("lower", lambda token: self._plain(token).lower())

    @cached_property
    def masked(self) -> Encoded:
        return self._respelt("masked", lambda token: self.mask(self._plain(token)))

    @cached_property
    def cased(self) -> Encoded:
        return self.masked if self.hides_words else self._respelt("cased", self._plain)

    @property
    def lower(self) -> Encoded:
        return self.masked if self.hides_words else self.unmasked

    def cut(self, bounds: Array) -> "Views":
        """Return the same tokens, divided at other offsets."""
        return Views(Encoded(self.written.ids, bounds, self.written.vocabulary), self.mask, self.rules, self._spellings)

    def spans(self, starts: Array, stops: Array) -> "Views":
        """Return these stretches of the tokens, which may overlap."""
        return Views(self.written.spans(starts, stops), self.mask, self.rules, self._spellings)

    def _plain(self, token: str) -> str:
        """Return a token with ASCII quotation marks and ellipses, and any dash as "--"."""
        if token.isalpha():
            return token
        is_dash = not token.strip("-‒―")
        if is_dash and self.rules != FIRST_RULES:  # A model of version 0.1 tells these dashes apart.
            return "--"
        return token.translate(_TYPOGRAPHY)

    def _respelt(self, name: str, spell: Callable[[str], str]) -> Encoded:
        """Return the texts with `spell` applied to every token. The new vocabulary is cached under `name`."""
        if name not in self._spellings:
            vocabulary, tokens = Vocabulary(), self.written.vocabulary.names[len(SPECIAL) :]
            self._spellings[name] = vocabulary.ids([*SPECIAL, *map(spell, tokens)], grow=True), vocabulary
        renumber, vocabulary = self._spellings[name]
        return Encoded(renumber.take(self.written.ids), self.written.offsets, vocabulary)


def bare(encoded: Encoded) -> Encoded:
    """Return documents without `START` and `END`, so that they may be cut anywhere."""
    is_marker = (encoded.ids == START) | (encoded.ids == END)
    offsets = encoded.offsets - np.searchsorted(np.flatnonzero(is_marker), encoded.offsets)
    return Encoded(encoded.ids[~is_marker], offsets, encoded.vocabulary)


def best_of(merit: Array, most: int) -> Array:
    """Return the indices of up to `most` of the highest merits above zero, highest first. Ties go to the first."""
    return np.argsort(-merit, kind="stable")[: min(most, np.count_nonzero(merit))]
