"""The machine code of `prefetch`, and of the vectors of `estimators.numerics.lanes`. Only compiling imports this.

Each is a numba intrinsic: given its arguments' types, it returns a signature and the function that writes its code.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        emit_prefetch(builder, builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t))
        return context.get_dummy_value()

    return types.void(array, index), generate


def emit_prefetch(builder: Any, pointer: Any) -> None:
    """Write the instruction that starts to fetch the byte at this pointer."""
    hint = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
    function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], hint)
    read, keep_in_every_cache, data_cache = (cgutils.int32_t(value) for value in (0, 3, 1))
    builder.call(function, [pointer, read, keep_in_every_cache, data_cache])


class _Lanes(types.Type):
    """numba's type for a SIMD vector of `count` numbers."""

    def __init__(self, dtype: Any, count: int):
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes):
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _pointer(context: Any, builder: Any, kinds: Any, values: Any, lanes: _Lanes) -> Any:
    """Return a pointer to the vector that starts at `values[0][values[1]]`: an array, and a flat position in it."""
    data = context.make_array(kinds[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), context.get_value_type(lanes).as_pointer())


def _spread(context: Any, builder: Any, kind: Any, value: Any, lanes: _Lanes) -> Any:
    """Return lanes as they are, and a number repeated in every lane."""
    if kind == lanes:
        return value
    empty = ir.Constant(context.get_value_type(lanes), None)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(cgutils.int32_t, lanes.count), None))


@intrinsic
def zeros(typing_context: Any, array: Any, width: Any) -> Any:
    lanes = _Lanes(array.dtype, len(width))
    return lanes(array, width), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@intrinsic
def load(typing_context: Any, array: Any, position: Any, width: Any) -> Any:
    lanes = _Lanes(array.dtype, len(width))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature.args, values, lanes), align=4)

    return lanes(array, types.intp, width), generate


@intrinsic
def store(typing_context: Any, array: Any, position: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, signature.args, values, lanes), align=4)
        return context.get_dummy_value()

    return (types.void(array, types.intp, lanes), generate) if array.dtype == lanes.dtype else None


def _operation(emit: Any) -> Any:
    """Return the intrinsic for a lane-by-lane operation, whose code `emit(builder, a, b)` writes."""

    def define(typing_context: Any, a: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, _spread(context, builder, a, values[0], lanes), values[1])

        return lanes(a, lanes), generate

    return intrinsic(define)


plus = _operation(lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
times = _operation(lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
least = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
