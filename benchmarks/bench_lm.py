"""Training, scoring and sampling against KenLM and markovify. KenLM's programs must be on PATH."""

import json
import os
import sys
import tempfile
from functools import cache

from benchmarks.harness import NGRAM, ROOT, SCRATCH, Run, call, data, process, report
from ngramlab import LanguageModel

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
    ours = process(NGRAM, "train", text, "--pretokenized", "-m", MODEL, "--replace", "--json", repeats=2)
    info = json.loads(ours.output)
    note = f"{info['bytes'] / 1e6:.0f} MB file; n-grams {info['ngrams']}"
    report("Train lm-novels", ours, "lmplz + build_binary", kenlm_build(text, ARPA, PROBING), note)
    raw = process(NGRAM, "train", data("novels") / "train", "-m", SCRATCH / "raw.db", "--replace", "--json", repeats=2)
    rate = json.loads(raw.output)["tokens"] / raw.seconds / (info["tokens"] / ours.seconds)
    report("Train raw novels", raw, note=f"{rate:.0%} of the pretokenized rate")


def sql():
    models()
    query = "select context, token, count from ngrams where n = 2 order by count desc limit 10"
    report("Ten commonest bigrams in SQL", process("sqlite3", MODEL, query))


def score():
    models()
    for name in ("train.txt", "test.txt"):
        text = data("lm-novels") / name
        ours = process(NGRAM, "score", text, "-m", MODEL, "--json", repeats=2)
        peer = process("query", "-v", "summary", PROBING, stdin=text, repeats=2)
        note = f"perplexity {json.loads(ours.output)['perplexity']:.4f}; KenLM {float(peer.output.split()[3]):.4f}"
        report(f"Score {name}", ours, "query", peer, note)


def python():
    import kenlm

    models()
    lines = (data("lm-novels") / "test.txt").read_text().splitlines()
    ours, theirs = LanguageModel.open(MODEL), kenlm.Model(str(PROBING))
    peer = call(lambda: [theirs.score(line) for line in lines])
    report("score_many, test.txt", call(lambda: ours.score_many(lines)), "kenlm loop", peer)
    report("One score call a line", call(lambda: [ours.score(line).log10_prob for line in lines]), "kenlm loop", peer)


def sample():
    """Compare at order 3, in seconds for a million tokens. The models are already in memory."""
    import markovify

    def per_million(function, repeats):
        texts = []
        run = call(lambda: texts.append(function()), repeats)
        return Run(run.seconds * 1e6 / sum(len(text.split()) for text in texts[-1] if text))

    models()
    sentences = [line.split() for line in (data("lm-novels") / "train.txt").read_text().splitlines()]
    ours, theirs = LanguageModel.open(MODEL), markovify.Text(None, 2, parsed_sentences=sentences).compile(inplace=True)
    plain = per_million(lambda: list(ours.samples(50_000, order=3, plain=True, seed=1)), 2)
    peer = per_million(lambda: [theirs.make_sentence(test_output=False) for _ in range(50_000)], 2)
    report("Sample a million tokens", plain, "markovify", peer)
    checked = per_million(lambda: list(ours.samples(50_000, order=3, max_copy=15, seed=1)), 2)
    peer = per_million(lambda: [theirs.make_sentence() for _ in range(30)], 1)
    report("The same, checking for copies", checked, "markovify", peer)


def latency():
    models()
    for name, arguments in (("sentence", ("score", SENTENCE)), ("sample", ("sample", "--seed", 1))):
        large, tiny = (process(NGRAM, *arguments, "-m", model, repeats=3) for model in (MODEL, TINY))
        report(f"One {name}, large model", large, "a tiny model", tiny)
    report("ngram --help", process(NGRAM, "--help", repeats=3))


def smoothing():
    """Changing the smoothing rewrites nothing, so its cost shows in the first query."""
    models()
    for name in ("witten-bell", "katz"):
        for what, text in (("a sentence", SENTENCE), ("test.txt", data("lm-novels") / "test.txt")):
            report(
                f"Switch to {name} and score {what}",
                process(NGRAM, "score", text, "-m", MODEL, "--smoothing", name, repeats=2),
            )


def first_run():
    with tempfile.TemporaryDirectory() as folder:
        fresh = ("env", f"NUMBA_CACHE_DIR={folder}", sys.executable, "-m", "ngramlab")
        for command in (("train", ROOT / "corpora" / "voices"), ("sample",), ("score", SENTENCE)):
            report(f"First {command[0]}, compiling", process(*fresh, *command, "-m", f"{folder}{os.sep}first.db"))


JOBS = {job.__name__: job for job in (train, sql, score, python, sample, latency, smoothing, first_run)}
