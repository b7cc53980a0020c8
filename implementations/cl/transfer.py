"""Moving arrays to, from and within a device."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import ArrayLike, NDArray
from pyopencl.array import Array

from implementations.cl.device import refuse_after_fork
from implementations.cl.scheduler import Scheduler, get_scheduler
from validation.errors import require
from validation.window import round_up

COPY_GROUP = 64


def byte_span(array: Array) -> tuple[int, int]:
    """The first byte of a non-empty array in its buffer, and the one after its last."""
    reaches = [(length - 1) * stride for length, stride in zip(array.shape, array.strides, strict=True)]
    first = array.offset + sum(min(reach, 0) for reach in reaches)
    return first, first + sum(map(abs, reaches)) + array.dtype.itemsize


def upload(array: ArrayLike, scheduler: Scheduler) -> Array:
    host = np.asarray(array)
    require(host.dtype.kind in "biuf", f"an array of {host.dtype} cannot go to a device")
    result = scheduler.empty(host.shape, host.dtype.newbyteorder("="))
    if host.size:
        cl.enqueue_copy(scheduler.queue, result.base_data, np.ascontiguousarray(host, result.dtype))
    return result


def to_device(array: ArrayLike, device: str | None = None) -> Array:
    """A packed copy on the device. Operators take it as it is, and leave their results there."""
    return upload(array, get_scheduler(device))


def to_host(array: Array, out: NDArray[Any] | None = None) -> NDArray[Any]:
    """A NumPy copy of a device array of any strides and offset, in `out` if that is given."""
    refuse_after_fork()
    require(isinstance(array, Array), f"to_host takes a pyopencl Array, not {type(array).__name__}")
    out = np.empty(array.shape, array.dtype) if out is None else out
    require(out.shape == array.shape, f"out has shape {out.shape}, but the array {array.shape}")
    if not array.size:
        return out
    queue = array.queue or cl.CommandQueue(array.context)
    first, end = byte_span(array)
    direct = array.flags.c_contiguous and out.flags.c_contiguous and out.dtype == array.dtype
    target = out if direct else np.empty(end - first, np.uint8)
    cl.enqueue_copy(queue, target, array.base_data, src_offset=first, wait_for=array.events)
    if not direct:
        out[...] = np.ndarray(array.shape, array.dtype, target, array.offset - first, array.strides)
    return out


@cache
def _copy_source() -> str:
    return Path(__file__).with_suffix(".cl").read_text(encoding="utf-8")


def copy_on_device(source: Array, target: Array, scheduler: Scheduler) -> Array:
    """Copy between non-empty arrays of one shape and type that do not overlap, whatever their strides."""
    queue = scheduler.queue
    if source.flags.c_contiguous and target.flags.c_contiguous:
        offsets = {"src_offset": source.offset, "dst_offset": target.offset}
        cl.enqueue_copy(queue, target.base_data, source.base_data, byte_count=source.nbytes, **offsets)
        return target
    axes = upload(np.array([source.shape, source.strides, target.strides], np.int64).T[::-1], scheduler)
    scheduler.library.build(_copy_source()).copy_strided(
        queue,
        (round_up(source.size, COPY_GROUP),),
        (COPY_GROUP,),
        *(source.base_data, np.int64(source.offset), target.base_data, np.int64(target.offset)),
        *(axes.base_data, np.int32(source.ndim), np.int32(source.dtype.itemsize), np.int64(source.size)),
    )
    return target
