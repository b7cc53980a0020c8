"""Products of so few rows that packing the weights would take longer than multiplying by them."""

from typing import Any

import numpy as np

from implementations.cpu.activations import Activation, activate_row
from implementations.cpu.elementwise import tuple_of
from implementations.cpu.jit import Function, call_kernel, kernel
from implementations.cpu.products.finishing import Finish, finisher, finishing_of
from implementations.cpu.products.tiles import PANEL
from implementations.cpu.simd import (
    F32,
    LANES,
    S16,
    S32,
    Pointer,
    Rows,
    Value,
    Variable,
    address_of,
    convert,
    either,
    fma,
    inline,
    load,
    loop,
    minimum,
    multiply_add_pairs,
    pointer,
    reduce_sum,
    row,
    splat,
    stack,
    when,
)
from implementations.products import zero_points
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array

FEW_ROWS = 5
_OUTPUTS_AT_ONCE = 4


def _dot_products(inputs: Pointer, weights: list[Pointer], depth: Any, zeros: Any) -> list[Value]:
    real, step = inputs.dtype.kind == "f", 2 * LANES
    totals = [Variable(splat(0, step, F32) if real else splat(0, LANES, S32)) for _ in weights]

    def terms(at: Pointer, count: Any, zero: Value) -> Value:
        return load(at, step, count) if real else convert(load(at, step, count, zero), S16) - zero

    for k in loop(0, depth, step):
        for whole in either(depth - k >= step, likely=True):
            count = None if whole else depth - k
            x = terms(inputs + k, count, zeros[0])
            for line, total in zip(weights, totals, strict=True):
                weight = terms(line + k, count, zeros[1])
                total.value = (
                    fma(x, weight, total.value) if real else total.value + multiply_add_pairs(x, weight)
                )
    return [reduce_sum(total.value) for total in totals]


@kernel
def _dots(src_type: str, weights_type: str) -> Function:
    real = np.dtype(src_type).kind == "f"
    word, bias_type = (F32, src_type) if real else (S32, S32)

    @inline
    def run_outputs(
        first: Value, last: Value, zeros: Any, activation: Any, code: Value, finish: Any, tensors: Any
    ) -> None:
        scales, src, weights, bias, dst = tensors
        sums, size = stack(word, FEW_ROWS * PANEL), np.dtype(src_type).itemsize
        for panel in loop(first, last, PANEL):
            width = minimum(last - panel, PANEL)
            for x in loop(0, width, _OUTPUTS_AT_ONCE):
                outputs = [minimum(panel + x + each, last - 1) for each in range(_OUTPUTS_AT_ONCE)]
                for y in loop(0, src.height):
                    lines = [row(weights, output, weights_type) for output in outputs]
                    totals = _dot_products(row(src, y, src_type), lines, src.width, zeros)
                    at = sums + y * PANEL + x
                    for each, (output, total) in enumerate(zip(outputs, totals, strict=True)):
                        at[each] = total
                        with when(bias.address != 0):
                            at[each] = total + pointer(bias, bias_type)[output]
            for y in loop(0, src.height) if real else ():
                activate_row(sums + y * PANEL, width, activation)
            place = dst.address + panel * size, dst.pitch, size
            call_kernel(
                code, address_of(sums), src.height, width, *place, scales.address + 4 * panel, *finish
            )

    def run(
        first: int,
        last: int,
        zeros: tuple[int, int],
        activation: Activation,
        code: int,
        finish: Finish,
        tensors: Any,
    ) -> None:
        run_outputs(first, last, zeros, activation, code, finish, tensors)

    run.__annotations__["tensors"] = tuple_of([Rows] * 5)
    return run


def plan_dots(call: Call, threads: int | None) -> Run:
    """fully_connected of up to `FEW_ROWS` rows, once `src` is a matrix."""
    outputs, work = call.dst.cols, 0.03 * call.dst.rows * call.weights.nbytes
    launch = _dots(call.src.dtype.name, call.weights.dtype.name).split(outputs, threads, work, step=LANES)
    activation, finish, table = finishing_of(call, outputs)
    fixed = zero_points(call), activation, finisher(call.dst.dtype.name, "channels").address, finish

    def run(*tensors: Array | None) -> None:
        launch(*fixed, (table, *tensors))

    return run
