"""threshold, absolute_difference and table_lookup."""

import numpy as np

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementwise import elementwise, plan_elementwise
from implementations.cpu.jit import Function, kernel
from implementations.cpu.simd import (
    S16,
    S32,
    U8,
    Rows,
    Value,
    clamp,
    convert,
    gather,
    lanes_of,
    maximum,
    minimum,
    pointer,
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

    return elementwise(body, [U8], [U8], params=[np.uint8] * 4, lanes=lanes_of(U8))


@cpu_kernel("threshold", in_place=True)
def threshold(call: Call, *, threads: int | None) -> Run:
    return plan_elementwise(_threshold(), call, threads, *as_range(call), cost=0.05)


@kernel
def _absolute_difference(dtype: str) -> Function:
    def body(a: Value, b: Value) -> Value:
        return subtract_saturated(maximum(a, b), minimum(a, b))

    return elementwise(body, [dtype, dtype], [dtype], lanes=lanes_of(dtype))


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


@kernel
def _word_lookup() -> Function:
    def body(src: Value, table: Rows, offset: Value) -> Value:
        # Hardware gathers two entries at once, so the last one comes as the second of a pair.
        index = convert(src, S32) + offset
        start = clamp(index, 0, minimum(table.width, 2**31) - 2)
        pair = gather(pointer(table, S16), start, dtype=S32)
        return convert(select(index > start, pair >> 16, pair), S16)

    return elementwise(body, [S16], [S16], params=[Rows, int], lanes=lanes_of(S16))


@cpu_kernel("table_lookup", in_place=True)
def table_lookup(call: Call, *, threads: int | None) -> Run:
    of_bytes, size = call.data_type == U8, call.src.size
    chosen, params = (byte_lookup(), ()) if of_bytes else (_word_lookup(), (call.offset,))
    launch = chosen.split(size, threads, work=size * (0.06 if of_bytes else 0.5))
    entries = max(call.table.size, 256 if of_bytes else 2)  # So many are read at once.

    def run(src: Array, table: Array, dst: Array) -> None:
        launch((table if table.size == entries else np.resize(table, entries), *params), (src, dst))

    return run
