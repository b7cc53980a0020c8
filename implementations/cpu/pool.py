"""Worker threads that live in machine code, so that handing them a part never takes the GIL.

The caller claims parts too, and never waits for a worker that has not started one.
"""

import ctypes
import functools
import threading
from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir

from implementations.cpu.host import X86
from implementations.cpu.jit import Function, kernel
from implementations.cpu.memory import Pointer, address_of, pointer
from implementations.cpu.trace import (
    S32,
    S64,
    Value,
    Variable,
    builder,
    call,
    convert,
    either,
    inline,
    ir_type,
    loop,
    repeat_while,
    select,
    when,
)
from validation.tensor import Array
from validation.window import round_up

MOST_WORKERS = 255
_SPINS = 2000
"""About 0.1 ms of polling before a thread sleeps, which bridges the gap between back-to-back calls."""

# The pool is an array of int64. It runs one job at a time.
_TAKEN, _UNCLAIMED, _UNFINISHED, _PART, _ARGUMENTS, _BOUNDS = 0, 8, 9, 10, 11, 12
# Then each thread, the caller first, has a cache line with a lock to sleep on.
_SEATS, _SEAT, _ASLEEP, _LOCK = 16, 8, 0, 1
# A schedule is an array of int64 too. Its first element is the address of `_share`.
_POOL, _COUNT, _FIRST_BOUND = 1, 2, 3

PART = ir.FunctionType(ir.VoidType(), [ir_type(S64)] * 3)
"""`part(arguments, first, last)` runs a kernel with the arguments that its wrapper packed."""


def _read(at: Pointer) -> Value:
    return Value(builder().load_atomic(at.ir, "seq_cst", 8), S64)


def _update(operation: str, at: Pointer, operand: int | Value) -> Value:
    """Returns the old value."""
    return Value(builder().atomic_rmw(operation, at.ir, convert(operand, S64).ir, "seq_cst"), S64)


def _wait_until(ready: Callable[[], Value], seat: Pointer) -> None:
    spins = Variable(0)
    with repeat_while(lambda: ~ready()):
        spins.value += 1
        if X86:
            call("llvm.x86.sse2.pause", ir.VoidType())
        with when(spins.value > _SPINS):
            spins.value = 0
            _update("xchg", seat + _ASLEEP, 1)
            sleep = Variable(True)
            with when(ready()):
                # Whoever clears the flag owes one release, which must be taken even if it comes too late.
                sleep.value = _update("xchg", seat + _ASLEEP, 0) == 0
            with when(sleep.value):
                call("PyThread_acquire_lock", ir_type(S32), seat[_LOCK].ir, ir_type(S32)(1))


def _wake(seat: Pointer) -> None:
    with when(_read(seat + _ASLEEP)), when(_update("xchg", seat + _ASLEEP, 0)):
        call("PyThread_release_lock", ir.VoidType(), seat[_LOCK].ir)


def _run_part(part: Value, arguments: Value, bounds: Pointer) -> None:
    builder().call(builder().inttoptr(part.ir, PART.as_pointer()), [arguments.ir, bounds[0].ir, bounds[1].ir])


def _claim_parts(pool: Pointer) -> None:
    with repeat_while(lambda: _read(pool + _UNCLAIMED) > 0):
        index = _update("sub", pool + _UNCLAIMED, 1) - 1
        with when(index >= 0):
            _run_part(pool[_PART], pool[_ARGUMENTS], pointer(pool[_BOUNDS], S64) + index)
            with when(_update("sub", pool + _UNFINISHED, 1) == 1):
                _wake(pool + _SEATS)


@kernel
def _serve() -> Function:
    @inline
    def serve(pool: Pointer, number: Value) -> None:
        with repeat_while(lambda: convert(True, "bool")):
            _wait_until(lambda: _read(pool + _UNCLAIMED) > 0, pool + _SEATS + number * _SEAT)
            _claim_parts(pool)

    def run(pool: int, number: int) -> None:
        serve(pointer(pool, S64), number)

    return run


@kernel
def _share() -> Function:
    @inline
    def share(schedule: Pointer, part: Value, arguments: Value) -> None:
        pool, count, bounds = pointer(schedule[_POOL], S64), schedule[_COUNT], schedule + _FIRST_BOUND
        for taken in either(_update("xchg", pool + _TAKEN, 1)):
            if taken:  # By another Python thread, so the cores are busy already.
                for index in loop(0, count):
                    _run_part(part, arguments, bounds + index)
                continue
            pool[_PART], pool[_ARGUMENTS], pool[_BOUNDS] = part, arguments, address_of(bounds)
            pool[_UNFINISHED] = count
            _update("xchg", pool + _UNCLAIMED, count)
            for number in loop(1, select(count > MOST_WORKERS, MOST_WORKERS + 1, count)):
                _wake(pool + _SEATS + number * _SEAT)
            _claim_parts(pool)
            _wait_until(lambda: _read(pool + _UNFINISHED) == 0, pool + _SEATS)
            _update("xchg", pool + _TAKEN, 0)

    def run(schedule: int, part: int, arguments: int) -> None:
        share(pointer(schedule, S64), part, arguments)

    return run


def _python_api(name: str, *args: int) -> int:
    return ctypes.PYFUNCTYPE(ctypes.c_size_t, *[ctypes.c_size_t] * len(args))((name, ctypes.pythonapi))(*args)


class _Pool:
    def __init__(self) -> None:
        # Never freed: the workers still read it while the interpreter shuts down.
        words = _SEATS + _SEAT * (MOST_WORKERS + 1)
        self.address = round_up(_python_api("PyMem_RawCalloc", words + _SEAT, 8), 8 * _SEAT)
        self._words = (ctypes.c_int64 * words).from_address(self.address)
        self._seats = 0
        self._growing = threading.Lock()

    def grow(self, threads: int) -> None:
        with self._growing:
            for number in range(self._seats, min(threads, MOST_WORKERS + 1)):
                self._words[_SEATS + number * _SEAT + _LOCK] = lock = _python_api("PyThread_allocate_lock")
                _python_api("PyThread_acquire_lock", lock, 0)
                if number:
                    arguments = self.address, number
                    threading.Thread(
                        None, _serve().entry, f"kernelvet-{number}", arguments, daemon=True
                    ).start()
                self._seats = number + 1


@functools.cache
def _pool(process: int) -> _Pool:
    """A forked child has none of its parent's threads, so it gets a pool of its own."""
    return _Pool()


@functools.lru_cache(maxsize=1024)
def schedule_of(parts: Sequence[tuple[int, int]], process: int) -> tuple[Array, int]:
    """What a kernel needs to run on adjacent parts, and its address, good while the array is held."""
    pool = _pool(process)
    pool.grow(len(parts))
    schedule = np.array([_share().address, pool.address, len(parts), 0, *(last for _, last in parts)], S64)
    return schedule, schedule.ctypes.data
