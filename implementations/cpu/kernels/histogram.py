"""histogram and equalize_histogram, which both start by counting each value."""

from collections.abc import Callable

import numpy as np

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.jit import Function, kernel
from implementations.cpu.kernels.pixelwise import byte_lookup
from implementations.cpu.simd import (
    LANES,
    S64,
    U8,
    U32,
    Rows,
    Value,
    Variable,
    convert,
    inline,
    load,
    loop,
    pointer,
    row,
    splat,
    stack,
    store,
)
from implementations.cpu.threads import part_count
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array

TABLES = 8
"""Equal neighbours count in different tables, so that none waits for the store before it."""
TABLE_PITCH = 256 + 16
"""Keeps equal values in different tables from being a multiple of 4 KB apart, which stalls loads."""
MOST_IN_A_PART = 2**31


@inline
def _count_part(part: Value, src: Rows, counts: Rows) -> None:
    tables, width = stack(U32, TABLES * TABLE_PITCH), src.width
    for at in loop(0, TABLES * TABLE_PITCH, LANES):
        store(tables + at, splat(0, LANES, U32))
    for y in loop(src.height * part // counts.height, src.height * (part + 1) // counts.height):
        line = row(src, y, U8)
        for x in loop(0, width - 15, 16):
            for index in range(16):
                (tables + index % TABLES * TABLE_PITCH)[(line + x)[index]] += 1
        for x in loop(width & -16, width):
            tables[line[x]] += 1
    for at in loop(0, 256, LANES):
        total = sum(convert(load(tables + index * TABLE_PITCH + at, LANES), S64) for index in range(TABLES))
        store(row(counts, part, S64) + at, total)


@kernel
def _count() -> Function:
    def run(first: int, last: int, src: Rows, counts: Rows) -> None:
        for part in range(first, last):
            _count_part(part, src, counts)

    return run


def _plan_counts(call: Call, threads: int | None) -> Callable[[Array], Array]:
    """A function that gives, for each of some parts of the image, how often each value occurs."""
    work = 0.4 * call.src.size
    parts = max(part_count(threads, work), 1 + call.src.size // MOST_IN_A_PART)
    launch = _count().split(parts, threads, work)

    def count(src: Array) -> Array:
        counts = np.empty((parts, 256), np.int64)
        launch(src, counts)
        return counts

    return count


@inline
def _total(counts: Rows, value: Value) -> Value:
    total = Variable(0)
    for part in loop(0, counts.height):
        total.value += row(counts, part, S64)[value]
    return total.value


@kernel
def _bin() -> Function:
    def run(counts: Rows, offset: int, span: int, hist: Rows) -> None:
        bins = pointer(hist, U32)
        for index in range(hist.width):
            bins[index] = 0
        for value in range(span):
            index = value * hist.width // span
            bins[index] = convert(bins[index], S64) + _total(counts, offset + value)

    return run


@cpu_kernel("histogram")
def histogram(call: Call, *, threads: int | None) -> Run:
    count, distribute, offset, span = _plan_counts(call, threads), _bin().entry, call.offset, call.range
    return lambda src, hist: distribute(count(src), offset, span, hist)


@kernel
def _equalizing_table() -> Function:
    def run(counts: Rows, size: int, table: Rows) -> None:
        seen = darkest = 0
        for value in range(256):
            seen += _total(counts, value)
            darkest = darkest or seen
            spread = size - darkest
            pointer(table, U8)[value] = (510 * (seen - darkest) + spread) // (2 * spread) if spread else value

    return run


@cpu_kernel("equalize_histogram", in_place=True)
def equalize_histogram(call: Call, *, threads: int | None) -> Run:
    count, fill_table, size = _plan_counts(call, threads), _equalizing_table().entry, call.src.size
    look_up = byte_lookup().split(size, threads, work=0.06 * size)

    def run(src: Array, dst: Array) -> None:
        table = np.empty(256, np.uint8)
        fill_table(count(src), size, table)
        look_up((table,), (src, dst))

    return run
