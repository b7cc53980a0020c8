"""The arguments of indices.h."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from implementations.cl.launch import constants

NEAR_AXES = 4


def length_argument(count: int) -> NDArray[np.int64]:
    """A `Length`. Its quotients are exact for numbers below 2^63, after Granlund and Montgomery."""
    shift = (count - 1).bit_length()
    return np.array([count, (1 << 63 + shift) // count + 1, shift], np.uint64).view(np.int64)


def axes_arguments(queue: cl.CommandQueue, axes: Sequence[Sequence[int]]) -> tuple[Any, ...]:
    """`AXES`, from the length and the other fields of each axis."""
    table = np.array([[*length_argument(length), *fields] for length, *fields in axes], np.int64)
    far = constants(queue, table).data if len(axes) > NEAR_AXES else None
    return np.resize(table, (NEAR_AXES, table.shape[1])), far, np.int32(len(axes))
