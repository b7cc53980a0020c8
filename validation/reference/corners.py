"""Corner detectors. Points are int32 `(y, x)`."""

import numpy as np

from validation.reference.canny import inside
from validation.reference.filters import sobel
from validation.reference.morphology import non_maxima_suppression
from validation.reference.neighbourhood import neighbours
from validation.tensor import Array

RING_Y = [-3, -3, -2, -1, 0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3]
RING_X = [0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1]


def fast_corners(src: Array, threshold: int, nonmax_suppression: bool) -> tuple[Array, Array]:
    """FAST-9 corners of one image: `points` as int32 `(y, x)` in raster order, and float32 `strengths`.

    Around each pixel at least 3 from every edge lies a ring of 16, of radius 3. `M` is the most by which
    9 consecutive ring pixels are all brighter than the centre, or all darker; a corner has `M > threshold`.
    Without suppression all are listed, with strength 1. With it a corner scores `M - 1`, which is its
    strength, and must survive `non_maxima_suppression` and lie at least 4 from every edge.
    """
    ring = neighbours(src.astype(np.int16), 7, 7, "replicate", 0)[np.add(RING_Y, 3), np.add(RING_X, 3)] - src
    twice = np.concatenate([ring, ring])
    runs = [twice[start : start + 9] for start in range(16)]
    contrast = np.max([np.maximum(run.min(axis=0), -run.max(axis=0)) for run in runs], axis=0)
    scores = (contrast > threshold) & inside(src.shape, 3)
    if nonmax_suppression:
        scores = non_maxima_suppression(scores * (contrast - 1), "constant", 0) * inside(src.shape, 4)
    return np.argwhere(scores), scores[scores > 0].astype(float)


def structure_tensor(
    src: Array, gradient_size: int, block_size: int, border: str, border_value: int
) -> list[Array]:
    """A, B and C. They are summed as integers, so that corners which tie do so exactly."""
    gx, gy = (each.astype(np.int64) for each in sobel(src, gradient_size, border, border_value))
    unit = 2 ** (gradient_size - 1) * 255 * block_size
    blocks = (neighbours(each, block_size, block_size, border, 0) for each in (gx * gx, gy * gy, gx * gy))
    return [np.einsum("ij...->...", each) / unit**2 for each in blocks]


def harris_margin(gradient_size: int, block_size: int, border: str) -> int:
    return gradient_size // 2 + block_size // 2 + 1 if border == "undefined" else 0


def spread_out(points: Array, min_distance: float, shape: tuple[int, ...]) -> Array:
    """The points that are not nearer than `min_distance` to an earlier one that is kept."""
    blocked, kept, reach = np.zeros(shape, bool), [], int(min_distance)
    rows, cols = np.ogrid[: shape[0], : shape[1]]
    for index, (y, x) in enumerate(points.tolist()):
        if not blocked[y, x]:
            kept.append(index)
            ys, xs = slice(max(0, y - reach), y + reach + 1), slice(max(0, x - reach), x + reach + 1)
            blocked[ys, xs] |= (rows[ys] - y) ** 2 + (cols[:, xs] - x) ** 2 < min_distance**2
    return points[kept]


def harris_corners(
    src: Array,
    threshold: float,
    min_distance: float,
    sensitivity: float,
    gradient_size: int,
    block_size: int,
    border: str,
    border_value: int,
) -> tuple[Array, Array]:
    """Harris corners of one image: `points` as int32 `(y, x)`, strongest first, and float32 `strengths`.

    1. `(Ix, Iy)` is the `sobel` gradient divided by `2^(gradient_size - 1) * 255 * block_size`. Outside the
       image it is replicated under `replicate`, and otherwise 0.
    2. With `A`, `B`, `C` the sums of `Ix^2`, `Iy^2`, `Ix Iy` over the block around a pixel, its strength is
       `R = A B - C^2 - sensitivity (A + B)^2`.
    3. Candidates have `R > threshold` and survive `non_maxima_suppression` with a border of 0. Under an
       undefined border they lie at least `gradient_size // 2 + block_size // 2 + 1` from every edge.
    4. By falling `R`, ties in raster order, each is kept unless a kept one is nearer than `min_distance`.
    """
    a, b, c = structure_tensor(src, gradient_size, block_size, border, border_value)
    response = a * b - c * c - sensitivity * (a + b) ** 2
    peaks = non_maxima_suppression(np.where(response > threshold, response, 0), "constant", 0)
    candidates = (peaks > 0) & inside(src.shape, harris_margin(gradient_size, block_size, border))
    ranked = np.argwhere(candidates)[np.argsort(-response[candidates], kind="stable")]
    points = spread_out(ranked, min_distance, src.shape)
    return points, response[tuple(points.T)]
