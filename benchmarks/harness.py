"""Timing and reporting for the benchmark suites. A suite is a module whose `JOBS` maps a name to a function."""

import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
NGRAM = str(Path(sys.executable).with_name("ngram"))
SCRATCH = ROOT / ".cache" / "bench"


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float = 0.0
    output: str = ""


def data(name: str) -> Path:
    """Return the folder of a public data set, unpacking it from `../shared/data` when first asked."""
    cache = ROOT / ".cache" / "data"
    if not (cache / name).exists():
        with tarfile.open(ROOT.parent / "shared" / "data" / f"{name}.tar.xz") as tar:
            tar.extractall(cache, filter="data")
    return cache / name


def process(*command: object, stdin: Path | None = None, repeats: int = 1) -> Run:
    """Return the fastest of `repeats` runs of a whole process, with its peak resident memory and its stdout."""
    runs = []
    for _ in range(repeats):
        with Path(stdin or os.devnull).open("rb") as source, tempfile.TemporaryFile() as out:
            with tempfile.TemporaryFile() as err:
                start = time.perf_counter()
                child = subprocess.Popen([str(part) for part in command], stdin=source, stdout=out, stderr=err)
                _, status, usage = os.wait4(child.pid, 0)
                seconds = time.perf_counter() - start
                child.returncode = os.waitstatus_to_exitcode(status)
                if child.returncode:
                    err.seek(0)
                    raise SystemExit(f"{command} failed:\n{err.read().decode(errors='replace')}")
            out.seek(0)
            runs.append(Run(seconds, usage.ru_maxrss / 1000, out.read(1 << 26).decode(errors="replace")))
    return min(runs, key=lambda run: run.seconds)


def call(function: Callable[[], object], repeats: int = 3) -> Run:
    """Return the fastest of `repeats` calls in this process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return Run(min(times))


def report(job: str, ours: Run, peer_name: str = "", peer: Run | None = None, note: str = "") -> None:
    """Print one row: our time, the peer's, and how many times as fast we are."""

    def shown(run: Run) -> str:
        return f"{run.seconds:.3g} s" + (f", {run.peak_mb:,.0f} MB" if run.peak_mb else "")

    against = f"{peer_name}: {shown(peer)} | {peer.seconds / ours.seconds:.1f}x" if peer else " | "
    print(f"| {job} | {shown(ours)} | {against} | {note} |", flush=True)
