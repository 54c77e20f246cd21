"""Parquet, Arrow, SQLite, data frames and JSON: the tables whose values have types."""

import gzip
import json
import sqlite3
from contextlib import closing

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

import ngramlab
from ngramlab.errors import InputError
from ngramlab.text.decoding import NotTextError
from ngramlab.text.formats.sniffing import signature_of
from ngramlab.text.tables import Table
from ngramlab.text.tables.formats import is_frame

RECORDS = [
    {"n": 1, "score": 1.234, "text": "the first one"},
    {"n": 2, "score": None, "text": None},
    {"n": 3, "score": 2.5, "text": "né, and\nthe last"},
]
CELLS = [["1", "1.234", "the first one"], ["2", "", ""], ["3", "2.5", "né, and\nthe last"]]


def write_stream(path, records):
    table = pa.Table.from_pylist(records)
    with pa.ipc.new_stream(path, table.schema) as stream:
        stream.write_table(table, max_chunksize=2)


def write_database(path, records):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute('create table "my ""posts""" (n, score, text)')
        database.executemany('insert into "my ""posts""" values (:n, :score, :text)', records)
        database.execute("create table settings (name)")


WRITERS = {
    "t.parquet": lambda path, rows: pa.parquet.write_table(pa.Table.from_pylist(rows), path, row_group_size=2),
    "t.feather": lambda path, rows: pa.feather.write_feather(pa.Table.from_pylist(rows), path),
    "t.arrow": write_stream,
    "t.db": write_database,
    "t.jsonl": lambda path, rows: path.write_text("".join(json.dumps(row) + "\n" for row in rows)),
    "columns.json": lambda path, rows: pd.DataFrame(rows).to_json(path),
}


def check(table):
    (batch, *others) = table.batches()
    assert table.names == ["n", "score", "text"] and table.text_column() == 2
    rows = [list(row) for part in [batch, *others] for row in zip(*map(part.cells, range(3)), strict=True)]
    assert rows == CELLS
    assert [line for part in [batch, *others] for line in part.lines] == [1, 2, 3]
    assert batch.take([1, 0]).records() == batch.take([1, 0]).to_arrow().to_pylist() == RECORDS[1::-1]
    assert list(batch.take([1]).lines) == [2] and not batch.take([])


def from_json(content, name="t.jsonl", lines_each=500, **settings):
    lines = content.encode(errors="surrogateescape").splitlines(keepends=True)
    blocks = [b"".join(lines[start : start + lines_each]) for start in range(0, len(lines), lines_each)]
    return Table(name, blocks=blocks, **settings)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows_stored_or_compressed(tmp_path, name):
    WRITERS[name](tmp_path / name, RECORDS)
    check(Table(tmp_path / name))
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
    check(Table(tmp_path / f"{name}.gz"))
    assert Table(tmp_path / name, decimal=",").columns()[1].numbers()[::2].tolist() == [1.234, 2.5]


@pytest.mark.parametrize("name", list(WRITERS)[:4])
def test_a_binary_table_in_a_pipe_is_known_by_its_start_and_refused_if_cut(tmp_path, name):
    WRITERS[name](tmp_path / name, RECORDS)
    content = (tmp_path / name).read_bytes()
    check(Table("-", format=signature_of(content), content=content))
    with pytest.raises(InputError, match="standard input cannot be read"):
        list(Table("-", format=signature_of(content), content=content[:-30][:5000]).rows())


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.Table.from_pylist])
def test_a_frame_of_any_library_is_a_table(make):
    assert is_frame(make(RECORDS)) and not is_frame(pd.Series(["a"])) and not is_frame(RECORDS)
    check(Table.of_frame(make(RECORDS)))


def test_a_frame_s_index_and_its_missing_values_shift_nothing():
    frame = pd.DataFrame({0: [pd.NA, "b", float("nan"), 7]}, index=[9, 3, 3, 0])
    assert list(Table.of_frame(frame).rows()) == [(1, [""]), (2, ["b"]), (3, [""]), (4, ["7"])]


def test_row_groups_can_be_read_apart(tmp_path):
    WRITERS["t.parquet"](tmp_path / "t.parquet", RECORDS)
    assert [rows for rows, _ in Table(tmp_path / "t.parquet").row_groups] == [2, 1]
    (batch,) = Table(tmp_path / "t.parquet", row_groups=range(1, 2)).batches(only=[2])
    assert (list(batch.lines), batch.cells(2)) == ([3], [CELLS[2][2]])


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl"])
def test_inner_fields_are_columns(tmp_path, name):
    records = [{"body": "good day", "author": {"id": 7, "name": "a"}}, {"body": "bad day", "author": None}]
    WRITERS[name](tmp_path / name, records)
    table = Table(tmp_path / name)
    assert table.names == ["body", "author.id", "author.name"]
    assert table.label_column(text=0) == table.find("author") == 2
    (batch,) = table.batches()
    assert (batch.cells(2), batch.records()) == (["a", ""], records)


