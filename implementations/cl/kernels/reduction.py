"""reduction, and pooling, which combines its windows in the same ways."""

import math

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl.indices import length_argument
from implementations.cl.lanes import GROUP, form_of, plan_fold
from implementations.cl.launch import cl_kernel, global_size, quantization_argument, type_option
from implementations.cl.program import Program
from implementations.lanes import plane_axes, pooling_sides, pools_whole_planes
from validation.call import Call
from validation.implementation import Run
from validation.tensor import fold_shape

_FUNCTIONS = {
    "sum": ("SUM", 0),
    "mean": ("SUM", 1),
    "avg": ("SUM", 1),
    "sum_square": ("SQUARES", 0),
    "l2": ("SQUARES", 1),
    "prod": ("PRODUCT", 0),
    "max": ("EXTREME", 1),
    "min": ("EXTREME", -1),
    "argmax": ("PLACE", 1),
    "argmin": ("PLACE", -1),
}
"""Each one's macro and parameter in reduction.cl."""


def _options(call: Call) -> list[str]:
    integers = ["-DINTEGERS"] if call.data_type == "int32" else []
    return [type_option("TYPE", call.src), f"-D{_FUNCTIONS[call.function][0]}", *integers]


@cl_kernel("reduction", options=_options, contiguous=True)
def reduction(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    return plan_fold(
        program, queue, call, fold_shape(call.src.shape, call.axis), _FUNCTIONS[call.function][1:]
    )


@cl_kernel("pooling", options=_options, contiguous=True)
def pooling(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    if pools_whole_planes(call):
        return plan_fold(program, queue, call, fold_shape(call.src.shape, *plane_axes(call)), [1])
    rows, cols = pooling_sides(call)
    images, channels = call.src.shape[0], call.src.shape[call.layout.index("C")]
    planar = call.layout == "NCHW" or channels == 1
    if planar:
        images, channels = 1, images * channels
    vectors = math.ceil(channels / form_of(queue.device).vector)
    items = global_size([images * rows.windows * cols.windows * vectors], [1], [GROUP])
    kernel = program.pool_planes if planar else program.pool_pixels
    arguments = (
        *(np.array(side, np.int32) for side in (rows, cols)),
        *map(np.int64, (images, channels)),
        np.array([length_argument(each) for each in (vectors, cols.windows, rows.windows)]),
        *map(quantization_argument, (call.src, call.dst)),
    )

    def run(src: Array, dst: Array) -> None:
        kernel(queue, items, (GROUP,), src, dst, *arguments)

    return run
