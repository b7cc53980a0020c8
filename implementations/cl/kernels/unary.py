"""Functions of one real value: the kernels of unary.h, and `elementwise_unary`."""

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl import elementwise
from implementations.cl.device import is_cpu
from implementations.cl.launch import cl_kernel, constants, global_size, quantization_argument, type_option
from implementations.cl.program import Program
from validation.call import Call
from validation.implementation import Run


def _is_tabulated(call: Call) -> bool:
    return call.src.dtype.itemsize == 1


def _batch(call: Call) -> int:
    """The vectors that a GPU's work-item takes: more where each needs more arithmetic."""
    return 8 // call.src.dtype.itemsize


def unary_options(call: Call) -> list[str]:
    form = "-DTABULATED" if _is_tabulated(call) else f"-DBATCH={_batch(call)}"
    coarse = call.data_type == "float16"
    return [*elementwise.options(call), type_option("TYPE", call.src), form, f"-DCOARSE={coarse:d}"]


def _is_packed(array: Array) -> bool:
    return array.flags.c_contiguous and array.offset % elementwise.GPU_ACCESS_BYTES == 0


def plan_unary(
    program: Program, queue: cl.CommandQueue, call: Call, group: int, a: float = 0, b: float = 0
) -> Run:
    arguments = np.float32(a), np.float32(b), quantization_argument(call.src), quantization_argument(call.dst)
    apply = elementwise.plan(program.apply, queue, call, group, *arguments)
    if _is_tabulated(call):
        table = constants(queue, np.arange(256, dtype=np.uint8))
        apply(table, table)
        return elementwise.plan(program.look_up, queue, call, group, table.data)
    if is_cpu(queue.device):
        return apply
    lanes = elementwise.GPU_ACCESS_BYTES // call.src.dtype.itemsize
    items, size = global_size([call.src.size], [_batch(call) * lanes], [group]), np.uint64(call.src.size)

    def run(src: Array, dst: Array) -> None:
        if _is_packed(src) and _is_packed(dst):
            program.apply_packed(queue, items, (group,), src, dst, size, *arguments)
        else:
            apply(src, dst)

    return run


def _options(call: Call) -> list[str]:
    if call.data_type == "int32":
        return [*elementwise.options(call), "-DWRAPPING", f"-DFUNCTION=wrapping_{call.function}"]
    return [*unary_options(call), f"-DFUNCTION=unary_{call.function}"]


@cl_kernel("elementwise_unary", options=_options, settings=elementwise.settings, in_place=True)
def elementwise_unary(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    if call.data_type == "int32":
        return elementwise.plan(program.apply, queue, call, group)
    return plan_unary(program, queue, call, group)
