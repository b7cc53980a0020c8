"""softmax and the normalizations."""

import functools
import math

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl.device import is_cpu
from implementations.cl.indices import length_argument
from implementations.cl.kernels.activation import activation_arguments, activation_option
from implementations.cl.lanes import GROUP, Teams, plan_fold
from implementations.cl.launch import ABSENT, cl_kernel, global_size, type_option
from implementations.cl.program import Program
from implementations.lanes import Response, plane_axes, response_terms, split_beta
from validation.call import Call
from validation.implementation import Run
from validation.tensor import fold_shape

_RESPONSE_ROWS = 8
_MAX_SEGMENTS = 2**15


def _typed(call: Call) -> list[str]:
    return [type_option("TYPE", call.src)]


_lane_kernel = functools.partial(cl_kernel, options=_typed, contiguous=True, in_place=True)


@_lane_kernel("softmax", options=lambda call: [*_typed(call), f"-DIS_LOG={call.log:d}"])
def softmax(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    return plan_fold(program, queue, call, fold_shape(call.src.shape, call.axis), split_beta(call.beta))


@_lane_kernel("l2_normalize")
def l2_normalize(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    return plan_fold(program, queue, call, fold_shape(call.src.shape, call.axis), [call.epsilon])


@_lane_kernel("instance_normalization", source="standardize.cl")
def instance_normalization(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    params = call.epsilon, call.gamma, call.beta
    return plan_fold(program, queue, call, fold_shape(call.src.shape, *plane_axes(call)), params)


@_lane_kernel("mean_stddev_normalization", source="standardize.cl")
def mean_stddev_normalization(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    return plan_fold(program, queue, call, fold_shape(call.src.shape, -1), [call.epsilon, 1, 0])


@_lane_kernel("batch_normalization", options=lambda call: [*_typed(call), activation_option(call.activation)])
def batch_normalization(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    before, channels, after = fold_shape(call.src.shape, call.layout.index("C"))
    teams = Teams.of(queue.device, *((1, before, channels) if after == 1 else (before * channels, after, 1)))
    # A lone work-item takes a long run, and one of many a single batch.
    span = teams.batch_span * (64 if teams.form.group == 1 else 1)
    extent, segments = teams.cut(min(math.ceil(teams.length / span), _MAX_SEGMENTS))
    values = extent, np.int64(channels), np.float32(call.epsilon), *activation_arguments(call.activation)

    def run(*tensors: Array | None) -> None:
        arguments = (part for each in tensors for part in (ABSENT if each is None else [each]))
        teams.launch(program, queue, segments, *arguments, *values)

    return run


@cl_kernel(
    "local_response_normalization",
    options=lambda call: [*_typed(call), f"-DGPU_LANES={_RESPONSE_ROWS}"],
    contiguous=True,
)
def local_response_normalization(program: Program, queue: cl.CommandQueue, call: Call) -> Run:
    shape = Response.of(call)
    arguments = [np.array(shape, np.int64), *map(np.float32, response_terms(call)[:3])]
    items, group = shape.planes * shape.height, 1
    if not is_cpu(queue.device):
        bands = math.ceil(shape.height / _RESPONSE_ROWS)
        items, group = shape.planes * bands * shape.width, GROUP
        arguments += map(length_argument, (shape.width, bands))
    grid = global_size([items], [1], [group]), (group,)

    def run(src: Array, dst: Array) -> None:
        program.normalize_response(queue, *grid, src, dst, *arguments)

    return run
