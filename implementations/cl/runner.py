"""Runs an OpenCL implementation: on device arrays that fit its contract, or on whatever a caller has."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl.device import refuse_after_fork
from implementations.cl.library import load_source
from implementations.cl.scheduler import Scheduler, get_scheduler
from implementations.cl.transfer import byte_span, copy_on_device, to_host, upload
from implementations.cl.tuner import chosen_settings
from validation.call import Call
from validation.errors import InvalidArgument, require
from validation.implementation import Implementation, Run
from validation.tensor import row_pitch

# A backend's files do not change under a running process; a user's may.
_backend_source = cache(load_source)


def prepare(
    implementation: Implementation,
    call: Call,
    scheduler: Scheduler,
    settings: Mapping[str, Any] | None = None,
    source: str | None = None,
) -> Run:
    """Build and plan. `source` replaces the kernel's text; `settings` default to the tuner's choice."""
    if source is None:
        source = (_backend_source if implementation.backend else load_source)(implementation)
    if settings is None:
        settings = chosen_settings(implementation, call, scheduler, source)
    program = scheduler.library.build(source, implementation.build_options(call))
    return implementation.prepare(call, settings, program, scheduler.queue)


def _extent(array: Array) -> tuple[int, int, int]:
    """The allocation under an array, seen through a sub-buffer too, and its bytes there."""
    buffer = array.base_data
    parent, origin = buffer.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT), buffer.get_info(cl.mem_info.OFFSET)
    first, end = byte_span(array)
    return (buffer if parent is None else parent).int_ptr, origin + first, origin + end


def _overlap(one: Array, other: Array) -> bool:
    (buffer, first, end), (other_buffer, other_first, other_end) = _extent(one), _extent(other)
    return buffer == other_buffer and first < other_end and other_first < end


class Configured:
    """A planned kernel behind the copies that bring any arrays within its contract."""

    def __init__(self, implementation: Implementation, call: Call, scheduler: Scheduler) -> None:
        for info in call.tensors:
            scheduler.require_room(info.nbytes)
        self._implementation, self._call, self._scheduler = implementation, call, scheduler
        self._run = prepare(implementation, call, scheduler)

    def __call__(self, inputs: Sequence[Any], out: Sequence[Any] | None = None) -> tuple[Any, ...]:
        refuse_after_fork()
        fixed = self._call.fixed_outputs
        wanted = dict(zip(fixed, out or [None] * len(fixed), strict=True))
        theirs = [each for each in (*inputs, *wanted.values()) if isinstance(each, Array)]
        shared = [self._take_over(array) for array in theirs]

        sources = [self._input(name, array) for name, array in zip(self._call.inputs, inputs, strict=True)]
        results = self._compute(sources, wanted)
        delivered = tuple(
            self._deliver(results[name], wanted.get(name), on_device=bool(theirs))
            for name in self._call.outputs
        )
        if any(shared):
            self._scheduler.queue.finish()
        return delivered

    def _take_over(self, array: Array) -> bool:
        """Wait for work that another queue has on the array. True if it has one."""
        scheduler = self._scheduler
        if array.context != scheduler.context or not isinstance(array.base_data, cl.MemoryObjectHolder):
            raise InvalidArgument(
                f"a device array is not a buffer in kernelvet's context on {scheduler.name}: "
                "make it with to_device(), or on the queue of an array that came from there"
            )
        first, end = byte_span(array)
        require(first >= 0 and end <= array.base_data.size, "a device array reaches outside its buffer")
        if array.queue is not None and array.queue != scheduler.queue:
            array.queue.finish()
        array.finish()
        return array.queue is None or array.queue != scheduler.queue

    def _fits(self, array: Array) -> bool:
        contract, pitch = self._implementation, row_pitch(array)
        align = max(contract.align, array.dtype.itemsize)
        return (
            pitch is not None
            and pitch % align == array.offset % align == 0
            and (contract.offsets or not array.offset)
            and (array.flags.c_contiguous or not contract.contiguous)
        )

    def _input(self, name: str, array: Any) -> Any:
        if array is None:
            return None
        if name in self._implementation.host_inputs:
            return to_host(array) if isinstance(array, Array) else array
        if not isinstance(array, Array):
            return upload(array, self._scheduler)
        require(array.dtype.isnative, f"{name} is a device array with swapped bytes")
        if self._fits(array):
            return array
        return copy_on_device(array, self._scheduler.empty(array.shape, array.dtype), self._scheduler)

    def _can_write(self, out: Array, sources: Sequence[Any]) -> bool:
        def is_harmless(position: int, source: Array) -> bool:
            in_place = position == 0 and self._implementation.in_place and source.dtype == out.dtype
            same = (_extent(source), source.shape, source.strides) == (_extent(out), out.shape, out.strides)
            return (in_place and same) or not _overlap(source, out)

        return self._fits(out) and all(
            is_harmless(position, source)
            for position, source in enumerate(sources)
            if isinstance(source, Array)
        )

    def _compute(self, sources: Sequence[Any], wanted: Mapping[str, Any]) -> dict[str, Any]:
        targets: dict[str, Array] = {}
        for name, info in self._call.fixed_outputs.items() if self._implementation.writes_out else ():
            out = wanted[name]
            direct = isinstance(out, Array) and self._can_write(out, sources)
            targets[name] = out if direct else self._scheduler.empty(info.shape, info.dtype)
        returned = self._run(*sources, *targets.values())
        names = [name for name in self._call.outputs if name not in targets]
        values = returned if isinstance(returned, tuple | list) else (returned,)
        return targets | dict(zip(names, values if names else (), strict=True))

    def _deliver(self, result: Any, out: Any, on_device: bool) -> Any:
        if result is out:
            return out
        if isinstance(out, Array) or (out is None and on_device):
            result = result if isinstance(result, Array) else upload(result, self._scheduler)
            if out is None:
                return result
            repeats = any(n > 1 and not stride for n, stride in zip(out.shape, out.strides, strict=True))
            require(out.dtype.isnative and not repeats, "out has swapped bytes or a stride of 0")
            return copy_on_device(result, out, self._scheduler)
        if isinstance(result, Array):
            return to_host(result, out)
        if out is None:
            return result
        np.copyto(out, result)
        return out


def configure(
    implementation: Implementation, call: Call, device: str | None = None
) -> Callable[..., tuple[Any, ...]]:
    """`run(inputs, out)`, which returns every output. `out` holds those of fixed size, or is None.

    NumPy arrays are copied both ways. If any array is on the device, new results stay there.
    """
    return Configured(implementation, call, get_scheduler(device))
