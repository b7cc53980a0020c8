"""derivative, magnitude and phase."""

import numpy as np

from implementations.cpu.angles import phase_of, rounded_root
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementwise import elementwise, plan_elementwise
from implementations.cpu.jit import Function, kernel
from implementations.cpu.neighbourhood import neighbourhood, plan_neighbourhood
from implementations.cpu.simd import (
    LANES,
    S16,
    S32,
    S64,
    U8,
    U16,
    U32,
    Value,
    add_saturated,
    convert,
    interleave,
    lanes_of,
    minimum,
    multiply_add_pairs,
    saturate,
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


@kernel
def _magnitude(dtype: str, norm: str) -> Function:
    unsigned, wide = (U16, S32) if dtype == S16 else (U32, S64)

    def l1(gx: Value, gy: Value) -> Value:
        return saturate(add_saturated(convert(abs(gx), unsigned), convert(abs(gy), unsigned)), dtype)

    def l2(gx: Value, gy: Value) -> Value:
        pairs, x, y = interleave(gx, gy), convert(gx, wide), convert(gy, wide)
        square = multiply_add_pairs(pairs, pairs) if dtype == S16 else x * x + y * y
        square = minimum(convert(square, f"u{wide}"), np.iinfo(dtype).max ** 2)
        return convert(rounded_root(convert(square, wide)), dtype)

    return elementwise(l1 if norm == "l1" else l2, [dtype, dtype], [dtype], lanes=lanes_of(dtype))


@cpu_kernel("magnitude", in_place=True)
def magnitude(call: Call, *, threads: int | None) -> Run:
    return plan_elementwise(_magnitude(call.data_type, call.norm), call, threads)


@kernel
def _phase(dtype: str, phase_type: str) -> Function:
    def body(gx: Value, gy: Value) -> Value:
        return convert(phase_of(gx, gy, phase_type), U8)

    return elementwise(body, [dtype, dtype], [U8], lanes=2 * LANES)


@cpu_kernel("phase")
def phase(call: Call, *, threads: int | None) -> Run:
    return plan_elementwise(_phase(call.data_type, call.phase_type), call, threads, cost=0.6)
