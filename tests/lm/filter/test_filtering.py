import gzip
import json
import math
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import example, given
from hypothesis import strategies as st

from ngramlab import LanguageModel, filter_records
from ngramlab.lm.filter.repetition import repeated_shares
from ngramlab.text.tokens.vocabulary import END, START, UNKNOWN

GOOD = reference.lines(reference.zipf_corpus(1, 40))
SHUFFLED = [" ".join(sorted(line.split(), reverse=True)) for line in GOOD]
LINES = [line for pair in zip(GOOD, SHUFFLED, strict=True) for line in pair]


@pytest.fixture
def model(ngram, monkeypatch):
    monkeypatch.setattr("ngramlab.text.streams.BLOCK_BYTES", 200)
    Path("lines.txt").write_text("\n".join(LINES))
    return LanguageModel.train(reference.lines(reference.zipf_corpus(0)), "ngram.db", order=3, pretokenized=True)


def reference_share(tokens, window):
    """The share of tokens that lie in a run which came before."""
    runs = [tuple(tokens[i : i + window]) for i in range(len(tokens) - window + 1)]
    repeats = [i for i, run in enumerate(runs) if run in runs[:i] and UNKNOWN not in run]
    return len({i + k for i in repeats for k in range(window)}) / max(len(tokens), 1)


@given(st.lists(st.lists(st.sampled_from([UNKNOWN, 3, 4, 4, 4]), max_size=30), min_size=1, max_size=4))
@example([[3, 4, 5] * 70] * 4)
def test_repetition_equals_its_definition(texts):
    ids = [[START, *text[:5], END, START, *text[5:], END] for text in texts]
    offsets = np.cumsum([0, *map(len, ids)])
    windows = [4, 5, 64, 4][: len(texts)]
    found = repeated_shares(np.concatenate(ids).astype(np.int32), offsets, np.array(windows))
    assert found.tolist() == list(map(reference_share, texts, windows))


def usable(model, line):
    return 2 * model.score(line).oov <= len(line.split()) and reference_share(line.split(), 4) <= 0.6


def test_records_under_the_limit_come_out_in_order(ngram, model):
    expected = [line for line in LINES if model.score(line).perplexity <= 12 and usable(model, line)]
    assert 10 < len(expected) < 70
    result = ngram("filter", "lines.txt", "--max-perplexity", 12, "--plot", "kept.svg")
    assert result.stdout.splitlines() == expected
    assert f"kept: {len(expected)}. Dropped: {80 - len(expected)}" in result.stderr
    assert "<svg" in Path("kept.svg").read_text()


@pytest.mark.parametrize("share", [0, 0.1, 0.35, 0.8])
def test_keep_takes_exactly_the_best_share_from_a_file_or_a_pipe(ngram, model, share):
    ranked = sorted(range(80), key=lambda i: round(model.score(LINES[i]).perplexity, 9))
    expected = [LINES[i] for i in sorted([i for i in ranked if usable(model, LINES[i])][: round(80 * share)])]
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
    assert "'text'" in ngram("filter", "in.jsonl.gz", "--keep", 1, "--text-column", "body", status=1).stderr


def test_a_json_array_comes_back_as_one(ngram, model):
    Path("in.json").write_text(json.dumps([{"text": "w1 w2", "tags": ["a"]}, {"text": "zq", "tags": []}], indent=1))
    ngram("filter", "in.json", "--keep", 1, "-o", "out.json")
    assert json.loads(Path("out.json").read_text()) == [{"text": "w1 w2", "tags": ["a"]}]


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_delimited_file_comes_back_as_it_was_from_a_file_or_a_pipe(ngram, model, delimiter):
    rows = [["id", "Content", "sum"], ["007", "w1 w2 w1", "=1+1"], ["8", "zq xv jj", ""], ["9", '"w2 w1\nw1"', "x"]]
    lines = [delimiter.join(row) + "\n" for row in rows]
    Path("in.csv").write_text("".join(lines))
    expected = lines[0] + lines[1] + lines[3]
    assert ngram("filter", "in.csv", "--keep", 1).stdout == expected
    assert ngram("filter", "--keep", 1, stdin="".join(lines)).stdout == expected
    assert ngram("filter", "in.csv", "--max-perplexity", 1).stdout == lines[0]


def test_labelled_lines_keep_their_quotation_marks(ngram, model):
    lines = 'good\tw1 " w2 w1\nbad\tw2 w1 w1\n' * 3
    Path("in.tsv").write_text(lines)
    assert ngram("filter", "in.tsv", "--keep", 1).stdout == lines


