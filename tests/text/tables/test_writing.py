"""Every format gives back, to an independent reader, the table that was written."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ngramlab import InputError, LanguageModel, ModelError, UsageError, to_frame
from ngramlab.store.files import created_table
from ngramlab.text.tables.writing import beside_own

TEXTS = ['a "quoted", word', "two\nlines", "tab\there", "今日", "@tom thanks!", "- a list", "<b>&amp;"]
TABLE = {"text": TEXTS, "count": np.arange(7), "share": np.arange(7) / 8}


def query(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        return pd.read_sql(sql, connection)


READERS = {
    "t.csv": pd.read_csv,
    "t.CSV.gz": pd.read_csv,
    "t.tsv": pd.read_table,
    "t.jsonl": lambda path: pd.read_json(path, lines=True),
    "t.json": pd.read_json,
    "t.parquet": pd.read_parquet,
    "t.arrow": pd.read_feather,
    "t.xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
    "t.db": lambda path: query(path, "select * from things"),
}


def write(path, *chunks, replace=False):
    with created_table(path, "things", replace) as add:
        for chunk in chunks:
            add(chunk)
    return path


@pytest.mark.parametrize("name", READERS)
def test_pandas_reads_what_was_written_in_chunks(tmp_path, name):
    chunks = [{name: values[part] for name, values in TABLE.items()} for part in (slice(0, 3), slice(3, 7))]
    found = READERS[name](write(tmp_path / name, *chunks))
    assert found.to_dict("list") == {name: list(values) for name, values in TABLE.items()}


@pytest.mark.parametrize("name", READERS)
def test_a_failure_leaves_nothing_and_a_table_is_replaced_only_when_asked(tmp_path, name):
    with pytest.raises(KeyboardInterrupt), created_table(tmp_path / name, "things", False) as add:
        add(TABLE)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    path = write(tmp_path / name, TABLE)
    with pytest.raises(ModelError, match="--replace"):
        write(path, {"n": [1]})
    with pytest.raises(KeyboardInterrupt), created_table(path, "things", True) as add:
        add({"n": [1]})
        raise KeyboardInterrupt
    assert len(READERS[name](path)) == 7
    assert READERS[name](write(path, {"n": [1]}, replace=True)).to_dict("list") == {"n": [1]}


def test_formulas_stay_text(tmp_path):
    formulas = ["=1+1", "{=1+1}", '+HYPERLINK("x")', "@SUM(A1)", "-2+cmd|x"]
    sheet = openpyxl.load_workbook(write(tmp_path / "t.xlsx", {"=a": formulas})).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(text, "s") for text in ["=a", *formulas]]
    found = pd.read_csv(write(tmp_path / "t.csv", {"=a": ["=1+1", "@SUM(A1)", "-5", "=", "a\rb"]}))
    assert found.to_dict("list") == {"'=a": ["'=1+1", "'@SUM(A1)", "-5", "=", "a\rb"]}


def test_lists_and_numbers_that_are_not_finite(tmp_path):
    table = {"tags": [["a", "b"], []], "value": [float("nan"), float("inf")]}
    assert write(tmp_path / "t.csv", table).read_text() == 'tags,value\n"[""a"",""b""]",\n[],inf\n'
    assert write(tmp_path / "t.jsonl", table).read_text().startswith('{"tags":["a","b"],"value":null}\n')
    assert READERS["t.xlsx"](write(tmp_path / "t.xlsx", table))["value"].tolist()[1] == float("inf")


def test_a_database_keeps_its_other_tables_and_a_model_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "mine.db")) as connection:
        connection.executescript("create table other(a); insert into other values (5);")
    assert query(write(tmp_path / "mine.db", TABLE, replace=True), "select a from other").a.tolist() == [5]
    LanguageModel.train(["a b c."], tmp_path / "model.db")
    with pytest.raises(ModelError, match="holds a model"):
        write(tmp_path / "model.db", TABLE, replace=True)


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    with pytest.raises(InputError, match="32,767 characters"):
        write(tmp_path / "t.xlsx", {"text": ["a" * 40_000]})
    with pytest.raises(InputError, match="several types"):
        write(tmp_path / "t.parquet", {"id": [1]}, {"id": ["one"]})
    for name in ("t.doc", "t.parquet.gz"):
        with pytest.raises(UsageError):
            write(tmp_path / name, TABLE)
    assert not list(tmp_path.iterdir())


def test_a_loop_of_links_is_named(tmp_path):
    Path(tmp_path / "t.csv").symlink_to(tmp_path / "t.csv")
    with pytest.raises(ModelError, match="loop"):
        write(tmp_path / "t.csv", TABLE)


def test_our_columns_never_replace_the_inputs_own():
    assert list(beside_own({"Label": [], "text": []}, {"label": [], "score": []})) == [
        "Label",
        "text",
        "ngram_label",
        "score",
    ]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_records_become_rows_of_a_frame(library):
    class Pair(NamedTuple):
        word: str
        count: int

    @dataclass
    class Entry:
        word: str
        count: int

    frame = to_frame([Pair("a", 1), Entry("b", 2)], library)
    assert type(frame).__module__.startswith(library)
    assert np.asarray(frame["count"]).tolist() == [1, 2]
    assert len(to_frame(Pair("a", 1), library)) == 1


def test_a_workbook_has_wide_enough_columns_and_keeps_numbers_as_numbers(tmp_path):
    table = {
        "version": ["51", "", "-0.5"],
        "code": ["007", "12", "3"],
        "id": ["1" * 18] * 3,
        "text": ["word " * 40] * 3,
    }
    sheet = openpyxl.load_workbook(write(tmp_path / "t.xlsx", table)).active
    assert [cell.value for cell in sheet[2]][:3] == [51, "007", "1" * 18]
    assert [cell.value for cell in sheet[4]][:2] == [-0.5, "3"]
    assert [int(sheet.column_dimensions[letter].width) for letter in "ACD"] == [9, 20, 62]
