import gzip
import json
from pathlib import Path

import pytest
import saving
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ngramlab.errors import InputError, NgramError
from ngramlab.text.documents import read_documents
from ngramlab.text.records import RecordStream

PAIRS = [("café", "one small text here"), ("café", "a second small text"), ("tea", "and then the third one")]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def pairs(*inputs, **options):
    found = read_documents(*inputs, **options)
    return list(zip(found.labels, found.texts, strict=True))


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "Text,Label\n", "{1},{0}\n"),
        ("a.csv", "v1;v2;;\n", "{0};{1};;\r\n"),
        ("no suffix", "", "{0}\t{1}\n"),
        ("a.jsonl", "", '{{"body": "{1}", "topic": "{0}"}}\n'),
        ("a.train", "\n", "__label__{0} {1}\n\n"),
        ("a.txt.gz", "", "__label__{0}\t{1}\n"),
    ],
)
def test_every_kind_of_file_gives_the_same_documents(tmp_path, name, header, row):
    data = (header + "".join(row.format(*pair) for pair in PAIRS * 3)).encode()
    write(tmp_path, {name: gzip.compress(data) if name.endswith("gz") else data})
    assert pairs(tmp_path / name) == pairs(tmp_path / name, labelled=False) == PAIRS * 3
    assert [record.text for record in RecordStream(tmp_path / name).records() if record.text] == [
        text for _, text in PAIRS * 3
    ]


@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_clutter_in_a_folder_is_skipped_and_named(tmp_path, caplog, encoding):
    clean = {f"{label}/my file {i}.txt": text for i, (label, text) in enumerate(PAIRS)}
    clutter = {
        "README.md": "About",
        ".DS_Store": b"\0\1",
        "__MACOSX/tea/x": "x",
        "tea/empty.txt": " \n",
        "tea/scan.PDF": "%PDF-1.4",
        "tea/picture.png": b"\x89PNG\xff\0",
        "tea/model": b"SQLite format 3" + bytes(500),
    }
    (write(tmp_path, clean | clutter) / "tea" / "loop").symlink_to(tmp_path)
    assert pairs(tmp_path, encoding=encoding) == pairs(tmp_path, encoding=encoding, labelled=False) == PAIRS
    assert all(name.partition("/tea")[0] in caplog.text for name in [*clutter, "loop"])


def test_names_give_labels_in_a_flat_folder(tmp_path):
    write(tmp_path, {f"{label}_Title_{i}.txt": text for i, (label, text) in enumerate(PAIRS)} | {"README": "About"})
    assert pairs(tmp_path) == pairs(sorted(tmp_path.glob("*.txt"))) == PAIRS
    write(tmp_path, {"stray.txt": "text"})
    assert read_documents(tmp_path, labelled=False).labels == [None] * 4
    with pytest.raises(InputError, match=r"stray\.txt has no label"):
        read_documents(tmp_path)


def test_python_texts_take_labels_from_a_list_or_a_mapping():
    labels, texts = zip(*PAIRS, strict=True)
    assert pairs(texts, labels) == pairs({"café": texts[:2], "tea": texts[2:]}) == PAIRS
    assert read_documents(texts, [7, "Tea ", "tea"]).labels == ["7", "Tea", "Tea"]
    with pytest.raises(InputError, match="2 labels for 3"):
        read_documents(texts, labels[:2])
    with pytest.raises(InputError, match="text 2 has no label"):
        read_documents(texts, ["a", float("nan"), "b"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "__label__a one\n__label__b two\nthree\n", "a.txt:3 has no label"),
        ("a.txt", "__label__a __label__b one\n", "a.txt:1 has 2 labels"),
        ("a.csv", "label,text\nwith space,one\n,two\n", "a.csv:3 has no label"),
        ("a.csv", "text\none\ntwo\n", "--label-column"),
    ],
)
def test_a_missing_label_is_an_error_with_its_line(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_documents(write(tmp_path, {name: content}) / name)


def test_every_kind_of_missing_label_is_missing():
    pandas = pytest.importorskip("pandas")
    for labels in (
        ["a", pandas.NA],
        pandas.Series(["a", None], dtype="string"),
        pandas.Series([1, None], dtype="Int64"),
    ):
        with pytest.raises(InputError, match="text 2 has no label"):
            read_documents(["one", "two"], labels)


TAGS = [("bug",), ("bug", "ui"), ("ui",), (), ("ui", "docs"), ("docs",)]
TAGGED = [f"ticket number {number} is about something" for number in range(len(TAGS))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", saving.as_jsonl(TAGGED, labels=TAGS)),
        ("a.parquet", saving.as_parquet(TAGGED, labels=TAGS)),
        ("a.csv", saving.as_csv(TAGGED, labels=[str(list(tags)) for tags in TAGS])),
        ("a.csv", saving.as_csv(TAGGED, labels=["; ".join(tags) for tags in TAGS])),
        ("a.csv", saving.as_csv(TAGGED, **{tag: [int(tag in tags) for tags in TAGS] for tag in ("bug", "ui", "docs")})),
        (
            "a.txt",
            "\n".join("".join(f"__label__{t} " for t in tags) + text for tags, text in zip(TAGS, TAGGED, strict=True)),
        ),
    ],
    ids=["JSON lists", "Parquet lists", "written lists", "a separator", "a column a label", "fastText"],
)
def test_several_labels_a_document(save, name, content):
    assert pairs(save(name, content), several_labels=True) == list(zip(TAGS, TAGGED, strict=True))


