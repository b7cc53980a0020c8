"""`x^y` of float32 vectors, with C's special cases."""

import math

import numpy as np

from implementations.cpu.elementary import exp_in_range, polynomial
from implementations.cpu.simd import (
    F32,
    S32,
    U32,
    Value,
    Variable,
    any_lane,
    bitcast,
    clamp,
    convert,
    copysign,
    fma,
    select,
    splat,
    trunc,
    when,
)

_ATANH = (1 / 3, 1 / 5, 1 / 7, 1 / 9, 1 / 11)
_LN2_HIGH = 0.693145751953125
"""Short enough for its product with any exponent to be exact."""


def _split_log(x: Value, shift: Value) -> tuple[Value, Value]:
    """`ln(x / 2^shift)` of a positive normal x as a sum of two floats: `y` magnifies its error 88 times."""
    bits = bitcast(x, S32)
    exponent = (bits - int(np.float32(math.sqrt(0.5)).view(S32))) >> 23
    f = bitcast(bits - (exponent << 23), F32) - 1.0
    # ln(1 + f) = 2 atanh(s)
    inverse = 1.0 / (f + 2.0)
    s = f * inverse
    s_error = fma(-s, f, fma(s, -2.0, f)) * inverse
    square = s * s
    tail = fma(square, fma(s, polynomial(square, _ATANH), s_error), s_error)

    n = convert(exponent, F32) - shift
    whole = n * _LN2_HIGH
    leading = fma(s, 2.0, whole)
    rest = fma(tail, 2.0, fma(n, math.log(2) - _LN2_HIGH, fma(s, 2.0, whole - leading)))
    high = leading + rest
    return high, rest - (high - leading)


def _positive_power(x: Value, y: Value, shift: Value) -> Value:
    high, low = _split_log(x, shift)
    product = y * high
    bounded = clamp(product, -103.99, 89.0)
    # The second factor is 1 + the product's error. The first must not overflow where that makes up for it.
    lowered = bounded - 2.0**-15
    error = select(product == bounded, fma(y, low, fma(y, high, -lowered)), 0.0)
    return exp_in_range(lowered) * (1.0 + error)


def power(x: Value, y: Value) -> Value:
    unusual = any_lane((bitcast(x, U32) - 0x00800000 >= 0x7F000000) | ~(abs(y) < math.inf))
    size, shift = Variable(x), Variable(splat(0.0, x.lanes))
    with when(unusual):
        subnormal = abs(x) < 2.0**-126
        size.value = select(subnormal, convert(bitcast(abs(x), S32), F32), abs(x))
        shift.value = select(subnormal, 149.0, shift.value)
    result = Variable(_positive_power(size.value, y, shift.value))
    with when(unusual):
        limit = select((abs(x) > 1) == (y > 0), math.inf, 0.0)
        value = select((x == 0) | (abs(x) == math.inf), limit, result.value)
        value = select(abs(x) == 1, 1.0, value)
        whole = trunc(y) == y
        value = select(whole & (trunc(y * 0.5) != y * 0.5), copysign(value, x), value)
        undefined = (x != x) | (y != y) | (~whole & (x < 0) & (x > -math.inf))
        result.value = select((x == 1) | (y == 0), 1.0, select(undefined, math.nan, value))
    return result.value
