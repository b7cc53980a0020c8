"""Histograms of oriented gradients."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from validation.reference.gradient import derivative, magnitude, phase
from validation.tensor import Array


@cache
def _polar_table(phase_type: str) -> tuple[Array, Array]:
    """Magnitude and phase of all 511 x 511 gradients that uint8 pixels can have."""
    gy, gx = np.mgrid[-255:256, -255:256].astype(np.int16)
    return magnitude(gx, gy, "l2").ravel(), phase(gx, gy, phase_type).ravel()


def cell_histograms(
    src: Array, cell_size: Sequence[int], num_bins: int, phase_type: str, border: str, border_value: int
) -> Array:
    """`[cell row, cell column, bin]`. Left-over rows and columns do not vote."""
    (cell_h, cell_w), rows, cols = cell_size, src.shape[0] // cell_size[0], src.shape[1] // cell_size[1]
    gx, gy = (each[: rows * cell_h, : cols * cell_w] for each in derivative(src, border, border_value))
    entry = (gy.astype(np.intp) + 255) * 511 + (gx + 255)
    length, angle = (table[entry] for table in _polar_table(phase_type))

    position = np.arange(256) * num_bins / (180 if phase_type == "unsigned" else 255) + 0.5
    lower_bin, upper_share = np.floor(position).astype(np.intp) % num_bins, position % 1

    cell = np.arange(rows * cell_h)[:, None] // cell_h * cols + np.arange(cols * cell_w) // cell_w
    slot = (cell * num_bins + lower_bin[angle]).ravel()
    lower, upper = (
        np.bincount(slot, (length * share[angle]).ravel(), rows * cols * num_bins).reshape(rows, cols, -1)
        for share in (1 - upper_share, upper_share)
    )
    return lower + np.roll(upper, 1, axis=-1)


def block_vectors(
    cells: Array, cell_size: Sequence[int], block_size: Sequence[int], block_stride: Sequence[int]
) -> Array:
    """`[block row, block column, N]`, each block listing its cells' histograms."""
    span, step = np.floor_divide(block_size, cell_size), np.floor_divide(block_stride, cell_size)
    windows = np.lib.stride_tricks.sliding_window_view(cells, tuple(span), axis=(0, 1))[
        :: step[0], :: step[1]
    ]
    return np.moveaxis(windows, 2, -1).reshape(*windows.shape[:2], -1)


def normalized(blocks: Array, norm: str, l2_hyst_threshold: float) -> Array:
    def divided(vectors: Array, power: int, epsilon: float) -> Array:
        return vectors / (np.sqrt(np.sum(vectors**power, axis=-1, keepdims=True)) + epsilon)

    result = divided(blocks, 1 if norm == "l1" else 2, 0.1 * blocks.shape[-1])
    return divided(np.minimum(result, l2_hyst_threshold), 2, 0.001) if norm == "l2hys" else result


def hog_descriptor(
    src: Array,
    cell_size: Sequence[int],
    block_size: Sequence[int],
    block_stride: Sequence[int],
    num_bins: int,
    norm: str,
    l2_hyst_threshold: float,
    phase_type: str,
    border: str,
    border_value: int,
) -> Array:
    """Histograms of oriented gradients of one uint8 image, as float32 `[block row, block column, N]`.

    1. `m` and `p` are the integers that `magnitude` (l2) and `phase` make of `derivative`.
    2. Each pixel of a whole cell votes there. With `D` = 180 (unsigned) or 255 (signed) and
       `u = p * num_bins / D + 1/2`, bin `floor(u)` and the next (cyclically) share `m` linearly.
    3. A block's vector `v` lists its cells' histograms, bin fastest. Sizes are in pixels, and
       `block_size` and `block_stride` are multiples of `cell_size`.
    4. `l2` is `v / (sqrt(sum v^2) + 0.1 N)` and `l1` is `v / (sqrt(sum v) + 0.1 N)`. `l2hys` clips `l2`
       at `l2_hyst_threshold` to get `c`, and gives `c / (sqrt(sum c^2) + 0.001)`.

    This is Arm Compute Library's definition; its values differ from OpenCV's and scikit-image's.
    """
    cells = cell_histograms(src, cell_size, num_bins, phase_type, border, border_value)
    return normalized(block_vectors(cells, cell_size, block_size, block_stride), norm, l2_hyst_threshold)
