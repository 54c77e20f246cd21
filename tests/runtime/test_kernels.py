"""Kernels load late, and what is kept on disk is never stale. Each case needs processes of its own."""

import os
import subprocess
import sys

import pytest

CALLEE = """
import numpy as np
from ngramlab.runtime.compiled import kernel

@kernel
def ramp(n):
    return np.arange(n) * {step}
"""
CALLER = """
from callee import ramp
from ngramlab.runtime.compiled import kernel, prefetch

@kernel
def reversed_ramp(n):
    values = ramp(n)
    prefetch(values, 0)
    return values[::-1].copy()
"""


def run(folder, code):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    prelude = "import logging, sys; logging.basicConfig(level='INFO'); "
    done = subprocess.run(
        [sys.executable, "-B", "-c", prelude + code], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), "Compiling" in done.stderr


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "callee.py").write_text(CALLEE.format(step=1))
    (tmp_path / "caller.py").write_text(CALLER)
    return tmp_path


def test_importing_kernels_does_not_import_numba(folder):
    code = "import caller, ngramlab.lm.model, ngramlab.estimators.numerics.products; print('numba' in sys.modules)"
    assert run(folder, code) == ("False", False)


@pytest.mark.parametrize("setting", ["", "import ngramlab.runtime.compiled.caching as c; c._KNOWN_RELEASES = (); "])
def test_a_kernel_compiles_once_and_again_when_its_callee_changes(folder, setting):
    code = setting + "import caller; print(caller.reversed_ramp(3))"
    assert run(folder, code) == ("[2 1 0]", True)
    assert run(folder, code) == ("[2 1 0]", False)
    (folder / "callee.py").write_text(CALLEE.format(step=5))
    os.utime(folder / "callee.py", (1, 1))
    assert run(folder, code) == ("[10  5  0]", True)


def test_cached_code_serves_a_new_caller_and_the_users_own_numba_code(folder):
    run(folder, "import callee; callee.ramp(3)")
    code = (
        "import callee, caller, numba, numpy; first = callee.ramp(3); "
        "print(first + caller.reversed_ramp(3) + numba.njit(lambda: numpy.ones(3, numpy.int64))())"
    )
    assert run(folder, code) == ("[3 3 3]", True)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cache_that_cannot_be_read_is_made_again(folder, suffix):
    code = "import callee; print(callee.ramp(3))"
    run(folder, code)
    (entry,) = folder.rglob(f"*.{suffix}")
    entry.write_bytes(entry.read_bytes().replace(b"numba.core", b"numba.gone"))
    assert [run(folder, code), run(folder, code)] == [("[0 1 2]", True), ("[0 1 2]", False)]
