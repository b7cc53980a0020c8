"""Operands are packed into 32-bit words, which one instruction multiplies and adds to a sum."""

from typing import NamedTuple

from implementations.cpu.host import AVX512, FEATURES
from implementations.cpu.simd import F32, LANES, S16, S32, Value, bitcast, fma, multiply_add_pairs
from implementations.cpu.trace import call

HAS_QUADS = "avx512vnni" in FEATURES if AVX512 else "avxvnni" in FEATURES


class Word(NamedTuple):
    dtype: str
    terms: int


FLOAT = Word(F32, 1)
SINGLE, PAIR = Word(S32, 1), Word(S32, 2)
"""One or two int16, less their zero point."""
QUAD = Word(S32, 4)
"""Four bytes, unsigned for inputs and signed for weights. Their zero points are taken out of the sums."""


def multiply_add(word: Word, x: Value, weight: Value, total: Value) -> Value:
    if word == FLOAT:
        return fma(x, weight, total)
    if word == QUAD:
        # Newer versions of LLVM take vectors of bytes, but still read this form.
        return total.like(
            call(f"llvm.x86.avx512.vpdpbusd.{32 * LANES}", total.ir.type, total.ir, x.ir, weight.ir)
        )
    return total + multiply_add_pairs(bitcast(x, S16), bitcast(weight, S16))
