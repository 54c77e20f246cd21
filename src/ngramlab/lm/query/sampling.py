"""Generating text. Many samples advance together, a token at a time, and those that disappoint are tried again.

A run of tokens can be a copy of the corpus only if all its top-order n-grams are stored, so copies are found without
the corpus.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ngramlab.errors import ModelError, UsageError
from ngramlab.lm.query.drawing import DenseDrawer, TrieDrawer
from ngramlab.lm.trie.lookup import NONE, Nodes
from ngramlab.lm.trie.stored import Header
from ngramlab.lm.trie.trie import Trie
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.spacing import tidy
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, START, UNKNOWN, Vocabulary

MAX_SAMPLE_TOKENS = 1_000_000
_LANES = 1 << 13
#: How many tries each round gives to a sample that is not yet good. The last two forbid ending too early.
_ROUNDS = (1, 2, 6, 16, 40)
_DRAWS_AN_ORDER = 8
#: A sample's grade adds up what it got right. Below `_ALLOWED` it breaks a limit that the caller set.
_ALLOWED, _FINISHED, _NEW, _BALANCED = 8, 4, 2, 1
_PERFECT = _ALLOWED + _FINISHED + _NEW + _BALANCED


@dataclass(frozen=True)
class Limits:
    """What a sample must be. Lengths count the tokens generated, without the prompt or the sentence's end."""

    order: int
    min_tokens: int
    max_tokens: int
    max_copy: int | None
    #: Prefer samples that end by themselves, are not copies and close their quotes. This departs from the model.
    choosy: bool

    @classmethod
    def of(
        cls, tokenizer: Tokenizer, order: int, least: int | None, most: int | None, max_copy: int | None, choosy: bool
    ) -> "Limits":
        """Fill in the usual lengths: short enough to read, or, where the model must be followed, out of the way."""
        if most is None:
            words = 60 if choosy or tokenizer.split == "none" else 1000
            most = max(words * (5 if tokenizer.unit == "char" else 1), min(2 * (least or 0), MAX_SAMPLE_TOKENS))
        return cls(order, int(choosy) if least is None else least, most, max_copy, choosy)

    def __post_init__(self) -> None:
        if not 0 <= self.min_tokens <= self.max_tokens <= MAX_SAMPLE_TOKENS or not self.max_tokens:
            lengths = f"{self.min_tokens:,} to {self.max_tokens:,}"
            raise UsageError(f"A sample cannot have {lengths} tokens. Give a range within 1 to {MAX_SAMPLE_TOKENS:,}.")
        if self.max_copy is not None and self.max_copy < 1:
            raise UsageError(f"max-copy is {self.max_copy}, but every token comes from the corpus. Give 1 or more.")


def chain_order(header: Header, order: int) -> int:
    """Return the chain's default order: below the model's, so that copies show, and low for short records."""
    if header.tokenizer.unit == "word":
        readable = 3
    else:
        readable = min(6, round(0.6 * header.tokens / header.sentences)) if header.sentences else 6
    return min(order, max(2, min(readable, order - 1)))


def prompt_context(prompt: str, tokenizer: Tokenizer, vocabulary: Vocabulary) -> Ids:
    """Return the ids of the prompt's last sentence. A token that is unknown as typed is tried in other cases."""
    if not prompt:
        return np.array([] if tokenizer.split == "none" else [START], np.int32)
    speller = Encoder(tokenizer)
    own = speller.prompt(prompt)
    tokens = speller.vocabulary.spell(own[np.flatnonzero(own == START)[-1] :])
    ids = vocabulary.ids(tokens)
    for recase in (str.lower, str.capitalize, str.upper):
        ids = np.where(ids == UNKNOWN, vocabulary.ids(map(recase, tokens)), ids)
    return ids


class _Walks(NamedTuple):
    ids: Ids
    lengths: Any
    grades: Any


