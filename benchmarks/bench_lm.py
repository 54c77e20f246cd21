"""Training against KenLM, whose programs must be on PATH, and the models that other suites share."""

import json
from functools import cache

from benchmarks.harness import NGRAM, ROOT, SCRATCH, Run, data, process, report

MODEL, TINY = SCRATCH / "novels.db", SCRATCH / "tiny.db"
ARPA, PROBING = SCRATCH / "novels.arpa", SCRATCH / "novels.probing"
SENTENCE = "it was a dark and stormy night , and the rain fell in torrents upon the roofs of the town ."


def kenlm_build(text, arpa, binary, *options):
    """Return the run of `lmplz` and then `build_binary`, as one."""
    first = process("lmplz", *(options or ("-o", 5, "-S", "4G")), "-T", SCRATCH, "--text", text, "--arpa", arpa)
    second = process("build_binary", arpa, binary)
    return Run(first.seconds + second.seconds, max(first.peak_mb, second.peak_mb))


@cache
def models():
    """Compile, and make whatever model is missing."""
    process(NGRAM, "train", ROOT / "corpora" / "voices", "-m", TINY, "--replace")
    process(NGRAM, "score", SENTENCE, "-m", TINY)
    process(NGRAM, "sample", "-m", TINY)
    if not MODEL.exists():
        process(NGRAM, "train", data("lm-novels") / "train.txt", "--pretokenized", "-m", MODEL)
    if not PROBING.exists():
        kenlm_build(data("lm-novels") / "train.txt", ARPA, PROBING)


def train():
    models()
    text = data("lm-novels") / "train.txt"
    ours = process(NGRAM, "train", text, "--pretokenized", "-m", MODEL, "--replace", "--json", repeats=3)
    info = json.loads(ours.output)
    note = f"{info['bytes'] / 1e6:.0f} MB file; n-grams {info['ngrams']}"
    report("Train lm-novels", ours, "lmplz + build_binary", kenlm_build(text, ARPA, PROBING), note)
    raw = process(NGRAM, "train", data("novels") / "train", "-m", SCRATCH / "raw.db", "--replace", "--json", repeats=2)
    rate = json.loads(raw.output)["tokens"] / raw.seconds / (info["tokens"] / ours.seconds)
    report("Train raw novels", raw, note=f"{rate:.0%} of the pretokenized rate")


JOBS = {"train": train}
