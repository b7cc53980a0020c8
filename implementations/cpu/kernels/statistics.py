"""mean_stddev and min_max_location. Threads take fixed bands of rows, so their number changes no result."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.jit import Function, Kernel, kernel
from implementations.cpu.memory import CACHE_LINE
from implementations.cpu.simd import (
    F32,
    F64,
    LANES,
    S8,
    S32,
    S64,
    U8,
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
    multiply_add_quads,
    pointer,
    reduce_max,
    reduce_min,
    reduce_sum,
    repeat_while,
    row,
    select,
    splat,
    sqrt,
    stream,
    trailing_zeros,
    when,
)
from implementations.cpu.threads import Launch
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array

MOMENTS_BAND, EXTREMES_BAND = 2**15, 2**13
"""In bytes. A band that holds an extreme is read again."""
STEPS_IN_INT32 = 2**13
"""A lane that gains four products of bytes in each step stays within int32 for so many."""
USUAL_PLACES = 64


def _split_bands(reduction: Kernel, call: Call, threads: int | None, size: int) -> tuple[int, int, Launch]:
    """The rows of a band of about `size` bytes, the number of bands, and their launch."""
    rows = max(1, min(size * call.src.rows // call.src.nbytes, STEPS_IN_INT32 // 2))
    bands = -(-call.src.rows // rows)
    return rows, bands, reduction.split(bands, threads, work=0.025 * call.src.nbytes)


def _vectors(
    src: Rows, band: Any, rows: Any, fill: Value, lanes: int, columns: Any = None
) -> Iterator[tuple[Value, Value, Value]]:
    """A loop over the `(y, x, vector)` of a band, or of a range of its columns."""
    start, end = columns or (0, src.width)
    for y in loop(band * rows, minimum((band + 1) * rows, src.height)):
        line = row(src, y, fill.dtype)
        for x in loop(start, end, lanes):
            stream(line + x, lanes)
            yield y, x, load(line + x, lanes, end - x, fill)


def _byte_sums(src: Rows, band: Value, rows: Value, origin: Value) -> list[Value]:
    lanes, totals = 2 * lanes_of(U8), [Variable(0) for _ in range(2)]
    for start in loop(0, src.width, STEPS_IN_INT32 * lanes):
        sums = [Variable(splat(0, lanes // 4, S32)) for _ in totals]
        columns = start, minimum(start + STEPS_IN_INT32 * lanes, src.width)
        for _, _, pixels in _vectors(src, band, rows, convert(0, U8), lanes, columns):
            for total, factor in zip(sums, (splat(1, lanes, S8), convert(pixels - 128, S8)), strict=True):
                total.value = multiply_add_quads(total.value, pixels, factor)
        for total, in_lanes in zip(totals, sums, strict=True):
            total.value += reduce_sum(convert(in_lanes.value, S64))
    plain, origin = totals[0].value, convert(origin, S64)
    squares, count = totals[1].value + 128 * plain, minimum(src.height - band * rows, rows) * src.width
    deviations = plain - count * origin
    return [convert(each, F64) for each in (deviations, squares - origin * (plain + deviations))]


def _float_sums(src: Rows, band: Value, rows: Value, origin: Value) -> list[Value]:
    lanes = 2 * LANES
    total, squares = (Variable(splat(0, lanes, F64)) for _ in range(2))
    for _, _, pixels in _vectors(src, band, rows, origin, lanes):
        deviation = convert(pixels, F64) - origin
        total.value += deviation
        squares.value = fma(deviation, deviation, squares.value)
    return [reduce_sum(total.value), reduce_sum(squares.value)]


@kernel
def _band_moments(dtype: str) -> Function:
    """Sums of the deviations from the first pixel and of their squares. In float64 these cannot cancel."""
    sums_of = inline(_byte_sums if dtype == U8 else _float_sums)

    def run(first: int, last: int, rows: int, src: Rows, moments: Rows) -> None:
        for band in range(first, last):
            line = row(moments, band, F64)
            line[0], line[1] = sums_of(src, band, rows, pointer(src, dtype)[0])

    return run


@kernel
def _moments(dtype: str) -> Function:
    def run(src: Rows, moments: Rows, mean: Rows, stddev: Rows) -> None:
        total = squares = 0.0
        for band in range(moments.height):
            total += row(moments, band, F64)[0]
            squares += row(moments, band, F64)[1]
        size = src.height * src.width
        pointer(mean, F32)[0] = (convert(pointer(src, dtype)[0], F64) * size + total) / size
        pointer(stddev, F32)[0] = sqrt(max(squares - total * total / size, 0.0) / size)

    return run


@cpu_kernel("mean_stddev")
def mean_stddev(call: Call, *, threads: int | None) -> Run:
    rows, bands, reduce_bands = _split_bands(_band_moments(call.data_type), call, threads, MOMENTS_BAND)
    finish = _moments(call.data_type).entry

    def run(src: Array, mean: Array, stddev: Array) -> None:
        moments = np.empty((bands, 2))
        reduce_bands(rows, src, moments)
        finish(src, moments, mean, stddev)

    return run


@inline
def _extremes_of(src: Rows, band: Any, rows: Any, any_pixel: Value) -> tuple[Value, Value]:
    size = any_pixel.dtype.itemsize
    # Floats have a longer latency.
    lanes = 4 * LANES if any_pixel.dtype == F32 else CACHE_LINE // size
    least, greatest = (Variable(splat(any_pixel, lanes)) for _ in range(2))
    # Rows without padding make one long row, with a single end to mask.
    height = minimum(src.height - band * rows, rows)
    joined = select(src.pitch == src.width * size, height, 1)
    part = Rows(src.address + band * rows * src.pitch, height - joined + 1, src.width * joined, src.pitch)
    for _, _, pixels in _vectors(part, 0, rows, any_pixel, lanes):
        least.value, greatest.value = minimum(least.value, pixels), maximum(greatest.value, pixels)
    return reduce_min(least.value), reduce_max(greatest.value)


@kernel
def _band_extremes(dtype: str) -> Function:
    def run(first: int, last: int, rows: int, src: Rows, extremes: Rows) -> None:
        for band in range(first, last):
            pair = row(extremes, band, dtype)
            pair[0], pair[1] = _extremes_of(src, band, rows, row(src, band * rows, dtype)[0])

    return run


def _list_places(src: Rows, rows: Value, extremes: Rows, side: int, wanted: Value, places: Rows) -> Value:
    """Lists the pixels that equal `wanted` while there is room, and returns how many there are."""
    count, another = Variable(0), convert(wanted == 0, wanted.dtype)

    def goes_on(hits: Variable) -> Value:
        return (hits.value != 0) & (count.value < places.height)

    for band in loop(0, extremes.height):
        with when(row(extremes, band, wanted.dtype)[side] == wanted):
            for y, x, pixels in _vectors(src, band, rows, another, lanes_of(wanted.dtype)):
                hits = Variable(mask_bits(pixels == wanted))
                with when(hits.value != 0, likely=False):
                    with repeat_while(partial(goes_on, hits)):
                        place = row(places, count.value, S32)
                        place[0], place[1] = y, x + trailing_zeros(hits.value)
                        count.value += 1
                        hits.value &= hits.value - 1
                    count.value += count_ones(hits.value)
    return count.value


@kernel
def _locate(dtype: str) -> Function:
    @inline
    def locate(src: Rows, rows: Value, extremes: Rows, values: Any, lists: Any) -> list[Value]:
        pairs = Rows(extremes.address, 1, 2 * extremes.height, 0)
        counts = []
        for side, wanted in enumerate(_extremes_of(pairs, 0, 1, pointer(pairs, dtype)[0])):
            pointer(values[side], dtype)[0] = wanted
            counts.append(_list_places(src, rows, extremes, side, wanted, lists[side]))
        return counts

    def run(
        rows: int, src: Rows, extremes: Rows, values: tuple[Rows, Rows], lists: tuple[Rows, Rows]
    ) -> tuple[int, int]:
        return locate(src, rows, extremes, values, lists)

    return run


@cpu_kernel("min_max_location")
def min_max_location(call: Call, *, threads: int | None) -> Run:
    rows, bands, reduce_bands = _split_bands(_band_extremes(call.data_type), call, threads, EXTREMES_BAND)
    locate = _locate(call.data_type).entry

    def run(src: Array, *values: Array) -> tuple[Array, Array]:
        extremes = np.empty((bands, 2), src.dtype)
        reduce_bands(rows, src, extremes)
        lists = np.empty((USUAL_PLACES, 2), np.int32), np.empty((USUAL_PLACES, 2), np.int32)
        minima, maxima = locate(rows, src, extremes, values, lists)
        if minima > USUAL_PLACES or maxima > USUAL_PLACES:
            lists = np.empty((minima, 2), np.int32), np.empty((maxima, 2), np.int32)
            locate(rows, src, extremes, values, lists)
        return lists[0][:minima], lists[1][:maxima]

    return run
