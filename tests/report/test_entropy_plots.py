from ngramlab import measure_entropy
from ngramlab.report.entropy_plots import plot_entropy


def test_texts_side_by_side_have_the_same_scales():
    figure = plot_entropy([measure_entropy([text], order=2) for text in ("ab" * 50, "the cat sat on the mat " * 9)])
    one, other = ({axes.get_label(): axes for axes in row.axes} for row in figure.subfigs[:2])
    assert one["map"].images[0].get_clim() == other["map"].images[0].get_clim()
    assert all(one[name].get_ylim() == other[name].get_ylim() for name in ("after", "share"))
    assert one["after"].get_ylim()[1] > max(bar.get_height() for bar in other["after"].patches) > 1
