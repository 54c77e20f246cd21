import gzip
import json
import math
from pathlib import Path

import pytest
import reference

from ngramlab import LanguageModel
from ngramlab.text import decoding

GOOD = reference.lines(reference.zipf_corpus(1, 40))
SHUFFLED = [" ".join(sorted(line.split(), reverse=True)) for line in GOOD]
LINES = [line for pair in zip(GOOD, SHUFFLED, strict=True) for line in pair]


@pytest.fixture
def model(ngram, monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 200)
    Path("lines.txt").write_text("\n".join(LINES))
    return LanguageModel.train(reference.lines(reference.zipf_corpus(0)), "ngram.db", order=3, pretokenized=True)


def known(model, line):
    return 2 * model.score(line).oov <= len(line.split())


def test_records_under_the_limit_come_out_in_order(ngram, model):
    expected = [line for line in LINES if model.score(line).perplexity <= 12 and known(model, line)]
    assert 10 < len(expected) < 70
    result = ngram("filter", "lines.txt", "--max-perplexity", 12, "--plot", "kept.svg")
    assert result.stdout.splitlines() == expected
    assert f"kept: {len(expected)}. Dropped: {80 - len(expected)}" in result.stderr
    assert "<svg" in Path("kept.svg").read_text()


@pytest.mark.parametrize("share", [0, 0.1, 0.35, 0.8])
def test_keep_takes_exactly_the_best_share_from_a_file_or_a_pipe(ngram, model, share):
    ranked = sorted(range(80), key=lambda i: round(model.score(LINES[i]).perplexity, 9))
    expected = [LINES[i] for i in sorted([i for i in ranked if known(model, LINES[i])][: round(80 * share)])]
    assert ngram("filter", "lines.txt", "--keep", share).stdout.splitlines() == expected
    assert ngram("filter", "--keep", share, stdin="\n".join(LINES)).stdout.splitlines() == expected


def test_json_records_keep_their_bytes_and_unreadable_ones_are_counted(ngram, model):
    good = [b'{"id": 1.50,   "text": "w1 w8", "x": "\\u00e9"}\r\n', '{"text":"w1\\nw2 w1", "y": "é"}\n'.encode()] * 2
    bad = [b'{"text": 3}\n', b'{"text": "w1\n', b'{"text": "\xff"}\n', b'{"other": "w1"}\n']
    Path("in.jsonl.gz").write_bytes(gzip.compress(b"".join([*good[:2], *bad, b"\n", *good[2:]])))
    result = ngram("filter", "in.jsonl.gz", "--max-perplexity", 1e9, "-o", "out.jsonl.gz")
    assert gzip.decompress(Path("out.jsonl.gz").read_bytes()) == b"".join(good)
    assert "Unreadable: 4." in result.stderr
    first = json.loads(ngram("filter", "in.jsonl.gz", "--scores").stdout.splitlines()[0])
    assert first == json.loads(good[0]) | {"ngram_perplexity": pytest.approx(model.score("w1 w8").perplexity)}
    assert "--replace" in ngram("filter", "in.jsonl.gz", "--keep", 1, "-o", "out.jsonl.gz", status=1).stderr
    assert (
        "Choose from text, x, y"
        in ngram("filter", "in.jsonl.gz", "--keep", 1, "--text-column", "body", status=1).stderr
    )


def test_a_json_array_is_not_taken_for_lines_of_text(ngram, model):
    assert (
        "one JSON array" in ngram("filter", "--keep", 1, stdin=json.dumps([{"text": "w1"}], indent=1), status=1).stderr
    )


def test_against_keeps_what_the_domain_model_prefers(ngram, model):
    general = LanguageModel.train(
        [*SHUFFLED, *reference.lines(reference.zipf_corpus(0))[:50]], "general.db", order=3, pretokenized=True
    )
    scored = dict(
        line.split("\t")[::2]
        for line in ngram("filter", "lines.txt", "--against", "general.db", "--scores").stdout.splitlines()
    )
    plain = [line for line in LINES if not model.score(line).oov and not general.score(line).oov]
    for line in plain:
        difference = math.log2(model.score(line).perplexity / general.score(line).perplexity)
        assert float(scored.get(line, 0)) == pytest.approx(min(difference, 0), rel=1e-4)
    assert 0 < len(scored.keys() & plain) < len(set(plain))


def test_unknown_words_and_empty_records_never_pass_as_good(ngram, model):
    limited = LanguageModel.train(
        reference.lines(reference.zipf_corpus(0)), "small.db", pretokenized=True, vocabulary_size=3
    )
    junk = "zq xv jj kk\n\n   \nzq\n"
    assert limited.score("zq xv jj kk").perplexity < limited.score("w1 w2 w2 w2").perplexity
    for options in (("--max-perplexity", 1e9), ("--keep", 1), ("--against", "ngram.db", "--keep", 1)):
        assert ngram("filter", "-m", "small.db", *options, stdin=junk + "w1 w2 w2 w2").stdout == "w1 w2 w2 w2\n"


@pytest.mark.parametrize(("encoding", "end"), [("utf-16", "\r\n"), ("utf-8-sig", "\r"), ("utf-8", "\r\n")])
def test_other_encodings_and_line_ends_keep_the_same_records(ngram, model, encoding, end):
    Path("saved.txt").write_bytes(end.join(LINES).encode(encoding))
    saved, clean = (
        ngram("filter", name, "--keep", 0.5).stdout_bytes.splitlines() for name in ("saved.txt", "lines.txt")
    )
    assert saved == clean


@pytest.mark.parametrize("options", [(), ("--keep", 30), ("--max-perplexity", 0.5)])
def test_a_missing_or_impossible_rule_is_a_usage_error(ngram, model, options):
    assert "Error" in ngram("filter", "lines.txt", *options, status=2).stderr
