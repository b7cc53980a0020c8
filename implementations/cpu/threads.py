"""How many threads the CPU kernels use, and how a kernel's window is shared among them."""

import functools
import os
from collections.abc import Callable
from typing import Any

from validation.errors import UsageError
from validation.window import calculate_max_window, split_window

Launch = Callable[..., Any]

SHARED = -(2**63)
"""In place of a kernel's `first`, says that `last` is the address of a schedule for the pool."""

WORK_PER_THREAD = 10_000
"""The nanoseconds of work below which another thread costs more than it saves."""

_configured: int | None = None


def set_threads(count: int | None) -> None:
    """Use at most `count` threads from now on; None restores the default."""
    global _configured
    if count is not None and (not isinstance(count, int) or count < 1):
        raise UsageError(f"the number of threads must be a positive integer, not {count!r}")
    _configured = count


def get_threads() -> int:
    """The number set, or else KERNELVET_THREADS, or else the processors that this process may use."""
    return _configured or _default_threads()


@functools.cache
def _default_threads() -> int:
    if text := os.environ.get("KERNELVET_THREADS"):
        if not text.isdecimal() or int(text) < 1:
            raise UsageError(f"KERNELVET_THREADS must be a positive integer, not {text!r}")
        return int(text)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def part_count(threads: int | None, work: float) -> int:
    """Into how many parts to split `work` nanoseconds."""
    return threads or max(1, min(get_threads(), int(work // WORK_PER_THREAD)))


@functools.lru_cache(maxsize=1024)
def parts_of(count: int, total: int, step: int = 1) -> tuple[tuple[int, int], ...]:
    """The `(first, last)` of up to `total` parts that cover `0..count`; none is empty."""
    window = calculate_max_window([0], [count], [step])
    parts = (split_window(window, 0, index, total)[0] for index in range(total))
    return tuple((part.start, min(part.end, count)) for part in parts if part.iterations)


def launcher(function: Launch, count: int, threads: int | None, work: float, step: int = 1) -> Launch:
    if threads == 1 or count <= step or (threads is None and work < 2 * WORK_PER_THREAD):
        return functools.partial(function, 0, count)
    from implementations.cpu.pool import schedule_of

    def launch(*args: Any) -> None:
        parts = parts_of(count, part_count(threads, work), step)
        if len(parts) == 1:
            function(0, count, *args)
        else:
            _held, address = schedule_of(parts, os.getpid())
            function(SHARED, address, *args)

    return launch
