"""Lane-by-lane arithmetic beyond Python's operators. Scalars work too."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from implementations.cpu.host import AVX512, FEATURES, HAS_QUADS, VECTOR_BYTES
from implementations.cpu.lanes import bitcast, concatenate, deinterleave, shuffle, split
from implementations.cpu.trace import (
    S16,
    S32,
    U8,
    U16,
    Value,
    alike,
    builder,
    call,
    convert,
    inline,
    intrinsic,
    ir_type,
    select,
)


def _by_sign(name: str, a: Any, b: Any) -> Value:
    a, b = alike(a, b)
    return intrinsic(("s" if a.dtype.kind == "i" else "u") + name, a, b)


@inline
def minimum(a: Any, b: Any) -> Value:
    """The lesser; `a` if either is NaN, so that `minimum(x, bound)` keeps a NaN."""
    a, b = alike(a, b)
    return select(b < a, b, a) if a.dtype.kind == "f" else _by_sign("min", a, b)


@inline
def maximum(a: Any, b: Any) -> Value:
    """The greater; `a` if either is NaN."""
    a, b = alike(a, b)
    return select(b > a, b, a) if a.dtype.kind == "f" else _by_sign("max", a, b)


@inline
def clamp(value: Any, low: Any, high: Any) -> Value:
    return minimum(maximum(value, low), high)


@inline
def saturate(value: Value, dtype: DTypeLike) -> Value:
    """Integers clamped to the range of another integer type, and converted to it."""
    if VECTOR_BYTES == 32 and (value.dtype, value.lanes, np.dtype(dtype)) == (S32, 32, U8):
        # LLVM would clamp first, and restore the order of the halves after each step.
        a, b, c, d = split(value, 4)
        words = (x86_instruction("packssdw", "", S16, *pair) for pair in ((a, b), (c, d)))
        mixed = bitcast(x86_instruction("packuswb", "", U8, *words), S32)
        return bitcast(shuffle(mixed, (0, 4, 1, 5, 2, 6, 3, 7)), U8)
    old, new = np.iinfo(value.dtype.name), np.iinfo(np.dtype(dtype).name)
    return convert(clamp(value, max(old.min, new.min), min(old.max, new.max)), dtype)


@inline
def add_saturated(a: Any, b: Any) -> Value:
    return _by_sign("add.sat", a, b)


@inline
def subtract_saturated(a: Any, b: Any) -> Value:
    return _by_sign("sub.sat", a, b)


@inline
def multiply_high(a: Any, b: Any) -> Value:
    """The upper half of the product of integers."""
    a, b = alike(a, b)
    wide = f"{a.dtype.kind}{2 * a.dtype.itemsize}"
    return convert((convert(a, wide) * convert(b, wide)) >> 8 * a.dtype.itemsize, a.dtype)


@inline
def fma(a: Any, b: Any, c: Any) -> Value:
    """`a * b + c`, rounded once."""
    return intrinsic("fma", a, b, c)


@inline
def sqrt(value: Value) -> Value:
    return intrinsic("sqrt", value)


@inline
def floor(value: Value) -> Value:
    return intrinsic("floor", value)


@inline
def trunc(value: Value) -> Value:
    return intrinsic("trunc", value)


@inline
def round_even(value: Value) -> Value:
    return intrinsic("rint", value)


@inline
def round_away(value: Value) -> Value:
    return intrinsic("round", value)


@inline
def copysign(magnitude: Any, sign: Any) -> Value:
    return intrinsic("copysign", magnitude, sign)


@inline
def count_ones(value: Value) -> Value:
    return intrinsic("ctpop", value)


@inline
def trailing_zeros(value: Value) -> Value:
    return value.like(builder().cttz(value.ir, ir.IntType(1)(0)))


def fills_registers(vector: Value) -> bool:
    return bool(vector.lanes) and vector.lanes * vector.dtype.itemsize % VECTOR_BYTES == 0


def by_register(instruction: Callable[..., Value], *vectors: Value) -> Value:
    """Apply an instruction that takes exactly one register to vectors that fill several."""
    registers = vectors[0].lanes * vectors[0].dtype.itemsize // VECTOR_BYTES
    return concatenate(*map(instruction, *(split(vector, registers) for vector in vectors)))


def x86_instruction(avx2: str, avx512: str, dtype: str, *vectors: Value) -> Value:
    """An instruction that LLVM would not find in generic code, by the names of its two intrinsics."""
    name = f"llvm.x86.avx512.{avx512}.512" if AVX512 else f"llvm.x86.avx2.{avx2}"
    result = ir_type(dtype, VECTOR_BYTES // np.dtype(dtype).itemsize)
    return by_register(lambda *parts: Value(call(name, result, *(p.ir for p in parts)), dtype), *vectors)


@inline
def multiply_add_pairs(a: Value, b: Value) -> Value:
    """`a[2i] * b[2i] + a[2i+1] * b[2i+1]`, in half as many lanes.

    int16 by int16 gives int32, which wraps. uint8 by int8 gives int16, which saturates.
    """
    of_bytes = a.dtype.itemsize == 1
    if "avx2" in FEATURES and fills_registers(a):
        if of_bytes:
            return x86_instruction("pmadd.ub.sw", "pmaddubs.w", S16, a, b)
        return x86_instruction("pmadd.wd", "pmaddw.d", S32, a, b)
    wide = S16 if of_bytes else S32
    even, odd = deinterleave(convert(a, wide) * convert(b, wide), 2)
    return add_saturated(even, odd) if of_bytes else even + odd


@inline
def multiply_add_quads(total: Value, a: Value, b: Value) -> Value:
    """Each int32 lane of `total` plus the products of four uint8 of `a` and four int8 of `b`. It wraps."""

    def instruction(*parts: Value) -> Value:
        # Newer versions of LLVM take vectors of bytes, but still read this form.
        name = f"llvm.x86.avx512.vpdpbusd.{8 * VECTOR_BYTES}"
        return parts[0].like(call(name, parts[0].ir.type, *(each.ir for each in parts)))

    if HAS_QUADS and fills_registers(total):
        return by_register(instruction, total, bitcast(a, S32), bitcast(b, S32))
    x, y = bitcast(a, U16), bitcast(b, S16)
    even, odd = (multiply_add_pairs(bitcast(x << n >> 8, S16), y << n >> 8) for n in (8, 0))
    return total + even + odd
