"""Short vectors for kernels: a few neighbouring floats, held in registers and worked on by one instruction.

A sparse row times a matrix is bound by memory: each entry fetches a cache line. Sixteen lanes use all of that line,
so sixteen classes or directions cost about as much as one. numba does not find this form itself, hence the intrinsics.
A `width` is a tuple of that length, which makes it known at compile time. Positions are flat and unchecked.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

NARROW, WIDE = (0,) * 4, (0,) * 16


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Any:
    """Return zeros that start on a cache line, so that no row of sixteen floats straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


class _Lanes(types.Type):
    def __init__(self, dtype: Any, count: int):
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes):
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _pointer(context: Any, builder: Any, kinds: Any, values: Any, lanes: _Lanes) -> Any:
    data = context.make_array(kinds[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), context.get_value_type(lanes).as_pointer())


def _spread(context: Any, builder: Any, kind: Any, value: Any, lanes: _Lanes) -> Any:
    """Return lanes as they are, and a number repeated in every lane."""
    if kind == lanes:
        return value
    empty = ir.Constant(context.get_value_type(lanes), None)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(cgutils.int32_t, lanes.count), None))


def _zeros(typing_context: Any, array: Any, width: Any) -> Any:
    lanes = _Lanes(array.dtype, len(width))
    return lanes(array, width), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


def _load(typing_context: Any, array: Any, position: Any, width: Any) -> Any:
    lanes = _Lanes(array.dtype, len(width))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature.args, values, lanes), align=4)

    return lanes(array, types.intp, width), generate


def _store(typing_context: Any, array: Any, position: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, signature.args, values, lanes), align=4)
        return context.get_dummy_value()

    return (types.void(array, types.intp, lanes), generate) if array.dtype == lanes.dtype else None


def _operation(emit: Any) -> Any:
    def define(typing_context: Any, a: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, _spread(context, builder, a, values[0], lanes), values[1])

        return lanes(a, lanes), generate

    return intrinsic(define)


#: `zeros(array, width)` has the array's type. `load(array, position, width)` and `store(array, position, lanes)`.
zeros: Any = intrinsic(_zeros)
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
#: Each takes a number or lanes, and then lanes.
plus: Any = _operation(lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
times: Any = _operation(lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
least: Any = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
