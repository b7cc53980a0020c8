"""pooling and local_response_normalization: windows that are combined down the rows, then along them."""

import functools
import math
from collections.abc import Callable
from typing import Any

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementary import exp, fast_sqrt, log, rsqrt
from implementations.cpu.folding import Lanes, Tensor
from implementations.cpu.jit import Function, kernel
from implementations.cpu.kernels.reduction import plan_reduction
from implementations.cpu.reals import Coding, decoded, greater_or_nan, load_reals, storage, store_reals
from implementations.cpu.simd import (
    F32,
    LANES,
    U8,
    Pointer,
    Rows,
    Value,
    Variable,
    allocate,
    convert,
    deinterleave,
    either,
    fma,
    gather,
    inline,
    iota,
    load,
    loop,
    maximum,
    minimum,
    pointer,
    release,
    select,
    splat,
    sqrt,
    store,
    when,
)
from implementations.lanes import (
    Response,
    Side,
    plane_axes,
    pooling_sides,
    pools_whole_planes,
    response_terms,
)
from validation.call import Call
from validation.implementation import Run

_BAND_ELEMENTS = 4096


class _Pool:
    """How a function combines the elements of a window. The maximum of bytes stays in bytes."""

    def __init__(self, function: str, src: Tensor, dst: Tensor, registers: int) -> None:
        self.function, self.src, self.dst = function, src, dst
        self.dtype = U8 if function == "max" and src.at.dtype == U8 else F32
        self.lanes = LANES * registers * (2 if self.dtype == U8 else 1)
        self.neutral = splat(
            -math.inf if function == "max" and self.dtype == F32 else 0, self.lanes, self.dtype
        )

    def read(self, offset: Value, count: Value) -> Value:
        at, coding = self.src
        if self.dtype == U8:
            return load(at + offset, self.lanes, count) ^ coding.flip
        values = load_reals(at + offset, coding, self.lanes, count)
        return values * values if self.function == "l2" else values

    def over(self, first: Any, last: Any, term: Callable[[Value], Value]) -> Value:
        """The terms of a range that is not empty, combined."""
        total = Variable(term(convert(first, "int64")))
        for index in loop(first + 1, last):
            value = term(index)
            total.value = (
                greater_or_nan(total.value, value) if self.function == "max" else total.value + value
            )
        return total.value

    def write(self, offset: Value, total: Value, area: Value, count: Value) -> None:
        at, coding = self.dst
        if self.dtype == U8:
            alike = (coding.scale == self.src.coding.scale) & (coding.offset == self.src.coding.offset)
            for holds in either(alike):
                if holds:
                    store(at + offset, total ^ coding.flip, count)
                else:
                    store_reals(at + offset, coding, decoded(total, self.src.coding), count)
            return
        result = total if self.function == "max" else total / area
        store_reals(at + offset, coding, sqrt(result) if self.function == "l2" else result, count)

    def lines(self, size: Value) -> Pointer:
        """Scratch space of neutral elements."""
        scratch = allocate(self.dtype, size + self.lanes)
        for x in loop(0, size, self.lanes):
            store(scratch + x, self.neutral)
        return scratch

    def down(self, line: Pointer, plane: Value, width: Any, top: Value, bottom: Value) -> None:
        """Combine these rows of a plane into a line."""

        def term(x: Value, y: Value) -> Value:
            return self.read(plane + y * width + x, width - x)

        for x in loop(0, width, self.lanes):
            store(line + x, self.over(top, bottom, functools.partial(term, x)), width - x)


def _inside(side: Side, window: Value) -> tuple[Value, Value]:
    start = window * side.stride - side.before
    return maximum(start, 0), minimum(start + side.size, side.length)


def _counted(side: Side, window: Value) -> Value:
    start = window * side.stride - side.before
    return convert(minimum(side.high - start, side.size) - maximum(side.low - start, 0), F32)


def _along_line(pool: _Pool, at: Pointer, side: Side, count: Value) -> Value:
    """A vector of windows, the first of which starts at `at`."""
    lanes, total = pool.lanes, Variable(pool.neutral)
    with when(side.stride == 1):
        total.value = pool.over(0, side.size, lambda tap: load(at + tap, lanes))
    with when(side.stride == 2):
        total.value = pool.over(0, side.size, lambda tap: deinterleave(load(at + tap, 2 * lanes), 2)[0])
    with when(side.stride > 2):
        starts = minimum(iota(lanes), count - 1) * side.stride
        total.value = pool.over(0, side.size, lambda tap: gather(at + tap, starts))
    return total.value


def _pool_planes(pool: _Pool, first: Value, last: Value, rows: Side, cols: Side, band: Value) -> None:
    """NCHW, in bands of output rows: a line is read long after it was written, which is faster."""
    pitch = cols.before + cols.length + cols.size
    lines = pool.lines(band * pitch + 2 * pool.lanes)
    bands = (rows.windows + band - 1) // band
    for index in loop(first, last):
        plane, top = index // bands, index % bands * band
        bottom = minimum(top + band, rows.windows)
        for y in loop(top, bottom):
            line = lines + ((y - top) * pitch + cols.before)
            pool.down(line, plane * rows.length * cols.length, cols.length, *_inside(rows, y))
        for x in loop(0, cols.windows, pool.lanes):
            widths, count = _counted(cols, iota(pool.lanes) + x), cols.windows - x
            for y in loop(top, bottom):
                total = _along_line(pool, lines + ((y - top) * pitch + x * cols.stride), cols, count)
                pool.write(
                    (plane * rows.windows + y) * cols.windows + x, total, widths * _counted(rows, y), count
                )
    release(lines)


