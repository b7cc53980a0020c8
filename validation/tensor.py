"""Tensors and what is known of them before they hold data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from validation.errors import require
from validation.window import BorderSize

Array = NDArray[Any]
Shape = tuple[int, ...]

DATA_DEPENDENT = -1
"""The length of an axis that is known only after the run, as in a list of corners."""

QUANTIZED_TYPES = {"qu8": "uint8", "qs8": "int8", "qs16": "int16", "qu16": "uint16"}
PLAIN_TYPES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float16", "float32")


def storage_type(data_type: str) -> np.dtype[Any]:
    """The NumPy type that holds a plain or quantized data type."""
    return np.dtype(QUANTIZED_TYPES.get(data_type, data_type))


class Quantization(NamedTuple):
    """`real = (stored - offset) * scale`. A tuple of scales has one for each channel."""

    scale: float | tuple[float, ...]
    offset: int = 0


class ValidRegion(NamedTuple):
    """The box of a tensor that holds defined values."""

    anchor: Shape
    shape: Shape

    @classmethod
    def inside(cls, shape: Shape, border: BorderSize) -> Self:
        *leading, height, width = shape
        inner = max(0, height - border.top - border.bottom), max(0, width - border.left - border.right)
        return cls((0,) * len(leading) + (border.top, border.left), (*leading, *inner))

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(slice(first, first + n) for first, n in zip(self.anchor, self.shape, strict=True))


@dataclass(frozen=True, init=False)
class TensorInfo:
    """A tensor without its data. `valid_region` is None where every element is defined."""

    shape: Shape
    dtype: np.dtype[Any]
    layout: str | None
    quantization: Quantization | None
    valid_region: ValidRegion | None

    def __init__(
        self,
        shape: Any,
        dtype: DTypeLike,
        layout: str | None = None,
        quantization: Quantization | None = None,
        valid_region: ValidRegion | None = None,
    ) -> None:
        vars(self).update(
            shape=tuple(map(int, shape)),
            dtype=np.dtype(dtype).newbyteorder("="),
            layout=layout,
            quantization=quantization,
            valid_region=valid_region,
        )

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def rows(self) -> int:
        """The number of rows when every leading axis is folded into one."""
        return math.prod(self.shape[:-1])

    @property
    def cols(self) -> int:
        return self.shape[-1] if self.shape else 1

    @property
    def data_dependent(self) -> bool:
        return DATA_DEPENDENT in self.shape

    @property
    def data_type(self) -> str:
        """The NumPy name of the type, or `qu8`, `qs8`, `qs16` or `qu16` if it is quantized."""
        if self.quantization is None:
            return self.dtype.name
        return f"q{'u' if self.dtype.kind == 'u' else 's'}{8 * self.dtype.itemsize}"

    def __str__(self) -> str:
        lengths = ", ".join("count" if n == DATA_DEPENDENT else str(n) for n in self.shape)
        return f"{self.data_type}[{lengths}]"


class SimpleTensor:
    """An array together with its `TensorInfo`."""

    def __init__(self, array: Array, info: TensorInfo | None = None) -> None:
        found = TensorInfo(array.shape, array.dtype)
        self.array = array
        self.info = info or found
        require(
            (self.info.shape, self.info.dtype) == (found.shape, found.dtype),
            f"the array is {found} but its info says {self.info}",
        )

    @property
    def shape(self) -> Shape:
        return self.info.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.info.dtype

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.array, dtype=dtype, copy=copy)


def fold_shape(shape: Sequence[int], first: int, last: int | None = None) -> tuple[int, int, int]:
    """The number of elements before, in and after one axis, or the axes from `first` to `last`."""
    start, stop = first % len(shape), (first if last is None else last) % len(shape) + 1
    return math.prod(shape[:start]), math.prod(shape[start:stop]), math.prod(shape[stop:])


def row_pitch(array: Any) -> int | None:
    """Bytes from one row to the next, or None unless the array is evenly spaced rows of adjacent elements.

    That is the one layout that kernels must handle: whatever its rank, a tensor is rows and a pitch.
    """
    shape, strides, itemsize = array.shape, array.strides, array.dtype.itemsize
    row_bytes = shape[-1] * itemsize if shape else itemsize
    if row_bytes > itemsize and strides[-1] != itemsize:
        return None
    # NumPy leaves the stride of an axis of length 1 arbitrary.
    outer = [(n, stride) for n, stride in zip(shape[-2::-1], strides[-2::-1], strict=True) if n > 1]
    pitch = span = outer[0][1] if outer else row_bytes
    for length, stride in outer:
        if stride != span:
            return None
        span *= length
    return pitch if pitch >= row_bytes and pitch % itemsize == 0 else None
