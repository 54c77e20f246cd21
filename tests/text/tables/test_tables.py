import gzip
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ngramlab.errors import InputError, UsageError
from ngramlab.text.tables import Table
from ngramlab.text.tables.cells import merge_labels
from ngramlab.text.tables.formats import table_format

CLEAN = "size,price,town\n1.5,20,Köln\n2.25,31.5,Málaga\n3,1200.75,Köln\n"
MARKDOWN = "".join(f"| {row.replace(',', ' | ')} |\n" for row in CLEAN.split()).replace("\n", "\n|--:|:-:|---|\n", 1)


@pytest.fixture
def table(tmp_path):
    def write(content, name="table.csv", **settings):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Table(tmp_path / name, **settings)

    return write


def cells(table):
    return [row for _, row in table.rows()]


def check_clean(table):
    size, price, town = table.columns([table.find(name) for name in ("size", "price", "town")])
    assert len(table.names) == 3
    assert size.numbers().tolist() == [1.5, 2.25, 3]
    assert price.numbers().tolist() == [20, 31.5, 1200.75]
    assert town.labels.tolist() == ["Köln", "Málaga", "Köln"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200.75", '"$1,200.75"'),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\r").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("size,price", " SIZE ,Price"),
        "House prices\n" + CLEAN,
        "House prices,,\n,,\n" + CLEAN,
        "Prices, by town\nExported,2024\n\n" + CLEAN,
        "Prices, by town, in euros\n\n" + CLEAN,
        "# made by hand\n# in spring\n" + CLEAN,
        "\n\n" + CLEAN.replace("\n", "\n\n,,\n"),
        "".join(f",{line.replace(',', ',,', 1)},,\n" for line in CLEAN.splitlines()),
        "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
        CLEAN.replace("\n3,", "\nsize,price,town\n3,"),
        gzip.compress(CLEAN.encode()),
        CLEAN.replace("town\n", "town\nm²,€,\n"),
        CLEAN.replace("town\n", "town\n-,-,\n"),
        CLEAN.replace("town\n", "town\n[m2],,(name)\n"),
        f"```csv\n{CLEAN}```\n",
        f"Here it is, as asked:\n\n~~~\n{CLEAN.replace(',', ';')}~~~\n\nIt has three rows, all complete.\n",
        MARKDOWN,
        MARKDOWN.replace("|--:|:-:|---|", "|-|-|-|"),
        f"# Prices\n\nBy town, in euros.\n\n```markdown\n{MARKDOWN}```",
        f"# Prices\n\nBy town, in euros.\n\n{MARKDOWN}\nThat is all.\n",
        CLEAN.replace(",", " | ").replace("town\n", "town\n-----+-----+-----\n") + "(3 rows)\n",
        f"~~~~~~\nPrices\n~~~~~~\n{CLEAN}",
        f'The "best" prices\n\n{MARKDOWN}',
        f"Run this:\n```sh\nmake prices\n```\n{MARKDOWN}",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(table, content):
    check_clean(table(content))


def test_what_is_skipped_is_named_and_lines_keep_their_numbers(table, caplog):
    assert next(table("```\nx,y\nkg,m\n1,2\n3,4\n```\nThe end\n").rows()) == (4, ["1", "2"])
    assert "code fence that opens on line 1" in caplog.text and "line 3 of" in caplog.text and "units" in caplog.text
    assert list(table('a | b\n--|--\n"1 | x \\| y\n').rows()) == [(3, ['"1', "x | y"])]


@pytest.mark.parametrize("row", ["NA,NA,", "three,2,", "?,unknown,Köln", "-,-,Köln", "<5,,", "12o,,", "inf,#DIV/0!,"])
def test_a_first_row_with_gaps_or_slips_is_not_taken_for_units(table, row):
    assert len(cells(table(CLEAN.replace("town\n", f"town\n{row}\n")))) == 4


def test_markdown_inside_a_cell_is_text(table):
    text = f"Look:\n```\n{MARKDOWN}```\nThere."
    assert cells(table(f'label,text\na,"{text}"\nb,no more to say\n')) == [["a", text], ["b", "no more to say"]]


@pytest.mark.parametrize("header", ["text", "label\ttext", "label,text"])
@pytest.mark.parametrize("middle", ["~~~", "```\nx = 1\ny = 2\nz = 3\n```", "name | age\n---|---"])
def test_a_fence_or_a_rule_among_unquoted_rows_drops_none(table, header, middle):
    start = header.replace("label", "a").removesuffix("text")
    content = f"{header}\n{start}good day\n{middle}\n{start}good night\n"
    assert len(cells(table(content, header=True))) == content.count("\n") - 1


