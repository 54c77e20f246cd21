"""A model carries its way of reading text through every command."""

import shutil
import subprocess
from pathlib import Path

import pytest

from ngramlab import LanguageModel

RELEASED = Path(__file__).parents[2] / "fixtures" / "format-1" / "counts.db"
NEW_TOKENS = "Don’t ask @tom and/or me."


def lines(texts):
    return "".join(text + "\n" for text in texts)


@pytest.fixture
def trained(ngram, subwords, sentences):
    """Train `text.db` on ordinary text, and `pieces.db` on the library's pieces. The tokeniser's file then goes."""
    path, pieces = subwords
    for name, texts in (("train", sentences[:300]), ("test", [*sentences[300:], "Rain 世界 on deck."])):
        Path(f"{name}.txt").write_text(lines(texts), "utf-8")
        Path(f"{name}.pieces").write_text(lines(" ".join(pieces(text)) for text in texts), "utf-8")
    ngram("train", "train.txt", "--tokenizer", shutil.copy(path, "copy"), "--order", 4, "-m", "text.db")
    ngram("train", "train.pieces", "--pretokenized", "--order", 4, "-m", "pieces.db")
    Path("copy").unlink()


def perplexity(ngram, name, model):
    return ngram("score", name, "-m", model, "--json").records[0]["perplexity"]


def test_commands_take_and_give_ordinary_text(ngram, trained, subwords, sentences):
    expected = perplexity(ngram, "test.pieces", "pieces.db")
    assert perplexity(ngram, "test.txt", "text.db") == pytest.approx(expected, rel=1e-9)
    ngram("export", "pieces.arpa", "-m", "pieces.db")
    ngram("import", "pieces.arpa", "--tokenizer", subwords[0], "-m", "imported.db")
    assert perplexity(ngram, "test.txt", "imported.db") == pytest.approx(expected, rel=1e-4)

    written = set("".join(sentences))
    samples = ngram("sample", "The wind", "-n", 5, "--seed", 1, "-m", "text.db").stdout.splitlines()
    assert len(samples) == 5 and all(text.startswith("The wind") and set(text) <= written for text in samples)
    offered = [record["token"] for record in ngram("next", "The wind", "-m", "text.db", "--json").records]
    assert any(token.startswith(" ") for token in offered) and not set("".join(offered)) & set("Ġ▁#")
    kept = ngram("filter", "test.txt", "--keep", 0.5, "-m", "text.db").stdout.splitlines()
    assert kept and set(kept) < set(sentences)

    ngram("train", "test.txt", "--add", "-m", "text.db")
    ngram("train", "test.pieces", "--add", "-m", "pieces.db")
    assert perplexity(ngram, "test.txt", "text.db") == pytest.approx(perplexity(ngram, "test.pieces", "pieces.db"))
    assert len(ngram("info", "-m", "text.db", "--json").stdout) < 2000


@pytest.mark.skipif(not shutil.which("lmplz"), reason="needs KenLM's programs")
def test_the_perplexity_is_kenlm_s_on_the_same_pieces(ngram, trained):
    training = ["lmplz", "-o", "4", "-S", "80M", "--discount_fallback", "--text", "train.pieces", "--arpa", "k.arpa"]
    subprocess.run(training, check=True, capture_output=True)
    summary = subprocess.check_output(["query", "-v", "summary", "k.arpa"], input=Path("test.pieces").read_bytes())
    theirs = float(summary.split(b"including OOVs:")[1].split()[0])
    # lmplz's count of unigrams with an adjusted count of 1 can be one short, which shows in so small a vocabulary.
    assert perplexity(ngram, "test.txt", "text.db") == pytest.approx(theirs, rel=5e-4)


def test_a_released_model_keeps_its_rules_even_when_text_is_added(tmp_path):
    def tokens(model):
        return [score.token for score in model.score_tokens(NEW_TOKENS)][:-1]

    as_released = ["Don’t", "ask", "@", "tom", "and", "/", "or", "me", "."]
    path = shutil.copy(RELEASED, tmp_path)
    assert tokens(LanguageModel.open(path)) == as_released
    LanguageModel.open(path).add([NEW_TOKENS])
    assert tokens(LanguageModel.open(path)) == as_released and LanguageModel.open(path).score(NEW_TOKENS).oov == 0
    assert tokens(LanguageModel.train([NEW_TOKENS])) == ["Don't", "ask", "@tom", "and/or", "me", "."]


def test_the_textbook_bigram_model_scores_text_that_starts_and_ends_with_any_letter():
    model = LanguageModel.train(["The cat sat; a hat."], alphabet="a-z", order=2, smoothing="mle")
    assert model.score("a cat sa").log10_prob > -10
