"""Kernels: specialized by plain constants, compiled on first use and kept on disk."""

import functools
import time
import uuid
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from implementations.cpu.threads import Launch, launcher
from implementations.cpu.trace import S32, S64, as_value, builder, ir_type, stack_slot

Function = Callable[..., Any]

IMPORTED_AT = time.time()


class Kernel:
    """One specialization. Call it, or `split` it among threads."""

    def __init__(self, factory: Callable[..., Function], *constants: Any, **named: Any) -> None:
        self.factory, self.constants, self.named = factory, constants, named

    @functools.cached_property
    def compiled(self) -> Any:
        from implementations.cpu.compiler import load_or_compile

        return load_or_compile(self.factory, self.constants, self.named)

    @functools.cached_property
    def entry(self) -> Function:
        """The machine code, which takes positional arguments and releases the GIL."""
        return self.compiled.entry_point

    @functools.cached_property
    def address(self) -> int:
        """For `call_kernel`."""
        return self.compiled.library.get_pointer_to_function(self.compiled.fndesc.llvm_func_name)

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


def call_kernel(address: Any, *args: Any) -> None:
    """Call a kernel that returns nothing and cannot fail, from a traced function. Tuples go unpacked."""
    result, exception = (stack_slot(ir_type(S64)) for _ in range(2))
    operands = [result, exception, *(as_value(each).ir for each in args)]
    signature = ir.FunctionType(ir_type(S32), [each.type for each in operands])
    builder().call(builder().inttoptr(address.ir, signature.as_pointer()), operands)


def subroutine(function: Function) -> Function:
    """A Numba function for kernels to call. Use it inside a kernel's factory, as it imports Numba."""
    import numba

    # Numba numbers its symbols within a process, so closures from two processes' caches could share one.
    function.__qualname__ += uuid.uuid4().hex
    return numba.njit(function, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