def test_a_row_of_dashes_between_bars_does_not_start_the_table_again(table):
    assert cells(table("x|y\n1|2\n3|4\n--|--\n5|6\n")) == [["1", "2"], ["3", "4"], ["--", "--"], ["5", "6"]]


def test_a_fence_in_a_quoted_cell_does_not_close_the_one_round_the_table(table):
    found = table('```csv\nlabel,text\na,"see\n```\nthis"\nb,good day\n```\n')
    assert cells(found) == [["a", "see\n```\nthis"], ["b", "good day"]]


def test_a_bare_bar_in_markdown_prose_does_not_cut_it_short(table):
    found = table("| label | text |\n|---|---|\n| a | one two three four |\n| b | try this one now: ls|wc |\n")
    assert cells(found) == [["a", "one two three four"], ["b", "try this one now: ls|wc"]]


def test_a_markdown_table_may_go_on_after_a_gap_but_another_is_refused(table):
    first = "| a | b |\n|-|-|\n| x | y |\n| - | - |\n\nMore:\n\n"
    assert cells(table(first + "| a | b |\n|---|---|\n| z | w |\n", header=True)) == [
        ["x", "y"],
        ["-", "-"],
        ["z", "w"],
    ]
    with pytest.raises(InputError, match="Another table begins on line 8"):
        cells(table(first + "| c | d |\n|---|---|\n| z | w |\n"))


def test_a_document_in_brackets_is_no_unit(table):
    assert len(cells(table("id,text\nt3a,[deleted]\n6,good day to you\n7,bad day to you\n"))) == 3


@pytest.mark.parametrize("as_array", [False, True])
def test_json_objects_are_rows(table, as_array):
    records = [
        {"size": 1.5, "price": 20, "town": "Köln"},
        {"town": "Málaga", "size": "2.25", "price": 31.5},
        {"size": 3, "price": 1200.75, "town": "Köln"},
    ]
    check_clean(table(json.dumps(records, indent=1) if as_array else "\n\n".join(map(json.dumps, records)), "t.json"))


@pytest.mark.parametrize("mark", ";\t|,")
def test_long_quoted_prose_does_not_hide_the_delimiter(table, mark):
    prose = 'Well, he said, "go on, then",\nand, sighing, I went;\n' * 900
    quoted = prose.replace('"', '""')
    assert cells(table(f'author{mark}text\na{mark}"{quoted}"\nb{mark}"{quoted}"\n')) == [["a", prose], ["b", prose]]


def test_json_keeps_empty_records_and_names_a_bad_line(table):
    assert cells(table('{"text": "a\\ud800"}\n{"text": null}\n{}\n')) == [["a\ufffd"], [""], [""]]
    with pytest.raises(InputError, match=r"Line 2 .* not JSON"):
        table('{"text": "a"}\n{"text": \n')


def test_a_workbook_reads_like_text(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in [["Prices"], [], ["size", "price", "town"], [1.5, 20, "Köln"], [2.25, "31.5", "Málaga"]]:
        sheet.append([None, *row])
    sheet.append([None, 3, 1200.75, "Köln"])
    book.save(tmp_path / "t.xlsx")
    check_clean(Table(tmp_path / "t.xlsx"))
    assert next(Table(tmp_path / "t.xlsx", sheet="data").rows()) == (4, ["1.5", "20", "Köln"])
    with pytest.raises(InputError, match="no sheet 'x'"):
        Table(tmp_path / "t.xlsx", sheet="x")


@pytest.mark.parametrize("suffix", [".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"])
def test_every_kind_of_workbook_is_read(suffix):
    check_clean(Table(Path(__file__).parents[2] / "fixtures" / "workbooks" / f"prices{suffix}"))


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1,2\n3,4\n", ["column 1", "column 2"], 2),
        ("Title\n1,2.5\n3,4.5\n", ["column 1", "column 2"], 2),
        ("1,\n3,4\n5,6\n", ["column 1", "column 2"], 3),
        ("ham,\nham,see you at the station\nspam,win a prize right now\n", ["column 1", "column 2"], 3),
        ("ham,Ok\nham,see you at the station\nspam,win a prize right now\n", ["column 1", "column 2"], 3),
        ("v1,v2\nham,see you at the station\nspam,win a prize right now\n", ["v1", "v2"], 2),
        ("land,2019,2020\nPeru,1.5,2\nChad,3,4\n", ["land", "2019", "2020"], 2),
        (",x\n0,1.5\n1,2.5\n", ["column 1", "x"], 2),
        ("x,x\n0,1.5\n1,2.5\n", ["x", "x (column 2)"], 2),
        ("x\n1,5\n2,5\n3\n", ["x"], 3),
        ("Weights\nkg\n1\n2\n3\n", ["kg"], 3),
        ("1\n2\n3\n", ["column 1"], 3),
        ("ham\nham\nspam\nham\nspam\n", ["column 1"], 5),
        ("a,b\nc,d\na,b\nc,d\nc,d\n", ["column 1", "column 2"], 5),
        ("label,text\n" + "a,one; two\0\n" + "b,three and four\n" * 9, ["label", "text"], 10),
        ("text\nWell, hello\nYes, you\n", ["text"], 2),
        ("The first line\nAnd then, a second\nA third one\n", ["column 1"], 3),
    ],
)
def test_the_header_is_told_from_data(table, content, names, rows):
    found = table(content)
    assert (found.names, len(cells(found))) == (names, rows)


