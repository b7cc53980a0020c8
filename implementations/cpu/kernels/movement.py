"""permute, transpose and pad. They move bits, so a kernel serves every type of one size."""

import math
from typing import Any

import numpy as np

from implementations.cpu.broadcast import broadcast, plan_axes, walk
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.jit import Function, kernel
from implementations.cpu.simd import (
    S64,
    U8,
    VECTOR_BYTES,
    Pointer,
    Rows,
    Value,
    Variable,
    concatenate,
    copy,
    either,
    inline,
    lanes_of,
    load,
    loop,
    maximum,
    minimum,
    pointer,
    row,
    select,
    shuffle,
    splat,
    store,
    when,
)
from implementations.strided import (
    PAD_MODES,
    Axis,
    PaddedAxis,
    Strides,
    by_strides,
    pad_value,
    padded_axes,
    permuted_axes,
    table_of,
    tiles_of,
)
from validation.call import Call
from validation.implementation import Run

_PIECE_BYTES = 16
"""Shuffles are cheapest within so many bytes of a register."""
_TILE_BYTES = 256, 64
"""A tile's extent along the rows of `dst` and along those of `src`."""


@kernel
def _copy() -> Function:
    return broadcast(lambda x: x, [U8], U8, [], VECTOR_BYTES)


def _transposed(pieces: list[Value]) -> list[Value]:
    """From a short piece of as many rows as a register has lanes, a register for each column."""
    side, lanes = pieces[0].lanes, len(pieces)
    vectors = [concatenate(*pieces[first::side]) for first in range(side)]
    low = [start + i // 2 + lanes * (i % 2) for start in range(0, lanes, side) for i in range(side)]
    high = [index + side // 2 for index in low]
    for _ in range(side.bit_length() - 1):
        pairs = zip(vectors[: side // 2], vectors[side // 2 :], strict=True)
        vectors = [shuffle(a, indices, b) for a, b in pairs for indices in (low, high)]
    return vectors


@kernel
def _transpose(bits: str) -> Function:
    size = np.dtype(bits).itemsize
    lanes, side = lanes_of(bits), _PIECE_BYTES // size

    def move_block(src: Any, dst: Any, rows: Value, cols: Value, pitches: Any, src_end: Value) -> None:
        def source(y: Any) -> Pointer:
            return pointer(src + y * pitches[0], bits)

        def target(x: Any) -> Pointer:
            return pointer(dst + x * pitches[1], bits)

        whole = (rows >= lanes) & (cols >= side)
        rows, cols = minimum(rows, lanes), minimum(cols, side)
        with when(whole):
            for x, column in enumerate(_transposed([load(source(y), side) for y in range(lanes)])):
                store(target(x), column)
        with when(~whole):
            # At an edge the last row repeats, and a piece may leave its row, though not the tensor.
            for readable in either(src + (rows - 1) * pitches[0] + _PIECE_BYTES <= src_end):
                if readable:
                    pieces = [load(source(minimum(rows - 1, y)), side) for y in range(lanes)]
                    for x, column in enumerate(_transposed(pieces)):
                        with when(x < cols):
                            store(target(x), column, rows)
                else:
                    for x in loop(0, cols):
                        for y in loop(0, rows):
                            target(x)[y] = source(y)[x]

    @inline
    def move_tiles(first: Value, last: Value, axes: Rows, plane: Any, src: Rows, dst: Rows) -> None:
        height, width, *pitches = plane
        src_end = src.address + (src.height - 1) * src.pitch + src.width * size
        for _, (source, target, top, left) in walk(axes, first, last, [src.address, dst.address, 0, 0]):
            rows, cols = height - top, width - left
            for y in loop(0, minimum(rows, _TILE_BYTES[0] // size), lanes):
                for x in loop(0, minimum(cols, _TILE_BYTES[1] // size), side):
                    corners = source + y * pitches[0] + x * size, target + x * pitches[1] + y * size
                    move_block(*corners, rows - y, cols - x, pitches, src_end)

    def run(
        first: int, last: int, axes: Rows, plane: tuple[int, int, int, int], src: Rows, dst: Rows
    ) -> None:
        move_tiles(first, last, axes, plane, src, dst)

    return run


@cpu_kernel("permute")
@cpu_kernel("transpose")
def permute(call: Call, *, threads: int | None) -> Run:
    size = call.src.dtype.itemsize

    def plan(src: Strides, dst: Strides) -> Run:
        written, read, others = permuted_axes(call, src, dst)
        if read is None:
            return plan_axes(_copy(), [Axis(written.length * size, (1, 1)), *others], threads, (), cost=0.05)
        axes = tiles_of(written, read, others, *(each // size for each in _TILE_BYTES))
        table, plane = table_of(axes), (written.length, read.length, written.strides[0], read.strides[1])
        tiles = math.prod(axis.length for axis in axes)
        launch = _transpose(f"uint{8 * size}").split(tiles, threads, work=0.1 * call.src.nbytes)
        return lambda *tensors: launch(table, plane, *tensors)

    return by_strides(plan)


def _padded_axis(axes: Rows, axis: Any) -> Any:
    return PaddedAxis(*(row(axes, axis, S64)[column] for column in range(len(PaddedAxis._fields))))


def _origin(axis: Any, index: Value, mode: Value) -> tuple[Value, Value]:
    """The index in `src` that a mirror shows here, and whether `constant` fills the place instead."""
    inner = index - axis.before
    early, late = inner < 0, inner >= axis.src_length
    mirrored = select(early, -inner - mode, select(late, 2 * axis.src_length - 2 + mode - inner, inner))
    return mirrored, (early | late) & (mode == PAD_MODES.index("constant"))


@kernel
def _pad(bits: str) -> Function:
    lanes = lanes_of(bits)

    def pad_row(src: Pointer, dst: Pointer, blank: Value, along: Any, mode: Value, value: Value) -> None:
        with when(~blank):
            copy(dst + along.before, src, along.src_length)
        after = along.before + along.src_length
        for start, end in ((0, select(blank, after, along.before)), (after, along.length)):
            for constant in either(mode == PAD_MODES.index("constant")):
                for x in loop(start, end, lanes if constant else 1):
                    if constant:
                        store(dst + x, splat(value, lanes, bits), end - x)
                    else:
                        dst[x] = src[_origin(along, x, mode)[0]]

    @inline
    def pad_rows(
        first: Value, last: Value, axes: Rows, mode: Value, value: Value, src: Rows, dst: Rows
    ) -> None:
        along, down = _padded_axis(axes, 0), _padded_axis(axes, 1)
        for plane in loop(first // down.length, (last + down.length - 1) // down.length):
            rest, source, target, blank = map(Variable, (plane, src.address, dst.address, False))
            for number in loop(2, axes.height):
                axis = _padded_axis(axes, number)
                index, rest.value = rest.value % axis.length, rest.value // axis.length
                origin, outside = _origin(axis, index, mode)
                source.value += origin * axis.src_stride
                target.value += index * axis.dst_stride
                blank.value |= outside
            top = plane * down.length
            for y in loop(maximum(first - top, 0), minimum(last - top, down.length)):
                origin, outside = _origin(down, y, mode)
                rows = source.value + origin * down.src_stride, target.value + y * down.dst_stride
                pad_row(
                    pointer(rows[0], bits), pointer(rows[1], bits), blank.value | outside, along, mode, value
                )

    def run(first: int, last: int, axes: Rows, mode: int, value: int, src: Rows, dst: Rows) -> None:
        pad_rows(first, last, axes, mode, value, src, dst)

    return run


@cpu_kernel("pad")
def pad(call: Call, *, threads: int | None) -> Run:
    value, mode = pad_value(call), PAD_MODES.index(call.mode)

    def plan(src: Strides, dst: Strides) -> Run:
        axes = padded_axes(call, src, dst)
        arguments, rows = (np.array(axes, np.int64), mode, int(value)), call.dst.size // axes[0].length
        launch = _pad(value.dtype.name).split(rows, threads, work=0.05 * call.dst.nbytes + 4 * rows)
        return lambda *tensors: launch(*arguments, *tensors)

    return by_strides(plan)
