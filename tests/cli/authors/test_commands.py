import csv
import html
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ngramlab.authorship.model import AuthorModel


def test_compare_shows_plain_figures_beside_its_verdict(ngram, corpora):
    candidates = ["--with", corpora / "voices/sailor/gale.txt", "--with", corpora / "voices/detective"]
    log, short = ngram("authors", "compare", corpora / "questioned/log.txt", "the sea", *candidates, "--json").records
    assert log["label"] == "gale" and 0 < log["low"] < log["log10_ratio"] < log["high"] and log["decisive"]
    assert short["low"] is None and not short["decisive"]
    shown = ngram(
        "authors", "compare", *candidates, "--html", "c.html", stdin="One text\nof two lines", terminal=True
    ).stdout
    assert shown.count("closest to") == 1 and "bits a character" in shown and "gale" in Path("c.html").read_text()
    assert "ratio" not in shown and "odds" not in shown
    assert "two different" in ngram("authors", "compare", "a b", *candidates[:2] * 2, status=2).stderr


def test_compare_keeps_case_unless_told_as_the_other_commands_do(ngram):
    Path("loud.txt").write_text("THE SEA IS WIDE AND THE SHIP IS SMALL . " * 9)
    Path("soft.txt").write_text("the ship is wide and the sea is small . " * 9)
    compare = ("authors", "compare", "the sea is wide", "--with", "loud.txt", "--with", "soft.txt", "--json")
    assert [ngram(*compare, *more).records[0]["label"] for more in ([], ["--lowercase"])] == ["soft", "loud"]


def test_compare_on_the_lecture_texts(ngram, real_data):
    romeo, trial, macbeth, metamorphosis = (
        real_data("lecture") / f"{name}.txt" for name in ("romeo_juliet", "the_trial", "macbeth", "metamorphosis")
    )
    settings = ("--with", macbeth, "--with", metamorphosis, "--alphabet", "a-z", "--order", 2, "--json")
    found = [(r["label"], r["plain_label"]) for r in ngram("authors", "compare", romeo, trial, *settings).records]
    assert found == [("macbeth", "macbeth"), ("metamorphosis", "metamorphosis")]


def test_folders_names_and_tables_give_one_model(ngram, corpora, voices, voices_model):
    Path("stylo").mkdir()
    for path in (corpora / "voices").glob("*/*"):
        shutil.copy(path, f"stylo/{path.parent.name}_{path.name}")
    quoted = [(name, text.replace('"', '""')) for name, texts in voices.items() for text in texts]
    Path("works.csv").write_text("author,text\n" + "".join(f'{name},"{text}"\n' for name, text in quoted))
    letter = corpora / "questioned/letter.txt"
    expected = voices_model.attribute(letter)
    for docs in (corpora / "voices", "stylo", "works.csv"):
        (info,) = ngram("authors", "train", docs, "--replace", "--json").records
        assert (info["labels"], info["documents"]) == (list(voices), 9)
        (answer,) = ngram("authors", "attribute", letter, "--json").records
        assert (answer["source"], answer["label"], answer["scores"]) == (str(letter), "naturalist", expected.scores)


def test_a_column_of_works_comes_through_a_pipe_and_needs_a_table(ngram, corpora, voices):
    rows = [
        {"author": name, "book": "AaB"[k], "text": text} for name, own in voices.items() for k, text in enumerate(own)
    ]
    train, table = ("authors", "train", "--work-column", "book"), "".join(json.dumps(row) + "\n" for row in rows)
    (info,) = ngram(*train, "-", "--label-column", "author", "--json", stdin=table).records
    assert [author["works"] for author in info["authors"]] == [2, 2, 2]
    assert "for tables alone" in ngram(*train, corpora / "voices", "--replace", status=2).stderr
    blank = table.replace('"book": "B"', '"book": " "')
    assert "names no work" in ngram(*train, "-", "--label-column", "author", "--replace", stdin=blank, status=1).stderr


