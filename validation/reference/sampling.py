"""Reading an image between its pixels: the warps and remap."""

import numpy as np

from validation.reference.neighbourhood import extended
from validation.tensor import Array
from validation.window import BorderSize

RING = BorderSize.around(3, 3)


def pixels_at(src: Array, y: Array, x: Array, border: str, border_value: float) -> Array:
    """`P[y, x]` of each image, for whole numbers that may lie anywhere."""
    *leading, height, width = src.shape
    images = np.arange(np.prod(leading, dtype=int)).reshape(*leading, 1, 1)
    rows, cols = (np.clip(at, -1, n).astype(np.intp) + 1 for at, n in ((y, height), (x, width)))
    return extended(src, RING, border, border_value).take((images * (height + 2) + rows) * (width + 2) + cols)


def taps_at(src: Array, ys: Array, xs: Array, border: str, border_value: float) -> list[Array]:
    """The four pixels around each position, in raster order, as float64."""
    y, x = np.floor(ys), np.floor(xs)
    return [pixels_at(src, y + i, x + j, border, border_value).astype(float) for i in (0, 1) for j in (0, 1)]


def blend(taps: list[Array], ys: Array, xs: Array) -> Array:
    """Bilinear interpolation, written so that equal taps give their own value exactly."""
    a, b, c, d = taps
    dy, dx = ys - np.floor(ys), xs - np.floor(xs)
    upper, lower = a + dx * (b - a), c + dx * (d - c)
    return upper + dy * (lower - upper)


def sample(src: Array, ys: Array, xs: Array, interpolation: str, border: str, border_value: int) -> Array:
    if interpolation == "nearest":
        return pixels_at(src, np.floor(ys), np.floor(xs), border, border_value)
    return np.trunc(blend(taps_at(src, ys, xs, border, border_value), ys, xs))


def transformed(matrix: Array, shape: tuple[int, ...]) -> list[Array]:
    """Each row of `matrix @ (x, y, 1)` for every pixel."""
    y, x = np.ogrid[: shape[-2], : shape[-1]]
    return [a * x + b * y + c for a, b, c in matrix]


def remap(
    src: Array, map_x: Array, map_y: Array, interpolation: str, border: str, border_value: int
) -> Array:
    """Each output pixel reads `src` at the position that two float32 maps of its shape give.

    `nearest` takes the pixel at the position's floor. `bilinear` blends the four pixels from there on
    and truncates. Under an undefined border a pixel is valid if every tap that has weight is in the image.
    """
    return sample(src, map_y, map_x, interpolation, border, border_value)


def warp_affine(src: Array, matrix: Array, interpolation: str, border: str, border_value: int) -> Array:
    """The output pixel `(y, x)` reads `src` at `(xs, ys) = matrix @ (x, y, 1)`; `matrix` is float32 `[2, 3]`.

    There is no half-pixel shift. Interpolation and validity are those of `remap`.
    """
    xs, ys = transformed(matrix, src.shape)
    return sample(src, ys, xs, interpolation, border, border_value)


def warp_perspective(src: Array, matrix: Array, interpolation: str, border: str, border_value: int) -> Array:
    """The output pixel `(y, x)` reads `src` at `(X/Z, Y/Z)`, where `(X, Y, Z) = matrix @ (x, y, 1)`.

    `matrix` is float32 `[3, 3]`, and Z may be 0 at no pixel. Interpolation and validity are those of `remap`.
    """
    xs, ys, zs = transformed(matrix, src.shape)
    return sample(src, ys / zs, xs / zs, interpolation, border, border_value)
