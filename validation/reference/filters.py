"""Linear filters with fixed weights. Each matrix is an outer product, the column's weights first."""

from collections.abc import Sequence

import numpy as np

from validation.reference.neighbourhood import correlate
from validation.tensor import Array

SOBEL = {
    3: ([1, 2, 1], [-1, 0, 1]),
    5: ([1, 4, 6, 4, 1], [-1, -2, 0, 2, 1]),
    7: ([1, 6, 15, 20, 15, 6, 1], [-1, -4, -5, 0, 5, 4, 1]),
}


def _smoothed(src: Array, weights: Sequence[int], border: str, border_value: int) -> Array:
    matrix = np.outer(weights, weights)
    return (correlate(src, matrix, border, border_value) // matrix.sum()).astype(np.uint8)


def _gradients(
    src: Array, smooth: Sequence[int], diff: Sequence[int], border: str, border_value: int
) -> tuple[Array, Array]:
    dtype = np.int32 if len(smooth) == 7 else np.int16
    gx = correlate(src, np.outer(smooth, diff), border, border_value)
    gy = correlate(src, np.outer(diff, smooth), border, border_value)
    return gx.astype(dtype), gy.astype(dtype)


def box3x3(src: Array, border: str, border_value: int) -> Array:
    """The mean of each 3x3 neighbourhood, rounded down."""
    return _smoothed(src, [1, 1, 1], border, border_value)


def gaussian3x3(src: Array, border: str, border_value: int) -> Array:
    """Smooths with the weights `1 2 1` on both axes, divides by 16 and rounds down, once."""
    return _smoothed(src, [1, 2, 1], border, border_value)


def gaussian5x5(src: Array, border: str, border_value: int) -> Array:
    """Smooths with the weights `1 4 6 4 1` on both axes, divides by 256 and rounds down, once."""
    return _smoothed(src, [1, 4, 6, 4, 1], border, border_value)


def sobel(src: Array, size: int, border: str, border_value: int) -> tuple[Array, Array]:
    """The unscaled gradients `gx` and `gy`: each differentiates along its axis and smooths across it.

    | `size` | smooth | differentiate | output |
    |---|---|---|---|
    | 3 | 1 2 1 | -1 0 1 | int16 |
    | 5 | 1 4 6 4 1 | -1 -2 0 2 1 | int16 |
    | 7 | 1 6 15 20 15 6 1 | -1 -4 -5 0 5 4 1 | int32 |
    """
    return _gradients(src, *SOBEL[size], border, border_value)


def scharr(src: Array, border: str, border_value: int) -> tuple[Array, Array]:
    """The unscaled int16 gradients `gx` and `gy`: `-1 0 1` along each one's axis, `3 10 3` across it."""
    return _gradients(src, [3, 10, 3], [-1, 0, 1], border, border_value)
