"""A decision tree as a diagram, down to the depth that can be read."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ngramlab.estimators.trees.decision import Tree, TreeClassifier
from ngramlab.report.panels import GREY, group_colour, pale
from ngramlab.report.style import label

#: The most boxes side by side, and one below another.
_MOST_LEAVES, _MOST_LEVELS = 8, 5


def draw_tree(axes: Axes, tree: Tree, names: Sequence[str]) -> None:
    """Draw each node as a box. A row that passes a box's test goes left."""
    opened = _opened_nodes(tree)
    places = _places(tree, opened)
    font_size = 10 if len(opened) + 1 < _MOST_LEAVES else 9
    for node, (x, y) in places.items():
        if node in opened:
            for child, answer in ((tree.left_[node], "yes"), (tree.left_[node] + 1, "no")):
                child_x, child_y = places[child]
                axes.plot([x, child_x], [y, child_y], color=GREY, linewidth=1, zorder=1)
                if node == 0:
                    gap = {"facecolor": "white", "linewidth": 0, "pad": 1}
                    axes.text((x + child_x) / 2, (y + child_y) / 2, answer, ha="center", va="center", bbox=gap)
        box = {"boxstyle": "round,pad=0.3", "facecolor": _colour(tree, node), "edgecolor": GREY, "linewidth": 0.8}
        text = _text(tree, node, node in opened, names)
        axes.text(x, y, text, ha="center", va="center", fontsize=font_size, bbox=box)
    x, y = np.array(list(places.values())).T
    axes.set(xlim=(-0.6, x.max() + 0.6), ylim=(y.max() + 0.45, -0.45))
    leaves = int((tree.feature_ < 0).sum())
    is_whole = len(places) == len(tree.feature_)
    axes.set_title("The tree" if is_whole else f"The top of the tree, which has {leaves:,} leaves")
    axes.set_axis_off()


def _opened_nodes(tree: Tree) -> set[int]:
    """Return the nodes whose children are drawn: those with the most rows, for as long as there is room."""
    opened: set[int] = set()
    depths = {0: 0} if tree.feature_[0] >= 0 else {}  # Of the drawn nodes that could be opened next.
    while depths and len(opened) + 1 < _MOST_LEAVES:
        node = max(depths, key=lambda node: tree.sizes_[node])
        opened.add(node)
        below = depths.pop(node) + 1
        for child in (int(tree.left_[node]), int(tree.left_[node]) + 1):
            if tree.feature_[child] >= 0 and below + 1 < _MOST_LEVELS:
                depths[child] = below
    return opened


def _places(tree: Tree, opened: set[int]) -> dict[int, tuple[float, int]]:
    """Return each drawn node's (x, depth). The lowest stand side by side, and a parent midway above its children."""
    places: dict[int, tuple[float, int]] = {}

    def place(node: int, depth: int) -> float:
        if node in opened:
            left = int(tree.left_[node])
            x = (place(left, depth + 1) + place(left + 1, depth + 1)) / 2
        else:
            x = len(places.keys() - opened)  # The lowest boxes placed so far.
        places[node] = x, depth
        return x

    place(0, 0)
    return places


def _text(tree: Tree, node: int, is_opened: bool, names: Sequence[str]) -> str:
    """Return a box's text: an opened node's test or another's prediction, and its number of rows."""
    size = f"{tree.sizes_[node]:,} row" + ("s" if tree.sizes_[node] > 1 else "")
    if is_opened:
        name = label(names[tree.feature_[node]], 14)
        gap = " " if len(name) <= 8 else "\n"
        return f"{name}{gap}≤ {tree.threshold_[node]:.4g}\n{size}"
    if tree.feature_[node] >= 0:
        size += "\n…"
    if not isinstance(tree, TreeClassifier):
        return f"{tree.value_[node, 0]:.4g}\n{size}"
    best = tree.value_[node].argmax()
    return f"{label(tree.classes_[best], 10)}\n{tree.value_[node, best]:.0%} of\n{size}"


def _colour(tree: Tree, node: int) -> tuple[float, ...]:
    """Return the colour of the node's commonest class, the stronger the purer it is, or a shade for its value."""
    if isinstance(tree, TreeClassifier):
        colour, chance = group_colour(int(tree.value_[node].argmax())), 1 / len(tree.classes_)
        strength = (tree.value_[node].max() - chance) / (1 - chance)
    else:
        colour, strength = group_colour(0), (tree.value_[node, 0] - tree.value_.min()) / (np.ptp(tree.value_) or 1)
    return pale(colour, 0.45 * max(strength, 0))
