"""The stretches that pyarrow parses against the same rows read one by one, and numbers against `float`."""

import random

import numpy as np
import pytest

from ngramlab.text.tables import Table
from ngramlab.text.tables.readers import csv
from ngramlab.text.tables.readers.arrow import ArrowBatch

USUAL = ["1.5", "-2", "word", '"a,b;c"', '"say ""no"""', "é", "7e-3", "NA"]
ODD = ["", " ", " 3", '"two\nlines"', '"\t"', 'in"side', '""', "\0", "\u3000", "日本", "x", "\ufeffa"]


def blocks(content, lines_each):
    lines = content.encode().splitlines(keepends=True)
    return [b"".join(lines[start : start + lines_each]) for start in range(0, len(lines), lines_each)]


def read(content, delimiter, lines_each=25):
    table = Table("t.csv", blocks=blocks(content, lines_each), delimiter=delimiter, header=True)
    batches = list(table.batches())
    rows = [row for batch in batches for row in zip(batch.lines, *map(batch.cells, range(3)), strict=True)]
    return rows, sum(len(batch) for batch in batches if isinstance(batch, ArrowBatch))


@pytest.fixture
def pyarrow_at_once(monkeypatch):
    def switch_on():
        monkeypatch.setattr(csv, "PYARROW_AFTER_BYTES", 0)
        monkeypatch.setattr(csv, "LEAST_STRETCH_BYTES", 1)
        monkeypatch.setattr("ngramlab.text.tables.readers.grid.BATCH_BYTES", 1)

    return switch_on


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("delimiter", ",;\t")
def test_pyarrow_gives_the_rows_that_are_read_one_by_one(pyarrow_at_once, delimiter, seed):
    choose, header = random.Random(seed).choice, ["x", "y", "z"]
    usual = USUAL[:3] if seed == 3 else USUAL

    def line(cells):
        return delimiter.join(cells[:1] + [""] * (seed % 2) + cells[1:] + [""] * (seed % 3)) + "\n"

    rows = [header] + [[choose(usual) for _ in header] for _ in range(2500)]
    for _ in range(150):
        odd = [header, [], ["1"], [" ", "", ""], ["1", "2", '"shut" '], *[[choose(ODD) for _ in header]] * 9]
        rows.insert(choose(range(1000, 2500)), choose(odd))
    content = "".join(map(line, rows))
    one_by_one, _ = read(content, delimiter)
    pyarrow_at_once()
    found, by_pyarrow = read(content, delimiter)
    assert found == one_by_one and by_pyarrow > 300


@pytest.mark.parametrize("form", ["{!r}", "{:.6f}", "{:.16e}", " {:+.3E} ", "{:.0f}"])
def test_numbers_equal_python_s_to_the_last_bit(pyarrow_at_once, form):
    pyarrow_at_once()
    draw = np.random.default_rng(0)
    texts = list(map(form.format, (draw.normal(size=5000) * 10 ** draw.uniform(-3, 9, 5000)).tolist()))
    table = Table("t.csv", blocks=blocks("x,y\n" + "".join(f"1,{text}\n" for text in texts), 500))
    assert table.columns()[1].numbers().tolist() == list(map(float, texts))


@pytest.mark.parametrize("written", ["NA", "", "$1", "1e-300", "0.12345678901234567890"])
def test_a_cell_that_pyarrow_cannot_convert_is_still_read(pyarrow_at_once, written):
    pyarrow_at_once()
    content = "x,y\n" + "1,2.5\n" * 1500 + f"1,{written}\n" + "1,2.5\n" * 500
    expected = np.nan if written in ("", "NA") else float(written.lstrip("$"))
    found = Table("t.csv", blocks=blocks(content, 300)).columns()[1].numbers()
    np.testing.assert_array_equal(found, [2.5] * 1500 + [expected] + [2.5] * 500)
