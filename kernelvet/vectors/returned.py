"""Reads the output files that a target wrote for exported vectors."""

import math
from pathlib import Path

import numpy as np

from kernelvet.vectors.files import MAX_BYTES, Vector
from validation.call import Call
from validation.errors import InvalidArgument, require
from validation.tensor import DATA_DEPENDENT, Array, TensorInfo


def read_outputs(folder: Path, vector: Vector, call: Call) -> dict[str, Array]:
    """From `FOLDER/OPERATOR/ID.OUTPUT.bin`: packed and little-endian."""
    return {
        name: _read(folder / vector.operator / f"{vector.id}.{name}.bin", x)
        for name, x in call.outputs.items()
    }


def _read(path: Path, info: TensorInfo) -> Array:
    try:
        size = path.stat().st_size
        entry = math.prod(n for n in info.shape if n != DATA_DEPENDENT) * info.dtype.itemsize
        fits = size % entry == 0 and size <= MAX_BYTES if info.data_dependent else size == entry
        require(
            fits, f"{path} has {size:,} bytes, but {info} takes {entry:,}{' an entry' * info.data_dependent}"
        )
        return np.fromfile(path, info.dtype.newbyteorder("<")).astype(info.dtype).reshape(info.shape)
    except OSError as error:
        raise InvalidArgument(f"cannot read {path}: {error.strerror}") from None
