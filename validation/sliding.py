"""How a detection window moves over the blocks of a HOG descriptor."""

from collections.abc import Sequence
from typing import NamedTuple

from validation.call import Call
from validation.tensor import Shape


class Sliding(NamedTuple):
    """Each is `(y, x)`."""

    span: Shape
    """The blocks in a window."""
    step: Shape
    """The blocks from one window to the next."""
    grid: Shape
    """The number of windows."""

    @staticmethod
    def span_of(window: Sequence[int], block: Sequence[int], stride: Sequence[int]) -> Shape:
        return tuple((w - b) // s + 1 for w, b, s in zip(window, block, stride, strict=True))


def sliding_of(call: Call) -> Sliding:
    span = Sliding.span_of(call.window_size, call.block_size, call.block_stride)
    step = tuple(w // s for w, s in zip(call.window_stride, call.block_stride, strict=True))
    grid = tuple((n - w) // s + 1 for n, w, s in zip(call.descriptor.shape[:2], span, step, strict=True))
    return Sliding(span, step, grid)
