"""permute, transpose and pad. They move bits, so a kernel serves every type of one size."""

import functools
import math
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl import broadcast, elementwise
from implementations.cl.device import is_cpu
from implementations.cl.elementwise import CPU_SPAN, GPU_ACCESS_BYTES
from implementations.cl.indices import axes_arguments, length_argument
from implementations.cl.launch import c_type, cl_kernel, global_size
from implementations.cl.program import Kernel, Program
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

_TILE_BYTES = 128
_TILE_GROUP = 128
_THINNEST_TILED = 12
_PAD_ROWS = 8


def _permute_options(call: Call) -> list[str]:
    size = call.src.dtype.itemsize
    lanes = [f"-D{device}_LANES={GPU_ACCESS_BYTES // size}" for device in ("CPU", "GPU")]
    return [*lanes, f"-DCPU_SPAN={CPU_SPAN}", f"-DT={c_type(f'u{size}')}", f"-DGROUP={_TILE_GROUP}"]


@cl_kernel("permute", options=_permute_options, settings=elementwise.settings)
@cl_kernel("transpose", source="permute.cl", options=_permute_options, settings=elementwise.settings)
def permute(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    size = call.src.dtype.itemsize

    def walk(kernel: Kernel, axes: list[Axis], *arguments: Any) -> Run:
        with_no_second = [Axis(length, (source, 0, target)) for length, (source, target) in axes]
        return broadcast.plan_axes(kernel, queue, with_no_second, size, group, *arguments)

    def in_tiles(written: Axis, read: Axis, others: list[Axis]) -> Run:
        side = _TILE_BYTES // size
        if is_cpu(queue.device):
            # A thin tile is as much longer.
            sides = [side * max(1, side // other.length) for other in (read, written)]
            local_size, arguments = 1, [np.array(sides, np.int64)]
        else:
            sides, local_size, arguments = [side, side], _TILE_GROUP, []
        axes = tiles_of(written, read, others, *sides)
        grid = (local_size * math.prod(axis.length for axis in axes),), (local_size,)
        tiles = axes_arguments(queue, table_of(axes).tolist())
        plane = np.array([(written.length, read.length), (written.strides[0], read.strides[1])], np.int64)
        return lambda *tensors: program.transpose(queue, *grid, *tensors, *tiles, *plane, *arguments)

    def plan(src: Strides, dst: Strides) -> Run:
        written, read, others = permuted_axes(call, src, dst)
        if read and (is_cpu(queue.device) or min(written.length, read.length) >= _THINNEST_TILED):
            return in_tiles(written, read, others)
        if read and written.length < _THINNEST_TILED and read.strides[1] == written.length * size:
            row = Axis(written.length * read.length, (0, size))
            planes = length_argument(written.length), np.int64(written.strides[0])
            return walk(program.interleave, [row, *others], *planes)
        return walk(program.gather, [written, *filter(None, [read]), *others])

    return by_strides(plan)


def _in_words(axes: list[PaddedAxis], mode: str, misalignment: int) -> list[PaddedAxis]:
    """The axes with the first counted in the widest word that every run of elements is made of."""
    along, *others = axes
    size = along.src_stride
    if mode != "constant" and along.length > along.src_length:
        return axes
    lengths = [n * size for n in along[:3]]
    common = math.gcd(misalignment, *lengths, *(stride for axis in others for stride in axis[3:]))
    word = next(each for each in (16, 4, 2, 1) if common % each == 0)
    length, before, src_length = (n // word for n in lengths)
    return [PaddedAxis(length, before, src_length, word, word), *others]


@cl_kernel("pad", options=["-DCPU_LANES=4", f"-DROWS={_PAD_ROWS}"], settings=elementwise.settings)
def pad(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    element, mode = pad_value(call), np.int32(PAD_MODES.index(call.mode))

    @functools.lru_cache(maxsize=16)
    def plan(src: Strides, dst: Strides, misalignment: int) -> tuple[Any, ...]:
        along, down, *others = axes = _in_words(padded_axes(call, src, dst), call.mode, misalignment)
        columns, strips = math.prod(axis.length for axis in others), -(-down.length // _PAD_ROWS)
        if not is_cpu(queue.device):
            columns *= along.length
            strips = -(-strips // broadcast.turns_for(columns * strips))
        items = columns * strips
        value = np.tile(element, along.src_stride // element.itemsize)
        walk = *axes_arguments(queue, axes), np.int64(items), length_argument(strips)
        return (
            getattr(program, f"pad{along.src_stride}"),
            global_size([items], [1], [group]),
            *walk,
            mode,
            value,
        )

    def run(src: Array, dst: Array) -> None:
        kernel, items, *arguments = plan(src.strides, dst.strides, (src.offset | dst.offset) % 16)
        tensors = src.base_data, np.int64(src.offset), dst.base_data, np.int64(dst.offset)
        kernel(queue, items, (group,), *tensors, *arguments)

    return run
