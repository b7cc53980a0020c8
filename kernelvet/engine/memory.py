"""Raw memory of each kind that kernels take, with an unreadable page after it where that can be had."""

import ctypes
import mmap
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from validation.call import Call
from validation.errors import DeviceError
from validation.implementation import Implementation, Run
from validation.tensor import Array, Shape, TensorInfo
from validation.window import round_up

GUARD_BYTES = 2048
_libc = ctypes.CDLL(None, use_errno=True)


def fenced_bytes(size: int) -> Array:
    """Bytes that end where an unreadable page begins; another lies before their first page."""
    page, inside = mmap.PAGESIZE, round_up(size, mmap.PAGESIZE)
    pages = np.frombuffer(mmap.mmap(-1, inside + 2 * page, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS), np.uint8)
    for offset in (0, page + inside):
        if _libc.mprotect(ctypes.c_void_p(pages.ctypes.data + offset), ctypes.c_size_t(page), 0):
            raise OSError(ctypes.get_errno(), "cannot protect a guard page")
    return pages[page + inside - size : page + inside]


class Block(Protocol):
    def write(self, image: Array) -> None: ...
    def read(self) -> Array: ...
    def view(self, info: TensorInfo, offset: int, strides: Shape) -> Any: ...


class HostBlock:
    def __init__(self, size: int) -> None:
        self.bytes = fenced_bytes(size)

    def write(self, image: Array) -> None:
        self.bytes[:] = image

    def read(self) -> Array:
        return self.bytes

    def view(self, info: TensorInfo, offset: int, strides: Shape) -> Array:
        return np.ndarray(info.shape, info.dtype, self.bytes, offset, strides)


class Host:
    """Where NumPy kernels run, and the model for the other places."""

    name = "CPU"
    device: Any = None
    guard_bytes = GUARD_BYTES

    def start_alignment(self, kernel: Implementation) -> int:
        return kernel.align

    def block_alignment(self) -> int:
        return 1

    def allocate(self, size: int, kernel: Implementation) -> Block:
        return HostBlock(size)

    def prepare(
        self, kernel: Implementation, call: Call, settings: Mapping[str, Any], source: str | None
    ) -> Run:
        return kernel.prepare(call, settings)

    def finish(self) -> None:
        pass

    def to_host(self, tensor: Any) -> Array:
        return np.array(tensor)


class OpenCLBlock:
    def __init__(self, place: "OpenCL", size: int, offsets: bool) -> None:
        import pyopencl as cl

        self.queue, self.size, self.offsets = place.scheduler.queue, size, offsets
        # A CPU device works on the host's own pages, so the unreadable one guards it too.
        backing = {"hostbuf": fenced_bytes(size)} if place.shares_pages else {}
        flags = cl.mem_flags.READ_WRITE | (cl.mem_flags.USE_HOST_PTR if backing else 0)
        self.buffer = cl.Buffer(place.scheduler.context, flags, size, **backing)

    def write(self, image: Array) -> None:
        import pyopencl as cl

        self._writing = cl.enqueue_copy(self.queue, self.buffer, image, is_blocking=False)

    def read(self) -> Array:
        import pyopencl as cl

        image = np.empty(self.size, np.uint8)
        cl.enqueue_copy(self.queue, image, self.buffer)
        return image

    def view(self, info: TensorInfo, offset: int, strides: Shape) -> Any:
        from pyopencl.array import Array as DeviceArray

        data = self.buffer
        if offset and not self.offsets:
            data, offset = data.get_sub_region(offset, self.size - offset), 0
        return DeviceArray(self.queue, info.shape, info.dtype, data=data, offset=offset, strides=strides)


class OpenCL(Host):
    def __init__(self, device: str | None) -> None:
        import pyopencl as cl

        from implementations.cl.scheduler import get_scheduler

        self.scheduler = get_scheduler(device)
        self.name, self.device = self.scheduler.name, self.scheduler.device
        simulated = "Oclgrind" in self.device.name
        self.shares_pages = bool(self.device.type & cl.device_type.CPU) and not simulated
        if simulated:  # It knows the buffers' bounds, and would take guard bands for part of the tensor.
            self.guard_bytes = 0

    def block_alignment(self) -> int:
        return self.device.mem_base_addr_align // 8 if self.guard_bytes else 1

    def start_alignment(self, kernel: Implementation) -> int:
        return max(kernel.align, 1 if kernel.offsets else self.device.mem_base_addr_align // 8)

    def allocate(self, size: int, kernel: Implementation) -> Block:
        if size > self.device.max_mem_alloc_size:
            raise MemoryError(
                f"{size:,} bytes are past the device's limit of {self.device.max_mem_alloc_size:,}"
            )
        return OpenCLBlock(self, size, kernel.offsets)

    def prepare(
        self, kernel: Implementation, call: Call, settings: Mapping[str, Any], source: str | None
    ) -> Run:
        from implementations.cl.runner import prepare

        return prepare(kernel, call, self.scheduler, settings, source)

    def finish(self) -> None:
        self.scheduler.queue.finish()

    def to_host(self, tensor: Any) -> Array:
        from implementations.cl.transfer import to_host

        return to_host(tensor) if hasattr(tensor, "base_data") else np.array(tensor)


class TorchBlock:
    def __init__(self, size: int, device: str) -> None:
        import torch

        self.bytes = torch.empty(size, dtype=torch.uint8, device=device)

    def write(self, image: Array) -> None:
        import torch

        self.bytes.copy_(torch.from_numpy(image))

    def read(self) -> Array:
        return self.bytes.cpu().numpy()

    def view(self, info: TensorInfo, offset: int, strides: Shape) -> Any:
        import torch

        size = info.dtype.itemsize
        elements = self.bytes.view(getattr(torch, info.dtype.name))
        return elements.as_strided(info.shape, [each // size for each in strides], offset // size)


class Torch(Host):
    """The first GPU, unless `device` names one of PyTorch's, such as "cuda:1" or "cpu"."""

    def __init__(self, device: str | None) -> None:
        try:
            import torch
        except ImportError:
            raise DeviceError("arrays='torch' needs PyTorch: pip install torch") from None
        self.device = device if device and device.startswith(("cuda", "cpu")) else "cuda"
        if self.device != "cpu" and not torch.cuda.is_available():
            raise DeviceError("arrays='torch' needs a GPU, and PyTorch finds none")
        self.name = "CPU" if self.device == "cpu" else torch.cuda.get_device_name(self.device)

    def allocate(self, size: int, kernel: Implementation) -> Block:
        return TorchBlock(size, self.device)

    def finish(self) -> None:
        import torch

        if self.device != "cpu":
            torch.cuda.synchronize(self.device)

    def to_host(self, tensor: Any) -> Array:
        return np.array(tensor.detach().cpu() if hasattr(tensor, "detach") else tensor)


def place_for(arrays: str, device: str | None) -> Host:
    return Host() if arrays == "numpy" else {"opencl": OpenCL, "torch": Torch}[arrays](device)
