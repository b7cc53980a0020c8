"""Sobel gradients a row at a time, for detectors that never store them."""

from collections.abc import Iterator

from implementations.cpu.columns import SourceRows, extend_ends
from implementations.cpu.linear import weighted_sum
from implementations.cpu.neighbourhood import Border, Lines
from implementations.cpu.simd import (
    S16,
    S32,
    U8,
    Rows,
    Value,
    clamp,
    convert,
    lanes_of,
    load,
    loop,
    select,
    store,
)
from implementations.weights import gradient_weights

STEP = lanes_of(S16)


class GradientRows:
    def __init__(self, src: Rows, border: Border, size: int) -> None:
        self._width, self._border, self._size = src.width, border, size
        self._rows, self._lines = SourceRows(src, border, U8), Lines(S16, 2, src.width)
        self._smooth, self._diff = gradient_weights("sobel", size)

    def vectors(self, y: Value) -> Iterator[tuple[Value, Value, Value]]:
        """Loop over `(x, gx, gy)` along a row. Above and below the image the gradient is replicated or 0."""
        width, border, reach = self._width, self._border, self._size // 2
        nearest = clamp(y, 0, border.height - 1)
        sources = [self._rows.at(nearest + i - reach) for i in range(self._size)]
        smoothed, differences = self._lines[0], self._lines[1]
        for x in loop(0, width, STEP):
            column = [load(at + x, STEP, width - x) for at in sources]
            store(smoothed + x, weighted_sum(column, self._smooth, S16))
            store(differences + x, weighted_sum(column, self._diff, S16))
        extend_ends(smoothed, width, reach, border.replicate, border.value * sum(self._smooth))
        extend_ends(differences, width, reach, border.replicate)
        dtype = S32 if self._size == 7 else S16
        keep = convert(select((nearest == y) | border.replicate, -1, 0), dtype)
        for x in loop(0, width, STEP):
            gx, gy = (
                weighted_sum([load(line + x + j - reach, STEP) for j in range(self._size)], weights, dtype)
                for line, weights in ((smoothed, self._diff), (differences, self._smooth))
            )
            yield x, gx & keep, gy & keep

    def release(self) -> None:
        self._rows.release()
        self._lines.release()
