import math
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import jensenshannon

from ngramlab import InputError, LanguageModel, ModelError, UsageError
from ngramlab.information.laws import fit_heaps, fit_zipf
from ngramlab.information.measure import measure_entropy

VOICES = Path(__file__).parents[2] / "corpora" / "voices"
GALE, BEES = VOICES / "sailor" / "gale.txt", VOICES / "naturalist" / "bees.txt"


def bits(items):
    return stats.entropy(list(Counter(items).values()), base=2)


def sticky_chain(size, stay, seed):
    flips = np.random.default_rng(seed).random(size) > stay
    return "".join(np.array(["a", "b"])[np.cumsum(flips) % 2])


def test_alternating_letters_worked_on_paper():
    report = measure_entropy(["ababababa"])
    assert report.joint_entropy.plug_in == pytest.approx(1)
    assert report.conditional_entropy.plug_in == pytest.approx(0, abs=1e-12)
    assert report.mutual_information_bits == pytest.approx(1)
    assert report.entropy_after == pytest.approx({"a": 0, "b": 0})


def test_figures_agree_with_plain_counting():
    text = GALE.read_text()
    pairs = [text[i : i + 2] for i in range(len(text) - 1)]
    report = measure_entropy(GALE)
    assert report.tokens == len(text)
    assert report.entropy_bits == pytest.approx(bits(text))
    assert report.joint_entropy.plug_in == pytest.approx(bits(pairs))
    assert report.mutual_information_bits == pytest.approx(bits(text[1:]) + bits(text[:-1]) - bits(pairs))
    assert report.entropy_after["e"] == pytest.approx(bits(pair for pair in pairs if pair[0] == "e"))
    assert all(row.choices == pytest.approx(2**row.entropy_after_bits) for row in report.symbols)


@given(st.text("ab c.\né語", max_size=300), st.sampled_from(["char", "word"]), st.sampled_from(["none", "line"]))
def test_shares_sum_to_the_mutual_information(text, unit, split):
    report = measure_entropy(iter(["x y " + text]), unit=unit, split=split, order=3)
    assert sum(row.information_bits for row in report.symbols) == pytest.approx(
        report.mutual_information_bits, abs=1e-9
    )
    assert all(row.held_out_bits is None or math.isfinite(row.held_out_bits) for row in report.by_order)


def test_sparse_counts_do_not_pass_for_predictability():
    noise = "".join(np.random.default_rng(0).choice(list("abcdefghijklmnop"), 8000))
    report = measure_entropy([noise])
    assert report.by_order[-1].plug_in_bits < 0.1
    assert all(row.held_out_bits > 3.95 for row in report.by_order)
    assert report.mutual_information_bits > 0.015 > 3 * abs(report.mutual_information.corrected)


def test_intervals_allow_for_dependence_between_neighbours():
    truth = 1 - stats.entropy([0.9, 0.1], base=2)
    found = [measure_entropy([sticky_chain(4000, 0.9, seed)], order=1).mutual_information for seed in range(60)]
    assert sum(figure.low <= truth <= figure.high for figure in found) >= 52
    assert np.mean([figure.high - figure.low for figure in found]) < 5 * np.std([figure.corrected for figure in found])


def test_a_short_texts_held_out_interval_says_something():
    rows = measure_entropy(VOICES / "sailor", unit="word").by_order
    assert all(0 < row.high - row.low < 2 for row in rows)


@pytest.mark.parametrize("symbols", [252, 253, 254, 300, 50_000])
def test_vocabularies_at_the_edges_of_the_narrow_types_count_right(symbols):
    report = measure_entropy([" ".join(f"w{k}" for k in [*range(symbols)] * 2)], unit="word", order=1)
    assert report.entropy_bits == pytest.approx(math.log2(symbols))
    assert report.conditional_entropy.plug_in == pytest.approx(0, abs=1e-9)


def test_divergence_is_jensen_shannons():
    one, other = (Counter(path.read_text()) for path in (GALE, BEES))
    symbols = list(one | other)
    expected = jensenshannon([one[s] for s in symbols], [other[s] for s in symbols], base=2) ** 2
    gale = measure_entropy(GALE)
    assert gale.divergence(measure_entropy(BEES)).symbols_bits == pytest.approx(expected)
    assert gale.divergence(gale).pairs_bits == pytest.approx(0, abs=1e-12)
    assert gale.divergence(measure_entropy(["αβγαβ"])).pairs_bits == pytest.approx(1)
    with pytest.raises(UsageError, match="--unit"):
        gale.divergence(measure_entropy(BEES, unit="word"))


def test_exact_power_laws_are_recovered():
    assert fit_zipf(1e9 / np.arange(1, 2000) ** 1.2).exponent == pytest.approx(1.2)
    words = np.sqrt(np.arange(100_000)).astype(np.int32)
    assert fit_heaps(np.bincount(words), words).exponent == pytest.approx(0.5, abs=0.01)
    assert fit_heaps(np.ones(5000, int), None).exponent == pytest.approx(1)
    assert fit_zipf(np.array([3, 1])) is None


@pytest.mark.parametrize("settings", [{"alphabet": "a-z"}, {"unit": "word", "split": "sentence"}])
def test_a_model_gives_the_figures_of_its_text(settings):
    model = LanguageModel.train(GALE, order=3, **settings)
    stored, direct = (measure_entropy(source, order=3, held_out=BEES, **settings) for source in (model, GALE))
    assert stored.symbols == direct.symbols
    assert stored.mutual_information.corrected == pytest.approx(direct.mutual_information.corrected)
    if "split" in settings:
        assert stored.by_order[2].held_out_bits == pytest.approx(model.score_file(BEES).bits_per_token)


