"""elementwise_binary and comparison."""

import numpy as np
import pyopencl as cl

from implementations.cl import broadcast, elementwise
from implementations.cl.launch import c_type, cl_kernel, quantization_argument, type_option
from implementations.cl.program import Program
from validation.call import Call
from validation.implementation import Run

# In the order of the kernels' enums.
_FUNCTIONS = ["add", "sub", "mul", "min", "max", "squared_diff", "prelu", "div", "pow"]
_RELATIONS = ["equal", "not_equal", "greater", "greater_equal", "less", "less_equal"]


def _wider(call: Call) -> str | None:
    """The type that holds any product of plain integers."""
    return {"uint8": "int32", "int16": "int32", "int32": "int64"}.get(call.data_type)


def _options(call: Call) -> list[str]:
    options = [*elementwise.options(call), type_option("TYPE", call.src1)]
    if wider := _wider(call):
        options.append(f"-DWIDER={'long' if wider == 'int64' else c_type(wider)}")
    # Its registers would slow the other functions down.
    return options + ["-DPOWER"] * (call.function == "pow")


@cl_kernel("elementwise_binary", options=_options, settings=elementwise.settings, in_place=True)
def elementwise_binary(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    bounds = np.zeros(2, np.int64)
    if wider := _wider(call):
        limits = np.iinfo(wider if call.overflow == "wrap" else call.dst.dtype)
        bounds[:] = limits.min, limits.max
    arguments = np.int32(_FUNCTIONS.index(call.function)), bounds, *map(quantization_argument, call.tensors)
    return broadcast.plan(program.binary, queue, call.tensors, call.src1.dtype.itemsize, group, *arguments)


def _comparison_options(call: Call) -> list[str]:
    return _options(call) + ["-DBYTES"] * (call.data_type == "uint8")


@cl_kernel("comparison", options=_comparison_options, settings=elementwise.settings)
def comparison(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    arguments = np.int32(_RELATIONS.index(call.function)), *map(quantization_argument, call.tensors[:2])
    return broadcast.plan(
        program.comparison, queue, call.tensors, call.src1.dtype.itemsize, group, *arguments
    )
