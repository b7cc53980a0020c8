"""threshold, absolute_difference, table_lookup and color_convert."""

from functools import partial

import numpy as np
import pyopencl as cl

from implementations.cl import elementwise
from implementations.cl.device import is_cpu
from implementations.cl.launch import c_type, cl_kernel, global_size, group_settings
from implementations.cl.program import Program
from implementations.thresholds import as_range
from validation.call import Call
from validation.implementation import Run


def _options(call: Call) -> list[str]:
    dtype = call.first_input.dtype
    return [*elementwise.options(call, cpu_lanes=64 // dtype.itemsize), f"-DPIXEL={c_type(dtype)}"]


@cl_kernel("threshold", options=_options, settings=elementwise.settings, in_place=True)
def threshold(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    return elementwise.plan(program.threshold, queue, call, group, *map(np.uint8, as_range(call)))


@cl_kernel("absolute_difference", options=_options, settings=elementwise.settings, in_place=True)
def absolute_difference(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    return elementwise.plan(program.absolute_difference, queue, call, group)


@cl_kernel("table_lookup", options=_options, settings=elementwise.settings, in_place=True)
def table_lookup(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    arguments = np.int32(call.offset), np.uint32(min(call.table.size, 2**32) - 1)
    return elementwise.plan(program.table_lookup, queue, call, group, *arguments)


def _colour_options(call: Call) -> list[str]:
    flags = {"-DFROM_RGB": call.src_format == "rgb", "-DNV12": "nv12" in (call.src_format, call.dst_format)}
    return [*elementwise.options(call), *(flag for flag, applies in flags.items() if applies)]


@cl_kernel("color_convert", options=_colour_options, settings=group_settings(128, 256), contiguous=True)
def color_convert(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    extent = call.y.rows // 2, call.y.cols
    span = elementwise.CPU_SPAN if is_cpu(queue.device) else elementwise.GPU_ACCESS_BYTES
    local_size = min(group, 32), max(1, group // 32)
    launch = partial(program.color_convert, queue, global_size(extent, (1, span), local_size), local_size)
    return lambda *tensors: launch(*tensors, *map(np.int64, extent))
