"""Sampling and prediction, against markovify and release 0.1.0."""

import tempfile

from benchmarks.bench_lm import MODEL, models
from benchmarks.bench_scale import LARGE, large_model
from benchmarks.bench_scoring import all_models, on_both
from benchmarks.harness import NGRAM, Run, call, data, process, report
from ngramlab import LanguageModel


def markovify():
    """Compare at order 3, in seconds for a million tokens. The models are already in memory."""
    from markovify import Text

    def per_million(function, repeats):
        texts = []
        run = call(lambda: texts.append(function()), repeats)
        return Run(run.seconds * 1e6 / sum(len(text.split()) for text in texts[-1] if text))

    models()
    sentences = [line.split() for line in (data("lm-novels") / "train.txt").read_text().splitlines()]
    ours, theirs = LanguageModel.open(MODEL), Text(None, 2, parsed_sentences=sentences).compile(inplace=True)
    plain = per_million(lambda: list(ours.samples(50_000, order=3, plain=True, seed=1)), 2)
    peer = per_million(lambda: [theirs.make_sentence(test_output=False) for _ in range(50_000)], 2)
    report("Sample a million tokens", plain, "markovify", peer)
    checked = per_million(lambda: list(ours.samples(50_000, order=3, max_copy=15, seed=1)), 2)
    peer = per_million(lambda: [theirs.make_sentence() for _ in range(10)], 1)
    report("The same, checking for copies", checked, "markovify", peer)


def bulk():
    all_models()
    for options in ((), ("--plain",), ("--smoothed",), ("--temperature", 0.7)):
        ours, released = on_both("sample", "--count", 100_000, "--seed", 1, *options, repeats=2)
        report(" ".join(map(str, ("100,000 samples", *options))), ours, "0.1.0", released)
    for tokens in (100_000, 1_000_000):
        run = process(NGRAM, "sample", "-m", MODEL, "--min-tokens", tokens, "--seed", 1, repeats=2)
        report(f"One sample of {tokens:,} tokens", run)


def latency():
    """Time one answer by command. This release starts with nothing compiled, and 0.1.0 with all that it needs."""
    all_models()
    for command in (("next", "it was a dark"), *(("sample", "--seed", seed) for seed in (1, 2, 3))):
        ours, released = on_both(*command, repeats=5)
        with tempfile.TemporaryDirectory() as folder:
            cold = process("env", f"NUMBA_CACHE_DIR={folder}", NGRAM, *command, "-m", MODEL)
        report(" ".join(map(str, command)), ours, "0.1.0", released, f"with nothing compiled: {cold.seconds:.3f} s")


def large():
    """Sample from a model of 161 million tokens, in half as much memory as the model takes on disk."""
    cap = large_model().stat().st_size // 2
    for count in (1, 10_000):
        command = (NGRAM, "sample", "-m", LARGE, "--count", count, "--seed", 1)
        capped, free = process(*command, "--memory", cap, repeats=2), process(*command, repeats=2)
        note = f"--memory {cap / 1e6:.0f}M; the same samples: {capped.output == free.output}"
        report(f"{count:,} samples, large model", capped, "no budget", free, note)


JOBS = {job.__name__: job for job in (markovify, bulk, latency, large)}
