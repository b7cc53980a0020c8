"""Matrix products: by the engine of the convolutions, or for floats by the BLAS where that is faster."""

from typing import Any

import numpy as np

from implementations.cpu.activations import Activation, activate_row, fused_activation
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.host import AVX512
from implementations.cpu.jit import Function, kernel
from implementations.cpu.products.blas import plan_blas, stops_at_avx2
from implementations.cpu.products.dots import FEW_ROWS, plan_dots
from implementations.cpu.products.plan import plan_product
from implementations.cpu.simd import (
    F16,
    F32,
    LANES,
    S64,
    Rows,
    Value,
    clamp,
    either,
    fma,
    inline,
    load,
    loop,
    pointer,
    row,
    splat,
    store,
    when,
)
from implementations.products import Product, addend_rows, dense_product, matrix_product
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array, TensorInfo

NARROWEST = 32
"""Fewer outputs would leave the engine's vectors partly empty, and fewer terms those of a dot product."""


def _suits_engine(call: Call, product: Product) -> bool:
    """A BLAS that uses the whole registers is as fast on float32, and blocks the largest matrices better."""
    thick = product.y.outputs > 1 and product.outputs >= NARROWEST
    return AVX512 and thick and (call.data_type == F16 or stops_at_avx2())


@kernel
def _finishing(dtype: str) -> Function:
    @inline
    def finish_row(
        y: Value, factors: Any, activation: Activation, addends: Rows, sums: Rows, c: Rows, dst: Rows
    ) -> None:
        (alpha, beta), line, width = factors, row(sums, y, F32), dst.width
        for added in either(c.address != 0):
            addend = row(c, pointer(addends, S64)[y], dtype) if added else line
            for x in loop(0, width, LANES):
                values = load(line + x, LANES, width - x)
                for scalar in either(c.width == 1) if added else ():
                    term = splat(addend[0], LANES) if scalar else load(addend + x, LANES, width - x)
                    store(
                        line + x,
                        clamp(fma(values, alpha, term * beta), activation.low, activation.high),
                        width - x,
                    )
                if not added:
                    store(line + x, clamp(values * alpha, activation.low, activation.high), width - x)
        activate_row(line, width, activation)
        with when(dtype != F32):
            for x in loop(0, width, LANES):
                store(row(dst, y, dtype) + x, load(line + x, LANES, width - x), width - x)

    def run(
        first: int,
        last: int,
        factors: tuple[float, float],
        activation: Activation,
        addends: Rows,
        sums: Rows,
        c: Rows,
        dst: Rows,
    ) -> None:
        for y in range(first, last):
            finish_row(y, factors, activation, addends, sums, c, dst)

    return run


def _with_finishing(
    multiply: Run, call: Call, threads: int | None, addends: Array | None, factors: tuple[float, float]
) -> Run:
    """`run(a, b, c, dst)`. Row `y` of the float32 product gets row `addends[y]` of `c`, if there are any."""
    activation, half = fused_activation(call.params.get("activation")), call.dst.dtype == F16
    plain = not half and addends is None and factors[0] == 1 and activation == Activation()
    finish = None if plain else _finishing(call.data_type).split(call.dst.rows, threads, 0.3 * call.dst.size)

    def run(a: Array, b: Array, c: Array | None, dst: Array) -> None:
        sums = np.empty(dst.shape, F32) if half else dst
        multiply(a, b, None, sums)
        if finish:
            finish(factors, activation, addends, sums, None if addends is None else c, dst)

    return run


@cpu_kernel("gemm")
def gemm(call: Call, *, threads: int | None) -> Run:
    product, addends = matrix_product(call), addend_rows(call) if call.c and call.beta else None
    if not _suits_engine(call, product):
        multiply = plan_blas(call, threads)
    elif call.alpha == 1 and call.c is None:
        return plan_product(call, product, threads)
    else:
        only_sums = Call(call.operator, call.inputs, {}, {"dst": TensorInfo(call.dst.shape, F32)})
        multiply = plan_product(only_sums, product, threads)
    return _with_finishing(multiply, call, threads, addends, (call.alpha, call.beta))


@cpu_kernel("gemm_lowp")
def gemm_lowp(call: Call, *, threads: int | None) -> Run:
    return plan_product(call, matrix_product(call), threads)


@cpu_kernel("fully_connected")
def fully_connected(call: Call, *, threads: int | None) -> Run:
    product = dense_product(call)
    if call.dst.rows <= FEW_ROWS and product.channels >= NARROWEST:
        run = plan_dots(call, threads)
    elif call.src_quant or _suits_engine(call, product):
        run = plan_product(call, product, threads)
    else:
        addends = np.zeros(call.dst.rows, np.int64) if call.bias else None
        return _with_finishing(plan_blas(call, threads), call, threads, addends, (1.0, 1.0))
    return lambda src, *others: run(
        np.ascontiguousarray(src).reshape(len(src), -1) if src.ndim > 2 else src, *others
    )
