"""Files and folders as people really save them give the model that the clean ones give."""

import bz2
import csv
import json
import os
import subprocess
import unicodedata
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ngramlab import InputError, LanguageModel, NgramError
from ngramlab.text import decoding
from ngramlab.text.formats.gutenberg import strip_boilerplate

TEXT = "“Où est le café?” she asked — twice.\nThe naïve waiter smiled; it cost 5 €.\n\nSo we left the café.\n"


def counts(inputs, **options):
    model = LanguageModel.train(inputs, order=2, **options)
    return list(model.counts(order=2, top=0))


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-be"),
        TEXT.encode("cp1252"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.rstrip().encode(),
        unicodedata.normalize("NFD", TEXT).encode(),
        TEXT.replace(" ", "\u00a0").encode(),
    ],
)
@pytest.mark.parametrize("unit", ["word", "char"])
def test_encodings_line_ends_accents_and_spaces(tmp_path, data, unit):
    (tmp_path / "saved.txt").write_bytes(data)
    assert counts(tmp_path / "saved.txt", unit=unit) == counts([TEXT], unit=unit)
    model = LanguageModel.train([TEXT], unit=unit)
    assert model.score_file(tmp_path / "saved.txt")[:5] == pytest.approx(model.score(TEXT)[:5])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_first_accent_megabytes_in(tmp_path, caplog, encoding):
    (tmp_path / "late.txt").write_bytes(("Plain words go on here.\n" * 130_000 + TEXT).encode(encoding))
    assert LanguageModel.train(tmp_path / "late.txt", order=1).count("café") == 2
    assert ("as Windows-1252" in caplog.text) == (encoding == "cp1252")


def test_a_few_control_characters_do_not_make_text_binary(tmp_path):
    (tmp_path / "log.txt").write_bytes(b"\x1b[31mred\x1b[0m b\x08bold \x03\n")
    assert decoding.read_text(tmp_path / "log.txt") == "\x1b[31mred\x1b[0m b\x08bold \x03\n"


def test_one_line_of_100_megabytes(tmp_path):
    (tmp_path / "line.txt").write_bytes(b"antidisestablishmentarianism-and-its-opponents so " * 2_000_000)
    assert LanguageModel.train(tmp_path / "line.txt", order=2).count("so") == 2_000_000


def test_input_past_a_limit_is_refused(tmp_path):
    (tmp_path / "bomb.bz2").write_bytes(bz2.compress((b"a" * 99 + b" ") * 10_000) * 5000)
    for read in (counts, decoding.read_text):
        with pytest.raises(InputError, match="expands over 500 times"):
            read(tmp_path / "bomb.bz2")
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(InputError, match="limit for one document"):
        decoding.read_text(tmp_path / "huge.txt")


def test_a_messy_folder_gives_the_clean_model_and_names_what_it_skipped(ngram):
    Path("my böoks/__MACOSX").mkdir(parents=True)
    Path("my böoks/__MACOSX/._a.txt").write_text("junk")
    Path("my böoks/.DS_Store").write_text("junk")
    Path("my böoks/à b.txt").write_text(TEXT)
    Path("my böoks/empty.txt").touch()
    Path("my böoks/cover.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    Path("my böoks/scan.pdf").write_bytes(b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n")
    Path("my böoks/loop").symlink_to(".")
    Path("my böoks/broken").symlink_to("nowhere")
    os.mkfifo("my böoks/pipe")
    for _ in range(2):  # The second time, the model lies among its own corpus.
        notes = ngram("train", "my böoks", "--order", 2, "-m", "my böoks/m.db").stderr
        assert list(LanguageModel.open("my böoks/m.db").counts(order=2, top=0)) == counts([TEXT])
    for name in ("__MACOSX", ".DS_Store", "empty.txt", "cover.png", "scan.pdf", "loop", "m.db", "Skipped 2 files"):
        assert name in notes


BOOK = (
    "The Project Gutenberg EBook of X\n\n*** START OF THIS PROJECT GUTENBERG EBOOK\nX ***\n"
    + TEXT * 9
    + "End of the Project Gutenberg EBook of X\n*** END OF THIS PROJECT GUTENBERG EBOOK X ***\nThe licence.\n"
)


def test_gutenbergs_boilerplate_is_pointed_out_and_left_out_on_request(ngram):
    Path("book.txt").write_text(BOOK)
    assert "--strip-gutenberg" in ngram("train", "book.txt").stderr
    assert counts("book.txt", strip_gutenberg=True) == counts([TEXT * 9])
    twice = BOOK * 2
    assert "".join(strip_boilerplate([twice[:200], *twice[200:]])) == TEXT * 18
    assert "".join(strip_boilerplate([TEXT])) == TEXT


@pytest.mark.parametrize("name", ["macbeth_pg1533", "die_verwandlung_pg22367", "romeo_juliet_pg1513"])
def test_real_gutenberg_books_lose_their_licence(real_data, name):
    path = real_data("books") / f"{name}.txt"
    whole, book = (LanguageModel.train(path, order=1, strip_gutenberg=strip) for strip in (False, True))
    assert whole.count("copyright") > 0 == book.count("copyright")
    assert book.info().tokens > 0.8 * whole.info().tokens


def test_a_text_column_or_field_trains_like_its_texts(ngram):
    texts = ["Well, hello there", 'She said "no"', "Third one here"]
    with Path("t.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([("ID", "Text", "note"), *((k, t, "x") for k, t in enumerate(texts))])
    Path("t.jsonl").write_text("".join(json.dumps({"url": "u", "words": text}) + "\n" for text in texts))
    assert counts("t.csv") == counts("t.jsonl", text_column="words") == counts(texts)
    assert "from 'Text'" in ngram("train", "t.csv").stderr


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.binary(max_size=200) | st.text(max_size=80).map(str.encode),
    st.sampled_from([b"", b"\x1f\x8b\x08", b"BZh9", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd", b"\xff\xfe", b'{"text": "']),
    st.sampled_from(["txt", "gz", "xz", "zst", "csv", "jsonl", "xlsx"]),
)
def test_arbitrary_bytes_raise_only_our_own_errors(ngram, data, start, suffix):
    path = Path(f"any.{suffix}")
    path.write_bytes(start + data)
    model = LanguageModel.train([TEXT])
    actions = (
        lambda: LanguageModel.train(path).sample(),
        lambda: LanguageModel.train(path, unit="char").next("a"),
        lambda: model.score_file(path),
        lambda: LanguageModel.open(path),
    )
    for action in actions:
        try:
            assert action() is not None
        except NgramError as error:
            assert "\n" not in str(error)


def test_a_pipe_is_decompressed_within_the_same_limit(tmp_path):
    def piped(data):
        (tmp_path / "data").write_bytes(data)
        with subprocess.Popen(["cat", tmp_path / "data"], stdout=subprocess.PIPE) as cat:
            return decoding.read_text(f"/dev/fd/{cat.stdout.fileno()}")

    assert piped(bz2.compress("café au lait".encode())) == piped("café au lait".encode()) == "café au lait"
    with pytest.raises(InputError, match="expands over 500 times"):
        piped(bz2.compress((b"a" * 99 + b" ") * 10_000) * 5000)
