import os
import subprocess
import sys
import warnings

import matplotlib
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure
from PIL import Image

from ngramlab import LanguageModel, NgramError
from ngramlab.report.page import write_page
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


@pytest.mark.parametrize("name", ["logo.png", "logo.svg", "logo.pdf"])
def test_a_picture_that_another_program_drew_is_kept(tmp_path, name):
    Figure((1, 1)).savefig(path := tmp_path / name)
    before = path.read_bytes()
    with pytest.raises(NgramError, match="not a picture that ngram drew"):
        draw(path)
    assert path.read_bytes() == before


def test_a_paper_that_includes_our_figure_is_kept(tmp_path):
    draw(tmp_path / "figure.pdf")
    (tmp_path / "paper.pdf").write_bytes(b"%PDF-1.5\n" + b" " * 1000 + (tmp_path / "figure.pdf").read_bytes())
    with pytest.raises(NgramError, match=r"paper\.pdf"):
        draw(tmp_path / "paper.pdf")


def test_a_page_replaces_only_a_page_of_ours(tmp_path):
    for title in ("first", "second"):
        write_page(tmp_path / "ours.html", title)
    assert "<h1>second" in (tmp_path / "ours.html").read_text()
    (tmp_path / "index.html").write_text("<html>mine")
    with pytest.raises(NgramError, match="not a page that ngram wrote"):
        write_page(tmp_path / "index.html", "title")


def test_a_png_has_300_dots_an_inch(tmp_path):
    draw(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as image:
        assert image.size == (600, 300) and round(image.info["dpi"][0]) == 300


def test_the_users_settings_change_nothing(tmp_path):
    draw(tmp_path / "plain.png", "50% & $5")
    with matplotlib.rc_context({"text.usetex": True, "text.parse_math": False, "font.family": "No Such Font"}):
        draw(tmp_path / "set.png", "50% & $5")
        assert matplotlib.rcParams["text.usetex"]
    assert (tmp_path / "set.png").read_bytes() == (tmp_path / "plain.png").read_bytes()


def test_an_inherited_backend_that_is_not_installed_does_no_harm(tmp_path):
    code = "from ngramlab.report.style import picture\nwith picture('a.png', 1, 1): pass"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"MPLBACKEND": "absent"}, check=True)
    assert (tmp_path / "a.png").exists()


def font_of_one_black_square(path, character):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, 900), (900, 900), (900, 0)):
        pen.lineTo(corner)
    pen.closePath()
    font = FontBuilder(1000, isTTF=True)
    font.setupGlyphOrder([".notdef", "square"])
    font.setupCharacterMap({ord(character): "square"})
    font.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    font.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    font.setupHorizontalHeader(ascent=900, descent=-100)
    font.setupNameTable({"familyName": "One Square", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


def test_a_label_uses_an_installed_font_and_what_none_has_is_named(tmp_path, monkeypatch, caplog):
    (tmp_path / "damaged.ttf").write_bytes(b"no font")
    installed = [str(tmp_path / "damaged.ttf"), font_of_one_black_square(tmp_path / "square.ttf", "今")]
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: installed)
    with warnings.catch_warnings(action="error"):
        draw(tmp_path / "a.png", "今")
        assert not caplog.messages
        draw(tmp_path / "b.png", "今ก")
    with Image.open(tmp_path / "a.png") as image:
        assert image.convert("L").histogram()[0] > 40**2  # The square's side is 0.9 of 12 points, or 45 dots.
    assert len(caplog.messages) == 1 and "has ก (Thai)" in caplog.messages[0]
