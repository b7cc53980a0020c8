"""Loops over tensors of any rank, reduced to as few axes as their strides allow. Both backends run them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array, Shape

Strides = tuple[int, ...]


class Axis(NamedTuple):
    length: int
    strides: Strides
    """One for each tensor, in bytes."""


def by_strides(plan: Callable[..., Run]) -> Run:
    """`run(*tensors)` for a plan that takes each tensor's strides, which only the run knows."""
    planned = functools.lru_cache(maxsize=16)(plan)
    return lambda *tensors: planned(*[each.strides for each in tensors])(*tensors)


def table_of(axes: Sequence[Axis]) -> Array:
    """A row for each axis: its length, then its strides."""
    return np.array([(length, *strides) for length, strides in axes], np.int64)


def _continues(inner: Axis, strides: Strides) -> bool:
    return all(outer == inner.length * step for outer, step in zip(strides, inner.strides, strict=True))


def _merged(shape: Shape, strides: Sequence[Strides]) -> list[Axis]:
    """The axes that are longer than 1, fastest first, joined wherever every tensor runs on."""
    axes: list[Axis] = []
    for length, *steps in reversed([*zip(shape, *strides, strict=True)]):
        if axes and _continues(axes[-1], tuple(steps)):
            axes[-1] = Axis(axes[-1].length * length, axes[-1].strides)
        elif length > 1:
            axes.append(Axis(length, tuple(steps)))
    return axes


def _stretched(shape: Shape, strides: Strides, rank: int) -> Strides:
    return (0,) * (rank - len(shape)) + tuple(step * (n > 1) for n, step in zip(shape, strides, strict=True))


def broadcast_axes(tensors: Sequence[Any], strides: Sequence[Strides]) -> list[Axis]:
    """The axes of the last tensor, fastest first. Along the first, a tensor is contiguous or repeats."""
    shape, sizes = tensors[-1].shape, tuple(each.dtype.itemsize for each in tensors)
    pairs = zip(tensors, strides, strict=True)
    axes = _merged(shape, [_stretched(tensor.shape, steps, len(shape)) for tensor, steps in pairs])
    if axes and all(step in (0, size) for step, size in zip(axes[0].strides, sizes, strict=True)):
        return axes
    return [Axis(1, sizes), *axes]


def axis_order(call: Call) -> list[int]:
    """The `axes` of a permute, or those that a transpose stands for."""
    rank = call.src.ndim
    return call.params.get("axes", [*range(rank - 2), rank - 1, rank - 2])


def permuted_axes(call: Call, src: Strides, dst: Strides) -> tuple[Axis, Axis | None, list[Axis]]:
    """The axis along which `dst` is contiguous, that of `src` if it is another, and the rest."""
    size = call.src.dtype.itemsize
    axes = _merged(call.dst.shape, [tuple(src[axis] for axis in axis_order(call)), dst])
    written = axes.pop(0) if axes and axes[0].strides[1] == size else Axis(1, (size, size))
    if written.strides[0] == size:
        return written, None, axes
    contiguous = [position for position, axis in enumerate(axes) if axis.strides[0] == size]
    return written, axes.pop(*contiguous) if contiguous else Axis(1, (size, size)), axes


def tiles_of(written: Axis, read: Axis, others: Sequence[Axis], rows: int, cols: int) -> list[Axis]:
    """Axes over tiles of `rows` along `written` by `cols` along `read`, and then the others.

    Two further strides count the elements that come before a tile along each.
    """
    return [
        Axis(-(-axis.length // side), (*(step * side for step in axis.strides), *counts))
        for axis, side, counts in ((written, rows, (rows, 0)), (read, cols, (0, cols)))
    ] + [Axis(length, (*strides, 0, 0)) for length, strides in others]


class PaddedAxis(NamedTuple):
    length: int
    before: int
    src_length: int
    src_stride: int
    dst_stride: int


def padded_axes(call: Call, src: Strides, dst: Strides) -> list[PaddedAxis]:
    """At least two axes, fastest first; both tensors are contiguous along the first."""
    size = call.src.dtype.itemsize
    axes = [PaddedAxis(1, 0, 1, size, size)]
    befores = [before for before, _ in call.pad_width]
    for fields in reversed([*zip(call.dst.shape, befores, call.src.shape, src, dst, strict=True)]):
        inner, axis = axes[-1], PaddedAxis(*fields)
        n = inner.length
        runs_on = _continues(Axis(n, inner[3:]), axis[3:]) and inner.src_length == n
        # A mirror would reverse the inner axis too.
        if runs_on and (call.mode == "constant" or n == 1 or axis.length == axis.src_length):
            axes[-1] = PaddedAxis(axis.length * n, axis.before * n, axis.src_length * n, *inner[3:])
        elif axis.length > 1:
            axes.append(axis)
    return axes + [PaddedAxis(1, 0, 1, 0, 0)] * (len(axes) == 1)


PAD_MODES = ["reflect", "symmetric", "constant"]
"""A mirror's index here is the number of times that it repeats the edge."""


def pad_value(call: Call) -> Array:
    """The bits of the element that `constant` adds."""
    dtype = call.src.dtype
    with np.errstate(over="ignore"):
        element = np.array(np.float32(call.value) if dtype.kind == "f" else int(call.value)).astype(dtype)
    return element.view(f"u{dtype.itemsize}")
