"""Decorators for hot loops, and the processor instructions that those share.

A kernel is compiled on its first call, kept on disk, and runs without the GIL. It checks no bounds, so the plain
function in front of it must. numba itself is imported only when the first kernel is called.
"""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` with numba when it is first called."""
    return cast(Function, Kernel(function))


def inline_kernel(function: Function) -> Function:
    """Like `kernel`, for a small step that other kernels take in their inner loops."""
    return cast(Function, Kernel(function, forceinline=True))


def borrowing_kernel(function: Function) -> Function:
    """Like `kernel`, for one that only hands its arrays to another. Uncounted references make calls quick."""
    return cast(Function, Kernel(function, _nrt=False))


def fast_math_kernel(function: Function) -> Function:
    """Like `kernel`, but sums of floats may be reordered, which lets them use vector instructions."""
    return cast(Function, Kernel(function, fastmath={"reassoc", "contract"}))


def bound_to_types(function: Any, *arguments: Any) -> Callable[..., Any]:
    """Return a kernel's machine code for the types of these arguments, which skips the choice among signatures.

    It checks nothing, so every later call must have exactly those types.
    """
    dispatcher = function.dispatcher
    return dispatcher.compile(tuple(map(dispatcher.typeof_pyval, arguments)))


def instruction(name: str) -> Any:
    """Return a step of `instructions`, for use inside kernels."""
    return _Instruction(name)


class Kernel:
    """Stands for a compiled function, to Python and to the kernels that call it."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self.function, self._options = function, options

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self.dispatcher(*arguments)
        except SystemError as error:
            raise _interrupt_behind(error) or error from None

    @cached_property
    def dispatcher(self) -> Any:
        from ngramlab.runtime.compiled.caching import cached_dispatcher

        return cached_dispatcher(self.function, self._options, self.fingerprint)

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_

    @cached_property
    def fingerprint(self) -> str:
        """A digest of this kernel's code, and of the kernels and constants that it uses."""
        from ngramlab.runtime.compiled.fingerprint import fingerprint

        return fingerprint(self.function, self._options)


def _interrupt_behind(error: BaseException | None) -> KeyboardInterrupt | None:
    """Return the Ctrl-C that caused an error, if one did. While a kernel runs, numba wraps it in `SystemError`s."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__
    return error


class _Instruction:
    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def _numba_type_(self) -> Any:
        return import_module("ngramlab.runtime.compiled.instructions").type_of(self._name)

    @cached_property
    def fingerprint(self) -> str:
        return self._name + Path(__file__).with_name("instructions.py").read_text(encoding="utf-8")


#: `prefetch(array, index)` starts to fetch that element of the flattened array. Any index is safe.
prefetch = instruction("prefetch")
