"""warp_affine, warp_perspective and remap: one sampler, fed by three sources of positions."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.jit import Function, kernel
from implementations.cpu.neighbourhood import Border, border_of
from implementations.cpu.simd import (
    F32,
    LANES,
    S32,
    S64,
    U8,
    U32,
    Pointer,
    Rows,
    Value,
    Variable,
    all_lanes,
    any_lane,
    bitcast,
    clamp,
    concatenate,
    constant,
    convert,
    either,
    floor,
    fma,
    gather,
    inline,
    iota,
    lane,
    load,
    loop,
    maximum,
    minimum,
    pointer,
    prefetch,
    row,
    saturate,
    select,
    shuffle,
    splat,
    split,
    stack,
    store,
    when,
)
from implementations.cpu.tables import BYTE_PERMUTES, permute_bytes
from validation.call import Call
from validation.implementation import Run

SIDE = 8
BLOCK = SIDE * SIDE
"""Output pixels go in square blocks, whose taps lie close together however the image is turned."""
CENTRE = (BLOCK + SIDE) // 2

WINDOW = 16
"""With byte permutes, a square of the source of this side is held in four registers."""

WORD = 4
"""Hardware gathers nothing smaller than so many bytes. One word holds both taps of a row."""

Positions = Callable[[Value, Value | None], list[Value]]
"""From a block's first column, and its width unless it is whole, to its xs and ys."""


def _permuted(corner: Pointer, pitch: Value, places: Value, offsets: list[int]) -> Value:
    """The bytes at one or four `offsets` from each of the `places` in the window at `corner`."""
    window = concatenate(*(load(corner + i * pitch, WINDOW) for i in range(WINDOW)))
    if len(offsets) == 1:
        return permute_bytes(window, convert(places, U8))
    spread = shuffle(bitcast(places, U8), (i & ~3 for i in range(4 * BLOCK)))
    return bitcast(permute_bytes(window, spread + constant(offsets * BLOCK, U8)), S32)


