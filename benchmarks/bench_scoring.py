"""Querying a language model, against KenLM and release 0.1.0. KenLM's programs must be on PATH."""

import json
import sys
import tempfile
from functools import cache
from pathlib import Path

from benchmarks.bench_lm import MODEL, PROBING, SENTENCE, models
from benchmarks.bench_scale import LARGE, corpus
from benchmarks.harness import NGRAM, SCRATCH, Run, data, process, report
from benchmarks.release import released_ngram, released_python
from ngramlab.lm.trie.smoothing import SMOOTHERS

RELEASED_MODEL, RELEASED_LARGE = SCRATCH / "novels-format-1.db", SCRATCH / "large-format-1.db"
SCRIPTS = Path(__file__).with_name("scoring_scripts.py")
COMMONEST_BIGRAMS = "select context, token, count from ngrams where n = 2 order by count desc limit 10"


@cache
def all_models():
    """Make whatever model is missing, and compile what both releases score with."""
    models()
    if not RELEASED_MODEL.exists():
        process(*released_ngram(), "train", data("lm-novels") / "train.txt", "--pretokenized", "-m", RELEASED_MODEL)
    on_both("score", data("lm-novels") / "test.txt")


def on_both(*arguments, repeats=1):
    """Return the runs of a command by this release and by 0.1.0, each on its own model of the novels."""
    return (
        process(NGRAM, *arguments, "-m", MODEL, repeats=repeats),
        process(*released_ngram(), *arguments, "-m", RELEASED_MODEL, repeats=repeats),
    )


def perplexity(run):
    return json.loads(run.output)["perplexity"]


def script(name):
    """Return what one of `scoring_scripts` finds for this release, for 0.1.0 and for KenLM."""
    sides = (
        ((sys.executable,), "ngramlab", MODEL),
        (released_python(), "ngramlab", RELEASED_MODEL),
        ((sys.executable,), "kenlm", PROBING),
    )
    text = data("lm-novels") / "test.txt"
    return [json.loads(process(*python, SCRIPTS, name, *model, text).output) for python, *model in sides]


def files():
    all_models()
    for name in ("train.txt", "test.txt"):
        text = data("lm-novels") / name
        ours, released = on_both("score", text, "--json", repeats=3)
        peer = process("query", "-v", "summary", PROBING, stdin=text, repeats=2)
        note = f"perplexity {perplexity(ours):.4f}; KenLM {float(peer.output.split()[3]):.4f}"
        report(f"Score {name}", ours, "query", peer, note)
        report(f"Score {name}", ours, "0.1.0", released)


def python():
    all_models()
    ours, released, kenlm = script("loops")
    for way in ("score_many", "score", "kenlm score", "BaseScore"):
        peer = kenlm["BaseScore" if way == "BaseScore" else "kenlm score"]
        report(f"{way}, test.txt", Run(ours[way]), "kenlm module", Run(peer))
        report(f"{way}, test.txt", Run(ours[way]), "0.1.0", Run(released[way]))


def memory():
    all_models()
    sides = zip(("ngram", "0.1.0", "KenLM"), (MODEL, RELEASED_MODEL, PROBING), script("workers"), strict=True)
    for name, model, used in sides:
        note = f"{used['pss']:,.0f} MB of PSS, {used['private']:,.0f} MB private to one"
        print(f"| Eight workers, {name} | | | | {note}; file {model.stat().st_size / 1e6:,.0f} MB |")


def latency():
    """Our commands run with an empty cache of compiled code, and must leave it empty. The release's is full."""
    all_models()
    commands = (("score", SENTENCE), ("next", "it was a"), ("sample", "--seed", 1), ("counts", "of the"), ("info",))
    with tempfile.TemporaryDirectory() as folder:
        for command in commands:
            ours = process("env", f"NUMBA_CACHE_DIR={folder}", NGRAM, *command, "-m", MODEL, repeats=5)
            released = process(*released_ngram(), *command, "-m", RELEASED_MODEL, repeats=3)
            note = "COMPILED" if any(Path(folder).iterdir()) else "nothing compiled"
            report(f"One {command[0]}", ours, "0.1.0", released, note)


def smoothing():
    """Changing the smoothing rewrites nothing, so its cost shows in the query."""
    all_models()
    for name in SMOOTHERS:
        runs = on_both("score", data("lm-novels") / "test.txt", "--smoothing", name, "--json", repeats=2)
        ours, released = (json.loads(run.output)["log10_prob"] for run in runs)
        report(f"Score test.txt with {name}", runs[0], "0.1.0", runs[1], f"log10_prob {ours}; 0.1.0 {released}")


def sql():
    all_models()
    ours, released = (process("sqlite3", model, COMMONEST_BIGRAMS) for model in (MODEL, RELEASED_MODEL))
    report("Ten commonest bigrams in SQL", ours, "0.1.0", released, f"same rows: {ours.output == released.output}")


def large():
    """Score with a model of 161 million tokens, in half as much memory as the model takes on disk."""
    all_models()
    sides = ((NGRAM,), LARGE), (released_ngram(), RELEASED_LARGE)
    for ngram, model in sides:
        if not model.exists():
            process(*ngram, "train", corpus(), "--pretokenized", "-m", model, "--memory", "4G", "--temp-dir", SCRATCH)
    cap = LARGE.stat().st_size // 2
    options = ("score", data("lm-novels") / "test.txt", "--json", "--memory", cap, "--temp-dir", SCRATCH)
    ours, released = (process(*ngram, *options, "-m", model, repeats=2) for ngram, model in sides)
    note = f"--memory {cap / 1e6:.0f}M; perplexities {perplexity(ours):.7g} and {perplexity(released):.7g}"
    report("Score test.txt, large model", ours, "0.1.0", released, note)


def format_1():
    """A model that has not been upgraded is converted at each use."""
    all_models()
    run = process(NGRAM, "score", data("lm-novels") / "test.txt", "-m", RELEASED_MODEL, "--json", repeats=2)
    report("Score test.txt with a file of format 1", run, note=f"perplexity {perplexity(run):.5f}")


def first_run():
    """Time one process, and then eight at once, that must compile the long way of scoring."""
    all_models()
    for count in (1, 8):
        with tempfile.TemporaryDirectory() as folder:
            command = f'seq {count} | xargs -P {count} -I {{}} "$@"'
            score = (NGRAM, "score", data("lm-novels") / "test.txt", "-m", MODEL)
            run = process("env", f"NUMBA_CACHE_DIR={folder}", "sh", "-c", command, "sh", *score)
            report(f"First score of test.txt, {count} at once", run)


JOBS = {job.__name__: job for job in (files, python, memory, latency, smoothing, sql, large, format_1, first_run)}