def test_settings_override_what_is_found(table):
    assert table("1,2\n3,4\n", header=True).names == ["1", "2"]
    assert len(cells(table("a,b\n3,4\n", header=False))) == 2
    assert table("a:b\n3:4\n", delimiter=":").names == ["a", "b"]


def test_quoted_breaks_and_long_cells_keep_their_line_numbers(table):
    long = "word, " * 400_000
    found = table(f'label,text\na,"one\n\n""two"""\nb,"{long}"\n\na,end\n')
    assert list(found.rows()) == [(2, ["a", 'one\n\n"two"']), (5, ["b", long]), (7, ["a", "end"])]
    with pytest.raises(UsageError, match="again"):
        cells(found)


@pytest.mark.parametrize("plain_rows", [2, 1500])
def test_stray_quotes_swallow_no_rows(table, plain_rows):
    texts = ["it is a plain row"] * plain_rows + ['"opens', "between", 'closes"', '"Hi" she said', '"never closed', "z"]
    assert cells(table("".join(f"a\t{text}\n" for text in texts), "t.tsv")) == [["a", text] for text in texts]


def test_extra_cells_join_prose_and_are_refused_elsewhere(table):
    assert cells(table("label,text\na,this is the first one\nb,and this is one, too\n"))[1][1] == "and this is one, too"
    with pytest.raises(InputError, match=r"Line 3 .* outside"):
        table("x,y\n1,2\n3,4,5\n6,7\n")


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["1 234,5", "−2", "NA", "1e3"], [1234.5, -2, np.nan, 1000]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["0,123", "(4)", "n/a"], [0.123, -4, np.nan]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
    ],
)
def test_numbers_are_read_as_people_write_them(table, written, values):
    column = table("id\tx\n" + "".join(f"1\t{cell}\n" for cell in written)).columns()[1]
    np.testing.assert_array_equal(column.numbers(), values)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("abc", "not a number"), ("inf", "not finite"), ("1,5", "decimal mark"), ("5%", "unit"), ("1_0", "not a number")],
)
def test_a_bad_number_is_named_with_its_line_and_column(table, cell, cause):
    with pytest.raises(InputError, match=f"Line 4 .* column 'x' .*{cause}"):
        table(f"id\tx\n1\t0.5\n2\t2.5\n3\t{cell}\n").columns()[1].numbers()


@pytest.mark.parametrize(("cell", "mark"), [("1,234", ","), ("1.234", ".")])
def test_an_ambiguous_number_is_settled_by_other_columns_or_the_user(table, cell, mark):
    with pytest.raises(InputError, match="--decimal"):
        table(f"x;y\n{cell};1\n7;2\n").columns()[0].numbers()
    assert table(f"x;y\n{cell};1{mark}5\n7;2\n").columns()[0].numbers()[0] == 1.234
    assert table(f"x;y\n{cell};1\n7;2\n", decimal=".,".replace(mark, "")).columns()[0].numbers()[0] == 1234


