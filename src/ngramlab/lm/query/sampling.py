"""Generating text. Each sample is the best of some walks through the model: one with a flaw is tried again."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ngramlab.errors import ModelError, UsageError
from ngramlab.lm.kinds import Model
from ngramlab.lm.query.drawing import Shape
from ngramlab.lm.query.walking import ENDED, STUCK, DistributionWalker, Rules, TrieWalker, Walker, walk
from ngramlab.lm.trie.predictor import Predictor
from ngramlab.lm.trie.stored import Header
from ngramlab.lm.trie.trie import Trie
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import START, UNKNOWN, Vocabulary

MAX_SAMPLE_TOKENS = 1_000_000
_SAMPLES_AT_ONCE = 1 << 13
#: How many tries each round gives to a sample that is not yet good. The last two forbid ending too early.
_ROUNDS = (1, 1, 1, 2, 4, 16, 40)
#: A round has fewer tries if it would have more walks than this,
_WALKS_A_ROUND = 1 << 15
#: or if `max_tokens` or `min_tokens`, added up over its walks, would be more than these.
_MOST_TOKENS_A_ROUND, _LEAST_TOKENS_A_ROUND = 1 << 24, 1 << 17
#: How many draws are refused before a shorter context is tried. Backing off biases the samples, so those that must
#: follow the model exactly wait longer.
_PATIENCE, _PATIENCE_WHEN_EXACT = 8, 200
#: A sample counts as a copy if its longest possibly copied stretch has more tokens than this, or more than this share.
_COPIED_TOKENS, _COPIED_SHARE = 20, 0.8
#: A sample's grade is the sum of its merits: it keeps the caller's limits, it ends by itself, it is no copy, and it
#: closes its quotes.
_ALLOWED, _FINISHED, _NEW, _BALANCED = 8, 4, 2, 1
_PERFECT = _ALLOWED + _FINISHED + _NEW + _BALANCED


@dataclass(frozen=True)
class Limits:
    """What a sample must be. Tokens are those generated, and characters those of the whole text, prompt included."""

    min_tokens: int | None = None
    max_tokens: int | None = None
    max_chars: int | None = None
    max_copy: int | None = None

    def __post_init__(self) -> None:
        if self.max_copy is not None and self.max_copy < 1:
            raise UsageError(f"max-copy is {self.max_copy}, but every token comes from the corpus. Give 1 or more.")

    def token_range(self, tokenizer: Tokenizer, choosy: bool) -> tuple[int, int]:
        """Return the least and the most tokens of a sample, filling in the defaults.

        The default most is about 60 words for choosy samples and text with no sentences. Otherwise it is about 1000, so
        that it seldom cuts a sentence short.
        """
        least = int(choosy) if self.min_tokens is None else self.min_tokens
        most = self.max_tokens
        if most is None:
            words = 60 if choosy or tokenizer.split == "none" else 1000
            tokens_a_word = 5 if tokenizer.unit == "char" else 1.5 if tokenizer.subwords else 1
            most = max(int(words * tokens_a_word), min(2 * least, MAX_SAMPLE_TOKENS))
        if not 0 <= least <= most <= MAX_SAMPLE_TOKENS or not most:
            lengths = f"{least:,} to {most:,}"
            raise UsageError(f"A sample cannot have {lengths} tokens. Give a range within 1 to {MAX_SAMPLE_TOKENS:,}.")
        return least, most


class Sampler:
    """Generates text from one stored model, and keeps what makes the next call quick. Threads may share it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._trie_walker = lru_cache(1)(TrieWalker)

    def samples(
        self,
        count: int,
        prompt: str,
        order: int | None,
        smoothed: bool,
        plain: bool,
        shape: Shape,
        limits: Limits,
        seed: int | None,
    ) -> Iterator[str]:
        """Do as `LanguageModel.samples` says.

        Unless they are `smoothed` or `plain`, the samples are *choosy*: they are meant to end by themselves, not to be
        copies and to close their quotes.
        """
        model = self._model
        if order is not None:
            model.stored.require_order(order, model.order)
        if limits.max_copy is not None:
            model.stored.require_counts("ruling out copies", whole=True)
        smoothed = smoothed or not model.has_chain
        if smoothed:
            order = order or model.order
            used = model.using(order) if order < model.order else model
            walker = self._smoothed_walker(used.predictor, shape)
        else:
            order = order or chain_order(model.stored.header, model.order)
            walker = self._trie_walker(self._chain, shape, False, model.budget)
        choosy = not (smoothed or plain)
        return _Job(walker, model.tokenizer, order, prompt, limits, choosy, seed).samples(count)

    def _smoothed_walker(self, predictor: Predictor, shape: Shape) -> Walker:
        """Draw from the trie's own weights where that is exact, and else from whole distributions, which is slower."""
        if not isinstance(predictor, Trie):
            return DistributionWalker(self._chain, predictor, shape)
        if predictor.interpolates and shape == Shape():
            return self._trie_walker(predictor, shape, True, self._model.budget)
        return DistributionWalker(predictor, predictor, shape)

    @cached_property
    def _chain(self) -> Trie:
        return Trie(self._model.stored, self._model.stored.order, None, self._model.budget)


