"""Filters that order a neighbourhood instead of summing it."""

import numpy as np

from validation.reference.neighbourhood import neighbours
from validation.tensor import Array

BOX = np.full((3, 3), 255, np.uint8)


def nonlinear_filter(src: Array, mask: Array, function: str, border: str, border_value: int) -> Array:
    """The `min`, `max` or `median` of the pixels under a 3x3 or 5x5 uint8 `mask`, centred and not flipped.

    A mask's entries are 0 or 255, and a pixel counts where it is 255, which one must be at least.
    The median of an even number of pixels is the upper of the middle two.
    """
    rows, cols = mask.shape
    chosen = neighbours(src, rows, cols, border, border_value)[mask == 255]
    rank = {"min": 0, "median": len(chosen) // 2, "max": len(chosen) - 1}[function]
    return np.sort(chosen.astype(np.int32), axis=0)[rank].astype(np.uint8)  # NumPy sorts int32 fastest.


def median3x3(src: Array, border: str, border_value: int) -> Array:
    """The fifth smallest pixel of each 3x3 neighbourhood."""
    return nonlinear_filter(src, BOX, "median", border, border_value)


def erode(src: Array, border: str, border_value: int) -> Array:
    """The smallest pixel of each 3x3 neighbourhood."""
    return neighbours(src, 3, 3, border, border_value).min(axis=(0, 1))


def dilate(src: Array, border: str, border_value: int) -> Array:
    """The largest pixel of each 3x3 neighbourhood."""
    return neighbours(src, 3, 3, border, border_value).max(axis=(0, 1))


def non_maxima_suppression(src: Array, border: str, border_value: float) -> Array:
    """Keeps the local maxima of each 3x3 neighbourhood and sets the other pixels to 0.

    A pixel stays if it is `>=` the four neighbours before it in raster order (the three above and the
    left one) and `>` the four after it, so of two equal neighbours only the later one can stay.
    """
    window = neighbours(src, 3, 3, border, border_value)
    before = np.maximum(window[0].max(axis=0), window[1, 0])
    after = np.maximum(window[2].max(axis=0), window[1, 2])
    return np.where((src >= before) & (src > after), src, 0)
