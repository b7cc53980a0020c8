"""Launches of kernels that are built on elementwise.h."""

from functools import cache
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl.device import is_cpu
from implementations.cl.launch import global_size, group_settings
from implementations.cl.program import Kernel
from validation.call import Call
from validation.implementation import Run

GPU_ACCESS_BYTES = 16
CPU_SPAN = 4096

settings = group_settings(128, 256, 512)


def _gpu_lanes(call: Call) -> int:
    return GPU_ACCESS_BYTES // max(info.dtype.itemsize for info in call.tensors)


def options(call: Call, cpu_lanes: int = 16) -> list[str]:
    """On a GPU, a vector of the call's widest type fills one access."""
    return [f"-DGPU_LANES={_gpu_lanes(call)}", f"-DCPU_LANES={cpu_lanes}", f"-DCPU_SPAN={CPU_SPAN}"]


def plan(kernel: Kernel, queue: cl.CommandQueue, call: Call, group: int, *arguments: Any) -> Run:
    """`run(*tensors)`, which launches `kernel(tensors..., EXTENT, arguments...)`."""
    span = CPU_SPAN if is_cpu(queue.device) else _gpu_lanes(call)

    @cache
    def launch(rows: int, cols: int) -> tuple[Any, ...]:
        # A group is no wider than a row needs, and takes more rows instead.
        width = min(group, 1 << ((cols - 1) // span).bit_length())
        local_size = width, group // width
        return global_size((rows, cols), (1, span), local_size), local_size, np.int64(rows), np.int64(cols)

    def run(*tensors: Array) -> None:
        last = tensors[-1]
        # Tensors without padding are one long row.
        cols = last.size if all(each.flags.c_contiguous for each in tensors) else last.shape[-1]
        items, local_size, *extent = launch(last.size // cols, cols)
        kernel(queue, items, local_size, *tensors, *extent, *arguments)

    return run