def chain_order(header: Header, order: int) -> int:
    """Return the Markov chain's default order.

    That is 3 for words, 4 for subwords and up to 6 for characters, or less if records are short. Where it can, it
    stays below the model's `order`, whose n-grams then reveal copies.
    """
    if header.tokenizer.unit == "word":
        readable = 4 if header.tokenizer.subwords else 3
    else:
        readable = min(6, round(0.6 * header.tokens / header.sentences)) if header.sentences else 6
    return min(order, max(2, min(readable, order - 1)))


def prompt_context(prompt: str, tokenizer: Tokenizer, vocabulary: Vocabulary) -> Ids:
    """Return the ids of the prompt's last sentence. An unknown token is tried again in other letter cases."""
    if not prompt:
        return np.array([] if tokenizer.split == "none" else [START], np.int32)
    speller = Encoder(tokenizer)
    own = speller.prompt(prompt)
    tokens = speller.vocabulary.spell(own[np.flatnonzero(own == START)[-1] :])
    ids = vocabulary.ids(tokens)
    for recase in (str.lower, str.capitalize, str.upper):
        ids = np.where(ids == UNKNOWN, vocabulary.ids(map(recase, tokens)), ids)
    return ids


class _Job:
    """The samples of one call."""

    def __init__(
        self,
        walker: Walker,
        tokenizer: Tokenizer,
        order: int,
        prompt: str,
        limits: Limits,
        choosy: bool,
        seed: int | None,
    ) -> None:
        self._walker, self._order, self._prompt, self._limits, self._choosy = walker, order, prompt, limits, choosy
        self._random = np.random.default_rng(seed)
        self._tokenizer = tokenizer
        self._context = prompt_context(prompt, tokenizer, walker.trie.vocabulary)
        self._min_tokens, self._max_tokens = limits.token_range(tokenizer, choosy)
        if limits.max_chars is not None and limits.max_chars <= len(prompt.strip()):
            raise UsageError(f"max-chars is {limits.max_chars}, which leaves no room. Give over {len(prompt.strip())}.")
        self._has_sentences = tokenizer.split != "none"
        self._avoids_copies = choosy and order < walker.trie.order and self._has_sentences

    def samples(self, count: int) -> Iterator[str]:
        at_once = max(min(_SAMPLES_AT_ONCE, _MOST_TOKENS_A_ROUND // self._max_tokens), 1)
        for start in range(0, count, at_once):
            yield from self._best_of_rounds(min(at_once, count - start))

    def _best_of_rounds(self, count: int) -> list[str]:
        """Return `count` samples. Each round tries again for those that are not yet perfect, and keeps the best."""
        texts, grades = [""] * count, [0] * count
        for number, most_tries in enumerate(_ROUNDS):
            pending = np.flatnonzero(np.array(grades) < _PERFECT)
            if not len(pending):
                break
            tries = max(min(most_tries, self._most_walks() // len(pending)), 1)
            rules = self._rules(forbid_early_end=number >= len(_ROUNDS) - 2)
            walks = walk(self._walker, rules, self._context, len(pending) * tries, self._random)
            tokens, stop = self._walker.trie.vocabulary.spell(walks.drawn(rules)), 0
            owners, lengths = np.repeat(pending, tries).tolist(), walks.records["length"].tolist()
            for owner, length, grade in zip(owners, lengths, self._grades(walks.records).tolist(), strict=True):
                stop += length
                could_be_best = grade + _BALANCED > grades[owner]  # Only the text shows whether it is balanced.
                if grade >= _ALLOWED and could_be_best:
                    text, grade = self._written(tokens[stop - length : stop], grade)
                    if grade > grades[owner]:
                        texts[owner], grades[owner] = text, grade
        if min(grades) < _ALLOWED:
            raise self._failure()
        return texts

    def _most_walks(self) -> int:
        """Return how many walks one round may have."""
        by_least = _LEAST_TOKENS_A_ROUND // max(self._min_tokens, 1)
        return min(_WALKS_A_ROUND, _MOST_TOKENS_A_ROUND // self._max_tokens, by_least)

    def _rules(self, forbid_early_end: bool) -> Rules:
        """Return the rules of one round. To find copies, walks must look up n-grams of the top order."""
        top_order, max_copy = self._walker.trie.order, self._limits.max_copy or 0
        depth = top_order if self._avoids_copies or max_copy else max(min(self._order - 1, top_order), 1)
        earliest_end = self._min_tokens if forbid_early_end else 0
        return Rules(
            context_length=int(self._order - 1),
            earliest_end=int(earliest_end),
            max_tokens=int(self._max_tokens),
            max_copy=int(min(max_copy, MAX_SAMPLE_TOKENS + top_order)),
            depth=int(depth),
            copy_order=int(min(depth, max_copy + 1) if max_copy else depth),
            patience=_PATIENCE if self._choosy or max_copy or earliest_end else _PATIENCE_WHEN_EXACT,
            vocabulary_size=self._walker.trie.stored.sizes[1],
        )

    def _grades(self, walks: NDArray[np.void]) -> NDArray[np.int64]:
        """Grade walks by all that can be told before they are written out."""
        allowed = (walks["outcome"] != STUCK) & (walks["length"] >= self._min_tokens)
        finished = walks["outcome"] == ENDED if self._choosy and self._has_sentences else True
        new = walks["is_new"] if self._avoids_copies else True
        if self._avoids_copies and self._tokenizer.unit == "word":
            new = new & (walks["longest_copy"] <= np.minimum(_COPIED_TOKENS, _COPIED_SHARE * walks["length"]))
        return allowed * (_ALLOWED + _FINISHED * finished + _NEW * new)

    def _written(self, tokens: list[str], grade: int) -> tuple[str, int]:
        """Return a walk's text, cut after a token if it has too many characters, and its final grade."""
        join, max_chars = self._tokenizer.join, self._limits.max_chars
        text, balanced = join(tokens, self._prompt)
        if max_chars is not None and len(text) > max_chars:
            counts = range(1, len(tokens))
            fitting = bisect_right(counts, max_chars, key=lambda count: len(join(tokens[:count], self._prompt)[0]))
            if fitting < max(self._min_tokens, 1):
                return "", 0
            text, balanced = join(tokens[:fitting], self._prompt)
            if self._has_sentences:
                grade &= ~_FINISHED
        return text, grade + _BALANCED * (balanced or not self._choosy)

    def _failure(self) -> ModelError:
        """Return the error for a sample that no round could fit within the caller's limits."""
        wanted, options = f"{self._min_tokens} or more tokens", "--min-tokens"
        if self._limits.max_chars:
            wanted += f" within {self._limits.max_chars} characters"
            options += " or --max-chars"
        if self._limits.max_copy:
            wanted += f" that copies at most {self._limits.max_copy} in a row"
            options += " or --max-copy"
        return ModelError(
            f"This model gives no sample of {wanted}. Ask for less with {options}, or train on more text."
        )
