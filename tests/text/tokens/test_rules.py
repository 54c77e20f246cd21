"""What stays whole, in each version of the rules, and that it is written back as it came."""

import random
import string
from dataclasses import asdict

import pytest

from ngramlab import UsageError
from ngramlab.text.tokens import rules
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.sentences import mark_sentences
from ngramlab.text.tokens.tokenizer import Tokenizer

WHOLE = [
    *("https://example.org/a_(b)?c=1,2&d=%20#e", "www.example.org/x", "example.com", "t.co/Ab3xQ", "ftp://a.b/"),
    *("https://ru.example.org/Москва", "first.last+tag@mail.example.co.uk", "@tom_o", "@_a__b_", "@a@example.social"),
    *("#allotment", "#день2", "and/or", "km/h", "24/7", "и/или", "AT&T", "C++", "C#"),
    *(":)", ":-)", ":)))", ";)", ":(", ":D", ":P", ":/", ":'(", "=]", "<3", "^_^", "-_-", ">:("),
    *('צה"ל', "צה״ל", 'ח"כים', 'להט"ביות', "צ׳יפס", "צ'יפס", "וכו׳", "בית־הספר"),
]
LYRICS = "[Verse]\nI left the kettle on the stove\nAnd walked out in the rain.\nThe lamps were lit\nAnd dark\n\n" * 3


def tokens(text, **settings):
    encoder = Encoder(Tokenizer(**settings))
    return encoder.vocabulary.spell(encoder.documents([text])[0])[1:-1]


def shown(text, **settings):
    return " ".join(tokens(text, **settings)).replace("</s> <s>", "|")


@pytest.mark.parametrize("token", WHOLE)
def test_it_is_one_token_and_is_written_back_as_it_came(token):
    text = f'See {token} now, or "go to {token} soon" (and {token} too).'
    assert tokens(text).count(token) == 3
    assert Tokenizer().join(tokens(text)) == (text, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Try https://a.org/x. Or (www.b.org/y), a@b.org!", "Try https://a.org/x . | Or ( www.b.org/y ) , a@b.org !"),
        ("见https://a.org了解", "见 https://a.org 了 解"),
        ("thanks:) so (he said;) at 3:30 it was #1", "thanks :) so ( he said ; ) at 3:30 it was # 1"),
        ("Note:Do it.Then x<30 a@b", "Note : Do it . Then x < 30 a @ b"),
        ('אמר "שלום" ב"הארץ" ו"צה"ל"', 'אמר " שלום " ב " הארץ " ו " צה"ל "'),
    ],
)
def test_punctuation_round_them_stays_apart(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize("text", ["so *very good* and **bold** 😂😂👍🏽❤️🎉 ok", "cout << n == 2 * 3 * 4"])
def test_emphasis_doubled_signs_and_runs_of_emoji_are_written_tight(text):
    assert Tokenizer().join(tokens(text)) == (text, True)


@pytest.mark.parametrize("version", [1, 2])
def test_the_quick_cases_of_the_pattern_change_no_token(version):
    draw = random.Random(version)
    parts = [*string.punctuation, *"aZ3DP\né", "Mr", "12", "www", "com", "http://", "<s>", "a.b", "\u0301", "אב"]
    text = "\n".join("".join(draw.choices(parts, k=6)) for _ in range(30_000))
    plain = rules.compiled("|".join(("\n", *rules._TOKENS[version])))
    assert rules.token_pattern(version).findall(text) == plain.findall(text)


def test_curly_and_straight_apostrophes_give_the_same_tokens():
    assert tokens("’Tis the dogs’ day, isn’t it? Пʼять") == tokens("'Tis the dogs' day, isn't it? П'ять")
    assert tokens("isn’t", unit="char")[3] == "’"


def test_a_space_ends_a_thai_sentence_but_not_round_a_number_or_a_repeat():
    assert shown("มา ไป 10 คน ๆ ก\nข").replace(" ", "") == "มา|ไป10คนๆก|ข"
    assert Tokenizer().for_text("วันนี้อากาศดีมาก ฉันไปตลาดตอนเช้า\n" * 9).split == "sentence"
    assert Tokenizer().for_text("วัน นี้ อากาศ ดี มาก\n" * 9).split == "line"


def test_verse_is_read_a_line_at_a_time():
    assert Tokenizer().for_text(LYRICS).split == "line"
    assert Tokenizer().for_text(LYRICS.lower()).split == "sentence"


def test_paragraphs_are_prose_though_headings_outnumber_them():
    paragraph = "It rained all day, and nobody came to the shop until the lamps were lit. " * 4
    assert Tokenizer().for_text(("Contents\nChapter\nPage\n" * 2 + paragraph + "\n") * 5).split == "sentence"


def test_an_alphabet_of_words_keeps_sentences():
    text = "Mr. Hill’s well-known 'café', no. 5. It isn't far--go!\n\nYes"
    assert shown(text, alphabet="a-z'") == "mr hill's well known caf no | it isn't far go | yes"
    assert shown("It isn't. So", alphabet="a-z") == "it isnt | so"
    assert "".join(tokens("Go on. So", unit="char", alphabet="a-z", split="sentence")) == "go on</s><s>so"


def test_settings_stored_without_a_version_keep_the_released_rules():
    """The expected tokens are those that release 0.1.0 gives."""
    released = Tokenizer.restored({"unit": "word", "pretokenized": False, "split": "auto", "lowercase": False})
    text = 'Don’t see and/or http://a.org/b, @c :) e.g. Mr. X--1,000.5... ‘צה"ל’ มา ไป'
    expected = 'Don’t see and / or http : / / a . org / b , @ c : ) e.g. Mr. X -- 1,000.5 ... | ‘ צה " ל ’ ม า ไ ป'
    assert shown(text, **asdict(released)) == expected
    assert shown("Well-known. It’s", alphabet="a-z'-", split="none", rules=1) == "well-known its"
    assert released.for_text(LYRICS).split == "sentence"
    assert Tokenizer.restored(asdict(Tokenizer())) == Tokenizer()
    assert not released.differences(Tokenizer()) and "version 1" in released.differences(Tokenizer(), exact=True)
    with pytest.raises(UsageError, match="Upgrade"):
        Tokenizer.restored({"rules": 99})


def test_bare_tokens_keep_literal_markers():
    encoder = Encoder(Tokenizer(split="none"))
    ids, offsets = encoder.tokens(["a <s> b.\nC", "", "</s>"])
    assert encoder.vocabulary.spell(ids) == ["a", "<s>", "b", ".", "C", "</s>"] and offsets.tolist() == [0, 5, 5, 6]


@pytest.mark.parametrize("settings", [{}, {"unit": "char"}, {"split": "line"}, {"pretokenized": True}])
def test_a_short_text_needs_no_compiled_code_here(monkeypatch, settings):
    text = '"Why?" she asked. <s> So\n\nit goes </s>\nà'
    monkeypatch.setattr("ngramlab.runtime.compiled.is_short", lambda microseconds: False)
    compiled = tokens(text, **settings)
    monkeypatch.setattr("ngramlab.runtime.compiled.is_short", lambda microseconds: True)
    monkeypatch.setattr(mark_sentences, "dispatcher", None)
    assert tokens(text, **settings) == compiled
