"""ARPA files as we write them: the format, KenLM's figures, and what is never overwritten."""

import io
import shutil
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from exchanging import arpa_of, assert_same_scores, lines, read_arpa, score
from hypothesis import given
from hypothesis import strategies as st

from ngramlab import LanguageModel, ModelError, UsageError
from ngramlab.lm.count.probabilities import Entries
from ngramlab.lm.exchange.formatting import Speller


def train(texts=None, **settings):
    return LanguageModel.train(texts or lines(1), **{"order": 4, "pretokenized": True} | settings)


def test_a_witten_bell_model_worked_out_on_paper(tmp_path):
    # Unigrams: (count + 2/3) / 5. After <s>: (1 + 8/15) / 2. After a: (1 + 2 p(w)) / 4. Both back-offs are 1/2.
    train(["a a"], order=2, smoothing="witten-bell").export(tmp_path / "m.arpa")
    text = (tmp_path / "m.arpa").read_text()
    assert text.startswith("\\data\\\nngram 1=4\nngram 2=3\n\n\\1-grams:\n") and text.endswith("\ta a\n\n\\end\\\n")
    assert "\n0\t<s>\t-0.30103\n" in text and "\t</s>\t0\n" in text and "\n\n\\2-grams:\n" in text
    expected = {
        "<unk>": 2 / 15,
        "<s>": 1,
        "</s>": 5 / 15,
        "a": 8 / 15,
        "<s> a": 23 / 30,
        "a </s>": 25 / 60,
        "a a": 31 / 60,
    }
    assert {" ".join(gram): 10**p for gram, (p, _) in read_arpa(text).items()} == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "absolute", "witten-bell", "katz", "add-k:0.1"])
@pytest.mark.parametrize("prune", [None, "1,1,2"])
def test_the_file_gives_the_models_scores(tmp_path, smoothing, prune):
    model, texts = train(smoothing=smoothing, prune=prune), [*lines(2, 40), "w1 new w2"]
    table = arpa_of(model, tmp_path)
    np.testing.assert_allclose([score(table, 4, text) for text in texts], model.score_many(texts).log10_prob, atol=2e-5)


def test_what_maximum_likelihood_rules_out_is_minus_99(tmp_path):
    table = arpa_of(train(["a b", "a a"], order=2, smoothing="mle"), tmp_path)
    assert score(table, 2, "a b") == pytest.approx(np.log10(1 / 3)) and score(table, 2, "b") <= -99


