"""numba's dispatcher for a kernel, with its machine code kept on disk.

Our own cache needs private parts of numba, so it serves only the releases that it is known to fit. Other releases get
numba's cache, with which a command starts more slowly and processes do not wait for each other to compile.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numba
from numba.core import event

from ngramlab.errors import NgramError
from ngramlab.runtime.progress import log

_KNOWN_RELEASES = tuple((0, minor) for minor in range(62, 69))


def cached_dispatcher(function: Callable[..., Any], options: dict[str, Any], fingerprint: str) -> Any:
    """Return the dispatcher of a function whose machine code has this fingerprint."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise NgramError("This job needs compiled code, which NUMBA_DISABLE_JIT forbids. Unset that variable.")
    _announce_compilation()
    # numba names machine code and its own cache after the function, so a new version needs a new name.
    function.__qualname__ = f"{function.__name__}_{fingerprint}"
    options = {"nogil": True, "error_model": "numpy"} | options
    if is_known_release():
        from ngramlab.runtime.compiled.disk_cache import DiskCache

        with_private: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": True} | options
        dispatcher = numba.njit(**with_private)(function)
        DiskCache(function.__qualname__).serve(dispatcher)
        return dispatcher
    public: dict[str, Any] = {name: value for name, value in options.items() if not name.startswith("_")}
    dispatcher = numba.njit(**public)(function)
    with suppress(RuntimeError):  # With no writable cache folder, each process compiles for itself.
        dispatcher.enable_caching()
    return dispatcher


def is_known_release() -> bool:
    """Tell whether the private parts that we use are known to fit the installed numba."""
    return numba.version_info.short in _KNOWN_RELEASES


class _Announcer(event.Listener):
    """Logs one note, the first time that numba compiles anything."""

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
