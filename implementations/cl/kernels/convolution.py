"""Convolution, with fast paths for separable matrices and small coefficients."""

from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray
from pyopencl.array import Array

from implementations.cl.launch import cl_kernel
from implementations.cl.neighbourhood import Neighbourhood
from implementations.cl.program import Program
from validation.call import Call
from validation.implementation import Run

DIVISOR = np.dtype([("multiplier", np.int32), ("shift", np.int32), ("reciprocal", np.float32)])


def _tiling(call: Call) -> Neighbourhood:
    rows, cols = call.matrix.shape
    # The smallest filters wait for memory, and wide patches take the fewest loads.
    lanes, patch_rows = (16, 2) if max(rows, cols) <= 3 else (8, 4)
    return Neighbourhood(
        (rows // 2, cols // 2), cpu_lanes=32, cpu_patch_rows=4, gpu_lanes=lanes, gpu_patch_rows=patch_rows
    )


def _options(call: Call) -> list[str]:
    return _tiling(call).options()


def _divisor(scale: int) -> NDArray[np.void]:
    """The reciprocal is rounded up, so that no multiple of the scale falls short of its quotient."""
    shift = max(0, (scale - 1).bit_length() - 1)
    reciprocal = np.float32(1 / scale)
    if Fraction(float(reciprocal)) * scale < 1:
        reciprocal = np.nextafter(reciprocal, np.float32(1))
    return np.array(((1 << 32 + shift) // scale + 1 - (1 << 32), shift, reciprocal), DIVISOR)


def _factors(matrix: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]] | None:
    """Integer vectors whose outer product is the matrix, if there are any."""
    row, col = np.unravel_index(np.abs(matrix).argmax(), matrix.shape)
    across = matrix[row] // (np.gcd.reduce(matrix[row]) or 1)
    down = matrix[:, col] // (across[col] or 1)
    return (down, across) if np.array_equal(np.outer(down, across), matrix) else None


def _fits_chars(weights: NDArray[np.int64]) -> bool:
    return bool(np.array_equal(weights, weights.astype(np.int8)))


def _variant(matrix: NDArray[np.int64], has_narrow: bool) -> tuple[str, NDArray[Any]]:
    """The kernel with the fewest multiplications, and the weights as it takes them."""
    rows, cols = matrix.shape
    factors = _factors(matrix) if min(rows, cols) > (5 if has_narrow and _fits_chars(matrix) else 3) else None
    small_sums = np.abs(matrix).sum() * 255 < 2**24
    narrow = has_narrow and small_sums and _fits_chars(factors[1] if factors else matrix)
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
        name, weights = _variant(matrix, hasattr(program, "general_narrow"))
        scale = call.scale or max(1, abs(int(matrix.sum())))
        arguments = np.int32(call.dst.dtype == np.int16), weights, _divisor(scale)
        return _tiling(call).plan(getattr(program, name), queue, call, group, *arguments)

    def run(src: Array, matrix: NDArray[np.int16], dst: Array) -> None:
        plan(matrix.tobytes())(src, dst)

    return run
