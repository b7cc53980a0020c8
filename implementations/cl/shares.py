"""Launches of kernels that are built on shares.h."""

from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl.device import is_cpu
from implementations.cl.elementwise import GPU_ACCESS_BYTES
from implementations.cl.launch import c_type, group_settings
from implementations.cl.program import Kernel
from validation.call import Call
from validation.errors import require

CPU_VECTOR_BYTES = 64
MAX_PIXELS = 2**31
GPU_GROUPS = 512
MOST_VECTORS = 2048
"""For one work-item. On a CPU it takes so many, which fit the cache."""

settings = group_settings(256, 128)


def options(call: Call) -> list[str]:
    dtype = call.src.dtype
    cpu_lanes, gpu_lanes = (size // dtype.itemsize for size in (CPU_VECTOR_BYTES, GPU_ACCESS_BYTES))
    floats = ["-DFLOAT_PIXELS"] if dtype.kind == "f" else []
    return [f"-DPIXEL={c_type(dtype)}", f"-DCPU_LANES={cpu_lanes}", f"-DGPU_LANES={gpu_lanes}", *floats]


class Shares:
    """The call's image shared among `groups` work-groups. No padding or offset changes a share."""

    def __init__(self, queue: cl.CommandQueue, call: Call, group: int) -> None:
        src, on_cpu = call.src, is_cpu(queue.device)
        require(src.size <= MAX_PIXELS, f"the OpenCL backend reduces images of up to {MAX_PIXELS:,} pixels")
        lanes = (CPU_VECTOR_BYTES if on_cpu else GPU_ACCESS_BYTES) // src.dtype.itemsize
        vectors = src.rows * -(-src.cols // lanes)
        each = MOST_VECTORS if on_cpu else min(max(2, -(-vectors // (GPU_GROUPS * group))), MOST_VECTORS)
        self.groups = -(-vectors // (each * group))
        self.items = self.groups * group
        self._queue, self._group = queue, group
        self._image = tuple(map(np.uint32, (src.rows, src.cols, each)))

    def launch(self, kernel: Kernel, src: Array, *arguments: Any) -> None:
        """`kernel(SHARED_IMAGE(src), arguments...)`."""
        kernel(self._queue, (self.items,), (self._group,), src, *self._image, *arguments)

    def finish(self, kernel: Kernel, *arguments: Any) -> None:
        """`kernel(arguments...)` in a single work-group."""
        kernel(self._queue, (self._group,), (self._group,), *arguments)
