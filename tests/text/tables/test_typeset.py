"""Tables for a paper are rounded, and their text is never taken for markup."""

import lxml.html
from markdown_it import MarkdownIt

from ngramlab.store.files import created_table

TABLE = {"word_form": ["[a|b]\n*c* <i>", "50% & \\x"], "score": [0.894402207, 12345.678], "fits": [True, False]}


def written(path):
    with created_table(path, "things", False) as add:
        add(TABLE)
    return path.read_text()


def test_a_markdown_reader_sees_the_cells(tmp_path):
    page = lxml.html.fromstring(MarkdownIt().enable("table").render(written(tmp_path / "t.md")))
    assert [[cell.text_content() for cell in row] for row in page.iter("tr")] == [
        ["word_form", "score", "fits"],
        ["[a|b] *c* <i>", "0.8944", "yes"],
        ["50% & \\x", "12346", "no"],
    ]


def test_latex_marks_are_spelt_out(tmp_path):
    assert written(tmp_path / "t.tex").splitlines() == [
        r"\begin{tabular}{lrl}",
        r"\hline",
        r"word\_form & score & fits \\",
        r"\hline",
        r"{[}a\textbar{}b] {*}c{*} \textless{}i\textgreater{} & 0.8944 & yes \\",
        r"50\% \& \textbackslash{}x & 12346 & no \\",
        r"\hline",
        r"\end{tabular}",
    ]
