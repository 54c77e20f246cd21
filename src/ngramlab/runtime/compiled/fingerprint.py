"""A digest of everything that a kernel's machine code is made from, which names that code in the cache.

numba builds into a kernel the constants that it names and the kernels that it calls, wherever they are defined. The
digest covers those too. It leaves out paths, times and line numbers, so a copied installation keeps its cache.
"""

import hashlib
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def fingerprint(function: Callable[..., Any], options: dict[str, Any]) -> str:
    """Return the digest of a function that is compiled with these options."""
    settings = {name: sorted(value) if isinstance(value, set) else value for name, value in options.items()}
    parts = [function.__module__, function.__name__, repr(settings), *_describe_function(function)]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _describe_function(function: Any) -> Iterator[str]:
    """Yield strings that describe a function's bytecode, and every global or enclosed value that it names."""
    yield repr(function.__defaults__)
    for code in _with_inner_code(function.__code__):
        constants = [value for value in code.co_consts if not isinstance(value, CodeType)]
        yield repr((code.co_code, code.co_names, code.co_varnames, constants))
        used = [cell.cell_contents for cell in function.__closure__ or ()]
        for namespace in _namespaces(function, code):
            used += [namespace[name] for name in code.co_names if name in namespace]
        for value in used:
            if getattr(value, "__wrapped__", value) is not function:  # A kernel may call itself.
                yield from _describe_value(value)


def _describe_value(value: Any) -> Iterator[str]:
    """Yield strings that describe a value, and are the same in every process. A plain function gives only its name."""
    if hasattr(type(value), "fingerprint"):  # Another kernel, or an instruction.
        yield value.fingerprint
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape, value.tobytes()))
    elif isinstance(value, tuple):
        yield repr(getattr(value, "_fields", None))
        for item in value:
            yield from _describe_value(item)
    elif isinstance(value, FunctionType | ModuleType | type) or callable(value):
        yield repr((getattr(value, "__name__", None), getattr(value, "_fields", None)))
    else:
        yield repr(value)


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    """Yield a function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)


def _namespaces(function: Any, code: CodeType) -> Iterator[dict[str, Any]]:
    """Yield where a name may be found: among the globals or, as in `spans.END`, in a module of the same package."""
    yield function.__globals__
    package = function.__module__.partition(".")[0]
    for name in code.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] == package:
            yield vars(value)
