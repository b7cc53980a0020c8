"""The loops around the tiles. A task is one panel of output channels over a band of output rows.

The inputs under the band are staged with their channels last and their padding around them, so that
every layout, stride and dilation is just a table of offsets. Weights are packed as they are needed.
"""

from typing import Any, NamedTuple

from implementations.cpu.activations import Activation, activate_row
from implementations.cpu.jit import Function, call_kernel, kernel
from implementations.cpu.products.finishing import Finish
from implementations.cpu.products.tiles import DEPTH, PANEL, PIXELS, Tiles, multiply
from implementations.cpu.simd import (
    F32,
    LANES,
    S64,
    Pointer,
    Rows,
    Value,
    Variable,
    address_of,
    allocate,
    clamp,
    inline,
    load,
    loop,
    maximum,
    minimum,
    pointer,
    release,
    select,
    splat,
    stack,
    store,
    when,
)


class Stride(NamedTuple):
    """`rows * pitch + bytes`."""

    rows: int
    bytes: int


class View(NamedTuple):
    """How to walk through a tensor, and the kernel that packs or fills it."""

    code: int
    zero_point: int
    channels_last: bool
    start: Stride
    item: Stride
    channel: Stride
    y: Stride
    x: Stride


class Sizes(NamedTuple):
    groups: int
    bands: int
    panels: int
    channels: int
    all_channels: int
    outputs: int
    all_outputs: int
    depth: int
    """The weights of one output."""
    height: int
    width: int
    dst_height: int
    dst_width: int
    top: int
    left: int
    stride: int
    span: int
    """The input rows under one output row."""
    band_rows: int
    staged_width: int
    pixel_words: int
    padded: bool


def _strides(view: View, tensor: Rows) -> list[Any]:
    start, *others = (each.rows * tensor.pitch + each.bytes for each in view[3:])  # type: ignore[union-attr]
    return [tensor.address + start, *others]


def _pack(view: View, at: Value, strides: Any, counts: Any, dst: Pointer, dst_stride: Any) -> None:
    """`strides` and `counts` are of pixels or outputs, and then of what is summed."""
    stride, lines, length = (select(view.channels_last, *each) for each in (strides, counts, counts[::-1]))
    call_kernel(view.code, at, stride, lines, length, view.zero_point, address_of(dst), dst_stride)  # type: ignore[arg-type]


def _fill(at: Pointer, count: Any, value: float) -> None:
    for x in loop(0, count, LANES):
        store(at + x, splat(value, LANES, at.dtype), count - x)


def _stage(
    staged: Pointer, src: Rows, view: View, sizes: Sizes, item: Any, group: Any, first: Any, rows: Any
) -> None:
    start, by_item, by_channel, by_y, by_x = _strides(view, src)
    top, height = sizes.top - first * sizes.stride, (rows - 1) * sizes.stride + sizes.span
    y0, y1 = clamp(top, 0, height), clamp(top + sizes.height, 0, height)
    x0, x1 = clamp(sizes.left, 0, sizes.staged_width), clamp(sizes.left + sizes.width, 0, sizes.staged_width)
    words, line = sizes.pixel_words, sizes.staged_width * sizes.pixel_words
    _fill(staged, y0 * line, -0.0)
    _fill(staged + y1 * line, (height - y1) * line, -0.0)
    channel = group * sizes.channels
    start += item * by_item + channel * by_channel + (x0 - sizes.left) * by_x
    joined = select(
        (x1 - x0 == sizes.staged_width) & (by_y == sizes.staged_width * by_x), maximum(y1 - y0, 1), 1
    )
    for y in loop(y0, y1, joined):
        at, counts = (
            staged + y * line,
            (joined * (x1 - x0), minimum(sizes.channels, sizes.all_channels - channel)),
        )
        _fill(at, x0 * words, -0.0)
        _pack(view, start + (y - top) * by_y, (by_x, by_channel), counts, at + x0 * words, words)
        _fill(at + x1 * words, line - x1 * words, -0.0)


