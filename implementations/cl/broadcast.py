"""Launches of kernels that are built on strided.h."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from implementations.cl.device import is_cpu
from implementations.cl.elementwise import CPU_SPAN, GPU_ACCESS_BYTES
from implementations.cl.indices import axes_arguments
from implementations.cl.launch import global_size
from implementations.cl.program import Kernel
from implementations.strided import Axis, Strides, broadcast_axes, by_strides, table_of
from validation.implementation import Run

_VECTORS_A_LINE = 8
_ITEMS_THAT_FILL_A_GPU = 200_000


def turns_for(items: int) -> int:
    """How many of these pieces of work one work-item takes. Finding its place costs more than a piece."""
    return min(max(items // _ITEMS_THAT_FILL_A_GPU, 1), 4)


def plan_axes(
    kernel: Kernel, queue: cl.CommandQueue, axes: Sequence[Axis], widest: int, group: int, *arguments: Any
) -> Run:
    """`run(*tensors)`, which launches `kernel(tensors..., WALK, arguments...)`.

    The axes have strides for two inputs and the output, and `widest` is the size that sets GPU_LANES.
    """
    span = CPU_SPAN if is_cpu(queue.device) else GPU_ACCESS_BYTES // widest
    (cols, steps), *others = axes
    across = -(-cols // span)
    if others and not is_cpu(queue.device):
        turns = turns_for(across * math.prod(axis.length for axis in others))
        across = max(-(-across // turns), min(across, _VECTORS_A_LINE))
    runs = Axis(across, (*(step * span for step in steps), span))
    walked = [runs, *(Axis(length, (*strides, 0)) for length, strides in others)]
    items = math.prod(axis.length for axis in walked)
    walk = (
        *axes_arguments(queue, table_of(walked).tolist()),
        np.int64(items),
        np.int64(cols),
        np.array(steps[:2], np.int64),
    )
    size = global_size([items], [1], [group])
    return lambda *tensors: kernel(queue, size, (group,), *tensors, *walk, *arguments)


def plan(
    kernel: Kernel, queue: cl.CommandQueue, tensors: Sequence[Any], widest: int, group: int, *arguments: Any
) -> Run:
    """As `plan_axes`, given the shapes and types of two inputs that broadcast and of the output."""

    def planned(*strides: Strides) -> Run:
        return plan_axes(kernel, queue, broadcast_axes(tensors, strides), widest, group, *arguments)

    return by_strides(planned)
