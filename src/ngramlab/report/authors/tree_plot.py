"""The picture of a tree of documents: a dendrogram, or a consensus with the support of its branches."""

from pathlib import Path

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ngramlab.authorship.questions.tree import StyleTree
from ngramlab.authorship.trees.branches import leaves_below
from ngramlab.report.authors.findings import tree_settings
from ngramlab.report.style import COLOURS, label, picture

_INCHES_A_LEAF = 0.17
#: Beyond this many documents, the leaves are too close to be named.
_MOST_NAMED = 400
_MIXED = "#777777"
#: The palette without its grey, and with its pale colours last, since these are colours of text.
_INKS = [COLOURS[k] for k in (0, 1, 2, 3, 6, 4, 5)]


def plot_tree(tree: StyleTree, path: Path | str | None = None) -> Figure:
    """Draw the tree with its root on the left. Names, and branches with only one label below them, share a colour."""
    count = len(tree.leaves)
    leaves = leaves_below(tree.branches, count)
    order = leaves[-1]
    groups = [leaf.label or leaf.cluster for leaf in tree.leaves]
    # A few groups keep their colours from one tree to the next. With more, they go round so that neighbours differ.
    colouring_order = groups if len(set(groups)) <= len(_INKS) else [groups[leaf] for leaf in order]
    ink = {group: _INKS[k % len(_INKS)] for k, group in enumerate(dict.fromkeys(colouring_order))}
    colours = [ink[groups[own[0]]] if len({groups[leaf] for leaf in own}) == 1 else _MIXED for own in leaves]

    x, y = [0.0] * count, [0.0] * count
    for place, leaf in enumerate(order):
        y[leaf] = place
    lines, line_colours = [], []
    for children, height, _ in tree.branches:
        ends = [y[child] for child in children]
        lines += [[(height, min(ends)), (height, max(ends))], *([(height, y[c]), (x[c], y[c])] for c in children)]
        line_colours += [colours[len(x)], *(colours[child] for child in children)]
        x.append(height)
        y.append((min(ends) + max(ends)) / 2)

    with picture(path, 8, 1.3 + _INCHES_A_LEAF * max(min(count, _MOST_NAMED), 12)) as figure:
        axis = figure.subplots()
        axis.add_collection(LineCollection(lines, colors=line_colours, linewidths=1.1, capstyle="projecting"))
        axis.set(xlim=(1.03 * x[-1] or 1, 0), ylim=(count - 0.3, -0.7), yticks=[])
        axis.spines["left"].set_visible(False)
        axis.set_title(tree_settings(tree))
        for leaf in order if count <= _MOST_NAMED else ():
            name = label(tree.names[leaf], 48)
            axis.annotate(
                name, (0, y[leaf]), (3, 0), textcoords="offset points", va="center", color=colours[leaf], size=8.5
            )
        if tree.is_consensus:
            axis.spines["bottom"].set_visible(False)
            axis.set(xticks=[], xlabel="numbers: the percentage of the trees that have the branch")
            for node, branch in enumerate(tree.branches[:-1], count):
                support = f"{100 * (branch.support or 0):.0f}"
                axis.annotate(support, (x[node], y[node]), (-2, 1.5), textcoords="offset points", ha="right", size=6.5)
        else:
            axis.set_xlabel("height of the join, by Ward's method")
    return figure
