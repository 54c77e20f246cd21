"""Subword tokenisers against the libraries' own pieces."""

import sys
from dataclasses import asdict

import numpy as np
import pytest

from ngramlab import InputError, UsageError
from ngramlab.text.tokens import subwords as module
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.segments import subword_offsets
from ngramlab.text.tokens.tokenizer import Tokenizer

TEXT = "The wind rose. We did not\nsleep 世界 on deck.\n\n \nI saw nothing"


def spelt(encoder, ids):
    return encoder.vocabulary.spell(ids)


def marked(pieces, segments):
    return [token for segment in segments for token in ["<s>", *pieces(segment), "</s>"]]


def test_each_line_or_sentence_has_the_library_s_pieces(subwords):
    path, pieces = subwords
    encoder = Encoder(Tokenizer.of(tokenizer=path))
    ids, offsets = encoder.documents([TEXT, "", "Rain"])
    lines = ["The wind rose. We did not", "sleep 世界 on deck.", "I saw nothing"]
    assert spelt(encoder, ids) == marked(pieces, [*lines, "Rain"])
    assert offsets[1] == offsets[2] == len(marked(pieces, lines))
    assert set(encoder.vocabulary.names) == {"<unk>", *spelt(encoder, ids)}
    encoder = Encoder(Tokenizer.of(tokenizer=path, split="sentence", lowercase=True))
    expected = marked(pieces, ["the wind rose.", "we did not sleep 世界 on deck.", "i saw nothing"])
    assert spelt(encoder, encoder.documents([TEXT])[0]) == expected


@pytest.mark.parametrize("split", ["line", "sentence", "none"])
def test_chunks_may_be_cut_anywhere(subwords, split):
    encoder = Encoder(Tokenizer.of(tokenizer=subwords[0], split=split))
    assert np.concatenate(list(encoder.document(TEXT))).tolist() == encoder.documents([TEXT])[0].tolist()


def test_pieces_join_to_ordinary_text_wherever_a_prompt_stops(subwords):
    path, pieces = subwords
    tokenizer = Tokenizer.restored(asdict(Tokenizer.of(tokenizer=path)))
    text = "The captain stood on deck in the café."
    assert tokenizer.join(pieces(text)) == (text, True)
    encoder = Encoder(tokenizer)
    start = spelt(encoder, encoder.prompt("The captain "))
    assert start == ["<s>", *pieces("The captain")]
    rest = pieces(text)[len(start) - 1 :]
    assert tokenizer.join(rest, "The captain ")[0] == text
    assert "".join(tokenizer.shown(rest)).startswith(" stood on deck") and tokenizer.shown(["</s>"]) == ["</s>"]
    assert encoder.gram("stood on") == rest[: len(encoder.gram("stood on"))]
    assert encoder.gram("<s> The captain") == start


def test_offsets_place_each_token_in_the_text(subwords):
    tokenizer = Tokenizer.of(tokenizer=subwords[0], split="none")
    text = "The wind\r\n\nrose on deck"
    places = subword_offsets(text, tokenizer)
    assert len(places) == len(Encoder(tokenizer).tokens([text])[0])
    covered = sorted({at for start, stop in places for at in range(start, stop)})
    assert "".join(text[at] for at in covered if not text[at].isspace()) == "Thewindroseondeck"


@pytest.mark.parametrize("content", [b"", b"some words\n", b'{"a": 1}', b"{\xff"])
def test_what_is_no_tokeniser_is_refused(tmp_path, content):
    (tmp_path / "tokenizer.json").write_bytes(content)
    with pytest.raises(InputError, match=r"tokenizer\.json .* Give a tokenizer\.json"):
        Tokenizer.of(tokenizer=tmp_path)


def test_contrary_options_and_a_missing_library_are_named(subwords, monkeypatch):
    tokenizer = Tokenizer.of(tokenizer=subwords[0])
    assert len(repr(tokenizer)) < 200 and len(tokenizer.differences(Tokenizer())) < 200
    with pytest.raises(UsageError, match="--tokenizer"):
        Tokenizer.of(tokenizer=subwords[0], unit="char")
    module.load.cache_clear()
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    assert "subwords" in str(tokenizer)
    with pytest.raises(UsageError, match="pip install"):
        Encoder(tokenizer)


@pytest.mark.parametrize("subwords", ["byte-level"], indirect=True)
def test_part_of_a_character_is_not_well_formed_and_is_shown_as_its_piece(subwords):
    path, pieces = subwords
    tokenizer, part = Tokenizer.of(tokenizer=path), pieces("世")[:1]
    assert not tokenizer.join(part)[1] and tokenizer.shown(part) == part


def test_a_library_that_is_too_new_is_blamed_and_not_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("tokenizers.__version__", "1.0.1")
    (path := tmp_path / "tokenizer.json").write_text('{"version": "1.0"}')
    with pytest.raises(UsageError, match="pip install 'tokenizers<1'"):
        Tokenizer.of(tokenizer=path)
