"""The machine code of the steps that `addresses` defines. Only compiling imports this."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from ngramlab.runtime.compiled.addresses import COMPARED
from ngramlab.runtime.compiled.instructions import emit_prefetch

_INT8, _INT16, _INT32, _INT64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_ZERO_IS_ALLOWED = ir.Constant(ir.IntType(1), 0)


def _generated(result: Any, emit: Callable[..., Any], *arguments: Any) -> Any:
    """Return what `intrinsic` wants, for a step on int64 arguments whose code `emit(builder, *values)` writes."""
    return result(*[types.int64] * len(arguments)), lambda context, builder, signature, values: emit(builder, *values)


def _load(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


def _compare(builder: Any, operator: str, kind: Any, address: Any, value: Any) -> Any:
    vector = ir.VectorType(kind, COMPARED)
    empty = ir.Constant(vector, None)
    first = builder.insert_element(empty, builder.trunc(value, kind), _INT32(0))
    repeated = builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, COMPARED), None))
    flags = builder.icmp_signed(operator, _load(builder, address, vector), repeated)
    return builder.zext(builder.bitcast(flags, ir.IntType(COMPARED)), _INT64)


@intrinsic
def word_at(typing_context: Any, address: Any) -> Any:
    return _generated(types.int64, lambda builder, at: _load(builder, at, _INT64), address)


@intrinsic
def float_at(typing_context: Any, address: Any) -> Any:
    return _generated(types.float32, lambda builder, at: _load(builder, at, ir.FloatType()), address)


@intrinsic
def prefetch_at(typing_context: Any, address: Any) -> Any:
    def emit(builder: Any, at: Any) -> Any:
        emit_prefetch(builder, builder.inttoptr(at, _INT8.as_pointer()))
        return at

    return _generated(types.int64, emit, address)


@intrinsic
def equal_bits_at(typing_context: Any, address: Any, value: Any) -> Any:
    return _generated(types.int64, lambda builder, *values: _compare(builder, "==", _INT16, *values), address, value)


@intrinsic
def above_bits_at(typing_context: Any, address: Any, value: Any) -> Any:
    return _generated(types.int64, lambda builder, *values: _compare(builder, ">", _INT32, *values), address, value)


@intrinsic
def lowest_bit(typing_context: Any, number: Any) -> Any:
    return _generated(types.int64, lambda builder, value: builder.cttz(value, _ZERO_IS_ALLOWED), number)


@intrinsic
def bit_length(typing_context: Any, number: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        return builder.sub(_INT64(64), builder.ctlz(value, _ZERO_IS_ALLOWED))

    return _generated(types.int64, emit, number)


@intrinsic
def at_most(typing_context: Any, number: Any, limit: Any) -> Any:
    def emit(builder: Any, value: Any, most: Any) -> Any:
        return builder.select(builder.icmp_unsigned("<=", value, most), value, most)

    return _generated(types.int64, emit, number, limit)


@intrinsic
def either(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = builder.select(*values)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    kind = types.float64 if isinstance(if_true, types.Float) else types.int64
    return kind(types.boolean, kind, kind), generate


@njit(forceinline=True)
def all_at_once(start: int, stop: int) -> range:
    return range(start, stop)
