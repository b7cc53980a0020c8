"""mean_stddev and min_max_location. Threads reduce whole rows, so their number cannot change a result."""

import numpy as np

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.jit import Function, kernel
from implementations.cpu.simd import (
    F32,
    F64,
    LANES,
    S16,
    S32,
    U8,
    Pointer,
    Rows,
    Value,
    Variable,
    convert,
    count_ones,
    fma,
    inline,
    lanes_of,
    load,
    loop,
    mask_bits,
    maximum,
    minimum,
    multiply_add_pairs,
    pointer,
    reduce_max,
    reduce_min,
    reduce_sum,
    repeat_while,
    row,
    splat,
    sqrt,
    trailing_zeros,
    when,
)
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array

BYTES_IN_INT32 = 2**15
"""So many squares of bytes add up to less than 2^31."""
USUAL_PLACES = 256


def _byte_sums(line: Pointer, width: Value, origin: Value) -> list[Value]:
    lanes, totals = lanes_of(U8), [Variable(np.float64(0)) for _ in range(2)]
    for start in loop(0, width, BYTES_IN_INT32):
        sums = [Variable(splat(0, lanes // 2, S32)) for _ in totals]
        for x in loop(start, minimum(start + BYTES_IN_INT32, width), lanes):
            deviation = convert(load(line + x, lanes, width - x, origin), S16) - origin
            for total, factor in zip(sums, (splat(1, lanes, S16), deviation), strict=True):
                total.value += multiply_add_pairs(deviation, factor)
        for total, partial in zip(totals, sums, strict=True):
            total.value += reduce_sum(partial.value)
    return [total.value for total in totals]


def _float_sums(line: Pointer, width: Value, origin: Value) -> list[Value]:
    lanes = 2 * LANES
    total, squares = (Variable(splat(0, lanes, F64)) for _ in range(2))
    for x in loop(0, width, lanes):
        deviation = convert(load(line + x, lanes, width - x, origin), F64) - origin
        total.value += deviation
        squares.value = fma(deviation, deviation, squares.value)
    return [reduce_sum(total.value), reduce_sum(squares.value)]


@kernel
def _row_moments(dtype: str) -> Function:
    """Sums of the deviations from the first pixel and of their squares. In float64 these cannot cancel."""
    sums_of = inline(_byte_sums if dtype == U8 else _float_sums)

    def run(first: int, last: int, src: Rows, moments: Rows) -> None:
        origin = pointer(src, dtype)[0]
        for y in range(first, last):
            line = row(moments, y, F64)
            line[0], line[1] = sums_of(row(src, y, dtype), src.width, origin)

    return run


@kernel
def _moments(dtype: str) -> Function:
    def run(src: Rows, moments: Rows, mean: Rows, stddev: Rows) -> None:
        total = squares = 0.0
        for y in range(moments.height):
            total += row(moments, y, F64)[0]
            squares += row(moments, y, F64)[1]
        size = src.height * src.width
        pointer(mean, F32)[0] = (convert(pointer(src, dtype)[0], F64) * size + total) / size
        pointer(stddev, F32)[0] = sqrt(max(squares - total * total / size, 0.0) / size)

    return run


@cpu_kernel("mean_stddev")
def mean_stddev(call: Call, *, threads: int | None) -> Run:
    rows, finish = call.src.rows, _moments(call.data_type).entry
    reduce_rows = _row_moments(call.data_type).split(rows, threads, work=0.05 * call.src.nbytes)

    def run(src: Array, mean: Array, stddev: Array) -> None:
        moments = np.empty((rows, 2), np.float64)
        reduce_rows(src, moments)
        finish(src, moments, mean, stddev)

    return run


@inline
def _extremes_of(line: Pointer, width: Value) -> tuple[Value, Value]:
    lanes, first = lanes_of(line.dtype) * (4 if line.dtype == F32 else 1), line[0]
    least, greatest = (Variable(splat(first, lanes)) for _ in range(2))
    for x in loop(0, width, lanes):
        values = load(line + x, lanes, width - x, first)
        least.value, greatest.value = minimum(least.value, values), maximum(greatest.value, values)
    return reduce_min(least.value), reduce_max(greatest.value)


@kernel
def _row_extremes(dtype: str) -> Function:
    def run(first: int, last: int, src: Rows, extremes: Rows) -> None:
        for y in range(first, last):
            least, greatest = _extremes_of(row(src, y, dtype), src.width)
            row(extremes, 0, dtype)[y] = least
            row(extremes, 1, dtype)[y] = greatest

    return run


@inline
def _list_places(src: Rows, of_rows: Pointer, wanted: Value, places: Rows) -> Value:
    """Lists the pixels that equal `wanted` while there is room, and returns how many there are."""
    lanes, count = lanes_of(wanted.dtype), Variable(0)
    for y in loop(0, src.height):
        with when(of_rows[y] == wanted):
            for x in loop(0, src.width, lanes):
                values = load(row(src, y, wanted.dtype) + x, lanes, src.width - x, wanted == 0)
                hits = Variable(mask_bits(values == wanted))
                with repeat_while(lambda hits=hits: (hits.value != 0) & (count.value < places.height)):
                    place = row(places, count.value, S32)
                    place[0], place[1] = y, x + trailing_zeros(hits.value)
                    count.value += 1
                    hits.value &= hits.value - 1
                count.value += count_ones(hits.value)
    return count.value


@kernel
def _locate(dtype: str) -> Function:
    def run(src: Rows, extremes: Rows, side: int, extreme: Rows, places: Rows) -> int:
        of_rows = row(extremes, side, dtype)
        wanted = _extremes_of(of_rows, src.height)[side]
        pointer(extreme, dtype)[0] = wanted
        return _list_places(src, of_rows, wanted, places)

    return run


@cpu_kernel("min_max_location")
def min_max_location(call: Call, *, threads: int | None) -> Run:
    rows, locate = call.src.rows, _locate(call.data_type).entry
    reduce_rows = _row_extremes(call.data_type).split(rows, threads, work=0.04 * call.src.nbytes)

    def listed(*search: object, room: int = USUAL_PLACES) -> Array:
        places = np.empty((room, 2), np.int32)
        count = locate(*search, places)
        return places[:count] if count <= room else listed(*search, room=count)

    def run(src: Array, least: Array, greatest: Array) -> tuple[Array, Array]:
        extremes = np.empty((2, rows), src.dtype)
        reduce_rows(src, extremes)
        return listed(src, extremes, 0, least), listed(src, extremes, 1, greatest)

    return run
