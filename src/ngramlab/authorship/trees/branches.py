"""Trees as lists of branches: by Ward's method, as the consensus of several such trees, and in Newick's notation.

Of n documents, node d is document d, and node n + k is branch k. A branch comes after its children; the root is last.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ngramlab.estimators.checks import Array


class Branch(NamedTuple):
    """In a consensus, `support` is the share of the trees that have the branch, and `height` only counts levels."""

    children: tuple[int, ...]
    height: float
    support: float | None = None


def ward_tree(distances: Array) -> list[Branch]:
    """Join documents by Ward's method (R's "ward.D2"), given the square table of their distances."""
    from scipy.cluster.hierarchy import linkage

    joins = linkage(distances[np.triu_indices(len(distances), 1)], "ward")
    return [Branch((int(left), int(right)), height) for left, right, height, _ in joins.tolist()]


def consensus_tree(trees: Sequence[list[Branch]], documents: int) -> list[Branch]:
    """Return the tree of the groups that more than half of the trees have. No two such groups can conflict."""
    votes = Counter(frozenset(group) for tree in trees for group in leaves_below(tree, documents)[documents:])
    majority = [group for group, count in votes.items() if 2 * count > len(trees)]
    top = list(range(documents))  # The highest node so far above each document.
    heights, branches = [0.0] * documents, []
    for group in sorted(majority, key=lambda group: (len(group), min(group))):
        children = tuple(dict.fromkeys(top[document] for document in sorted(group)))
        for document in group:
            top[document] = len(heights)
        heights.append(1 + max(heights[child] for child in children))
        branches.append(Branch(children, heights[-1], votes[group] / len(trees)))
    return branches


def leaves_below(branches: Sequence[Branch], documents: int) -> list[list[int]]:
    """Return the documents below each node, in the order in which they are drawn."""
    leaves = [[document] for document in range(documents)]
    for branch in branches:
        leaves.append([document for child in branch.children for document in leaves[child]])
    return leaves


def cut(branches: Sequence[Branch], documents: int, clusters: int) -> list[int]:
    """Undo the last joins of a tree by Ward's method. Return each document's cluster, numbered from 1 as drawn."""
    leaves = leaves_below(branches, documents)
    top = np.arange(documents)
    for node in range(documents, 2 * documents - clusters):
        top[leaves[node]] = node
    numbers = {node: number for number, node in enumerate(dict.fromkeys(top[leaves[-1]].tolist()), 1)}
    return [numbers[node] for node in top.tolist()]


def newick(branches: Sequence[Branch], names: Sequence[str]) -> str:
    """Write a tree with the lengths of its branches or, for a consensus, with their support in percent."""
    written, heights = [_quoted(name) for name in names], [0.0] * len(names)
    for children, height, support in branches:
        if support is None:
            written.append("(" + ",".join(f"{written[c]}:{height - heights[c]:.6g}" for c in children) + ")")
        else:
            written.append("(" + ",".join(written[c] for c in children) + f"){100 * support:.0f}")
        heights.append(height)
    return written[-1] + ";"


def _quoted(name: str) -> str:
    """Quote any name that Newick would change or misread. Outside quotes, an underscore means a space."""
    if re.fullmatch(r"[A-Za-z0-9.-]+", name):
        return name
    return "'" + " ".join(name.split()).replace("'", "''") + "'"
