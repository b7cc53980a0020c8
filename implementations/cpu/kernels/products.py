"""Matrix products: floats by the BLAS, integers by the engine of the convolutions."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from implementations.cpu.activations import Activation, activate_row, fused_activation
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementwise import elementwise
from implementations.cpu.jit import Function, kernel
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
from implementations.cpu.threads import get_threads
from implementations.products import addend_rows, dense_product, matrix_product
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array, TensorInfo

SMALL_PRODUCT = 64**3


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@np.errstate(all="ignore")
def _matmul(a: Array, b: Array, out: Array, threads: int | None) -> None:
    # Asking the BLAS for its thread count takes longer than a product too small for it to share out.
    if out.size * a.shape[-1] > SMALL_PRODUCT:
        wanted = threads or get_threads()
        if any(each.num_threads != wanted for each in _blas().lib_controllers):
            with _blas().limit(limits=wanted):
                np.matmul(a, b, out=out)
            return
    np.matmul(a, b, out=out)


@kernel
def _widening() -> Function:
    return elementwise(lambda x: x, [F16], [F32])


def _plan_widening(info: TensorInfo, threads: int | None) -> Callable[[Array], Array]:
    if info.dtype == F32:
        return lambda array: array
    launch = _widening().split(info.size, threads, work=0.3 * info.size)

    def widened(array: Array) -> Array:
        result = np.empty(array.shape, F32)
        launch((), (array, result))
        return result

    return widened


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


def _plan_floats(call: Call, threads: int | None, addends: Array | None, factors: tuple[float, float]) -> Run:
    """`run(a, b, c, dst)`. Row `y` of the product gets row `addends[y]` of `c`, if there are any."""
    first, second = (_plan_widening(each, threads) for each in call.tensors[:2])
    activation, half = fused_activation(call.params.get("activation")), call.dst.dtype == F16
    plain = not half and addends is None and factors[0] == 1 and activation == Activation()
    finish = None if plain else _finishing(call.data_type).split(call.dst.rows, threads, 0.3 * call.dst.size)
    transposed = call.operator == "fully_connected"

    def run(a: Array, b: Array, c: Array | None, dst: Array) -> None:
        a, b, sums = first(a), second(b), np.empty(dst.shape, F32) if half else dst
        b = b.T if transposed else b
        if a.ndim > b.ndim:
            a, sums = a.reshape(-1, len(b)), sums.reshape(-1, b.shape[1])
        _matmul(a, b, sums, threads)
        if finish:
            finish(factors, activation, addends, sums, None if addends is None else c, dst)

    return run


@cpu_kernel("gemm")
def gemm(call: Call, *, threads: int | None) -> Run:
    return _plan_floats(
        call, threads, addend_rows(call) if call.c and call.beta else None, (call.alpha, call.beta)
    )


@cpu_kernel("gemm_lowp")
def gemm_lowp(call: Call, *, threads: int | None) -> Run:
    return plan_product(call, matrix_product(call), threads)


@cpu_kernel("fully_connected")
def fully_connected(call: Call, *, threads: int | None) -> Run:
    if call.src_quant is None:
        return _plan_floats(
            call, threads, np.zeros(call.dst.rows, np.int64) if call.bias else None, (1.0, 1.0)
        )
    run = plan_product(call, dense_product(call), threads)
    return lambda src, *others: run(
        np.ascontiguousarray(src).reshape(len(src), -1) if src.ndim > 2 else src, *others
    )
