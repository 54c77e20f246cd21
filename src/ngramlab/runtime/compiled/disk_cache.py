"""Kernels' machine code on disk: a file for each kernel, set of argument types and kind of machine.

It differs from numba's cache in three ways. Loading does not start the compiler, which would cost half of a short
command. Of many processes that need the same code, one compiles it while the others wait. And a cache that is full,
unwritable or damaged costs time, but never stops a job.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import add_symbol
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime._nrt_python import c_helpers
from numba.core.serialize import dumps
from platformdirs import user_cache_dir

#: After this long, a process stops waiting for another's compilation and does its own.
WAIT_SECONDS = 120


class DiskCache(NullCache):
    """The cache of one kernel, whose name holds its fingerprint."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._folder = Path(numba.config.CACHE_DIR or user_cache_dir()) / "ngramlab"  # type: ignore[attr-defined]

    def serve(self, dispatcher: Any) -> None:
        """Become this dispatcher's cache, and make it wait for any other process that compiles the same code."""
        # Cached code holds its own copy of numba's runtime, and needs only the addresses of its C functions.
        for name, address in c_helpers.items():
            add_symbol(name if name.startswith("_") else f"NRT_{name}", address)
        load_or_compile = dispatcher.compile

        def compile_in_turn(signature: Any) -> Any:
            # The threads' lock comes first. In the other order, two threads could each hold what the other needs.
            with global_compiler_lock, self._turn(signature):
                return load_or_compile(signature)

        dispatcher._cache = self
        dispatcher.compile = compile_in_turn

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the stored code for a signature, or None if it is missing or damaged. numba calls this."""
        try:
            stored = self._path(sig).read_bytes()
            checksum, data = stored[:32], stored[32:]
            if checksum == hashlib.sha256(data).digest():
                return CompileResult._rebuild(target_context, *pickle.loads(data))
        except (OSError, ImportError, AttributeError):  # It is missing, or names a class that an upgrade has moved.
            pass
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Store compiled code after its SHA-256 checksum, if it can be stored. numba calls this."""
        if cres.library.has_dynamic_globals:  # The code holds addresses in this process.
            return
        # The last part, the callees' environments, serves only object mode. Loading it would import the compiler.
        data = dumps((*cres._reduce()[:-1], ()))
        with suppress(OSError):  # A file that was cut short fails its checksum.
            self._path(sig).write_bytes(hashlib.sha256(data).digest() + data)

    @contextmanager
    def _turn(self, signature: Any) -> Iterator[None]:
        """If the code is not on disk, hold a file lock, so that other processes do not compile it at the same time."""
        path = self._path(signature)
        with ExitStack() as stack:
            if not os.access(path, os.R_OK):
                from filelock import FileLock

                with suppress(OSError):  # The folder is unwritable, or the wait is over.
                    stack.enter_context(FileLock(path.with_suffix(".lock"), timeout=WAIT_SECONDS))
            yield

    def _path(self, signature: Any) -> Path:
        machine = cpu_target.target_context.codegen().magic_tuple()
        key = repr((list(map(_describe_type, signature)), machine, numba.__version__, sys.version))
        return self._folder / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.kernel"


def _describe_type(kind: Any) -> Any:
    """Describe an argument's type. Its name alone would leave out the order of a named tuple's fields."""
    if isinstance(kind, numba.types.BaseTuple):
        members: Any = kind  # numba's stubs do not know that this can be iterated.
        return str(kind), getattr(kind, "fields", None), [_describe_type(member) for member in members]
    return str(kind)
