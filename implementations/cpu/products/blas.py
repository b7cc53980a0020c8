"""Float matrix products by NumPy's BLAS."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from implementations.cpu.elementwise import elementwise
from implementations.cpu.jit import Function, kernel
from implementations.cpu.simd import F16, F32
from implementations.cpu.threads import get_threads
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array, TensorInfo

SMALL_PRODUCT = 64**3


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def stops_at_avx2() -> bool:
    """OpenBLAS falls back to these kernels on an x86 processor that it does not recognize."""
    return any(each.get("architecture") in ("Haswell", "Zen") for each in _blas().info())


@np.errstate(all="ignore")
def _matmul(a: Array, b: Array, out: Array, threads: int | None) -> None:
    # Asking the BLAS for its thread count takes longer than a product too small for it to share out.
    if out.size * a.shape[-1] > SMALL_PRODUCT:
        wanted = threads or get_threads()
        if any(each.num_threads != wanted for each in _blas().lib_controllers):
            with _blas().limit(limits=wanted):
                np.matmul(a, b, out=out)
            return
    np.matmul(a, b, out=out)


@kernel
def _widening() -> Function:
    return elementwise(lambda x: x, [F16], [F32])


def _plan_widening(info: TensorInfo, threads: int | None) -> Callable[[Array], Array]:
    if info.dtype == F32:
        return lambda array: array
    launch = _widening().split(info.size, threads, work=0.3 * info.size)

    def widened(array: Array) -> Array:
        result = np.empty(array.shape, F32)
        launch((), (array, result))
        return result

    return widened


def plan_blas(call: Call, threads: int | None) -> Run:
    """`run(a, b, None, sums)` for gemm or fully_connected. The sums are float32."""
    first, second = (_plan_widening(each, threads) for each in call.tensors[:2])
    transposed = call.operator == "fully_connected"

    def run(a: Array, b: Array, bias: None, sums: Array) -> None:
        a, b = first(a), second(b).T if transposed else second(b)
        if a.ndim > b.ndim:
            a, sums = a.reshape(-1, len(b)), sums.reshape(-1, b.shape[1])
        _matmul(a, b, sums, threads)

    return run
