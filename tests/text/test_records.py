"""The record stream keeps every record in its place, and opens nothing that it was not told is a file."""

import io
import os
import pickle
import sys
from pathlib import Path

import pytest
import saving

from ngramlab import InputError, UsageError
from ngramlab.text.inputs import one_text
from ngramlab.text.pieces import parts
from ngramlab.text.records import Record, RecordStream


def texts(inputs, **options):
    return [record.text for record in RecordStream(inputs, **options).records()]


def test_a_record_has_its_source_row_text_and_fields(save):
    path = save("a.csv", 'id,title,body\n7,One,"two\nlines"\n\n8,,three\n')
    first, second = RecordStream(path, text_column=["title", 3]).records(fields=True)
    assert first == Record(str(path), "One\ntwo\nlines", 2, (), {"id": "7", "title": "One", "body": "two\nlines"})
    assert (second.name, second.text) == (f"{path}:5", "three")


def test_batches_hold_the_same_records_in_the_same_order(save):
    inputs = [
        save("a.txt", "one\ntwo\n"),
        Record("mine", "three"),
        save("b.jsonl", saving.as_jsonl(["four", "", "five"])),
    ]
    inputs += [save("c.txt", ""), inputs[0]]
    stream = RecordStream(inputs, judged=True)
    one_by_one = [(record.name, record.text) for record in stream.records()]
    assert [text for _, text in one_by_one] == ["one\ntwo", "three", "four", "", "five", "", "one\ntwo"]
    assert [pair for batch in stream.batches() for pair in zip(batch.names(), batch.texts, strict=True)] == one_by_one


def test_a_string_to_judge_is_a_text_whatever_lies_on_the_disk(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("notes.txt", "secret"), save("hello", "secret")
    for messages in (["."], ["n/a"], ["notes.txt"], ["hello", "notes.txt"], ["-"]):
        assert texts(messages, judged=True) == messages
    assert texts([Path("notes.txt")], judged=True) == ["secret"]
    assert one_text("hello") == Record("text 1", "hello")


def test_a_lone_string_to_learn_from_is_a_path(save):
    assert texts(str(save("a b", "one"))) == ["one"]
    with pytest.raises(InputError, match=r"does not exist.*\[text\]"):
        texts("The wind rose in the night. " * 400)


def test_strings_that_were_meant_as_files_are_refused_with_the_fix(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("books/a", "one")
    for call in (
        lambda: texts(["a.txt", "b.txt"]),
        lambda: texts(["books"]),
        lambda: texts(["a.txt", "My notes.docx"], judged=True),
        lambda: texts("books", judged=True),
        lambda: texts([Path("books"), "b.txt"]),
        lambda: one_text("corpora/questioned/letter.txt"),
    ):
        with pytest.raises(InputError, match="Path"):
            call()
    assert texts(iter(["a.txt", "books"])) == ["a.txt", "books"]


def test_a_missing_value_keeps_its_place():
    pandas, polars, pyarrow = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))
    values = [None, "one", None, "two"]
    columns = [
        values,
        iter(values),
        pandas.Series(values),
        pandas.Series(values, dtype="string"),
        polars.Series(values),
    ]
    tables = [pandas.DataFrame({"text": values}), polars.DataFrame({"text": values}), pyarrow.table({"text": values})]
    for inputs in (*columns, pyarrow.array(values), *tables, [{"text": value} for value in values]):
        assert texts(inputs, judged=True) == ["", "one", "", "two"]
    with pytest.raises(InputError, match="Text 2 is a int"):
        texts(["one", 2])


def test_an_open_file_is_read_as_its_file_would_be():
    assert texts(io.StringIO("one\ntwo\n")) == ["one\ntwo"]
    assert texts(io.BytesIO(saving.as_csv(["one", "two"]))) == ["one", "two"]


@pytest.mark.parametrize("lines", [saving.as_lines(["one", "two"]), saving.as_jsonl(["one", "two"])])
def test_a_live_pipe_gives_each_line_before_the_next_is_written(monkeypatch, lines):
    reader, writer = os.pipe()
    os.set_blocking(reader, False)  # So reading ahead ends the stream early, and cannot hang the test.
    with os.fdopen(reader) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        batches = RecordStream(Path("-"), live=True).batches()
        for line, text in zip(lines.splitlines(keepends=True), ["one", "two"], strict=True):
            os.write(writer, line)
            assert next(batches).texts == [text]
    os.close(writer)


@pytest.mark.parametrize(
    "lines", [["é\r\n".encode() * 3, b"\xff\n", b"b\r"], [b'{"text": "a" }\r\n', b"{\xff\n", b'{"text":"b"}\n']]
)
def test_a_tolerant_stream_keeps_each_lines_bytes_and_marks_the_unreadable(save, lines):
    batches = list(next(RecordStream(save("a", b"".join(lines)), tolerant=True).inputs()).batches())
    assert b"".join(line for batch in batches for line in batch.stored()) == b"".join(lines)
    assert [batch.stored()[index] for batch in batches for index in batch.unreadable] == [lines[1]]
    assert batches[-1].texts[-1] == "b"


