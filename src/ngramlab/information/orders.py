"""How entropy falls as the context grows.

From counts alone it falls to zero, because every long context is seen once. The honest figure is the cross-entropy of
a smoothed model on text that it has not counted, which bounds the true entropy from above.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.information import entropy
from ngramlab.estimators.inference.moments import estimate_mean
from ngramlab.information.pairs import BLOCKS, CORRECTION, FEWEST_BLOCKS
from ngramlab.lm.count.building import write_counts
from ngramlab.lm.count.counting import BATCH_TOKENS, Counter
from ngramlab.lm.trie.branches import sum_children
from ngramlab.lm.trie.smoothing import DEFAULT, Smoother
from ngramlab.lm.trie.stored import KIND, Header, StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime.memory import Budget
from ngramlab.runtime.threads import thread_map
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, START, Vocabulary

#: One piece of the text in this many is held out.
HELD_OUT_EVERY = 10
_SHORTEST_PIECE, _MOST_HELD_OUT_PIECES = 200, 20
#: With no held-out text, an order above 2 is reported only while new text would hold no more new n-grams than this.
TRUSTED_UNSEEN_SHARE = 0.01


@dataclass(frozen=True)
class OrderEntropy:
    """Bits a symbol, given the `order - 1` before it. `low` and `high` bound the held-out figure at 95%."""

    order: int
    plug_in_bits: float
    corrected_bits: float
    held_out_bits: float | None = None
    low: float | None = None
    high: float | None = None


def entropy_by_order(stored: StoredModel, order: int, held_out: list[Array]) -> list[OrderEntropy]:
    """Return the entropies of a model's counts up to `order`, and its cross-entropies on the held-out pieces."""
    held_out = [piece.astype(np.int32) for piece in held_out]
    one_stream = stored.header.tokenizer.split == "none"
    scored = [(piece != START) & ((piece != END) | (not one_stream)) for piece in held_out]

    def measure(n: int) -> OrderEntropy | None:
        counts, tokens = stored.read("count", n), stored.tokens(n, 0, stored.sizes[n])
        counts *= (tokens != START) & ((tokens != END) | (not one_stream))
        total = counts.sum()
        if not total or (not held_out and n > 2 and np.count_nonzero(counts == 1) > TRUSTED_UNSEEN_SHARE * total):
            return None
        contexts = sum_children(counts, stored.children(n - 1, 0, stored.sizes[n - 1]))
        plug_in, corrected = (max(entropy(counts, c) - entropy(contexts, c), 0.0) for c in (None, CORRECTION))
        if not held_out:
            return OrderEntropy(n, plug_in, corrected)
        trie = Trie(stored, n, Smoother(), Budget.of())
        logs = [trie.log10_probs(piece)[kept] for piece, kept in zip(held_out, scored, strict=True)]
        bits = -math.log2(10) * np.concatenate(logs)
        mean, blocks = float(bits.mean()), min(max(len(logs), FEWEST_BLOCKS) if len(logs) > 1 else BLOCKS, len(bits))
        if blocks < 2:
            return OrderEntropy(n, plug_in, corrected, mean)
        spread = estimate_mean([block.mean() for block in np.array_split(bits, blocks)])
        margin = (spread.high - spread.low) / 2
        return OrderEntropy(n, plug_in, corrected, mean, max(mean - margin, 0.0), mean + margin)

    return [row for row in thread_map(measure, range(1, order + 1), ahead=2) if row]


def hold_out(ids: Array) -> tuple[list[Array], list[Array]]:
    """Return the stretches to count, and evenly spaced pieces to test on. A very short text has none to spare."""
    if len(ids) < 4 * HELD_OUT_EVERY:
        return [ids], []
    count = min(max(len(ids) // (HELD_OUT_EVERY * _SHORTEST_PIECE), 2), _MOST_HELD_OUT_PIECES)
    rounds = np.array_split(ids, count)
    size = len(rounds[-1]) // HELD_OUT_EVERY
    return [part[:-size] for part in rounds], [part[-size:] for part in rounds]


def count_stretches(stretches: list[Array], vocabulary: Vocabulary, tokenizer: Tokenizer, order: int) -> StoredModel:
    """Count stretches of a stream into a model in memory, whose ids are those of `vocabulary`."""
    counter = Counter(order)
    counter.add_text(_whole_sentences(stretches))
    branches = counter.branches(np.arange(len(vocabulary), dtype=np.int32))

    def fill(writer: Writer) -> None:
        write_counts(writer, Header(tokenizer, order, DEFAULT), vocabulary, branches, prefix="text.")

    return StoredModel(Destination(None).write(KIND, fill), "text.")


def _whole_sentences(stretches: Iterable[Array]) -> Iterator[Ids]:
    """Yield the ids in chunks, with the sentences that a stretch cuts made whole."""
    for stretch in stretches:
        ids = stretch[int(stretch[0] == END) : len(stretch) - int(stretch[-1] == START)]
        yield np.array([START] * int(ids[0] != START), np.int32)
        yield from (ids[start : start + BATCH_TOKENS].astype(np.int32) for start in range(0, len(ids), BATCH_TOKENS))
        yield np.array([END] * int(ids[-1] != END), np.int32)
