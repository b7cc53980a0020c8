"""Planning that both backends share for operators on lanes and windows."""

import math
from typing import NamedTuple

from validation.call import Call
from validation.tensor import fold_shape


def split_beta(beta: float) -> tuple[float, float]:
    """Factors of softmax's `beta`, to apply before and after the maximum is subtracted.

    The first is a power of two, so the difference is rounded once; below 1, so the difference is finite.
    """
    first = math.copysign(0.5 if abs(beta) < 1 else 1.0, beta)
    return first, beta / first


def plane_axes(call: Call) -> tuple[int, int]:
    return call.layout.index("H"), call.layout.index("W")


def pools_whole_planes(call: Call) -> bool:
    plane = [call.src.shape[axis] for axis in plane_axes(call)]
    return call.size in (None, plane) and not any(call.padding)


class Side(NamedTuple):
    """The windows of pooling along one axis. Their divisor counts the places from `low` up to `high`."""

    length: int
    windows: int
    size: int
    stride: int
    before: int
    low: int
    high: int


def pooling_sides(call: Call) -> list[Side]:
    sides = []
    for side, axis in enumerate(plane_axes(call)):
        length, (before, after) = call.src.shape[axis], call.padding[2 * side : 2 * side + 2]
        counted = (0, length) if call.exclude_padding else (-before, length + after)
        size = call.size[side] if call.size else length
        sides.append(Side(length, call.dst.shape[axis], size, call.stride[side], before, *counted))
    return sides


class Response(NamedTuple):
    """Local response normalization in any region and layout, on planes of `height` rows of `width`.

    A window reaches so many rows up and down, and so many taps to each side, which are `step` apart.
    """

    planes: int
    height: int
    width: int
    rows: int
    taps: int
    step: int

    @classmethod
    def of(cls, call: Call) -> "Response":
        shape, radius = call.src.shape, call.size // 2
        if call.region == "in_map_2d":
            planes, height, width = fold_shape(shape, call.layout.index("H"))
            _, across, step = fold_shape(shape, call.layout.index("W"))
            return cls(planes, height, width, min(radius, height), min(radius, across), step)
        outer, length, inner = fold_shape(
            shape, call.layout.index("C" if call.region == "cross_map" else "W")
        )
        if inner == 1:
            return cls(1, outer, length, 0, min(radius, length), 1)
        return cls(outer, length, inner, min(radius, length), 0, 1)


def response_terms(call: Call) -> tuple[float, float, float, float]:
    """`kappa`, the factor of the sum, `beta`, and `(-1)^beta`, which the power of a negative base needs."""
    area = call.size ** (2 if call.region == "in_map_2d" else 1)
    turn = math.nan if call.beta % 1 else (-1.0) ** call.beta
    return call.kappa, call.alpha / area if call.scaled else call.alpha, call.beta, turn
