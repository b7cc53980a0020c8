"""The context, queue, memory pool and kernel library of a device."""

import contextlib
import math
import threading
from collections.abc import Iterator, Sequence

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike
from pyopencl.array import Array
from pyopencl.tools import ImmediateAllocator, MemoryPool

from implementations.cl.device import Device, choose_device, refuse_after_fork
from implementations.cl.library import Library
from implementations.cl.program import Profile
from validation.errors import DeviceError, InvalidArgument

MAX_IDLE_BYTES = 256 << 20


class Scheduler:
    """One in-order queue, which lets the pool reuse a buffer while its last kernel is still queued."""

    def __init__(self, record: Device) -> None:
        self.record = record
        self.device, self.name = record.handle, record.name
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context, properties=cl.command_queue_properties.PROFILING_ENABLE)
        self.pool = MemoryPool(ImmediateAllocator(self.queue))
        self.library = Library(self.context, record)
        self._largest_buffer = self.device.max_mem_alloc_size
        self._pool_lock = threading.Lock()

    @contextlib.contextmanager
    def profile(self) -> Iterator[Profile]:
        """Collects every kernel launched meanwhile through a program of the library."""
        profile = Profile()
        self.library.profiles.append(profile)
        try:
            yield profile
        finally:
            self.library.profiles.remove(profile)

    def require_room(self, nbytes: int) -> None:
        if nbytes > self._largest_buffer:
            raise InvalidArgument(
                f"a tensor of {nbytes:,} bytes is too large for {self.name}, "
                f"whose limit for one buffer (CL_DEVICE_MAX_MEM_ALLOC_SIZE) is {self._largest_buffer:,} bytes"
            )

    def allocate(self, nbytes: int) -> cl.MemoryObjectHolder:
        """A buffer that returns to the pool with its last reference."""
        self.require_room(nbytes)
        try:
            # The pool rounds sizes up, which could cross the limit.
            if nbytes > self._largest_buffer // 2:
                return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, nbytes)
            with self._pool_lock:
                before = self.pool.managed_bytes
                buffer = self.pool.allocate(nbytes)
                grew = self.pool.managed_bytes > before
                if grew and self.pool.managed_bytes > 2 * self.pool.active_bytes + MAX_IDLE_BYTES:
                    self.pool.free_held()
                return buffer
        except cl.MemoryError:
            raise DeviceError(
                f"{self.name} has no room for {nbytes:,} more bytes in its {self.device.global_mem_size:,}"
            ) from None

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> Array:
        """A packed array in pooled memory."""
        nbytes = math.prod(shape) * np.dtype(dtype).itemsize
        return Array(self.queue, tuple(shape), dtype, data=self.allocate(max(nbytes, 1)))


_schedulers: dict[int, Scheduler] = {}
_lock = threading.Lock()


def get_scheduler(device: str | None = None) -> Scheduler:
    """The scheduler of the device that `choose_device` picks: one for each device and process."""
    refuse_after_fork()
    with _lock:
        record = choose_device(device)
        if record.index not in _schedulers:
            _schedulers[record.index] = Scheduler(record)
        return _schedulers[record.index]


def scheduler_of(queue: cl.CommandQueue) -> Scheduler:
    """The scheduler that handed `queue` to a kernel."""
    return next(each for each in list(_schedulers.values()) if each.queue is queue)
