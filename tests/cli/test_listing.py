import csv
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ngramlab import LanguageModel
from ngramlab.cli.lm import listing, score_output
from ngramlab.text import decoding

LINES = ["a b c", "", 'a "zé\\bra" \x1b[2J', "b b b b a"]


def test_rows_laid_out_on_paper():
    names = listing.strings(["é", "", "long"]).take(np.array([2, 0, 1]))
    values = listing.figures(np.array([-1.23456789, -math.inf, -0.0]))._replace(width=9)
    assert listing.lines(3, [names, "|", values, "\n"]) == "long| -1.23457\né|     -inf\n|      0.0\n"
    assert listing.lines(0, [listing.numbers(np.empty(0)), "\n"]) == ""


@given(st.lists(st.floats(1e-15, 1e5) | st.floats(-1e5, -1e-15), min_size=1))
def test_figures_are_right_to_six_digits_and_json_is_exact(values):
    shown = listing.lines(len(values), [listing.figures(np.array(values)), " "]).split()
    assert list(map(float, shown)) == pytest.approx(values, rel=5.01e-6, abs=0)
    assert all(float(text) == float(f"{float(text):.6g}") for text in shown)
    rows = listing.json_lines(len(values), {"name": '"\n', "x": listing.numbers(np.array(values))}).splitlines()
    assert list(map(json.loads, rows)) == [{"name": '"\n', "x": value} for value in values]


@pytest.mark.parametrize("smoothing", ["kneser-ney", "mle", "stupid-backoff"])
def test_the_rows_by_line_and_token_are_what_python_gives(ngram, monkeypatch, smoothing):
    monkeypatch.setattr(score_output, "_ROWS", 2)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 7)
    model = LanguageModel.train(["a b c", "b a"], "ngram.db", pretokenized=True, smoothing=smoothing)
    text = "\n".join(LINES) + "\n"

    def finite(record):
        return {key: None if isinstance(x, float) and not math.isfinite(x) else x for key, x in record.items()}

    lines, tokens = (ngram("score", "--text", text, "--by", by, "--json").records for by in ("line", "token"))
    for number, (row, score) in enumerate(zip(lines, model.score_many(LINES), strict=True), 1):
        assert row == pytest.approx(finite(score.as_dict() | {"line": number}))
    assert tokens == [finite({"source": "text", **token._asdict()}) for token in model.score_tokens(text)]
    table = list(csv.reader(ngram("score", "--text", text, "--by", "token").stdout.splitlines()[1:], delimiter="\t"))
    assert [(row[0], row[3]) for row in table[6:8]] == [('"zé\\bra"', "1"), ("\\x1b[2J", "1")]
