"""How the points of a map are grouped and coloured, the same in a picture and on a page."""

from collections import Counter
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ngramlab.documents.clustering import Clustering
    from ngramlab.documents.mapping import DocumentMap

#: Seven colours in seven shapes tell this many groups apart. With more, the smallest groups are shown as one.
MOST_GROUPS = 49
#: A map of up to this many documents names its points.
NAMED_POINTS = 100


class Groups(NamedTuple):
    names: list[str]
    #: Each document's index among the names.
    codes: NDArray[np.int64]


def groups_of(chart: "DocumentMap", clustering: "Clustering | None") -> Groups:
    """Group documents by cluster, or else by label."""
    if clustering:
        names = [f"{c.cluster}: {', '.join(c.words[:3])}" for c in clustering.clusters]
        members = [names[number - 1] for number in clustering.assignments.tolist()]
    else:
        missing = "(no label)" if any(chart.documents.labels) else "documents"
        members = [label or missing for label in chart.documents.labels]
        names = sorted({*members})
    if len(names) > MOST_GROUPS:
        largest = {name for name, _ in Counter(members).most_common(MOST_GROUPS - 1)}
        names = [name for name in names if name in largest] + [f"({len(names) - len(largest):,} others)"]
    code_of = {name: code for code, name in enumerate(names)}
    return Groups(names, np.array([code_of.get(name, len(names) - 1) for name in members]))


def plane(chart: "DocumentMap") -> NDArray[np.float64]:
    """Return the first two coordinates. A map of one axis lies along a line."""
    return np.column_stack((chart.coordinates, np.zeros(len(chart.coordinates))))[:, :2]


def axis_titles(chart: "DocumentMap", words: int = 3) -> list[str]:
    """Return a title for each of two axes, with the words at its ends."""
    titles = ["", ""]
    for k, axis in enumerate(chart.axes[:2]):
        low, high = (", ".join(word[:20] for word in end[:words]) for end in (axis.negative_words, axis.positive_words))
        titles[k] = f"{low}  ←  axis {axis.axis} ({axis.variance:.1%})  →  {high}"
    return titles


def title(chart: "DocumentMap") -> str:
    return f"{len(chart.documents):,} documents" + (" by style" if chart.by == "style" else "")


def point_names(chart: "DocumentMap") -> list[str]:
    """Return a short name for each document, or no names for a map of more than `NAMED_POINTS`.

    A name is that of the file, with its folder's too if any two names would be alike.
    """
    if len(chart.documents) > NAMED_POINTS:
        return []
    paths = list(map(PurePath, chart.documents.sources))
    names = [_short_name(path) for path in paths]
    if len(set(names)) < len(names):
        return [f"{path.parent.name}/{name}" for path, name in zip(paths, names, strict=True)]
    return names


def _short_name(path: PurePath) -> str:
    """Return "letter" for letter.txt, and "row 7" for table.csv:7."""
    _, colon, row = path.name.rpartition(":")
    return f"row {row}" if colon and row.isdecimal() else path.stem
