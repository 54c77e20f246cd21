import random
import re
import string
import unicodedata
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ngramlab import InputError, UsageError
from ngramlab.text.decoding import read_text
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.isolation import isolate
from ngramlab.text.tokens.spacing import tidy
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import UNKNOWN, Vocabulary

SETTINGS = st.sampled_from(
    [{}, {"pretokenized": True}, {"lowercase": True, "split": "line"}, {"unit": "char", "alphabet": "a-z"}]
    + [{"unit": unit, "split": split} for unit in ("word", "char") for split in ("sentence", "line", "none")]
)
TEXTS = st.lists(
    st.text(max_size=5) | st.sampled_from([" ", "\n", "\n\n", ". ", "Mr.", '?" ', "<s>", "</s>", "a", "ก", "ก "])
).map("".join)


def shown(text, **settings):
    encoder = Encoder(Tokenizer(**settings))
    return " ".join(encoder.vocabulary.spell(encoder.documents([text])[0])).replace("</s> <s>", "|")[4:-5]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I don't know, sir; it's well-known.", "I don't know , sir ; it's well-known ."),
        ("It cost $1,000.50--or 3.14%...", "It cost $ 1,000.50 -- or 3.14 % ..."),
        (
            "Mr. and Mrs. J. Hill left, e.g. at five. So did I. Good.",
            "Mr. and Mrs. J. Hill left , e.g. at five . | So did I . | Good .",
        ),
        ('"Why?" she asked. "Go!" He went.', '" Why ? " she asked . | " Go ! " | He went .'),
        ("A title\n\nwrapped\nline. and on", "A title | wrapped line . | and on"),
        ("Привет, мир! Καλημέρα κόσμε.", "Привет , мир ! | Καλημέρα κόσμε ."),
        ("हिन्दी भाषा है। తెలుగు భాష", "हिन्दी भाषा है । | తెలుగు భాష"),
        ("我爱你。他用Python。", "我 爱 你 。 | 他 用 Python 。"),
        ("a\u00a0b soft\u00adly 👩‍🔬👍🏽 _x_", "a b softly 👩‍🔬 👍🏽 _ x _"),
        (unicodedata.normalize("NFD", "café Ångström"), "café Ångström"),
    ],
)
def test_words_and_sentences(text, expected):
    assert shown(text) == expected


def test_characters():
    assert shown("Ab  c.\nD", unit="char") == "A b   c . | D"
    assert shown("a \tb\n\nc", unit="char", split="line") == "a   b | c"
    assert shown("a\n\tb", unit="char", split="none") == "a \n \t b"
    assert shown("É, A\n\nb!", unit="char", alphabet="a-z") == "  a     b"


def test_pretokenized_text_is_left_alone_and_markers_follow_the_stated_rule():
    assert shown("A,b\u00a0c e\u0301\t.\n\nx", pretokenized=True) == "A,b\u00a0c e\u0301 . | | x"
    assert shown("<s> a </s>\nb <s> c </s> <unk>", pretokenized=True) == "a | b <unk> c <unk> <unk>"


@given(TEXTS, SETTINGS, st.integers(1, 7))
def test_chunks_may_be_cut_anywhere(text, settings, size):
    text = text.replace("\r", "\n") or "a"
    encoder = Encoder(Tokenizer(**settings))
    chunks = [text[start : start + size] for start in range(0, len(text), size)]
    assert np.concatenate(list(encoder.document(chunks))).tolist() == encoder.documents([text])[0].tolist()


@given(st.lists(TEXTS, max_size=5), SETTINGS)
def test_any_documents_encode_together_as_they_do_alone(texts, settings):
    encoder = Encoder(Tokenizer(**settings))
    ids, offsets = encoder.documents(texts)
    assert len(offsets) == len(texts) + 1
    for k, text in enumerate(texts):
        alone = encoder.documents([text])[0].tolist()
        assert ids[offsets[k] : offsets[k + 1]].tolist() == alone
        assert "".join("SE"[token - 1] for token in alone if token in (1, 2)).replace("SE", "") == ""
        assert 1 in encoder.prompt(text)


@given(st.text(st.characters(categories=["L", "N", "P", "S", "M"]), max_size=30))
def test_no_visible_character_is_lost(text):
    assert shown(text, split="none").replace(" ", "") == re.sub("[‘’ʼ]", "'", unicodedata.normalize("NFC", text))


def tokens_with_and_without_isolation(text, tokenizer):
    def tokens():
        encoder = Encoder(tokenizer)
        return encoder.vocabulary.spell(encoder.documents([text])[0])

    with patch("ngramlab.text.tokens.runs.isolate", lambda data, tokenizer: data):
        plain = tokens()
    return tokens(), plain


