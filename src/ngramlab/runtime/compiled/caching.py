"""numba's dispatcher for a kernel, with machine code kept on disk and loaded quickly."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numba
from numba.core import event

from ngramlab.runtime.progress import log

#: The releases whose private parts `_quick_cache` is known to fit. Others load through numba's own cache.
_KNOWN_RELEASES = ((0, 68),)


def cached_dispatcher(function: Callable[..., Any], options: dict[str, Any], files: set[str]) -> Any:
    """Return the dispatcher of a function whose machine code comes from these source files."""
    _announce_compilation()
    # numba names its cache after the function, and misses a change to a callee in another file.
    if others := sorted(files - {function.__code__.co_filename}):
        stamps = repr([os.stat(file).st_mtime_ns for file in others])  # noqa: PTH116
        function.__qualname__ = f"{function.__name__}_{zlib.crc32(stamps.encode()):08x}"
    usual: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": True}
    dispatcher = numba.njit(**usual | options)(function)
    with suppress(RuntimeError):  # With no writable cache folder, each process compiles for itself.
        if numba.version_info.short in _KNOWN_RELEASES:
            dispatcher._cache = _quick_cache()(function)
        else:
            dispatcher.enable_caching()
    return dispatcher


@cache
def _quick_cache() -> Any:
    """Return a cache that loads machine code without starting the compiler, which costs half of a short command."""
    from llvmlite.binding import add_symbol
    from numba.core.caching import CompileResultCacheImpl, FunctionCache
    from numba.core.runtime._nrt_python import c_helpers

    # Cached code holds its own copy of the runtime, and needs only the addresses of the C functions.
    for name, address in c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)

    class Entries(CompileResultCacheImpl):
        def reduce(self, cres: Any) -> Any:
            """Leave out the callees' environments: they serve object mode, and loading them imports the compiler."""
            return *super().reduce(cres)[:-1], ()

    class QuickCache(FunctionCache):
        _impl_class = Entries

        def load_overload(self, sig: Any, target_context: Any) -> Any:
            try:
                return self._load_overload(sig, target_context)
            except Exception:  # An entry is damaged, or names a type that an upgrade has moved. Compile it again.
                self.flush()
                return None

    return QuickCache


class _Announcer(event.Listener):
    announced = False

    def on_start(self, event: Any) -> None:
        if not self.announced:
            self.announced = True
            log.info("Compiling for this machine. It takes some seconds, once.")

    def on_end(self, event: Any) -> None:
        pass


@cache
def _announce_compilation() -> None:
    event.register("numba:compile", _Announcer())