def test_a_database_s_table_is_chosen_by_name_and_a_model_is_no_corpus(tmp_path):
    write_database(tmp_path / "t.db", RECORDS)
    with pytest.raises(InputError, match=r"no table 'x'.* settings"):
        Table(tmp_path / "t.db", sheet="x")
    with pytest.raises(InputError, match="is empty"):
        Table(tmp_path / "t.db", sheet="Settings")
    ngramlab.LanguageModel.train(["a b", "b c"], tmp_path / "model.db")
    with pytest.raises(NotTextError, match="is a model"):
        Table(tmp_path / "model.db")


LATE = '{"text": "a"}\n' * 1500 + '{"text": "b", "meta": {"n": 5}}\n{"text": "c"}\n'


def test_a_field_that_first_appears_late_is_a_column():
    assert from_json(LATE).columns()[1].numbers()[1500] == 5
    table = from_json(LATE)
    assert table.find("meta.n") == 1 and table.complete_names() == ["text", "meta.n"]
    assert list(table.rows())[1499:] == [(1500, ["a", ""]), (1501, ["b", "5"]), (1502, ["c", ""])]
    assert from_json("[" + ",".join(LATE.splitlines()) + "]\n").find("meta.n") == 1


def test_a_piece_of_a_file_keeps_its_lines_and_the_fields_that_it_lacks():
    batches = list(from_json(LATE, first_line=11, names=["meta.n", "gone"]).batches(only=[0, 1]))
    assert (batches[-1].lines[0], batches[-1].cells(0), batches[-1].cells(1)) == (1511, ["5", ""], ["", ""])


def test_a_tolerant_table_loses_only_the_lines_that_are_damaged():
    content = '{"text": "a\udcff"}\n{"text": "b", "q": NaN}\r\n\n{"text": \n5\n{"text": "c"}\n'
    (batch,) = from_json(content, tolerant=True).batches()
    assert (batch.lines, batch.cells(0), batch.unreadable) == ([1, 2, 4, 5, 6], ["", "b", "", "", "c"], [0, 2, 3])
    assert batch.take([1]).stored == [b'{"text": "b", "q": NaN}\r\n']


def test_one_line_of_a_pipe_is_answered_before_the_next_is_read():
    def pipe():
        yield b'{"text": "a"}\n'
        pytest.fail("waited for a second line")

    assert next(Table("-", blocks=pipe()).batches()).cells(0) == ["a"]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document",
    [
        {"name": "chat", "members": [{"id": 1}], "messages": [{"text": "a"}, {"text": "b"}]},
        {"data": {"children": [{"data": {"body": "a"}}, {"data": {"body": "b"}}]}},
        {"text": ["a", "b"], "n": [1, 2]},
        {"first": {"text": "a"}, "second": {"text": "b"}},
        ["a", "b"],
    ],
)
def test_records_are_found_inside_a_json_document(document, indent):
    table = from_json(json.dumps(document, indent=indent) + "\n", "t.json")
    assert [cells[table.text_column()] for _, cells in table.rows()] == ["a", "b"]


def test_a_lone_record_is_not_mistaken_for_the_list_that_it_holds():
    table = from_json('{"text": "a b", "entities": [{"text": "a"}, {"text": "b"}]}\n', "t.json")
    assert [cells[0] for _, cells in table.rows()] == ["a b"]


def test_the_text_may_first_appear_late():
    table = from_json('{"n": 1}\n' * 1500 + '{"n": 2, "text": "at last"}\n')
    assert table.text_column() == 1 and list(table.rows())[-1] == (1501, ["2", "at last"])


@pytest.mark.parametrize("name", ["t.jsonl", "t.parquet", "t.feather"])
def test_labels_are_found_among_long_documents(tmp_path, name):
    records = [{"n": i, "by": "abc"[i % 3], "text": f"book {i} " * 80_000} for i in range(9)]
    WRITERS[name](tmp_path / name, records)
    assert Table(tmp_path / name).label_column(text=2) == 1


def test_a_saved_frame_s_index_is_no_column_and_its_times_are_text(tmp_path):
    times = pd.to_datetime(["2024-05-03 09:00:00.000000001"] * 3, utc=True)
    pd.DataFrame({"at": times}, index=[5, 2, 9]).to_parquet(tmp_path / "t.parquet")
    assert next(Table(tmp_path / "t.parquet").rows()) == (1, ["2024-05-03 09:00:00.000000001"])


def test_the_sample_of_json_lines_keeps_their_lines():
    sample = from_json('{"text": "a"}\n\n{"text": "b"}\n').sample
    assert (sample.lines, sample.stored) == ([1, 3], [b'{"text": "a"}\n', b'{"text": "b"}\n'])


def test_a_table_without_rows_is_one_that_a_folder_skips(tmp_path):
    (tmp_path / "t.csv").write_text("label,text\n")
    (tmp_path / "t.json").write_text("[]")
    pa.parquet.write_table(pa.Table.from_pylist(RECORDS)[:0], tmp_path / "t.parquet")
    for path in tmp_path.iterdir():
        with pytest.raises(NotTextError, match="no rows") as refusal:
            Table(path)
        assert refusal.value.reason == "empty"