class Sampler:
    """Makes samples within `limits`. `trie` gives the contexts to draw from and the n-grams that count as copies."""

    def __init__(self, trie: Trie, draw: TrieDrawer | DenseDrawer, limits: Limits, random: np.random.Generator) -> None:
        self._trie, self._draw, self._limits, self._random = trie, draw, limits, random
        self._tokenizer = trie.stored.header.tokenizer
        self._stream = self._tokenizer.split == "none"
        self._avoids_copies = limits.choosy and limits.order < trie.order and not self._stream
        self._depth = (
            trie.order if self._avoids_copies or limits.max_copy else max(min(limits.order - 1, trie.order), 1)
        )

    def samples(self, prompt: str, context: Ids, count: int) -> Iterator[str]:
        """Yield `count` texts that continue `prompt`, whose ids are `context`."""
        lanes = max(min(_LANES, (1 << 24) // self._limits.max_tokens), 1)
        for start in range(0, count, lanes):
            yield from self._best_of_rounds(prompt, context, min(lanes, count - start))

    def _best_of_rounds(self, prompt: str, context: Ids, count: int) -> list[str]:
        texts, grades = [""] * count, np.zeros(count, np.int64)
        for number, tries in enumerate(_ROUNDS):
            pending = np.flatnonzero(grades < _PERFECT)
            if not len(pending):
                break
            tries = max(
                min(tries, 4 * _LANES // len(pending), (1 << 24) // (self._limits.max_tokens * len(pending))), 1
            )
            walks = self._walk(context, len(pending) * tries, forbid_early_end=number >= len(_ROUNDS) - 2)
            owners = np.repeat(pending, tries)
            hopeful = np.flatnonzero(walks.grades + _BALANCED > grades[owners])
            words, stops = self._trie.vocabulary.spell(walks.ids), np.cumsum(walks.lengths)
            candidates = (column[hopeful].tolist() for column in (owners, walks.grades, stops - walks.lengths, stops))
            best = grades.tolist()
            for owner, grade, start, stop in zip(*candidates, strict=True):
                if best[owner] < _PERFECT:
                    text, balanced = self._render(prompt, words[start:stop])
                    if (grade := grade + _BALANCED * (balanced or not self._limits.choosy)) > best[owner]:
                        texts[owner], best[owner] = text, grade
            grades = np.array(best)
        if grades.min() < _ALLOWED:
            limits = self._limits
            copies = f" that copies at most {limits.max_copy} in a row" if limits.max_copy else ""
            raise ModelError(
                f"This model gives no sample of {limits.min_tokens} or more tokens{copies}. "
                "Ask for less with --min-tokens or --max-copy, or train on more text."
            )
        return texts

    def _walk(self, context: Ids, lanes: int, forbid_early_end: bool) -> _Walks:
        """Generate one try in each lane, and grade it."""
        limits = self._limits
        # An n-gram of this order, ending in a generated token, is the unit in which copies are measured.
        n = min(self._depth, limits.max_copy + 1) if limits.max_copy else self._depth
        paths = (
            self._trie.locate(context, self._depth)[:, -1:] if len(context) else np.zeros((self._depth, 1), np.int64)
        )
        paths = np.repeat(paths, lanes, axis=1)
        recent = np.tile(context[max(len(context) - limits.order + 1, 0) :], (lanes, 1))
        live = np.arange(lanes)
        run, longest, lengths = np.zeros((3, lanes), np.int64)
        all_stored, grades = np.ones(lanes, bool), np.full(lanes, _ALLOWED)
        steps = []
        for step in range(limits.max_tokens + 1):
            may_end = step >= limits.min_tokens or not forbid_early_end
            must_differ = run + n > limits.max_copy if limits.max_copy else None
            ids, paths = self._step(paths, recent, may_end, must_differ, n)
            if self._avoids_copies:
                all_stored[live] &= paths[min(len(context) + step, self._depth - 1)] != NONE
            grades[live[ids == UNKNOWN]] = 0
            grades[live[ids == END]] += _FINISHED
            goes_on = np.flatnonzero((ids > END) & (step < limits.max_tokens))
            if not len(goes_on):
                break
            live, ids, paths = live[goes_on], ids[goes_on], paths.take(goes_on, axis=1)
            if isinstance(self._draw, DenseDrawer):
                recent = np.column_stack((recent[goes_on], ids))[:, max(recent.shape[1] + 2 - limits.order, 0) :]
            if self._avoids_copies or limits.max_copy:
                run = (run[goes_on] + 1) * (paths[n - 1] != NONE)
                longest[live] = np.maximum(longest[live], (run + n - 1) * (run > 0))
            lengths[live] += 1
            steps.append((live, ids))

        if not limits.choosy or self._stream:
            grades |= _FINISHED
        is_new = ~all_stored & ((self._tokenizer.unit == "char") | (longest <= np.minimum(20, 0.8 * lengths)))
        grades += _NEW * (is_new if self._avoids_copies else 1)
        flat, starts = np.empty(lengths.sum(), np.int32), np.cumsum(lengths) - lengths
        for step, (live, ids) in enumerate(steps):
            flat[starts[live] + step] = ids
        return _Walks(flat, lengths, grades * (lengths >= limits.min_tokens))

    def _step(self, paths: Nodes, recent: Ids, may_end: bool, must_differ: Any, n: int) -> tuple[Ids, Nodes]:
        """Draw a token in each lane. One that is forbidden is drawn again, in time from shorter contexts.

        A lane that finds none gets `UNKNOWN`.
        """
        ids, extended = np.empty(paths.shape[1], np.int32), np.empty_like(paths)
        lanes: Any = slice(None)
        # Drawing again after an unknown token is what keeps smoothed samples exact, so that is tried for longer.
        patience = _DRAWS_AN_ORDER if self._limits.choosy or must_differ is not None or not may_end else 200
        for length in range(self._limits.order - 1, -1, -1):
            for _ in range(patience * (4 if length == 0 else 1)):
                near = (
                    recent[lanes, max(recent.shape[1] - length, 0) :] if isinstance(self._draw, DenseDrawer) else recent
                )
                drawn = self._draw(paths[:length, lanes], near, self._random)
                after = self._trie.extend(paths[:, lanes], drawn)
                forbidden = (drawn <= START) | ((drawn == END) & (not may_end))
                if must_differ is not None:
                    forbidden |= must_differ[lanes] & (after[n - 1] != NONE) & (drawn != END)
                ids[lanes], extended[:, lanes] = drawn, after
                if not forbidden.any():
                    return ids, extended
                lanes = np.arange(len(ids))[lanes][forbidden]
        ids[lanes] = UNKNOWN
        return ids, extended

    def _render(self, prompt: str, tokens: list[str]) -> tuple[str, bool]:
        if self._tokenizer.unit == "char":
            return prompt + "".join(tokens), True
        text = " ".join([prompt.strip(), *tokens] if prompt.strip() else tokens)
        return (text, True) if self._tokenizer.pretokenized else tidy(text)
