import shutil
import sqlite3
import subprocess

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

from ngramlab import LanguageModel
from ngramlab.store.schema import BLOCK
from ngramlab.store.writer import Destination


@given(
    st.sampled_from([1, 255, 256, 2**16, 2**32, 2**63 - 1]), st.lists(st.integers(0, 3 * BLOCK), min_size=1, max_size=4)
)
def test_integers_of_any_range_come_back_from_any_slice(spread, cuts):
    values = np.random.default_rng(0).integers(-spread, spread, 3 * BLOCK, endpoint=True)
    store = Destination(None).write("test", lambda w: [w.append("x", part) for part in np.split(values, sorted(cuts))])
    assert np.array_equal(store.array("x"), values)
    assert np.array_equal(store.read("x", min(cuts), max(cuts)), values[min(cuts) : max(cuts)])


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float32", "float64"])
def test_arrays_keep_their_type_and_shape(dtype):
    values = np.random.default_rng(0).normal(100, 80, (700, 30)).clip(0, 255).astype(dtype)
    store = Destination(None).write("test", lambda w: [w.append("x", values), w.append("empty", values[:0])])
    assert store.array("x").dtype == dtype
    assert np.array_equal(store.array("x"), values)
    assert store.array("empty").shape == (0, 30)


@pytest.mark.parametrize(
    "settings", [{"order": 3}, {"order": 1}, {"order": 3, "prune": "1,2"}, {"order": 20, "unit": "char"}]
)
def test_the_sql_view_equals_counts_at_every_order(tmp_path, settings):
    size = 20 if "unit" in settings else 4000
    lines = [*reference.lines(reference.zipf_corpus(0, size, 70_000)), "it's '; drop table meta; -- é"]
    lines += [" ".join(f"x{i} y" for i in range(3 * size))]
    model = LanguageModel.train(lines, tmp_path / "m.db", **settings)
    database = sqlite3.connect(tmp_path / "m.db")
    for n in range(1, model.order + 1):
        rows = database.execute("select context, token, count from ngrams where n = ?", (n,))
        shown = [
            (model.tokenizer.separator.join([context] * (n > 1) + [token]), count) for context, token, count in rows
        ]
        assert sorted(shown) == sorted(model.counts(order=n, top=0))
    database.close()


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs the sqlite3 shell")
def test_a_stock_shell_reads_the_counts(tmp_path):
    LanguageModel.train(["a b a b a"], tmp_path / "m.db", pretokenized=True)
    query = (
        "select context, token, count from ngrams where n = 2 order by count desc limit 2; select tokens from sources"
    )
    assert sorted(subprocess.check_output(["sqlite3", tmp_path / "m.db", query], text=True).split()) == [
        "6",
        "a|b|2",
        "b|a|2",
    ]
