"""Operators whose every output depends on a whole image, or on much of it."""

import numpy as np

from validation.tensor import Array


def histogram(src: Array, num_bins: int, offset: int, range: int) -> Array:
    """Counts the pixels of one image in `num_bins` uint32 bins.

    A pixel `v` with `offset <= v < offset + range` counts in the bin `(v - offset) * num_bins // range`,
    and any other nowhere. It needs `num_bins <= range` and `offset + range <= 256`.
    """
    shifted = src.astype(np.int64) - offset
    counted = shifted[(shifted >= 0) & (shifted < range)]
    return np.bincount(counted * num_bins // range, minlength=num_bins).astype(np.uint32)


def equalize_histogram(src: Array) -> Array:
    """Spreads the values of one image over 0..255; a constant image comes back as it is.

    With `C[v]` the number of pixels up to the value `v`, `c0` that of the darkest ones and `T` that of all,
    `dst = round(255 * (C[src] - c0) / (T - c0))`, in exact arithmetic and with ties going up.
    """
    cumulative = np.bincount(src.ravel()).cumsum()
    above_darkest = cumulative - cumulative[src.min()]
    total = above_darkest[-1]
    return ((510 * above_darkest + total) // (2 * total)).astype(np.uint8)[src] if total else src


def integral_image(src: Array) -> Array:
    """`dst[y, x]` is the sum of `src[0..y, 0..x]`, both ends included, as uint32 and so modulo 2^32.

    It has the shape of `src`: there is no extra row or column of zeros.
    """
    return src.cumsum(axis=-1, dtype=np.uint32).cumsum(axis=-2, dtype=np.uint32)


def mean_stddev(src: Array) -> tuple[np.float64, np.float64]:
    """The mean and the population standard deviation of one finite image, as 0-d float32."""
    return src.mean(dtype=np.float64), src.std(dtype=np.float64)


def min_max_location(src: Array) -> tuple[Array, Array, Array, Array]:
    """The least and the greatest value of one finite image, then every place of each.

    The values are 0-d. The places are int32 `[count, 2]`, each `(y, x)`, in raster order.
    """
    least, greatest = src.min(), src.max()
    min_loc, max_loc = (np.argwhere(src == value).astype(np.int32) for value in (least, greatest))
    return least, greatest, min_loc, max_loc
