"""The exact length and direction of integer gradients."""

import functools
import math
from fractions import Fraction

from implementations.cpu.elementary import fast_sqrt, polynomial
from implementations.cpu.simd import (
    F32,
    F64,
    S32,
    U32,
    Value,
    Variable,
    any_lane,
    convert,
    fma,
    gather,
    inline,
    maximum,
    minimum,
    round_even,
    select,
    sqrt,
    when,
)
from implementations.cpu.tables import constant_table

_ARCTANGENT = (0.9999961, -0.33317396, 0.19807999, -0.13233893, 0.07963202, -0.03361044, 0.006813603)
"""A minimax fit in the square, on 0..1, within 2.5e-7 radians."""

_DOUBT = 1e-4
"""Three times the most, in steps, by which the fit and float32 can be off."""

_PI = Fraction("3.14159265358979323846264338327950288419716939937510")


@functools.cache
def _tangent(turn: Fraction) -> tuple[float, float]:
    """As the sum of two doubles, from Lambert's continued fraction."""
    angle, denominator = 2 * _PI * turn, Fraction(41)
    for odd in range(39, 0, -2):
        denominator = odd - angle * angle / denominator
    tangent = Fraction(1) if 8 * turn == 1 else angle / denominator
    return float(tangent), float(tangent - Fraction(float(tangent)))


def _octant_angle(low: Value, high: Value, steps: int, shift: float) -> Value:
    """`atan(low / high)` in `steps` to the turn, on the right side of every whole number less `shift`."""
    ratio = convert(low, F32) / maximum(convert(high, F32), 1.0)
    estimate = ratio * polynomial(ratio * ratio, [each * steps / math.tau for each in _ARCTANGENT])
    angle = Variable(select(low == 0, 0.0, select(low == high, steps / 8, estimate)))
    nearest = round_even(estimate + shift if shift else estimate)
    doubtful = (abs(estimate - (nearest - shift)) < _DOUBT) & (low != 0) & (low != high)
    with when(any_lane(doubtful), likely=False):
        tangents = [_tangent((step - Fraction(shift)) / steps) for step in range(steps // 8 + 1)]
        index, x = convert(nearest, S32), convert(high, F64)
        head, tail = (
            gather(constant_table(part, F64), index, doubtful) for part in zip(*tangents, strict=True)
        )
        beyond = fma(-x, head, convert(low, F64)) > x * tail
        angle.value = select(doubtful, nearest - shift + select(beyond, 0.25, -0.25), angle.value)
    return angle.value


@inline
def phase_of(gx: Value, gy: Value, phase_type: str, small: bool = False) -> Value:
    """The `phase` of vectors of int32, as int32. It is quicker for `small` ones, of at most 24 bits."""
    signed = phase_type == "signed"
    steps = 256 if signed else 360
    x, y = (abs(convert(g, F32)) if small else convert(abs(g), U32) for g in (gx, gy))
    angle = _octant_angle(minimum(x, y), maximum(x, y), steps, 0.5 if signed else 0)
    angle = select(y > x, steps / 4 - angle, angle)
    angle = select((gx if signed else gx ^ gy) < 0, steps / 2 - angle, angle)
    return convert(select(gy < 0, 256.5 - angle, angle + 0.5), S32) & 255 if signed else convert(angle, S32)


@inline
def rounded_root(square: Value) -> Value:
    """The integer nearest to the root of an int32 up to 2^30, or of an int64 up to 2^62."""
    estimate = fast_sqrt(convert(square, F32)) if square.dtype == S32 else sqrt(convert(square, F64))
    root = convert(estimate, square.dtype)
    # The estimate is one off only next to a perfect square, where this still gives the nearest.
    return select(square > root * root + root, root + 1, root)
