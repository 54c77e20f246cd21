"""The compiled reader against the one that takes a row at a time, and its numbers against `float`."""

import json
import random

import numpy as np
import pytest

from ngramlab.text.tables.bulk import pack
from ngramlab.text.tables.delimited import Lines
from ngramlab.text.tables.table import Table

USUAL = ["1.5", "-2", "word", '"a,b;c"', '"say ""no"""', "é", "7e-3", "NA"]
ODD = ["", " ", " 3", '"two\nlines"', '"\t"', 'in"side', '""', "\0", "\u3000", "日本", "x"]


def read(path, delimiter):
    table = Table(path, "utf-8", delimiter=delimiter, header=True)
    return table.names, list(table.rows())


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("delimiter", ",;\t ")
def test_packed_rows_are_those_read_one_by_one(tmp_path, monkeypatch, delimiter, seed):
    choose, header = random.Random(seed).choice, ["x", "y", "z"]

    def row(cells):
        return delimiter.join(cells[:1] + [""] * (seed % 2) + cells[1:] + [""] * (seed % 3))

    odd = [cell for cell in ODD if delimiter != " " or cell.strip()]
    rows = [header] + [[choose(USUAL) for _ in header] for _ in range(3000)]
    for _ in range(300):
        rows.insert(
            choose(range(1000, 3000)),
            choose([header, [], ["1"], ["1", "2", '"shut" '], *([[choose(odd) for _ in header]] * 9)]),
        )
    path = tmp_path / "table.csv"
    path.write_text("\n".join(map(row, rows)), "utf-8")
    monkeypatch.setattr("ngramlab.text.decoding.CHUNK_BYTES", 997)
    monkeypatch.setattr("ngramlab.text.tables.table.SAMPLE_ROWS", 10)
    monkeypatch.setattr("ngramlab.text.tables.table.BULK_BYTES", 1 << 30)
    slowly, taken = read(path, delimiter), []
    monkeypatch.setattr("ngramlab.text.tables.table.BULK_BYTES", 1)
    monkeypatch.setattr("ngramlab.text.tables.table.pack", lambda *given: taken.append(pack(*given)) or taken[-1])
    assert read(path, delimiter) == slowly
    assert sum(len(packed.lines) for packed in taken) > 1000


def parsed(texts, mark="."):
    return pack(Lines(["\n".join(texts) + "\n"]), [0], None).numbers(mark)[0]


@pytest.mark.parametrize("form", ["{!r}", "{:.6f}", "{:.16e}", " {:+.3E} ", "{:.0f}", "{:.17g}"])
def test_numbers_equal_python_s_to_the_last_bit(form):
    draw = np.random.default_rng(0)
    texts = list(map(form.format, (draw.normal(size=50_000) * 10 ** draw.uniform(-3, 9, 50_000)).tolist()))
    found, expected = parsed(texts), np.array(list(map(float, texts)))
    is_read = ~np.isnan(found)
    assert is_read.mean() > 0.99 and found[is_read].tobytes() == expected[is_read].tobytes()


def test_what_is_not_surely_a_number_is_left():
    halfway = ["9007199254740993", "4503599627370497.5"]
    others = ["-", ".", "e5", "1e", "1e+", "1.2.3", "1 2", "1_0", "1,5", "0x1", "inf", "1e400", "1e-23", "9" * 40, "٣"]
    assert np.isnan(parsed(halfway + others)).all()
    assert parsed([".5", "5.", "007", "1e22"]).tolist() == [0.5, 5, 7, 1e22]
    np.testing.assert_array_equal(parsed(["1,5", "1.5", "2"], ","), [1.5, np.nan, 2])
    np.testing.assert_array_equal(parsed(["1,5", "1.5", "102"], ""), [np.nan, np.nan, 102])


@pytest.mark.parametrize("label", ["é", "a\0b"])
def test_rows_of_other_formats_are_packed_too(tmp_path, label):
    (tmp_path / "t.jsonl").write_text("".join(json.dumps({"x": i / 7, "kind": label}) + "\n" for i in range(2500)))
    x, kind = Table(tmp_path / "t.jsonl").columns()
    assert x.numbers().tolist() == [i / 7 for i in range(2500)] and kind.labels.counts() == {label: 2500}


@pytest.mark.parametrize("written", ["NA", "", "$1", "1e-300", "0.12345678901234567890"])
def test_a_cell_that_is_left_is_still_read(tmp_path, written):
    (tmp_path / "t.csv").write_text("x,y\n" + "1,2.5\n" * 9000 + f"1,{written}\n" + "1,2.5\n" * 9000)
    expected = np.nan if written in ("", "NA") else float(written.lstrip("$"))
    found = Table(tmp_path / "t.csv").columns()[1].numbers()
    np.testing.assert_array_equal(found, [2.5] * 9000 + [expected] + [2.5] * 9000)
