"""integral_image: running sums down the columns, and a prefix sum of those along each row."""

import numpy as np

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.jit import Function, kernel
from implementations.cpu.simd import (
    LANES,
    U8,
    U32,
    Pointer,
    Rows,
    Value,
    Variable,
    allocate,
    convert,
    inline,
    load,
    loop,
    maximum,
    release,
    row,
    shuffle,
    splat,
    store,
    stream,
    when,
)
from implementations.cpu.threads import part_count
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array
from validation.window import round_up


def prefix_sums(vector: Value) -> Value:
    for power in range(vector.lanes.bit_length() - 1):
        start = vector.lanes - 2**power
        vector += shuffle(vector * 0, range(start, start + vector.lanes), vector)
    return vector


def _clear(columns: Pointer, width: Value) -> None:
    for x in loop(0, width, LANES):
        store(columns + x, splat(0, LANES, U32))


def _add(columns: Pointer, line: Pointer, x: Value, width: Value) -> Value:
    total = load(columns + x, LANES) + convert(load(line + x, LANES, width - x), U32)
    store(columns + x, total)
    return total


@inline
def _sum_columns(part: Value, height: Value, src: Rows, sums: Rows) -> None:
    """What this part adds to the columns of the image in which the next part starts."""
    first, last = (src.height * each // (sums.height + 1) for each in (part, part + 1))
    columns = row(sums, part, U32)
    _clear(columns, src.width)
    for y in loop(maximum(first, last // height * height), last):
        for x in loop(0, src.width, LANES):
            _add(columns, row(src, y, U8), x, src.width)


@inline
def _integrate(part: Value, height: Value, src: Rows, sums: Rows, dst: Rows) -> None:
    parts, width = sums.height + 1, src.width
    first, last = (src.height * each // parts for each in (part, part + 1))
    columns = allocate(U32, width + LANES)
    _clear(columns, width)
    for earlier in loop(0, part):
        with when(src.height * (earlier + 1) // parts > first // height * height):
            for x in loop(0, width, LANES):
                store(columns + x, load(columns + x, LANES) + load(row(sums, earlier, U32) + x, LANES))
    for y in loop(first, last):
        with when(y % height == 0):
            _clear(columns, width)
        line, target, before = row(src, y, U8), row(dst, y, U32), Variable(splat(0, LANES, U32))
        for x in loop(0, width, LANES):
            stream(line + x, LANES)
            stream(target + x, LANES)
            within = prefix_sums(_add(columns, line, x, width))
            store(target + x, before.value + within, width - x)
            before.value += shuffle(within, [LANES - 1] * LANES)
    release(columns)


@kernel
def _column_sums() -> Function:
    def run(first: int, last: int, height: int, src: Rows, sums: Rows) -> None:
        for part in range(first, last):
            _sum_columns(part, height, src, sums)

    return run


@kernel
def _integral() -> Function:
    def run(first: int, last: int, height: int, src: Rows, sums: Rows, dst: Rows) -> None:
        for part in range(first, last):
            _integrate(part, height, src, sums, dst)

    return run


@cpu_kernel("integral_image")
def integral_image(call: Call, *, threads: int | None) -> Run:
    height, width = call.src.shape[-2:]
    work = 0.25 * call.src.size
    parts = min(part_count(threads, work), call.src.rows)
    integrate = _integral().split(parts, threads, work)
    if parts == 1:
        return lambda src, dst: integrate(height, src, None, dst)
    sum_columns = _column_sums().split(parts - 1, threads, work)

    def run(src: Array, dst: Array) -> None:
        sums = np.empty((parts - 1, round_up(width, LANES)), np.uint32)
        sum_columns(height, src, sums)
        integrate(height, src, sums, dst)

    return run