def _pool_pixels(pool: _Pool, first: Value, last: Value, rows: Side, cols: Side, channels: Value) -> None:
    """NHWC, by output rows, with vectors of channels."""

    def window(image: Value, y: Value, x: Value, channel: Value) -> Value:
        def along(row: Value) -> Value:
            start = (image * rows.length + row) * cols.length * channels + channel
            return pool.over(
                *_inside(cols, x), lambda col: pool.read(start + col * channels, channels - channel)
            )

        return pool.over(*_inside(rows, y), along)

    for index in loop(first, last):
        image, y = index // rows.windows, index % rows.windows
        for x in loop(0, cols.windows):
            start, area = (index * cols.windows + x) * channels, _counted(rows, y) * _counted(cols, x)
            for channel in loop(0, channels, pool.lanes):
                pool.write(start + channel, window(image, y, x, channel), area, channels - channel)


@kernel
def _pooling(function: str, planar: bool, dtype: str) -> Function:
    @inline
    def part(first: Value, last: Value, shape: Any, codings: Any, tensors: Any) -> None:
        src, dst = (
            Tensor(pointer(each, dtype), coding) for each, coding in zip(tensors, codings, strict=True)
        )
        (_pool_planes if planar else _pool_pixels)(
            _Pool(function, src, dst, 2 if planar else 4), first, last, *shape
        )

    def run(
        first: int,
        last: int,
        shape: tuple[Side, Side, int],
        codings: tuple[Coding, Coding],
        src: Rows,
        dst: Rows,
    ) -> None:
        part(first, last, shape, codings, (src, dst))

    return run


def _band(height: int, width: int) -> int:
    return max(1, min(height, _BAND_ELEMENTS // max(width, 1)))


@cpu_kernel("pooling", contiguous=True)
def pooling(call: Call, *, threads: int | None) -> Run:
    if pools_whole_planes(call):
        return plan_reduction(call.function, Lanes.over(call.src.shape, *plane_axes(call)), call, threads)
    rows, cols = pooling_sides(call)
    images, channels = call.src.shape[0], call.src.shape[call.layout.index("C")]
    planar = call.layout == "NCHW" or channels == 1
    band = _band(rows.windows, cols.length + cols.size)
    count = images * channels * math.ceil(rows.windows / band) if planar else images * rows.windows
    work = 0.1 * (call.src.size + call.dst.size * rows.size * cols.size)
    launch = _pooling(call.function, planar, storage(call.src)).split(count, threads, work)
    shape = rows, cols, band if planar else channels
    return functools.partial(launch, shape, (Coding.of(call.src), Coding.of(call.dst)))


def _inverse_power(base: Value, beta: Value, turn: Value) -> Value:
    """`base^-beta`. Networks use 1/2 and 3/4, which roots give several times faster."""
    result = Variable(splat(1, base.lanes, F32))
    by_roots = (beta == 0.5) | (beta == 0.75)
    with when(by_roots):
        result.value = rsqrt(base)
        with when(beta == 0.75):
            result.value *= fast_sqrt(result.value)
    with when(~by_roots & (beta != 0)):
        result.value = exp(log(abs(base)) * -beta) * select(base < 0, turn, 1.0)
    return result.value


@kernel
def _response(dtype: str) -> Function:
    @inline
    def part(first: Value, last: Value, shape: Response, band: Value, terms: Any, tensors: Any) -> None:
        src, dst = (pointer(each, dtype) for each in tensors)
        pool = _Pool("l2", Tensor(src, Coding()), Tensor(dst, Coding()), 2)
        (kappa, factor, beta, turn), width, margin = terms, shape.width, shape.taps * shape.step
        pitch, bands = width + margin, (shape.height + band - 1) // band
        lines = pool.lines(band * pitch + margin + pool.lanes)

        def window(at: Pointer) -> Value:
            return pool.over(0, 2 * shape.taps + 1, lambda tap: load(at + tap * shape.step, pool.lanes))

        for index in loop(first, last):
            plane, top = index // bands * shape.height * width, index % bands * band
            bottom = minimum(top + band, shape.height)
            for y in loop(top, bottom):
                reach = maximum(y - shape.rows, 0), minimum(y + shape.rows + 1, shape.height)
                pool.down(lines + ((y - top) * pitch + margin), plane, width, *reach)
            for y in loop(top, bottom):
                for x in loop(0, width, pool.lanes):
                    base, at = (
                        fma(window(lines + ((y - top) * pitch + x)), factor, kappa),
                        plane + y * width + x,
                    )
                    store(
                        dst + at,
                        load(src + at, pool.lanes, width - x) * _inverse_power(base, beta, turn),
                        width - x,
                    )
        release(lines)

    def run(
        first: int,
        last: int,
        shape: Response,
        band: int,
        terms: tuple[float, float, float, float],
        src: Rows,
        dst: Rows,
    ) -> None:
        part(first, last, shape, band, terms, (src, dst))

    return run


@cpu_kernel("local_response_normalization", contiguous=True)
def local_response_normalization(call: Call, *, threads: int | None) -> Run:
    shape = Response.of(call)
    band = _band(shape.height, shape.width)
    work = call.src.size * (0.5 + 0.1 * (shape.rows + shape.taps))
    launch = _response(storage(call.src)).split(shape.planes * math.ceil(shape.height / band), threads, work)
    return functools.partial(launch, shape, band, response_terms(call))
