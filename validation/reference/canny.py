import numpy as np
import scipy

from validation.reference.filters import sobel
from validation.reference.gradient import rounded_length
from validation.reference.neighbourhood import neighbours
from validation.tensor import Array, ValidRegion
from validation.window import BorderSize


def inside(shape: tuple[int, ...], margin: int) -> Array:
    """Marks the pixels that are at least `margin` from every edge."""
    mask = np.zeros(shape, bool)
    mask[ValidRegion.inside(shape, BorderSize.around(2 * margin + 1, 2 * margin + 1)).slices] = True
    return mask


def rivals(length: Array, degrees: Array, border: str) -> Array:
    """The greater of the two neighbours that lie along the gradient."""
    window = neighbours(length, 3, 3, border, 0)
    pairs = [
        np.maximum(window[1 + i, 1 + j], window[1 - i, 1 - j]) for i, j in ((0, 1), (1, 1), (1, 0), (1, -1))
    ]
    return np.choose(np.floor(degrees / 45 + 0.5).astype(int) % 4, pairs)


def hysteresis(length: Array, rival: Array, lower: int, upper: int, margin: int) -> Array:
    candidates = (length > lower) & (length > rival) & inside(length.shape, margin)
    groups, _ = scipy.ndimage.label(candidates, np.ones((3, 3)))
    return np.isin(groups, groups[candidates & (length > upper)]) * np.uint8(255)


def margin_of(gradient_size: int, border: str) -> int:
    return gradient_size // 2 + 1 if border == "undefined" else 0


def canny(
    src: Array, lower: int, upper: int, gradient_size: int, norm: str, border: str, border_value: int
) -> Array:
    """The edges of one image as 255, the rest as 0. It needs `0 <= lower < upper`.

    1. `m` is the `magnitude` of the `sobel` gradient in the given `norm`, but not saturated.
       Outside the image it is replicated under `replicate`, and otherwise 0.
    2. A pixel is a candidate if `m > lower` and `m` is strictly greater than at its two neighbours along
       the gradient, whose angle is rounded to a multiple of 45 degrees. So an ideal step has no edge.
    3. The edges are the candidates that 8-connected candidates join to one with `m > upper`.

    Under an undefined border only pixels at least `gradient_size // 2 + 1` from every edge are candidates.
    """
    gx, gy = (each.astype(np.int64) for each in sobel(src, gradient_size, border, border_value))
    length = np.abs(gx) + np.abs(gy) if norm == "l1" else rounded_length(gx, gy)
    rival = rivals(length, np.degrees(np.arctan2(gy, gx)), border)
    return hysteresis(length, rival, lower, upper, margin_of(gradient_size, border))
