"""The masks of nonlinear_filter, as both backends plan for them."""

import math

Mask = tuple[tuple[int, ...], ...]
"""Rows of 0 and 1."""

BOX: Mask = ((1, 1, 1),) * 3
_CENTRE, _MIDDLE, _WHOLE = (0, 0, 1, 0, 0), (0, 1, 1, 1, 0), (1, 1, 1, 1, 1)

NAMED_MASKS: dict[Mask, str] = {
    BOX: "box",
    ((0, 1, 0), (1, 1, 1), (0, 1, 0)): "cross",
    (_WHOLE,) * 5: "box",
    (_CENTRE, _CENTRE, _WHOLE, _CENTRE, _CENTRE): "cross",
    (_MIDDLE, _WHOLE, _WHOLE, _WHOLE, _MIDDLE): "disk",
}
"""These get kernels of their own. One more kernel serves all other masks."""

BOX_FUNCTIONS = {"erode": "min", "dilate": "max", "median3x3": "median"}
"""The operators that are nonlinear_filter with `BOX`."""


def mask_of(entries: bytes) -> Mask:
    side = math.isqrt(len(entries))
    return tuple(tuple(map(bool, entries[start : start + side])) for start in range(0, len(entries), side))


def stand_ins(function: str, mask: Mask) -> tuple[int, int]:
    """A bit for each tap in raster order: those that are kept, and those that become 255. The rest become 0.

    The function of the whole box is then that of the mask.
    """
    flags = [flag for row in mask for flag in row]
    unused = [1 << tap for tap, flag in enumerate(flags) if not flag]
    zeros = {"min": 0, "median": len(flags) // 2 - sum(flags) // 2, "max": len(unused)}[function]
    return sum(flag << tap for tap, flag in enumerate(flags)), sum(unused[zeros:])
