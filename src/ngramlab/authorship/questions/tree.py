"""Which documents are alike in style? A tree from the frequencies of the commonest words. It needs no labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Unpack

import numpy as np

from ngramlab.authorship.reading import read_collection
from ngramlab.authorship.settings import DEFAULT_DISTANCE, DISTANCES, TREE_WORDS
from ngramlab.authorship.trees.branches import Branch, consensus_tree, cut, leaves_below, newick, ward_tree
from ngramlab.authorship.trees.distances import distances, word_frequencies
from ngramlab.authorship.views import Views
from ngramlab.display import Displayed
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, check_choice, check_count, check_number
from ngramlab.estimators.metrics import adjusted_rand_index
from ngramlab.text.documents import Collection
from ngramlab.text.reading import Reading

MAX_DOCUMENTS = 5000
#: A consensus is of this many trees, whose numbers of words are evenly spaced, by default from this many up.
_CONSENSUS_TREES, _FEWEST_CONSENSUS_WORDS = 20, 100


@dataclass(frozen=True)
class Leaf:
    """One document. `nearest` is the source of the most similar other one, at that `distance`."""

    source: str
    label: str | None
    nearest: str
    distance: float
    cluster: int | None
    words: int


@dataclass(frozen=True)
class StyleTree(Displayed):
    """A tree of documents. The leaves and the tables are those of the largest of `word_counts`."""

    distance: str
    #: The numbers of words that were used: one, or one for each tree of a consensus.
    word_counts: list[int]
    culling: float
    leaves: list[Leaf]
    #: How far the clusters agree with the labels, from 0 for chance to 1. None unless there are both.
    adjusted_rand_index: float | None
    #: Short names for the documents, all different.
    names: list[str] = field(repr=False)
    branches: list[Branch] = field(repr=False)
    distances: Array = field(repr=False)
    #: The words, commonest first, and their shares of each document's words, a row a document.
    words: list[str] = field(repr=False)
    frequencies: Array = field(repr=False)

    @property
    def is_consensus(self) -> bool:
        return self.branches[-1].support is not None

    @property
    def order(self) -> list[int]:
        """The documents' numbers, in the order in which the tree is drawn."""
        return leaves_below(self.branches, len(self.leaves))[-1]

    def newick(self) -> str:
        """Return the tree in Newick's notation, which programs for phylogenies read."""
        return newick(self.branches, self.names)

    def as_columns(self) -> dict[str, Sequence[object] | Array]:
        """Return the leaves as a table."""
        return {name: [getattr(leaf, name) for leaf in self.leaves] for name in Leaf.__annotations__}

    def distance_table(self) -> dict[str, Sequence[object] | Array]:
        """Return a row and a column for each document."""
        return {"(document)": self.names} | dict(zip(self.names, self.distances.T, strict=True))

    def frequency_table(self) -> dict[str, Sequence[object] | Array]:
        """Return a row a word and a column a document, in percent of the document's words."""
        return {"(word)": self.words} | dict(zip(self.names, 100 * self.frequencies, strict=True))


def tree(
    inputs: Collection,
    *,
    labels: Iterable[object] | None = None,
    distance: str = DEFAULT_DISTANCE,
    words: int | tuple[int, int] = TREE_WORDS,
    culling: float = 0,
    consensus: bool = False,
    clusters: int | None = None,
    **reading: Unpack[Reading],
) -> StyleTree:
    """Join documents by the distances between their frequencies of the `words` commonest words.

    `culling` keeps only words that are in that percentage of the documents. With `consensus`, the tree has the
    branches that most trees agree on, over a range of `words`. `clusters` is by default the number of labels.
    """
    check_choice("distance", distance, list(DISTANCES))
    check_number("culling", culling, 0, 100)
    fewest, most = _word_range(words, consensus)
    documents = read_collection(inputs, labels, reading, labelled=False)
    count = len(documents)
    if not 3 <= count <= MAX_DOCUMENTS:
        raise InputError(f"A tree takes from 3 to {MAX_DOCUMENTS:,} documents, not {count:,}. Give a folder of texts.")
    is_labelled = None not in documents.labels and 1 < len(set(documents.labels)) < count
    if clusters is not None:
        check_count("clusters", clusters, 1, count)
    elif is_labelled:
        clusters = len(set(documents.labels))

    found = word_frequencies(Views.of(documents.texts).unmasked, most, culling)
    if found.sizes.min() == 0:
        raise InputError(f"{documents.sources[found.sizes.argmin()]} has no words. Leave it out.")
    if len(found.words) < 2:
        raise InputError(f"Fewer than two words are in {culling:g}% of the documents. Lower --culling, or add text.")
    table = distances(found.shares, distance)
    branches = ward_tree(table)
    cluster_of = cut(branches, count, clusters) if clusters else None
    word_counts = [len(found.words)]
    if consensus:
        spaced = np.linspace(min(fewest, len(found.words) // 2 + 1), len(found.words), _CONSENSUS_TREES)
        word_counts = np.unique(spaced.round().astype(int)).tolist()
        branches = consensus_tree([ward_tree(distances(found.shares[:, :n], distance)) for n in word_counts], count)

    nearest = (table + np.diag(np.full(count, np.inf))).argmin(axis=1)
    leaves = [
        Leaf(
            source=documents.sources[d],
            label=documents.labels[d],
            nearest=documents.sources[nearest[d]],
            distance=float(table[d, nearest[d]]),
            cluster=cluster_of[d] if cluster_of else None,
            words=int(found.sizes[d]),
        )
        for d in range(count)
    ]
    return StyleTree(
        distance=distance,
        word_counts=word_counts,
        culling=culling,
        leaves=leaves,
        adjusted_rand_index=adjusted_rand_index(documents.labels, cluster_of) if is_labelled and cluster_of else None,
        names=_short_names(documents.sources, documents.labels),
        branches=branches,
        distances=table,
        words=found.words,
        frequencies=found.shares,
    )


def _word_range(words: int | tuple[int, int], consensus: bool) -> tuple[int, int]:
    """Return the fewest and the most words to use, after checking them. Only a consensus uses the fewest."""
    if not isinstance(words, tuple):
        return _FEWEST_CONSENSUS_WORDS, check_count("words", words, 2)
    if not consensus:
        raise UsageError("A range of words is for a consensus tree. Give --consensus too, or one number.")
    return check_count("The fewest words", words[0], 2), check_count("The most words", words[1], words[0])


def _short_names(sources: list[str], labels: list[str | None]) -> list[str]:
    """Return each file's name without folder or suffix, with its label in front unless it starts with that already.

    A name that repeats gets a number.
    """
    names, uses = [], Counter[str]()
    for source, label in zip(sources, labels, strict=True):
        path = PurePath(source)
        name = path.name if ":" in path.suffix else path.stem  # A row keeps its number.
        if label and not name.casefold().startswith(label.casefold()):
            name = f"{label}_{name}"
        uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return names
