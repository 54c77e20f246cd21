"""What a user asks for, as the token ids of an index: plain phrases, and patterns with wildcards."""

import re
import threading
from collections.abc import Callable, Sequence
from itertools import pairwise
from time import monotonic

import numpy as np

from ngramlab.errors import UsageError
from ngramlab.search.folding import WRAPPED_HYPHEN
from ngramlab.search.matching import ABSENT, bound_counter, ranks_before, ranks_of
from ngramlab.search.stored import Numbers, Ranks, StoredIndex
from ngramlab.text.tokens.encoder import Encoder, not_a_text
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import SPECIAL, UNKNOWN

#: A pattern gives, for each of its tokens, the range of ids that match there.
Pattern = list[range]

#: A cache of query tokens is emptied once it holds more than this many.
_REMEMBERED_TOKENS = 1 << 20
_CALLS_BEFORE_REMEMBERING = 200
#: `SingleCounter` checks that the file is unchanged at most this often.
_TRUSTED_SECONDS = 0.001
_WILDCARD = re.compile(r"(?<!\\)\*")
#: A letter that is put in a wildcard's place, to see which tokens the tokeniser joins it to.
_STAND_IN = "q"


class Phrases:
    """Reads queries as the corpus was read. Threads may share it.

    Queries have a vocabulary of their own, so that a token that the corpus lacks is not taken for a literal `<unk>`.
    """

    def __init__(self, index: StoredIndex) -> None:
        self._index = index
        self._lock = threading.Lock()
        self._encoder = Encoder(index.folding.tokenizer)
        #: For each id of the encoder's vocabulary, the index's id of that token, or `ABSENT`.
        self._index_ids: Ids = np.empty(0, np.int32)

    def encode(self, texts: Sequence[str]) -> tuple[Ids, Numbers]:
        """Return the texts' ids end to end, and offsets: text i is `ids[offsets[i]:offsets[i + 1]]`."""
        folded = self._folded(texts)
        with self._lock:
            if len(self._index_ids) > _REMEMBERED_TOKENS:
                self._encoder, self._index_ids = Encoder(self._index.folding.tokenizer), np.empty(0, np.int32)
            ids, offsets = self._encoder.tokens(folded)
            if len(self._index_ids) < len(self._encoder.vocabulary):
                new = [token.decode() for token in self._encoder.vocabulary.encoded(len(self._index_ids))]
                self._index_ids = np.concatenate((self._index_ids, self._ids_of(new)))
            return self._index_ids[ids], offsets

    def spell(self, text: str) -> list[str]:
        """Return a text's tokens."""
        folded = self._folded([text])
        with self._lock:
            return self._encoder.vocabulary.spell(self._encoder.tokens(folded)[0])

    def pattern(self, text: str) -> Pattern:
        r"""Read a phrase in which `*` is any one token, `word*` is a token that starts so, and `\*` is an asterisk."""
        if not isinstance(text, str):
            raise not_a_text(text)
        parts = [part.replace(r"\*", "*") for part in _WILDCARD.split(text)]
        pattern: Pattern = []
        for before, after in pairwise(parts):
            if self._continues_word(after):
                raise UsageError(r"A * can only stand alone or end a word. For an asterisk itself, write \*.")
            tokens, prefix = self._before_wildcard(before)
            following = self._index.vocabulary.starting_with(prefix) if prefix else range(self._index.document_end)
            pattern += [*self._exactly(tokens), following]
        pattern += self._exactly(self.spell(parts[-1]))
        if not pattern:
            raise UsageError("The phrase is empty. Give at least one word.")
        return pattern

    def _continues_word(self, text: str) -> bool:
        """Tell whether the start of a text would be part of a word that came just before it."""
        if self._index.folding.tokenizer.subwords:
            return text[:1].isalnum()
        return bool(text[:1].strip()) and self.spell(_STAND_IN + text)[0] != _STAND_IN

    def _before_wildcard(self, text: str) -> tuple[list[str], str]:
        """Return the whole tokens before a wildcard, and the start of the word that it ends, if it ends one."""
        if not self._index.folding.tokenizer.subwords:
            *tokens, last = self.spell(text + _STAND_IN)
            return tokens, last.removesuffix(_STAND_IN)
        if text[-1:].isalnum():
            raise UsageError("An index of subwords has no word*. Put a space before the *, or index words.")
        return self.spell(text), ""

    def _exactly(self, tokens: list[str]) -> Pattern:
        """Return the pattern that matches just these tokens. An absent one has an empty range."""
        return [range(0) if id_ == ABSENT else range(id_, id_ + 1) for id_ in self._ids_of(tokens).tolist()]

    def _ids_of(self, tokens: list[str]) -> Ids:
        """Return the index's id for each token, or `ABSENT`."""
        ids = self._index.vocabulary.ids(tokens)
        for at in np.flatnonzero(ids == UNKNOWN).tolist():
            if tokens[at] != SPECIAL[UNKNOWN]:
                ids[at] = ABSENT
        return ids

    def _folded(self, texts: Sequence[str]) -> list[str]:
        """Return the texts folded as the corpus was. Refuse any that is not a string."""
        for kind in set(map(type, texts)):
            if not issubclass(kind, str):
                raise not_a_text(next(text for text in texts if type(text) is kind))
        return self._index.folding.fold_each(texts)