def test_commands_answer_in_words_pictures_and_json(ngram, corpora, voices_model):
    model, texts = ("-m", voices_model.path), corpora / "questioned"
    assert len(ngram("authors", "attribute", texts, *model, terminal=True).stdout.splitlines()) == 4
    assert "log10 likelihood" in ngram("authors", "attribute", texts, "--details", *model, terminal=True).stdout
    assert (
        "evidence for sailor"
        in ngram("authors", "verify", texts / "log.txt", "--author", "sailor", *model, terminal=True).stdout
    )
    parts = ngram("authors", "segment", texts / "patchwork.txt", "--plot", "p.svg", "--json", *model).records
    assert [part["label"] for part in parts] == ["sailor", "detective", "naturalist"]
    assert "probability" in Path("p.svg").read_text()
    folds = ("authors", "evaluate", corpora / "voices", "--folds", 3, "--method", "delta")
    (result,) = ngram(*folds, "--json").records
    assert (result["accuracy"], result["macro_f1"], result["documents"]) == (1, 1, 9)
    assert "100.0%" in ngram(*folds, "--plot", "confusion.png", terminal=True).stdout
    assert "--folds" in ngram("authors", "evaluate", corpora / "voices", "--mask", status=2).stderr


def test_folds_are_two_or_more_and_leaving_one_out_has_its_own_name(ngram, corpora):
    evaluate = ("authors", "evaluate", corpora / "voices", "--method", "likelihood")
    assert ngram(*evaluate, "--leave-one-out", "--json").records[0]["folds"] == 9
    assert "x>=2" in ngram(*evaluate, "--folds", 0, status=2).stderr
    assert "Leave out --folds" in ngram(*evaluate, "--folds", 3, "--leave-one-out", status=2).stderr


def test_likelihood_loads_no_library_that_it_does_not_use(corpora, tmp_path):
    code = (
        "import sys; from ngramlab.cli.main import ngram; ngram(sys.argv[1:], None, None, False); print(*sys.modules)"
    )
    for arguments in (
        ("train", corpora / "voices", "--method", "likelihood"),
        ("attribute", corpora / "questioned"),
        ("segment", corpora / "questioned/patchwork.txt"),
    ):
        loaded = subprocess.check_output([sys.executable, "-c", code, "authors", *arguments], cwd=tmp_path, text=True)
        # Compiling loads scipy too, so this looks for the module through which the other methods do.
        assert not {"matplotlib", "ngramlab.documents.features.matrix"} & set(loaded.split())


@pytest.mark.parametrize("name", ["leter", "my leter.txt", "old/my leter"])
def test_a_mistyped_path_is_not_judged_as_a_text(ngram, voices_model, name):
    assert "does not exist" in ngram("authors", "attribute", name, "-m", voices_model.path, status=1).stderr


@pytest.mark.parametrize("command", ["attribute", "verify", "segment"])
def test_users_text_stays_text(ngram, voices, questioned, command):
    AuthorModel.train({"<script>$x^$\x1b[31m": voices["sailor"], "_b&b": voices["detective"]}, "authors.db")
    Path("<img src=x>.txt").write_text(questioned["sailor"] + "<script>alert(1)</script>" + questioned["detective"])
    assert "\x1b" not in ngram("authors", command, "<img src=x>.txt", "--html", "page.html", terminal=True).stdout
    page = Path("page.html").read_text()
    assert "<script" not in page and "<img src=x" not in page and "&lt;script&gt;" in page


