"""The linear filters with fixed weights."""

from functools import partial

import numpy as np
import pyopencl as cl

from implementations.cl.launch import c_type, cl_kernel
from implementations.cl.neighbourhood import Neighbourhood
from implementations.cl.program import Program
from implementations.weights import SMOOTHING, Weights, gradient_weights
from validation.call import Call
from validation.implementation import Run


def _weights(call: Call) -> tuple[Weights, ...]:
    if call.operator in SMOOTHING:
        return (SMOOTHING[call.operator],)
    return gradient_weights(call.operator, call.params.get("size", 3))


def _tiling(call: Call) -> Neighbourhood:
    reach = len(_weights(call)[0]) // 2
    lanes = 4 if call.tensors[-1].dtype == np.int32 else 8  # A GPU stores at most 16 bytes at once.
    return Neighbourhood(reach=(reach, reach), cpu_lanes=32, cpu_patch_rows=4, gpu_lanes=lanes)


def _options(call: Call) -> list[str]:
    smooth, *differentiate = (",".join(map(str, each)) for each in _weights(call))
    options = [*_tiling(call).options(), f"-DSMOOTH={smooth}"]
    if not differentiate:
        return [*options, "-DSHORT_SUMS=ushort", f"-DDIVISOR={sum(_weights(call)[0]) ** 2}"]
    options += [f"-DDIFFERENTIATE={differentiate[0]}", f"-DDST={c_type(call.gx.dtype)}"]
    return [*options, "-DSHORT_SUMS=short"] if call.gx.dtype == np.int16 else options


_declare = partial(cl_kernel, source="filters.cl", options=_options, settings=Neighbourhood.settings)


@_declare("box3x3")
@_declare("gaussian3x3")
@_declare("gaussian5x5")
def smoothing(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    return _tiling(call).plan(program.smoothing, queue, call, group)


@_declare("sobel")
@_declare("scharr")
def gradients(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    return _tiling(call).plan(program.gradients, queue, call, group)
