"""Scripts that score text from Python, with any release of ours or with the `kenlm` module. Each prints JSON.

Usage: scoring_scripts.py loops|workers ngramlab|kenlm MODEL TEXT
"""

import json
import multiprocessing
import sys
import timeit
from importlib import import_module
from pathlib import Path

WORKERS = 8
#: `BaseScore` is timed on one line in so many.
WALKED_EVERY = 4


def loops(library, model_path, text_path):
    """Return the seconds that each way of scoring takes, once the model is loaded."""
    lines = Path(text_path).read_text().splitlines()
    sentences = [[*line.split(), "</s>"] for line in lines[::WALKED_EVERY]]
    kenlm = import_module("kenlm" if library == "kenlm" else "ngramlab.kenlm")
    model = kenlm.Model(model_path)

    def walk():
        state, after, total = kenlm.State(), kenlm.State(), 0.0
        for words in sentences:
            model.BeginSentenceWrite(state)
            for word in words:
                total += model.BaseScore(state, word, after)
                state, after = after, state

    ways = {"BaseScore": walk, "kenlm score": lambda: [model.score(line) for line in lines]}
    if library == "ngramlab":
        own = import_module("ngramlab").LanguageModel.open(model_path)
        ways["score"] = lambda: [own.score(line).log10_prob for line in lines]
        ways["score_many"] = lambda: own.score_many(lines)
    return {name: min(timeit.repeat(way, number=1, repeat=4)) for name, way in ways.items()}


def workers(library, model_path, text_path):
    """Return the megabytes that spawned workers hold between them, and the most that one holds alone."""
    spawn = multiprocessing.get_context("spawn")
    barrier = spawn.Barrier(WORKERS + 1, timeout=300)
    pool = [spawn.Process(target=_work, args=(library, model_path, text_path, barrier)) for _ in range(WORKERS)]
    for worker in pool:
        worker.start()
    barrier.wait()
    usages = [_memory_of(worker.pid) for worker in pool]
    barrier.wait()
    return {
        "pss": sum(usage["Pss"] for usage in usages),
        "private": max(usage["Private_Clean"] + usage["Private_Dirty"] for usage in usages),
    }


def _work(library, model_path, text_path, barrier):
    if library == "kenlm":
        model = import_module("kenlm").Model(model_path)
        with Path(text_path).open() as lines:
            sum(map(model.score, lines))
    else:
        model = import_module("ngramlab").LanguageModel.open(model_path)
        model.score_file(text_path)
    barrier.wait()  # All have scored.
    barrier.wait()  # All have been measured.


def _memory_of(pid):
    rows = map(str.split, Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()[1:])
    return {name.rstrip(":"): int(kilobytes) / 1000 for name, kilobytes, _ in rows}


if __name__ == "__main__":
    print(json.dumps({"loops": loops, "workers": workers}[sys.argv[1]](*sys.argv[2:])))
