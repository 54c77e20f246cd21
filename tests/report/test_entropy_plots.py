import string

import numpy as np

from ngramlab import measure_entropy
from ngramlab.report.entropy_plots import plot_entropy


def test_texts_side_by_side_have_the_same_scales():
    figure = plot_entropy([measure_entropy([text], order=2) for text in ("ab" * 50, "the cat sat on the mat " * 9)])
    one, other = ({axes.get_label(): axes for axes in row.axes} for row in figure.subfigs[:2])
    assert one["joint"].images[0].get_clim() == other["joint"].images[0].get_clim()
    assert all(one[name].get_ylim() == other[name].get_ylim() for name in ("after", "share"))
    assert one["after"].get_ylim()[1] > max(bar.get_height() for bar in other["after"].patches) > 1


def test_u_after_q_is_the_brightest_cell_even_where_q_is_rare():
    letters = np.random.default_rng(0).choice(list(string.ascii_letters.replace("q", "")), (8, 500))
    figure = plot_entropy(measure_entropy(["qu".join(map("".join, letters))], order=1))
    axes = next(axes for axes in figure.axes if axes.get_label() == "conditional")
    cells, names = axes.images[0].get_array(), [name.get_text() for name in axes.get_xticklabels()]
    first, second = np.unravel_index(cells.argmax(), cells.shape)
    assert (names[first], names[second], cells.max()) == ("q", "u", 1)
