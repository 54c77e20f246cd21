"""The settings that choose what a token is and where a sentence ends. `rules` holds the definitions."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self

from ngramlab.errors import UsageError
from ngramlab.text.tokens import SPLITS, UNITS
from ngramlab.text.tokens.rules import FIRST_RULES, LATEST_RULES

if TYPE_CHECKING:
    from ngramlab.text.tokens.subwords import Subwords


@dataclass(frozen=True)
class Tokenizer:
    """How text becomes tokens.

    - `unit`: "word", where each punctuation mark is a token too, or "char".
    - `pretokenized`: a sentence a line, split at ASCII white space, with nothing else changed.
    - `split`: where sentences end. "sentence" is at their punctuation and at blank lines, "line" at each line's
      end, and "none" only at the end of the document. "auto" chooses between the first two for each file.
    - `alphabet`: a set such as "a-z". The text is lower-cased, and every character outside the set is dropped, but
      for white space. Characters are then read as one stream, unless `split` says otherwise.
    - `subwords`: a subword tokeniser, as `subwords.read` gives it. Its pieces are the words, and "auto" is "line".
    - `rules`: the version of the rules for words and sentences. A stored model keeps its own.
    """

    unit: str = "word"
    pretokenized: bool = False
    split: str = "auto"
    lowercase: bool = False
    alphabet: str | None = None
    subwords: str | None = field(default=None, repr=False)
    rules: int = LATEST_RULES

    def __post_init__(self) -> None:
        self._check()
        if self.alphabet is not None:
            object.__setattr__(self, "lowercase", True)
        if self.split == "auto" and (self.pretokenized or self.subwords):
            object.__setattr__(self, "split", "line")
        if self.split == "auto" and self.alphabet and self.unit == "char":
            object.__setattr__(self, "split", "none")
        if self.pretokenized:  # No rule applies, so the versions are all alike.
            object.__setattr__(self, "rules", LATEST_RULES)

    def _check(self) -> None:
        for name, value, choices in (("unit", self.unit, UNITS), ("split", self.split, SPLITS)):
            if value not in choices:
                raise UsageError(f"The {name} cannot be {value!r}. Choose from {', '.join(choices)}.")
        if self.rules not in range(FIRST_RULES, LATEST_RULES + 1):
            raise UsageError(f"This release has no token rules of version {self.rules}. Upgrade ngramlab.")
        if self.pretokenized and (self.unit == "char" or self.alphabet or self.split == "sentence"):
            raise UsageError("--pretokenized takes tokens as they are. Drop --unit char, --alphabet and --split.")
        if self.subwords and (self.unit == "char" or self.alphabet or self.pretokenized):
            raise UsageError("--tokenizer says what a token is. Drop --unit char, --alphabet and --pretokenized.")
        if self.alphabet is not None:
            from ngramlab.text.tokens.cutting import outside

            outside(self.alphabet)

    @classmethod
    def of(
        cls,
        *,
        unit: str | None = None,
        pretokenized: bool = False,
        split: str = "auto",
        lowercase: bool = False,
        alphabet: str | None = None,
        tokenizer: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Return what a user's options mean. `tokenizer` is the path of a tokenizer.json or a SentencePiece model."""
        subwords = None
        if tokenizer is not None:
            from ngramlab.text.tokens.subwords import read

            subwords = read(tokenizer)
        return cls(unit or ("char" if alphabet else "word"), pretokenized, split, lowercase, alphabet, subwords)

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Self:
        """Return the settings that `asdict` stored. A model stored without `rules` gets `FIRST_RULES`."""
        return cls(**{"rules": FIRST_RULES, **stored})

    def __str__(self) -> str:
        parts = [
            self._describe_unit(),
            "lower-cased" if self.lowercase else "case kept",
            {"auto": "split as each file suggests", "none": "not split"}.get(self.split, f"split by {self.split}"),
        ]
        if self.alphabet:
            parts.append(f"alphabet {self.alphabet}")
        return ", ".join(parts)

    def _describe_unit(self) -> str:
        if self.subwords:
            from ngramlab.text.tokens.subwords import describe

            return describe(self.subwords)
        if self.pretokenized:
            return "pretokenized words"
        return "words" if self.unit == "word" else "characters"

    @property
    def separator(self) -> str:
        """What stands between the tokens of an n-gram when it is shown."""
        return "" if self.unit == "char" else " "

    @property
    def splits_sentences(self) -> bool:
        """Whether punctuation may end a sentence."""
        return self.split in ("auto", "sentence")

    @property
    def library(self) -> "Subwords":
        """The subword tokeniser, loaded."""
        from ngramlab.text.tokens.subwords import load

        return load(self.subwords)

    def for_text(self, start: str) -> "Tokenizer":
        """Return these settings with the split "auto" decided by how a text starts."""
        if self.split != "auto":
            return self
        from ngramlab.text.tokens.prose import is_running_prose

        return replace(self, split="sentence" if is_running_prose(start, self.rules) else "line")

    def differences(self, other: "Tokenizer", exact: bool = False) -> str:
        """Say in words how two ways of reading differ, if they do. The rules' versions count only if `exact`."""
        if self.subwords != other.subwords:
            return f"tokens are {self._describe_unit()} against {other._describe_unit()}"
        names = [setting.name for setting in fields(self) if setting.name != "rules"]
        values = [(name, getattr(self, name), getattr(other, name)) for name in names]
        found = [f"{name} is {mine} against {theirs}" for name, mine, theirs in values if mine != theirs]
        if exact and not found and self.rules != other.rules:
            return f"the token rules are version {self.rules} against {other.rules}, from another release"
        return ", ".join(found)

    def join(self, tokens: Sequence[str], prompt: str = "") -> tuple[str, bool]:
        """Return the text that goes on from `prompt` with these tokens, and whether it is well formed.

        It is not if a quote or a bracket lacks its partner, or if subwords give only part of a character.
        """
        if self.unit == "char":
            return prompt + "".join(tokens), True
        if self.subwords:
            prompt = prompt.rstrip(" ")
            starts_line = not prompt or prompt.endswith("\n")
            text = self.library.decode(tokens).lstrip(" ") if starts_line else self.library.decode_continuation(tokens)
            return prompt + text, "\N{REPLACEMENT CHARACTER}" not in text
        text = " ".join([prompt.strip(), *tokens] if prompt.strip() else tokens)
        if self.pretokenized:
            return text, True
        from ngramlab.text.tokens.spacing import tidy

        return tidy(text)

    def shown(self, tokens: Sequence[str]) -> list[str]:
        """Return each token as ordinary text. A subword that begins a word then has a space before it."""
        return list(map(self.library.text_of, tokens)) if self.subwords else list(tokens)
