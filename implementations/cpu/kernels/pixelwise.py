"""threshold, absolute_difference and table_lookup."""

from functools import partial

import numpy as np

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementwise import elementwise, plan_elementwise
from implementations.cpu.jit import Function, kernel
from implementations.cpu.simd import (
    S16,
    U8,
    Pointer,
    Rows,
    Value,
    inline,
    lanes_of,
    loop,
    maximum,
    minimum,
    pointer,
    row,
    select,
    subtract_saturated,
)
from implementations.cpu.tables import look_up_bytes
from implementations.thresholds import as_range
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array


@kernel
def _threshold() -> Function:
    def body(src: Value, low: Value, high: Value, inside: Value, outside: Value) -> Value:
        return select((src >= low) & (src <= high), inside, outside)

    return elementwise(body, [U8], [U8], params=[np.uint8] * 4, lanes=2 * lanes_of(U8))


@cpu_kernel("threshold", in_place=True)
def threshold(call: Call, *, threads: int | None) -> Run:
    return plan_elementwise(_threshold(), call, threads, *as_range(call), cost=0.05)


@kernel
def _absolute_difference(dtype: str) -> Function:
    def body(a: Value, b: Value) -> Value:
        return subtract_saturated(maximum(a, b), minimum(a, b))

    return elementwise(body, [dtype, dtype], [dtype], lanes=2 * lanes_of(dtype))


@cpu_kernel("absolute_difference", in_place=True)
def absolute_difference(call: Call, *, threads: int | None) -> Run:
    return plan_elementwise(
        _absolute_difference(call.data_type), call, threads, cost=0.07 * call.a.dtype.itemsize
    )


@kernel
def byte_lookup() -> Function:
    """Its parameter is a table of at least 256 entries."""

    def body(src: Value, table: Rows) -> Value:
        return look_up_bytes(pointer(table, U8), src)

    return elementwise(body, [U8], [U8], params=[Rows], lanes=lanes_of(U8))


@inline
def _look_up_words(line: Pointer, table: Pointer, target: Pointer, width: Value) -> None:
    """One by one, which beats the gather instruction."""
    for x in loop(0, width - 7, 8):
        for index in range(8):
            (target + x)[index] = table[(line + x)[index]]
    for x in loop(width & -8, width):
        target[x] = table[line[x]]


@kernel
def _word_lookup() -> Function:
    def run(first: int, last: int, offset: int, src: Rows, table: Rows, dst: Rows) -> None:
        for y in range(first, last):
            _look_up_words(row(src, y, S16), pointer(table, S16) + offset, row(dst, y, S16), src.width)

    return run


@cpu_kernel("table_lookup", in_place=True)
def table_lookup(call: Call, *, threads: int | None) -> Run:
    size = call.src.size
    if call.data_type == S16:
        return partial(_word_lookup().split(call.src.rows, threads, work=0.4 * size), call.offset)
    launch = byte_lookup().split(size, threads, work=0.06 * size)

    def run(src: Array, table: Array, dst: Array) -> None:
        launch((table if table.size >= 256 else np.resize(table, 256),), (src, dst))

    return run