@pytest.mark.parametrize("content", ["1\tone two\n2\tthree\n3\tfour\n", "__label__a one\n", "<html> one\n"])
def test_pretokenized_text_stays_as_it_is(texts_in, content):
    assert texts_in("text", content, pretokenized=True) == content.splitlines() != texts_in("text", content)


def test_a_play_is_rows_to_learn_from_and_one_passage_to_judge(save):
    play = "ANN\tWho is there?\nTOM\tIt is only me.\nANN\tThen come in at once.\nTOM\tI am wet through."
    assert len(texts(save("play.txt", play))) == 4
    assert texts(save("play.txt", play), passages=True) == [play]


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("a.csv", {"sheet": "one"}),
        ("a.csv", {"lines": True}),
        ("a.jsonl", {"delimiter": ";"}),
        ("a.parquet", {"encoding": "cp1252"}),
        ("a.docx", {"text_column": "text"}),
        ("a.html", {"header": False}),
    ],
)
def test_a_setting_that_applies_to_no_input_is_refused(save, name, setting):
    path = save(name, getattr(saving, f"as_{name[2:]}")(["one"]))
    with pytest.raises(UsageError, match="does not apply"):
        next(RecordStream(path, **setting).records())
    assert texts(path, shared=True, **setting) == ["one"]


def test_column_options_on_a_folder_reach_its_tables_or_are_refused(save, caplog):
    folder = save("in/README.txt", "About these files").parent
    with pytest.raises(UsageError, match="--text-column is for tables"):
        texts(folder, text_column="other")
    save("in/a.csv", saving.as_csv(["one"], other=["two"]))
    assert texts(folder, text_column="other") == ["two"]
    assert "README.txt" in caplog.text


def test_a_folder_leaves_out_what_is_excluded(save):
    folder = save("in/a.txt", "one").parent
    outputs = [save("in/kept.txt", "no"), save("in/kept/a.txt", "no").parent]
    assert texts(folder, exclude=outputs) == ["one"]
    assert texts([save("first/b.txt", "two").parent, folder], exclude=iter(outputs)) == ["two", "one"]


def test_a_link_to_itself_gets_one_message_or_is_skipped(save, tmp_path):
    save("a.txt", "one")
    (tmp_path / "loop").symlink_to("loop")
    assert texts(tmp_path) == ["one"]
    with pytest.raises(InputError, match="cannot be read"):
        texts(tmp_path / "loop")


def test_wildcards_are_expanded_where_no_shell_does_it(save, tmp_path, monkeypatch):
    save("a [1].txt", "one"), save("b.txt", "two"), save("c.log", "no")
    monkeypatch.setattr("ngramlab.text.folders.sys", type("sys", (), {"platform": "win32"}))
    assert texts(tmp_path / "*.txt") == ["one", "two"]


@pytest.mark.parametrize("suffix", ["lines", "jsonl", "parquet"])
def test_the_pieces_of_a_file_hold_its_records_with_their_rows(save, suffix):
    rows = [f"café number {number}" for number in range(500)]
    options = {"rows_a_group": 40} if suffix == "parquet" else {}
    stream = RecordStream(save(f"a.{suffix}", getattr(saving, f"as_{suffix}")(rows, **options)))
    shared = pickle.loads(pickle.dumps(list(parts(stream, 1500))))
    batches = [batch for part in shared for opened in part.inputs() for batch in opened.batches()]
    assert len(shared) > 3
    assert [pair for batch in batches for pair in zip(batch.rows, batch.texts, strict=True)] == list(enumerate(rows, 1))


def test_every_batch_can_have_a_field_that_first_appears_late(save, monkeypatch):
    monkeypatch.setattr("ngramlab.text.streams.BLOCK_BYTES", 100)
    path = save("a.jsonl", '{"text": "one"}\n' * 20 + '{"text": "two", "late": [1]}\n')
    first, *_, last = (batch.own_columns() for batch in RecordStream(path, all_columns=True).batches())
    assert (first["late"][0], last["late"][-1]) == (None, [1])
    assert next(RecordStream(["one"]).batches()).own_columns() == {"source": ["text 1"], "text": ["one"]}


def test_a_tolerant_stream_marks_a_record_that_has_no_text(save):
    (batch,) = RecordStream(
        save("a.jsonl", '{"text": ""}\n{"text": 3}\n{"id": 1}\n{"text": "a"}\n'), tolerant=True
    ).batches()
    assert batch.unreadable == [1, 2]


@pytest.mark.parametrize("header", ["v1,v2\n", ""])
def test_piped_csv_is_read_as_its_file_is_even_with_no_usual_name(save, header):
    content = header + "".join(f'{n % 2},"Story {n}, which is a long one to tell"\n' for n in range(6))
    assert texts(io.StringIO(content)) == texts(save("a.csv", content))
    assert texts(io.StringIO("Well, yes.\nNo, never.\nOh, why?")) == ["Well, yes.\nNo, never.\nOh, why?"]


def test_json_columns_are_rows_even_if_one_column_holds_objects(texts_in):
    assert texts_in("a.json", '{"text": ["a b", "c d"], "meta": [{"id": 1}, {"id": 2}]}') == ["a b", "c d"]
    assert texts_in("a.json", '{"tags": ["x", "y"], "posts": [{"text": "a b"}, {"text": "c d"}]}') == ["a b", "c d"]
