"""integral_image: each row's prefix sums, added to the results above it."""

from collections.abc import Iterator

import numpy as np

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.jit import Function, kernel
from implementations.cpu.simd import (
    LANES,
    U8,
    U16,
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

STEP = 2 * LANES


def prefix_sums(vector: Value) -> Value:
    for power in range(vector.lanes.bit_length() - 1):
        start = vector.lanes - 2**power
        vector += shuffle(vector * 0, range(start, start + vector.lanes), vector)
    return vector


def _running_sums(line: Pointer, width: Value, dtype: str) -> Iterator[tuple[Value, Value]]:
    """A loop over the prefix sums of a row. `dtype` holds those within one step."""
    before = Variable(splat(0, STEP, U32))
    for x in loop(0, width, STEP):
        stream(line + x, STEP)
        within = convert(prefix_sums(convert(load(line + x, STEP, width - x), dtype)), U32)
        yield x, before.value + within
        before.value += shuffle(within, [STEP - 1] * STEP)


def _clear(columns: Pointer, width: Value) -> None:
    for x in loop(0, width, STEP):
        store(columns + x, splat(0, STEP, U32))


@inline
def _sum_columns(part: Value, height: Value, src: Rows, sums: Rows) -> None:
    """What this part adds to the columns of the image in which the next part starts."""
    first, last = (src.height * each // (sums.height + 1) for each in (part, part + 1))
    columns = row(sums, part, U32)
    _clear(columns, src.width)
    for y in loop(maximum(first, last // height * height), last):
        for x in loop(0, src.width, LANES):
            pixels = load(row(src, y, U8) + x, LANES, src.width - x)
            store(columns + x, load(columns + x, LANES) + convert(pixels, U32))


@inline
def _integrate(part: Value, height: Value, src: Rows, sums: Rows, dst: Rows) -> None:
    parts, width = sums.height + 1, src.width
    first, last = (src.height * each // parts for each in (part, part + 1))
    columns = allocate(U32, width + STEP)
    _clear(columns, width)
    for earlier in loop(0, part):
        with when(src.height * (earlier + 1) // parts > first // height * height):
            for x in loop(0, width, LANES):
                store(columns + x, load(columns + x, LANES) + load(row(sums, earlier, U32) + x, LANES))
    for x, along in _running_sums(columns, width, U32):
        store(columns + x, along)
    for y in loop(first, last):  # From here on `columns` is the row of results above.
        with when(y % height == 0):
            _clear(columns, width)
        target = row(dst, y, U32)
        for x, along in _running_sums(row(src, y, U8), width, U16):
            total = along + load(columns + x, STEP)
            store(columns + x, total)
            stream(target + x, STEP)
            store(target + x, total, width - x)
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
        sums = np.empty((parts - 1, round_up(width, STEP)), np.uint32)
        sum_columns(height, src, sums)
        integrate(height, src, sums, dst)

    return run
