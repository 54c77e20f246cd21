"""Tuning, mixing and adapting: perplexity on test text, and speed against the kenlm module.

KenLM's programs must be on PATH. `compressors` needs pyppmd.
"""

import json
import lzma
import sys
from functools import cache, partial

from benchmarks.bench_lm import PROBING, kenlm_build, models
from benchmarks.harness import NGRAM, SCRATCH, call, data, process, report
from ngramlab import LanguageModel

FOLDER = SCRATCH / "mixing"
KENLM_LOOP = "import kenlm, sys; m = kenlm.Model(sys.argv[1]); print(sum(map(m.score, open(sys.argv[2]))))"


@cache
def texts(name):
    """Return the paths of a data set's training, held-out and test text."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    paths = [FOLDER / f"{name}.{part}.txt" for part in ("train", "valid", "test")]
    if name == "ptb":
        contents = [(data("ptb") / path.name).read_text().replace("<unk>", "UNK") for path in paths]
    else:
        lines = (data("lm-novels") / "train.txt").read_text().splitlines(keepends=True)
        cut = len(lines) * 95 // 100
        contents = ["".join(lines[:cut]), "".join(lines[cut:]), (data("lm-novels") / "test.txt").read_text()]
    for path, content in zip(paths, contents, strict=True):
        path.write_text(content)
    return paths


def tune(name, label, *options):
    """Train and tune with the defaults, and score the test text in each way."""
    train, valid, test = texts(name)
    plain, tuned = FOLDER / f"{label}.db", FOLDER / f"{label}.tuned.db"
    process(NGRAM, "train", train, "-m", plain, "--replace", *options)
    run = process(NGRAM, "tune", "-m", plain, "--dev", valid, "--replace")
    print(run.output)
    report(
        f"Tune {label}", run, note=f"file {plain.stat().st_size / 1e6:.0f} MB, then {tuned.stat().st_size / 1e6:.0f} MB"
    )
    for model in (plain, tuned):
        for adapt in ((), ("--adapt",)):
            run = process(NGRAM, "score", test, "-m", model, "--json", *adapt)
            score = json.loads(run.output)
            note = "perplexity {perplexity:.2f} ({perplexity_without_oov:.2f} without OOV), {bits_per_char:.4f} bpc"
            report(" ".join(("Score", model.name, *adapt)), run, note=note.format(**score))


def speed(name):
    """Time the model that the job of that name tuned."""
    import kenlm

    train, _, test = texts(name)
    tuned, binary = FOLDER / f"{name}.tuned.db", FOLDER / f"{name}.probing"
    if name == "novels":  # KenLM's model of the whole training text, which the lm suite builds.
        models()
        binary = PROBING
    elif not binary.exists():
        kenlm_build(train, FOLDER / f"{name}.arpa", binary)
        (FOLDER / f"{name}.arpa").unlink()
    lines = test.read_text().splitlines()
    ours, theirs = LanguageModel.open(tuned), kenlm.Model(str(binary))
    for job, some in ((f"score_many, {name} test", lines), ("The same, ten times over", lines * 10))[
        : 2 if name == "ptb" else 1
    ]:
        peer = call(lambda some=some: [theirs.score(line) for line in some])
        report(job, call(lambda some=some: ours.score_many(some), 4), "kenlm loop", peer)
    peer = call(lambda: [theirs.score(line) for line in lines[:3000]])
    report("3,000 score calls", call(lambda: [ours.score(line) for line in lines[:3000]]), "kenlm loop", peer)
    peer = process(sys.executable, "-c", KENLM_LOOP, binary, test)
    report("ngram score, whole process", process(NGRAM, "score", test, "-m", tuned), "kenlm loop", peer)
    adapter, typed = ours.adapter().add("\n".join(lines[:1000]) + "\n"), " ".join(lines[1000:1050])[:300]
    keys = call(lambda: [adapter.add(key).next(complete=True) for key in typed], 2)
    report("300 keystrokes, each with completions", keys)


def ptb():
    tune("ptb", "ptb", "--pretokenized")


def ptb_speed():
    speed("ptb")


def novels():
    tune("novels", "novels", "--pretokenized")


def novels_speed():
    speed("novels")


def characters():
    tune("novels", "characters", "--unit", "char", "--split", "line")


def ptb_characters():
    tune("ptb", "ptb-characters", "--unit", "char", "--split", "line", "--order", 12)


def compressors():
    """Give the test text's bits a character: alone, and as what it adds to the training text."""
    import pyppmd

    train, _, test = (path.read_bytes() for path in texts("novels"))
    for name, compress, before in (
        ("xz -9, after the last 8 MB", partial(lzma.compress, preset=9), train[-8_000_000:]),
        ("PPMd, order 6", partial(pyppmd.compress, max_order=6, mem_size=1 << 30), train),
        ("PPMd, order 12", partial(pyppmd.compress, max_order=12, mem_size=2 << 30), train),
    ):
        sizes = len(compress(test)), len(compress(before + test)) - len(compress(before))
        print(f"| {name} | " + " | ".join(f"{8 * size / len(test.decode()):.4f}" for size in sizes) + " |", flush=True)


def mix():
    """Mix models of the two halves of the Penn Treebank's training text, and export the mixture."""
    train, valid, test = texts("ptb")
    lines = train.read_text().splitlines()
    halves = [FOLDER / "first.db", FOLDER / "second.db"]
    for path, half in zip(halves, (lines[: len(lines) // 2], lines[len(lines) // 2 :]), strict=True):
        LanguageModel.train(half, path, pretokenized=True, replace=True)
    for output in (FOLDER / "mixed.db", FOLDER / "mixed.arpa"):
        run = process(NGRAM, "mix", *halves, "--dev", valid, "-o", output, "--replace")
        perplexities = (f"{LanguageModel.open(path).score_file(test).perplexity:.2f}" for path in (*halves, output))
        report(f"Mix to {output.name}", run, note="perplexity {} and {}, mixed {}".format(*perplexities))


JOBS = {
    job.__name__: job for job in (ptb, ptb_speed, mix, novels, novels_speed, characters, ptb_characters, compressors)
}
