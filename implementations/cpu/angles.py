"""The exact length and direction of integer gradients."""

import functools
import math
from fractions import Fraction

from implementations.cpu.elementary import fast_sqrt, polynomial
from implementations.cpu.simd import (
    F32,
    F64,
    S32,
    Value,
    Variable,
    any_lane,
    convert,
    fma,
    gather,
    inline,
    maximum,
    minimum,
    select,
    sqrt,
    when,
)
from implementations.cpu.tables import constant_table

_ARCTANGENT = (0.9999961, -0.33317396, 0.19807999, -0.13233893, 0.07963202, -0.03361044, 0.006813603)
"""A minimax fit in the square, on 0..1, within 2.5e-7 radians."""

_FRACTION_BITS = 13
"""An angle is held to 2^-13 of a step: three times the most by which the fit and float32 can be off."""

_PI = Fraction("3.14159265358979323846264338327950288419716939937510")


@functools.cache
def _tangent(turn: Fraction) -> tuple[float, float]:
    """As the sum of two doubles, from Lambert's continued fraction."""
    angle, denominator = 2 * _PI * turn, Fraction(41)
    for odd in range(39, 0, -2):
        denominator = odd - angle * angle / denominator
    tangent = Fraction(1) if 8 * turn == 1 else angle / denominator
    return float(tangent), float(tangent - Fraction(float(tangent)))


def _octant_step(low: Value, high: Value, steps: int, shift: float) -> tuple[Value, Value]:
    """`floor(atan(low / high) + shift)` in `steps` to the turn, and whether the angle is 0 or 45 degrees."""
    one = 2**_FRACTION_BITS
    ratio = convert(low, F32) / convert(maximum(high, 1), F32)
    fit = polynomial(ratio * ratio, [each * one * steps / math.tau for each in _ARCTANGENT])
    raised = convert(fma(ratio, fit, shift * one + 1), S32)  # So never below the true angle.
    step, exact = Variable(raised >> _FRACTION_BITS), (low == 0) | (low == high)
    doubtful = (raised & (one - 2) == 0) & ~exact
    with when(any_lane(doubtful), likely=False):
        tangents = [_tangent((index - Fraction(shift)) / steps) for index in range(steps // 8 + 1)]
        head, tail = (
            gather(constant_table(part, F64), step.value, doubtful) for part in zip(*tangents, strict=True)
        )
        x = convert(high, F64)
        step.value -= convert(doubtful & (fma(-x, head, convert(low, F64)) < x * tail), S32)
    return step.value, exact


@inline
def phase_of(gx: Value, gy: Value, phase_type: str) -> Value:
    """The `phase` of vectors of int16 or int32, in their type."""
    signed = phase_type == "signed"
    x, y = (convert(abs(g), f"u{g.dtype}") for g in (gx, gy))
    step, exact = _octant_step(minimum(x, y), maximum(x, y), *((256, 0.5) if signed else (360, 0)))
    angle = convert(step, gx.dtype)
    if signed:
        angle = select(y > x, 64 - angle, angle)
        angle = select(gx < 0, 128 - angle, angle)
        return select(gy < 0, -angle, angle) & 255
    # In half degrees, odd between the whole ones, so that a mirror image is truncated the right way.
    halves = select(exact, 2 * angle, 2 * angle + 1)
    halves = select(y > x, 180 - halves, halves)
    return select(gx ^ gy < 0, 360 - halves, halves) >> 1


@inline
def rounded_root(square: Value) -> Value:
    """The integer nearest to the root of an int32 up to 2^30, or of an int64 up to 2^62."""
    estimate = fast_sqrt(convert(square, F32)) if square.dtype == S32 else sqrt(convert(square, F64))
    root = convert(estimate, square.dtype)
    # The estimate is one off only next to a perfect square, where this still gives the nearest.
    return select(square > root * root + root, root + 1, root)
