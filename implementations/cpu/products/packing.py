"""Turns a block of an operand into words."""

import functools
import operator
from typing import Any

from implementations.cpu.jit import Function, kernel
from implementations.cpu.products.blocks import move_lines, move_square
from implementations.cpu.products.words import FLOAT, QUAD, Word
from implementations.cpu.simd import (
    LANES,
    S32,
    Value,
    bitcast,
    convert,
    inline,
    iota,
    load,
    loop,
    minimum,
    pointer,
    select,
    store,
)


@kernel
def packer(dtype: str, word: Word, within: bool, transpose: bool) -> Function:
    """The terms of a word are neighbours `within` a line, or else across lines. Spare terms stand for 0.

    Strides are in bytes for the source and in words for the destination. The bytes of a QUAD are xored
    with `flip`, and `zero` is their zero point after that.
    """
    terms, bits = word.terms, 16 if word.terms < 4 else 8

    @inline
    def pack(
        src: Value,
        stride: Value,
        lines: Value,
        length: Value,
        zero: Value,
        flip: Value,
        dst: Value,
        dst_stride: Value,
    ) -> None:
        def elements(line: Any, x: Any, lanes: int, count: Any) -> Value:
            return load(pointer(src + line * stride, dtype) + x, lanes, count)

        def fields(stored: Value, present: Any) -> Value:
            narrow = convert(stored, f"uint{bits}")
            return select(present, narrow ^ flip, zero) if word == QUAD else select(present, narrow - zero, 0)

        def read(line: Any, x: Any, count: Any) -> Value:
            if word == FLOAT:
                return elements(line, x, LANES, count) + 0.0  # Leaves no -0, which marks padding.
            if within and terms > 1:
                left = minimum(length - terms * x, terms * LANES)
                present = iota(terms * LANES, f"int{bits}") < left
                return bitcast(fields(elements(line, terms * x, terms * LANES, left), present), S32)
            sources = [terms * line + i for i in range(terms)]
            parts = (fields(elements(minimum(y, lines - 1), x, LANES, count), y < lines) for y in sources)
            return functools.reduce(
                operator.or_, (convert(part, S32) << i * bits for i, part in enumerate(parts))
            )

        def write(line: Any, x: Any, count: Any, words: Value) -> None:
            store(pointer(dst, word.dtype) + line * dst_stride + x, words, count)

        height = lines if within else (lines + terms - 1) // terms
        width = (length + terms - 1) // terms if within else length
        if not transpose:
            move_lines(read, write, height, width)
            return
        for line in loop(0, height, LANES):
            for x in loop(0, width, LANES):
                move_square(read, write, line, x, height, width, word.dtype)

    def run(
        src: int, stride: int, lines: int, length: int, zero: int, flip: int, dst: int, dst_stride: int
    ) -> None:
        pack(src, stride, lines, length, zero, flip, dst, dst_stride)

    return run