def test_a_list_of_labels_never_becomes_one_class():
    assert read_documents(TAGGED, [list(tags) for tags in TAGS], several_labels=True).labels == TAGS
    with pytest.raises(InputError, match="text 2 has 2 labels"):
        read_documents(TAGGED, TAGS)


def test_a_comma_in_a_name_separates_nothing_unless_it_is_said_to():
    names = ["Austen, Jane", "Austen, Henry", "Eliot, George"]
    assert read_documents(TAGGED[:3], names, several_labels=True).labels == names
    assert read_documents(TAGGED[:3], names, several_labels=True, label_separator=",").labels[0] == ("Austen", "Jane")
    assert read_documents(TAGGED[:3], ["a", "b", "a;b"], several_labels=True, label_separator="none").labels[2] == "a;b"


def test_a_table_in_a_label_folder_takes_that_label_unless_it_names_its_own(save, tmp_path):
    save("ann/a.csv", saving.as_csv(["one", "two", "three"], device=["phone"] * 3))
    save("shard/b.csv", saving.as_csv(["four"], author=["tom"], category=["news"]))
    assert read_documents(tmp_path, label_names=("author",)).labels == ["ann", "ann", "ann", "tom"]


def test_columns_can_be_chosen(tmp_path):
    path = write(tmp_path, {"a.csv": "label,text,stars,summary\nx,long words here,007,short\n"}) / "a.csv"
    assert pairs(path, text_column="Summary", label_column=3) == [("007", "short")]


def test_a_stream_has_one_document_an_input_even_if_empty(tmp_path):
    rows = "".join(json.dumps({"text": text}) + "\n" for text in ("a", "", "c"))
    write(tmp_path, {"in/a.txt": "a", "in/b.txt": "", "in/sub/c.txt": "c", "rows.jsonl": rows, "lines": "a\n\nc\n"})
    for name, lines in (("in", False), ("rows.jsonl", False), ("lines", True)):
        assert [record.text for record in RecordStream(tmp_path / name, lines=lines).records()] == ["a", "", "c"]
    assert [record.text for record in RecordStream(tmp_path / "lines").records()] == ["a\n\nc"]


def test_the_working_folder_is_read_like_any_other(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"a/x.txt": "one", "b/y.txt": "two"}))
    found = read_documents(Path())
    assert (found.labels, found.files) == (["a", "b"], [str(tmp_path / "a/x.txt"), str(tmp_path / "b/y.txt")])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary() | st.lists(st.sampled_from(["__label__", "a", " ", "\n", "\t", ",", '"', "text"])).map("".join))
def test_any_content_gives_documents_or_our_own_error(tmp_path, content):
    for labelled in (True, False):
        try:
            found = read_documents(write(tmp_path, {"input": content}) / "input", labelled=labelled)
        except NgramError:
            continue
        assert len(found) == len(found.labels) > 0


def test_a_work_with_numbered_lines_or_speakers_stays_one_document(save):
    lines = ["In the morning we set out.", "By noon it rained on us.", "At night we came home again."]
    numbered = save("Ann_Psalms.txt", "".join(f"{number}\t{line}\n" for number, line in enumerate(lines, 1)))
    play = save("Tom_Play.txt", "".join(f"ANN\t{line}\n" for line in lines))
    assert pairs([numbered, play]) == [("Ann", "\n\n".join(lines)), ("Tom", play.read_text().strip())]


def test_several_columns_of_labels_hold_tags_or_say_yes_or_no(save):
    tags = save("a.csv", "text,tag_1,tag_2\n" + "it broke,Urgent,Bug\nmy bill,Billing,\n" * 3)
    for named in (None, ["tag_1", "tag_2"]):
        assert read_documents(tags, several_labels=True, label_column=named).labels[:2] == [
            ("Urgent", "Bug"),
            ("Billing",),
        ]
    flags = "text,urgent,bug\nit broke,1,1\nit is slow,0,{}\n"
    found = read_documents(save("b.csv", flags.format("yes")), several_labels=True, label_column=[2, 3])
    assert found.labels == [("urgent", "bug"), ("bug",)]
    with pytest.raises(InputError, match=r"Line 3 .* 'Maybe' in column 'bug'"):
        read_documents(save("b.csv", flags.format("Maybe")), several_labels=True, label_column=[2, 3])


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_where_reads_only_the_rows_with_those_values(save, ngram, suffix):
    saved = getattr(saving, f"as_{suffix}")(["one", "two", "three"], author=["Tom", "Pia", "tom"], year=[1, 1, 2])
    path = save(f"chat.{suffix}", saved)
    assert read_documents(path, labelled=False, where={"author": "TOM"}).texts == ["one", "three"]
    assert read_documents(path, labelled=False, where={"author": ["Tom", "Pia"], "year": 1}).texts == ["one", "two"]
    ngram("train", path, "--where", "author=Pia")
    assert [row["ngram"] for row in ngram("counts", "--order", 1, "--json").records if "<" not in row["ngram"]] == [
        "two"
    ]
    assert "Did you mean 'Pia' or" in ngram("train", path, "--where", "author=Pi", status=1).stderr
