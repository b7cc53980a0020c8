"""NVIDIA's image primitives through ctypes, on CuPy arrays. Adapters get this module as `npp`.

npp.bind("nppial", "nppiAbs_32f_C1R", *npp.image(src), *npp.image(out), npp.size(src))
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import cupy
from cuda.pathfinder import load_nvidia_dynamic_lib

REPLICATE = 2
"""NPP_BORDER_REPLICATE, the one border that its filters take."""


class Pair(ctypes.Structure):
    """NppiSize or NppiPoint: x comes first."""

    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class _StreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        *((name, ctypes.c_int) for name in ("device", "processors", "processor_threads", "block_threads")),
        ("block_shared_bytes", ctypes.c_size_t),
        *((name, ctypes.c_int) for name in ("major", "minor", "stream_flags", "reserved")),
    )


@cache
def library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(load_nvidia_dynamic_lib(name).abs_path)


def _version() -> str:
    function = library("nppc").nppGetLibVersion
    function.restype = ctypes.POINTER(ctypes.c_int * 3)
    return ".".join(map(str, function().contents))


__version__ = _version()


@cache
def _context() -> _StreamContext:
    device = cupy.cuda.Device().id
    properties = cupy.cuda.runtime.getDeviceProperties(device)
    names = "multiProcessorCount maxThreadsPerMultiProcessor maxThreadsPerBlock sharedMemPerBlock major minor"
    return _StreamContext(None, device, *(properties[name] for name in names.split()))


def array(values: Any, dtype: Any) -> Any:
    """Weights or a mask, on the device."""
    return cupy.ascontiguousarray(cupy.asarray(values).astype(dtype))


def size(tensor: Any) -> Pair:
    return Pair(tensor.shape[-1], tensor.size // tensor.shape[-1])


def image(tensor: Any) -> tuple[Any, int]:
    """The pointer and the step."""
    return tensor, tensor.shape[-1] * tensor.itemsize


def bordered(src: Any, dst: Any) -> tuple[Any, ...]:
    """How the arguments of every `...Border` function begin."""
    return *image(src), size(src), Pair(0, 0), *image(dst), size(dst)


def bind(library_name: str, name: str, *arguments: Any) -> Callable[[], None]:
    """A call of `NAME_Ctx` in a library such as "nppif". Arrays go as pointers, floats as float32."""
    function = getattr(library(library_name), f"{name}_Ctx")
    values = [*map(_c_value, arguments), _context()]

    def run(_arrays: object = arguments) -> None:
        if (status := function(*values)) < 0:
            raise RuntimeError(f"{name} returned the status {status}")

    return run


def _c_value(argument: Any) -> Any:
    if isinstance(argument, cupy.ndarray):
        return ctypes.c_void_p(argument.data.ptr)
    return ctypes.c_float(argument) if isinstance(argument, float) else argument
