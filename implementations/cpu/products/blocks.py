"""Moves a matrix vector by vector, as it is or transposed."""

from collections.abc import Callable, Sequence
from typing import Any

from implementations.cpu.simd import LANES, Value, either, load, loop, minimum, shuffle, stack, store

Read = Callable[[Any, Any, Any], Value]
"""`(line, x, count)`: the vector at `x` in a line that has `count` elements left; None means enough."""
Write = Callable[[Any, Any, Any, Value], None]


def transposed(vectors: Sequence[Value]) -> list[Value]:
    """A square of lanes, by swapping ever larger blocks across its diagonal."""
    rows, size = list(vectors), len(vectors)
    for block in (1 << bit for bit in range(size.bit_length() - 1)):
        low = [size + lane - block if lane & block else lane for lane in range(size)]
        high = [size + lane if lane & block else lane + block for lane in range(size)]
        for upper in (each for each in range(size) if not each & block):
            first, second = rows[upper], rows[upper + block]
            rows[upper], rows[upper + block] = shuffle(first, low, second), shuffle(first, high, second)
    return rows


def move_lines(read: Read, write: Write, lines: Value, length: Value) -> None:
    for line in loop(0, lines):
        for x in loop(0, length, LANES):
            write(line, x, length - x, read(line, x, length - x))


def move_square(
    read: Read,
    write: Write,
    line: Value,
    x: Value,
    lines: Value,
    length: Value,
    dtype: str,
    unroll: bool = True,
) -> None:
    """The square at `line, x` of a matrix of `lines` by `length` goes to `x, line`, transposed."""
    for whole in either((lines - line >= LANES) & (length - x >= LANES)) if unroll else [False]:
        if whole:
            for i, vector in enumerate(transposed([read(line + i, x, None) for i in range(LANES)])):
                write(x + i, line, None, vector)
            continue
        square = stack(dtype, LANES * LANES)
        for at in loop(0, minimum(lines - line, LANES)):
            store(square + at * LANES, read(line + at, x, length - x))
        for i, vector in enumerate(transposed([load(square + i * LANES, LANES) for i in range(LANES)])):
            store(square + i * LANES, vector)
        for at in loop(0, minimum(length - x, LANES)):
            write(x + at, line, lines - line, load(square + at * LANES, LANES))
