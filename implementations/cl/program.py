"""Built programs, whose kernels are cheap to call from any thread and can be timed."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from validation.errors import UsageError, unknown
from validation.tensor import row_pitch


class Profile:
    """The kernels launched while it was open. Reading a time waits for them."""

    def __init__(self) -> None:
        self.launches: list[tuple[str, cl.Event]] = []

    @property
    def by_kernel(self) -> dict[str, float]:
        """Seconds on the device, by the kernel's name."""
        nanoseconds: Counter[str] = Counter()
        for name, event in self.launches:
            event.wait()
            nanoseconds[name] += event.profile.end - event.profile.start
        return {name: total * 1e-9 for name, total in nanoseconds.items()}

    @property
    def seconds(self) -> float:
        return sum(self.by_kernel.values())


def tensor_arguments(array: Array | None) -> tuple[Any, np.int64, np.int64]:
    """What `INPUT` and `OUTPUT` of tensor.h declare: the buffer, then offset and pitch in elements."""
    if array is None:
        return None, np.int64(0), np.int64(0)
    pitch, size = row_pitch(array), array.dtype.itemsize
    assert pitch is not None
    return array.base_data, np.int64(array.offset // size), np.int64(pitch // size)


class Kernel(cl.Kernel):
    """A pyopencl kernel that also takes a whole Array, as its three `tensor_arguments`."""

    def __init__(self, program: cl.Program, name: str, profiles: list[Profile]) -> None:
        super().__init__(program, name)
        self._name, self._count, self._profiles = name, self.num_args, profiles
        self._scalar_types: Sequence[Any] = ()
        self._lock = threading.Lock()

    def set_scalar_arg_dtypes(self, dtypes: Sequence[Any]) -> None:
        self._scalar_types = list(dtypes)

    set_arg_types = set_scalar_arg_dtypes

    def set_args(self, *arguments: Any) -> None:
        values: list[Any] = []
        for argument in arguments:
            values += tensor_arguments(argument) if isinstance(argument, Array) else (argument,)
        if len(values) != self._count:
            raise TypeError(
                f"kernel {self._name} takes {self._count} arguments, not {len(values)} "
                "(an Array counts as buffer, offset and pitch; its .data is the buffer alone)"
            )
        for index, dtype in enumerate(self._scalar_types):
            if dtype is not None:
                values[index] = np.array(values[index], dtype)
        for index, value in enumerate(values):
            try:
                self.set_arg(index, value)
            except cl.Error as error:
                raise TypeError(
                    f"kernel {self._name} cannot take a {type(value).__name__} as argument {index + 1}; "
                    f"a number needs the NumPy type that the kernel declares, such as np.int32 ({error})"
                ) from None

    def __call__(
        self,
        queue: cl.CommandQueue,
        global_size: Sequence[int],
        local_size: Sequence[int] | None,
        *arguments: Any,
        global_offset: Sequence[int] | None = None,
        **options: Any,
    ) -> cl.Event:
        # The arguments are state of the kernel until it is enqueued.
        with self._lock:
            self.set_args(*arguments)
            event = cl.enqueue_nd_range_kernel(queue, self, global_size, local_size, global_offset, **options)
        for profile in self._profiles:
            profile.launches.append((self._name, event))
        return event


class Program(cl.Program):
    """A built pyopencl program that makes each kernel once: `program.NAME(queue, global, local, *args)`."""

    def __init__(self, built: Any, profiles: list[Profile]) -> None:
        super().__init__(built)
        self._profiles = profiles

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("__"):
            raise AttributeError(name)
        names = super().get_info(cl.program_info.KERNEL_NAMES).split(";")
        if name not in names:
            raise UnknownKernel(unknown("kernel", name, filter(None, names)))
        kernel = Kernel(self, name, self._profiles)
        setattr(self, name, kernel)
        return kernel


class UnknownKernel(UsageError, AttributeError):
    """The source has no kernel of that name."""
