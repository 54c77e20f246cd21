import json
import tarfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from filelock import FileLock
from hypothesis import settings

from ngramlab.cli.main import ngram as command
from ngramlab.runtime.compiled import caching

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# Which test is the first to compile depends on the cache, so none may see the note.
caching._Announcer.announced = True


def pytest_make_parametrize_id(val, argname):
    """Keep a file's bytes out of a test's name. They may hold the time, and parallel workers must agree on names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def real_data():
    """Return a function from a public data set's name to its folder. It skips the test where the set is missing."""

    def unpack(name):
        archive, cache = ROOT.parent / "shared" / "data" / f"{name}.tar.xz", ROOT / ".cache" / "data"
        if not archive.exists():
            pytest.skip(f"needs the public data set {name}: see corpora/README.md")
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / f"{name}.lock"):
            if not (cache / name).exists():
                with tarfile.open(archive) as tar:
                    tar.extractall(cache, filter="data")
        return cache / name

    return unpack


@pytest.fixture
def ngram(tmp_path, monkeypatch):
    """Return a function that runs the command in an empty folder and checks its exit status.

    The result has `stdout`, `stderr` and, after `--json`, `records`. With `terminal`, it is laid out for reading.
    """
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=None, status=0, terminal=False):
        monkeypatch.setattr("ngramlab.cli.streams.is_terminal", lambda: terminal)
        result = CliRunner().invoke(command, [str(a) for a in arguments], input=stdin, catch_exceptions=False)
        assert status is None or result.exit_code == status, result.output
        if "--json" in arguments:
            result.records = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return run