def test_gutenbergs_words_are_left_out_unless_they_are_wanted(ngram, voices_model, questioned):
    marker = "*** {} OF THE PROJECT GUTENBERG EBOOK LOG ***\n"
    Path("raw.txt").write_text(f"Title\n{marker.format('START')}{questioned['sailor']}{marker.format('END')}Licence\n")
    command = ("authors", "attribute", "raw.txt", "-m", voices_model.path, "--json")
    clean = voices_model.attribute(questioned["sailor"])
    assert (
        ngram(*command).records[0]["scores"]
        == ngram(*command, "--strip-gutenberg").records[0]["scores"]
        == clean.scores
    )
    assert ngram(*command, "--keep-gutenberg").records[0]["tokens"] > clean.tokens
    assert "Gutenberg" not in ngram(*command).stderr
    assert sum(line["tokens"] for line in ngram(*command, "--lines").records) == clean.tokens


def test_an_empty_text_is_no_evidence_and_an_empty_folder_is_an_error(ngram, voices_model):
    verify = ("authors", "verify", "-m", voices_model.path, "--text", "", "--author", "sailor")
    assert ngram(*verify, terminal=True).stdout == "text 1: no words to judge for sailor\n"
    assert ngram(*verify, "--json").records[0]["likelihood_ratio"] == 1
    Path("none").mkdir()
    refusal = ngram("authors", "attribute", "none", "-m", voices_model.path, "--html", "a.html", status=1)
    assert "no texts in none" in refusal.stderr and not Path("a.html").exists()


FOREIGN = "Als der Morgen kam, ging sie langsam über die Brücke und dachte an ihren Bruder. " * 30


def test_the_first_line_says_when_a_text_does_not_fit(ngram, voices_model):
    command = ("authors", "attribute", "--text", FOREIGN, "-m", voices_model.path)
    first, second = ngram(*command, terminal=True).stdout.splitlines()[:2]
    assert "none of these" in first and "does not fit" in first and "wrongly said not to fit" in second
    assert "does not fit" in ngram(*command, "--unlisted", 0, terminal=True).stdout.splitlines()[0]
    (answer,), (closed,) = ngram(*command, "--json").records, ngram(*command, "--unlisted", 0, "--json").records
    assert (answer["label"], answer["fits"], closed["label"]) == (None, False, answer["closest"])
    assert answer["closest"] in voices_model.labels and "text" not in answer
    assert "\t(none of these)\t" in ngram(*command).stdout


def test_a_released_model_answers_and_says_what_it_lacks(ngram, corpora):
    old = Path(__file__).parents[2] / "fixtures/format-1/authors.db"
    command = ("authors", "attribute", corpora / "questioned/log.txt", "-m", old)
    shown = ngram(*command, "--html", "old.html", terminal=True).stdout
    assert "if it is by one of these candidates" in shown and "Train it again" in shown
    (answer,) = ngram(*command, "--json").records
    assert answer["fits"] is None and answer["probability"] <= answer["closest_probability"]
    assert "Train it again" in ngram(*command, "--plot", "old.png", status=1).stderr


def test_the_page_has_its_chart_its_evidence_in_context_and_the_known_works(ngram, corpora, voices_model):
    letter = corpora / "questioned/letter.txt"
    ngram("authors", "attribute", letter, "-m", voices_model.path, "--html", "a.html", "--plot", "a.pdf")
    page, strongest = Path("a.html").read_text(), voices_model.attribute(letter).evidence[0]
    assert "data:image/png" in page and f"<mark>{strongest.ngram}</mark>" in page
    assert all(word in page for word in ("ngram version", "unlisted", "combined", "gale.txt"))
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    assert str(corpora).encode() not in voices_model.path.read_bytes()


