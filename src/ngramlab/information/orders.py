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
#: With no held-out text, an order above 2 is reported only if at most this share of its n-grams are seen once.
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
    """Return the entropies of a model's counts up to `order`, and its cross-entropies on the held-out pieces.

    An order with no n-grams is left out. So is a sparse one, if nothing is held out: see `TRUSTED_UNSEEN_SHARE`.
    """
    held_out = [piece.astype(np.int32) for piece in held_out]

    def measure(n: int) -> OrderEntropy | None:
        counts = stored.read("count", n) * _is_symbol(stored, stored.tokens(n, 0, stored.sizes[n]))
        is_sparse = n > 2 and np.count_nonzero(counts == 1) > TRUSTED_UNSEEN_SHARE * counts.sum()
        if not counts.any() or (is_sparse and not held_out):
            return None
        contexts = sum_children(counts, stored.children(n - 1, 0, stored.sizes[n - 1]))
        plug_in, corrected = (max(entropy(counts, c) - entropy(contexts, c), 0.0) for c in (None, CORRECTION))
        if not held_out:
            return OrderEntropy(n, plug_in, corrected)
        return OrderEntropy(n, plug_in, corrected, *_cross_entropy(stored, n, held_out))

    return [row for row in thread_map(measure, range(1, order + 1), ahead=2) if row]


def _is_symbol(stored: StoredModel, ids: Array) -> Array:
    """Tell which ids are predicted: never a sentence's start, and its end only if the text was split."""
    if stored.header.tokenizer.split == "none":
        return (ids != START) & (ids != END)
    return ids != START


def _cross_entropy(stored: StoredModel, order: int, pieces: list[Array]) -> tuple[float, float | None, float | None]:
    """Return the mean bits a symbol of the pieces, and the ends of an interval from its spread between blocks."""
    trie = Trie(stored, order, Smoother(), Budget.of())
    bits = -math.log2(10) * np.concatenate([trie.log10_probs(piece)[_is_symbol(stored, piece)] for piece in pieces])
    mean = float(bits.mean())
    if len(bits) < 2:
        return mean, None, None
    blocks = BLOCKS if len(pieces) == 1 else max(len(pieces), FEWEST_BLOCKS)
    spread = estimate_mean([block.mean() for block in np.array_split(bits, min(blocks, len(bits)))])
    margin = (spread.high - spread.low) / 2
    return mean, max(mean - margin, 0.0), mean + margin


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
    """Yield the ids in chunks, adding a start or end marker wherever a stretch begins or ends inside a sentence."""
    for stretch in stretches:
        ids = stretch[1:] if stretch[0] == END else stretch
        if ids[-1] == START:
            ids = ids[:-1]
        if ids[0] != START:
            yield np.array([START], np.int32)
        for start in range(0, len(ids), BATCH_TOKENS):
            yield ids[start : start + BATCH_TOKENS].astype(np.int32)
        if ids[-1] != END:
            yield np.array([END], np.int32)
