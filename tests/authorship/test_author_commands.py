import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ngramlab.authorship.model import AuthorModel


def test_plain_likelihood_on_paper():
    random = np.random.default_rng(0)
    one, other, new = ("".join(random.choice(list("abc"), 600, p=p)) for p in ([0.6, 0.3, 0.1], None, [0.5, 0.3, 0.2]))
    (result,) = AuthorModel.compare([new], {"one": [one], "other": [other]}, unit="char", order=1)
    # Each of three letters loses 1.5, which is shared among them, the end and the unknown token.
    expected = sum(math.log10((one.count(letter) - 1.5 + 4.5 / 5) / 600) for letter in new)
    fit = next(fit for fit in result.candidates if fit.candidate == "one")
    assert fit.log10_likelihood == pytest.approx(expected, rel=1e-5)
    assert fit.bits_per_char == pytest.approx(-expected * math.log2(10) / 600, rel=1e-5)


def test_compare_shows_plain_figures_beside_its_verdict(ngram, corpora):
    candidates = ["--with", corpora / "voices/sailor/gale.txt", "--with", corpora / "voices/detective"]
    log, short = ngram("authors", "compare", corpora / "questioned/log.txt", "the sea", *candidates, "--json").records
    assert log["label"] == "gale" and 0 < log["low"] < log["log10_ratio"] < log["high"] and log["decisive"]
    assert short["low"] is None and not short["decisive"]
    shown = ngram("authors", "compare", *candidates, "--html", "c.html", stdin="One text\nof two lines").stdout
    assert shown.count("closest to") == 1 and "bits a character" in shown and "gale" in Path("c.html").read_text()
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


def test_compare_corrects_the_federalist_verdict(real_data):
    folder = real_data("federalist")
    results = AuthorModel.compare(folder / "disputed", [folder / "known/hamilton", folder / "known/madison"])
    assert [(result.label, result.plain_label) for result in results] == [("madison", "hamilton")] * 12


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
    assert len(ngram("authors", "attribute", texts, *model).stdout.splitlines()) == 4
    assert "log10 likelihood" in ngram("authors", "attribute", texts, "--details", *model).stdout
    assert "evidence for sailor" in ngram("authors", "verify", texts / "log.txt", "--author", "sailor", *model).stdout
    parts = ngram("authors", "segment", texts / "patchwork.txt", "--plot", "p.svg", "--json", *model).records
    assert [part["label"] for part in parts] == ["sailor", "detective", "naturalist"]
    assert "probability" in Path("p.svg").read_text()
    folds = ("authors", "evaluate", corpora / "voices", "--folds", 3, "--method", "delta")
    (result,) = ngram(*folds, "--json").records
    assert (result["accuracy"], result["macro_f1"], result["documents"]) == (1, 1, 9)
    assert "100.0%" in ngram(*folds, "--plot", "confusion.png").stdout
    assert "--folds" in ngram("authors", "evaluate", corpora / "voices", "--mask", status=2).stderr


def test_folds_are_two_or_more_and_leaving_one_out_has_its_own_name(ngram, corpora):
    evaluate = ("authors", "evaluate", corpora / "voices", "--method", "likelihood")
    assert ngram(*evaluate, "--leave-one-out", "--json").records[0]["folds"] == 9
    assert "x>=2" in ngram(*evaluate, "--folds", 0, status=2).stderr
    assert "Leave out --folds" in ngram(*evaluate, "--folds", 3, "--leave-one-out", status=2).stderr


def test_pages_and_likelihood_load_no_library_that_they_do_not_use(corpora, tmp_path):
    code = (
        "import sys; from ngramlab.cli.main import ngram; ngram(sys.argv[1:], None, None, False); print(*sys.modules)"
    )
    for arguments in (
        ("train", corpora / "voices", "--method", "likelihood"),
        ("attribute", corpora / "questioned", "--html", "page.html"),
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
    assert "\x1b" not in ngram("authors", command, "<img src=x>.txt", "--html", "page.html").stdout
    page = Path("page.html").read_text()
    assert "<script" not in page and "<img src=x" not in page and "&lt;script&gt;" in page


def test_gutenbergs_words_are_pointed_out_and_left_out_on_request(ngram, voices_model, questioned):
    marker = "*** {} OF THE PROJECT GUTENBERG EBOOK LOG ***\n"
    Path("raw.txt").write_text(f"Title\n{marker.format('START')}{questioned['sailor']}{marker.format('END')}Licence\n")
    command = ("authors", "attribute", "raw.txt", "-m", voices_model.path, "--json")
    assert ngram(*command).stderr.count("--strip-gutenberg") == 1
    assert (
        ngram(*command, "--strip-gutenberg").records[0]["scores"] == voices_model.attribute(questioned["sailor"]).scores
    )
    assert ngram("entropy", "raw.txt", "--strip-gutenberg", "--json").records[0]["tokens"] == len(questioned["sailor"])


def test_an_empty_text_is_no_evidence_and_an_empty_folder_is_an_error(ngram, voices_model):
    verify = ("authors", "verify", "-m", voices_model.path, "--text", "", "--author", "sailor")
    assert ngram(*verify).stdout == "text 1: no words to judge for sailor\n"
    assert ngram(*verify, "--json").records[0]["likelihood_ratio"] == 1
    Path("none").mkdir()
    refusal = ngram("authors", "attribute", "none", "-m", voices_model.path, "--html", "a.html", status=1)
    assert "no texts in none" in refusal.stderr and not Path("a.html").exists()