def test_verify_needs_no_model(ngram, corpora):
    verify = ("authors", "verify", corpora / "questioned/log.txt", "--known", corpora / "voices/sailor/gale.txt")
    alone = ngram(*verify, terminal=True).stdout
    assert "cannot tell" in alone and "--background" in alone
    result = ngram(*verify, "--background", corpora / "voices", "--json")
    assert (result.records[0]["author"], result.records[0]["references"]) == ("gale", 2)
    assert result.records[0]["log10_ratio"] > 0 and "Left 3 texts out" in result.stderr
    assert not Path("authors.db").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ("verify", "--text", "a b", "--background", "."),
        ("verify", "--text", "a b", "--known", ".", "-m", "a.db"),
        ("attribute", "--text", "a b", "--json", "--details"),
        ("evaluate", ".", "--folds", 2, "-m", "a.db"),
        ("evaluate", ".", "--seed", 3),
        ("evaluate", ".", "--leave-one-out", "--seed", 3),
        ("tree", ".", "--words", "100-200"),
        ("tree", ".", "--replace"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(ngram, arguments):
    assert "--" in ngram("authors", *arguments, status=2).stderr


@pytest.mark.parametrize(("command", "added", "rows"), [("attribute", "closest", 3), ("verify", "verdict", 9)])
def test_a_table_in_gives_a_table_out(ngram, voices_model, questioned, command, added, rows):
    with Path("in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("voice", "text"), *questioned.items()])
    ngram("authors", command, "in.csv", "-m", voices_model.path, "-o", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    assert len(table) == rows and all(row["text"] == questioned[row["voice"]] for row in table)
    assert all((row["voice"] == row.get("author", row["voice"])) == ("against" not in row[added]) for row in table)
    piped = ngram("authors", command, "in.csv", "-m", voices_model.path).stdout
    assert len(list(csv.DictReader(piped.splitlines(), delimiter="\t"))) == rows


def test_a_play_is_one_text(ngram, voices_model, corpora):
    lines = [line for line in (corpora / "questioned/patchwork.txt").read_text().splitlines() if line]
    Path("play.txt").write_text("".join(f"{('MATE', 'COOK')[k % 2]}\t{line}\n" for k, line in enumerate(lines)))
    assert len(ngram("authors", "attribute", "play.txt", "-m", voices_model.path, "--json").records) == 1
    parts = ngram("authors", "segment", "play.txt", "-m", voices_model.path, "--json").records
    assert [part["label"] for part in parts] == ["sailor", "detective", "naturalist"]


@pytest.mark.parametrize(
    ("suffix", "frame"),
    [
        (".html", "<html><head><title>Title</title></head><body>{}</body></html>"),
        (
            ".xml",
            '<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>Title</teiHeader><text><body>{}</body></text></TEI>',
        ),
    ],
)
def test_markup_round_one_author_changes_no_verdict(ngram, corpora, voices_model, suffix, frame):
    shutil.copytree(corpora / "voices", "known")
    for path in list(Path("known/sailor").iterdir()):
        paragraphs = "".join(f"<p>{html.escape(part)}</p>" for part in path.read_text().split("\n\n"))
        path.with_suffix(suffix).write_text(frame.format(paragraphs))
        path.unlink()
    wrapped = AuthorModel.train("known").attribute_many(corpora / "questioned")
    assert list(wrapped) == list(voices_model.attribute_many(corpora / "questioned"))


def test_tree_writes_its_table_picture_and_files(ngram, corpora):
    files = ("--newick", "t.nwk", "--distance-table", "d.csv", "--frequency-table", "f.csv", "--plot", "t.svg")
    result = ngram("authors", "tree", corpora / "voices", "--words", 100, *files, "--json")
    assert all(Path(leaf["nearest"]).parent.name == leaf["label"] for leaf in result.records)
    assert len({(leaf["label"], leaf["cluster"]) for leaf in result.records}) == 3 and "1.000" in result.stderr
    assert "'sailor_gale'" in Path("t.nwk").read_text() and Path("t.svg").exists()
    assert [len(Path(name).read_text().splitlines()) for name in ("d.csv", "f.csv")] == [10, 101]
    assert "--replace" in ngram("authors", "tree", corpora / "voices", "--newick", "t.nwk", status=None).stderr
    shown = ngram("authors", "tree", corpora / "questioned", "--consensus", "--plot", "c.svg", terminal=True).stdout
    assert "consensus of 20 trees" in shown and "Rand" not in shown
