"""Every language-model command and its Python call, on three sizes and on unfamiliar text, against KenLM and markovify.

We read the raw text. The peers are handed our tokens ready cut, which they cannot do themselves.
"""

import sys
from functools import cache, partial

from benchmarks import texts
from benchmarks.bench_lm import kenlm_build
from benchmarks.grid import Job, Peer, steady, table
from benchmarks.harness import ROOT, SCRATCH, Run, process
from ngramlab import LanguageModel, filter_records
from ngramlab.text.tokens.encoder import Encoder

FOLDER = SCRATCH / "commands"
RAW, CUT, WORDS, KEPT = (FOLDER / f"{name}.txt" for name in ("raw", "cut", "words", "kept"))
MODEL, OTHER, OUT, ARPA, BINARY, CHAIN = (
    FOLDER / name for name in ("a.db", "b.db", "c.db", "a.arpa", "a.bin", "a.json")
)
#: The default for words. For characters, the most that KenLM loads as it is usually built.
ORDERS = {"word": 5, "char": 6}


def jobs(unit, name):
    settings = {"unit": unit, "order": ORDERS[unit], "split": "line"}
    lines = _prepare(name, settings)
    options = [part for key, value in settings.items() for part in (f"--{key}", value)]
    model, stored, to_out = partial(LanguageModel.open, MODEL), ("-m", MODEL), ("-o", OUT, "--replace")
    lmplz = ("-o", ORDERS[unit], "-S", "4G" if name == "tenfold" else "200M", "--discount_fallback")
    trained = cache(partial(_program, "KenLM", kenlm_build, CUT, ARPA, BINARY, *lmplz))

    def job(title, arguments, function, peer=None):
        return Job(f"`{title}`", (*title.split(), *arguments), function, peer)

    def query(detail):
        return partial(_program, "query", process, "query", "-v", detail, BINARY, stdin=CUT)

    def keep_half():
        with KEPT.open("wb") as kept:
            filter_records(model(), [RAW], kept, keep=0.5)

    def sample():
        process(sys.executable, ROOT / "benchmarks" / "lm_peers.py", "markovify", "chain", CUT, CHAIN)
        return _script("markovify", "sample", CHAIN)

    training = partial(LanguageModel.train, RAW, **settings)
    if unit == "char":
        arguments = ("lmplz", *lmplz[2:], "-o", 7, "-T", SCRATCH, "--text", CUT, "--arpa", ARPA)
        peer = partial(_program, "lmplz", process, *arguments)
        yield job("train --order 7", (RAW, *options[:2], *stored, "--replace"), partial(training, order=7), peer)
    yield job("train", (RAW, *options, *stored, "--replace"), training, trained)
    yield job("score", (RAW, *stored), lambda: model().score_file(RAW), query("summary"))
    yield job("score --by line", (RAW, *stored), lambda: model().score_many(lines), query("sentence"))
    if name != "tenfold" or unit == "word":  # 71 million rows would be 2 GB of output.
        text = "\n".join(lines)
        yield job("score --by token", (RAW, *stored), lambda: model().score_tokens(text), query("word"))
    sampling = (*stored, "--count", 100), lambda: list(model().samples(100))
    yield job("sample", *sampling, sample if unit == "word" else None)
    context = ["it", "was", "a"] if unit == "word" else "it▁was▁a"
    predicting = partial(_script, "kenlm", "predict", BINARY, WORDS, *context)
    yield job("next", ("it was a", *stored), lambda: model().next("it was a"), predicting)
    filtering = partial(_script, "kenlm", "keep_half", BINARY, CUT, KEPT)
    yield job("filter --keep 0.5", (RAW, *stored, "-o", KEPT, "--replace"), keep_half, filtering)
    yield job("counts --order 3", stored, lambda: list(model().counts(order=3)))
    yield job("info --check", stored, lambda: model().check())
    yield job("merge", (MODEL, OTHER, *to_out), lambda: LanguageModel.merge([MODEL, OTHER]), trained)
    pruning = partial(_program, "KenLM", kenlm_build, CUT, ARPA, BINARY, *lmplz, "--prune", 0, 1)
    yield job("prune --counts 0,1", (*stored, *to_out), lambda: model().prune(counts="0,1"), pruning)
    yield job("export", (ARPA, *stored, "--replace"), lambda: model().export(ARPA, replace=True))
    building = partial(_program, "build_binary", process, "build_binary", ARPA, BINARY)
    yield job("import", (ARPA, "-m", OUT, "--replace"), lambda: LanguageModel.import_file(ARPA), building)
    mixing = partial(LanguageModel.mix, [MODEL, OTHER], weights=[0.5, 0.5])
    yield job("mix", (MODEL, OTHER, "--weights", "0.5,0.5", *to_out), mixing)


def _prepare(name, settings):
    """Write the input, raw and cut, its vocabulary, and a tiny model of other text. Return the input's lines."""
    FOLDER.mkdir(exist_ok=True)
    RAW.write_text(text := texts.UNFAMILIAR[name]() if name in texts.UNFAMILIAR else texts.english(texts.SIZES[name]))
    LanguageModel.train([texts.english(200, texts.SIZES["tenfold"])], OTHER, replace=True, **settings)
    unigrams = LanguageModel.train(RAW, **settings | {"order": 1})
    encoder, lines = Encoder(unigrams.tokenizer, unigrams.vocabulary), text.splitlines()
    names = [name.replace(" ", "▁") for name in encoder.vocabulary.names]
    WORDS.write_text("\n".join(names))
    with CUT.open("w") as cut:
        for ids in encoder.document([text[start : start + 10**6] for start in range(0, len(text), 10**6)]):
            cut.write("".join([names[i] + " " for i in ids.tolist()]).replace("<s> ", "").replace("</s> ", "\n"))
    return lines


def _program(name, measure, *arguments, **settings):
    run = steady(measure, *arguments, **settings)
    return Peer(name, run, Run(run.seconds))


def _script(library, *arguments):
    run = steady(process, sys.executable, ROOT / "benchmarks" / "lm_peers.py", library, *arguments)
    return Peer(library, run, Run(float(run.output.splitlines()[-1])))


JOBS = {"words": partial(table, partial(jobs, "word")), "characters": partial(table, partial(jobs, "char"))}
