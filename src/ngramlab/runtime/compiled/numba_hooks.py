"""How numba comes to understand the stand-ins that kernels name, and how a call can skip numba's dispatcher.

The quick ways use private parts of numba, so they serve only the releases that they are known to fit.
"""

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numba
from numba.extending import is_jitted, typeof_impl

from ngramlab.runtime.compiled.caching import is_known_release
from ngramlab.runtime.compiled.stand_in import StandIn


def compilable(function: Any) -> Callable[..., Any]:
    """Return a kernel's function as numba can compile it.

    On an unknown release of numba it is a copy, in whose globals each stand-in is replaced by numba's own object.
    """
    if is_known_release():
        return function  # The hooks below resolve its callees, and only if it has to be compiled.
    namespace = dict(function.__globals__)
    for name in function.__code__.co_names:
        callee = namespace.get(name)
        if isinstance(callee, StandIn) and getattr(callee, "function", None) is not function:
            namespace[name] = callee.for_numba
    return FunctionType(function.__code__, namespace, function.__name__, function.__defaults__, function.__closure__)


def entry_point(dispatcher: Any, arguments: Sequence[Any]) -> Callable[..., Any]:
    """Return the quickest way to call a compiled function with arguments of exactly these types."""
    return dispatcher.compile(tuple(map(numba.typeof, arguments))) if is_known_release() else dispatcher


@typeof_impl.register(StandIn)
def _type_of(stand_in: StandIn, context: Any) -> Any:
    """Tell numba the type of a stand-in: that of the compiled function or intrinsic for which it stands."""
    from numba.core.registry import cpu_target

    callee = stand_in.for_numba
    if is_jitted(callee):
        return numba.typeof(callee)
    cpu_target.typing_context.refresh()  # An instruction has only now been registered.
    return cpu_target.typing_context.resolve_value_type(callee)
