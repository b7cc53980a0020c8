"""fast_corners, with the scores of a whole vector of pixels from one network of minima and maxima."""

from collections.abc import Callable
from functools import reduce

from implementations.cpu.corner_lists import Found, is_peak, plan_list
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.jit import Function, kernel
from implementations.cpu.neighbourhood import Lines
from implementations.cpu.simd import (
    U8,
    VECTOR_BYTES,
    Pointer,
    Rows,
    Value,
    Variable,
    any_lane,
    either,
    inline,
    load,
    loop,
    maximum,
    minimum,
    row,
    select,
    splat,
    store,
    subtract_saturated,
    when,
)
from validation.call import Call
from validation.implementation import Run

STEP = VECTOR_BYTES
QUARTER = [(-3, 0), (-3, 1), (-2, 2), (-1, 3)]
HALF = [*QUARTER, *((x, -y) for y, x in QUARTER)]
RING = [*HALF, *((-y, -x) for y, x in HALF)]

Extreme = Callable[[Value, Value], Value]


def _best_run(ring: list[Value], worse: Extreme, better: Extreme) -> Value:
    """The best over all runs of 9 of the worst in the run. Two runs share each stretch of 8."""
    stretches = [worse(ring[i], ring[(i + 1) % 16]) for i in range(1, 16, 2)]
    for length in (1, 2):
        stretches = [worse(each, stretches[(i + length) % 8]) for i, each in enumerate(stretches)]
    return reduce(
        better, (worse(each, better(ring[2 * i], ring[(2 * i + 9) % 16])) for i, each in enumerate(stretches))
    )


def _best_bound(ring: list[Value], worse: Extreme, better: Extreme) -> Value:
    """No run is better than this, since each holds one of any two opposite pixels."""
    return reduce(worse, (better(ring[i], ring[i + 8]) for i in range(0, 8, 2)))


def _contrast(best: Callable[..., Value], ring: list[Value], centre: Value) -> Value:
    brighter, darker = best(ring, minimum, maximum), best(ring, maximum, minimum)
    return maximum(subtract_saturated(brighter, centre), subtract_saturated(centre, darker))


def _score_row(line: Pointer, src: Rows, y: Value, threshold: Value) -> None:
    """M for each pixel from column 3 on where it may pass the threshold, and 0 elsewhere."""
    for x in loop(3, src.width - 3, STEP):
        left = src.width - 3 - x
        pixels = [Variable(splat(0, STEP, U8)) for _ in range(17)]
        for whole in either(left >= STEP, likely=True):
            for pixel, (i, j) in zip(pixels, [*RING, (0, 0)], strict=True):
                pixel.value = load(row(src, y + i, U8) + x + j, STEP, None if whole else left)
        *ring, centre = (pixel.value for pixel in pixels)
        score = Variable(splat(0, STEP, U8))
        with when(any_lane(_contrast(_best_bound, ring, centre) > threshold)):
            score.value = _contrast(_best_run, ring, centre)
        store(line + x, score.value)


@kernel
def _fast(suppress: bool) -> Function:
    margin = 3 + suppress

    @inline
    def find(first: Value, last: Value, threshold: Value, src: Rows, parts: Rows) -> None:
        scores, found = Lines(U8, 3, src.width), Found((last - first) * src.width)
        start, end = maximum(first, margin), minimum(last, src.height - margin)
        columns = margin, src.width - margin
        for y in loop(start - suppress, select(start < end, end + suppress, 0)):
            newest = scores.advance()
            _score_row(newest, src, y, threshold)
            with when(y >= start + suppress):
                window = [scores[i] for i in range(3)]
                for x in loop(*columns, STEP):
                    if suppress:
                        peaks = is_peak(window, x, STEP, threshold)
                        found.add(peaks, y - 1, x, columns, lambda at: scores[1][at] - 1)
                    else:
                        found.add(load(newest + x, STEP) > threshold, y, x, columns, lambda at: 1)
        scores.release()
        found.hand_over(parts, first)

    def run(first: int, last: int, threshold: int, src: Rows, parts: Rows) -> None:
        find(first, last, threshold, src, parts)

    return run


@cpu_kernel("fast_corners")
def fast_corners(call: Call, *, threads: int | None) -> Run:
    return plan_list(
        _fast(call.nonmax_suppression), call.src.rows, threads, 0.4 * call.src.size, call.threshold
    )