@kernel
def driver(word: str, depthwise: bool) -> Function:
    """The `word` is float32 or int32. The `y` of the weights' view steps from one output to the next."""
    per_word = 1 if word == F32 or depthwise else 2

    @inline
    def run_tasks(
        first: Value,
        last: Value,
        sizes: Sizes,
        views: Any,
        activation: Activation,
        finish: Finish,
        tensors: Any,
    ) -> None:
        pixel_offsets, tap_offsets, table, src, weights, bias, dst = tensors
        src_view, weights_view, dst_view = views
        staged_rows = (sizes.band_rows - 1) * sizes.stride + sizes.span
        staged_words = staged_rows * sizes.staged_width * sizes.pixel_words + PANEL
        sums_words = (sizes.band_rows * sizes.dst_width + PIXELS) * PANEL
        sums = allocate(word, sums_words + staged_words)
        staged, panel, start = sums + sums_words, stack(word, DEPTH * PANEL), stack(word, PANEL)
        # Spare lanes and the pixels that fill up a tile are summed too, and subnormals would be slow.
        _fill(staged, select(sizes.all_channels % PANEL == 0, 0, staged_words) if depthwise else 0, 0)
        ready = Variable(-1)
        for task in loop(first, last):
            stage = task // sizes.panels
            plane, first_row = stage // sizes.bands, stage % sizes.bands * sizes.band_rows
            item, group = plane // sizes.groups, plane % sizes.groups
            rows = minimum(sizes.band_rows, sizes.dst_height - first_row)
            with when(stage != ready.value):
                _stage(staged, src, src_view, sizes, item, group, first_row, rows)
                ready.value = stage

            output, pixels = group * sizes.outputs + task % sizes.panels * PANEL, rows * sizes.dst_width
            width = minimum(minimum((group + 1) * sizes.outputs, sizes.all_outputs) - output, PANEL)
            for x in loop(0, PANEL, LANES):
                count = select(bias.address == 0, 0, width - x)
                store(start + x, load(pointer(bias, word) + output + x, LANES, count))
            _fill(panel, select(width < PANEL, minimum(sizes.depth, DEPTH) * PANEL, 0), 0)
            at, by_item, by_term, by_output, _ = _strides(weights_view, weights)
            at += item * by_item + output * by_output
            for term in loop(0, sizes.depth, DEPTH * per_word):
                terms = minimum(sizes.depth - term, DEPTH * per_word)
                _pack(weights_view, at + term * by_term, (by_output, by_term), (width, terms), panel, PANEL)
                taps = pointer(tap_offsets, S64) + term // per_word, (terms + per_word - 1) // per_word
                origin = (
                    pointer(select(term == 0, address_of(start), address_of(sums)), word),
                    select(term == 0, 0, PANEL),
                )
                tiles = Tiles(staged, pointer(pixel_offsets, S64), pixels, *taps, panel, *origin, sums)
                multiply(tiles, width, sizes.padded, depthwise)

            if word == F32:
                activate_row(sums, pixels * PANEL, activation)
            at, by_item, by_channel, by_y, by_x = _strides(dst_view, dst)
            at += item * by_item + output * by_channel + first_row * by_y
            joined = select(by_y == sizes.dst_width * by_x, rows, 1)
            for y in loop(0, rows, joined):
                done = address_of(sums + y * sizes.dst_width * PANEL), joined * sizes.dst_width, width
                call_kernel(
                    dst_view.code, *done, at + y * by_y, by_x, by_channel, table.address + 4 * output, *finish
                )
        release(sums)

    def run(
        first: int,
        last: int,
        sizes: Sizes,
        views: tuple[View, View, View],
        activation: Activation,
        finish: Finish,
        tensors: tuple[Rows, Rows, Rows, Rows, Rows, Rows, Rows],
    ) -> None:
        run_tasks(first, last, sizes, views, activation, finish, tensors)

    return run