@pytest.mark.parametrize(
    "odd", ["", "\n", "x,y,kind\n", '1,2,"a,\nb"\n', "1,,a\n", "1,n/a,a\n", "1,2\n", " 1 ,+2, #a\n"]
)
def test_a_long_table_gives_the_same_columns_as_its_rows(table, odd):
    body = [f"{i},{i / 8},k{i % 3}\n" for i in range(5500)]
    content = "x,y,kind\n" + "".join([*body[:2500], odd, *body[2500:]])
    lines, rows = zip(*table(content).rows(), strict=True)
    x, y, kind = table(content).columns()
    np.testing.assert_array_equal(y.numbers(), [np.nan if row[1] in ("", "n/a") else float(row[1]) for row in rows])
    assert y.lines.tolist() == list(lines) and y.is_numeric and not kind.is_numeric
    assert np.transpose([column.cells.tolist() for column in (x, y, kind)]).tolist() == list(rows)


@pytest.mark.parametrize(("odd", "cause"), [("1,1_0", "not a number"), ("1,inf", "not finite"), ("1,2,3", "outside")])
def test_a_fault_deep_in_a_long_table_keeps_its_line(table, odd, cause):
    with pytest.raises(InputError, match=f"Line 2,502 .*{cause}"):
        table("x,y\n" + "1,2.5\n" * 2500 + odd + "\n1,2.5" * 2500).columns()[1].numbers()


def test_labels_merge_by_case_and_spaces_only():
    found = merge_labels(["spam", " Spam", "spam ", "NA", "007", "7", "", "e\u0301", "é"])
    assert found == ["spam", "spam", "spam", "NA", "007", "7", "", "é", "é"]


def test_columns_are_found_by_name_number_or_shape(table):
    rows = "".join(f"{i},{'ab'[i % 2]},this is story number {i} of the set,A title\n" for i in range(30))
    found = table("n,Kind,story,title\n" + rows)
    assert [found.find("kind"), found.find("3"), found.find(1)] == [1, 2, 0]
    assert (found.text_column(), found.label_column(text=2)) == (2, 1)
    with pytest.raises(InputError, match="2 'Kind'"):
        found.find("sort")
    with pytest.raises(InputError, match="--label-column"):
        table("a,b,text\n" + "x,u,one\ny,v,two\n" * 3).label_column(text=2)
    assert table("id,text\n1,one\n2,two\n").label_column(text=1) is None


@pytest.mark.parametrize("content", ["label,text\na,\nb,\n", "label\na\nb\n", "x,y\n1,2\n"])
def test_labels_and_numbers_are_not_taken_for_text(table, content):
    with pytest.raises(InputError, match="no column of text"):
        table(content).text_column()


def test_table_suffixes(tmp_path):
    assert [table_format(tmp_path / name) for name in ("a.CSV", "a.jsonl.gz", "a.txt")] == ["csv", "jsonl", None]


@pytest.mark.parametrize(
    ("name", "file", "rows", "labels"),
    [("sms", "spam.csv", 5572, 2), ("sms", "SMSSpamCollection", 5574, 2), ("r8", "train.tsv", 5485, 8)],
)
def test_public_tables_read_as_they_are(real_data, name, file, rows, labels):
    found = Table(real_data(name) / file)
    assert (len(found.names), found.text_column(), found.label_column(text=1)) == (2, 1, 0)
    column = found.columns([0])[0].labels.tolist()
    assert (len(column), len(set(column))) == (rows, labels)


@given(content=st.binary(max_size=60) | st.text('ab1.,;\t"\n {}[]:%é\x00', max_size=60).map(str.encode))
@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.xlsx"])
def test_any_bytes_give_a_regular_table_or_our_error(tmp_path_factory, name, content):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content)
    with suppress(InputError):
        found = Table(path)
        columns = found.columns()
        assert len(columns) == len(found.names)
        assert len({len(column.cells.codes) for column in columns}) == 1
        found.label_column(text=found.text_column())
        columns[0].numbers()


def test_a_dos_end_mark_is_no_row(table):
    assert cells(table("a,b\n1,2\n\x1a")) == cells(table("a,b\n1,2\x1a")) == [["1", "2"]]


def test_an_empty_file_is_called_empty(table):
    with pytest.raises(InputError, match="is empty"):
        table(" \n")


def test_a_workbook_whose_data_is_all_hidden_names_the_sheets(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    sheet = book.create_sheet("Raw")
    sheet.sheet_state = "hidden"
    for row in CLEAN.split():
        sheet.append(row.split(","))
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"hidden sheets\. Give --sheet one of: Raw"):
        Table(tmp_path / "t.xlsx")
    check_clean(Table(tmp_path / "t.xlsx", sheet="raw"))


def test_a_workbook_obeys_the_limit_on_decompression(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (70 << 20))
    with pytest.raises(InputError, match="expands over"):
        Table(tmp_path / "t.xlsx")
