"""Float32 functions of vectors, accurate for every input. NaN gives NaN; subnormal results may become 0.

The polynomials are minimax fits of relative error, lowest power first.
"""

import math
import operator
from collections.abc import Sequence

import numpy as np

from implementations.cpu.arithmetic import by_register, fills_registers
from implementations.cpu.host import AVX512
from implementations.cpu.simd import (
    F32,
    S32,
    S64,
    U32,
    U64,
    Value,
    Variable,
    any_lane,
    bitcast,
    convert,
    copysign,
    fma,
    gather,
    inline,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    when,
)
from implementations.cpu.tables import constant_table
from implementations.cpu.trace import call, ir_type

_EXPM1 = (0.49999997, 0.16666546, 0.041667435, 0.008366259, 0.0013870646)  # On ±ln(2)/2.
_LOG = (
    -0.5000006,
    0.3333355,
    -0.24993494,
    0.19977105,
    -0.16822086,
    0.14983045,
    -0.12070035,
    0.05417337,
)  # On -1/4..1/2.
_LOG1P = (
    -0.4999993,
    0.33330476,
    -0.24958247,
    0.19693746,
    -0.1535085,
    0.10673169,
    -0.057594087,
    0.020168265,
    -0.003310628,
)  # On 0..1.
_SIN = (-0.16666658, 0.00833303, -0.00019806842, 2.5994661e-06)  # In the square, on ±1.59.
# A minimax fit of the normal distribution's tail beyond x, divided by exp(-x² / 2), on 0..13.2.
_TAIL_NUMERATOR = (0.5, 0.43476915, 0.18060683, 0.039742216, 0.0039824652)
_TAIL_DENOMINATOR = (1.0, 1.6674231, 1.1916214, 0.4625271, 0.09962657, 0.009982412)
_GELU_UNDERFLOW = 13.15

ROUNDER = 1.5 * 2**23
"""Adding it rounds a small float to an integer, which then sits in the low bits of the sum."""

_SMALLEST_NORMAL = 2.0**-126
_TWO_OVER_PI = 0xA2F9836E4E441529FC2757D1F534DDC0DB6295993C439041FE5163AB  # Times 2^224.
_AROUND_ONE_OR_NAN = 0x0B  # A mantissa in 0.75..1.5, and NaN for a negative number.
_ALL_LANES, _CURRENT_ROUNDING = ir_type("int16")(-1), ir_type(S32)(4)


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = splat(coefficients[-1], x.lanes, x.dtype)
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def reduce(x: Value, period: float, terms: int) -> tuple[Value, Value, Value]:
    """`x = n * period + r`. Returns n as a float, r, and an int32 whose low bits are n's."""
    rounded = fma(x, 1 / period, ROUNDER)
    n = rounded - ROUNDER
    for _ in range(terms):
        leading = float(np.float32(period))
        x, period = fma(n, -leading, x), period - leading
    return n, x, bitcast(rounded, S32)


def power_of_two(n: Value) -> Value:
    return bitcast((n + 127) << 23, F32)


def has_avx512(x: Value) -> bool:
    return AVX512 and fills_registers(x)


def avx512(name: str, *vectors: Value, mode: int | None = None, rounding: bool = False) -> Value:
    """A float instruction, by the name of its intrinsic; `mode` is its immediate operand."""

    def instruction(*parts: Value) -> Value:
        operands = [part.ir for part in parts] + ([] if mode is None else [ir_type(S32)(mode)])
        operands += [parts[0].ir, _ALL_LANES] + [_CURRENT_ROUNDING] * rounding
        return parts[0].like(call(f"llvm.x86.avx512.{name}.ps.512", parts[0].ir.type, *operands))

    return by_register(instruction, *vectors)


def exp_in_range(x: Value, near_ends: bool = True) -> Value:
    """`exp` for -104 < x < 90; without `near_ends`, for -87.4 < x < 88."""
    n, r, bits = reduce(x, math.log(2), 2)
    mantissa = polynomial(r, (1.0, 1.0, *_EXPM1))
    if has_avx512(x):
        return avx512("mask.scalef", mantissa, n, rounding=True)
    if not near_ends:
        return mantissa * power_of_two(bits)
    half = bits >> 1  # In two steps, because 2^128 is no float32.
    return mantissa * power_of_two(half) * power_of_two(bits - half)


@inline
def exp(x: Value) -> Value:
    # Subnormal results would cost some hundred cycles each.
    return select(x < math.log(_SMALLEST_NORMAL), 0.0, exp_in_range(minimum(x, 89.0)))


@inline
def exp_of_negative(x: Value) -> Value:
    """`exp` for x <= 0, which cannot overflow."""
    return select(x < math.log(_SMALLEST_NORMAL), 0.0, exp_in_range(x, near_ends=False))


