from collections.abc import Sequence

import numpy as np

from validation.tensor import Array


def over_ranges(combine: np.ufunc, values: Array, axis: int, starts: Array, ends: Array) -> Array:
    """Reduce each range along `axis`, cut to the array. No range may be left empty."""
    bounds = np.clip(np.stack([starts, ends], axis=1).ravel(), 0, values.shape[axis])
    # reduceat wants every bound to be an index, and also reduces the gaps between the ranges.
    extended = np.insert(values, values.shape[axis], 0, axis)
    return combine.reduceat(extended, bounds, axis).take(np.arange(0, bounds.size, 2), axis)


def window_count(padded_length: int, size: int, stride: int, rounding: str) -> int:
    return (padded_length - size + (stride - 1 if rounding == "ceil" else 0)) // stride + 1


def pooling(
    src: Array,
    function: str,
    size: Sequence[int] | None,
    stride: Sequence[int],
    padding: Sequence[int],
    exclude_padding: bool,
    rounding: str,
    layout: str,
) -> Array:
    """The `max`, the mean (`avg`) or the root mean square (`l2`) of windows on each H x W plane.

    `src` has 4 axes. `size` is `[KH, KW]`, by default the whole plane; `padding` is `[top, bottom, left,
    right]`. There are `rounding((H + top + bottom - KH) / sh) + 1` output rows. Row `y` covers the rows from
    `y * sh - top`, `KH` of them or as many as lie before `H + bottom`. Columns are alike.

    Padding never wins `max`, and adds a real 0 to the sums. Their divisor is the area that the window
    covers, or with `exclude_padding` the part of it inside `src`. A NaN makes its windows NaN.
    Each window must hold an element of `src`. Quantized inputs have no `l2`.
    Kernels may work in float32, and are not checked where a sum would leave its range.
    """
    pooled = np.square(src) if function == "l2" else src
    divisor = np.ones((1, 1, 1, 1))
    for side, axis in enumerate(map(layout.index, "HW")):
        length, (before, after) = src.shape[axis], padding[2 * side : 2 * side + 2]
        extent = size[side] if size else length
        count = window_count(before + length + after, extent, stride[side], rounding)
        starts = np.arange(count) * stride[side] - before
        ends = np.minimum(starts + extent, length + after)
        pooled = over_ranges(np.maximum if function == "max" else np.add, pooled, axis, starts, ends)
        covered = np.minimum(ends, length) - np.maximum(starts, 0) if exclude_padding else ends - starts
        divisor = divisor * covered.reshape([count if each == axis else 1 for each in range(4)])
    if function == "max":
        return pooled
    return pooled / divisor if function == "avg" else np.sqrt(pooled / divisor)