class SingleCounter:
    """Counts one phrase a call, where the tokeniser's overhead would be ten times the search.

    After `_CALLS_BEFORE_REMEMBERING` calls it caches the ids of each run (the text between two spaces), and skips the
    tokeniser. An index of subwords always uses the tokeniser.
    """

    def __init__(self, index: StoredIndex, phrases: Phrases) -> None:
        self._index, self._phrases = index, phrases
        self._calls = 0
        self._trusted_until = 0.0
        self._ids_of_run: dict[str, bytes] = {}
        self._count: Callable[[bytes], int] | None = None

    def __call__(self, phrase: str) -> int:
        if self._count is None or type(phrase) is not str:
            return self._count_plainly(phrase)
        if "-" in phrase and WRAPPED_HYPHEN.search(phrase):  # Folding joins two runs into one word.
            return self._count_plainly(phrase)
        if monotonic() > self._trusted_until:  # Asking the file system each time would double the cost.
            self._index.store.require_unchanged()
            self._trusted_until = monotonic() + _TRUSTED_SECONDS
        runs = phrase.split(" ")
        try:
            return self._count(b"".join(map(self._ids_of_run.__getitem__, runs)))
        except KeyError:
            return self._count(b"".join(self._remember(runs)))

    def _count_plainly(self, phrase: str) -> int:
        """Count through the tokeniser. After enough calls, cache the commonest tokens and compile the search."""
        self._calls += 1
        if self._calls == _CALLS_BEFORE_REMEMBERING and not self._index.folding.tokenizer.subwords:
            commonest = np.argsort(-self._index.frequency)[: _REMEMBERED_TOKENS // 8]
            self._remember(self._index.vocabulary.spell(commonest.astype(np.int32)))
            self._count = bound_counter(self._index)
        ids, offsets = self._phrases.encode([phrase])
        return int(ranks_of(self._index, ids, offsets[:-1], offsets[1:]).counts()[0])

    def _remember(self, runs: list[str]) -> list[bytes]:
        """Return the ids of each run as bytes, and keep them for later calls."""
        ids, offsets = self._phrases.encode(runs)
        data = ids.tobytes()
        found = [data[start:stop] for start, stop in pairwise((offsets * ids.itemsize).tolist())]
        if len(self._ids_of_run) > _REMEMBERED_TOKENS:
            self._ids_of_run = {}
        self._ids_of_run.update(zip(runs, found, strict=True))
        return found


def positions_of(index: StoredIndex, pattern: Pattern) -> Numbers:
    """Return where a pattern occurs, in the corpus's order: look up its rarest part, and test the rest there."""
    found = [np.empty(0, np.int64)]
    if not all(pattern):  # An empty range: the corpus has no token that could stand there.
        return found[0]
    ranks = {part: _look_up(index, pattern[part.start : part.stop]) for part in _searchable_parts(pattern)}
    rarest = min(ranks, key=lambda part: ranks[part].counts()[0])
    for _, positions in index.occurrences(ranks[rarest]):
        starts = positions - rarest.start
        starts = starts[(starts >= 0) & (starts + len(pattern) <= len(index.tokens))]
        for offset, allowed in enumerate(pattern):
            if offset not in rarest and len(starts):
                tokens = index.tokens.take(starts + offset)
                starts = starts[(tokens >= allowed.start) & (tokens < allowed.stop)]
        found.append(starts)
    return np.sort(np.concatenate(found))


def _searchable_parts(pattern: Pattern) -> list[range]:
    """Cut a pattern after each wildcard. The occurrences of such a part have neighbouring ranks."""
    stops = {offset + 1 for offset, allowed in enumerate(pattern) if len(allowed) > 1} | {len(pattern)}
    return [range(start, stop) for start, stop in pairwise([0, *sorted(stops)])]


def _look_up(index: StoredIndex, part: Pattern) -> Ranks:
    """Search for a part of a pattern, in which only the last token may be a wildcard."""
    return ranks_before(index, np.array([allowed.start for allowed in part[:-1]], np.int32), part[-1])
