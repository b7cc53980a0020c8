"""Measures what the hardware allows: the time of a copy, and the peak rate of float32 arithmetic."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from implementations.cpu.jit import Function, kernel
from implementations.cpu.simd import (
    F32,
    LANES,
    U8,
    Rows,
    Value,
    Variable,
    copy,
    fma,
    inline,
    loop,
    pointer,
    reduce_sum,
    splat,
)
from implementations.cpu.threads import get_threads
from kernelvet.bench.stations import Action, OpenCL, Station, TorchCuda
from kernelvet.bench.timing import measure, significant
from kernelvet.bench.workload import aligned
from validation.tensor import TensorInfo
from validation.window import round_up

PAST_THE_CACHES = 2**29
"""Bytes read and written."""

CHAINS, STEPS, GROUP = 12, 4096, 256


@kernel
def _copy() -> Function:
    def run(first: int, last: int, src: Rows, dst: Rows) -> None:
        copy(pointer(dst, U8) + first, pointer(src, U8) + first, last - first)

    return run


@kernel
def _multiply_add() -> Function:
    @inline
    def chained(steps: Value, factor: Value) -> Value:
        sums = [Variable(splat(factor + chain, LANES, F32)) for chain in range(CHAINS)]
        for _ in loop(0, steps):
            for each in sums:
                each.value = fma(each.value, factor, factor)
        return reduce_sum(sum((each.value for each in sums[1:]), sums[0].value))

    def run(first: int, last: int, factor: float, dst: Rows) -> None:
        pointer(dst, F32)[0] = chained(last - first, factor)

    return run


class Limits:
    """Of the processor, and the model for GPUs."""

    def __init__(self, station: Station, budget: float) -> None:
        self.station, self.budget = station, budget
        self._copy_seconds: dict[int, float] = {}

    def copies(self, size: int) -> Iterator[Action]:
        """The ways to copy `size` bytes."""
        src, dst = (aligned(TensorInfo((size,), np.uint8)) for _ in range(2))
        src.fill(1)
        for threads in {1, max(1, min(get_threads(), size >> 19))}:
            yield partial(_copy().split(size, threads, work=size, step=64), src, dst)

    def arithmetic(self) -> tuple[Action, float]:
        """A call, and its operations."""
        steps = get_threads() << 18
        launch = _multiply_add().split(steps, get_threads(), work=steps)
        return partial(launch, 0.5, np.empty(1, F32)), 2 * CHAINS * LANES * steps

    def _quickest(self, action: Action, budget: float) -> float:
        self.station.finished(action)()
        return measure(self.station.sampler(action), budget)["least"]

    def copy_seconds(self, moved: int, budget: float | None = None) -> float:
        """The quickest copy whose reads and writes add up to `moved` bytes."""
        if moved not in self._copy_seconds:
            ways = self.copies(max(1, moved // 2))
            self._copy_seconds[moved] = min(self._quickest(each, budget or self.budget / 2) for each in ways)
        return self._copy_seconds[moved]

    @cached_property
    def bandwidth(self) -> float:
        return significant(PAST_THE_CACHES / self.copy_seconds(PAST_THE_CACHES, 4 * self.budget))

    @cached_property
    def peak(self) -> float:
        action, operations = self.arithmetic()
        return significant(operations / self._quickest(action, 4 * self.budget))


class OpenCLLimits(Limits):
    station: OpenCL

    @cached_property
    def _program(self) -> object:
        text = Path(__file__).with_suffix(".cl").read_text(encoding="utf-8")
        return self.station.scheduler.library.build(text, [f"-DCHAINS={CHAINS}", f"-DSTEPS={STEPS}"])

    def _launch(self, name: str, items: int, *arguments: object) -> Action:
        queue = self.station.scheduler.queue
        return partial(getattr(self._program, name), queue, (round_up(items, GROUP),), (GROUP,), *arguments)

    def copies(self, size: int) -> Iterator[Action]:
        count = round_up(size, 16) // 16
        # Not zeros, which a GPU's memory can compress.
        src = self.station.put(np.arange(4 * count, dtype=np.uint32))
        dst = self.station.scheduler.empty(src.shape, src.dtype)
        yield self._launch("copy", count, src.data, dst.data, np.uint64(count))

    def arithmetic(self) -> tuple[Action, float]:
        items = 64 * GROUP * self.station.scheduler.device.max_compute_units
        dst = self.station.scheduler.empty((items,), F32)
        return self._launch("multiply_add", items, dst.data, np.float32(0.5)), 2 * CHAINS * STEPS * items


class TorchLimits(Limits):
    station: TorchCuda

    def copies(self, size: int) -> Iterator[Action]:
        src = self.station.put(np.arange(round_up(size, 4) // 4, dtype=np.int32))
        yield partial(src.clone().copy_, src)

    def arithmetic(self) -> tuple[Action, float]:
        side = 4096
        matrix = self.station.put(np.ones((side, side), F32))
        return partial(matrix.matmul, matrix), 2 * side**3


def limits_of(station: Station, budget: float) -> Limits:
    """An OpenCL device that is the processor has the processor's limits."""
    if station.gpu is None:
        return Limits(Station(), budget)
    return (OpenCLLimits if isinstance(station, OpenCL) else TorchLimits)(station, budget)
