"""The ways in which two operands broadcast."""

from collections.abc import Callable

from validation.datasets.algebra import axes
from validation.tensor import Shape

Reduce = Callable[[Shape], Shape]


def _single(*positions: int) -> Reduce:
    """The shape with length 1 along these negative axes, as far as it has them."""
    return lambda shape: tuple(1 if axis in positions else n for axis, n in enumerate(shape, -len(shape)))


_whole = _single()
_SMALLER: dict[str, Reduce] = {
    **{f"axis{axis}": _single(axis) for axis in (-1, -2, -3, -4)},
    "scalar": lambda shape: (1,),
    "row": lambda shape: shape[-1:],
    "plane": lambda shape: shape[-2:],
    "channels": lambda shape: _single(-1, -2)(shape[-3:]),
}

BROADCASTS: dict[str, tuple[Reduce, Reduce]] = {
    "none": (_whole, _whole),
    **{f"src1_{name}": (smaller, _whole) for name, smaller in _SMALLER.items()},
    **{f"src2_{name}": (_whole, smaller) for name, smaller in _SMALLER.items()},
    "outer": (_single(-1), _single(-2)),
    "alternating": (_single(-2, -4), _single(-1, -3, -5)),
}
"""How each operand's shape follows from the output's."""

OFTEN_NONE = axes(broadcast=["none"] * len(BROADCASTS) + list(BROADCASTS))

ON_EVERY_AXIS = axes(broadcast=list(BROADCASTS)[1:], shape=[(2, 3, 5, 19), (3, 3, 3, 3), (2, 2, 3, 4, 128)])
"""Where the lengths are equal, a kernel that takes one axis for another still finds its data."""
