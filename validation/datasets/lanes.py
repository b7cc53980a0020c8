"""Shapes and fills for operators that work on lanes: the elements along some axes of a tensor.

The fills keep every sum of terms or of their squares inside float32's range, whatever its order.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from validation.datasets.algebra import Dataset, axes, joined, table
from validation.datasets.fills import FILLS, Fill, uniform
from validation.datasets.shapes import around_powers_of_two
from validation.tensor import Array, Shape, TensorInfo, storage_type

_LENGTHS = [1, 2, *around_powers_of_two(2, 12)]

ROW_SHAPES: list[Shape] = [
    *(((7, 5, 9, 6)[index % 4], length) for index, length in enumerate(_LENGTHS)),
    *[(1,), (6,), (100,), (1000,), (32769,), (100003,), (1, 24), (67, 10), (259, 19), (1025, 12), (4099, 3)],
    *[(317, 331), (3, 8196), (2, 16385)],
]
"""Shapes of one or two axes, for lanes along the last."""

_PLACED_LANES: list[tuple[Shape, int]] = [
    *((shape, (-1, len(shape) - 1)[index % 2]) for index, shape in enumerate(ROW_SHAPES)),
    *(((n, (19, 8, 37, 3)[index % 4]), (0, -2)[index % 2]) for index, n in enumerate(_LENGTHS[::3])),
    *(((3, (5, 12, 2)[index % 3], n), (1, -2)[index % 2]) for index, n in enumerate(_LENGTHS[1::3])),
    *[((2, 3, 5), 0), ((2, 3, 20), -1), ((3, 67, 1), 1), ((2, 8, 32), -3), ((2, 300, 132), 1)],
    *(((2, 3, 5, 19), axis) for axis in range(-4, 4)),
    *[((2, 1, 3, 2, 9), 2), ((2, 2, 3, 2, 8), -4), ((9001, 12), 0), ((2, 20001, 2), 1)],
]
LANES = table(["shape", "axis"], _PLACED_LANES)

LONG_LANES = table(["shape", "axis"], [((3, 4099), -1), ((2, 20011), 1), ((5003, 5), 0)])
"""For the fills under which one term in thousands shows."""

_SIDES = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 255, 257, 513, 1025, 4097]

MAP_SHAPES: list[Shape] = [
    *((1 + index % 2, (3, 6, 9)[index % 3], (5, 4)[n > 200], n) for index, n in enumerate(_SIDES)),
    *((1 + index % 3 % 2, n, (7, 3)[n > 200], (4, 5, 8)[index % 3]) for index, n in enumerate(_SIDES)),
    *((1, (4, 3)[index % 2], n, (6, 3, 12)[index % 3]) for index, n in enumerate(_SIDES[::2])),
    *[(1, 1, 1, 1), (5, 1, 1, 7), (3, 7, 1, 1), (67, 2, 3, 2), (2, 16, 16, 16), (1, 12, 14, 64)],
    *[(1, 35, 33, 37), (1, 3, 181, 190), (1, 181, 190, 3)],
]
"""Shapes of four axes. Each is taken as it stands in either layout."""

LONG_PLANES = table(["shape", "layout"], [((1, 3, 67, 61), "NCHW"), ((1, 67, 61, 3), "NHWC")])


def in_layouts(shapes: Sequence[Shape]) -> Dataset:
    """Each of these NCHW shapes in both layouts."""
    moved = [(n, h, w, c) for n, c, h, w in shapes]
    return axes(layout=["NCHW"], shape=shapes) + axes(layout=["NHWC"], shape=moved)


def _each_lane(rng: Generator, info: TensorInfo, low: float, high: float) -> Array:
    return rng.uniform(low, high, (info.rows, 1))


def _lane_signs(rng: Generator, info: TensorInfo) -> Array:
    return rng.choice([-1.0, 1.0], (info.rows, 1))


def _few_places(rng: Generator, info: TensorInfo) -> Array:
    """No place in a lane, or just one (often an end), or a sprinkling."""
    last = info.cols - 1
    single = np.clip(rng.integers(-last // 2, last + last // 2, (info.rows, 1), endpoint=True), 0, last)
    kind = rng.integers(0, 4, (info.rows, 1))
    sprinkled = (kind == 1) & (rng.random(info.shape) < 0.06)
    return sprinkled | ((kind > 0) & (np.arange(info.cols) == single))


def _thinly(rng: Generator, info: TensorInfo, count: int) -> Array:
    """About `count` places in each lane, and both its ends in most."""
    chance = np.full(info.cols, min(0.25, count / info.cols))
    chance[[0, -1]] = 0.75
    return rng.random(info.shape) < chance


def sparse(rng: Generator, info: TensorInfo) -> Array:
    """A few small whole numbers among zeros: each shows in the sum of a long lane, even in float16."""
    return _thinly(rng, info, 24) * rng.choice([-3, -2, -1, 1, 2, 3], info.shape)


def peaks(rng: Generator, info: TensorInfo) -> Array:
    """A few high integers among low ones."""
    limits, spread = np.iinfo(info.dtype), rng.integers(0, 24, info.shape)
    return np.where(_thinly(rng, info, 4), limits.max - spread, limits.min + spread)


def positive(rng: Generator, info: TensorInfo) -> Array:
    """Sums that keep growing, until a half-precision accumulator drops their terms."""
    return rng.uniform(0.5, 1.5, info.shape)


def negative(rng: Generator, info: TensorInfo) -> Array:
    """Lanes far below zero, for a maximum that starts too high."""
    return rng.uniform(-8, 0, info.shape) - 2 ** _each_lane(rng, info, -2, 14)


def scaled(rng: Generator, info: TensorInfo) -> Array:
    """Each lane has its own magnitude. In float16, its sum or its squares overflow, or they vanish."""
    powers = (-22, 15) if info.dtype == np.float16 else (-30, 30)
    magnitudes = 2 ** np.clip(_each_lane(rng, info, powers[0] - 8, powers[1] + 16), *powers)
    return rng.uniform(-0.5, 1.9, info.shape) * magnitudes * _lane_signs(rng, info)


def spread(rng: Generator, info: TensorInfo) -> Array:
    """Logits whose exponentials overflow and vanish."""
    return rng.uniform(-1, 1, info.shape) * 2 ** _each_lane(rng, info, 4, 13)


def offset(rng: Generator, info: TensorInfo) -> Array:
    """A mean far larger than the spread, under which `mean(x^2) - mean(x)^2` cancels."""
    powers = (6, 9.5) if info.dtype == np.float16 else (7, 12)
    return rng.uniform(-2, 2, info.shape) + 2 ** _each_lane(rng, info, *powers) * _lane_signs(rng, info)


def flat(rng: Generator, info: TensorInfo) -> Array:
    """Constant lanes, some of zeros of both signs: all ties, no variance and no norm."""
    zeros = rng.choice([-0.0, 0.0], info.shape)
    return np.where(_each_lane(rng, info, 0, 1) < 0.4, zeros, _each_lane(rng, info, 0.1, 0.9))


def masked(rng: Generator, info: TensorInfo) -> Array:
    """Attention masks: runs of -inf before and after ordinary values."""
    ends = np.sort(rng.integers(0, info.cols, (info.rows, 2)))
    places = np.arange(info.cols)
    return np.where((places >= ends[:, :1]) & (places <= ends[:, 1:]), uniform(rng, info), -np.inf)


def nan(rng: Generator, info: TensorInfo) -> Array:
    return np.where(_few_places(rng, info), np.copysign(np.nan, _lane_signs(rng, info)), uniform(rng, info))


def infinite(rng: Generator, info: TensorInfo) -> Array:
    """Some lanes hold nothing else, so that the largest finite value fails as a neutral element."""
    whole = _each_lane(rng, info, 0, 1) < 0.3
    signs = np.where(whole, _lane_signs(rng, info), rng.choice([-1.0, 1.0], info.shape))
    return np.where(whole | _few_places(rng, info), np.inf * signs, uniform(rng, info))


LANE_FILLS: dict[str, Fill] = {
    each.__name__: each
    for each in (sparse, peaks, positive, negative, scaled, spread, offset, flat, masked, nan, infinite)
}

FLOAT_LANE_FILLS = ["uniform", "small", "sparse", "positive", "negative", "scaled", "flat", "nan", "infinite"]
INTEGER_LANE_FILLS = ["uniform", "small", "bright", "dark", "peaks"]


def typed_lane_fills(data_types: Sequence[str], floats: Sequence[str] = FLOAT_LANE_FILLS) -> Dataset:
    return joined(
        axes(data_type=[each], fill=floats if each.startswith("float") else INTEGER_LANE_FILLS)
        for each in data_types
    )


def exact_sums(data_types: Sequence[str]) -> Dataset:
    """The float types with the fills of small whole numbers."""
    return axes(data_type=[each for each in data_types if each.startswith("float")], fill=["small", "sparse"])


def along(lane_axes: Sequence[int], fill: str, then: Callable[..., Array] | None = None) -> Fill:
    """A fill by name, made with one lane to a row and laid along these axes.

    `then(rng, info, rows)` may change the rows first.
    """

    def values(rng: Generator, info: TensorInfo) -> Array:
        inside = [axis % info.ndim for axis in lane_axes]
        order = [axis for axis in range(info.ndim) if axis not in inside] + inside
        length = math.prod(info.shape[axis] for axis in inside)
        lanes = TensorInfo((info.size // length, length), info.dtype, quantization=info.quantization)
        rows = (FILLS | LANE_FILLS)[fill](rng, lanes)
        rows = then(rng, lanes, rows) if then else rows
        return np.reshape(rows, [info.shape[axis] for axis in order]).transpose(np.argsort(order))

    return values


def real_range(quant: Mapping[str, Any], data_type: str) -> Array:
    """The lowest and the highest value that a quantized type stands for."""
    limits = np.iinfo(storage_type(data_type))
    return (np.array([limits.min, limits.max]) - quant.get("offset", 0)) * quant["scale"]


def quant_over(low: float, high: float, data_type: str) -> dict[str, Any]:
    """A quantization of an 8-bit type that spans these values and 0."""
    low, high = min(low, 0), max(high, 0)
    scale = float(np.float32((high - low) / 255))
    return {"scale": scale, "offset": int(np.iinfo(storage_type(data_type)).min) + round(-low / scale)}
