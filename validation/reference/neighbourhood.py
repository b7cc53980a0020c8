"""What neighbourhood operators share: the image extended past its edges, and correlation with it."""

import numpy as np

from validation.tensor import Array
from validation.window import BorderSize


def extended(src: Array, size: BorderSize, border: str, border_value: float) -> Array:
    """The image with a border around it. An undefined border is replicated: nobody may rely on it."""
    widths = [(0, 0)] * (src.ndim - 2) + [(size.top, size.bottom), (size.left, size.right)]
    if border == "constant":
        return np.pad(src, widths, constant_values=border_value)
    return np.pad(src, widths, mode="edge")


def neighbours(src: Array, rows: int, cols: int, border: str, border_value: float) -> Array:
    """A view whose `[i, j]` is the image of every pixel's neighbour in row i and column j of its window."""
    padded = extended(src, BorderSize.around(rows, cols), border, border_value)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (rows, cols), axis=(-2, -1))
    return np.moveaxis(windows, (-2, -1), (0, 1))


def correlate(src: Array, matrix: Array, border: str, border_value: float) -> Array:
    """The weighted sum of each uint8 neighbourhood; int32 holds it for any 9x9 of int16. No flip."""
    rows, cols = matrix.shape
    windows = neighbours(src.astype(np.int32), rows, cols, border, border_value)
    return np.einsum("ij,ij...->...", matrix.astype(np.int32), windows)
