"""color_convert, two rows at a time.

Integer sums below 2^24 are exact in float32, so Y, R, G and B are exact. Only the products that give U
and V are rounded.
"""

from collections.abc import Sequence
from typing import Any

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementwise import tuple_of
from implementations.cpu.jit import Function, kernel
from implementations.cpu.simd import (
    F32,
    LANES,
    S16,
    S32,
    U8,
    U16,
    Pointer,
    Rows,
    Value,
    bitcast,
    concatenate,
    convert,
    deinterleave,
    either,
    fma,
    inline,
    interleave,
    load,
    loop,
    pointer,
    saturate,
    shuffle,
    store,
    stream,
)
from validation.call import Call
from validation.implementation import Run

Pointers = Sequence[Pointer]


def _yuv(packed: Value) -> tuple[Value, Value]:
    """For the first `LANES` pixels, as int32: Y, and U with V in its upper half."""
    picks = (
        [tap for x in range(LANES) for tap in (3 * x + channel, *[packed.lanes] * 3)] for channel in range(3)
    )
    red, green, blue = (convert(bitcast(shuffle(packed, each, packed * 0), S32), F32) for each in picks)
    luma = fma(red, 1063.0, fma(green, 3576.0, blue * 361.0))  # In units of 1/5000.
    y = fma(luma, 1 / 5000, 0.5 / 5000)
    u, v = (
        fma(fma(each, 5000.0, -luma), gain / 5000, 128.0) for each, gain in ((blue, 0.5389), (red, 0.635))
    )
    return convert(y, S32), convert(u, S32) | convert(v, S32) << 16


def _from_rgb(rgb: Pointers, luma: Pointers, chroma: Pointers, count: Any) -> None:
    averages = []
    for source, target in zip(rgb, luma, strict=True):
        halves = (_yuv(load(source + 3 * x, 4 * LANES, 3 * (count - x))) for x in (0, LANES))
        y, uv = (concatenate(*each) for each in zip(*halves, strict=True))
        store(target, convert(y, U8), count)
        left, right = (bitcast(each, U16) for each in deinterleave(uv, 2))
        averages.append((left + right + 1) >> 1)
    uv = convert((averages[0] + averages[1]) >> 1, U8)
    for target, values in zip(chroma, deinterleave(uv, len(chroma)), strict=True):
        store(target, values, count // len(chroma))


def _floored(ten_thousandths: Value) -> Value:
    """The floor of a number above -256, for both pixels of each pair."""
    whole = convert(convert(fma(ten_thousandths, 1e-4, 256 + 0.5e-4), S32), S16) - 256
    return interleave(whole, whole)


def _to_rgb(rgb: Pointers, luma: Pointers, chroma: Pointers, count: Any) -> None:
    planes = [load(source, 4 * LANES // len(chroma), count // len(chroma)) for source in chroma]
    u, v = (convert(each, F32) - 128.0 for plane in planes for each in deinterleave(plane, 2 // len(chroma)))
    offsets = [_floored(each) for each in (v * 15748.0, fma(u, -1873.0, v * -4681.0), u * 18556.0)]
    for source, target in zip(luma, rgb, strict=True):
        y = convert(load(source, 4 * LANES, count), S16)
        store(target, interleave(*(saturate(y + offset, U8) for offset in offsets)), 3 * count)


@kernel
def _convert(from_rgb: bool, chroma_planes: int) -> Function:
    # Loads of RGB reach past the pixels of a step.
    body, step, reach = (_from_rgb, 2 * LANES, 3 * LANES) if from_rgb else (_to_rgb, 4 * LANES, 4 * LANES)

    @inline
    def convert_rows(first: Value, last: Value, tensors: tuple[Rows, ...]) -> None:
        rgb, luma, *chroma = tensors if from_rgb else (tensors[-1], *tensors[:-1])
        width = luma.width
        for pair in loop(first, last):
            for x in loop(0, width, step):
                starts = [(2 * pair + down) * width + x for down in (0, 1)]
                pointers = (
                    [pointer(rgb, U8) + 3 * start for start in starts],
                    [pointer(luma, U8) + start for start in starts],
                    [pointer(plane, U8) + ((pair * width + x) >> chroma_planes - 1) for plane in chroma],
                )
                for planes, size in zip(pointers, (3 * step, step, step), strict=True):
                    for at in planes:
                        stream(at, size)
                for inside in either(x + reach <= width, likely=True):
                    body(*pointers, reach if inside else width - x)

    def run(first: int, last: int, tensors: Any) -> None:
        convert_rows(first, last, tensors)

    run.__annotations__.update(tensors=tuple_of([Rows] * (2 + chroma_planes)))
    return run


@cpu_kernel("color_convert", contiguous=True)
def color_convert(call: Call, *, threads: int | None) -> Run:
    chosen = _convert(call.src_format == "rgb", len(call.tensors) - 2)
    launch = chosen.split(call.y.rows // 2, threads, work=0.35 * call.y.size)
    return lambda *tensors: launch(tensors)