def test_a_model_without_held_out_text_shows_no_sparse_order():
    assert [row.order for row in measure_entropy(LanguageModel.train(GALE, alphabet="a-z")).by_order] == [1, 2]


def test_what_cannot_be_measured_is_refused():
    with pytest.raises(InputError, match="neighbouring"):
        measure_entropy(["a"])
    with pytest.raises(UsageError, match="order"):
        measure_entropy(GALE, order=0)
    with pytest.raises(ModelError, match="order 1"):
        measure_entropy(LanguageModel.train(GALE, order=1))
    with pytest.raises(ModelError, match="pruned"):
        measure_entropy(LanguageModel.train(GALE, order=2, prune="0,1"))
    with pytest.raises(UsageError, match="--unit"):
        measure_entropy(LanguageModel.train(GALE, order=2), unit="char")


def test_command_sets_texts_side_by_side_and_draws_them(ngram):
    Path("_odd$x$.txt").write_text("\x1b[31m $a$ b " * 50)
    result = ngram("entropy", GALE, "_odd$x$.txt", "--encoding", "utf-8", "--plot", "entropy.svg", terminal=True)
    assert "Divergence" in result.stdout and "\x1b" not in result.stdout
    assert "never seen" in Path("entropy.svg").read_text()
    first, second = ngram("entropy", GALE, BEES, "--unit", "word", "--json", "--plot", "words.png").records
    assert first["divergences"][0]["other"] == second["source"] == str(BEES)
    assert 0.5 < first["zipf"]["exponent"] < 1.5 and 0.5 < first["heaps"]["exponent"] < 1


def test_command_reads_a_model_or_standard_input(ngram):
    piped = ngram("entropy", "--alphabet", "a-z", "--json", stdin=GALE.read_text()).records[0]
    ngram("train", GALE, "--alphabet", "a-z")
    for arguments in ([], ["ngram.db"], ["-m", "ngram.db"]):
        assert ngram("entropy", *arguments, "--json").records[0]["entropy_after"] == piped["entropy_after"]


def test_lecture_figures(ngram, real_data):
    paths = [real_data("lecture") / name for name in ("macbeth.txt", "metamorphosis.txt")]
    macbeth, metamorphosis = ngram("entropy", *paths, "--alphabet", "a-z", "--json").records
    assert macbeth["mutual_information_bits"] == pytest.approx(0.6543, abs=5e-5)
    assert metamorphosis["mutual_information_bits"] == pytest.approx(0.7879, abs=5e-5)
    assert metamorphosis["entropy_after"][" "] == pytest.approx(4.1419, abs=5e-5)


def test_piped_text_is_measured_even_beside_a_model(ngram):
    ngram("train", "-", stdin="one two three")
    (piped,), (stored,) = (ngram("entropy", "--json", stdin=text).records for text in ("abababab", ""))
    assert (piped["tokens"], piped["entropy_bits"], stored["source"]) == (8, pytest.approx(1), "ngram.db")


def test_split_auto_finds_the_ends_as_training_does(ngram):
    (record,) = ngram("entropy", "--split", "auto", "--json", stdin="anna\nbob\ncarl\n" * 9).records
    assert "</s>" in record["entropy_after"]


def test_one_symbol_alone_is_refused(ngram):
    assert "Give more text" in ngram("entropy", stdin="a", status=1).stderr


def test_columns_are_headed_by_file_names_unless_those_are_alike(ngram):
    for name in ("a/x.txt", "b/x.txt", "b/y.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(f"the text of {name}")
    assert ngram("entropy", "a/x.txt", "b/y.txt", terminal=True).stdout.split()[:2] == ["x.txt", "y.txt"]
    assert ngram("entropy", "a/x.txt", "b/x.txt", terminal=True).stdout.split()[:2] == ["a/x.txt", "b/x.txt"]


@pytest.mark.parametrize(
    "arguments",
    [
        ("-m", "ngram.db", "--split", "line"),
        ("-m", "ngram.db", "--strip-gutenberg"),
        ("ngram.db", "--encoding", "cp1252"),
        ("-m", "ngram.db", "ngram.db", "--text-column", "text"),
        (GALE, BEES, "--sheet", "one"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused_by_name(ngram, arguments):
    ngram("train", GALE, "--order", 2)
    option = next(word for word in arguments if str(word).startswith("--"))
    assert option in ngram("entropy", *arguments, status=2).stderr


def test_tables_and_pages_are_measured_as_their_text_and_written_as_a_row_each(ngram):
    text = "the quick brown fox and the lazy dog"
    Path("a.txt").write_text(text)
    Path("b.csv").write_text(f"number,said\n1,{text}\n")
    Path("c.html").write_text(f"<html><body><p>{text}</p></body></html>")
    ngram("entropy", "a.txt", "b.csv", "c.html", "--unit", "word", "--text-column", "said", "-o", "entropy.csv")
    table = pd.read_csv("entropy.csv")
    assert table.source.tolist() == ["a.txt", "b.csv", "c.html"]
    assert table.entropy_bits.tolist() == pytest.approx([bits(text.split())] * 3)


def test_the_bigram_table_holds_the_pairs_relative_frequencies():
    table = measure_entropy(["abacab"]).bigrams()
    assert table.probability(first="a", second="b") == pytest.approx(2 / 5)
    assert table.observe(first="a").probability(second="b") == pytest.approx(2 / 3)


def test_the_bigram_table_pools_rare_symbols_so_that_its_conditionals_stay_true():
    table = measure_entropy(["abacadab"]).bigrams(top=2)
    assert table.states["second"] == ["a", "b", "all others"]
    assert table.observe(first="a").p == pytest.approx([0, 2 / 4, 2 / 4])
