"""A real scheduler and two worker processes, on loopback."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import reference

from ngramlab import LanguageModel, NgramError
from ngramlab.lm.count import counting, training
from ngramlab.runtime import cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """Yield the scheduler's address and the workers' processes."""
    folder = tmp_path_factory.mktemp("dask")
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        folder / "address",
    ]

    def start(*arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *common], cwd=folder, stderr=subprocess.DEVNULL
        )

    processes = [
        start("scheduler", "--port", "0"),
        *(start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)),
    ]
    try:
        with distributed.Client(scheduler_file=folder / "address", timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def local(ngram, monkeypatch):
    monkeypatch.setattr(training, "READING_TASK_BYTES", 1000)
    monkeypatch.setattr(counting, "PART_ROWS", 500)
    Path("corpus").mkdir()
    for seed in range(6):
        Path(f"corpus/{seed}.txt").write_text(
            ".\n".join(reference.lines(reference.zipf_corpus(seed, words=50 + 40 * seed)))
        )
    return LanguageModel.train("corpus", "local.db")


def contents(path):
    store = LanguageModel.open(path).stored.store
    return [
        store.meta("header"),
        store.meta("sources"),
        *(store.array(name).tolist() for name in sorted(store.meta("arrays"))),
    ]


def test_a_cluster_gives_the_local_results(ngram, local, dask):
    scheduler = ("--scheduler", dask[0])
    ngram("train", *sorted(Path("corpus").iterdir())[:5], *scheduler)
    ngram("train", "corpus/5.txt", "--add", *scheduler)
    assert contents("ngram.db") == contents("local.db")
    for command in (
        ("score", "corpus", "--json"),
        ("score", "corpus/1.txt", "--by", "line"),
        ("filter", "corpus", "--keep", 0.3),
    ):
        assert ngram(*command, *scheduler).stdout == ngram(*command).stdout
    assert sorted(path.name for path in Path().iterdir()) == ["corpus", "local.db", "ngram.db"]


@pytest.mark.parametrize("rule", [("--keep", 0.3), ("--max-perplexity", 20)])
def test_workers_share_large_shards_and_write_what_one_process_would(ngram, local, dask, monkeypatch, rule):
    monkeypatch.setattr("ngramlab.lm.filter.shards.PIECE_BYTES", 2000)
    frame = pd.DataFrame({"text": Path("corpus/1.txt").read_text().splitlines()})
    frame.to_json("corpus/a.jsonl", orient="records", lines=True)
    frame.to_json("corpus/b.jsonl.gz", orient="records", lines=True)
    frame.to_parquet("corpus/c.parquet", row_group_size=30)
    ngram("filter", "corpus", "-m", "local.db", *rule, "-o", "here/")
    ngram("filter", "corpus", "-m", "local.db", *rule, "-o", "there/", "--scheduler", dask[0])
    here, there = ({path.name: path.read_bytes() for path in Path(name).glob("[!.]*")} for name in ("here", "there"))
    assert len(here) == 9
    assert here == there


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="needs a file that only this process can see")
def test_a_path_that_workers_cannot_see_gets_one_line(ngram, dask):
    with os.fdopen(os.memfd_create("private"), "w") as file:
        result = ngram("train", f"/proc/self/fd/{file.fileno()}", "--scheduler", dask[0], status=1)
    assert "cannot see" in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_an_unreachable_scheduler_gets_one_line(ngram, local, monkeypatch):
    monkeypatch.setattr(cluster, "WAIT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        result = ngram("train", "corpus", "--scheduler", address, status=1)
    assert result.stderr.splitlines() == [
        f"Error: No scheduler answers at {address}. Check the address, or run `dask scheduler`."
    ]


def test_local_starts_a_cluster_of_its_own_from_a_script_with_no_main_guard(ngram, local):
    Path("script.py").write_text(
        "from ngramlab import LanguageModel; LanguageModel.train('corpus', 'ngram.db', scheduler='local')"
    )
    assert subprocess.run([sys.executable, "script.py"], check=True, capture_output=True).stderr == b""
    assert contents("ngram.db") == contents("local.db")


def test_a_relative_temporary_folder_and_an_arpa_model_serve_workers_that_started_elsewhere(ngram, local, dask):
    Path("scratch").mkdir()
    local.export("model.arpa")
    for model in ("local.db", "model.arpa"):
        for command in (("score", "corpus/1.txt"), ("filter", "corpus/1.txt", "--keep", 0.5)):
            command += ("-m", model, "--temp-dir", "scratch")
            assert ngram(*command, "--scheduler", dask[0]).stdout == ngram(*command).stdout


def test_a_worker_killed_midway_changes_nothing(ngram, local, dask, monkeypatch):
    address, workers = dask
    original, results = cluster.Cluster.map, []

    def killing(self, function, items):
        for result in original(self, function, items):
            results.append(result)
            if len(results) == 14:  # The job is under way, and each worker holds some of its results.
                workers[0].kill()
                time.sleep(0.1)
            yield result

    monkeypatch.setattr(cluster.Cluster, "map", killing)
    ngram("train", "corpus", "--scheduler", address)
    assert workers[0].poll() is not None
    assert len(results) > 20
    assert contents("ngram.db") == contents("local.db")


def test_the_loss_of_the_last_worker_ends_the_wait(dask, monkeypatch):
    """It leaves the cluster without workers, so it comes last."""
    monkeypatch.setattr(cluster, "WAIT_SECONDS", 2)
    with cluster.connect(dask[0]) as connected, pytest.raises(NgramError, match="has no workers"):
        for worker in dask[1]:
            worker.kill()
        list(connected.map(time.sleep, [5]))
