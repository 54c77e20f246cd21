"""Word classes, class n-grams and skip n-grams, all derived from a model's stored counts."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ngramlab.lm.count.building import write_counts
from ngramlab.lm.count.counting import Counter
from ngramlab.lm.count.probabilities import unnamed
from ngramlab.lm.trie.branches import Counts, adjusted, grams
from ngramlab.lm.trie.smoothing import DEFAULT
from ngramlab.lm.trie.stored import KIND, Header, StoredModel
from ngramlab.lm.tune.classes import exchange
from ngramlab.lm.tune.patterns import SKIP, WORD, Pattern
from ngramlab.runtime.memory import BASELINE_BYTES, Budget
from ngramlab.runtime.threads import thread_map
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import SPECIAL, START, Vocabulary


class _Evidence(Enum):
    """What a clustering weighs each pair of neighbours by."""

    DAMPED_COUNT = auto()
    ONE = auto()
    #: As `DAMPED_COUNT`, but tokens two places apart are neighbours too.
    WIDE = auto()
    CONTINUATION = auto()


class _Recipe(NamedTuple):
    #: The number of classes is the vocabulary's size to this power, up to a limit.
    power: float
    most_classes: int
    evidence: _Evidence


#: One for each class map. Maps made from different evidence err in different ways, and so gain more from mixing.
_RECIPES = (
    _Recipe(0.425, 100, _Evidence.DAMPED_COUNT),
    _Recipe(0.5, 200, _Evidence.ONE),
    _Recipe(0.62, 500, _Evidence.WIDE),
    _Recipe(0.675, 1000, _Evidence.CONTINUATION),
)
#: The numbers of the class maps that the recipes give. Map 0 is `WORD`.
_COARSE, _FINE, _FINER, _FINEST = range(1, 5)
#: A damped count is the count to this power.
_DAMPING = 0.6
_CLUSTERING_BYTES_A_PAIR = 50
#: Class n-grams of this order and above are dropped if they occur once. They are many, and gain nothing.
_PRUNED_FROM = 4


def class_maps(stored: StoredModel, budget: Budget) -> Ids:
    """Return each id's class, a row a map, beginning with the map in which every token is its own class."""
    size = stored.sizes[1]

    def cluster(recipe: _Recipe) -> Ids:
        classes = min(round((size - len(SPECIAL)) ** recipe.power), recipe.most_classes)
        return exchange(_neighbours(stored, recipe.evidence), max(classes, 1))

    has_room_for_all = len(_RECIPES) * clustering_bytes(stored) < budget.memory - BASELINE_BYTES
    slowest_first = list((thread_map if has_room_for_all else map)(cluster, reversed(_RECIPES)))
    return np.stack([np.arange(size, dtype=np.int32), *reversed(slowest_first)])


def clustering_bytes(stored: StoredModel) -> int:
    """Return the most memory that one clustering takes."""
    return _CLUSTERING_BYTES_A_PAIR * min(sum(stored.sizes[2:4]), stored.sizes[1] ** 2)


def _neighbours(stored: StoredModel, evidence: _Evidence) -> csr_array:
    """Return a matrix with the weight of each pair of neighbours."""
    size = stored.sizes[1]
    weights = stored.read("count", 2)
    if evidence is _Evidence.ONE:
        weights = np.minimum(weights, 1)
    if evidence is _Evidence.CONTINUATION and stored.order > 2:
        weights = adjusted(weights, stored.read("continuation", 2))
    pairs = csr_array((weights, stored.tokens(2, 0, stored.sizes[2]), stored.children(1, 0, size)), (size, size))
    if evidence is _Evidence.WIDE and stored.order > 2:
        for branch in stored.branches(3):
            rows = grams(branch, 3)
            pairs += csr_array((branch[2].count, (rows[:, 0], rows[:, 2])), (size, size))
    if evidence in (_Evidence.DAMPED_COUNT, _Evidence.WIDE):
        pairs.data = np.rint(pairs.data**_DAMPING).astype(np.int64)
    return pairs


def emission_counts(stored: StoredModel) -> Counts:
    """Return the counts by which a class is divided among its members.

    Words use Kneser-Ney's adjusted counts. Characters use raw counts, since nearly any follows any other.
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
    skips = [(WORD, SKIP, WORD), (WORD, SKIP, WORD, WORD), (WORD, WORD, SKIP, WORD)]
    part_classes = [(_COARSE, WORD, WORD), (_COARSE, _COARSE, WORD), (WORD, _FINE)]
    return [Pattern(places) for places in dict.fromkeys(chains + skips + part_classes) if len(places) <= order]


def derive(stored: StoredModel, pattern: Pattern, maps: Ids, budget: Budget) -> StoredModel:
    """Count a pattern's n-grams into a temporary model.

    A pattern that `is_chain` adds up the words' counts. Any other stands in for n-grams that were not seen, so, as in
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
        header = Header(Tokenizer(), len(seen), DEFAULT)  # A part reads no text.
        write_counts(writer, header, names, counter.branches(maps[WORD, :size]), thresholds, prefix="part.")

    return StoredModel(unnamed(sum(stored.sizes[: n + 1]), budget).write(KIND, fill), "part.")