@pytest.mark.skipif(not shutil.which("lmplz"), reason="needs KenLM's lmplz on PATH")
@pytest.mark.parametrize("prune", [None, "0,0,1"])
def test_every_entry_agrees_with_lmplz(tmp_path, real_data, prune):
    text = tmp_path / "text.txt"
    text.write_text((real_data("ptb") / "ptb.valid.txt").read_text().replace("<unk>", "UNKNOWN") + "newest\n")
    options = ["--prune", *prune.split(",")] if prune else []
    command = ["lmplz", "-o", "5", "-S", "100M", "-T", tmp_path, "--text", text, *options]
    theirs = read_arpa(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    ours = arpa_of(train(text, order=5, prune=prune), tmp_path)
    assert ours.keys() == theirs.keys()
    np.testing.assert_allclose([ours[gram] for gram in theirs], list(theirs.values()), atol=1e-5, rtol=0)


@pytest.mark.parametrize("rule", [{}, {"size": 300}, {"entropy": 1e-3}, {"counts": "0,0,999"}])
def test_kenlm_gives_our_scores_for_words(tmp_path, rule):
    kenlm = pytest.importorskip("kenlm")
    model, texts = train().prune(**rule) if rule else train(), [*lines(2, 50), "w1 new w2"]
    model.export(tmp_path / "m.arpa")
    theirs = kenlm.Model(str(tmp_path / "m.arpa"))
    np.testing.assert_allclose([theirs.score(text) for text in texts], model.score_many(texts).log10_prob, atol=2e-5)


def test_kenlm_gives_our_scores_for_characters(tmp_path):
    kenlm = pytest.importorskip("kenlm")
    model = LanguageModel.train(["the cät sat", "on the mat", "\\ 猫"], unit="char", order=4, split="line")
    model.export(tmp_path / "m.arpa")
    theirs = kenlm.Model(str(tmp_path / "m.arpa"))
    for text in ("the mat", "a cät 猫", "zq"):
        spelled = " ".join("<space>" if char == " " else char for char in text)
        assert theirs.score(spelled) == pytest.approx(model.score(text).log10_prob, abs=2e-5)


@pytest.mark.parametrize("suffix", ["arpa", "ARPA.gz", "lm.bz2", "arpa.xz", "arpa.zst", "counts", "counts.gz"])
def test_export_and_import_round_trip(tmp_path, suffix):
    from xopen import xopen

    model = train(
        [*lines(1), "a-rather-long-token-of-over-sixty-four-bytes" * 2 + " \\end\\ \\data\\ -1.5 é <UNK> <unk>"]
    )
    model.export(first := tmp_path / f"first.{suffix}")
    copy = LanguageModel.import_file(first)
    copy.export(second := tmp_path / f"second.{suffix}")
    assert_same_scores(copy, model, lines(2))
    with xopen(first, "rb") as one, xopen(second, "rb") as other:
        text = one.read()
        assert text == other.read() and (text == first.read_bytes()) == ("." not in suffix)


@pytest.mark.parametrize("suffix", ["arpa", "counts"])
def test_a_character_model_comes_back_as_one(tmp_path, suffix):
    model = LanguageModel.train(["to be or", "not to be"], unit="char", split="line")
    model.export(tmp_path / f"m.{suffix}")
    copy = LanguageModel.import_file(tmp_path / f"m.{suffix}")
    assert copy.tokenizer.unit == "char"
    assert_same_scores(copy, model, ["to be not", "bot"])


def test_every_kind_of_white_space_has_a_spelling(tmp_path):
    model = LanguageModel.train(["a b\tc\nd\ve\ff"], unit="char", split="none", order=2)
    assert {("<space>",), ("<tab>",), ("<newline>",), ("<vtab>",), ("<formfeed>",)} <= arpa_of(model, tmp_path).keys()


@given(st.floats(-1e4, 1e4, width=32), st.integers(1, 10**18))
def test_numbers_are_written_as_python_writes_them(number, count):
    speller, grams, figures = Speller([b"a"]), np.zeros((1, 1), np.int32), np.array([number], np.float32)
    written = speller.arpa(Entries(grams, figures)).tobytes().decode().split("\t")[0]
    assert abs(float(written) - number) <= 5.001e-8 and written != "-0" and not ("." in written and written[-1] in "0.")
    assert speller.counts(grams, np.array([count])).tobytes() == b"a\t%d\n" % count


def test_nothing_is_overwritten_unasked(tmp_path):
    model, path = train(path=tmp_path / "model.db"), tmp_path / "m.arpa"
    path.write_text("mine")
    with pytest.raises(ModelError, match="--replace"):
        model.export(path)
    with pytest.raises(ModelError, match="holds a model"):
        model.export(tmp_path / "model.db", format="arpa", replace=True)
    with pytest.raises(UsageError, match="--format"):
        model.export(tmp_path / "m.txt")
    assert path.read_text() == "mine"


def test_a_failed_export_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "m.arpa").write_text("old")
    monkeypatch.setattr(Speller, "arpa", fail)
    with pytest.raises(ModelError, match="No space"):
        train().export(path, replace=True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("m.arpa", "old")]


def test_ctrl_c_during_a_compressed_export_is_no_fault_of_the_disk(tmp_path, monkeypatch):
    """The signal reaches the compressor's process too, so closing the file fails."""

    @contextmanager
    def dying_compressor(path, mode):
        try:
            yield io.BytesIO()
        finally:
            raise BrokenPipeError

    def interrupted(*arguments):
        yield b"\\data\\"
        raise KeyboardInterrupt

    monkeypatch.setattr("xopen.xopen", dying_compressor)
    monkeypatch.setattr("ngramlab.lm.exchange.exporting.arpa_text", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train().export(tmp_path / "m.arpa.xz")
    assert not list(tmp_path.iterdir())
