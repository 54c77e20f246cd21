"""Tuning, mixing and adapting: perplexity on test text, and speed against the kenlm module.

KenLM's programs must be on PATH. `compressors` needs pyppmd.
"""

import json
import lzma
from functools import cache, partial

from benchmarks import texts
from benchmarks.bench_lm import kenlm_build
from benchmarks.grid import Job, Peer, steady, table
from benchmarks.harness import NGRAM, SCRATCH, Run, call, data, process, report
from benchmarks.release import released_ngram
from ngramlab import LanguageModel

FOLDER = SCRATCH / "mixing"
#: The default for words. For characters, the most that KenLM loads as it is usually built.
ORDERS = {"word": 5, "char": 6}


@cache
def splits(name):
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
    train, valid, test = splits(name)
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

    train, _, test = splits(name)
    tuned, binary = FOLDER / f"{name}.tuned.db", FOLDER / f"{name}.probing"
    if not binary.exists():
        kenlm_build(train, FOLDER / f"{name}.arpa", binary)
        (FOLDER / f"{name}.arpa").unlink()
    lines = test.read_text().splitlines()
    peer = process("query", "-v", "summary", binary, stdin=test, repeats=2)
    report(f"`score` the {name} test text", process(NGRAM, "score", test, "-m", tuned, repeats=2), "query", peer)
    report(f"`score` one sentence, {name}", process(NGRAM, "score", lines[5], "-m", tuned, repeats=2))
    ours, theirs = LanguageModel.open(tuned), kenlm.Model(str(binary))
    peer = call(lambda: [theirs.score(line) for line in lines])
    report(f"`score_many`, {name}", call(lambda: ours.score_many(lines), 4), "kenlm loop", peer)
    report(f"A `score` call a line, {name}", call(lambda: [ours.score(line) for line in lines]), "kenlm loop", peer)
    adapter, typed = ours.adapter().add("\n".join(lines[:1000]) + "\n"), " ".join(lines[1000:1050])[:300]
    keys = call(lambda: [adapter.add(key).next(complete=True) for key in typed], 2)
    report(f"300 keystrokes with completions, {name}", keys)


def release():
    """Score the test text with a tuned model of the novels, by this release and by 0.1.0. Each tunes its own."""
    train, valid, test = splits("novels")
    runs = []
    for ngram, name in (((NGRAM,), "novels"), (released_ngram(), "released")):
        plain, tuned = FOLDER / f"{name}.db", FOLDER / f"{name}.tuned.db"
        if not tuned.exists():
            process(*ngram, "train", train, "--pretokenized", "-m", plain, "--replace")
            process(*ngram, "tune", "-m", plain, "--dev", valid)
        runs.append(process(*ngram, "score", test, "-m", tuned, "--json", repeats=4))
    note = "perplexities " + " and ".join(f"{json.loads(run.output)['perplexity']:.2f}" for run in runs)
    report("Score test.txt with a tuned model", runs[0], "0.1.0", runs[1], note)


def jobs(unit, name):
    """From the middle of an input, hold out 5% to tune on and 10% to score. KenLM scores with the plain model."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    train, dev, test, plain, tuned = (FOLDER / file for file in ("train.txt", "dev.txt", "test.txt", "a.db", "b.db"))
    text = texts.UNFAMILIAR[name]() if name in texts.UNFAMILIAR else texts.english(texts.SIZES[name])
    lines = text.splitlines(keepends=True)
    a, b, c = (len(lines) * percent // 100 for percent in (45, 50, 60))
    for path, some in {train: lines[:a] + lines[c:], dev: lines[a:b], test: lines[b:c]}.items():
        path.write_text("".join(some))
    model = LanguageModel.train(train, plain, unit=unit, order=ORDERS[unit], split="line", replace=True)
    perplexities = []

    def score(path, adapt):
        perplexities.append(LanguageModel.open(path).score_file(test, adapt=adapt).perplexity)

    def query():
        arpa, binary, cut = FOLDER / "a.arpa", FOLDER / "a.bin", FOLDER / "cut.txt"
        model.export(arpa, replace=True)
        process("build_binary", arpa, binary)
        tokens = (scored.token.replace(" ", "<space>") for scored in model.score_tokens(test.read_text()))
        cut.write_text(" ".join(tokens).replace("</s>", "\n"))
        run = steady(process, "query", "-v", "summary", binary, stdin=cut)
        return Peer("query", run, Run(run.seconds))

    yield Job("`tune`", ("tune", "-m", plain, "--dev", dev, "-o", tuned, "--replace"), partial(model.tune, dev))
    figures = [model.score_file(test).perplexity]
    for title, path, adapt, peer in (
        ("`score`, tuned", tuned, False, query),
        ("`score --adapt`", plain, True, None),
        ("`score --adapt`, tuned", tuned, True, None),
    ):
        yield Job(title, ("score", test, "-m", path, *["--adapt"] * adapt), partial(score, path, adapt), peer)
        figures.append(perplexities[-1])
    print(
        f"| Perplexity, {name} | " + "plain {:.4g}, tuned {:.4g}, adapting {:.4g}, both {:.4g} | | | |".format(*figures)
    )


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

    train, _, test = (path.read_bytes() for path in splits("novels"))
    for name, compress, before in (
        ("xz -9, after the last 8 MB", partial(lzma.compress, preset=9), train[-8_000_000:]),
        ("PPMd, order 6", partial(pyppmd.compress, max_order=6, mem_size=1 << 30), train),
        ("PPMd, order 12", partial(pyppmd.compress, max_order=12, mem_size=2 << 30), train),
    ):
        sizes = len(compress(test)), len(compress(before + test)) - len(compress(before))
        print(f"| {name} | " + " | ".join(f"{8 * size / len(test.decode()):.4f}" for size in sizes) + " |", flush=True)


def mix():
    """Mix models of the two halves of the Penn Treebank's training text, and export the mixture."""
    train, valid, test = splits("ptb")
    lines = train.read_text().splitlines()
    halves = [FOLDER / "first.db", FOLDER / "second.db"]
    for path, half in zip(halves, (lines[: len(lines) // 2], lines[len(lines) // 2 :]), strict=True):
        LanguageModel.train(half, path, pretokenized=True, replace=True)
    for output in (FOLDER / "mixed.db", FOLDER / "mixed.arpa"):
        run = process(NGRAM, "mix", *halves, "--dev", valid, "-o", output, "--replace")
        perplexities = (f"{LanguageModel.open(path).score_file(test).perplexity:.2f}" for path in (*halves, output))
        report(f"Mix to {output.name}", run, note="perplexity {} and {}, mixed {}".format(*perplexities))


JOBS = {
    **{
        job.__name__: job
        for job in (ptb, ptb_speed, mix, novels, novels_speed, release, characters, ptb_characters, compressors)
    },
    "word_sizes": partial(table, partial(jobs, "word")),
    "character_sizes": partial(table, partial(jobs, "char")),
}