def _words(image: Pointer, src: Rows, height: Any, y: Value, x: Value) -> Value:
    """The pixels from each `(y, x)` on, also where the image is narrower than a word or past 2 GiB."""
    words = Variable(splat(0, BLOCK, S32))
    top, left = (
        clamp(lane(v, CENTRE) - WINDOW // 2, 0, n - WINDOW) for v, n in ((y, height), (x, src.width))
    )
    i, j = convert(y - top, U32), convert(x - left, U32)
    near = all_lanes((i < WINDOW) & (j <= WINDOW - WORD)) & ((top | left) >= 0)
    for in_window in either(near) if BYTE_PERMUTES else [False]:
        if in_window:
            words.value = _permuted(
                image + top * src.pitch + left, src.pitch, i * WINDOW + j, list(range(WORD))
            )
            continue
        for ordinary in either((src.width >= WORD) & (src.pitch * height < 2**31), likely=True):
            if ordinary:
                words.value = gather(image, y * src.pitch + x, dtype=S32)
            else:
                buffer = stack(U8, WORD * BLOCK)
                for k in loop(0, WORD * BLOCK):
                    column = minimum(lane(x, k // WORD) + k % WORD, src.width - 1)
                    buffer[k] = image[lane(y, k // WORD) * src.pitch + column]
                words.value = load(pointer(buffer, S32), BLOCK)
    return words.value


def _taps(image: Pointer, src: Rows, border: Border, y: Value, x: Value, side: int) -> list[Value]:
    start, taps = clamp(x, 0, maximum(src.width - WORD, 0)), []
    for at_y in (y + i for i in range(side)):
        in_y = clamp(at_y, 0, border.height - 1)
        words = _words(image, src, border.height, in_y, start)
        for at_x in (x + j for j in range(side)):
            in_x = clamp(at_x, 0, src.width - 1)
            pixel = (words >> ((in_x - start) << 3)) & 255
            taps.append(
                select(
                    ((in_y == at_y) & (in_x == at_x)) | border.replicate, pixel, convert(border.value, S32)
                )
            )
    return taps


def _blend(taps: list[Value], dy: Value, dx: Value) -> Value:
    if len(taps) == 1:
        return taps[0]
    a, b, c, d = (convert(tap, F32) for tap in taps)
    upper, lower = fma(dx, b - a, a), fma(dx, d - c, c)
    return convert(fma(dy, lower - upper, upper), S32)


def _confined(position: Value, low: Any, high: Any) -> Value:
    """The bound comes first, so that it replaces a NaN."""
    return minimum(maximum(low, position), convert(high, F32))


def _anywhere(image: Pointer, src: Rows, border: Border, ys: Value, xs: Value, side: int) -> Value:
    """`side` is 1 for the nearest pixel and 2 for a blend."""
    ys, xs = _confined(ys, -2.0, border.height), _confined(xs, -2.0, src.width)
    y, x = convert(floor(ys), S32), convert(floor(xs), S32)
    touches = (convert(y + 1, U32) <= border.height) & (convert(x + 1, U32) <= src.width)
    pixels = Variable(splat(convert(border.value, U8), BLOCK))
    with when(any_lane(touches) | border.replicate):
        pixels.value = convert(
            _blend(_taps(image, src, border, y, x, side), ys - floor(ys), xs - floor(xs)), U8
        )
    return pixels.value


def _all_below(positions: Value, limit: Any) -> Value:
    """As unsigned bits, a negative number or a NaN is greater than any limit."""
    greatest = reduce(maximum, split(bitcast(positions, U32), BLOCK // LANES))
    return all_lanes(greatest < bitcast(convert(maximum(limit, 0), F32), U32))


def _gathered(image: Pointer, src: Rows, border: Border, ys: Value, xs: Value, side: int) -> Value:
    small = (src.pitch * border.height < 2**31) & (maximum(border.height, src.width) < 2**24)
    within = _all_below(ys, border.height - side + 1) & _all_below(xs, src.width - WORD + 1)
    pixels = Variable(splat(0, BLOCK, U8))
    for inner in either(small & within, likely=True):
        if not inner:
            pixels.value = _anywhere(image, src, border, ys, xs, side)
            continue
        parts = []
        # A register at a time, since there are too few for a block.
        for down, across in zip(split(ys, BLOCK // LANES), split(xs, BLOCK // LANES), strict=True):
            y, x = convert(down, S32), convert(across, S32)
            words = [gather(image + i * src.pitch, y * src.pitch + x, dtype=S32) for i in range(side)]
            taps = [(each >> 8 * j) & 255 for each in words for j in range(side)]
            parts.append(_blend(taps, down - convert(y, F32), across - convert(x, F32)))
        pixels.value = concatenate(*(saturate(each, U8) for each in split(concatenate(*parts), 2)))
    return pixels.value


def _sample(image: Pointer, src: Rows, border: Border, ys: Value, xs: Value, side: int, turn: Value) -> Value:
    """The blocks of a band take `turn`s to prefetch the rows below their window."""
    if not BYTE_PERMUTES:
        return _gathered(image, src, border, ys, xs, side)
    top, left = (
        convert(_confined(lane(v, CENTRE) - WINDOW / 2, 0.0, n - WINDOW), S64)
        for v, n in ((ys, border.height), (xs, src.width))
    )
    down, across = ys - convert(top, F32), xs - convert(left, F32)
    near = _all_below(maximum(bitcast(down, U32), bitcast(across, U32)), WINDOW - side + 1)
    fits = (minimum(border.height, src.width) >= WINDOW) & (maximum(border.height, src.width) < 2**24)
    pixels = Variable(splat(0, BLOCK, U8))
    for in_window in either(fits & near, likely=True):
        if in_window:
            corner, i, j = image + top * src.pitch + left, convert(down, S32), convert(across, S32)
            found = _permuted(corner, src.pitch, i * WINDOW + j, [0, 1, WINDOW, WINDOW + 1][: side * side])
            taps = [found] if side == 1 else [(found >> 8 * k) & 255 for k in range(4)]
            pixels.value = convert(_blend(taps, down - convert(i, F32), across - convert(j, F32)), U8)
            prefetch(corner + (WINDOW + turn) * src.pitch)
        else:
            pixels.value = _anywhere(image, src, border, ys, xs, side)
    return pixels.value


def _transformed(matrix: Rows, forms: int, y: Value, last: Any) -> Positions:
    rows = convert(minimum(iota(BLOCK) // SIDE + y, last), F32)
    terms = [(each[0], fma(rows, each[1], each[2])) for each in (row(matrix, i, F32) for i in range(forms))]

    def positions(x: Value, count: Value | None) -> list[Value]:
        columns = constant(list(range(SIDE)) * SIDE, F32) + convert(x, F32)
        xs, ys, *zs = (fma(columns, slope, start) for slope, start in terms)
        return [xs / zs[0], ys / zs[0]] if zs else [xs, ys]

    return positions


def _mapped(maps: list[Rows], indices: list[Value]) -> Positions:
    return lambda x, count: [
        concatenate(*(load(row(each, i, F32) + x, SIDE, count) for i in indices)) for each in maps
    ]


@kernel
def _warp(forms: int, side: int) -> Function:
    """`forms` is the number of the matrix's rows, or 0 for maps. Threads share out bands of blocks."""

    @inline
    def warp_bands(
        first: Value, last: Value, border: Border, src: Rows, one: Rows, other: Rows, dst: Rows
    ) -> None:
        bands = (border.height + SIDE - 1) // SIDE
        for band in loop(first, last):
            top, y = band // bands * border.height, band % bands * SIDE
            # Below the image, a block repeats its last row.
            indices = [top + minimum(y + i, border.height - 1) for i in range(SIDE)]
            positions = (
                _transformed(one, forms, y, border.height - 1) if forms else _mapped([one, other], indices)
            )
            xs, ys = (Variable(splat(0.0, BLOCK)) for _ in range(2))
            for x in loop(0, src.width, SIDE):
                count, turn = src.width - x, (x >> 3) & (SIDE - 1)
                for whole in either(count >= SIDE, likely=True):
                    xs.value, ys.value = positions(x, None if whole else count)
                pixels = _sample(row(src, top, U8), src, border, ys.value, xs.value, side, turn)
                prefetch(row(dst, indices[0] + turn, U8) + x + 2 * BLOCK, write=True)
                for whole in either(count >= SIDE, likely=True):
                    for index, line in zip(indices, split(pixels, SIDE), strict=True):
                        store(row(dst, index, U8) + x, line, None if whole else count)

    def run(first: int, last: int, border: Border, src: Rows, one: Rows, other: Rows, dst: Rows) -> None:
        warp_bands(first, last, border, src, one, other, dst)

    return run


def _plan(call: Call, threads: int | None, forms: int) -> Callable[..., Any]:
    side, border = 1 if call.interpolation == "nearest" else 2, border_of(call)
    bands = call.src.rows // border.height * -(-border.height // SIDE)
    launch = _warp(forms, side).split(bands, threads, work=0.3 * side * call.src.size)
    if forms:
        return lambda src, matrix, dst: launch(border, src, matrix, None, dst)
    return lambda *tensors: launch(border, *tensors)


@cpu_kernel("warp_affine")
def warp_affine(call: Call, *, threads: int | None) -> Run:
    return _plan(call, threads, 2)


@cpu_kernel("warp_perspective")
def warp_perspective(call: Call, *, threads: int | None) -> Run:
    return _plan(call, threads, 3)


@cpu_kernel("remap")
def remap(call: Call, *, threads: int | None) -> Run:
    return _plan(call, threads, 0)
