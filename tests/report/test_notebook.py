import re
from pathlib import Path

import pytest

from ngramlab import AuthorModel, LanguageModel, analysis, cluster_documents, measure_entropy
from ngramlab.report.notebook import html

CORPORA = Path(__file__).parents[2] / "corpora"
LOG = CORPORA / "questioned/log.txt"
ODD = "<script>$a_^$"


def words(markup):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", markup, flags=re.S).split())


def test_entropy_shows_its_figures_and_a_picture_that_fits():
    report = measure_entropy(["abab" * 50], order=2)
    shown = report._repr_html_()
    assert "tokens 200 entropy plug_in 1," in words(shown) and "by_order order plug_in_bits" in words(shown)
    assert shown.count('<img src="data:image/png') == 1 and "max-width: 100%" in shown
    assert "symbols_bits 0 " in words(report.divergence(report)._repr_html_())


def test_a_long_sequence_shows_its_start_and_counts_the_rest():
    shown = LanguageModel.train(["a b c"]).score_many(["a b"] * 1020)._repr_html_()
    assert shown.count("<tr>") == 16 and "and 1,005 more" in shown


def test_a_description_has_a_table_for_numbers_and_one_for_text_which_stays_text(tmp_path):
    (tmp_path / "t.csv").write_text(f"size,{ODD}\n1,a\n2,b\n6,a\n")
    shown = analysis.describe(tmp_path / "t.csv")._repr_html_()
    assert shown.count("<table>") == 2 and "size 3 0 3 " in words(shown) and "distinct" in shown and "<img" in shown
    assert "<script>" not in shown and "&lt;script&gt;$a_^$" in shown and "mathjax_ignore" in shown


def test_figures_held_in_a_dict_or_an_array_are_shown():
    assert "degrees_of_freedom 114" in analysis.regress(CORPORA / "tables/houses.csv", "price")._repr_html_()
    assert "sizes 2, 5 " in words(analysis.bias_experiment([2, 5], trials=20)._repr_html_())


def test_authorship_results_are_worded_as_on_the_page():
    model = AuthorModel.train({ODD: [CORPORA / "voices/sailor"], "other": [CORPORA / "voices/detective"]})
    shown = model.attribute(LOG)._repr_html_()
    assert "&lt;script&gt;$a_^$, probability" in shown and "What weighed most" in shown and "<script>" not in shown
    assert "times as likely" in model.verify(LOG, ODD)._repr_html_()
    assert model.segment(LOG)._repr_html_().count("<img") == 1


def test_clusters_are_drawn_on_their_map():
    shown = html(cluster_documents(CORPORA / "voices"))
    assert "agreement 1 " in words(shown) and "<img" in shown


def test_the_analyses_are_public_names_of_their_package():
    assert analysis.__all__ == dir(analysis) and all(callable(getattr(analysis, name)) for name in dir(analysis))
    with pytest.raises(AttributeError, match="regres"):
        _ = analysis.regres
