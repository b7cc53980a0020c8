"""scale, the warps, remap and gaussian_pyramid."""

import math
from typing import Any

import numpy as np
import pyopencl as cl

from implementations.cl.device import is_cpu
from implementations.cl.launch import ABSENT, c_type, cl_kernel, constants, global_size, group_settings
from implementations.cl.neighbourhood import MAX_SIDE, Neighbourhood, image_arguments
from implementations.cl.program import Program
from implementations.cl.strips import GPU_ITEMS
from implementations.resampling import resampling_of
from validation.call import Call
from validation.errors import require
from validation.implementation import Run

CPU_LANES, GPU_LANES = 16, 4
SETTINGS = group_settings(128, 256)


def _sampler_options(call: Call) -> list[str]:
    dtype = call.src.dtype
    mask = {1: "char", 2: "short", 4: "int"}[dtype.itemsize]
    lanes = f"-DCPU_LANES={CPU_LANES}", f"-DGPU_LANES={GPU_LANES}"
    return [
        *lanes,
        f"-DPIXEL={c_type(dtype)}",
        f"-DPIXEL_MASK={mask}",
        f"-DFLOAT_PIXELS={dtype.kind == 'f':d}",
    ]


def _grid(device: cl.Device, call: Call, group: int, group_width: int) -> tuple[tuple[int, ...], ...]:
    """On a CPU a work-item takes a row; on a GPU a vector, of several rows if the image is large."""
    *leading, height, width = call.dst.shape
    local_size = (across := min(group, group_width)), group // across, 1
    rows = min(max(call.dst.size // (2 * GPU_LANES * GPU_ITEMS), 1), 4)
    steps = (1, 1, width) if is_cpu(device) else (1, rows, GPU_LANES)
    return global_size((math.prod(leading), height, width), steps, local_size), local_size


def _declare_warp(operator: str, forms: int) -> None:
    def options(call: Call) -> list[str]:
        return [
            *_sampler_options(call),
            f"-DFORMS={forms}",
            f"-DBILINEAR={call.interpolation == 'bilinear':d}",
        ]

    @cl_kernel(operator, source="warp.cl", options=options, settings=SETTINGS)
    def warp(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
        # Work-items that run together cover a compact patch, which stays in few cache lines when turned.
        grid = _grid(queue.device, call, group, group_width=8)
        image = image_arguments(call.src, call.border, call.border_value)
        return lambda src, *others: program.warp(queue, *grid, src, *image, *others)


_declare_warp("warp_affine", 2)
_declare_warp("warp_perspective", 3)
_declare_warp("remap", 0)


@cl_kernel("scale", options=_sampler_options, settings=SETTINGS)
def scale(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    method, rows, cols, factor = resampling_of(call, CPU_LANES)
    image, tables = image_arguments(call.src, call.border, call.border_value), [*map(np.int32, call.size)]
    require(max(call.size) <= MAX_SIDE // 2, f"the OpenCL backend scales to sides up to {MAX_SIDE // 2:,}")
    for taps in (rows, cols):
        tables += [*(constants(queue, each).data for each in taps), *map(np.int32, taps.weights.shape)]
    kernel, grid = getattr(program, method), _grid(queue.device, call, group, group_width=32)
    return lambda src, dst: kernel(queue, *grid, src, *image, dst, *tables, np.float32(factor))


PYRAMID = Neighbourhood(reach=(3, 3), cpu_lanes=32, cpu_patch_rows=8)


@cl_kernel("gaussian_pyramid", options=PYRAMID.options(), settings=PYRAMID.settings)
def gaussian_pyramid(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    steps = [
        (PYRAMID.grid(queue.device, info.shape, group), image_arguments(info, call.border, call.border_value))
        for info in list(call.outputs.values())[: max(1, call.levels - 1)]
    ]

    def run(src: Any, *levels: Any) -> None:
        for index, (grid, image) in enumerate(steps):
            source, copy = (levels[index], ABSENT) if index else (src, levels[:1])
            program.reduce(queue, *grid, source, *image, *copy, *(levels[index + 1 : index + 2] or ABSENT))

    return run
