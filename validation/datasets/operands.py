"""Values for the two operands of a long sum of products, and for what is added to it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from validation.datasets.fills import FILLS, Fill
from validation.tensor import Array, TensorInfo


class Operands(NamedTuple):
    first: Fill
    second: Fill
    addend: Fill


def _between(low: float, high: float) -> Fill:
    return lambda rng, info: rng.uniform(low, high, info.shape)


def _among(*values: float) -> Fill:
    return lambda rng, info: rng.choice(values, info.shape)


def _powers(single: tuple[int, int], half: tuple[int, int]) -> Fill:
    """Magnitudes between two powers of two, for float32 and for float16."""

    def fill(rng: Generator, info: TensorInfo) -> Array:
        exponents = rng.uniform(*(half if info.dtype == np.float16 else single), info.shape)
        return 2**exponents * _SIGNS(rng, info)

    return fill


def _long_digits(rng: Generator, info: TensorInfo) -> Array:
    """One bit more than TF32 and float16 keep, or all that float16 has; 4096 of them still sum exactly."""
    unit = 1024 if info.dtype == np.float16 else 2048
    return (rng.integers(unit, 2 * unit, info.shape) | 1) / unit * _SIGNS(rng, info)


def _with_a_few(*special: float) -> Fill:
    """So few that most sums stay finite."""

    def fill(rng: Generator, info: TensorInfo) -> Array:
        values = _with_zeros(rng, info)
        places = [*rng.integers(info.size, size=int(info.size > 8) + info.size // 2000), -1][:6]
        values.reshape(-1)[places] = rng.choice(special, len(places))
        return values

    return fill


def _with_zeros(rng: Generator, info: TensorInfo) -> Array:
    return np.where(rng.random(info.shape) < 0.2, 0, _ORDINARY(rng, info))


_ORDINARY, _SIGNS, _WHOLE = _between(-1, 1), _among(-1, 1), _among(-3, -2, -1, 1, 2, 3)
_NOT_FINITE = _with_a_few(math.nan, math.inf, -math.inf)

FLOAT_OPERANDS = {
    "uniform": Operands(_ORDINARY, _ORDINARY, _ORDINARY),
    # Sums that are exact in any order, so that a lost term or a lost bit shows however long they are.
    "whole": Operands(_WHOLE, _WHOLE, _WHOLE),
    "counting": Operands(_among(1, 2, 3), _among(1, 2, 3), _WHOLE),
    "long_first": Operands(_long_digits, _SIGNS, _WHOLE),
    "long_second": Operands(_SIGNS, _long_digits, _long_digits),
    # Past the range of float16: operands for float32, and products for float16 itself.
    "unbalanced": Operands(
        _powers((30, 50), (8, 15)), _powers((-70, -50), (-24, -12)), _powers((-30, -9), (-9, 0))
    ),
    "large": Operands(_powers((40, 50), (4, 9)), _powers((40, 50), (4, 8)), _powers((80, 100), (10, 15))),
    "subnormal": Operands(FILLS["subnormal"], _ORDINARY, FILLS["subnormal"]),
    "nan": Operands(_with_a_few(math.nan), _with_zeros, _ORDINARY),
    "infinite": Operands(_with_a_few(math.inf, -math.inf), _with_zeros, _ORDINARY),
    "nan_second": Operands(_with_zeros, _NOT_FINITE, _NOT_FINITE),
}


def _near(offset: int) -> Fill:
    return lambda rng, info: np.clip(
        offset + _WHOLE(rng, info), np.iinfo(info.dtype).min, np.iinfo(info.dtype).max
    )


def _far_from(offset: int) -> Fill:
    def fill(rng: Generator, info: TensorInfo) -> Any:
        limits = np.iinfo(info.dtype)
        return FILLS["bright" if limits.max - offset > offset - limits.min else "dark"](rng, info)

    return fill


BYTE_OPERANDS: dict[str, Callable[[int], Fill]] = {
    "uniform": lambda offset: FILLS["uniform"],
    "extremes": lambda offset: FILLS["extremes"],  # Two products overflow 16 bits.
    "small": _near,  # The scale is then near 1, where every term and both roundings show.
    "far": _far_from,  # Sums grow past the 24 bits of a float.
}
"""Each makes a fill from the operand's zero point."""


class Sums(NamedTuple):
    """What to expect of integer sums, and a bias to go with them."""

    centre: float
    spread: float
    bias: Fill


def integer_sums(
    rng: Generator, fill: str, dtypes: Any, terms: int, offsets: tuple[int, int], bias: str | None
) -> Sums:
    """A "cancelling" `bias` takes away the mean, and a "huge" one reaches the ends of int32."""
    first, second = (
        BYTE_OPERANDS[fill](offset)(rng, TensorInfo((512,), each)).astype(np.float64) - offset
        for offset, each in zip(offsets, dtypes, strict=True)
    )
    centre, spread = terms * first.mean() * second.mean(), math.sqrt(terms) * (first * second).std() + 1
    if bias == "huge":
        room = max(1, 2**31 - 1 - terms * 255**2)
        return Sums(0, room / 2, _between(-room, room))
    if bias == "cancelling":
        return Sums(0, spread, _between(-centre - spread, -centre + spread))
    return Sums(centre, spread + abs(centre) / 8, _between(-spread, spread))


def fitted_multipliers(rng: Generator, sums: Sums, scales: str, count: int, steps: float = 40) -> Array:
    """Factors that spread the sums over about so many steps. Powers of two make ties."""
    if scales == "extreme":
        return 2 ** rng.choice(
            [-40, -31.5, -30.5, 0.5, 8.5, 24.5, 29.5, 33, np.log2(steps / sums.spread)], count
        )
    fitted = min(steps / sums.spread, 2.5) * 2 ** rng.uniform(-1.5, 0.5, count)
    return 2 ** np.round(np.log2(fitted)) if scales == "ties" else fitted


def fitted_offset(rng: Generator, centre: float, dtype: Any) -> int:
    """A zero point that brings a result of about `centre` into the type's range."""
    limits = np.iinfo(dtype)
    middle = (limits.min + limits.max) / 2 + rng.uniform(-50, 50)
    return int(np.clip(middle - centre, limits.min, limits.max))
