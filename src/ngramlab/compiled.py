"""The decorator for hot loops, and the processor hint that they share.

A kernel is compiled on its first call, kept on disk, and runs without the GIL. It checks no bounds, so the plain
function in front of it must.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic, is_jitted

from ngramlab.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` with numba when it is first called."""
    return _compile(function)


def inline_kernel(function: Function) -> Function:
    """Like `kernel`, for a small step that other kernels take in their inner loops."""
    return _compile(function, forceinline=True)


def borrowing_kernel(function: Function) -> Function:
    """Like `kernel`, for one that only hands its arrays to another. Uncounted references make calls quick."""
    return _compile(function, _nrt=False)


def fast_math_kernel(function: Function) -> Function:
    """Like `kernel`, but sums of floats may be reordered, which lets them use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract"})


@intrinsic
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        hint = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], hint)
        read, keep_in_every_cache, data_cache = (cgutils.int32_t(value) for value in (0, 3, 1))
        builder.call(function, [address, read, keep_in_every_cache, data_cache])
        return context.get_dummy_value()

    return numba.void(array, index), generate


#: Inside a kernel, `prefetch(array, index)` starts to fetch that element of the flattened array. Any index is safe.
prefetch = cast(Callable[[Any, Any], None], _prefetch)


def _compile(function: Function, **options: Any) -> Function:
    _announce_compilation()
    # numba names its cache after the function, and misses a change to a callee in another file.
    callees = [value.py_func for value in function.__globals__.values() if is_jitted(value)]
    stamps = [
        (callee.__qualname__, Path(callee.__code__.co_filename).stat().st_mtime_ns)
        for callee in callees
        if callee.__module__ != function.__module__
    ]
    if stamps:
        function.__qualname__ += f"_{zlib.crc32(repr(stamps).encode()):08x}"
    usual: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": True}
    dispatcher = numba.njit(**usual | options)(function)
    with suppress(RuntimeError):  # With no writable cache folder, each process compiles for itself.
        dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


class _QuickCache(FunctionCache):
    """Loads machine code without first loading numba's whole compiler, which costs a third of a short command."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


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
