"""Kernels load late, and what is kept on disk is never stale. Each case needs processes of its own."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

CALLEE = """
import numpy as np
from constants import STEP
from ngramlab.runtime.compiled import kernel

@kernel
def ramp(n):
    return np.arange(n) * STEP + {start}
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
SPIN = """
import signal
import numpy as np
from ngramlab.runtime.compiled import kernel

@kernel
def spin(steps):
    value = 0.0
    for step in range(steps):
        value = value / 2 + step
    return np.full(3, value), np.ones(2)

spin(1)
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.01)
try:
    while True:
        spin(50_000_000)
except KeyboardInterrupt:
    print("interrupted")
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
    (tmp_path / "constants.py").write_text("STEP = 1")
    (tmp_path / "callee.py").write_text(CALLEE.format(start=0))
    (tmp_path / "caller.py").write_text(CALLER)
    return tmp_path


def test_importing_kernels_does_not_import_numba(folder):
    code = "import caller, ngramlab.lm.model, ngramlab.estimators.numerics.products; print('numba' in sys.modules)"
    assert run(folder, code) == ("False", False)


@pytest.mark.parametrize("setting", ["", "import ngramlab.runtime.compiled.caching as c; c._KNOWN_RELEASES = (); "])
def test_a_kernel_compiles_once_and_again_when_its_callee_or_a_constant_changes(folder, setting):
    code = setting + "import caller; print(caller.reversed_ramp(3))"
    assert run(folder, code) == ("[2 1 0]", True)
    assert run(folder, code) == ("[2 1 0]", False)
    (folder / "callee.py").write_text(CALLEE.format(start=1))
    assert run(folder, code) == ("[3 2 1]", True)
    (folder / "constants.py").write_text("STEP = 3")
    assert run(folder, code) == ("[7 4 1]", True)


def test_of_processes_that_start_together_one_compiles_and_a_copy_compiles_nothing(folder, tmp_path_factory):
    code = "import caller; print(caller.reversed_ramp(3))"
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(run, [folder] * 3, [code] * 3))
    assert sorted(results) == [("[2 1 0]", False), ("[2 1 0]", False), ("[2 1 0]", True)]
    copy = shutil.copytree(folder, tmp_path_factory.mktemp("elsewhere") / "copy", copy_function=shutil.copy)
    assert run(copy, code) == ("[2 1 0]", False)


def test_cached_code_serves_a_new_caller_and_the_users_own_numba_code(folder):
    run(folder, "import callee; callee.ramp(3)")
    code = (
        "import callee, caller, numba, numpy; first = callee.ramp(3); "
        "print(first + caller.reversed_ramp(3) + numba.njit(lambda: numpy.ones(3, numpy.int64))())"
    )
    assert run(folder, code) == ("[3 3 3]", True)


def test_a_damaged_cache_is_made_again(folder):
    code = "import callee; print(callee.ramp(3))"
    run(folder, code)
    (entry,) = folder.rglob("*.kernel")
    entry.write_bytes(entry.read_bytes()[:-100] + bytes(100))
    assert [run(folder, code), run(folder, code)] == [("[0 1 2]", True), ("[0 1 2]", False)]


def test_a_full_or_unwritable_cache_stops_nothing(folder):
    code = "import callee; print(callee.ramp(3))"
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert run(folder, full + code) == ("[0 1 2]", True)
    shutil.rmtree(folder / "cache")
    (folder / "cache").write_text("A file stands where the folder should.")
    assert run(folder, code) == ("[0 1 2]", True)


def test_ctrl_c_inside_a_kernel_is_a_keyboard_interrupt(folder):
    (folder / "spin.py").write_text(SPIN)
    assert run(folder, "import spin")[0] == "interrupted"


def test_a_forbidden_compiler_is_named(folder, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    with pytest.raises(AssertionError, match=r"NgramError: .*NUMBA_DISABLE_JIT"):
        run(folder, "import callee; callee.ramp(3)")
