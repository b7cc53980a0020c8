"""Changing an image's size. Positions are fractions of integers, so that no rounding decides a pixel."""

from collections.abc import Callable, Sequence

import numpy as np

from validation.reference.filters import gaussian5x5
from validation.reference.neighbourhood import extended
from validation.reference.sampling import RING
from validation.resampling import Axis
from validation.tensor import Array


def _along_both(
    src: Array, axes: Sequence[Axis], resize_rows: Callable[[Array, Axis], tuple[Array, int]]
) -> Array:
    values, divisor = src.astype(float if src.dtype.kind == "f" else np.int64), 1
    for axis in reversed(axes):
        values, factor = resize_rows(values, axis)
        values, divisor = values.swapaxes(-1, -2), divisor * factor
    return values / divisor


def _nearest(rows: Array, axis: Axis) -> tuple[Array, int]:
    positions, unit = axis.positions("nearest")
    return rows[..., positions // unit], 1


def _linear(extended_rows: Array, axis: Axis) -> tuple[Array, int]:
    positions, unit = axis.positions("bilinear")
    index, share = np.divmod(positions, unit)
    return extended_rows[..., index + 1] * (unit - share) + extended_rows[..., index + 2] * share, unit


def _mean(rows: Array, axis: Axis) -> tuple[Array, int]:
    """The differences of the row's integral, in units of 1/m of a pixel."""
    index, share = np.divmod(np.arange(1, axis.m + 1) * axis.n - 1, axis.m)
    integral = rows.cumsum(axis=-1)[..., index] * axis.m - rows[..., index] * (axis.m - 1 - share)
    return np.diff(integral, prepend=0), axis.n


def scale(
    src: Array,
    size: Sequence[int],
    interpolation: str,
    sampling: str,
    align_corners: bool,
    border: str,
    border_value: float,
) -> Array:
    """Resizes images to `size`; integer results are truncated.

    An axis of length n becomes m long, with `r = n/m`, or `(n-1)/(m-1)` if `align_corners` and m > 1.
    Output index i reads:

    | | `center` | `top_left` | `top_left`, `align_corners` |
    |---|---|---|---|
    | `nearest`, the index | `floor((i + 1/2) r)` | `floor(i r)` | `floor(i r + 1/2)` |
    | `bilinear`, around the position | `(i + 1/2) r - 1/2` | `i r` | `i r` |

    Under an undefined border, `bilinear` is valid where the position is from 0 to n - 1 on both axes.
    `area` (uint8, without `align_corners`) is the mean over `[i r, (i + 1) r)`, each pixel weighted by
    its overlap; it is `nearest` if neither axis shrinks.
    """
    axes = [Axis(n, m, sampling, align_corners) for n, m in zip(src.shape[-2:], size, strict=True)]
    if interpolation == "bilinear":
        return _along_both(extended(src, RING, border, border_value), axes, _linear)
    averages = interpolation == "area" and any(axis.n > axis.m for axis in axes)
    return _along_both(src, axes, _mean if averages else _nearest)


def gaussian_pyramid(src: Array, levels: int, border: str, border_value: int) -> tuple[Array, ...]:
    """`levels` images: `level0` is `src`, and each other is `gaussian5x5` of the one before, halved.

    An axis of length n becomes `(n + 1) // 2` long: it keeps its last index and every second one before.
    Under an undefined border a pixel is valid if the 25 behind it were.
    """
    pyramid = [src]
    for _ in range(1, levels):
        first_row, first_col = (1 - n % 2 for n in pyramid[-1].shape)
        pyramid.append(gaussian5x5(pyramid[-1], border, border_value)[first_row::2, first_col::2])
    return tuple(pyramid)
