"""pad. It moves bits, so a kernel serves every type of one size."""

from typing import Any

import numpy as np

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementwise import map_row
from implementations.cpu.host import AVX512
from implementations.cpu.jit import Function, kernel
from implementations.cpu.simd import (
    S64,
    Pointer,
    Rows,
    Value,
    Variable,
    copy,
    either,
    inline,
    lanes_of,
    loop,
    maximum,
    minimum,
    pointer,
    row,
    select,
    splat,
    store,
    when,
)
from implementations.strided import (
    PAD_MODES,
    PaddedAxis,
    Strides,
    by_strides,
    pad_value,
    padded_axes,
)
from validation.call import Call
from validation.implementation import Run

_SHORT_ROW = 512
"""In bytes. Without masked moves, memcpy ends such a row sooner."""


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
    size, lanes = np.dtype(bits).itemsize, lanes_of(bits)

    def pad_row(src: Pointer, dst: Pointer, blank: Value, along: Any, mode: Value, value: Value) -> None:
        with when(~blank):
            for short in either((along.src_length * size < _SHORT_ROW) & (not AVX512)):
                if short:
                    copy(dst + along.before, src, along.src_length)
                else:
                    rows = [src, dst + along.before]
                    map_row(lambda x: x, rows, [size, size], 1, (0, along.src_length), lanes)
        after = along.before + along.src_length
        for start, end in ((0, select(blank, after, along.before)), (after, along.length)):
            for constant in either(mode == PAD_MODES.index("constant")):
                whole = (end - start) & -lanes if constant else 0
                for x in loop(start, start + whole, lanes) if constant else ():
                    store(dst + x, splat(value, lanes, bits))
                for x in loop(start + whole, end):
                    dst[x] = value if constant else src[_origin(along, x, mode)[0]]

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
