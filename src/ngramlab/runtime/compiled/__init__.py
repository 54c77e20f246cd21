"""Decorators for hot loops, and the processor instructions that those share.

A kernel is compiled on its first call, kept on disk, and runs without the GIL. It checks no bounds, so the plain
function in front of it must. numba itself is imported only when the first kernel is called.

A kernel is also a Python function, so a short job can run the same source uncompiled and never wait for numba: see
`sized`. Such a kernel must allow for numpy's scalars, which keep their narrow types where numba would widen them.
"""

import threading
from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

from ngramlab.errors import interrupt_behind
from ngramlab.runtime.compiled.stand_in import StandIn

Function = TypeVar("Function", bound=Callable[..., Any])

#: How long a process may spend in uncompiled kernels. Importing numba and loading machine code takes about twice that.
_UNCOMPILED_MICROSECONDS = 100_000


class _Allowance:
    """The microseconds of uncompiled work that are left to this process."""

    left: float = _UNCOMPILED_MICROSECONDS


class _ThisThread(threading.local):
    runs_uncompiled = False


_this_thread = _ThisThread()


def kernel(function: Function) -> Function:
    """Compile `function` with numba when it is first called."""
    return cast(Function, Kernel(function))


def inline_kernel(function: Function) -> Function:
    """Like `kernel`, for a small step that other kernels take in their inner loops."""
    return cast(Function, Kernel(function, forceinline=True))


def borrowing_kernel(function: Function) -> Function:
    """Like `kernel`, but without reference counting, which makes calls quick. It cannot allocate arrays."""
    return cast(Function, Kernel(function, _nrt=False))


def fast_math_kernel(function: Function) -> Function:
    """Like `kernel`, but sums of floats may be reordered, which lets them use vector instructions."""
    return cast(Function, Kernel(function, fastmath={"reassoc", "contract"}))


def sized(function: Function, microseconds: float) -> Function:
    """Return the kernel uncompiled if `is_short` allows it, or else as it is. `microseconds` is its time uncompiled."""
    return uncompiled(function) if is_short(microseconds) else function


def is_short(microseconds: float) -> bool:
    """Tell whether work of this many microseconds should run uncompiled. If so, take them from the allowance.

    The answer is no once the short calls of a process add up to a long job, or once it has loaded numba anyway.
    """
    if microseconds >= _Allowance.left:
        return False
    _Allowance.left -= microseconds
    return True


def uncompiled(function: Function) -> Function:
    """Return a kernel as plain Python, along with all the kernels that it calls."""
    return cast(Function, partial(_run_uncompiled, function))


def _run_uncompiled(function: Callable[..., Any], *arguments: Any) -> Any:
    import numpy as np

    before, _this_thread.runs_uncompiled = _this_thread.runs_uncompiled, True
    try:
        with np.errstate(all="ignore"):  # Machine code wraps round and divides by zero in silence too.
            return function(*arguments)
    finally:
        _this_thread.runs_uncompiled = before


def bound_to_types(function: Any, *arguments: Any) -> Callable[..., Any]:
    """Return a kernel's machine code for the types of these arguments, which skips the choice among signatures.

    It checks nothing, so every later call must have exactly those types.
    """
    from ngramlab.runtime.compiled.numba_hooks import entry_point

    return entry_point(function.dispatcher, arguments)


def instruction(name: str, plain: Callable[..., Any] | None = None) -> Any:
    """Return the intrinsic `name` of `instructions.py`, for kernels. Uncompiled kernels call `plain` instead."""
    return Instruction("instructions", name, plain)


class Kernel(StandIn):
    """Stands for a compiled function, to Python and to the kernels that call it."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self.function, self._options = function, options

    def __call__(self, *arguments: Any) -> Any:
        if _this_thread.runs_uncompiled:
            return self.function(*arguments)
        try:
            return self.dispatcher(*arguments)
        except SystemError as error:
            raise interrupt_behind(error) or error from None

    @cached_property
    def dispatcher(self) -> Any:
        """numba's dispatcher. The first use imports numba, after which no more work runs uncompiled by choice."""
        from ngramlab.runtime.compiled.caching import cached_dispatcher
        from ngramlab.runtime.compiled.numba_hooks import compilable

        _Allowance.left = 0
        return cached_dispatcher(compilable(self.function), self._options, self.fingerprint)

    @property
    def for_numba(self) -> Any:
        return self.dispatcher

    @cached_property
    def fingerprint(self) -> str:
        """A digest of this kernel's code, and of the kernels and constants that it uses."""
        from ngramlab.runtime.compiled.fingerprint import fingerprint

        return fingerprint(self.function, self._options)


class Instruction(StandIn):
    """Stands for a few processor instructions, which a module beside this one generates under that name.

    `plain` does the same in an uncompiled kernel.
    """

    def __init__(self, module: str, name: str, plain: Callable[..., Any] | None) -> None:
        self._module, self._name, self._plain = module, name, plain

    def __call__(self, *arguments: Any) -> Any:
        if self._plain is None:
            raise NotImplementedError(f"Only a compiled kernel can use {self._name}.")
        return self._plain(*arguments)

    @property
    def for_numba(self) -> Any:
        return getattr(import_module(f"{__name__}.{self._module}"), self._name)

    @cached_property
    def fingerprint(self) -> str:
        return self._name + Path(__file__).with_name(f"{self._module}.py").read_text(encoding="utf-8")


#: `prefetch(array, index)` starts to fetch that element of the flattened array. Any index is safe.
prefetch = instruction("prefetch", lambda array, index: None)
