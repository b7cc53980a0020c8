"""Launches of kernels that are built on strips.h."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl

from implementations.cl.device import is_cpu
from implementations.cl.launch import global_size, group_settings
from implementations.cl.neighbourhood import MAX_SIDE
from implementations.cl.program import Kernel
from validation.errors import require
from validation.tensor import TensorInfo

MAX_GROUP, MAX_STRIP_ROWS = 128, 16

settings = group_settings(MAX_GROUP, 64)

GPU_ITEMS = 2**18
"""About as many work-items as a large GPU runs at once. Strips get shorter until there are so many."""


def options(cpu_lanes: int = 16) -> list[str]:
    return [f"-DCPU_LANES={cpu_lanes}", "-DGPU_LANES=1", f"-DMAX_GROUP={MAX_GROUP}"]


def require_small_enough(image: TensorInfo) -> None:
    require(image.size <= MAX_SIDE, f"the OpenCL backend detects features in up to {MAX_SIDE:,} pixels")


def plan_strips(
    queue: cl.CommandQueue, image: TensorInfo, group: int, replicates: bool, cpu_lanes: int = 16
) -> Callable[..., Any]:
    """`launch(kernel, *arguments)`, for kernels whose arguments start with `EXTENT`."""
    require_small_enough(image)
    gpu_rows = min(max(image.size // GPU_ITEMS, 2), MAX_STRIP_ROWS)
    steps = (MAX_STRIP_ROWS, cpu_lanes) if is_cpu(queue.device) else (gpu_rows, 1)
    grid = global_size(image.shape, steps, (group, 1)), (group, 1)
    extent = tuple(map(np.int32, (*image.shape, replicates, steps[0])))

    def launch(kernel: Kernel, *arguments: Any) -> None:
        kernel(queue, *grid, *extent, *arguments)

    return launch
