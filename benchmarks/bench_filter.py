"""Filtering a crawl of 1 GB: against a loop over the `kenlm` module, with subwords, stopped, and on a cluster."""

import filecmp
import shutil
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path

import orjson

from benchmarks.bench_lm import MODEL, PROBING
from benchmarks.bench_scale import corpus
from benchmarks.bench_tokens import tokenisers
from benchmarks.harness import NGRAM, SCRATCH, data, process, report
from ngramlab.store.files import created_table
from ngramlab.text.records import RecordStream

FOLDER = SCRATCH / "filter"
PEERS = Path(__file__).with_name("filter_peers.py")
SHARDS, SHARD_CHARS = 8, 125_000_000
#: About half of the records pass.
MOST_PERPLEXITY = 150


def crawl(suffix):
    """Return a folder of shards with 1 GB of text in all, twenty sentences to a record."""
    folder, source = FOLDER / f"crawl{suffix}", corpus()
    if not folder.exists():
        lines = source.read_text().splitlines()
        texts = cycle("\n".join(lines[start : start + 20]) for start in range(0, len(lines), 20))
        partial = emptied("partial")
        for number in range(SHARDS):
            own, size = [], 0
            while size < SHARD_CHARS:
                own.append(next(texts))
                size += len(own[-1])
            with created_table(partial / f"{number}{suffix}", "records", replace=True) as write:
                for start in range(0, len(own), 10_000):
                    write({"id": range(start, min(start + 10_000, len(own))), "text": own[start : start + 10_000]})
        partial.rename(folder)
    return folder


def emptied(name):
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    (FOLDER / name).mkdir(parents=True)
    return FOLDER / name


def against_kenlm(suffix):
    shards, ours, theirs = crawl(suffix), emptied("ours"), emptied("theirs")
    options = ("-m", MODEL, "--max-perplexity", MOST_PERPLEXITY, "-o")
    one = process(NGRAM, "filter", shards / f"0{suffix}", *options, emptied("one"))
    run = process(NGRAM, "filter", shards, *options, ours)
    peer = process(sys.executable, PEERS, "kenlm_loop", PROBING, shards, theirs, MOST_PERPLEXITY)
    kept = " and ".join(f"{sum(map(len, RecordStream(folder).batches())):,}" for folder in (ours, theirs))
    note = f"records kept: {kept}; one shard alone takes {one.peak_mb:,.0f} MB"
    report(f"Filter 1 GB in {suffix} shards", run, "kenlm loop", peer, note)


def json():
    against_kenlm(".jsonl.zst")


def parquet():
    against_kenlm(".parquet")


def subwords():
    """One shard is enough: both sides take time in proportion to the text, and the library needs minutes for 1 GB."""
    shard = crawl(".jsonl.zst") / "0.jsonl.zst"
    for name, (tokenizer, *_) in tokenisers().items():
        model = FOLDER / f"{tokenizer.name}.db"
        if not model.exists():
            process(NGRAM, "train", data("lm-novels") / "train.txt", "--tokenizer", tokenizer, "-m", model)
        run = process(NGRAM, "filter", shard, "-m", model, "--max-perplexity", MOST_PERPLEXITY, "-o", emptied("ours"))
        peer = process(sys.executable, PEERS, "tokenise", tokenizer, shard)
        report(f"Filter 125 MB, {name}", run, "tokenising alone", peer, f"{run.seconds / peer.seconds:.2f} of its time")


def resumed():
    """Keep a share of three shards: in one run, in one that is killed twice, and on a local cluster."""
    shards = [crawl(".parquet") / "0.parquet", crawl(".jsonl.zst") / "1.jsonl.zst", crawl(".parquet") / "2.parquet"]
    command = (NGRAM, "filter", *shards, "-m", MODEL, "--keep", "0.3", "-o")
    unbroken, killed, shared = map(emptied, ("ours", "killed", "shared"))
    whole = process(*command, unbroken)
    report("Keep 30% of 375 MB", whole)

    def outcome(folder):
        return f"the same bytes: {all(filecmp.cmp(unbroken / s.name, folder / s.name, shallow=False) for s in shards)}"

    for awaited in (".ngram-filter/verdicts-*/[!.]*", "0.parquet"):  # Once in each pass.
        with subprocess.Popen([*command, killed], stderr=subprocess.DEVNULL) as job:
            while not any(killed.glob(awaited)) and job.poll() is None:
                time.sleep(0.01)
            job.kill()
    left = sum(not (killed / shard.name).exists() for shard in shards)
    run = process(*command, killed)
    report("The rest of it, after two kills", run, note=f"{left} shards were left; {outcome(killed)}")
    run = process(*command, shared, "--scheduler", "local")
    report("The same on a local cluster", run, "threads", whole, outcome(shared))


def long_line():
    """One record of 70 MB, under --memory 500M."""
    text = (data("lm-novels") / "train.txt").read_text()[:70_000_000].replace("\n", " ")
    folder = emptied("long")
    (folder / "line.txt").write_text(text + "\n")
    (folder / "line.jsonl").write_bytes(orjson.dumps({"text": text}) + b"\n")
    for path in sorted(folder.iterdir()):
        run = process(NGRAM, "filter", path, "-m", MODEL, "--scores", "--memory", "500M", "-o", emptied("ours"))
        report(f"Filter {path.name} in 500 MB", run)
    run = process(NGRAM, "score", folder / "line.txt", "-m", MODEL, "--adapt", "--memory", "500M")
    report("score --adapt line.txt in 500 MB", run)


JOBS = {job.__name__: job for job in (json, parquet, subwords, resumed, long_line)}
