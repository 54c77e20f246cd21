"""A folder of shards holds what one file would, however often the job is stopped."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import reference
from xopen import xopen

from ngramlab import LanguageModel, filter_records
from ngramlab.lm.filter import output, shards

LINES = reference.lines(reference.zipf_corpus(1, 30))
NAMES = ["a.jsonl.zst", "b.parquet", "deep/c.csv", "deep/d.txt"]


@pytest.fixture(autouse=True)
def crawl(ngram):
    """Four shards of the same texts, so that every rank is tied."""
    LanguageModel.train(reference.lines(reference.zipf_corpus(0)), "ngram.db", order=3, pretokenized=True)
    Path("crawl/deep").mkdir(parents=True)
    frame = pd.DataFrame({"text": LINES, "meta": [{"n": n} for n in range(30)]})
    with xopen("crawl/a.jsonl.zst", "w") as file:
        file.write(frame.to_json(orient="records", lines=True))
    frame.to_parquet("crawl/b.parquet")
    frame[["text"]].assign(n=range(30)).to_csv("crawl/deep/c.csv", index=False)
    Path("crawl/deep/d.txt").write_text("\n".join(LINES))
    Path("all.txt").write_text("\n".join(LINES * 4))


def texts(folder):
    with xopen(f"{folder}/a.jsonl.zst") as file:
        found = [json.loads(line)["text"] for line in file]
    found += [*pd.read_parquet(f"{folder}/b.parquet")["text"], *pd.read_csv(f"{folder}/deep/c.csv")["text"]]
    return found + Path(folder, "deep/d.txt").read_text().splitlines()


def contents(folder):
    return [Path(folder, name).read_bytes() for name in NAMES]


@pytest.mark.parametrize("rule", [("--max-perplexity", 12), ("--keep", 0.31), ("--keep", 0)])
def test_shards_hold_what_one_file_would_with_all_their_columns(ngram, rule):
    sharded, whole = ngram("filter", "crawl", *rule, "-o", "kept/"), ngram("filter", "all.txt", *rule)
    assert texts("kept") == whole.stdout.splitlines()
    assert sharded.stderr.splitlines()[-1] == whole.stderr.splitlines()[-1]
    kept = pd.read_parquet("kept/b.parquet")
    assert [LINES[meta["n"]] for meta in kept["meta"]] == kept["text"].tolist()


@pytest.mark.parametrize("rule", [("--max-perplexity", 12), ("--keep", 0.31)])
def test_a_job_stopped_at_every_step_gives_the_same_shards(ngram, monkeypatch, rule):
    unbroken = ngram("filter", "crawl", *rule, "-o", "unbroken/")
    ngram("filter", "crawl", "--max-perplexity", 5, "-o", "kept/")
    rename, allowed = os.replace, [0]

    def stopping(source, target):
        allowed[0] -= 1
        if allowed[0] < 0:
            raise KeyboardInterrupt
        rename(source, target)

    monkeypatch.setattr(Path, "replace", stopping)
    for step in range(100):
        allowed[0] = 1 + step % 2
        if (result := ngram("filter", "crawl", *rule, "-o", "kept/", "--replace", status=None)).exit_code == 0:
            break
    assert 3 < step < 99
    assert contents("kept") == contents("unbroken")
    assert result.stderr.splitlines()[-1] == unbroken.stderr.splitlines()[-1]


def test_only_new_shards_are_filtered_and_other_settings_are_refused(ngram, monkeypatch):
    ngram("filter", "crawl", "--max-perplexity", 12, "-o", "crawl/kept/")
    before = contents("crawl/kept")
    Path("crawl/e.html").write_text("<p>w1 w2</p><p>zq xv</p>")
    written = []
    monkeypatch.setattr(shards, "Output", lambda path, *more: written.append(path.name) or output.Output(path, *more))
    ngram("filter", "crawl", "--max-perplexity", 12, "-o", "crawl/kept")
    assert written == ["e.html.txt"]
    refused = ngram("filter", "crawl", "--max-perplexity", 9, "-o", "crawl/kept/", status=1).stderr
    assert "crawl/kept/a.jsonl.zst was made with a different --max-perplexity. Use --replace" in refused
    assert contents("crawl/kept") == before


def test_jobs_on_different_files_write_to_one_folder_at_once(ngram, monkeypatch):
    ngram("filter", "crawl", "--max-perplexity", 12, "-o", "alone/")
    model, write, all_writing = LanguageModel.open(), shards.write_kept, threading.Barrier(2, timeout=60)
    monkeypatch.setattr(shards, "write_kept", lambda *arguments: [all_writing.wait(), write(*arguments)][1])
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: filter_records(model, f"crawl/{name}", "kept/", max_perplexity=12), NAMES[:2]))
    for name in NAMES[:2]:
        assert Path("kept", name).read_bytes() == Path("alone", name).read_bytes()


def test_no_input_is_overwritten_or_lost(ngram):
    assert "own shard" in ngram("filter", "all.txt", "--keep", 1, "-o", ".", "--replace", status=2).stderr
    Path("d.txt").write_text("w1")
    assert "both" in ngram("filter", "d.txt", "crawl/deep/d.txt", "--keep", 1, "-o", "kept/", status=2).stderr
    assert "from files" in ngram("filter", "--keep", 1, "-o", "kept/", stdin="w1", status=2).stderr
    assert not Path("kept").exists()
