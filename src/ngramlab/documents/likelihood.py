"""One language model a class and a pooled one, over a shared vocabulary, all scored in one pass.

The classes share one trie. Each n-gram lists the classes that have seen it, with its weight and back-off in each, as
`smoothing` defines them. So a token is looked up once, however many classes there are:

    p_c(w | h) = weight_c(hw) + backoff_c(h) p_c(w | h less its first token)
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.compiled import kernel
from ngramlab.documents.encoded import Encoded, Offsets, translation
from ngramlab.documents.index import GramIndex
from ngramlab.errors import UsageError
from ngramlab.estimators.checks import check_count, check_number
from ngramlab.lm.branches import Counts, adjusted
from ngramlab.lm.counting import MAX_ORDER
from ngramlab.lm.lookup import FIRST_UNIGRAM, Nodes
from ngramlab.lm.smoothing import DEFAULT, Smoother, apply_rule
from ngramlab.lm.stored import Header
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.spans import Ids
from ngramlab.text.tokenizer import Tokenizer
from ngramlab.text.vocabulary import START, UNKNOWN
from ngramlab.threads import thread_map

Singles = NDArray[np.float32]

#: Probabilities are worked out in blocks of about this many.
_CELLS = 1 << 19
_TALLIED = 10


class Entries(NamedTuple):
    """Node x has the entries from `starts[x]` up to `starts[x + 1]`. `floor` is each model's p of an unseen token."""

    starts: Offsets
    model: Ids
    weight: Singles
    backoff: Singles
    floor: Singles


