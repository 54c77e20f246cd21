"""Telling a table from prose, and its text and labels from its other columns."""

import hashlib

import pytest

from ngramlab.errors import InputError
from ngramlab.text.tables import Table
from ngramlab.text.tables.formats import looks_delimited, sniff_table

DIGESTS = [hashlib.sha256(bytes(i)).hexdigest() for i in range(30)]
COLUMNS = {
    "short": [f"see you at {i}" for i in range(30)],
    "long": [f"this is story number {i}, which goes on for very much longer than the others do" for i in range(30)],
    "links": [f"https://example.org/{digest}.jpg,https://example.org/b" for digest in DIGESTS],
    "addresses": [f"some.long.name{i}@mail.example.org" for i in range(30)],
    "hashes": DIGESTS,
    "codes": [f"vX{digest[:9]}_Q1" * 3 for digest in DIGESTS],
    "paths": [f"/data/speech/session one/{i}.wav".replace(" ", "_") for i in range(30)],
    "times": [f"2024-05-03 09:00:{i:02} +0000" for i in range(30)],
    "lists": [["a list of", f"several words {i}"] for i in range(30)],
    "labels": ["good", "bad"] * 15,
}


def table(**kinds):
    return Table.of_objects({name: COLUMNS[kind][i] for name, kind in kinds.items()} for i in range(30))


@pytest.mark.parametrize("kind", ["links", "addresses", "hashes", "codes", "paths", "times", "lists"])
def test_what_is_written_for_machines_is_never_the_text(kind):
    assert table(a=kind, b="short").text_column() == 1
    with pytest.raises(InputError, match="no column of text"):
        table(a=kind).text_column()


@pytest.mark.parametrize("name", ["Content", "message", "full_text", "reviewText", "Tweet Text"])
def test_a_well_named_column_beats_a_longer_one(name):
    assert table(notes="long", **{name: "short"}).text_column() == 1


@pytest.mark.parametrize(("name", "kind"), [("title", "short"), ("review", "labels"), ("text_id", "short")])
def test_a_name_that_only_sounds_like_text_does_not(name, kind):
    assert table(story="long", **{name: kind}).text_column() == 0


def test_a_caller_may_prefer_a_name_for_the_labels():
    found = table(category="labels", Author="labels", text="long")
    assert (found.label_column(text=2), found.label_column(text=[2], prefer=["author"])) == (0, 1)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ('{"text": "a"}\n', "jsonl"),
        ('[\n {\n  "text": "a"', "jsonl"),
        ('"Author ID","Content"\r\n"1","hello"\r\n', "csv"),
        (",label,text\n0,a,hello\n", "csv"),
        ("id\tfull_text\n1\thello\n", "tsv"),
        ("ham\tone\nspam\ttwo\nham\tthree\n", "tabbed"),
        ("7\tone\n8\ttwo\n12\tthree\n", "numbered"),
        ("0\tone\n1\ttwo\n0\tthree\n", "tabbed"),
        ("Well, text, I said,\nand left, at once.\n", None),
        ('{"Hello," she said.}\n', None),
        ("\tIndented\n\tprose\n\tlines\n", None),
    ],
)
def test_a_table_is_told_from_its_start(start, expected):
    assert sniff_table(start) == expected


def test_a_time_that_repeats_is_no_label():
    records = [{"at": "2024-05-03 09:00", "text": text} for text in COLUMNS["long"]]
    assert Table.of_objects(records).label_column(text=1) is None


def test_a_sender_is_the_author_but_does_not_hide_another_label():
    found = table(sender="labels", spam="labels", text="long")
    assert found.label_column(text=2, prefer=["author"]) == 0
    with pytest.raises(InputError, match="'sender' or 'spam'"):
        found.label_column(text=2)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ('v1,v2,,\nham,"Go on, then",,\nspam,Win now,,\n', "csv"),
        ("id;story\n1;It rained, and rained.\n", "csv"),
        ('"1","A title","The story,\nin two lines"\n"2","B","c"\n"1","D","e"\n', "csv"),
        ("text\nIt rained.\n", "csv"),
        ("Well, I went.\nThen, I came back.\nSo, that was that.\n", None),
        ("I paid 1,200 for it\nHe paid 3,000 more\nWe owe 4,500 now\n", None),
        ("I went,\nand came,\nand went,\n", None),
        ("a,b\n", None),
    ],
)
def test_a_piped_table_is_told_from_sentences(start, expected):
    assert looks_delimited(start) == (expected == "csv")
