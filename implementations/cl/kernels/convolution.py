"""Convolution, with fast paths for separable matrices and small coefficients."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray
from pyopencl.array import Array

from implementations.cl.device import is_cpu
from implementations.cl.launch import c_type, cl_kernel
from implementations.cl.neighbourhood import Neighbourhood
from implementations.cl.program import Program
from validation.call import Call
from validation.implementation import Run

SUM_BITS = 30


def _tiling(call: Call) -> Neighbourhood:
    rows, cols = call.matrix.shape
    return Neighbourhood(reach=(rows // 2, cols // 2), cpu_lanes=32, cpu_patch_rows=4)


def _options(call: Call) -> list[str]:
    return [*_tiling(call).options(), f"-DDST={c_type(call.dst.dtype)}"]


def _reciprocal(scale: int) -> tuple[np.int32, np.int32]:
    shift = SUM_BITS + (scale - 1).bit_length()
    return np.int32((1 << shift) // scale + 1), np.int32(shift)


def _factors(matrix: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]] | None:
    """Integer vectors whose outer product is the matrix, if there are any."""
    row, col = np.unravel_index(np.abs(matrix).argmax(), matrix.shape)
    across = matrix[row] // (np.gcd.reduce(matrix[row]) or 1)
    down = matrix[:, col] // (across[col] or 1)
    return (down, across) if np.array_equal(np.outer(down, across), matrix) else None


def _fits_chars(weights: NDArray[np.int64]) -> bool:
    return bool(np.array_equal(weights, weights.astype(np.int8)))


def _variant(matrix: NDArray[np.int64], on_cpu: bool) -> tuple[str, NDArray[Any]]:
    """The kernel with the fewest multiplications, and the weights as it takes them."""
    rows, cols = matrix.shape
    factors = _factors(matrix) if min(rows, cols) > 3 else None
    narrow = not on_cpu and _fits_chars(factors[1] if factors else matrix)
    suffix = "_narrow" if narrow else ""
    if factors:
        return "separable" + suffix, np.concatenate(factors).astype(np.int32)
    words = np.zeros((rows, cols // 2 + 1), np.int32)
    words.view(np.int8 if narrow else np.int16)[:, :cols] = matrix
    return "general" + suffix, words


@cl_kernel("convolution", options=_options, settings=Neighbourhood.settings, host_inputs=["matrix"])
def convolution(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    @lru_cache(maxsize=16)
    def plan(coefficients: bytes) -> Run:
        matrix = np.frombuffer(coefficients, np.int16).reshape(call.matrix.shape).astype(np.int64)
        name, weights = _variant(matrix, is_cpu(queue.device))
        scale = call.scale or max(1, abs(int(matrix.sum())))
        return _tiling(call).plan(getattr(program, name), queue, call, group, weights, *_reciprocal(scale))

    def run(src: Array, matrix: NDArray[np.int16], dst: Array) -> None:
        plan(matrix.tobytes())(src, dst)

    return run