class ClassModels:
    """Models 0 to `classes - 1` are the classes', and the last is that of all the training text together.

    Every model gives each token of the training text, and the unknown token, some probability, so they can be compared.
    `tokens[m]` is the size of model m's text. Texts to score must be tokenised as the training texts were.
    """

    def __init__(self, index: GramIndex, entries: Entries, tokens: Counts) -> None:
        self.index, self.entries, self.tokens = index, entries, tokens
        self.order, self.classes, self.vocabulary = index.order, len(tokens) - 1, index.vocabulary

    @classmethod
    def fit(
        cls, encoded: Encoded, codes: Any, classes: int | None = None, *, order: int = 2, smoothing: str = DEFAULT
    ) -> "ClassModels":
        """Learn from documents, of which number i has the class `codes[i]`, from 0. A class with no text is uniform."""
        smoother, codes = Smoother.parse(smoothing), np.asarray(codes)
        if not smoother.interpolates or smoother.name in ("add-k", "mle"):
            raise UsageError(f"Class models cannot use {smoother.name}. Choose a Kneser-Ney, absolute or witten-bell.")
        classes = int(codes.max()) + 1 if classes is None else classes
        index, counts = GramIndex.count(encoded, check_count("order", order, 1, MAX_ORDER))
        index, kept = index.pruned(counts > 0)
        own = translation(encoded.vocabulary, index.vocabulary)
        suffix = np.zeros(FIRST_UNIGRAM + len(index), np.int64)
        parent = index.parent

        def count_class(code: int) -> tuple[Nodes, Counts]:
            members = encoded.take(np.flatnonzero(codes == code))
            nodes = index.nodes(own.take(members.ids))
            suffix[nodes[1:]] = nodes[:-1]
            nodes, counts = np.unique(nodes[nodes > 0].astype(np.int32), return_counts=True)
            return nodes - FIRST_UNIGRAM, counts

        counted = list(thread_map(count_class, range(classes)))
        counted.append((np.flatnonzero(counts[kept]), counts[kept][counts[kept] > 0]))
        suffix = suffix[FIRST_UNIGRAM:] - FIRST_UNIGRAM
        smoothed = thread_map(lambda found: _smooth(index, parent, suffix, *found, smoother), counted)
        weights, backoffs, floors, tokens = zip(*smoothed, strict=True)
        nodes = np.concatenate([grams for grams, _ in counted]).astype(np.int64) + FIRST_UNIGRAM
        model = np.repeat(np.arange(classes + 1, dtype=np.int32), [len(grams) for grams, _ in counted])
        by_node = np.sort(nodes << 32 | np.arange(len(nodes))) & 0xFFFFFFFF
        starts = np.concatenate(([0], np.cumsum(np.bincount(nodes, minlength=FIRST_UNIGRAM + len(index)))))
        weight, backoff = np.concatenate(weights)[by_node], np.concatenate(backoffs)[by_node]
        return cls(index, Entries(starts, model[by_node], weight, backoff, np.array(floors, "f4")), np.array(tokens))

    def log_probs(self, encoded: Encoded, pooled_share: float = 0.0) -> Singles:
        """Return ln p for each id (a row) under each model (a column). A `START` gets 0.

        With `pooled_share` s, each class's probability is (1 - s) times its own plus s times the pooled one.
        """
        blocks = self._blocks(encoded, pooled_share, lambda block, start: block)
        return np.concatenate([np.empty((0, self.classes + 1), np.float32), *blocks])

    def log_likelihoods(self, encoded: Encoded, pooled_share: float = 0.0, known_only: bool = False) -> NDArray[Any]:
        """Return the sums of `log_probs` for each document, in bounded memory. `known_only` skips unknown tokens."""
        totals = np.zeros((len(encoded), self.classes + 1))
        unknown = translation(encoded.vocabulary, self.vocabulary) < 0

        def sums(block: Singles, start: int) -> tuple[int, Any]:
            if known_only:
                block[unknown[encoded.ids[start : start + len(block)]]] = 0
            first, last = np.searchsorted(encoded.offsets, [start, start + len(block) - 1], "right") - 1
            bounds = (encoded.offsets[first : last + 2] - start).clip(0, len(block))
            return first, _sum_rows(block, bounds)

        for first, part in self._blocks(encoded, pooled_share, sums):
            totals[first : first + len(part)] += part
        return totals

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
            starts, model, weight, backoff, floor = e = Entries(*(store.read(prefix + n, dtype=t) for n, t in types))
            if not (
                len(starts) == FIRST_UNIGRAM + len(index) + 1
                and starts[0] == 0
                and (starts[1:] >= starts[:-1]).all()
                and starts[-1] == len(model) == len(weight) == len(backoff)
                and model.view(np.uint32).max(initial=0) < len(floor) == len(tokens)
            ):
                raise ValueError("its class models do not match their n-grams")
        return cls(index, e, tokens)

    def _blocks(self, encoded: Encoded, pooled_share: float, finish: Any) -> Iterator[Any]:
        """Yield `finish(log probabilities, first position)` for consecutive blocks of the stream."""
        share: Any = np.float32(check_number("pooled_share", pooled_share, 0, 1))
        own, step = translation(encoded.vocabulary, self.vocabulary, UNKNOWN), max(_CELLS // (self.classes + 1), 256)

        def score(start: int) -> Any:
            low, stop = max(start - self.order + 1, 0), min(start + step, len(encoded.ids))
            ids = own.take(encoded.ids[low:stop])
            # No context reaches back over the start of a document.
            begins = np.zeros(stop - low, bool)
            begins[encoded.offsets[slice(*np.searchsorted(encoded.offsets, [low, stop]))] - low] = True
            p = np.empty((stop - low, self.classes + 1), np.float32)
            _probabilities(*self.entries, self.index.nodes(ids), ids, begins, share, p)
            return finish(np.log(p, out=p)[start - low :], start)

        return thread_map(score, range(0, len(encoded.ids), step))


def _smooth(
    index: GramIndex, parent: Ids, suffix: Nodes, grams: Any, count: Counts, smoother: Smoother
) -> tuple[Singles, Singles, float, int]:
    """Return the weights and back-offs of one model's sorted n-grams, its p of an unseen token, and its size."""
    bounds = np.searchsorted(grams, index.starts)
    count = count * (grams != START)
    lefts = np.bincount(np.searchsorted(grams, np.sort(suffix[grams[bounds[1] :]])), minlength=len(grams) + 1)[:-1]
    sources = {"count": count, "adjusted": adjusted(count, lefts) * (grams != START)}
    raw, kneser_ney = (
        [np.bincount(a[low:high].clip(max=_TALLIED - 1), minlength=_TALLIED).tolist() for low, high in pairwise(bounds)]
        for a in sources.values()
    )
    header = Header(Tokenizer(), index.order, str(smoother), counts_of_counts=raw, adjusted_counts_of_counts=kneser_ney)
    weight, backoff, root = np.zeros(len(grams), "f4"), np.ones(len(grams), "f4"), np.ones(1, "f4")
    for n, (low, high) in enumerate(pairwise(bounds), 1):
        rule, contexts = smoother.rule(header, n, index.order, len(index.vocabulary)), slice(bounds[n - 2], low)
        children = np.array([0, high])
        if n > 1:
            children = np.append(np.searchsorted(parent[grams[low:high]], grams[contexts]), high - low)
            children[0] = 0
        left = backoff[contexts] if n > 1 else root
        apply_rule(rule, children, sources[rule.source][low:high], count[:0], weight[low:high], left, False)
    return weight, backoff, float(root[0]) / (len(index.vocabulary) - 1), int(count[: bounds[1]].sum())


@kernel
def _probabilities(
    starts: Offsets,
    model: Ids,
    weight: Singles,
    backoff: Singles,
    floor: Singles,
    nodes: Nodes,
    ids: Ids,
    begins: Any,
    share: float,
    out: Any,
) -> None:
    models, reach = len(floor), 0
    for i in range(len(ids)):
        p, reach = out[i], 1 if begins[i] else min(reach + 1, len(nodes))
        for m in range(models):
            p[m] = floor[m]
        for k in range(reach):
            if k:
                context = nodes[uint64(k - 1), i]
                for e in range(starts[uint64(context)], starts[uint64(context + 1)]):
                    p[uint64(model[uint64(e)])] *= backoff[uint64(e)]
            node = nodes[k, uint64(i + 1)]
            for e in range(starts[uint64(node)], starts[uint64(node + 1)]):
                p[uint64(model[uint64(e)])] += weight[uint64(e)]
        pooled = p[models - 1]
        for m in range(models):
            p[m] = np.float32(1) if ids[i] == START else max(p[m] + share * (pooled - p[m]), np.float32(1e-37))


@kernel
def _sum_rows(block: Singles, bounds: Offsets) -> Any:
    sums = np.zeros((len(bounds) - 1, block.shape[1]))
    for row in range(len(sums)):
        for i in range(bounds[row], bounds[row + 1]):
            for m in range(block.shape[1]):
                sums[row, m] += block[uint64(i), m]
    return sums
