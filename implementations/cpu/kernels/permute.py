"""permute and transpose. They move bits, so a kernel serves every type of one size."""

import math
from typing import Any

import numpy as np

from implementations.cpu.broadcast import walk
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.jit import Function, Kernel, kernel
from implementations.cpu.memory import CACHE_LINE
from implementations.cpu.simd import (
    S64,
    U8,
    VECTOR_BYTES,
    Pointer,
    Rows,
    Value,
    concatenate,
    either,
    inline,
    lanes_of,
    load,
    loop,
    minimum,
    pointer,
    prefetch,
    shuffle,
    store,
    when,
)
from implementations.strided import (
    Axis,
    Strides,
    by_strides,
    permuted_axes,
    table_of,
    tiles_of,
)
from validation.call import Call
from validation.implementation import Run

_PIECE_BYTES = 16
"""Shuffles are cheapest within so many bytes of a register."""
_TILE_BYTES = 1024, 256
"""A tile's extent along the rows of `dst` and along those of `src`."""
_FEW_CHANNELS = 4
_RUN = 2048
"""The length of a tile that is only a few channels wide."""
_ROWS_AHEAD = 8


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


def _over_tiles(move_tiles: Function) -> Function:
    """`plane` is the height and width in `src`, then the pitches of `src` and `dst`."""

    def run(
        first: int, last: int, axes: Rows, plane: tuple[int, int, int, int], src: Rows, dst: Rows
    ) -> None:
        move_tiles(first, last, axes, plane, src, dst)

    return run


@kernel
def _copy_rows(size: int) -> Function:
    """For rows that stay whole. Their height is their length."""

    @inline
    def move_tiles(first: Value, last: Value, axes: Rows, plane: Any, src: Rows, dst: Rows) -> None:
        leap = _ROWS_AHEAD * pointer(axes, S64)[1]
        for _, (source, target, top, _) in walk(axes, first, last, [src.address, dst.address, 0, 0]):
            count = minimum(plane[0] - top, _RUN) * size
            for x in loop(0, count, CACHE_LINE):
                prefetch(pointer(source + leap + x, U8))
                line = load(pointer(source + x, U8), CACHE_LINE, count - x)
                store(pointer(target + x, U8), line, count - x)

    return _over_tiles(move_tiles)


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
                    for j in loop(0, cols):
                        for i in loop(0, rows):
                            target(j)[i] = source(i)[j]

    @inline
    def move_tiles(first: Value, last: Value, axes: Rows, plane: Any, src: Rows, dst: Rows) -> None:
        height, width, *pitches = plane
        src_end = src.address + (src.height - 1) * src.pitch + src.width * size
        for _, (source, target, top, left) in walk(axes, first, last, [src.address, dst.address, 0, 0]):
            rows, cols = height - top, width - left
            for y in loop(0, minimum(rows, _TILE_BYTES[0] // size), lanes):
                for x in loop(0, minimum(cols, _TILE_BYTES[1] // size), side):
                    corners = source + y * pitches[0] + x * size, target + x * pitches[1] + y * size
                    # The hardware follows no such strides. The blocks along a line share out its rows.
                    later = source + (y + 2 * lanes + (x & (lanes - 1))) * pitches[0] + (x & -lanes) * size
                    for line in range(side):
                        prefetch(pointer(later + line * pitches[0], U8))
                        prefetch(pointer(corners[1] + line * pitches[1] + 2 * VECTOR_BYTES, U8))
                    move_block(*corners, rows - y, cols - x, pitches, src_end)

    return _over_tiles(move_tiles)


def _picked(vectors: list[Value], indices: list[int]) -> Value:
    """Lanes of several registers, taken two registers at a time: LLVM would move them one by one."""
    lanes = len(indices)
    result = shuffle(vectors[0], (index % lanes for index in indices))
    for number, vector in enumerate(vectors[1:], 1):
        taken = (lanes + index % lanes if index // lanes == number else i for i, index in enumerate(indices))
        result = shuffle(result, taken, vector)
    return result


@kernel
def _regroup(bits: str, channels: int, to_planes: bool) -> Function:
    """Between a few planes and their interleaved form."""
    lanes = lanes_of(bits)
    order = np.arange(channels * lanes).reshape((lanes, channels) if to_planes else (channels, lanes)).T

    @inline
    def move_tiles(first: Value, last: Value, axes: Rows, plane: Any, src: Rows, dst: Rows) -> None:
        height, width, *pitches = plane
        for _, (source, target, top, left) in walk(axes, first, last, [src.address, dst.address, 0, 0]):
            count = minimum(height - top if to_planes else width - left, _RUN)
            mixed, apart = (source, target) if to_planes else (target, source)
            for x in loop(0, count, lanes):
                pixels, rest = pointer(mixed, bits) + channels * x, count - x
                planes = [(pointer(apart + k * pitches[to_planes], bits) + x, rest) for k in range(channels)]
                parts = [(pixels + k * lanes, channels * rest - k * lanes) for k in range(channels)]
                reads, writes = (parts, planes) if to_planes else (planes, parts)
                vectors = [load(at, lanes, valid) for at, valid in reads]
                for (at, valid), indices in zip(writes, order.reshape(channels, lanes).tolist(), strict=True):
                    store(at, _picked(vectors, indices), valid)

    return _over_tiles(move_tiles)


def _tiling(written: Axis, read: Axis, size: int) -> tuple[Kernel, int, int]:
    """The kernel for a plane, and the sides of its tiles."""
    bits = f"uint{8 * size}"
    if read.length <= _FEW_CHANNELS < written.length and written.strides[0] == read.length * size:
        return _regroup(bits, read.length, True), _RUN, read.length
    if written.length <= _FEW_CHANNELS < read.length and read.strides[1] == written.length * size:
        return _regroup(bits, written.length, False), written.length, _RUN
    return _transpose(bits), _TILE_BYTES[0] // size, _TILE_BYTES[1] // size


@cpu_kernel("permute")
@cpu_kernel("transpose")
def permute(call: Call, *, threads: int | None) -> Run:
    size = call.src.dtype.itemsize

    def plan(src: Strides, dst: Strides) -> Run:
        written, read, others = permuted_axes(call, src, dst)
        specialized, *sides = _tiling(written, read, size) if read else (_copy_rows(size), _RUN, 1)
        read = read or Axis(1, (size, size))
        axes = tiles_of(written, read, others, *sides)
        axes = [axis for axis in axes if axis.length > 1] or axes
        table, plane = table_of(axes), (written.length, read.length, written.strides[0], read.strides[1])
        tiles = math.prod(axis.length for axis in axes)
        launch = specialized.split(tiles, threads, work=0.1 * call.src.nbytes)
        return lambda *tensors: launch(table, plane, *tensors)

    return by_strides(plan)
