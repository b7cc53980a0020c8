"""The image gradient and its polar form."""

import math
from fractions import Fraction
from functools import cache

import numpy as np

from validation.reference.neighbourhood import neighbours
from validation.reference.quantization import saturate
from validation.tensor import Array


def derivative(src: Array, border: str, border_value: int) -> tuple[Array, Array]:
    """Central differences without halving: `gx = P[y, x+1] - P[y, x-1]`, `gy = P[y+1, x] - P[y-1, x]`."""
    window = neighbours(src.astype(np.int16), 3, 3, border, border_value)
    return window[1, 2] - window[1, 0], window[2, 1] - window[0, 1]


def rounded_length(gx: Array, gy: Array) -> Array:
    """`round(sqrt(gx^2 + gy^2))` as int64. Past 2^26 float64 can be one off, which integers then settle."""
    square = np.square(gx, dtype=np.int64).view(np.uint64) + np.square(gy, dtype=np.int64).view(np.uint64)
    root = np.rint(np.sqrt(square)).astype(np.uint64)
    too_low, too_high = square > root * root + root, (square <= root * root - root) & (root > 0)
    return root.astype(np.int64) + too_low - too_high


def magnitude(gx: Array, gy: Array, norm: str) -> Array:
    """The gradient's length, saturated: `|gx| + |gy|` for `l1`, `round(sqrt(gx^2 + gy^2))` for `l2`."""
    if norm == "l1":
        return saturate(np.abs(gx, dtype=np.int64) + np.abs(gy, dtype=np.int64), gx.dtype)
    return saturate(rounded_length(gx, gy), gx.dtype)


@cache
def _tangent(half_turns: Fraction) -> Fraction:
    """To about 38 digits, from the series of sine and cosine."""
    angle = half_turns % 1 * Fraction("3.1415926535897932384626433832795028841972")
    terms = [(-1) ** (n // 2) * angle**n / math.factorial(n) for n in range(50)]
    return Fraction(sum(terms[1::2]), sum(terms[::2]))


def phase(gx: Array, gy: Array, phase_type: str) -> Array:
    """The gradient's direction as uint8, with `t = atan2(gy, gx) / pi`, and 0 for no gradient.

    `signed` is a full turn in 256 steps, rounded: `round(128 * (t + 2 if t < 0 else t)) mod 256`.
    `unsigned` is whole degrees, truncated: `floor(180 * (t + 1 if t < 0 else t))`, so 180 for gy = 0, gx < 0.
    """
    turns = np.arctan2(gy, gx, dtype=np.float64) / np.pi
    steps, period, shift = (128, 2, 0.5) if phase_type == "signed" else (180, 1, 0.0)
    position = steps * (turns + period * (turns < 0)) + shift
    step, nearest = np.floor(position).astype(np.int16), np.rint(position)
    # Two int32 values can come closer to a step than float64 resolves.
    doubtful = (np.abs(position - nearest) < 1e-12) & (gx != 0) & (gy != 0) & (gx != gy) & (gx != -gy)
    for at in map(tuple, np.argwhere(doubtful)):
        short = Fraction(int(gy[at]), int(gx[at])) < _tangent(Fraction(nearest[at] - shift) / steps)
        step[at] = nearest[at] - short
    return (step % 256).astype(np.uint8)
