"""Storing a model of probabilities from a list of n-grams in any order.

The counter does the sorting, since it can spill to disk. Each n-gram's two float32 figures go through it as the 64 bits
of a weight. The counter adds a weight to all the n-gram's prefixes too, wrapping round, so subtracting its children's
sums from an n-gram's sum gives its own bits back exactly.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ngramlab.errors import InputError, ModelError
from ngramlab.lm.count.counting import BATCH_TOKENS, Counter
from ngramlab.lm.trie.branches import Branch, sum_children
from ngramlab.lm.trie.stored import Header
from ngramlab.lm.trie.trie import Trie
from ngramlab.lm.trie.weights import Values
from ngramlab.lm.trie.writing import LOG10_ZERO, Run, write_runs
from ngramlab.runtime.memory import Budget
from ngramlab.runtime.threads import thread_map
from ngramlab.store.writer import Destination, Scratch, Writer
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import Vocabulary

#: The log10 probability of a token that has no unigram, as in KenLM.
LOG10_MISSING = -100.0
_BYTES_A_GRAM = 16


class Entries(NamedTuple):
    """Some n-grams of one order, a row of ids each. Absent back-offs are 0."""

    grams: Ids
    log10_prob: Values
    log10_backoff: Values | None = None


class RepeatedGramError(InputError):
    """An n-gram that was given two probabilities."""


def write_probabilities(
    writer: Writer,
    header: Header,
    vocabulary: Vocabulary,
    entries: Iterable[Entries],
    budget: Budget,
    prefix: str = "",
) -> None:
    """Store a model of `header.order` from its n-grams, given in any order, each once. The caller stores "sources".

    No n-gram has `START` or `END` inside it. The vocabulary may be in any order, and may grow until the
    entries end.
    """
    counter, given = Counter(header.order, budget), [0] * (header.order + 1)
    unigrams = []
    for rows, pairs in _batches(entries):
        n = rows.shape[1]
        given[n] += len(rows)
        if n == 1:
            unigrams.append((rows[:, 0], pairs))
        else:
            counter.add_grams(rows, pairs.view(np.int64)[:, 0], continuations=False)
    vocabulary, renumber = vocabulary.sorted()
    runs = _sorted_runs(counter, unigrams, renumber, given)
    write_runs(writer, header, vocabulary, runs, prefix)


def unnamed(grams: int, budget: Budget) -> Destination:
    """Return where to keep a temporary model of up to `grams` n-grams: in memory if small, else in a scratch file."""
    return Destination(None) if _BYTES_A_GRAM * grams < budget.spare // 8 else Scratch(budget.temp_dir)


def require_probabilities(trie: Trie) -> None:
    """Raise if the trie's scores are no probabilities."""
    if not trie.normalised:
        raise ModelError("Stupid back-off gives scores, not probabilities. Choose another with --smoothing.")


def _batches(entries: Iterable[Entries]) -> Iterator[tuple[Ids, Values]]:
    """Yield the n-grams, with their pairs (log10 probability, back-off), in batches as large as the counter's.

    A log10 probability of 0 or more becomes -0.0, since a pair of all zero bits would read as an n-gram not given.
    Minus infinity becomes `LOG10_ZERO`.
    """
    capacity = BATCH_TOKENS // 2
    for n, group in groupby(entries, lambda some: some.grams.shape[1]):
        rows, pairs, size = np.empty((capacity, n), np.int32), np.empty((capacity, 2), np.float32), 0
        for grams, log10_prob, log10_backoff in group:
            for start in range(0, len(grams), capacity):
                part = slice(start, start + capacity)
                if size + len(grams[part]) > capacity:
                    yield rows[:size], pairs[:size]
                    rows, pairs, size = np.empty_like(rows), np.empty_like(pairs), 0
                place = slice(size, size + len(grams[part]))
                size = place.stop
                rows[place] = grams[part]
                pairs[place, 0] = np.copysign(np.minimum(log10_prob[part], 0), -1)
                pairs[place, 1] = 0 if log10_backoff is None else log10_backoff[part]
                if pairs[place].min() == -np.inf:
                    pairs[place][pairs[place] == -np.inf] = LOG10_ZERO
        yield rows[:size], pairs[:size]


def _sorted_runs(
    counter: Counter, unigrams: list[tuple[Ids, Values]], renumber: Ids, given: list[int]
) -> Iterator[Run]:
    """Yield the counter's n-grams as runs in trie order, and the unigrams last.

    `given[n]` is how many n-grams of order n went in. If fewer come out, one was repeated, and this raises.
    """
    order = counter.order

    def unpack(branch: Branch) -> tuple[Branch, list[Run]]:
        """Return a branch's unigrams, and its longer n-grams with their figures. One that is only a context has NaN."""
        runs = []
        for n, level in enumerate(branch[1:], 2):
            own = level.count if level.children is None else level.count - sum_children(branch[n].count, level.children)
            pairs = own.view(np.float32).reshape(-1, 2)
            run = Run(n, level.token, np.where(own == 0, np.float32(np.nan), pairs[:, 0]))
            if level.children is not None:
                run = run._replace(log10_backoff=pairs[:, 1].copy(), fanout=np.diff(level.children))
            runs.append(run)
        return branch[:1], runs

    fanout, found = np.zeros(len(renumber), np.int64), [0] * (order + 1)
    for (first,), runs in thread_map(unpack, counter.branches(renumber)):
        fanout[first.token] += np.diff(np.asarray(first.children))
        for run in runs:
            found[run.n] += len(run.token) - int(np.count_nonzero(np.isnan(run.log10_prob)))
            yield run

    pairs = np.full((len(renumber), 2), np.nan, np.float32)
    for ids, their_pairs in unigrams:
        pairs[renumber[ids]] = their_pairs
    missing = np.isnan(pairs[:, 0])
    pairs[missing], found[1] = (LOG10_MISSING, 0), int(np.count_nonzero(~missing))
    if found != given:
        raise RepeatedGramError("An n-gram is listed twice. Keep one of the two.")
    run = Run(1, np.arange(len(renumber), dtype=np.int32), pairs[:, 0].copy())
    yield run._replace(log10_backoff=pairs[:, 1].copy(), fanout=fanout) if order > 1 else run
