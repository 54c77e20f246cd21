"""A corpus ten times lm-novels under a memory cap. Needs KenLM, prlimit, 25 GB of disk."""

import filecmp
import json
import time
from contextlib import contextmanager
from itertools import pairwise

from benchmarks.bench_lm import MODEL, kenlm_build, models
from benchmarks.harness import NGRAM, SCRATCH, Run, data, process, report
from ngramlab import LanguageModel
from ngramlab.runtime import progress

CORPUS, LARGE = SCRATCH / "large.txt", SCRATCH / "large.db"
CAP = ("prlimit", "--data=1500000000")


def corpus():
    """Sample about 160 million tokens from the novels' trigram chain, so that new n-grams keep coming."""
    models()
    if not CORPUS.exists():
        with (partial := CORPUS.with_suffix(".partial")).open("w") as file:
            file.writelines(text + "\n" for text in LanguageModel.open(MODEL).samples(7_800_000, plain=True, seed=0))
        partial.rename(CORPUS)
    return CORPUS


def large_model():
    if not LARGE.exists():
        train_capped()
    return LARGE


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


def cluster():
    command = (NGRAM, "train", data("lm-novels") / "train.txt", "--pretokenized", "-m", SCRATCH / "dask.db")
    shared, alone = process(*command, "--replace", "--scheduler", "local"), process(*command, "--replace")
    report("Train lm-novels on a local cluster", shared, "threads", alone)


JOBS = {job.__name__: job for job in (train, train_against_kenlm, stages, cluster)}
