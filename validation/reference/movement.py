"""Operators that move elements without changing them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from validation.tensor import Array


def permute(src: Array, axes: Sequence[int]) -> Array:
    """Output axis `i` is input axis `axes[i]`. `axes` lists each of 0 to rank - 1 once."""
    return np.transpose(src, axes)


def transpose(src: Array) -> Array:
    """Swaps the last two axes."""
    return np.swapaxes(src, -1, -2)


def pad(src: Array, pad_width: Sequence[Sequence[int]], mode: Any, value: float) -> Array:
    """Extends each axis by its `[before, after]` pair in `pad_width`.

    | mode | `1 2 3` with 2 on each side | widest |
    |---|---|---|
    | `constant` | `v v 1 2 3 v v` | any |
    | `reflect` | `3 2 1 2 3 2 1` | length - 1 |
    | `symmetric` | `2 1 1 2 3 3 2` | length |

    `v` is `value`, a stored element: for an integer type it must be a whole number that fits.
    """
    if src.ndim == 0:
        return src
    if mode == "constant":
        return np.pad(src, pad_width, constant_values=np.float32(value) if src.dtype.kind == "f" else value)
    return np.pad(src, pad_width, mode)
