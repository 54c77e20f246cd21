"""Word classes, class n-grams and skip n-grams, all derived from a model's stored counts."""

import numpy as np
from scipy.sparse import csr_array

from ngramlab.lm.count.branches import Counts, adjusted, grams
from ngramlab.lm.count.building import write_counts
from ngramlab.lm.count.counting import Counter
from ngramlab.lm.trie.smoothing import DEFAULT
from ngramlab.lm.trie.stored import KIND, Header, StoredModel
from ngramlab.lm.tune.classes import exchange
from ngramlab.lm.tune.patterns import SKIP, WORD, Pattern
from ngramlab.runtime.memory import Budget
from ngramlab.runtime.threads import thread_map
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import SPECIAL, START, Vocabulary

#: For each class map: the number of classes as a power of the vocabulary's size, its cap, and what is clustered.
#: Maps that are made from different evidence err in different ways, and so gain more from mixing.
_MAPS = ((0.425, 100, "damped"), (0.5, 200, "types"), (0.62, 500, "wide"), (0.675, 1000, "continuation"))
_COARSE, _FINE, _FINER, _FINEST = range(1, 5)
_DAMPING = 0.6
#: Class n-grams of this order and above are dropped if they occur once. They are many, and gain nothing.
_PRUNED_FROM = 4


def class_maps(stored: StoredModel) -> Ids:
    """Return each id's class, a row a map, beginning with the map in which every token is its own class."""
    size = stored.sizes[1]
    pairs = np.repeat(np.arange(size), np.diff(stored.children(1, 0, size))), stored.tokens(2, 0, stored.sizes[2])
    count = stored.read("count", 2)
    continuation = adjusted(count, stored.read("continuation", 2) if stored.order > 2 else None)

    def cluster(recipe: tuple[float, int, str]) -> Ids:
        power, most, evidence = recipe
        weights = {"types": np.minimum(count, 1), "continuation": continuation}.get(evidence, count)
        bigrams = csr_array((weights, pairs), (size, size))
        if evidence == "wide" and stored.order > 2:  # Tokens two places apart count as neighbours too.
            for branch in stored.branches(3):
                rows = grams(branch, 3)
                bigrams += csr_array((branch[2].count, (rows[:, 0], rows[:, 2])), (size, size))
        if evidence in ("damped", "wide"):
            bigrams = bigrams.power(_DAMPING, float).rint()
        return exchange(bigrams, max(min(round((size - len(SPECIAL)) ** power), most), 1))

    slowest_first = list(thread_map(cluster, reversed(_MAPS)))
    return np.stack([np.arange(size, dtype=np.int32), *reversed(slowest_first)])


def emission_counts(stored: StoredModel) -> Counts:
    """Return the counts by which a class is divided among its members.

    For words it is how many distinct words came before. Nearly any character follows any other, so theirs are raw.
    """
    count = stored.read("count", 1)
    count = adjusted(count, stored.read("continuation", 1)) if stored.header.tokenizer.unit == "word" else count
    count[START] = 0
    return count


def candidates(stored: StoredModel) -> list[Pattern]:
    """Return the patterns worth trying on a model, the most promising first."""
    order = int(np.count_nonzero(stored.sizes[1:]))  # Very short sentences leave the top orders empty.
    lengths = {_COARSE: order, _FINER: order - 1, _FINEST: order - 2, _FINE: order - 1}
    chains = [(classes,) * max(length, min(order, 3)) for classes, length in lengths.items()]
    w, _ = WORD, SKIP
    others = [(w, _, w), (w, _, w, w), (w, w, _, w), (_COARSE, w, w), (_COARSE, _COARSE, w), (w, _FINE)]
    return [Pattern(places) for places in dict.fromkeys(chains + others) if len(places) <= order]


def derive(stored: StoredModel, pattern: Pattern, maps: Ids, budget: Budget) -> StoredModel:
    """Count a pattern's n-grams into a model in memory.

    A chain adds up the words' counts. Any other pattern stands in for n-grams that were not seen, so, as in
    Kneser-Ney's lower orders, it counts each distinct word n-gram once.
    """
    n, seen = len(pattern.places), pattern.seen
    counter = Counter(len(seen), budget)
    for branch in stored.branches(n):
        if pattern.is_chain:
            counter.add_branch(branch, maps[pattern.places[0]])
        else:
            words = grams(branch, n)
            rows = np.column_stack([maps[k].take(words[:, n - 1 - distance]) for distance, k in seen])
            counter.add_grams(rows, np.ones(len(rows), np.int64), continuations=False)
    size = max(int(maps[k].max()) for _, k in seen) + 1
    names = stored.vocabulary if size == stored.sizes[1] else Vocabulary(map(str, range(len(SPECIAL), size)))
    thresholds = [int(pattern.is_chain and k >= _PRUNED_FROM) for k in range(1, len(seen) + 1)]

    def fill(writer: Writer) -> None:
        header, branches = Header(stored.header.tokenizer, len(seen), DEFAULT), counter.branches(maps[WORD, :size])
        write_counts(writer, header, names, branches, thresholds, prefix="part.")

    return StoredModel(Destination(None).write(KIND, fill), "part.")
