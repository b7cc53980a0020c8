"""What the Python side of a built-in kernel needs: declaration, arguments, launch size, scratch memory."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray
from pyopencl.array import Array

from implementations.cl.device import is_cpu
from implementations.cl.program import tensor_arguments
from implementations.cl.scheduler import scheduler_of
from implementations.cl.transfer import upload
from validation.implementation import Settings, implementation
from validation.tensor import TensorInfo
from validation.window import calculate_max_window

ABSENT = tensor_arguments(None)
"""The arguments of an optional `INPUT` that is not given: a null pointer."""

_C_TYPES = {
    "u1": "uchar",
    "i1": "char",
    "u2": "ushort",
    "i2": "short",
    "u4": "uint",
    "i4": "int",
    "f4": "float",
}


def cl_kernel[Function: Callable[..., Any]](operator: str, **contract: Any) -> Callable[[Function], Function]:
    """Declare `function(program, queue, call, **settings) -> Run` as the backend's kernel of `operator`."""
    common = {"backend": "cl", "plan": True, "source": f"{operator}.cl", "offsets": True, "timeout": 300}
    return implementation(operator, **common | contract)


def c_type(dtype: DTypeLike) -> str:
    """The OpenCL C type that stores `dtype`. F16 travels as ushort."""
    return _C_TYPES[np.dtype(dtype).str[1:].replace("f2", "u2")]


def type_option(macro: str, info: TensorInfo) -> str:
    """The build option that defines `macro` as a data type of real.h, such as F16, S32 or QU8."""
    kind = info.dtype.kind.upper().replace("I", "S")
    return f"-D{macro}={'Q' if info.quantization else ''}{kind}{8 * info.dtype.itemsize}"


def quantization_argument(info: TensorInfo) -> NDArray[np.float32]:
    """The `Quantization` of real.h for a tensor with one scale, or none."""
    return np.array(info.quantization or (1, 0), np.float32)


def group_settings(*gpu_sizes: int) -> Callable[[cl.Device], Settings]:
    """Settings that offer `group`, the size of a work-group: these on a GPU, default first; 1 on a CPU."""

    def settings(device: cl.Device) -> Settings:
        if is_cpu(device):
            return {"group": [1]}
        limit = device.max_work_group_size
        return {"group": [size for size in gpu_sizes if size <= limit] or [limit]}

    return settings


def global_size(shape: Sequence[int], steps: Sequence[int], local_size: Sequence[int]) -> tuple[int, ...]:
    """Whole work-groups that cover `shape`, when a work-item takes `steps` elements along each axis.

    `shape` and `steps` are in NumPy order; `local_size` and the result in OpenCL's, X first.
    """
    group_steps = [step * items for step, items in zip(steps, local_size[::-1], strict=True)]
    groups = calculate_max_window([0] * len(shape), shape, group_steps).iterations
    return tuple(count * items for count, items in zip(groups[::-1], local_size, strict=True))


def temporary(queue: cl.CommandQueue, shape: Sequence[int], dtype: DTypeLike) -> Array:
    """Pooled scratch memory. Take it in each run, not in the plan, which threads share."""
    return scheduler_of(queue).empty(shape, dtype)


def constants(queue: cl.CommandQueue, values: NDArray[Any]) -> Array:
    """A host table on the device. A plan may keep it, as long as every launch leaves it as it was."""
    return upload(values, scheduler_of(queue))
