"""A corpus gives the same tokens and fingerprints however it is shared out, and counts no text twice."""

import gzip
import os
import pickle
from dataclasses import asdict, replace

import numpy as np
import pytest
import saving

from ngramlab.text.corpus import Corpus
from ngramlab.text.fingerprints import lost_sources, origin, without_path
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.tokenizer import Tokenizer

LOG = [f"entry number {number} of the day" for number in range(100)]


def tokens(corpus, read=Corpus.read):
    encoder = Encoder(Tokenizer())
    return encoder.vocabulary.spell(np.concatenate([np.empty(0, np.int32), *read(corpus, encoder)]))


def sources_of(path):
    corpus = Corpus(path)
    tokens(corpus)
    return corpus.sources


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lines.txt", saving.as_lines(LOG)),
        ("prose.txt", "The wind rose and Mr.\nVane came on deck to see\nwhat had happened.\nIt was late. Oh!\n\n" * 40),
        ("rows.jsonl", saving.as_jsonl(LOG)),
    ],
    ids=["lines", "prose", "rows"],
)
def test_the_parts_of_a_large_file_give_its_tokens_and_its_fingerprint(save, name, content):
    path = save(name, content)
    shared, found = Corpus(path), []
    parts = pickle.loads(pickle.dumps(list(shared.parts(333, Tokenizer()))))
    for part in parts:
        found += tokens(part, Corpus.read_part)
        shared.absorb(part)
    assert len(parts) > 4
    assert found == tokens(Corpus(path))
    assert shared.sources == sources_of(path)


@pytest.mark.parametrize(
    "tokenizer", [Tokenizer(), Tokenizer(pretokenized=True), Tokenizer("char", split="none")], ids=str
)
def test_small_files_read_together_give_what_each_gives_when_streamed(save, tmp_path, monkeypatch, tokenizer):
    contents = [
        "One. Two three\nfour.",
        "",
        " ",
        "a\r\n\r\nb",
        saving.as_jsonl(["x y", "", "z"]),
        "\n",
        *["No end"] * 2,
    ]
    for number, content in enumerate(contents):
        save(f"{number}.txt", content)

    def read():
        corpus, encoder = Corpus(tmp_path), Encoder(tokenizer)
        ids = np.concatenate(list(corpus.read(encoder)))
        return encoder.vocabulary.spell(ids), corpus.sources

    together = read()
    monkeypatch.setattr("ngramlab.text.corpus._SMALL_BYTES", 0)
    assert together == read()


@pytest.mark.parametrize("saved", [saving.as_lines, saving.as_jsonl, saving.as_csv])
@pytest.mark.parametrize("format_1", [False, True])
def test_a_log_that_has_grown_gives_only_its_new_lines(save, monkeypatch, saved, format_1):
    monkeypatch.setattr("ngramlab.text.streams.BLOCK_BYTES", 500)
    path = save("day.log", saved(LOG[:60]))
    (old,) = sources_of(path)
    counted = [replace(old, name=str(path), chars=0, head="", place="") if format_1 else old]
    grown = Corpus(save("day.log", saved(LOG)), counted=counted)
    assert tokens(grown) == tokens(Corpus(LOG[60:]))
    (new,), (whole,) = grown.sources, sources_of(path)
    assert new == replace(whole, tokens=whole.tokens - old.tokens, continues=old.digest)


@pytest.mark.parametrize("block", [7, 8, 9, 500])
def test_a_log_whose_last_line_had_no_end_gains_no_empty_sentence(save, monkeypatch, caplog, block):
    monkeypatch.setattr("ngramlab.text.streams.BLOCK_BYTES", block)
    counted = sources_of(save("day.log", "a b\nc d\ne"))

    def added(more):
        encoder = Encoder(Tokenizer(pretokenized=True))
        ids = np.concatenate(list(Corpus(save("day.log", "a b\nc d\ne" + more), counted=counted).read(encoder)))
        return " ".join(encoder.vocabulary.spell(ids))

    assert added("\nf g\n\nh") == "<s> f g </s> <s> </s> <s> h </s>"
    assert "half-written" not in caplog.text
    assert added(" f\n") == "<s> f </s>"
    assert "half-written" in caplog.text


def test_a_rotated_log_is_known_under_another_name_but_a_shared_first_line_is_not_enough(save):
    counted = sources_of(save("day.log", saving.as_lines(LOG[:60]))) + sources_of(save("short.log", LOG[0] + "\n"))
    assert tokens(Corpus(save("day.log.1.gz", gzip.compress(saving.as_lines(LOG))), counted=counted)) == tokens(
        Corpus(LOG[60:])
    )
    edited = [LOG[0], "another second line", *LOG[2:]]
    assert tokens(Corpus(save("day.log", saving.as_lines(edited)), counted=counted)) == tokens(Corpus(edited))


def test_a_source_keeps_no_folder(save, tmp_path):
    (source,) = sources_of(save("private/a.txt", "Some words."))
    assert source.name == "a.txt"
    assert "private" not in str(asdict(source))
    assert without_path({"name": str(tmp_path / "private/a.txt")}) == {"name": "a.txt", "place": source.place}
    assert without_path({"name": r"C:\Users\me\a.txt"})["name"] == "a.txt"


def test_only_a_file_that_is_read_again_from_its_own_place_is_not_lost(save, tmp_path):
    path, namesake = str(save("one/a.txt", "text")), str(save("two/a.txt", "text"))
    os.mkfifo(pipe := str(tmp_path / "pipe"))
    assert lost_sources([origin(path)], [path, namesake]) == []
    assert lost_sources([{**origin(path), "place": "else"}], [path]) == ["a.txt"]
    assert lost_sources([origin(path)] * 2, [path]) == ["a.txt"]
    assert lost_sources([origin(pipe), origin("-")], [pipe, "-"]) == ["pipe", "standard input"]
