"""Where the elements of a resized axis lie in its source, as exact fractions."""

from typing import NamedTuple

import numpy as np

from validation.call import Call
from validation.tensor import Array


class Axis(NamedTuple):
    """An axis of length `n` that becomes `m` long."""

    n: int
    m: int
    sampling: str = "center"
    align_corners: bool = False

    @property
    def ratio(self) -> tuple[int, int]:
        return (self.n - 1, self.m - 1) if self.align_corners and self.m > 1 else (self.n, self.m)

    def positions(self, interpolation: str) -> tuple[Array, int]:
        """Numerators and their denominator. The floor of a `nearest` position is its index."""
        above, below = self.ratio
        centred = self.sampling == "center"
        shift = below * (self.align_corners if interpolation == "nearest" else -centred)
        return (2 * np.arange(self.m) + centred) * above + shift, 2 * below

    @property
    def inside(self) -> tuple[int, int]:
        """The first index whose `bilinear` position is from 0 to n - 1, and the one past the last."""
        (above, below), centred = self.ratio, self.sampling == "center"
        if above == 0:
            return 0, self.m
        start = centred * (above - below)
        return max(0, -(start // (2 * above))), min(
            self.m, (2 * below * (self.n - 1) - start) // (2 * above) + 1
        )


def axes_of(call: Call) -> list[Axis]:
    """The rows and the columns of a call of `scale`."""
    sides = zip(call.src.shape[-2:], call.size, strict=True)
    return [Axis(n, m, call.sampling, call.align_corners) for n, m in sides]


def averages(call: Call) -> bool:
    """Area interpolation that shrinks neither axis is nearest interpolation."""
    return call.interpolation == "area" and any(axis.n > axis.m for axis in axes_of(call))
