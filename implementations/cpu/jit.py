"""Kernels: specialized by plain constants, compiled on first use and kept on disk."""

import functools
import uuid
from collections.abc import Callable
from typing import Any

from implementations.cpu.threads import Launch, launcher

Function = Callable[..., Any]


class Kernel:
    """One specialization. Call it, or `split` it among threads."""

    def __init__(self, factory: Callable[..., Function], *constants: Any, **named: Any) -> None:
        self.factory, self.constants, self.named = factory, constants, named

    @functools.cached_property
    def entry(self) -> Function:
        """The machine code, which takes positional arguments and releases the GIL."""
        from implementations.cpu.compiler import load_or_compile

        return load_or_compile(self.factory, self.constants, self.named)

    def __call__(self, *args: Any) -> Any:
        return self.entry(*args)

    def split(self, count: int, threads: int | None, work: float, step: int = 1) -> Launch:
        """`launch(*args)` calls `kernel(first, last, *args)` on parts that cover `0..count`.

        `work` is about the nanoseconds that one core needs in all. Parts start at multiples of `step`.
        """
        return launcher(self.entry, count, threads, work, step)


def kernel(factory: Callable[..., Function]) -> Callable[..., Kernel]:
    """Decorates a function of plain constants that returns the function for Numba to compile.

    The annotations of that function are its one signature: `Rows` (any array, or None), `int`, `bool`,
    `float` (float32), a NumPy scalar type, or a tuple or NamedTuple of those.
    """
    return functools.lru_cache(maxsize=None, typed=True)(functools.partial(Kernel, factory))


def subroutine(function: Function) -> Function:
    """A Numba function for kernels to call. Use it inside a kernel's factory, as it imports Numba."""
    import numba

    # Numba numbers its symbols within a process, so closures from two processes' caches could share one.
    function.__qualname__ += uuid.uuid4().hex
    return numba.njit(function, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
