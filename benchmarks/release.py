"""Release 0.1.0, taken from git, as a peer to measure against."""

import compileall
import io
import subprocess
import sys
import tarfile
from functools import cache

from benchmarks.harness import ROOT, SCRATCH

COMMIT = "3457786"


@cache
def released_python() -> tuple[str, ...]:
    """Return the start of a command that runs Python with the release as `ngramlab`."""
    folder = SCRATCH / f"release-{COMMIT}"
    if not folder.exists():
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", COMMIT, "src"])
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(folder, filter="data")
        compileall.compile_dir(folder, quiet=1)
    return "env", f"PYTHONPATH={folder / 'src'}", f"NUMBA_CACHE_DIR={folder / 'compiled'}", sys.executable


def released_ngram() -> tuple[str, ...]:
    """Return the start of a command that runs the release's `ngram`."""
    return *released_python(), "-m", "ngramlab"