@pytest.mark.parametrize("source", ["in.txt", "in.csv", "in.jsonl", "in.parquet"])
@pytest.mark.parametrize(
    ("name", "read"),
    [("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet), ("out.jsonl", partial(pd.read_json, lines=True))],
)
def test_the_output_has_the_format_of_its_name(ngram, model, source, name, read):
    frame = pd.DataFrame({"number": range(80), "text": LINES})
    frame.to_csv("in.csv", index=False)
    frame.to_json("in.jsonl", orient="records", lines=True)
    frame.to_parquet("in.parquet")
    Path("in.txt").write_text("\n".join(LINES))
    ngram("filter", source, "--max-perplexity", 12, "--scores", "-o", name)
    found = read(name)
    assert found["text"].tolist() == ngram("filter", "lines.txt", "--max-perplexity", 12).stdout.splitlines()
    assert found["ngram_perplexity"].tolist() == pytest.approx([model.score(text).perplexity for text in found["text"]])
    if source != "in.txt":
        assert [LINES[int(number)] for number in found["number"]] == found["text"].tolist()


def test_a_format_that_cannot_be_written_and_tables_that_differ_are_refused(ngram, model):
    assert "cannot be written" in ngram("filter", "lines.txt", "--keep", 1, "-o", "out.docx", status=2).stderr
    Path("a.csv").write_text("id,text\n1,w1 w2\n")
    Path("b.csv").write_text("text,year\nw1 w2,1999\n")
    assert "folder" in ngram("filter", "a.csv", "b.csv", "--keep", 1, "-o", "out.csv", status=2).stderr
    assert not list(Path().glob("*out*"))


def test_its_own_output_in_an_input_folder_is_not_read(ngram, model):
    Path("crawl").mkdir()
    Path("crawl/a.txt").write_text("w1 w2\n")
    for _ in range(2):
        ngram("filter", "crawl", "--keep", 1, "-o", "crawl/kept.txt", "--replace")
    assert Path("crawl/kept.txt").read_text() == "w1 w2\n"
    with Path("crawl/kept.txt").open("ab") as output:
        assert filter_records(model, ["crawl"], output, keep=1).kept == 1


def test_a_range_of_perplexity(ngram, model):
    expected = [line for line in LINES if 8 <= model.score(line).perplexity <= 14 and usable(model, line)]
    assert ngram("filter", "lines.txt", "--min-perplexity", 8, "--max-perplexity", 14).stdout.splitlines() == expected


def test_a_loop_is_dropped_and_counted(ngram, model):
    loop = "w1 w2 " * 10 + "\n"
    result = ngram("filter", "--keep", 1, stdin=loop + "w1 w2 w3\n")
    assert (result.stdout, "repetitive: 1" in result.stderr) == ("w1 w2 w3\n", True)
    assert ngram("filter", "--keep", 1, "--max-repetition", 1, stdin=loop).stdout == loop


def test_a_subword_model_drops_a_loop_but_not_a_script_that_it_spells_in_bytes(ngram):
    tokenizers = pytest.importorskip("tokenizers")
    library = tokenizers.ByteLevelBPETokenizer()
    library.train_from_iterator(["he said."] * 9, vocab_size=270, show_progress=False)
    library.save("tokenizer.json")
    text = "".join(np.random.default_rng(0).choice(list("กขคงจฉชซญดตถทนบปผพฟม"), 600)) + "\n"
    LanguageModel.train([text, "he said. he said."], "ngram.db", tokenizer="tokenizer.json")
    result = ngram("filter", "--keep", 1, stdin=text + "he said. " * 5 + "\n" + text[:9] * 9)
    assert (result.stdout, "repetitive: 2" in result.stderr) == (text, True)


def test_a_long_record_is_scored_whole(ngram, model, monkeypatch):
    expected = ngram("filter", "lines.txt", "--scores", "--max-repetition", 1).stdout
    monkeypatch.setattr("ngramlab.lm.query.scoring._LONG_TEXT", 5)
    assert ngram("filter", "lines.txt", "--scores", "--max-repetition", 1).stdout == expected


def test_a_long_record_is_held_a_few_times_at_most(ngram, model, monkeypatch):
    monkeypatch.setattr("ngramlab.text.streams.BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr("ngramlab.text.decoding.BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr("ngramlab.lm.query.scoring._LONG_TEXT", 1 << 16)
    Path("long").write_text("w1 w2 w3 w4 " * 1_000_000 + "\n")
    ngram("filter", "lines.txt", "--scores")  # Imports what it needs.
    tracemalloc.start()
    ngram("filter", "long", "--scores", "--max-repetition", 1, "-o", "kept")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = Path("kept").stat().st_size
    assert size > 12_000_000
    assert peak < 3.5 * size


@pytest.mark.parametrize("against", [(), ("--against", "ngram.db")])
def test_a_record_beyond_the_budget_is_refused_with_one_that_is_enough(ngram, model, monkeypatch, against):
    monkeypatch.setattr("ngramlab.lm.query.scoring._BASELINE_RECORD_BYTES", 100)
    command = ("filter", "lines.txt", "--keep", 1, *against)
    assert "--memory 410M" in ngram(*command, "--memory", "400M", status=2).stderr
    assert ngram(*command, "--memory", "410M").stdout == ngram(*command).stdout


def test_order_and_smoothing_apply_to_both_models(ngram, model):
    result = ngram(
        "filter", "lines.txt", "--against", "ngram.db", "--order", 1, "--smoothing", "add-k", "--keep", 1, "--scores"
    )
    assert {line.split("\t")[2].lstrip("-") for line in result.stdout.splitlines()} == {"0"}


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
