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

# A child's peak memory starts from its parent's, so a small process starts it.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", status, time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
"""


#: (ratio, job) for each reported row that has a peer.
ratios: list[tuple[float, str]] = []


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
        os.sync()  # An earlier job's unwritten data would slow this one.
        with Path(stdin or os.devnull).open("rb") as source, tempfile.TemporaryFile() as out:
            arguments = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
            errors = subprocess.run(arguments, stdin=source, stdout=out, stderr=subprocess.PIPE).stderr
            *_, status, seconds, peak_kb = errors.split()
            if status != b"0":
                raise SystemExit(f"{command} failed:\n{errors.decode(errors='replace')}")
            out.seek(0)
            runs.append(Run(float(seconds), int(peak_kb) / 1000, out.read(1 << 26).decode(errors="replace")))
    return min(runs, key=lambda run: run.seconds)


def call(function: Callable[[], object], repeats: int = 3) -> Run:
    """Return the fastest of `repeats` calls in this process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return Run(min(times))


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio >= 0.095 else f"{ratio:.1g}x"


def report(job: str, ours: Run, peer_name: str = "", peer: Run | None = None, note: str = "") -> None:
    """Print one row: our time, the peer's, and how many times as fast we are."""

    def shown(run: Run) -> str:
        return f"{run.seconds:.3g} s" + (f", {run.peak_mb:,.0f} MB" if run.peak_mb else "")

    if peer:
        ratios.append((peer.seconds / ours.seconds, job))
    against = f"{peer_name}: {shown(peer)} | {times(peer.seconds / ours.seconds)}" if peer else " | "
    print(f"| {job} | {shown(ours)} | {against} | {note} |", flush=True)
