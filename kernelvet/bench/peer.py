"""Other libraries, and the adapters that make them compute an operator.

    @peer(OPENCV, "median3x3")
    def median(cv2, call, src, *, out):
        if call.border != "replicate":
            return None                                 # not covered
        return lambda: cv2.medianBlur(src, 3, dst=out)  # what is timed

An adapter takes its library's module, the `Call`, the inputs and a preallocated `out` (a tuple if there
are several), all as the library's own arrays. Only the function that it returns is timed. What that function
returns is the result, or if it returns None, `out`. Return `Timed` where the result needs rearranging.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from implementations.cpu.threads import get_threads
from kernelvet.bench import stations
from kernelvet.bench.stations import Action, Station
from validation.catalogue import import_all
from validation.tensor import Array


@dataclass(frozen=True)
class Library:
    name: str
    module: str
    cpu: type[Station] | None = Station
    gpu: type[Station] | None = None
    set_up: Callable[[Any], object] = lambda module: None

    def station_type(self, on_gpu: bool) -> type[Station] | None:
        return self.gpu if on_gpu else self.cpu


def _set_up_torch(torch: Any) -> None:
    torch.set_num_threads(get_threads())
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True


OPENCV = Library("OpenCV", "cv2", set_up=lambda cv2: cv2.setNumThreads(get_threads()))
NUMPY = Library("NumPy", "numpy")
SCIPY = Library("SciPy", "scipy")
ONNX_RUNTIME = Library("ONNX Runtime", "kernelvet.bench.onnx_graphs")
TORCH = Library("PyTorch", "torch", stations.TorchCpu, stations.TorchCuda, _set_up_torch)
CUPY = Library("CuPy", "cupy", cpu=None, gpu=stations.CuPy)
NPP = Library("NPP", "kernelvet.bench.npp", cpu=None, gpu=stations.CuPy)


class Timed(NamedTuple):
    """`result` turns what `run` returned into the operator's outputs, off the clock."""

    run: Action
    result: Callable[[Any], Any]


Adapted = Action | Timed | None
"""What an adapter returns."""


@dataclass(frozen=True)
class Peer:
    library: Library
    operator: str
    adapter: Callable[..., Adapted]
    name: str
    differs: str | None


_PEERS: list[Peer] = []


def peer[Function: Callable[..., Any]](
    library: Library, *operators: str, variant: str = "", differs: str | None = None
) -> Callable[[Function], Function]:
    """Declare an adapter. `variant` tells a library's adapters apart; `differs` names another definition."""

    def register(adapter: Function) -> Function:
        name = f"{library.name} {variant}".strip()
        _PEERS.extend(Peer(library, operator, adapter, name, differs) for operator in operators)
        return adapter

    return register


def all_peers() -> list[Peer]:
    import_all("kernelvet.bench.peers")
    return _PEERS


@cache
def open_library(library: Library, on_gpu: bool) -> tuple[ModuleType, Station]:
    module, station = importlib.import_module(library.module), library.station_type(on_gpu)
    assert station
    library.set_up(module)
    return module, station()


def on_host(tensor: Any) -> Array:
    """An input of any library as a NumPy array, for an adapter to prepare weights from."""
    return (
        tensor.cpu().numpy() if hasattr(tensor, "cpu") else tensor.get() if hasattr(tensor, "get") else tensor
    )
