"""Copies the inputs under a band of outputs, with their channels last and their padding around them."""

from typing import Any, NamedTuple

from implementations.cpu.jit import call_kernel
from implementations.cpu.simd import (
    LANES,
    Pointer,
    Rows,
    Value,
    address_of,
    clamp,
    loop,
    maximum,
    minimum,
    select,
    splat,
    store,
)


class Stride(NamedTuple):
    """`rows * pitch + bytes`."""

    rows: int
    bytes: int


class View(NamedTuple):
    """The kernel that packs or fills a tensor, with its settings, and how to walk through the tensor."""

    code: int
    zero: int
    flip: int
    channels_last: bool
    start: Stride
    item: Stride
    channel: Stride
    y: Stride
    x: Stride


class Source(NamedTuple):
    """An image of the input, and its place in the staged copy."""

    height: int
    width: int
    channels: int
    """Those of one group."""
    all_channels: int
    top: int
    left: int
    stride: int
    span: int
    """The input rows under one output row."""
    staged_width: int
    pixel_words: int


def strides_of(view: View, tensor: Rows) -> list[Any]:
    """The first address, and the bytes from one item, channel, row and column to the next."""
    strides = view.start, view.item, view.channel, view.y, view.x
    start, *others = (each.rows * tensor.pitch + each.bytes for each in strides)
    return [tensor.address + start, *others]


def pack(view: Any, at: Value, strides: Any, counts: Any, dst: Pointer, dst_stride: Any) -> None:
    """`strides` and `counts` are of pixels or outputs, and then of what is summed."""
    stride, lines, length = (select(view.channels_last, *each) for each in (strides, counts, counts[::-1]))
    call_kernel(view.code, at, stride, lines, length, view.zero, view.flip, address_of(dst), dst_stride)


def fill(at: Pointer, count: Any, value: Any) -> None:
    for x in loop(0, count, LANES):
        store(at + x, splat(value, LANES, at.dtype), count - x)


def stage(
    staged: Pointer, src: Rows, view: View, image: Source, padding: Any, terms: int, band: tuple[Value, ...]
) -> None:
    item, group, first_row, rows = band
    start, by_item, by_channel, by_y, by_x = strides_of(view, src)
    top, height = image.top - first_row * image.stride, (rows - 1) * image.stride + image.span
    width, words, channel = image.staged_width, image.pixel_words, group * image.channels
    y0, y1 = clamp(top, 0, height), clamp(top + image.height, 0, height)
    x0, x1 = clamp(image.left, 0, width), clamp(image.left + image.width, 0, width)
    fill(staged, y0 * width * words, padding)
    fill(staged + y1 * width * words, (height - y1) * width * words, padding)

    start += item * by_item + channel * by_channel + (x0 - image.left) * by_x
    channels = minimum(image.channels, image.all_channels - channel)
    joined = select((x1 - x0 == width) & (by_y == width * by_x), maximum(y1 - y0, 1), 1)
    # Pixels with no gap between them, here or there, are packed as one long pixel.
    dense = view.channels_last & (by_x == channels * by_channel) & (channels == words * terms)
    for y in loop(y0, y1, joined):
        line, pixels = staged + y * width * words, joined * (x1 - x0)
        counts = select(dense, 1, pixels), select(dense, pixels * channels, channels)
        fill(line, x0 * words, padding)
        pack(view, start + (y - top) * by_y, (by_x, by_channel), counts, line + x0 * words, words)
        fill(line + x1 * words, (width - x1) * words, padding)
