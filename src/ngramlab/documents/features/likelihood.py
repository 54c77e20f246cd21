"""One language model a class and a pooled one, over a shared vocabulary, all scored in one pass.

The classes share one trie. Each n-gram lists the classes that have seen it, with its weight and back-off in each, as
`smoothing` defines them. So a token is looked up once, however many classes there are:

    p_c(w | h) = weight_c(hw) + backoff_c(h) p_c(w | h less its first token)
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.documents.features.class_entries import Entries, FullRows, Singles, probabilities
from ngramlab.documents.features.encoded import Encoded, Offsets, translation
from ngramlab.documents.features.index import GramIndex
from ngramlab.estimators.checks import Array
from ngramlab.lm.trie.branches import Counts
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.threads import thread_map
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.vocabulary import START, UNKNOWN, Vocabulary

#: Probabilities are worked out about this many at a time: one for each token of a block and each model.
_CELLS = 1 << 18


class ClassModels:
    """Models 0 to `classes - 1` are the classes', and the last is the pooled one. `class_models` makes them.

    Every model gives each token of the training text, and the unknown token, some probability, so they can be compared.
    `tokens[m]` is the size of model m's text. Texts to score must be tokenised as the training texts were.
    """

    def __init__(self, index: GramIndex, entries: Entries, tokens: Counts) -> None:
        self.index, self.entries, self.tokens = index, entries, tokens
        self.order, self.classes, self.vocabulary = index.order, len(tokens) - 1, index.vocabulary
        #: How many tokens to score at a time.
        self.block_tokens = max(_CELLS // len(tokens), 256)

    def log_probs(self, encoded: Encoded, pooled_share: float = 0.0) -> Callable[[int, int], Singles]:
        """Return a function, for any thread, that scores the ids from a start up to a stop.

        It gives ln p for each id (a row) under each model (a column), and 0 for a `START`. With `pooled_share` s, each
        class's probability is (1 - s) times its own plus s times the pooled one.
        """
        own, rows = translation(encoded.vocabulary, self.vocabulary, UNKNOWN), self._rows

        def score(start: int, stop: int) -> Singles:
            low = max(start - self.order + 1, 0)
            ids, begins = own.take(encoded.ids[low:stop]), np.zeros(stop - low, bool)
            begins[encoded.offsets[slice(*np.searchsorted(encoded.offsets, [low, stop]))] - low] = True
            p = probabilities(self.entries, rows, self.index.nodes(ids), begins, pooled_share)
            p[ids == START] = 1
            return np.log(p, out=p)[start - low :]

        return score

    def log_likelihoods(self, encoded: Encoded, pooled_share: float = 0.0, known_only: bool = False) -> Array:
        """Return the sums of `log_probs` for each document, in bounded memory. `known_only` skips unseen tokens."""
        totals, score = np.zeros((len(encoded), self.classes + 1)), self.log_probs(encoded, pooled_share)
        skipped = ~self.has_seen(encoded.vocabulary) & known_only

        def sums(start: int) -> tuple[int, Array]:
            stop = min(start + self.block_tokens, len(encoded.ids))
            block = score(start, stop)
            block[skipped[encoded.ids[start:stop]]] = 0
            first, last = np.searchsorted(encoded.offsets, [start, stop - 1], "right") - 1
            return first, _sum_rows(block, encoded.offsets[first : last + 2].clip(start, stop) - start)

        for first, part in thread_map(sums, range(0, len(encoded.ids), self.block_tokens)):
            totals[first : first + len(part)] += part
        return totals

    def has_seen(self, vocabulary: Vocabulary) -> NDArray[np.bool_]:
        """Mark the tokens of another vocabulary that the training text had."""
        nodes = translation(vocabulary, self.vocabulary) + 1  # A missing token becomes `NONE`, which has no entries.
        return self.entries.starts[nodes + 1] > self.entries.starts[nodes]

    def save(self, writer: Writer, prefix: str = "likelihood.") -> None:
        """Store the models under names that start with `prefix`."""
        writer.meta(f"{prefix}header", {"order": self.order, "tokens": self.tokens.tolist()})
        self.index.save(writer, prefix)
        for name, values in self.entries._asdict().items():
            writer.append(prefix + name, values)

    @classmethod
    def load(cls, store: Store, prefix: str = "likelihood.") -> "ClassModels":
        """Read what `save` wrote."""
        with store.verifying():
            header = store.meta(f"{prefix}header")
            index, tokens = GramIndex.load(store, prefix, int(header["order"])), np.array(header["tokens"], np.int64)
            types = zip(Entries._fields, ("i8", "i4", "f4", "f4", "f4"), strict=True)
            entries = Entries(*(store.read(prefix + name, dtype=dtype) for name, dtype in types))
            # Format 1 numbered the unigrams from a higher node, with empty ones before them.
            entries = entries._replace(starts=entries.starts[-len(index) - 2 :])
            starts, model, weight, backoff, floor = entries
            if not (
                len(starts) == len(index) + 2
                and starts[0] == 0
                and (starts[1:] >= starts[:-1]).all()
                and starts[-1] == len(model) == len(weight) == len(backoff)
                and model.view(np.uint32).max(initial=0) < len(floor) == len(tokens)
            ):
                raise ValueError("its class models do not match their n-grams")
        return cls(index, entries, tokens)

    @cached_property
    def _rows(self) -> FullRows:
        return FullRows.of(self.entries)


@kernel
def _sum_rows(block: Singles, bounds: Offsets) -> Array:
    """Return the sum of the rows from each of `bounds` up to the next, in double precision."""
    sums = np.zeros((len(bounds) - 1, block.shape[1]))
    for row in range(len(sums)):
        for i in range(bounds[row], bounds[row + 1]):
            for m in range(block.shape[1]):
                sums[row, m] += block[uint64(i), m]
    return sums
