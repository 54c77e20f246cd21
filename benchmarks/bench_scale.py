"""A corpus ten times lm-novels under a memory cap, and filtering a gigabyte. Needs KenLM, prlimit, 25 GB of disk."""

import filecmp
import json
import shutil
import sys
import time
from contextlib import contextmanager
from itertools import cycle, pairwise

from benchmarks.bench_lm import MODEL, PROBING, kenlm_build, models
from benchmarks.harness import NGRAM, SCRATCH, Run, data, process, report
from ngramlab import LanguageModel
from ngramlab.runtime import progress
from ngramlab.store.files import created_table
from ngramlab.text.records import RecordStream

CORPUS, LARGE = SCRATCH / "large.txt", SCRATCH / "large.db"
CAP = ("prlimit", "--data=1500000000")

KENLM_LOOP = """
import json, pathlib, sys, kenlm
model = kenlm.Model(sys.argv[1])

def is_good(text):
    lines = text.split("\\n")
    return 10 ** (-sum(map(model.score, lines)) / sum(line.count(" ") + 2 for line in lines)) <= 37

for path in sorted(pathlib.Path(sys.argv[2]).iterdir()):
    target = pathlib.Path(sys.argv[3], path.name)
    if path.suffix == ".parquet":
        import pyarrow.parquet as pq
        shard = pq.ParquetFile(path)
        with pq.ParquetWriter(target, shard.schema_arrow) as out:
            for batch in shard.iter_batches(4096):
                out.write_batch(batch.filter([is_good(text) for text in batch["text"].to_pylist()]))
    else:
        from xopen import xopen
        with xopen(path, "rb") as records, xopen(target, "wb") as out:
            out.writelines(record for record in records if is_good(json.loads(record)["text"]))
"""


def corpus():
    """Sample about 160 million tokens from the novels' trigram chain, so that new n-grams keep coming."""
    models()
    if not CORPUS.exists():
        with (partial := CORPUS.with_suffix(".partial")).open("w") as file:
            file.writelines(text + "\n" for text in LanguageModel.open(MODEL).samples(7_800_000, plain=True, seed=0))
        partial.rename(CORPUS)
    return CORPUS


def train_capped():
    options = ("--pretokenized", "--replace", "--json", "--temp-dir", SCRATCH)
    run = process(*CAP, NGRAM, "train", corpus(), "-m", LARGE, "--memory", "1G", *options)
    return run, options


def train():
    capped, options = train_capped()
    info = json.loads(capped.output)
    small = process(NGRAM, "train", data("lm-novels") / "train.txt", "-m", MODEL, *options)
    cost = capped.seconds / info["tokens"] / (small.seconds / json.loads(small.output)["tokens"])
    note = f"{info['tokens']:,} tokens, {sum(info['ngrams']):,} n-grams, {cost:.2f} times the cost a token of lm-novels"
    report("Train under a cap of 1.5 GB", capped, note=note)
    free = process(NGRAM, "train", CORPUS, "-m", SCRATCH / "free.db", "--memory", "16G", *options)
    report("The same in memory", free, note=f"identical file: {filecmp.cmp(LARGE, SCRATCH / 'free.db', shallow=False)}")
    (SCRATCH / "free.db").unlink()


def train_against_kenlm():
    files = SCRATCH / "large.arpa", SCRATCH / "large.probing"
    ours = train_capped()[0]
    peer = kenlm_build(CORPUS, *files, "-o", 5, "-S", "1G", "--discount_fallback")
    report("Train under a cap of 1.5 GB", ours, "lmplz -S 1G + build_binary", peer)
    for file in files:
        file.unlink()


def stages():
    """Time training's stages from the progress that it reports. Counting first advances when the dealing is over."""
    marks = {}

    @contextmanager
    def clock(name, total):
        marks[f"{name} starts"] = time.perf_counter()
        yield lambda amount: marks.setdefault(f"{name} advances", time.perf_counter())
        marks[f"{name} ends"] = time.perf_counter()

    with progress.shown_by(clock):
        LanguageModel.train(corpus(), LARGE, pretokenized=True, replace=True, memory="1G", temp_dir=SCRATCH)
    edges = [marks[name] for name in ("Reading starts", "Counting starts", "Counting advances", "Counting ends")]
    names = ("Read, tokenise and spill ids", "Deal and spill rows", "Sort, count and write", "Finish and flush")
    for name, (start, stop) in zip(names, pairwise([*edges, time.perf_counter()]), strict=True):
        report(name, Run(stop - start))


def score():
    command = (NGRAM, "score", data("lm-novels") / "test.txt", "-m", LARGE, "--json", "--temp-dir", SCRATCH)
    capped, free = process(*CAP, *command, "--memory", "1G"), process(*command, "--memory", "16G")
    found = [json.loads(run.output)["perplexity"] for run in (capped, free)]
    note = f"model of {LARGE.stat().st_size / 1e6:,.0f} MB; perplexities {found[0]:.9g} and {found[1]:.9g}"
    report("Score test.txt under the cap", capped, "no cap", free, note)


def shards(suffix):
    """Return a folder of eight shards with 1 GB of text in all, twenty sentences to a record."""
    folder = SCRATCH / f"shards{suffix}"
    if not folder.exists():
        lines = corpus().read_text().splitlines()
        texts = cycle("\n".join(lines[start : start + 20]) for start in range(0, len(lines), 20))
        (partial := SCRATCH / "shards.partial").mkdir(exist_ok=True)
        for number in range(8):
            own, size = [], 0
            while size < 125e6:
                own.append(next(texts))
                size += len(own[-1])
            with created_table(partial / f"{number}{suffix}", "records", replace=True) as write:
                for start in range(0, len(own), 10_000):
                    write({"id": range(start, min(start + 10_000, len(own))), "text": own[start : start + 10_000]})
        partial.rename(folder)
    return folder


def filter_shards(suffix):
    kept = SCRATCH / "ours", SCRATCH / "theirs"
    for folder in kept:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    ours = process(NGRAM, "filter", shards(suffix), "-m", MODEL, "--max-perplexity", 37, "-o", kept[0])
    peer = process(sys.executable, "-c", KENLM_LOOP, PROBING, shards(suffix), kept[1])
    counts = " and ".join(f"{sum(map(len, RecordStream(folder).batches())):,}" for folder in kept)
    report(f"Filter 1 GB in {suffix} shards", ours, "kenlm loop", peer, f"records kept: {counts}")


def filter_json():
    filter_shards(".jsonl.zst")


def filter_parquet():
    filter_shards(".parquet")


def cluster():
    command = (
        NGRAM,
        "train",
        data("lm-novels") / "train.txt",
        "--pretokenized",
        "-m",
        SCRATCH / "dask.db",
        "--replace",
    )
    report(
        "Train lm-novels on a local cluster", process(*command, "--scheduler", "local"), "threads", process(*command)
    )


JOBS = {job.__name__: job for job in (train, train_against_kenlm, stages, score, filter_json, filter_parquet, cluster)}
