"""gaussian_pyramid, which filters only the pixels that it keeps."""

import itertools
from typing import Any

import numpy as np

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.jit import Function, kernel
from implementations.cpu.linear import weighted_sum
from implementations.cpu.neighbourhood import Border, Lines, border_of, extend_row
from implementations.cpu.simd import (
    S8,
    U8,
    U16,
    VECTOR_BYTES,
    Rows,
    Value,
    constant,
    convert,
    inline,
    load,
    loop,
    multiply_add_pairs,
    row,
    store,
    when,
)
from implementations.weights import SMOOTHING
from validation.call import Call
from validation.implementation import Run

WEIGHTS = SMOOTHING["gaussian5x5"]
STEP = VECTOR_BYTES


@kernel
def _reduce() -> Function:
    @inline
    def reduce_rows(first: Value, last: Value, border: Border, src: Rows, dst: Rows) -> None:
        extended, sums = Lines(U8, 1, src.width), Lines(U16, 5, dst.width)
        pairs = [constant(each * STEP, S8) for each in ((1, 4), (6, 4), (1, 0))]
        line, skip = extended[0], 1 - (border.height & 1)
        taps, top = line - 1 - (src.width & 1), 2 * first + skip - 2
        for y in loop(top, 2 * last + skip + 1):
            extend_row(line, src, 0, y, border, 2)
            newest = sums.advance()
            for x in loop(0, dst.width, STEP):
                a, b, c = (multiply_add_pairs(load(taps + 2 * (x + j), 2 * STEP), pairs[j]) for j in range(3))
                store(newest + x, convert(a + b + c, U16))
            with when((y >= top + 4) & ((y - top) & 1 == 0)):
                window, target = [sums[i] for i in range(5)], row(dst, (y - 2) >> 1, U8)
                for x in loop(0, dst.width, STEP):
                    total = weighted_sum([load(at + x, STEP) for at in window], WEIGHTS, U16)
                    store(target + x, convert(total >> 8, U8), dst.width - x)
        extended.release()
        sums.release()

    def run(first: int, last: int, border: Border, src: Rows, dst: Rows) -> None:
        reduce_rows(first, last, border, src, dst)

    return run


@cpu_kernel("gaussian_pyramid")
def gaussian_pyramid(call: Call, *, threads: int | None) -> Run:
    steps = [
        (
            _reduce().split(small.rows, threads, work=0.07 * large.size),
            border_of(call)._replace(height=large.rows),
        )
        for large, small in itertools.pairwise(call.outputs.values())
    ]

    def run(src: Any, *levels: Any) -> None:
        np.copyto(levels[0], src)
        for (launch, border), pair in zip(steps, itertools.pairwise(levels), strict=True):
            launch(border, *pair)

    return run
