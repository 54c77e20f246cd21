import warnings

import pytest
from matplotlib.figure import Figure

from ngramlab import LanguageModel, NgramError
from ngramlab.report.style import label, picture


def draw(path, title="a title"):
    with picture(path, 2, 1) as figure:
        figure.suptitle(label(title))
    return figure


@pytest.mark.parametrize("name", ["a.png", "a.SVG", "a.pdf"])
def test_a_picture_replaces_an_earlier_one_and_leaves_nothing_beside_it(tmp_path, name):
    draw(tmp_path / name)
    first = (tmp_path / name).read_bytes()
    draw(str(tmp_path / name), "another")
    assert (tmp_path / name).read_bytes() != first and [path.name for path in tmp_path.iterdir()] == [name]


def test_a_picture_never_replaces_a_model_or_a_text(tmp_path):
    LanguageModel.train(["a b c"], tmp_path / "model.png")
    for name in ("text.svg", "table.csv"):
        (tmp_path / name).write_text("my words")
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(NgramError, match=path.name):
            draw(path)
        assert path.read_bytes() == before


def test_a_failed_save_keeps_the_earlier_picture(tmp_path, monkeypatch):
    def fill_the_disk(figure, file, **settings):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    draw(path := tmp_path / "a.png")
    before = path.read_bytes()
    monkeypatch.setattr(Figure, "savefig", fill_the_disk)
    with pytest.raises(NgramError, match="No space"):
        draw(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(NgramError, match="absent is no writable folder"):
        draw(tmp_path / "absent" / "a.png")


def test_a_figure_shows_in_a_notebook_whatever_its_labels():
    with warnings.catch_warnings(action="error"):
        assert draw(None, "$a_^$ \x1b[31m 漢字")._repr_png_().startswith(b"\x89PNG")
