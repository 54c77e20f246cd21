"""Reading ARPA files: those of other toolkits, those that people have saved, and broken ones."""

import gzip
import random

import numpy as np
import pytest
from exchanging import arpa_of, assert_same_scores, lines, read_arpa, score
from hypothesis import given, settings
from hypothesis import strategies as st

from ngramlab import InputError, LanguageModel, ModelError, NgramError
from ngramlab.lm.exchange.parsing import parse_arpa
from ngramlab.text import decoding, streams

SMALL = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-1\t<unk>
-99\t<s>\t-0.5
-0.75\t</s>
-0.5\ta\t-0.25
-0.625\tcafé\t-0.125

\\2-grams:
-0.25\t<s> a\t-1.5
-0.375\ta café
-0.125\tcafé </s>

\\3-grams:
-0.0625\t<s> a café

\\end\\
"""
SENTENCES = {"a café": -0.25 - 0.0625 - 0.125, "a a": -0.25 - 2.25 - 1, "new": -1.5 - 0.75}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("arpa") / "m.arpa"

    def load(text, **settings):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return LanguageModel.import_file(path, **settings)

    return load


@pytest.fixture(params=[1 << 20, 16], ids=["whole", "in pieces"])
def chunks(request, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", request.param)


@pytest.mark.parametrize(
    "text",
    [
        SMALL,
        SMALL.replace("\t", "  ").replace("\n", " \n "),
        SMALL.replace("\n", "\r\n"),
        SMALL.replace("\n", "\r"),
        SMALL.replace("\n\n", "\n").strip(),
        SMALL.replace("\n", "\n\n"),
        SMALL.replace("ngram 1=5", "ngram  1 =     5"),
        SMALL.replace("<unk>", "<UNK>").replace("-99", "-inf"),
        SMALL.replace("-0.25", "-2.5E-01").replace("-0.5", "-.5").replace("-0.75", "-0,75"),
        SMALL.replace("<s> a café", "<s> a café\t0"),
        "The model begins at\n\\data\\\nand has\n\\1-grams:\np word\n" + SMALL + "Trailing words.",
        SMALL.encode("utf-8-sig"),
        SMALL.encode("utf-16"),
        gzip.compress(SMALL.encode()),
    ],
    ids=lambda _: "",
)
def test_a_file_worked_out_on_paper_in_every_form(load, chunks, text):
    assert load(text).score_many(list(SENTENCES)).log10_prob.tolist() == list(SENTENCES.values())


def test_a_wrong_header_count_and_a_missing_unknown_word_get_notes(load, caplog):
    assert load(SMALL.replace("-1\t<unk>\n", "")).score("new").log10_prob == -100.5 - 0.75
    assert "announces 5 1-grams and holds 4" in caplog.text and "has no <unk>" in caplog.text


def test_a_missing_context_backs_off_and_is_written_on_export(load, tmp_path):
    model = load(SMALL.replace("-0.25\t<s> a\t-1.5\n", ""))
    assert model.score("a café").log10_prob == -1 - 0.0625 - 0.125
    assert arpa_of(model, tmp_path)["<s>", "a"] == (-1, 0)


def test_an_ngram_across_sentences_does_not_join_them(load):
    model = load(SMALL.replace("\\2-grams:\n", "\\2-grams:\n-0.1\t</s> <s>\t-3\n"))
    assert model.score_many(list(SENTENCES)).log10_prob.tolist() == list(SENTENCES.values())


def test_lowercase_changes_the_files_tokens_unless_they_clash(load):
    assert load(SMALL.replace("café", "CAFÉ"), lowercase=True).score("A Café").log10_prob == SENTENCES["a café"]
    with pytest.raises(InputError, match="several letter cases"):
        load(SMALL.replace("café", "A"), lowercase=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.375\ta café", "-0.375\ta", "line 15: a log10 probability, 2 tokens"),
        ("-0.375\ta café", "-0.375\ta café a", "line 15: what follows the 2 tokens is no back-off"),
        ("-0.375\ta café", "-0.375\ta tea", "line 15: 'tea' is not among the unigrams"),
        ("-0.375", "nan", "line 15: the first field"),
        ("-0.375", "-", "line 15: the first field"),
        ("-0.375", "0.375", "line 15: a log10 probability cannot be positive"),
        ("-0.375\ta café", "-0.375\t<s> a", "line 15: the n-gram of line 14 again"),
        ("-0.75\t</s>", "-0.75\ta", "line 10: the n-gram of line 9 again"),
        ("\\2-grams:", "\\3-grams:", "line 13: .2-grams: belongs here"),
        ("\\1-grams:\n", "", "line 6: .1-grams: belongs here"),
        ("\\3-grams:\n-0.0625\t<s> a café\n", "", "line 19: the 3-grams that the header announces are missing"),
        ("\\end\\\n", "", "stops at line 20, before"),
        ("ngram 2=3", "ngram 7=3", "line 1: the header's orders"),
        ("ngram 1=5", "ngrams", "line 1: a line such as"),
        ("\\data\\", "", "no ARPA file"),
        ("\\data\\", "mmap lm http", "KenLM's binary format"),
    ],
)
def test_a_fault_is_refused_with_its_line(load, chunks, old, new, message):
    with pytest.raises(InputError, match=message):
        load(SMALL.replace(old, new))


@pytest.mark.parametrize("byte", [b"\xe9", b"\xfc"])
@pytest.mark.parametrize(("old", "line"), [(b"\ta\t", 10), (b"\ta caf", 15)])
def test_a_late_byte_that_is_not_utf8_is_refused(load, byte, old, line):
    with pytest.raises(InputError, match=f"line {line}:"):
        load(SMALL.encode().replace(old, old.replace(b"a", b"a" + byte, 1)), encoding="utf-8")


def test_a_file_cut_anywhere_is_refused(load):
    for end in range(len(SMALL) - 1):
        with pytest.raises(InputError):
            load(SMALL[:end])
    with pytest.raises(InputError, match="cut short"):
        load(gzip.compress(SMALL.encode())[:-5])


@given(st.floats(-9999, 0), st.sampled_from(["{!r}", "{:.7f}", "{:e}", "{:.30f}", "{:.25E}", "{:.0f}", "{:015.3f}"]))
@settings(max_examples=300)
def test_numbers_are_read_as_python_reads_them(number, form):
    text = form.format(number)
    _, log10_prob, log10_backoff = parse_arpa(f"{text} a {text.replace('-', '+', text[0] == '-')}\n".encode(), 1)
    np.testing.assert_allclose([log10_prob[0], -log10_backoff[0]], float(text), rtol=1.2e-7, atol=1e-37)


PIECES = st.sampled_from(
    [b"\n", b"\t", b" ", b"\\", b"-", b"e99", b"9" * 30, b"<s>", b"</s>", b"\\2-grams:\n", b"\xff"]
)


@given(st.lists(st.tuples(st.integers(0, len(SMALL)), st.integers(0, 9), PIECES | st.binary(max_size=3)), max_size=3))
@settings(max_examples=400)
def test_damage_gives_a_model_or_our_own_error(load, edits):
    data = SMALL.encode()
    for place, length, piece in edits:
        data = data[:place] + piece + data[place + length :]
    try:
        model = load(data)
    except NgramError:
        return
    model.check()
    assert np.isfinite(model.score("a café new").log10_prob)
    assert np.isfinite(model.prune(size=len(model.vocabulary) + 1).score("a café new").log10_prob)


def test_lines_may_come_in_any_order_and_spill_to_disk(tmp_path):
    model = LanguageModel.train(lines(1), order=4, pretokenized=True)
    model.export(tmp_path / "m.arpa")
    header, *sections, end = (part.split("\n") for part in (tmp_path / "m.arpa").read_text().split("\n\n"))
    shuffled = [[part[0], *random.Random(0).sample(part[1:], len(part) - 1)] for part in sections]
    (tmp_path / "m.arpa").write_text("\n\n".join("\n".join(part) for part in [header, *shuffled, end]))
    assert_same_scores(LanguageModel.import_file(tmp_path / "m.arpa", memory="1M"), model, lines(2))


def test_an_imported_model_predicts_and_samples_and_says_what_needs_counts(load, tmp_path):
    model = load(SMALL)
    assert model.next("a", top=1)[0] == ("café", pytest.approx(10**-0.0625))
    assert set(" ".join(model.samples(20, seed=0)).split()) <= {"a", "café"}
    for refused in (
        lambda: model.prune(counts="1"),
        lambda: model.export(tmp_path / "m.counts"),
        lambda: LanguageModel.merge([model, model]),
    ):
        with pytest.raises(ModelError, match="needs counts"):
            refused()


def test_the_files_of_five_toolkits_score_as_the_format_and_kenlm_say(real_data):
    kenlm = pytest.importorskip("kenlm")
    paths, compared, rng = sorted(real_data("arpa").glob("*/*")), 0, random.Random(0)
    assert len(paths) == 19
    for path in paths:
        model, table = LanguageModel.open(path), read_arpa(decoding.read_text(path))
        grams = [[word for word in gram if word not in ("<s>", "</s>")] for gram in table]
        texts = [" ".join(word for gram in rng.choices([*grams, ["?!"]], k=3) for word in gram) for _ in range(100)]
        ours = model.score_many(texts).log10_prob
        np.testing.assert_allclose(ours, [score(table, model.order, text) for text in texts], atol=1e-4)
        pruned = model.prune(size=(len(model.vocabulary) + sum(model.info().ngrams)) // 2)
        assert sum(p for _, p in pruned.next(texts[0], top=0)) == pytest.approx(1, abs=1e-5)
        try:
            theirs = kenlm.Model(str(path))
        except OSError:
            continue
        np.testing.assert_allclose(ours, [theirs.score(text) for text in texts], atol=1e-4)
        compared += 1
    assert compared == 6
