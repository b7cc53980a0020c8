"""Borders for filters that go down the columns first, and so read the source's rows where they are."""

from typing import Any

from numpy.typing import DTypeLike

from implementations.cpu.neighbourhood import Border, Lines
from implementations.cpu.simd import (
    Pointer,
    Rows,
    address_of,
    clamp,
    convert,
    lanes_of,
    loop,
    pointer,
    row,
    select,
    splat,
    store,
    when,
)


class SourceRows:
    """The rows of an image, and those above and below it."""

    def __init__(self, src: Rows, border: Border, dtype: DTypeLike) -> None:
        self._src, self._border, self._dtype = src, border, dtype
        self._constant = Lines(dtype, 1, src.width)
        with when(~border.replicate):
            for x in loop(0, src.width, lanes_of(dtype)):
                store(self._constant[0] + x, splat(border.value, lanes_of(dtype), dtype))

    def at(self, y: Any, top: Any = 0) -> Pointer:
        """Row `y` of the image that starts at row `top`."""
        nearest = clamp(y, 0, self._border.height - 1)
        addresses = map(address_of, (row(self._src, top + nearest, self._dtype), self._constant[0]))
        return pointer(select((nearest == y) | self._border.replicate, *addresses), self._dtype)

    def release(self) -> None:
        self._constant.release()


def extend_ends(line: Pointer, width: Any, reach: int, replicate: Any, value: Any = 0) -> None:
    """Write `reach` elements before and after a row of `Lines`."""
    left, right = (select(replicate, line[x], convert(value, line.dtype)) for x in (0, width - 1))
    for x in range(reach):
        line[-1 - x], line[width + x] = left, right
