"""Export, import and pruning against KenLM, whose programs must be on PATH."""

import json
from functools import cache

from benchmarks.bench_scoring import all_models, on_both
from benchmarks.harness import NGRAM, ROOT, SCRATCH, Run, data, process, report
from ngramlab import LanguageModel

MODEL, ARPA, COUNTS, COPY = (SCRATCH / f"exchange.{suffix}" for suffix in ("db", "arpa", "counts", "copy.db"))
KENLM_PRUNED_SIZE = 3_711_039


@cache
def model():
    """Compile, and train the large model if it is missing."""
    tiny = LanguageModel.train(ROOT / "corpora" / "voices")
    for suffix in ("arpa", "counts"):
        tiny.export(SCRATCH / f"tiny.{suffix}", replace=True)
        LanguageModel.import_file(SCRATCH / f"tiny.{suffix}").prune(size=3000).score("The sea.")
    if not MODEL.exists():
        train()
    return MODEL


def train():
    return process(NGRAM, "train", data("lm-novels") / "train.txt", "--pretokenized", "-m", MODEL, "--replace")


def lmplz(*options):
    text = data("lm-novels") / "train.txt"
    return process("lmplz", "-o", 5, "-S", "4G", "-T", SCRATCH, "--text", text, "--arpa", ARPA, *options)


def perplexity(path):
    return json.loads(process(NGRAM, "score", data("lm-novels") / "test.txt", "-m", path, "--json").output)[
        "perplexity"
    ]


def export():
    model()
    peer = lmplz()
    ARPA.unlink()
    training, exporting = train(), process(NGRAM, "export", ARPA, "-m", MODEL)
    ours = Run(training.seconds + exporting.seconds, max(training.peak_mb, exporting.peak_mb))
    note = f"export alone {exporting.seconds:.2f} s, {ARPA.stat().st_size / 1e6:,.0f} MB"
    report("Train and export ARPA", ours, "lmplz", peer, note)
    ARPA.unlink()


def load():
    process(NGRAM, "export", ARPA, "-m", model(), "--replace")
    ours = process(NGRAM, "import", ARPA, "-m", COPY, "--replace", repeats=2)
    peer = process("build_binary", ARPA, binary := SCRATCH / "exchange.probing")
    report("Import ARPA", ours, "build_binary", peer, f"perplexity {perplexity(COPY):.3f}")
    for path in (ARPA, COPY, binary):
        path.unlink()


def counts():
    report("Export counts", process(NGRAM, "export", COUNTS, "-m", model(), "--replace"))
    ours = process(NGRAM, "import", COUNTS, "-m", COPY, "--replace")
    report("Import counts", ours, note=f"perplexity {perplexity(COPY):.3f}")
    COUNTS.unlink()
    COPY.unlink()


def prune():
    for rule in (("--counts", "0,1,1"), ("--entropy", 1.5e-8), ("--size", KENLM_PRUNED_SIZE)):
        ours = process(NGRAM, "prune", *rule, "-m", model(), "-o", COPY, "--replace", "--json")
        note = f"{sum(json.loads(ours.output)['ngrams']):,} n-grams, perplexity {perplexity(COPY):.2f}"
        peer = lmplz("--prune", 0, 1, 1) if rule[0] == "--size" else None
        note += f"; lmplz's {perplexity(ARPA):.2f}" if peer else ""
        report(f"prune {rule[0]} {rule[1]}", ours, "lmplz --prune 0 1 1", peer, note)
    ARPA.unlink()
    COPY.unlink()


def bounded():
    limit = "--memory", "600M", "--temp-dir", SCRATCH, "--replace"
    report("Export in 600M", process(NGRAM, "export", ARPA, "-m", model(), *limit))
    report("Import in 600M", process(NGRAM, "import", ARPA, "-m", COPY, *limit))
    ARPA.unlink()
    report(
        "prune --size in 600M", process(NGRAM, "prune", "--size", KENLM_PRUNED_SIZE, "-m", MODEL, "-o", COPY, *limit)
    )
    COPY.unlink()


def release():
    all_models()
    for path in (ARPA, COUNTS):
        turns = [on_both("export", path, "--replace") for _ in range(3)]  # The first to write waits for memory.
        ours, released = (min(runs, key=lambda run: run.seconds) for runs in zip(*turns, strict=True))
        report(f"Export {path.suffix}", ours, "0.1.0", released, f"{path.stat().st_size / 1e6:,.0f} MB")
        path.unlink()


def curve():
    """Draw the picture in docs/pruning.md."""
    from ngramlab.report.style import MARKERS, picture

    whole, test = LanguageModel.open(model()), data("lm-novels") / "test.txt"
    rules = {
        "size": (300_000, 600_000, 1_200_000, 2_200_000, KENLM_PRUNED_SIZE, 8_000_000),
        "counts": ("0,15", "0,6", "0,3", "0,1", "0,0,1", "0,0,0,1"),
        "entropy": (8e-7, 3e-7, 1e-7, 4e-8, 1.5e-8, 5e-9),
    }
    with picture(ROOT / "docs" / "images" / "pruning.png") as figure:
        axes = figure.subplots()
        for (rule, settings), marker in zip(rules.items(), MARKERS, strict=False):
            models = (whole.prune(**{rule: setting}) for setting in settings)
            points = [(sum(pruned.info().ngrams) / 1e6, pruned.score_file(test).perplexity) for pruned in models]
            print(f"| --{rule} | | | | {', '.join(f'{size:.2f}M: {value:.2f}' for size, value in points)} |")
            axes.plot(*zip(*points, strict=True), marker=marker, label=f"--{rule}")
        label = f"unpruned, {sum(whole.info().ngrams) / 1e6:.1f} million"
        axes.axhline(whole.score_file(test).perplexity, color="grey", linestyle="--", label=label)
        axes.set(xscale="log", xlabel="n-grams kept (millions)", ylabel="test perplexity")
        axes.set_xticks([0.3, 1, 3, 10], ["0.3", "1", "3", "10"])
        axes.set_title("A Kneser-Ney 5-gram of 90 novels, pruned three ways")
        axes.legend()


JOBS = {job.__name__: job for job in (export, load, counts, prune, bounded, release, curve)}
