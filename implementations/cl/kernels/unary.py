"""Functions of one real value: the kernels of unary.h, and `elementwise_unary`."""

import numpy as np
import pyopencl as cl

from implementations.cl import elementwise
from implementations.cl.launch import cl_kernel, constants, quantization_argument, type_option
from implementations.cl.program import Program
from validation.call import Call
from validation.implementation import Run


def _is_tabulated(call: Call) -> bool:
    return call.src.dtype.itemsize == 1


def unary_options(call: Call) -> list[str]:
    return [*elementwise.options(call), type_option("TYPE", call.src), *["-DTABULATED"] * _is_tabulated(call)]


def plan_unary(
    program: Program, queue: cl.CommandQueue, call: Call, group: int, a: float = 0, b: float = 0
) -> Run:
    quantizations = quantization_argument(call.src), quantization_argument(call.dst)
    apply = elementwise.plan(program.apply, queue, call, group, np.float32(a), np.float32(b), *quantizations)
    if not _is_tabulated(call):
        return apply
    table = constants(queue, np.arange(256, dtype=np.uint8))
    apply(table, table)
    return elementwise.plan(program.look_up, queue, call, group, table.data)


def _options(call: Call) -> list[str]:
    if call.data_type == "int32":
        return [*elementwise.options(call), "-DWRAPPING", f"-DFUNCTION=wrapping_{call.function}"]
    return [*unary_options(call), f"-DFUNCTION=unary_{call.function}"]


@cl_kernel("elementwise_unary", options=_options, settings=elementwise.settings, in_place=True)
def elementwise_unary(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    if call.data_type == "int32":
        return elementwise.plan(program.apply, queue, call, group)
    return plan_unary(program, queue, call, group)
