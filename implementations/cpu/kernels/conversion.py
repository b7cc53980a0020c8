"""cast, quantize and dequantize."""

import numpy as np

from implementations.conversion import cast_bounds, dequantizing_scales
from implementations.cpu import quantization
from implementations.cpu.broadcast import broadcast, plan_broadcast
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementwise import elementwise, plan_elementwise
from implementations.cpu.jit import Function, kernel
from implementations.cpu.quantization import Quant
from implementations.cpu.simd import F32, LANES, S32, Value, clamp, convert, lanes_of, round_away, select
from validation.call import Call
from validation.implementation import Run


def _rounded(real: Value, dtype: np.dtype[np.integer]) -> Value:
    limits, whole = np.iinfo(dtype), round_away(select(real == real, real, 0.0))
    if dtype.itemsize < 4:
        return convert(convert(clamp(whole, limits.min, limits.max), S32), dtype)
    past_the_end = np.float32(limits.max)  # It rounds up.
    inside = clamp(whole, limits.min, np.nextafter(past_the_end, 0))
    return select(whole >= past_the_end, limits.max, convert(inside, dtype))


@kernel
def _cast(src: str, dst: str) -> Function:
    source, target = np.dtype(src), np.dtype(dst)

    def body(x: Value, low: Value, high: Value) -> Value:
        if target.kind == "f":  # Every integer that is finite as a float16 is exact as a float32.
            return convert(x, F32)
        return _rounded(x, target) if source.kind == "f" else convert(clamp(x, low, high), target)

    return elementwise(body, [src], [dst], [int, int], lanes=max(2 * LANES, min(map(lanes_of, (src, dst)))))


@cpu_kernel("cast", in_place=True)
def cast(call: Call, *, threads: int | None) -> Run:
    src, dst = call.src.dtype, call.dst.dtype
    # Once an integer is clamped, the sign of its new type makes no difference.
    target = dst.name.removeprefix("u") if src.kind != "f" else dst.name
    cost = 0.025 * (src.itemsize + dst.itemsize)
    return plan_elementwise(_cast(src.name, target), call, threads, *cast_bounds(call), cost=cost)


@kernel
def _quantize(src: str, dst: str) -> Function:
    def body(x: Value, src_quant: Quant, dst_quant: Quant) -> Value:
        real = x if x.dtype.kind == "f" else quantization.dequantize(x, src_quant)
        return quantization.quantize(real, dst_quant, dst, ties_to_even=True)

    return elementwise(body, [src], [dst], [Quant, Quant], lanes=2 * LANES)


@cpu_kernel("quantize", in_place=True)
def quantize(call: Call, *, threads: int | None) -> Run:
    quants = Quant(**call.src_quant or {}), Quant(**call.dst_quant)
    return plan_elementwise(_quantize(call.src.dtype.name, call.dtype), call, threads, *quants)


@kernel
def _dequantize(src: str, dst: str) -> Function:
    def body(stored: Value, scale: Value, offset: Value) -> Value:
        return convert(convert(stored, S32) - offset, F32) * scale

    return broadcast(body, [src, F32], dst, [int], 2 * LANES)


@cpu_kernel("dequantize")
def dequantize(call: Call, *, threads: int | None) -> Run:
    scales, specialized = dequantizing_scales(call), _dequantize(call.src.dtype.name, call.dtype)
    run = plan_broadcast(
        specialized, [call.src, scales, call.dst], threads, call.src_quant["offset"], cost=0.12
    )
    return lambda src, dst: run(src, scales, dst)
