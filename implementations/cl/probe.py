"""Builds and runs a small kernel. A script of its own, because a broken driver may abort the process."""

import sys

import numpy as np
import pyopencl as cl

SOURCE = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }"


def probe(platform_index: int, device_index: int) -> None:
    context = cl.Context([cl.get_platforms()[platform_index].get_devices()[device_index]])
    queue = cl.CommandQueue(context)
    values = np.arange(4, dtype=np.float32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    cl.Program(context, SOURCE).build().twice(queue, values.shape, (1,), buffer)
    cl.enqueue_copy(queue, values, buffer)
    if values.tolist() != [0, 2, 4, 6]:
        sys.exit(f"a test kernel gave {values.tolist()} in place of [0, 2, 4, 6]")


if __name__ == "__main__":
    try:
        probe(*map(int, sys.argv[1:]))
    except cl.Error as error:
        sys.exit(str(error))
