"""A table of commands and their Python calls, each on every kind and size of input."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks import texts
from benchmarks.harness import NGRAM, Run, call, process, report, times

INPUTS = [*texts.SIZES, *texts.UNFAMILIAR]


class Peer(NamedTuple):
    name: str
    whole: Run
    #: Its work alone, which is set against our Python call: a script's time after its imports.
    inner: Run
    #: Given our output, says how the two answers compare.
    quality: Callable[[str], str] = lambda output: ""


class Job(NamedTuple):
    title: str
    arguments: tuple
    function: Callable[[], object]
    peer: Callable[[], Peer] | None = None


def table(jobs, inputs=INPUTS):
    """Report each of `jobs(input)` for each input, and then print one table. A job may use earlier ones' files."""
    for job in jobs("tiny"):  # Compiles, and loads what the Python calls need.
        process(NGRAM, *job.arguments)
        job.function()
    rows = {}
    for name in inputs:
        for job in jobs(name):
            command, python = steady(process, NGRAM, *job.arguments), steady(call, job.function, 1)
            cells = [f"{command.seconds:.2f} s, {command.peak_mb:,.0f} MB", f"{python.seconds:.3f} s"]
            if job.peer:
                peer = job.peer()
                report(f"{job.title}, {name}", command, peer.name, peer.whole, peer.quality(command.output))
                report(f"{job.title}, {name}, in Python", python, peer.name, peer.inner)
                ratios = (peer.whole.seconds / command.seconds, peer.inner.seconds / python.seconds)
                cells = [f"{cell} ({times(ratio)})" for cell, ratio in zip(cells, ratios, strict=True)]
            rows.setdefault(job.title, {})[name] = "; ".join(cells)
    print(f"\n| Command; Python | {' | '.join(inputs)} |\n|---{'|---' * len(inputs)}|")
    for title, cells in rows.items():
        print(f"| {title} | {' | '.join(cells.get(name, '') for name in inputs)} |")
    print()


def steady(measure, *arguments, **settings):
    """Return a measurement, or the better of two if it is short."""
    run = measure(*arguments, **settings)
    return min(run, measure(*arguments, **settings), key=lambda run: run.seconds) if run.seconds < 3 else run
