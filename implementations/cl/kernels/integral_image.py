"""integral_image, in bands of rows."""

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl.device import is_cpu
from implementations.cl.launch import cl_kernel, global_size, group_settings, temporary
from implementations.cl.program import Program
from validation.call import Call
from validation.implementation import Run
from validation.window import round_up

BAND = 8
CPU_LANES, GPU_LANES = 16, 4
CPU_SPAN = 512
GPU_GROUP_WIDTH = 8
"""With `GPU_LANES`, the 32 bytes that a GPU fetches at least."""

OPTIONS = [f"-DCPU_LANES={CPU_LANES}", f"-DGPU_LANES={GPU_LANES}", f"-DSPAN={CPU_SPAN}"]


@cl_kernel("integral_image", options=OPTIONS, settings=group_settings(256, 128))
def integral_image(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    rows, cols = call.src.shape[-2:]
    images, bands = call.src.rows // rows, -(-rows // BAND)
    lanes, span = (CPU_LANES, CPU_SPAN) if is_cpu(queue.device) else (GPU_LANES, GPU_LANES)
    width = min(group, GPU_GROUP_WIDTH)
    strip = width, group // width, 1
    strips = global_size((images, 1, cols), (1, 1, span), strip)
    extent = np.int64(rows), np.int64(cols)

    def run(src: Array, dst: Array) -> None:
        above = temporary(queue, (images * bands, round_up(cols, lanes)), np.uint32)
        program.sum_columns(queue, strips, strip, src, *extent, above.data)
        program.integrate(queue, (group, bands, images), (group, 1, 1), src, *extent, above.data, dst)

    return run
