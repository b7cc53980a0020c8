"""derivative, magnitude and phase."""

import numpy as np

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementwise import elementwise, plan_elementwise
from implementations.cpu.jit import Function, kernel
from implementations.cpu.neighbourhood import neighbourhood, plan_neighbourhood
from implementations.cpu.simd import (
    F32,
    F64,
    S16,
    S32,
    S64,
    U8,
    U16,
    U32,
    Value,
    add_saturated,
    convert,
    inline,
    lanes_of,
    minimum,
    saturate,
    select,
    sqrt,
)
from validation.call import Call
from validation.implementation import Run


def central_differences(window: list[list[Value]]) -> tuple[Value, Value]:
    (_, above, _), (left, _, right), (_, below, _) = ([convert(v, S16) for v in taps] for taps in window)
    return right - left, below - above


@kernel
def _derivative() -> Function:
    return neighbourhood(central_differences, (3, 3), U8, [S16, S16], lanes=lanes_of(S16))


@cpu_kernel("derivative")
def derivative(call: Call, *, threads: int | None) -> Run:
    return plan_neighbourhood(_derivative(), call, threads)


@inline
def rounded_root(square: Value) -> Value:
    """The integer nearest to the root of an int32 up to 2^30, or of an int64 up to 2^62."""
    root = convert(sqrt(convert(square, F32 if square.dtype == S32 else F64)), square.dtype)
    # The float root is one off only next to a perfect square, where this still gives the nearest.
    return select(square > root * root + root, root + 1, root)


@kernel
def _magnitude(dtype: str, norm: str) -> Function:
    unsigned, wide = (U16, S32) if dtype == S16 else (U32, S64)

    def l1(gx: Value, gy: Value) -> Value:
        return saturate(add_saturated(convert(abs(gx), unsigned), convert(abs(gy), unsigned)), dtype)

    def l2(gx: Value, gy: Value) -> Value:
        x, y = convert(gx, wide), convert(gy, wide)
        square = minimum(convert(x * x + y * y, f"u{wide}"), np.iinfo(dtype).max ** 2)
        return convert(rounded_root(convert(square, wide)), dtype)

    return elementwise(l1 if norm == "l1" else l2, [dtype, dtype], [dtype], lanes=lanes_of(dtype))


@cpu_kernel("magnitude", in_place=True)
def magnitude(call: Call, *, threads: int | None) -> Run:
    return plan_elementwise(_magnitude(call.data_type, call.norm), call, threads)
