"""harris_corners: one pass from pixels to candidates, through a few rows that stay in the cache."""

import math
from typing import Any

import numpy as np

from implementations.cpu.columns import extend_ends
from implementations.cpu.corner_lists import Found, is_peak, plan_list
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.gradient_rows import GradientRows
from implementations.cpu.jit import Function, kernel
from implementations.cpu.neighbourhood import Border, Lines, border_of
from implementations.cpu.simd import (
    F32,
    LANES,
    S32,
    S64,
    Rows,
    Value,
    convert,
    inline,
    load,
    loop,
    pointer,
    row,
    select,
    store,
    when,
)
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array


def _mirrored_sum(terms: list[Value]) -> Value:
    """The same in either direction, so that corners which mirror each other tie exactly."""
    return terms[0] if len(terms) == 1 else (terms[0] + terms[-1]) + _mirrored_sum(terms[1:-1])


@kernel
def _candidates(size: int, block: int) -> Function:
    reach, unit = block // 2, 2 ** (size - 1) * 255 * block

    @inline
    def find(first: Value, last: Value, border: Border, limits: Any, src: Rows, parts: Rows) -> None:
        (threshold, sensitivity, margin), width = limits, src.width
        gradients, found = GradientRows(src, border, size), Found((last - first) * width)
        lines = [Lines(F32, count, width) for count in (block, block, 3, 3)]
        *rings, column_sums, responses = lines
        sums = [column_sums[i] for i in range(3)]
        for y in loop(first - 1 - reach, last + 1 + reach):
            newest = [ring.advance() for ring in rings]
            for x, *gradient in gradients.vectors(y):
                for at, each in zip(newest, gradient, strict=True):
                    store(at + x, convert(each, F32))
            centre = y - reach
            with when(centre >= first - 1):
                blocks = [[ring[i] for i in range(block)] for ring in rings]
                for x in loop(0, width, LANES):
                    gx, gy = ([load(at + x, LANES) for at in each] for each in blocks)
                    for at, pair in zip(sums, ((gx, gx), (gy, gy), (gx, gy)), strict=True):
                        store(at + x, _mirrored_sum([one * other for one, other in zip(*pair, strict=True)]))
                for at in sums:
                    extend_ends(at, width, reach, border.replicate)
                line, scale = (
                    responses.advance(),
                    select((centre >= 0) & (centre < border.height), unit**-4, 0.0),
                )
                for x in loop(0, width, LANES):
                    a, b, c = (
                        _mirrored_sum([load(at + x + j - reach, LANES) for j in range(block)]) for at in sums
                    )
                    store(line + x, (a * b - c * c - sensitivity * ((a + b) * (a + b))) * scale)
                extend_ends(line, width, 1, False)
            with when((centre > first) & (centre > margin) & (centre <= border.height - margin)):
                window = [responses[i] for i in range(3)]
                for x in loop(0, width, LANES):
                    peaks = is_peak(window, x, LANES, threshold)
                    found.add(peaks, centre - 1, x, (margin, width - margin), window[1].__getitem__)
        gradients.release()
        for ring in lines:
            ring.release()
        found.hand_over(parts, first)

    def run(
        first: int, last: int, border: Border, limits: tuple[float, float, int], src: Rows, parts: Rows
    ) -> None:
        find(first, last, border, limits, src, parts)

    return run


@kernel
def _spread_out() -> Function:
    def run(order: Rows, points: Rows, limit: int, side: int, grid: Rows, links: Rows) -> int:
        """Moves the kept indices to the front of `order`. Each cell of the grid starts a list of them."""
        ranked, places, earlier, kept = pointer(order, S64), pointer(points, S32), pointer(links, S64), 0
        for rank in range(order.width):
            index = ranked[rank]
            y, x, free = places[2 * index], places[2 * index + 1], True
            for cell in range(9):
                other = row(grid, y // side + cell // 3, S64)[x // side + cell % 3]
                while other >= 0 and free:
                    free = (places[2 * other] - y) ** 2 + (places[2 * other + 1] - x) ** 2 >= limit
                    other = earlier[other]
            if free:
                home = row(grid, y // side + 1, S64) + (x // side + 1)
                earlier[index], home[0], ranked[kept] = home[0], index, index
                kept += 1
        return kept

    return run


@cpu_kernel("harris_corners")
def harris_corners(call: Call, *, threads: int | None) -> Run:
    (height, width), size, block = call.src.shape, call.gradient_size, call.block_size
    limits = call.threshold, call.sensitivity, size // 2 + block // 2 + 1 if call.border == "undefined" else 0
    find = plan_list(
        _candidates(size, block),
        height,
        threads,
        0.2 * (size + block) * height * width,
        border_of(call),
        limits,
    )
    distance = min(call.min_distance, height + width)
    side = max(math.ceil(distance), 16)

    def run(src: Any) -> tuple[Array, Array]:
        points, strengths = find(src)
        # The bits of positive floats sort as the floats do, and the index settles ties.
        order = (
            np.sort((-strengths.view(np.int32).astype(np.int64) << 32) + np.arange(len(points))) & 2**32 - 1
        )
        if distance > 2:  # Suppression leaves none that are nearer.
            grid = np.full((height // side + 3, width // side + 3), -1)
            order = order[
                : _spread_out()(order, points, math.ceil(distance**2), side, grid, np.empty_like(order))
            ]
        return points.take(order, axis=0), strengths[order]

    return run
