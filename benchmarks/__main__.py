"""Run benchmarks: `scripts/bench [SUITE[:JOB,...]]...`. With no argument, run them all."""

import compileall
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import ROOT, SCRATCH, ratios

suites = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
compileall.compile_dir(ROOT / "src", quiet=1)  # As installing does.
SCRATCH.mkdir(parents=True, exist_ok=True)
print("| Job | ngram | Peer | Ratio | Note |\n|---|---|---|---|---|")
for argument in sys.argv[1:] or suites:
    suite, _, names = argument.partition(":")
    if suite not in suites:
        sys.exit(f"There is no suite {suite!r}. Choose from {', '.join(suites)}.")
    jobs = import_module(f"benchmarks.bench_{suite}").JOBS
    for name in names.split(",") if names else jobs:
        if name not in jobs:
            sys.exit(f"{suite} has no job {name!r}. Choose from {', '.join(jobs)}.")
        jobs[name]()
print("\nThe smallest ratios, worst first:")
for ratio, job in sorted(ratios)[:10]:
    print(f"{ratio:5.2f}x  {job}")
