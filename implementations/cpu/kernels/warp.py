"""warp_affine, warp_perspective and remap: one sampler, fed by three sources of positions."""

from collections.abc import Callable
from typing import Any

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.jit import Function, kernel
from implementations.cpu.neighbourhood import Border, border_of
from implementations.cpu.simd import (
    F32,
    LANES,
    S32,
    U8,
    U32,
    Pointer,
    Rows,
    Value,
    Variable,
    all_lanes,
    clamp,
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
    row,
    select,
    splat,
    stack,
    store,
)
from validation.call import Call
from validation.implementation import Run

WORD = 4
"""Hardware gathers nothing smaller than so many bytes. One word holds both taps of a row."""

Positions = Callable[[Value], list[Value]]
"""From the first column of a vector to its xs and ys."""


def _words(image: Pointer, src: Rows, height: Value, y: Value, x: Value) -> Value:
    """The pixels from each `(y, x)` on, also where the image is narrower than a word or past 2 GiB."""
    words = Variable(splat(0, LANES, S32))
    for ordinary in either((src.width >= WORD) & (src.pitch * height < 2**31), likely=True):
        if ordinary:
            words.value = gather(image, y * src.pitch + x, dtype=S32)
        else:
            buffer = stack(U8, WORD * LANES)
            for i in loop(0, WORD * LANES):
                column = minimum(lane(x, i // WORD) + i % WORD, src.width - 1)
                buffer[i] = image[lane(y, i // WORD) * src.pitch + column]
            words.value = load(pointer(buffer, S32), LANES)
    return words.value


def _taps_at_edge(image: Pointer, src: Rows, border: Border, y: Value, x: Value, side: int) -> list[Value]:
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


def _sample(image: Pointer, src: Rows, border: Border, ys: Value, xs: Value, side: int) -> Value:
    """`side` is 1 for the nearest pixel and 2 for a blend."""
    # The bound comes first, so that it replaces a NaN.
    ys, xs = (minimum(maximum(-1.0, v), convert(n, F32)) for v, n in ((ys, border.height), (xs, src.width)))
    top, left = floor(ys), floor(xs)
    y, x = convert(top, S32), convert(left, S32)
    rows = select(src.pitch * border.height < 2**31, border.height - side + 1, 0)
    within = (convert(y, U32) < rows) & (convert(x, U32) < maximum(src.width - WORD + 1, 0))
    taps = [Variable(x) for _ in range(side * side)]
    for inner in either(all_lanes(within), likely=True):
        if inner:
            words = [gather(image + i * src.pitch, y * src.pitch + x, dtype=S32) for i in range(side)]
            found = [(each >> 8 * j) & 255 for each in words for j in range(side)]
        else:
            found = _taps_at_edge(image, src, border, y, x, side)
        for tap, value in zip(taps, found, strict=True):
            tap.value = value
    if side == 1:
        return taps[0].value
    a, b, c, d = (convert(tap.value, F32) for tap in taps)
    upper, lower = fma(xs - left, b - a, a), fma(xs - left, d - c, c)
    return convert(fma(ys - top, lower - upper, upper), S32)


def _transformed(matrix: Rows, forms: int, y: Value) -> Positions:
    rows = [row(matrix, index, F32) for index in range(forms)]
    terms = [(each[0], fma(each[1], convert(y, F32), each[2])) for each in rows]

    def positions(x: Value) -> list[Value]:
        xs, ys, *zs = (fma(iota(LANES, F32) + convert(x, F32), slope, start) for slope, start in terms)
        return [xs / zs[0], ys / zs[0]] if zs else [xs, ys]

    return positions


def _mapped(maps: list[Rows], y: Value) -> Positions:
    return lambda x: [load(row(each, y, F32) + x, LANES, each.width - x) for each in maps]


@kernel
def _warp(forms: int, side: int) -> Function:
    """`forms` is the number of the matrix's rows, or 0 for maps."""

    @inline
    def warp_rows(
        first: Value, last: Value, border: Border, src: Rows, one: Rows, other: Rows, dst: Rows
    ) -> None:
        for index in loop(first, last):
            y = index % border.height
            positions = _transformed(one, forms, y) if forms else _mapped([one, other], index)
            image, line = row(src, index - y, U8), row(dst, index, U8)
            for x in loop(0, src.width, LANES):
                xs, ys = positions(x)
                store(line + x, convert(_sample(image, src, border, ys, xs, side), U8), src.width - x)

    def run(first: int, last: int, border: Border, src: Rows, one: Rows, other: Rows, dst: Rows) -> None:
        warp_rows(first, last, border, src, one, other, dst)

    return run


def _plan(call: Call, threads: int | None, forms: int) -> Callable[..., Any]:
    side, border = 1 if call.interpolation == "nearest" else 2, border_of(call)
    launch = _warp(forms, side).split(call.src.rows, threads, work=0.6 * side * call.src.size)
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
