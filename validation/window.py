"""Iteration spaces: which elements a kernel visits, and how they are shared out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from validation.errors import require


class BorderSize(NamedTuple):
    top: int = 0
    right: int = 0
    bottom: int = 0
    left: int = 0

    @classmethod
    def around(cls, rows: int, cols: int) -> Self:
        """The reach of a centred filter of this size."""
        return cls(rows // 2, cols // 2, rows // 2, cols // 2)


class Steps(tuple[int, ...]):
    """Elements handled by one iteration, for each axis."""

    def __new__(cls, steps: Iterable[int] = ()) -> Self:
        self = super().__new__(cls, steps)
        require(all(step >= 1 for step in self), f"steps must be at least 1, not {tuple(self)}")
        return self


class Dimension(NamedTuple):
    start: int
    end: int
    step: int = 1

    @property
    def iterations(self) -> int:
        return (self.end - self.start) // self.step


class Window(tuple[Dimension, ...]):
    """One `[start, end, step]` for each axis, in NumPy order; `end` is exclusive."""

    def __new__(cls, dimensions: Iterable[Sequence[int]]) -> Self:
        return super().__new__(cls, (Dimension(*each) for each in dimensions))

    @property
    def iterations(self) -> tuple[int, ...]:
        return tuple(dimension.iterations for dimension in self)


NO_BORDER = BorderSize()


def round_up(value: int, step: int) -> int:
    return -(-value // step) * step


def _window(
    anchor: Sequence[int], shape: Sequence[int], steps: Sequence[int] | None, growth: BorderSize
) -> Window:
    """The region moved outwards by `growth` (inwards where negative), rounded up to whole steps."""
    steps = Steps(steps or [1] * len(shape))
    require(len(anchor) == len(shape) == len(steps), "anchor, shape and steps need one entry for each axis")
    margins = [(0, 0)] * len(shape) + [(growth.top, growth.bottom), (growth.left, growth.right)]
    return Window(
        (first - before, first - before + round_up(max(0, length + before + after), step), step)
        for first, length, step, (before, after) in zip(anchor, shape, steps, margins[2:], strict=True)
    )


def calculate_max_window(
    anchor: Sequence[int],
    shape: Sequence[int],
    steps: Sequence[int] | None = None,
    skip_border: bool = False,
    border: BorderSize = NO_BORDER,
) -> Window:
    """The window over a valid region, less its border if `skip_border`."""
    growth = BorderSize(*(-side for side in border)) if skip_border else NO_BORDER
    return _window(anchor, shape, steps, growth)


def calculate_max_enlarged_window(
    anchor: Sequence[int],
    shape: Sequence[int],
    steps: Sequence[int] | None = None,
    border: BorderSize = NO_BORDER,
) -> Window:
    """The window over a valid region and its border."""
    return _window(anchor, shape, steps, border)


def calculate_max_window_horizontal(
    anchor: Sequence[int],
    shape: Sequence[int],
    steps: Sequence[int] | None = None,
    skip_border: bool = False,
    border: BorderSize = NO_BORDER,
) -> Window:
    """The window of a separable filter's first pass, which also makes the rows that the second reads."""
    if skip_border:
        growth = BorderSize(left=-border.left, right=-border.right)
    else:
        growth = BorderSize(top=border.top, bottom=border.bottom)
    return _window(anchor, shape, steps and [1] * (len(steps) - 1) + [steps[-1]], growth)


def split_window(window: Iterable[Sequence[int]], axis: int, index: int, total: int) -> Window:
    """Part `index` of `total` along `axis`. The first parts take the odd iterations."""
    dimensions = list(Window(window))
    start, end, step = dimensions[axis]
    require(0 <= index < total, f"part {index} of {total} does not exist")
    require((end - start) % step == 0, f"the window {start}..{end} is no multiple of its step {step}")
    share, extra = divmod((end - start) // step, total)
    first = index * share + min(index, extra)
    count = share + (index < extra)
    dimensions[axis] = Dimension(start + first * step, start + (first + count) * step, step)
    return Window(dimensions)