@pytest.mark.parametrize("split", ["auto", "none"])
@pytest.mark.parametrize("rules", [1, 2])
def test_cutting_punctuation_off_early_changes_no_token(rules, split):
    pieces = [*string.punctuation, *"a1ksD\n”’—ℓé\u0301\u0338Σ", *'   ,!?;:."', "<s>", "<unk>", "Mr.", "e.g", "messrs"]
    pieces += ["lengthy", "lengthy", "http://", "www.", ".com", "a@b.c", ":)", "a.de/", ":-", *"3OPpw\xad"]
    text = "".join(random.Random(0).choices(pieces, k=60_000))
    assert isolate(text.encode(), Tokenizer()).count(b"\r") > 100
    quick, plain = tokens_with_and_without_isolation(text, Tokenizer(split=split, rules=rules))
    assert quick == plain


@pytest.mark.parametrize("tokenizer", [Tokenizer(), Tokenizer(split="line", lowercase=True), Tokenizer("char")])
def test_cutting_unspaced_scripts_early_changes_no_token(tokenizer):
    pieces = [*"汉字かー豈〇々กิำ๑ဦ𠀀。！」，..?'’aA1\u3099\u200d\u3000\xad\n🏽", "汉字", "字.", "汉.字. ", "กข"]
    pieces += "က၊။ក។៕"
    text = "".join(random.Random(0).choices(pieces, k=60_000))
    assert isolate(text.encode(), tokenizer).count("汉\r字".encode()) > 1000
    quick, plain = tokens_with_and_without_isolation(text, tokenizer)
    assert quick == plain


def test_a_line_without_spaces_is_cut_safely_and_an_endless_word_is_refused():
    encoder = Encoder(Tokenizer())
    assert sum(map(len, encoder.document(["汉字" * 300_000] * 4))) == 2_400_002
    with pytest.raises(InputError, match="token is over"):
        list(encoder.document(["ab" * 300_000] * 4))


def test_bad_settings_and_texts_are_refused():
    for bad in ({"unit": "byte"}, {"pretokenized": True, "unit": "char"}, {"alphabet": "z-a"}, {"alphabet": ""}):
        with pytest.raises(UsageError):
            Tokenizer(**bad)
    for text in ("\udcff", b"bytes", ["a", "list"]):
        with pytest.raises(InputError):
            Encoder(Tokenizer()).documents([text])


@pytest.mark.parametrize(
    ("data", "name", "split"),
    [
        ("books", "macbeth_pg1533.txt", "sentence"),
        ("books", "der_prozess_pg69327.txt", "sentence"),
        ("books", "names.txt", "line"),
        ("lecture", "metamorphosis.txt", "sentence"),
        ("novels", "train/Cbronte/Cbronte_Jane_1847.txt", "sentence"),
        ("ptb", "ptb.valid.txt", "line"),
        ("sms", "SMSSpamCollection", "line"),
        ("r8", "test.tsv", "line"),
    ],
)
def test_prose_is_told_from_records(real_data, data, name, split):
    assert Tokenizer().for_text(read_text(real_data(data) / name)).split == split


def test_the_vocabulary_numbers_tokens_as_a_dict_does():
    rng = random.Random(0)
    tokens = ["".join(rng.choices("ab\0é", k=rng.randint(1, 20))) for _ in range(20_000)]
    numbers = {token: k for k, token in enumerate(dict.fromkeys(tokens), 3)}
    vocabulary = Vocabulary()
    assert vocabulary.ids(tokens, grow=True).tolist() == [numbers[token] for token in tokens]
    assert vocabulary.ids(["c", "a" * 30]).tolist() == [UNKNOWN, UNKNOWN]
    assert len(np.unique(vocabulary.table()[0][:, 0])) > 0.99 * len(numbers)  # Long tokens have their own keys.
    ordered, renumber = vocabulary.sorted()
    assert ordered.encoded(3) == sorted(token.encode() for token in numbers)
    assert ordered.names[renumber].tolist() == vocabulary.names.tolist()


@pytest.mark.parametrize(
    "text",
    [
        '"Why?" she asked (twice), for $5.',
        "“It's—well—'odd',” he said…",
        "„Nein“, sagte er: »Geh!«",
        "我爱你，他说。",
        "¿Qué? _Now_ go--fast.",
    ],
)
def test_spacing_undoes_tokenising(text):
    assert tidy(shown(text, split="none")) == (text, True)


def test_a_lone_quotation_mark_is_reported_and_attached():
    assert tidy('" Go on , then .') == ('"Go on, then.', False)
    assert tidy('Go on . "') == ('Go on."', False)


@pytest.mark.parametrize("text", [" ", "\t\f ", " \n"])
def test_a_pretokenized_line_of_blanks_is_an_empty_sentence_with_or_without_its_end(text):
    encoder = Encoder(Tokenizer(pretokenized=True))
    assert encoder.vocabulary.spell(encoder.documents([text])[0]) == ["<s>", "</s>"]
    assert [token for ids in encoder.document(text) for token in encoder.vocabulary.spell(ids)] == ["<s>", "</s>"]
    assert not any(map(len, encoder.document([""])))
