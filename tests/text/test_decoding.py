"""A file gives its right text, or a refusal that names `--encoding`."""

import subprocess
import sys

import pytest

from ngramlab import InputError, UsageError

RUSSIAN = "Вчера мы долго гуляли по городу и говорили о книгах."
POLISH = "Wczoraj długo spacerowaliśmy po mieście i rozmawialiśmy o książkach."
FRENCH = "Hier, nous étions à la fenêtre et nous avons parlé de l'été passé."


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((RUSSIAN, encoding) for encoding in ("cp866", "cp1251", "koi8-r", "utf-16-le")),
        *((POLISH, encoding) for encoding in ("iso-8859-2", "cp1250")),
        *((FRENCH, encoding) for encoding in ("mac_roman", "cp1252")),
        *(("昨日は町を歩いて、本の話をしました。", encoding) for encoding in ("cp932", "euc_jp", "iso2022_jp")),
    ],
)
def test_older_encodings_are_found(texts_in, text, encoding):
    assert texts_in("a.txt", f"{text}\n".encode(encoding) * 4) == [text] * 4


@pytest.mark.parametrize("text", ["café", "können", "It’s 5€", "£100"])
def test_an_accent_or_two_is_western(texts_in, text):
    assert texts_in("a.txt", text.encode("cp1252")) == [text]


def test_bytes_that_show_no_encoding_are_refused(texts_in):
    with pytest.raises(InputError, match=r"do not show which encoding.*--encoding"):
        texts_in("a.txt", b"\xa1\xfe \xb7\xd7\xa6 \xf7\xac")


def test_encodings_that_fit_equally_well_but_differ_are_refused(texts_in, monkeypatch):
    tie = [{"encoding": name, "confidence": 0.3} for name in ("Windows-1250", "ISO-8859-2")]
    monkeypatch.setattr("chardet.detect_all", lambda *sample, **settings: tie)
    assert texts_in("a.txt", "čtyři řeky".encode("iso-8859-2")) == ["čtyři řeky"]
    with pytest.raises(InputError, match="do not show which encoding"):
        texts_in("a.txt", "čtyři řeky a šest".encode("iso-8859-2"))


def test_one_stray_byte_in_utf8_is_shown_and_can_be_read_past(texts_in):
    content = f"{FRENCH}\n".encode() * 3 + b"caf\xe9\n"
    with pytest.raises(InputError, match=r"not UTF-8 throughout: the byte 0xE9 follows .*caf.*--encoding"):
        texts_in("a.txt", content)
    assert texts_in("a.txt", content, encoding="utf-8:replace") == [FRENCH] * 3 + ["caf\ufffd"]


def test_a_character_may_lie_across_two_blocks(texts_in, monkeypatch):
    monkeypatch.setattr("ngramlab.text.streams.BLOCK_BYTES", 64)
    monkeypatch.setattr("ngramlab.text.decoding.BLOCK_BYTES", 64)
    for length in range(60, 66):
        assert texts_in("a.txt", "a" * length + "€\r\nb") == ["a" * length + "€", "b"]


def test_an_encoding_that_does_not_exist_is_refused(texts_in):
    with pytest.raises(UsageError, match="no encoding"):
        texts_in("a.txt", "text", encoding="klingon")


def test_plain_utf8_loads_no_library(save):
    code = (
        "import sys; from ngramlab.text.records import RecordStream; "
        "list(RecordStream(sys.argv[1]).records()); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code, save("a.txt", FRENCH)], capture_output=True, text=True, check=True
    )
    assert not {"chardet", "xopen", "lxml", "numpy", "numba", "pyarrow"} & set(loaded.stdout.split())