def _expm1(x: Value, fit: Sequence[float], factor: int = 1) -> Value:
    """`expm1(factor * x) / factor`, for a power of two. Above 0 it is good only enough for `tanh`."""
    rounded = fma(x, factor / math.log(2), ROUNDER + 127)
    r = fma(rounded - (ROUNDER + 127), -math.log(2) / factor, x)
    scale = bitcast(bitcast(rounded, S32) << 23, F32)
    small = fma(r * r, polynomial(r, [each * factor**power for power, each in enumerate(fit, 1)]), r)
    return fma(small, scale, scale - 1.0 if factor == 1 else fma(scale, 1 / factor, -1 / factor))


@inline
def expm1_of_negative(x: Value, fit: Sequence[float] = _EXPM1) -> Value:
    return _expm1(maximum(x, -20.0), fit)


@inline
def tanh(x: Value) -> Value:
    grown = _expm1(minimum(abs(x), 10.0), _EXPM1, factor=2)
    return copysign(grown / (grown + 1.0), x)


@inline
def gelu(x: Value) -> Value:
    size = select(abs(x) > _GELU_UNDERFLOW, 0.0, abs(x))
    tail = size * polynomial(size, _TAIL_NUMERATOR) / polynomial(size, _TAIL_DENOMINATOR)
    return fma(-tail, exp_in_range(size * size * -0.5), maximum(x, 0.0))


divide = operator.truediv


@inline
def log(x: Value, fit: Sequence[float] = _LOG) -> Value:
    def from_parts(mantissa: Value, exponent: Value) -> Value:
        r = mantissa - 1.0
        return fma(exponent, math.log(2), fma(r * r, polynomial(r, fit), r))

    def of_normal(normal: Value) -> Value:
        bits = bitcast(normal, S32)
        exponent = (bits - int(np.float32(0.75).view(S32))) >> 23
        return from_parts(bitcast(bits - (exponent << 23), F32), convert(exponent, F32))

    if has_avx512(x):
        mantissa = avx512("mask.getmant", x, mode=_AROUND_ONE_OR_NAN, rounding=True)
        whole, own = (avx512("mask.getexp", each, rounding=True) for each in (x, mantissa))
        return from_parts(mantissa, whole - own)
    result = Variable(of_normal(x))
    unusual = bitcast(x, U32) - 0x00800000 >= 0x7F000000
    with when(any_lane(unusual) if x.lanes else unusual, likely=False):
        subnormal = of_normal(convert(bitcast(x, S32), F32)) - 149 * math.log(2)
        special = select(x > 0, select(x < 1, subnormal, x), select(x == 0, -math.inf, math.nan))
        result.value = select(unusual, special, result.value)
    return result.value


@inline
def log1p_of_fraction(x: Value) -> Value:
    """`log1p` for 0 <= x <= 1."""
    return x * polynomial(x, (1.0, *_LOG1P))


@inline
def rsqrt(x: Value) -> Value:
    if not has_avx512(x):
        return 1.0 / sqrt(x)
    estimate = avx512("rsqrt14", x)
    residual = fma(x * estimate, -estimate, 1.0)
    # The residual is NaN for 0 and infinity, where the estimate is exact.
    return select(residual == residual, fma(residual, estimate * 0.5, estimate), estimate)


@inline
def fast_sqrt(x: Value) -> Value:
    """Within 1 ULP, where `sqrt` is correctly rounded."""
    if not has_avx512(x):
        return sqrt(x)
    estimate = avx512("rsqrt14", x)
    root = x * estimate
    refined = fma(fma(root, estimate * -0.5, 0.5), root, root)
    return select((x == 0) | (x == math.inf), x, refined)


def _reduce_huge(x: Value) -> tuple[Value, Value]:
    """Payne and Hanek's reduction by pi: r, and an int32 whose lowest bit is n's."""
    # For each exponent, the worth of the mantissa's last place in half turns: modulo 2, to 95 binary places.
    worth = [(_TWO_OVER_PI << exponent) >> (225 + 150 - 95) for exponent in range(256)]
    bits = bitcast(x, S32)
    mantissa = convert(bits & 0x7FFFFF | 0x800000, U64)
    high, middle, low = (
        mantissa
        * convert(
            gather(constant_table([each >> shift & 0xFFFFFFFF for each in worth], U32), bits >> 23 & 255), U64
        )
        for shift in (64, 32, 0)
    )
    half_turns = (high << 32) + middle + (low >> 32)
    r = convert(convert(convert(half_turns << 1, S64), "float64") * (math.pi / 2**64), F32)
    odd = convert((half_turns + 2**62) >> 63, S32) ^ bits >> 31
    return r + (x - x), odd  # x - x is NaN for an infinity.


@inline
def sin(x: Value) -> Value:
    """Of a vector."""
    n, r, bits = reduce(x, math.pi, 1)
    reduced, odd = Variable(fma(n, 3.4302490e-15, fma(n, 8.742278e-08, r))), Variable(bits)  # The rest of pi.
    huge = abs(x) > 2.0**16
    with when(any_lane(huge), likely=False):
        for variable, exact in zip((reduced, odd), _reduce_huge(x), strict=True):
            variable.value = select(huge, exact, variable.value)
    r = bitcast(bitcast(reduced.value, S32) ^ odd.value << 31, F32)
    return r * polynomial(r * r, (1.0, *_SIN))
