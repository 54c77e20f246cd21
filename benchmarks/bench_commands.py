"""Every language-model command and its Python call on a tiny, a usual and a tenfold input, and on unfamiliar text."""

import json
import sysconfig
from itertools import islice
from pathlib import Path

from benchmarks.bench_lm import kenlm_build
from benchmarks.harness import NGRAM, SCRATCH, call, data, process, report
from ngramlab import LanguageModel, filter_records

FOLDER = SCRATCH / "commands"
#: Lines of lm-novels. The tenfold input is nearly all of it: 15 million words, or 69 million characters.
SIZES = {"tiny": 200, "usual": 77_000, "tenfold": 770_000}


def _text(name, start, lines):
    FOLDER.mkdir(exist_ok=True)
    with (data("lm-novels") / "train.txt").open() as source:
        (FOLDER / name).write_text("".join(islice(source, start, start + lines)))
    return FOLDER / name


def _jobs(text, other, unit):
    """Yield each job's name, its arguments and its Python call. Later jobs use what earlier ones wrote."""
    a, b, out, arpa = (FOLDER / name for name in ("a.db", "b.db", "out.db", "a.arpa"))
    to_out, model = ("-o", out, "--replace"), lambda: LanguageModel.open(a)
    LanguageModel.train(other, b, unit=unit, replace=True)
    yield "train", (text, "--unit", unit, "-m", a, "--replace"), lambda: LanguageModel.train(text, unit=unit)
    yield "score", (text, "-m", a), lambda: model().score_file(text)
    yield "sample", ("-m", a, "--count", 100), lambda: list(model().samples(100))
    yield "next", ("it was a", "-m", a), lambda: model().next("it was a")
    yield "counts", ("-m", a, "--order", 3), lambda: list(model().counts(order=3))
    yield "info", ("-m", a, "--check"), lambda: model().check()
    with (FOLDER / "kept.txt").open("wb") as kept:
        arguments = (text, "-m", a, "--keep", 0.5, "-o", FOLDER / "half.txt", "--replace")
        yield "filter", arguments, lambda: filter_records(model(), [text], kept, keep=0.5)
    yield "merge", (a, b, *to_out), lambda: LanguageModel.merge([a, b])
    yield "prune", ("-m", a, "--counts", "0,1", *to_out), lambda: model().prune(counts="0,1")
    yield "export", (arpa, "-m", a, "--replace"), lambda: model().export(arpa, replace=True)
    yield "import", (arpa, "-m", out, "--replace"), lambda: LanguageModel.import_file(arpa)
    yield "mix", (a, b, "--weights", "0.5,0.5", *to_out), lambda: LanguageModel.mix([a, b], weights=[0.5, 0.5])


def _by_size(unit):
    other, rows = _text("other.txt", SIZES["tenfold"], 200), {}
    for size, lines in [("compiling", 200), *SIZES.items()]:
        for name, arguments, function in _jobs(_text("text.txt", 0, lines), other, unit):
            command = process(NGRAM, name, *arguments)
            if size != "compiling":
                figures = f"{command.seconds:.2f} s, {command.peak_mb:,.0f} MB; {call(function, 1).seconds:.3f} s"
                rows.setdefault(name, []).append(figures)
            else:
                function()
    print(f"\n| {unit}: command; Python | {' | '.join(SIZES)} |\n|---|---|---|---|")
    for name, cells in rows.items():
        print(f"| `{name}` | {' | '.join(cells)} |")


def words():
    _by_size("word")


def characters():
    _by_size("char")


def unfamiliar():
    """KenLM is handed the tokens ready cut, which it cannot do itself."""
    FOLDER.mkdir(exist_ok=True)
    german = (data("books") / "der_prozess_pg69327.txt").read_text("utf-8-sig")
    code = "".join(path.read_text() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    # English words respelt as one or two Han characters each: real word statistics, with no spaces.
    spelling = {}
    with (data("lm-novels") / "test.txt").open() as lines:
        numbered = ([spelling.setdefault(word, len(spelling)) for word in line.split()] for line in lines)
        unspaced = "".join(
            "".join(chr(0x4E00 + k // 3000) * (k >= 3000) + chr(0x4E00 + k % 3000) for k in row) + "。\n"
            for row in numbered
        )
    english = ((f"English, {size}", _text("text.txt", 0, SIZES[size]).read_text()) for size in ("usual", "tenfold"))
    for name, text in (("German", german), ("Python source", code), ("no spaces", unspaced), *english):
        (raw := FOLDER / "raw.txt").write_text(text)
        for unit in ("word", "char"):
            ours = process(
                NGRAM, "train", raw, "--unit", unit, "--order", 5, "-m", FOLDER / "a.db", "--replace", "--json"
            )
            encoder = LanguageModel.open(FOLDER / "a.db").scorer.encoder
            tokens = (token.replace(" ", "▁") for token in encoder.vocabulary.spell(encoder.documents([text])[0]))
            (cut := FOLDER / "cut.txt").write_text(" ".join(tokens).replace("<s> ", "").replace("</s>", "\n"))
            peer = kenlm_build(cut, FOLDER / "a.arpa", FOLDER / "a.bin", "-o", 5, "-S", "1G", "--discount_fallback")
            note = f"{json.loads(ours.output)['tokens']:,} tokens"
            report(f"Train on {name}, {unit}s", ours, "lmplz + build_binary", peer, note)


JOBS = {job.__name__: job for job in (unfamiliar, words, characters)}
