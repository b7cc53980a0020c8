"""Where a contender's arrays live, and how its calls are timed there."""

import platform
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kernelvet.bench.timing import Sampler, wall_sampler, wall_seconds
from validation.tensor import Array

Action = Callable[[], Any]

CYCLES_A_SECOND = 2e9
"""About a GPU's clock."""


def _stall_cycles(launching: float) -> int:
    """A GPU is kept busy while the host launches a call: on an idle one, events count some of that time."""
    return int(CYCLES_A_SECOND * (1e-4 + 2 * min(launching, 1e-3)))


@cache
def processor_name() -> str:
    description = Path("/proc/cpuinfo")
    found = description.exists() and re.search(r"^model name\s*: (.+)", description.read_text(), re.M)
    return found[1].strip() if found else platform.processor() or platform.machine()


class Station:
    """NumPy arrays and the wall clock, and the model for the others."""

    clock = "wall"
    gpu: str | None = None
    shares_memory = True

    @property
    def hardware(self) -> str:
        return self.gpu or processor_name()

    def put(self, array: Array) -> Any:
        return array

    def get(self, tensor: Any, out: Array | None = None) -> Array:
        """On the host; in `out` if that is given and the tensor has to be copied."""
        return np.asarray(tensor)

    def finish(self) -> None:
        pass

    def sampler(self, action: Action) -> Sampler:
        return wall_sampler(action)

    def finished(self, action: Action) -> Action:
        def waiting() -> Any:
            returned = action()
            self.finish()
            return returned

        return waiting


class OpenCL(Station):
    clock = "device events"
    shares_memory = False
    _STALL = """kernel void stall(global float* total, float factor, int steps) {
        float x = 0;
        while (steps-- > 0) x = x * factor + factor;
        *total = x;
    }"""

    def __init__(self, scheduler: Any) -> None:
        self.scheduler = scheduler
        self.gpu = scheduler.name if scheduler.record.kind == "gpu" else None

    def put(self, array: Array) -> Any:
        from implementations.cl.transfer import upload

        return upload(array, self.scheduler)

    def get(self, tensor: Any, out: Array | None = None) -> Array:
        from implementations.cl.transfer import to_host

        return to_host(tensor, out) if hasattr(tensor, "base_data") else np.asarray(tensor)

    def finish(self) -> None:
        self.scheduler.queue.finish()

    def _stall(self, cycles: int) -> None:
        program, total = self.scheduler.library.build(self._STALL), self.scheduler.empty((1,), np.float32)
        program.stall(self.scheduler.queue, (1,), (1,), total.data, np.float32(0.5), np.int32(cycles // 4))

    def sampler(self, action: Action) -> Sampler:
        launching = 0.0

        def sample() -> float:
            nonlocal launching
            if self.gpu:
                self._stall(_stall_cycles(launching))
            with self.scheduler.profile() as profile:
                launching = wall_seconds(action)
            waiting = wall_seconds(self.finish)
            # Work that is no kernel of the program, such as a buffer copy, leaves no event.
            if self.gpu and not profile.launches:
                return wall_seconds(self.finished(action))
            return profile.seconds or launching + waiting

        return sample


class TorchCpu(Station):
    def put(self, array: Array) -> Any:
        import torch

        return torch.from_numpy(array)


class Cuda(Station):
    """Events around a call, behind a kernel that stalls the stream."""

    clock = "device events"
    shares_memory = False

    def stall(self, cycles: int) -> None:
        raise NotImplementedError

    def event(self) -> Any:
        raise NotImplementedError

    def milliseconds(self, start: Any, end: Any) -> float:
        raise NotImplementedError

    def sampler(self, action: Action) -> Sampler:
        start, end, launching = self.event(), self.event(), 0.0

        def sample() -> float:
            nonlocal launching
            self.stall(_stall_cycles(launching))
            start.record()
            launching = wall_seconds(action)
            end.record()
            end.synchronize()
            return self.milliseconds(start, end) / 1000

        return sample


class TorchCuda(Cuda):
    def __init__(self, device: str = "cuda") -> None:
        import torch

        self.torch, self.device = torch, device
        self.gpu = torch.cuda.get_device_name(device)
        if ":" in device:
            torch.cuda.set_device(device)

    def put(self, array: Array) -> Any:
        return self.torch.from_numpy(array).to(self.device)

    def get(self, tensor: Any, out: Array | None = None) -> Array:
        if out is not None:
            return self.torch.from_numpy(out).copy_(tensor).numpy()
        return np.asarray(tensor.detach().cpu() if hasattr(tensor, "detach") else tensor)

    def finish(self) -> None:
        self.torch.cuda.synchronize()

    def stall(self, cycles: int) -> None:
        self.torch.cuda._sleep(cycles)

    def event(self) -> Any:
        return self.torch.cuda.Event(enable_timing=True)

    def milliseconds(self, start: Any, end: Any) -> float:
        return start.elapsed_time(end)


class CuPy(Cuda):
    _STALL = 'extern "C" __global__ void stall(long long n) { for (n += clock64(); clock64() < n;) {} }'

    def __init__(self) -> None:
        import cupy

        self.cupy, self._stall = cupy, cupy.RawKernel(self._STALL, "stall")
        self.gpu = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()

    def put(self, array: Array) -> Any:
        return self.cupy.asarray(array)

    def get(self, tensor: Any, out: Array | None = None) -> Array:
        return self.cupy.asnumpy(tensor, out=out)

    def finish(self) -> None:
        self.cupy.cuda.runtime.deviceSynchronize()

    def stall(self, cycles: int) -> None:
        self._stall((1,), (1,), (np.int64(cycles),))

    def event(self) -> Any:
        return self.cupy.cuda.Event()

    def milliseconds(self, start: Any, end: Any) -> float:
        return self.cupy.cuda.get_elapsed_time(start, end)


def station_of(arrays: str, place: Any) -> Station:
    """For a kernel that takes this kind of arrays, in the engine's `place`."""
    if arrays == "torch":
        return TorchCpu() if place.device == "cpu" else TorchCuda(place.device)
    return OpenCL(place.scheduler) if arrays == "opencl" else Station()
