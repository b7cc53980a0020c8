"""Launches of kernels that are built on neighbourhood.h."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike
from pyopencl.array import Array

from implementations.cl.device import is_cpu
from implementations.cl.launch import c_type, global_size, group_settings
from implementations.cl.program import Kernel
from validation.call import Call
from validation.errors import require
from validation.implementation import Run
from validation.tensor import TensorInfo

GPU_GROUP_WIDTH, GPU_GROUP_HEIGHT = 32, 4
CPU_TILE_BYTES, CPU_TILE_ROWS = 512, 32
MAX_SIDE = 2**31 - 2**16


def image_arguments(info: TensorInfo, border: str, border_value: float) -> tuple[Any, ...]:
    """What follows the tensor in `IMAGE` of neighbourhood.h."""
    rows, cols = info.shape[-2:]
    require(max(rows, cols) <= MAX_SIDE, f"the OpenCL backend takes images with sides up to {MAX_SIDE:,}")
    return np.int32(rows), np.int32(cols), np.int32(border == "constant"), info.dtype.type(border_value)


@dataclass(frozen=True)
class Neighbourhood:
    """How a kernel tiles its image. `reach` is how far it reads from a pixel, as (y, x).

    A patch's rows are unrolled: more of them share more work between rows, and take longer to compile.
    On a CPU they must divide `CPU_TILE_ROWS`. On a GPU a vector must hold at least 4 bytes.
    """

    reach: tuple[int, int]
    pixel: DTypeLike = np.uint8
    cpu_lanes: int = 16
    cpu_patch_rows: int = 1
    gpu_lanes: int = 8
    gpu_patch_rows: int = 4

    settings = staticmethod(group_settings(GPU_GROUP_WIDTH * GPU_GROUP_HEIGHT, 64))

    @property
    def _cpu_tile_cols(self) -> int:
        return CPU_TILE_BYTES // np.dtype(self.pixel).itemsize

    def options(self) -> list[str]:
        macros = {
            "PIXEL": c_type(self.pixel),
            "REACH_Y": self.reach[0],
            "REACH_X": self.reach[1],
            "CPU_TILE_ROWS": CPU_TILE_ROWS,
            "CPU_LANES": self.cpu_lanes,
            "CPU_PATCH_ROWS": self.cpu_patch_rows,
            "CPU_TILE_COLS": self._cpu_tile_cols,
            "GPU_LANES": self.gpu_lanes,
            "GPU_PATCH_ROWS": self.gpu_patch_rows,
            "GPU_GROUP_WIDTH": GPU_GROUP_WIDTH,
            "GPU_GROUP_HEIGHT": GPU_GROUP_HEIGHT,
        }
        return [f"-D{name}={value}" for name, value in macros.items()]

    def grid(self, device: cl.Device, shape: tuple[int, ...], group: int) -> tuple[tuple[int, ...], ...]:
        """The global and local size that give each work-item a tile on a CPU, and a patch on a GPU."""
        if is_cpu(device):
            local_size, steps = (1, 1, 1), (1, CPU_TILE_ROWS, self._cpu_tile_cols)
        else:
            local_size = GPU_GROUP_WIDTH, group // GPU_GROUP_WIDTH, 1
            steps = 1, self.gpu_patch_rows, self.gpu_lanes
        return global_size((math.prod(shape[:-2]), *shape[-2:]), steps, local_size), local_size

    def plan(self, kernel: Kernel, queue: cl.CommandQueue, call: Call, group: int, *arguments: Any) -> Run:
        """`run(src, *others)`, which launches `kernel(IMAGE(src), others..., arguments...)`.

        The image has the shape and type of the call's first input, and the call's border.
        """
        info = call.first_input
        image = image_arguments(
            info, call.params.get("border", "undefined"), call.params.get("border_value", 0)
        )
        grid = self.grid(queue.device, info.shape, group)

        def run(src: Array, *others: Any) -> None:
            kernel(queue, *grid, src, *image, *others, *arguments)

        return run
