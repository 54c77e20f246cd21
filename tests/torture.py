"""Seeded kills and damage. Nothing may be lost, crash, or give a wrong answer. `scripts/torture` runs this in full."""

import json
import multiprocessing
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from functools import cache
from pathlib import Path
from unittest.mock import patch

import reference

from ngramlab import AuthorModel, CorpusIndex, DocumentClassifier, LanguageModel, NgramError
from ngramlab.runtime import compiled
from ngramlab.store import writer
from ngramlab.store.schema import checksum

FIXTURES = Path(__file__).parent / "fixtures"
QUERY = "The wind rose in the night, and w1 w8 w57 was there."


def heed_ctrl_c():
    """A job in the background inherits a SIGINT that is ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def kills(folder, count, seed):
    """Kill or interrupt `--add` and `--replace` while they work. Return how often each outcome came."""
    rng, outcomes = random.Random(seed), Counter()
    for name in ("a", "b"):
        (folder / f"{name}.txt").write_text("\n".join(reference.lines(reference.zipf_corpus(name, 15_000, 3000))))
    old = LanguageModel.train(folder / "a.txt", folder / "old.db", pretokenized=True)
    model, lock = folder / "work" / "m.db", folder / "work" / ".m.db.lock"
    model.parent.mkdir()

    def start(options):
        shutil.copy(old.path, model)
        lock.unlink(missing_ok=True)
        command = [sys.executable, "-m", "ngramlab", "train", folder / "b.txt", "-m", model, "--pretokenized", options]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c)
        while not lock.exists() and process.poll() is None:
            time.sleep(0.001)
        return process

    expected = {}
    for options in ("--add", "--replace") * 2:  # The first two compile.
        process, began = start(options), time.perf_counter()
        assert process.communicate() and process.returncode == 0
        expected[options] = model.read_bytes(), time.perf_counter() - began
    for _ in range(count):
        options, stop = rng.choice(list(expected)), rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT])
        process = start(options)
        time.sleep(rng.random() * expected[options][1])
        process.send_signal(stop)
        process.communicate()
        found = {old.path.read_bytes(): "old", expected[options][0]: "new"}[model.read_bytes()]
        outcomes[f"{stop.name}: {found} model" + " and debris" * (len(list(model.parent.iterdir())) > 1)] += 1
        LanguageModel.train(["a b"], model, replace=True)
        assert list(model.parent.iterdir()) == [model]
    return outcomes


def answer(path, kind):
    """Use a model in every way that reads it."""
    if kind.startswith("classifier"):
        return repr(list(DocumentClassifier.open(path).predict_many(iter([QUERY, "My parcel is late."]))))
    if kind == "index":
        index = CorpusIndex.open(path)
        return repr([index.count("the"), list(index.find("the")), index.next("the"), index.overlap(QUERY)])
    if kind.startswith("authors"):
        return repr(AuthorModel.open(path).attribute(QUERY))
    model = LanguageModel.open(path)
    answers = [
        model.score(QUERY),
        model.next("The"),
        model.sample(seed=0, smoothed=True, max_tokens=6),
        model.sample(seed=0, max_tokens=6),
    ]
    answers.append(model.score(QUERY, adapt=True))
    if kind in ("counts", "mapped"):
        answers += [list(model.counts(order=3)), model.using(smoothing="katz").score(QUERY), model.info().ngrams]
    return repr(answers)


def damage(path, rng):
    """Flip, zero, move or cut bytes, as disks and downloads do."""
    data = bytearray(path.read_bytes())
    filled = [place for place in (rng.randrange(len(data)) for _ in range(40)) if data[place]] or [0]
    at, size = filled[0], rng.choice([1, 8, 512, 8192])
    match rng.randrange(4):
        case 0:
            for place in filled[: rng.choice([1, 1, 5])]:
                data[place] ^= 1 << rng.randrange(8)
        case 1:
            data[at : at + size] = bytes(len(data[at : at + size]))
        case 2:
            data[at : at + size] = data[filled[-1] :][:size]
        case 3:
            del data[at:]
    path.write_bytes(data)


def craft(path, rng):
    """Change a page, a block or a setting and give it a valid checksum, as only malice would."""

    def mutated(value):
        if isinstance(value, dict | list) and value and rng.random() < 0.9:
            key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
            value[key] = mutated(value[key])
            return value
        near = [value + 1, value - 1, value * 2] if type(value) is int else []
        return rng.choice([*near, *near, 0, -1, 2**40, 1.5, "x", None, [], {}, "float32", "int64"])

    def scribbled(data):
        data = bytearray(data)
        for _ in range(rng.choice([1, 1, 50, len(data) // 4])):
            data[rng.randrange(len(data))] = rng.choice([0, 255, rng.randrange(256)])
        return data

    with closing(sqlite3.connect(path)) as database, database:
        mapped = database.execute("select value from meta where name = 'mapped'").fetchone()
        names = {number: name for name, (number, size) in json.loads(mapped[0]).items() if size} if mapped else {}
        if names and rng.random() < 0.5:
            number = rng.choice(list(names))
            rows = database.execute("select id, page, data from pages where array = ?", (number,)).fetchall()
            row_id, page, data = rng.choice(rows)
            data = scribbled(data)
            row = (data, checksum(f"{names[number]} {page}", data), row_id)
            database.execute("update pages set data = ?, checksum = ? where id = ?", row)
            return
        if rng.random() < 0.4:
            name, value = rng.choice(database.execute("select name, value from meta").fetchall())
            value = json.dumps(mutated(json.loads(value)))
            database.execute(
                "update meta set value = ?, checksum = ? where name = ?", (value, checksum(name, value.encode()), name)
            )
            return
        name, block, base, width, data = rng.choice(
            database.execute("select array, block, base, width, data from blocks").fetchall()
        )
        if rng.random() < 0.4:
            base += rng.choice([-1, 1, -(2**31), 2**31, 10**6, -(10**6), 2**62])
        else:
            data = scribbled(data)
        row = (base, data, checksum(f"{name} {block} {base} {width}", data), name, block)
        database.execute("update blocks set base = ?, data = ?, checksum = ? where array = ? and block = ?", row)


def _mapped_model(folder):
    """Return a small model with the layout of a large one, whose pages are read in place."""
    with patch.object(writer, "PAGES_WORTH_MAPPING", 1):
        lines = reference.lines(reference.zipf_corpus(0, 12_000, 5000))
        model = LanguageModel.train(lines, folder / "mapped.db", order=3, pretokenized=True)
    assert model.stored.store.is_mapped
    return model.path


def _try_damaged(folder, numbers, seed):
    originals = [*sorted(FIXTURES.glob("*/*.db")), *[_mapped_model(folder)] * 4]
    outcomes = Counter()

    def answer_as(path, kind, is_short):
        """Kernels run uncompiled in a short job."""
        compiled._Allowance.left = 1e6 * is_short
        return answer(path, kind)

    right = cache(lambda original, is_short: answer_as(original, original.stem, is_short))
    for number in numbers:
        rng = random.Random(f"{seed} {number}")
        original, crafted, is_short = rng.choice(originals), number % 2, rng.random() < 0.3
        (folder / "damaged.db").unlink(missing_ok=True)
        path = Path(shutil.copy(original, folder / "damaged.db"))
        (folder / "last.txt").write_text(f"case {number}, {original}")
        (craft if crafted else damage)(path, rng)
        try:
            same = answer_as(path, original.stem, is_short) == right(original, is_short)
            assert same or crafted, "a damaged model gave a wrong answer"
            outcome = "same answer" if same else "another answer"
        except NgramError:
            outcome = "refused"
        outcomes[f"{'crafted' if crafted else 'damaged'}: {outcome}"] += 1
    (folder / "outcomes.json").write_text(json.dumps(outcomes))


def damaged_models(folder, count, seed):
    """Use `count` damaged models and as many crafted ones, in a process whose crash would show."""
    process = multiprocessing.get_context("spawn").Process(target=_try_damaged, args=(folder, range(2 * count), seed))
    process.start()
    process.join()
    assert process.exitcode == 0, f"exit status {process.exitcode} at {(folder / 'last.txt').read_text()}"
    return json.loads((folder / "outcomes.json").read_text())


if __name__ == "__main__":
    kill_count, damage_count, chosen_seed = [*map(int, sys.argv[1:]), *(200, 1000, 0)[len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as scratch:
        results = kills(Path(scratch), kill_count, chosen_seed) if kill_count else {}
        results = dict(results) | damaged_models(Path(scratch), damage_count, chosen_seed)
    for what, times in sorted(results.items()):
        print(f"{times:6} {what}")
