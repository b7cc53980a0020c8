"""The functions of `elementary` for float16 inputs and results: within 2e-4, in about half the time."""

import math

from implementations.cpu import elementary
from implementations.cpu.elementary import ROUNDER, avx512, has_avx512, polynomial, power_of_two, reduce
from implementations.cpu.simd import F32, S32, Value, bitcast, clamp, floor, fma, maximum, minimum, sqrt

_EXP2 = (1.0, 0.6951168, 0.2276449, 0.0770671)  # On 0..1.
_EXPM1 = (0.50001657, 0.16749689, 0.041609786)  # On ±ln(2)/2.
_LOG = (-0.4999806, 0.3374479, -0.25717252, 0.14014831)  # On -1/4..1/2.
_LOG1P = (1.0, -0.49777436, 0.309224, -0.16136181, 0.04310564)  # On 0..1.
_SIN = (1.0, -0.1661019, 0.0076399823)  # In the square, on ±1.59.
_TANH = (0.99993557, 0.10179596, 0.0006515985), (1.0, 0.43474558, 0.012630302)  # In the square, on ±5.2.
_LOG2_TAIL = (-1.0000647, -1.1501745, -0.4612716, -0.05118551, 0.0071956133, -0.00061110634, 2.2990382e-05)

_ROUND_DOWN = 0x09


def _exp2(x: Value) -> Value:
    if has_avx512(x):
        fraction = avx512("mask.reduce", x, mode=_ROUND_DOWN, rounding=True)
        return avx512("mask.scalef", polynomial(fraction, _EXP2), x, rounding=True)
    x = minimum(x, 128.0)
    return polynomial(x - floor(x), _EXP2) * power_of_two(bitcast(floor(x) + ROUNDER, S32))


def exp(x: Value) -> Value:
    return _exp2(maximum(x * math.log2(math.e), -100.0))


def divide(a: Value | float, b: Value) -> Value:
    return a * avx512("rcp14", b) if has_avx512(b) else a / b


def expm1_of_negative(x: Value) -> Value:
    return elementary.expm1_of_negative(x, _EXPM1)


def tanh(x: Value) -> Value:
    x = clamp(x, -5.2, 5.2)
    numerator, denominator = (polynomial(x * x, each) for each in _TANH)
    return divide(x * numerator, denominator)


def log(x: Value) -> Value:
    return elementary.log(x, _LOG)


def log1p_of_fraction(x: Value) -> Value:
    return x * polynomial(x, _LOG1P)


def rsqrt(x: Value) -> Value:
    return avx512("rsqrt14", x) if has_avx512(x) else 1.0 / sqrt(x)


def fast_sqrt(x: Value) -> Value:
    return divide(1.0, rsqrt(x)) if has_avx512(x) else sqrt(x)


def sin(x: Value) -> Value:
    _, r, odd = reduce(x, math.pi, 2)
    return bitcast(bitcast(r, S32) ^ odd << 31, F32) * polynomial(r * r, _SIN)


def gelu(x: Value) -> Value:
    size = minimum(abs(x), 6.0)
    return fma(-size, _exp2(polynomial(size, _LOG2_TAIL)), maximum(x, 0.0))
