"""Value fills by name, each aimed at a kind of fault. Every one works for every data type."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from validation.datasets.pictures import picture_values, sample_photo
from validation.tensor import Array, TensorInfo

Fill = Callable[[Generator, TensorInfo], Any]
"""Returns values of the tensor's shape, which are then cast to its type."""

FILLS: dict[str, Fill] = {}

FLOAT_FILLS = ["uniform", "moderate", "wide", "nan", "infinite", "zeros", "subnormal", "huge", "ties"]
INTEGER_FILLS = ["uniform", "extremes", "small"]
IMAGE_FILLS = ["uniform", "extremes", "bright", "dark", "blocks", "photo"]


def fill(function: Fill) -> Fill:
    FILLS[function.__name__] = function
    return function


def fills_for(data_type: str) -> list[str]:
    return FLOAT_FILLS if data_type.startswith("float") else INTEGER_FILLS


def _range(info: TensorInfo) -> tuple[Any, Any]:
    limits: Any = np.finfo(info.dtype) if info.dtype.kind == "f" else np.iinfo(info.dtype)
    return np.array(limits.min).item(), np.array(limits.max).item()


def _signs(rng: Generator, info: TensorInfo) -> Array:
    return rng.choice([-1.0, 1.0], info.shape)


def _bits(info: TensorInfo) -> np.dtype[Any]:
    return np.dtype(f"u{info.dtype.itemsize}")


def scattered(rng: Generator, info: TensorInfo, special: Any) -> Array:
    """Ordinary values with `special` in a quarter of the places and at both ends, for body and tail."""
    if info.dtype.kind != "f":
        return extremes(rng, info)
    chosen = rng.random(info.size) < 0.25
    chosen[:1] = chosen[-2:] = True
    return np.where(chosen.reshape(info.shape), special, uniform(rng, info))


@fill
def uniform(rng: Generator, info: TensorInfo) -> Any:
    """Every integer; floats where functions bend."""
    if info.dtype.kind == "f":
        return rng.uniform(-8, 8, info.shape)
    return rng.integers(*_range(info), info.shape, info.dtype, endpoint=True)


@fill
def moderate(rng: Generator, info: TensorInfo) -> Any:
    """Floats out to where exponentials overflow and vanish, and down to where they cancel."""
    if info.dtype.kind != "f":
        return uniform(rng, info)
    logarithmic = _signs(rng, info) * 2 ** rng.uniform(-26, 11, info.shape)
    return np.where(rng.random(info.shape) < 0.5, logarithmic, rng.uniform(-110, 110, info.shape))


@fill
def wide(rng: Generator, info: TensorInfo) -> Any:
    """Every magnitude equally often."""
    if info.dtype.kind != "f":
        return uniform(rng, info).astype(np.int64) >> rng.integers(0, 8 * info.dtype.itemsize, info.shape)
    largest = np.array(np.finfo(info.dtype).max).view(_bits(info))
    magnitudes = rng.integers(0, largest, info.shape, _bits(info), endpoint=True)
    return np.asarray(magnitudes).view(info.dtype) * _signs(rng, info)


@fill
def nan(rng: Generator, info: TensorInfo) -> Any:
    return scattered(rng, info, np.copysign(np.nan, _signs(rng, info)))


@fill
def infinite(rng: Generator, info: TensorInfo) -> Any:
    return scattered(rng, info, np.inf * _signs(rng, info))


@fill
def zeros(rng: Generator, info: TensorInfo) -> Any:
    return scattered(rng, info, 0.0 * _signs(rng, info))


@fill
def subnormal(rng: Generator, info: TensorInfo) -> Any:
    """Subnormals, and the smallest normals beside them."""
    limits = np.finfo(info.dtype if info.dtype.kind == "f" else np.float32)
    powers = rng.uniform(limits.minexp - limits.nmant, limits.minexp + 3, info.shape)
    return scattered(rng, info, 2**powers * _signs(rng, info))


@fill
def huge(rng: Generator, info: TensorInfo) -> Any:
    """The largest finite values, where an intermediate overflows although the result does not."""
    shrink = np.maximum(1, 2 ** rng.uniform(-1, 4, info.shape))
    return scattered(rng, info, _range(info)[1] / shrink * _signs(rng, info))


@fill
def ties(rng: Generator, info: TensorInfo) -> Any:
    """Multiples of a half, their neighbours, and the values at which a float runs out of fraction."""
    if info.dtype.kind != "f":
        return small(rng, info)
    last_fraction = 2.0 ** np.finfo(info.dtype).nmant
    offsets = rng.choice([0, 0, 0, 0, 100, last_fraction - 4, last_fraction], info.shape)
    values = np.asarray((rng.integers(0, 14, info.shape) / 2 + offsets) * _signs(rng, info), info.dtype)
    towards = rng.choice([-np.inf, np.inf], info.shape).astype(info.dtype)
    return np.where(rng.random(info.shape) < 0.25, np.nextafter(values, towards), values)


@fill
def extremes(rng: Generator, info: TensorInfo) -> Any:
    """The ends of the range and its middle: saturation, and the negation that overflows."""
    low, high = _range(info)
    return rng.choice(np.array([low, low, low + 1, max(low, -1), 0, 1, high - 1, high, high]), info.shape)


@fill
def small(rng: Generator, info: TensorInfo) -> Any:
    """Small whole numbers: many ties, and sums that are exact in any order."""
    centre = info.quantization.offset if info.quantization else 0
    return np.clip(centre + rng.integers(-3, 4, info.shape), *_range(info))


@fill
def bright(rng: Generator, info: TensorInfo) -> Any:
    """Nearly all at the maximum, so that sums overflow a narrow accumulator."""
    return _range(info)[1] - rng.choice([0, 0, 0, 0, 1, 2], info.shape)


@fill
def dark(rng: Generator, info: TensorInfo) -> Any:
    return _range(info)[0] + rng.choice([0, 0, 0, 1, 2, 3], info.shape)


@fill
def blocks(rng: Generator, info: TensorInfo) -> Any:
    """Flat patches: exact multiples of a divisor, equal neighbours, and straight edges and corners."""
    height, width = rng.integers(3, 13, 2)
    patches = uniform(rng, TensorInfo((info.rows // height + 1, info.cols // width + 1), info.dtype))
    return patches[np.arange(info.rows) // height][:, np.arange(info.cols) // width].reshape(info.shape)


@fill
def photo(rng: Generator, info: TensorInfo) -> Any:
    return picture_values(sample_photo(), rng, info)


@fill
def every(rng: Generator, info: TensorInfo) -> Any:
    """Every bit pattern of a type of up to 16 bits, if the tensor is long enough."""
    return rng.permutation(info.size).astype(_bits(info)).view(info.dtype).reshape(info.shape)
