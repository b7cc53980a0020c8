"""cast, quantize and dequantize."""

import numpy as np
import pyopencl as cl

from implementations.cl import broadcast, elementwise
from implementations.cl.launch import c_type, cl_kernel, constants, quantization_argument, type_option
from implementations.cl.program import Program
from implementations.conversion import cast_bounds, dequantizing_scales
from validation.call import Call
from validation.implementation import Run


def _cast_options(call: Call) -> list[str]:
    src, dst = (c_type(f"i{info.dtype.itemsize}") for info in call.tensors)
    return [*elementwise.options(call), f"-DSRC={src}", f"-DDST={dst}"]


@cl_kernel("cast", options=_cast_options, settings=elementwise.settings, in_place=True)
def cast(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    kinds = (np.int32("uif".index(info.dtype.kind)) for info in call.tensors)
    return elementwise.plan(program.cast, queue, call, group, *kinds, np.array(cast_bounds(call), np.int64))


def _quantize_options(call: Call) -> list[str]:
    dst = c_type(f"u{call.dst.dtype.itemsize}")
    return [*elementwise.options(call), type_option("TYPE", call.src), f"-DDST={dst}"]


@cl_kernel("quantize", options=_quantize_options, settings=elementwise.settings, in_place=True)
def quantize(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    limits = np.iinfo(call.dtype)
    arguments = *map(quantization_argument, call.tensors), np.array([limits.min, limits.max], np.float32)
    return elementwise.plan(program.quantize, queue, call, group, *arguments)


def _dequantize_options(call: Call) -> list[str]:
    return [*elementwise.options(call), type_option("SRC_TYPE", call.src), type_option("DST_TYPE", call.dst)]


@cl_kernel("dequantize", options=_dequantize_options, settings=elementwise.settings)
def dequantize(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    scales, offset = constants(queue, dequantizing_scales(call)), np.float32(call.src_quant["offset"])
    tensors = call.src, scales, call.dst
    run = broadcast.plan(program.dequantize, queue, tensors, call.dst.dtype.itemsize, group, offset)
    return lambda src, dst: run(src, scales, dst)
