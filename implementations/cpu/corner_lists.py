"""Lists of points that several threads find, each in its own rows, joined in raster order."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from implementations.cpu.jit import Function, Kernel, kernel
from implementations.cpu.simd import (
    F32,
    S32,
    S64,
    Pointer,
    Rows,
    Value,
    Variable,
    address_of,
    allocate,
    load,
    mask_bits,
    maximum,
    pointer,
    release,
    repeat_while,
    row,
    trailing_zeros,
    when,
)
from validation.tensor import Array


class Found:
    """The points of one part of the rows. Only the pages that they fill are ever touched."""

    def __init__(self, most: Value) -> None:
        self._entries, self._count = allocate(S32, 3 * most), Variable(0)

    def add(
        self, mask: Value, y: Value, x: Value, columns: tuple[Any, Any], strength: Callable[[Value], Any]
    ) -> None:
        """Append the marked lanes of the vector at `x` that lie in the range `columns`."""
        bits = Variable(mask_bits(mask))
        with repeat_while(lambda: bits.value != 0):
            column = x + trailing_zeros(bits.value)
            bits.value &= bits.value - 1
            with when((column >= columns[0]) & (column < columns[1]), likely=True):
                entry = self._entries + 3 * self._count.value
                entry[0], entry[1], pointer(entry, F32)[2] = y, column, strength(column)
                self._count.value += 1

    def hand_over(self, parts: Rows, first: Value) -> None:
        entry = row(parts, first, S64)
        entry[0], entry[1] = address_of(self._entries), self._count.value


def is_peak(window: Sequence[Pointer], x: Value, lanes: int, floor: Any) -> Value:
    """Marks the lanes of the middle row that are above `floor` and survive non-maxima suppression."""
    taps = [load(at + x + j, lanes) for at in window for j in (-1, 0, 1)]
    return (taps[4] >= reduce(maximum, taps[:4])) & (taps[4] > reduce(maximum, [*taps[5:], floor]))


@kernel
def _join() -> Function:
    def run(parts: Rows, points: Rows, strengths: Rows) -> None:
        places, scores, done = pointer(points, S32), pointer(strengths, F32), 0
        for part in range(parts.height):
            address, count = row(parts, part, S64)[0], row(parts, part, S64)[1]
            if address:
                entries = pointer(address, S32)
                for i in range(count):
                    places[2 * done], places[2 * done + 1] = entries[3 * i], entries[3 * i + 1]
                    scores[done] = pointer(entries, F32)[3 * i + 2]
                    done += 1
                release(entries)

    return run


def plan_list(
    finder: Kernel, rows: int, threads: int | None, work: float, *params: Any
) -> Callable[[Any], tuple[Array, Array]]:
    """`run(src)` for a kernel of `(first, last, *params, src, parts)` that hands over what it has `Found`."""
    launch, join = finder.split(rows, threads, work), _join()

    def run(src: Any) -> tuple[Array, Array]:
        parts = np.zeros((rows, 2), np.int64)
        launch(*params, src, parts)
        count = parts[:, 1].sum()
        points, strengths = np.empty((count, 2), np.int32), np.empty(count, np.float32)
        join(parts, points, strengths)
        return points, strengths

    return run
