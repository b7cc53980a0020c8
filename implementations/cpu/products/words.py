"""Operands are packed into 32-bit words, which one instruction multiplies and adds to a sum."""

from typing import NamedTuple

from implementations.cpu.simd import (
    F32,
    S8,
    S16,
    S32,
    U8,
    Value,
    bitcast,
    fma,
    multiply_add_pairs,
    multiply_add_quads,
)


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
        return multiply_add_quads(total, bitcast(x, U8), bitcast(weight, S8))
    return total + multiply_add_pairs(bitcast(x, S16), bitcast(weight, S16))
