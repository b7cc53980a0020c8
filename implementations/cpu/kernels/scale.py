"""scale: the source rows of an output row are blended into one of float32, which is then read across."""

from collections.abc import Callable
from typing import Any

import numpy as np

from implementations.cpu.columns import SourceRows, extend_ends
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.host import AVX512, FEATURES
from implementations.cpu.jit import Function, kernel
from implementations.cpu.neighbourhood import Border, Lines, border_of
from implementations.cpu.simd import (
    F32,
    LANES,
    S8,
    S32,
    U8,
    VECTOR_BYTES,
    Pointer,
    Rows,
    Value,
    Variable,
    convert,
    either,
    fma,
    gather,
    inline,
    load,
    loop,
    minimum,
    multiply_add_pairs,
    pointer,
    row,
    select,
    splat,
    store,
)
from implementations.cpu.trace import call as call_intrinsic
from implementations.resampling import resampling_of
from validation.call import Call
from validation.implementation import Run


def _pick(window: Pointer, offsets: Value) -> Value:
    """`window[offsets]` for offsets within two registers, which is several times quicker than a gather."""
    low, high = load(window, LANES), load(window + LANES, LANES)
    if AVX512:
        return low.like(
            call_intrinsic("llvm.x86.avx512.vpermi2var.ps.512", low.ir.type, low.ir, offsets.ir, high.ir)
        )
    if "avx2" not in FEATURES:
        return gather(window, offsets)
    picked = (
        v.like(call_intrinsic("llvm.x86.avx2.permps", v.ir.type, v.ir, offsets.ir)) for v in (low, high)
    )
    return select(offsets < LANES, *picked)


def _blend(a: Value, b: Value, share: Value, dtype: str) -> Value:
    """Equal integers must give their own value; the difference of floats could overflow."""
    return fma(share, b, fma(-share, a, a)) if dtype == F32 else fma(share, b - a, a)


def _down(
    line: Pointer, source: Callable[[Any], Pointer], weights: Rows, y: Value, width: Value, method: str
) -> None:
    """Fill `line` from the rows `source(0)`, `source(1)` and so on."""

    def read(at: Pointer, x: Value) -> Value:
        return convert(load(at + x, LANES, width - x), F32)

    upper, lower, share = source(0), source(1), pointer(weights, F32)[y]
    for x in loop(0, width, LANES):
        value = read(upper, x)
        if method == "bilinear":
            value = _blend(value, read(lower, x), share, upper.dtype.name)
        store(line + x, value * share if method == "area" else value)
    for tap in loop(1, weights.height) if method == "area" else ():
        at, share = source(tap), row(weights, tap, F32)[y]
        for x in loop(0, width, LANES):
            store(line + x, fma(read(at, x), share, load(line + x, LANES)))


def _across(
    tap: Callable[[Any], Value], weights: Rows, x: Value, factor: Value, method: str, dtype: str
) -> Value:
    if method == "nearest":
        return tap(0)
    if method == "bilinear":
        return _blend(tap(0), tap(1), load(pointer(weights, F32) + x, LANES), dtype)
    total = Variable(splat(0.5, LANES))
    for index in loop(0, weights.height):
        total.value = fma(tap(index), load(row(weights, index, F32) + x, LANES), total.value)
    return minimum(total.value * factor, 255.0)


def _taps(window: Pointer, offsets: Value, in_registers: bool) -> Callable[[Any], Value]:
    return lambda tap: _pick(window + tap, offsets) if in_registers else gather(window + tap, offsets)


@kernel
def _scale(dtype: str, method: str) -> Function:
    @inline
    def scale_rows(
        first: Value, last: Value, border: Border, height: Value, near: Value, factor: Value, tensors: Any
    ) -> None:
        first_rows, row_weights, starts, offsets, col_weights, src, dst = tensors
        rows, lines = SourceRows(src, border, dtype), Lines(F32, 1, src.width + col_weights.height)
        line, starts, offsets = lines[0], pointer(starts, S32), pointer(offsets, S32)
        for x in loop(0, col_weights.height + 2 * LANES, LANES):  # Taps without weight lie here.
            store(line + src.width + x, splat(0.0, LANES))

        def scale_row(top: Value, y: Value, target: Pointer) -> None:
            start = pointer(first_rows, S32)[y]
            _down(line, lambda tap: rows.at(start + tap, top), row_weights, y, src.width, method)
            if method == "bilinear":
                extend_ends(line, src.width, 1, border.replicate, border.value)
            for in_registers in either(near):
                for x in loop(0, dst.width, LANES):
                    taps = _taps(line + starts[x], load(offsets + x, LANES), in_registers)
                    value = _across(taps, col_weights, x, factor, method, dtype)
                    store(
                        target + x,
                        value if dtype == F32 else convert(convert(value, S32), dtype),
                        dst.width - x,
                    )

        for index in loop(first, last):
            scale_row(index // height * border.height, index % height, row(dst, index, dtype))
        rows.release()
        lines.release()

    def run(
        first: int,
        last: int,
        border: Border,
        height: int,
        near: bool,
        factor: float,
        tensors: tuple[Rows, Rows, Rows, Rows, Rows, Rows, Rows],
    ) -> None:
        scale_rows(first, last, border, height, near, factor, tensors)

    return run


@kernel
def _halve() -> Function:
    @inline
    def mean(upper: Pointer, lower: Pointer, count: Value) -> Value:
        ones = splat(1, 2 * VECTOR_BYTES, S8)
        above, below = (multiply_add_pairs(load(at, 2 * VECTOR_BYTES, count), ones) for at in (upper, lower))
        return convert((above + below) >> 2, U8)

    def run(first: int, last: int, src: Rows, dst: Rows) -> None:
        for y in range(first, last):
            upper, lower, target = row(src, 2 * y, U8), row(src, 2 * y + 1, U8), row(dst, y, U8)
            for x in range(0, dst.width, VECTOR_BYTES):
                store(target + x, mean(upper + 2 * x, lower + 2 * x, src.width - 2 * x), dst.width - x)

    return run


@cpu_kernel("scale")
def scale(call: Call, *, threads: int | None) -> Run:
    src, dst, (method, rows, cols, factor) = call.src, call.dst, resampling_of(call, LANES)
    if method == "halve":
        return _halve().split(dst.rows, threads, work=0.04 * src.size)
    starts = np.repeat(cols.first[::LANES], LANES)
    offsets = cols.first - starts
    work = 0.1 * dst.rows * (src.cols * len(rows.weights) + dst.cols * len(cols.weights))
    launch = _scale(call.data_type, method).split(dst.rows, threads, work)
    fixed = border_of(call), dst.shape[-2], bool(offsets.max() < 2 * LANES), factor
    return lambda src, dst: launch(*fixed, (*rows, starts, offsets, cols.weights, src, dst))
