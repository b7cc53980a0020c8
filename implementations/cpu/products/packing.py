"""Turns operands into 32-bit words: a float32, or one or two int16 less their zero point."""

from typing import Any

import numpy as np

from implementations.cpu.jit import Function, kernel
from implementations.cpu.products.blocks import move_lines, move_square
from implementations.cpu.simd import (
    F32,
    LANES,
    S16,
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
def packer(dtype: str, pairs: str | None, transpose: bool) -> Function:
    """`pairs` of integers are neighbours "within" a line or "across" two; an odd one out is paired with 0.

    Strides are in bytes for the source and in words for the destination.
    """
    real = np.dtype(dtype).kind == "f"
    word = F32 if real else S32

    @inline
    def pack(
        src: Value, stride: Value, lines: Value, length: Value, zero: Value, dst: Value, dst_stride: Value
    ) -> None:
        def elements(line: Any, x: Any, lanes: int, count: Any) -> Value:
            return load(pointer(src + line * stride, dtype) + x, lanes, count)

        def low_halves(line: Any, x: Any, count: Any) -> Value:
            return (convert(elements(line, x, LANES, count), S32) - zero) & 0xFFFF

        def read(line: Any, x: Any, count: Any) -> Value:
            if real:
                return elements(line, x, LANES, count) + 0.0  # Leaves no -0, which marks padding.
            if pairs == "within":
                left = minimum(length - 2 * x, 2 * LANES)
                halves = convert(elements(line, 2 * x, 2 * LANES, left), S16) - zero
                return bitcast(select(iota(2 * LANES, S16) < left, halves, 0), S32)
            if pairs == "across":
                high = low_halves(minimum(2 * line + 1, lines - 1), x, count) << 16
                return low_halves(2 * line, x, count) | select(2 * line + 1 < lines, high, 0)
            return low_halves(line, x, count)

        def write(line: Any, x: Any, count: Any, words: Value) -> None:
            store(pointer(dst, word) + line * dst_stride + x, words, count)

        height = (lines + 1) >> 1 if pairs == "across" else lines
        width = (length + 1) >> 1 if pairs == "within" else length
        if not transpose:
            move_lines(read, write, height, width)
            return
        for line in loop(0, height, LANES):
            for x in loop(0, width, LANES):
                move_square(read, write, line, x, height, width, word)

    def run(src: int, stride: int, lines: int, length: int, zero: int, dst: int, dst_stride: int) -> None:
        pack(src, stride, lines, length, zero, dst, dst_stride)

    return run
