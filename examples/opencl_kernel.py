"""An OpenCL kernel with a narrow contract: kernelvet check examples/opencl_kernel.py

Try --sanitize too, and `kernelvet mutate` to see how much the cases would catch.
"""

import numpy as np

import kernelvet as kv


@kv.implementation(
    "convolution",
    source="filter3x3.cl",
    only={"border": ["replicate"]},
    contiguous=True,
    where=lambda case: case.matrix.shape == (3, 3) and case.src.ndim == 2 and case.src.shape[-1] % 16 == 0,
)
def filter3x3(program, queue, src, matrix, *, scale, out):
    height, width = src.shape
    divisor = scale or max(1, abs(int(matrix.get().sum())))
    sizes = np.int32(height), np.int32(width), np.int32(divisor)
    program.filter3x3(queue, (width // 16, height), (1, 1), src.data, matrix.data, out.data, *sizes)
