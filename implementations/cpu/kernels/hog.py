"""hog_descriptor: one pass from pixels to the cells' histograms, and one from those to blocks."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from implementations.cpu.angles import phase_of
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementary import fast_sqrt
from implementations.cpu.jit import Function, kernel
from implementations.cpu.neighbourhood import Border, Lines, border_of, extend_row, slide
from implementations.cpu.simd import (
    F32,
    LANES,
    S16,
    S32,
    S64,
    U8,
    U32,
    Pointer,
    Rows,
    Value,
    Variable,
    allocate,
    convert,
    deinterleave,
    floor,
    fma,
    inline,
    interleave,
    load,
    loop,
    minimum,
    multiply_add_pairs,
    pointer,
    reduce_sum,
    release,
    round_even,
    row,
    select,
    splat,
    sqrt,
    store,
    when,
)
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array

_STEP = 2 * LANES
_UNROLL = 8
_SPAN = {"unsigned": 180, "signed": 255}


class Cells(NamedTuple):
    height: int
    bins: int


class Blocks(NamedTuple):
    """In rows and columns of the cells' histograms, which lie side by side."""

    height: int
    width: int
    stride_y: int
    stride_x: int
    count_x: int
    threshold: float


def _votes(above: Pointer, line: Pointer, below: Pointer, bins: Any, phase_type: str) -> tuple[Value, Value]:
    """Each pixel's bin, and its votes for that bin and the next, as whole multiples of `1 / (2 * span)`."""
    span = _SPAN[phase_type]
    left, right, up, down = (convert(load(at, _STEP), S16) for at in (line - 1, line + 1, above, below))
    gx, gy = right - left, down - up
    pairs = interleave(gx, gy)
    # Roots of such small integers are at least 3e-4 from a tie, and every product below is exact.
    length = round_even(fast_sqrt(convert(multiply_add_pairs(pairs, pairs), F32)))
    phase = convert(phase_of(gx, gy, phase_type), S32)
    position = fma(convert(phase, F32), 2 * (bins % span), span)
    whole = floor(fma(position, 0.5 / span, 0.25 / span))
    upper = length * fma(whole, -2 * span, position)
    index = convert(whole, S32) + phase * (bins // span)
    votes = (convert(vote, S32) for vote in (fma(length, 2 * span, -upper), upper))
    return select(index == bins, 0, index), interleave(*votes)


@kernel
def _histograms(phase_type: str) -> Function:
    @inline
    def fill(
        first: Value,
        last: Value,
        border: Border,
        cells: Cells,
        slots: Rows,
        firsts: Rows,
        src: Rows,
        histograms: Rows,
    ) -> None:
        width, size = slots.width, histograms.width
        lines = Lines(U8, 3, src.width)
        targets, votes = allocate(U32, width + _STEP), allocate(U32, 2 * (width + _STEP))
        # For each bin, its own votes and those that it passes to the next: one exact addition a pixel.
        memory = allocate(S64, 2 * (size + cells.bins + 2 * LANES))
        sums, rows_done = memory + 2 * LANES, Variable(0)

        def clear() -> None:
            for slot in loop(0, size, LANES):
                store(sums + 2 * slot, splat(0, 2 * LANES, S64))

        def add(x: Value) -> None:
            at = sums + convert(targets[x], S64)
            store(at, load(at, 2) + convert(load(votes + 2 * x, 2), S64))

        def push(top: Value, y: Value) -> None:
            extend_row(lines.advance(), src, top, y, border, 1)

        clear()
        for y in slide(first * cells.height, last * cells.height, border, 3, push):
            above, line, below = (lines[i] for i in range(3))
            for x in loop(0, width, _STEP):
                index, pairs = _votes(above + x, line + x, below + x, cells.bins, phase_type)
                store(targets + x, convert(load(pointer(slots, S32) + x, _STEP, width - x) + index, U32) * 2)
                store(votes + 2 * x, convert(pairs, U32))
            for x in loop(0, width & -_UNROLL, _UNROLL):
                for offset in range(_UNROLL):
                    add(x + offset)
            for x in loop(width & -_UNROLL, width):
                add(x)
            rows_done.value += 1
            with when(rows_done.value == cells.height):
                rows_done.value, target = 0, row(histograms, y // cells.height, F32)
                for slot in loop(0, size, LANES):
                    own, previous, wrapped = (
                        deinterleave(load(sums + 2 * slot + offset, 2 * LANES), 2)[0]
                        for offset in (0, -1, 2 * cells.bins - 1)
                    )
                    is_first = load(pointer(firsts, U8) + slot, LANES, size - slot) != 0
                    total = convert(own + select(is_first, wrapped, previous), F32)
                    store(target + slot, total * (0.5 / _SPAN[phase_type]), size - slot)
                clear()
        for scratch in (targets, votes, memory):
            release(scratch)
        lines.release()

    def run(
        first: int,
        last: int,
        border: Border,
        cells: Cells,
        slots: Rows,
        firsts: Rows,
        src: Rows,
        histograms: Rows,
    ) -> None:
        fill(first, last, border, cells, slots, firsts, src, histograms)

    return run


@kernel
def _normalize(norm: str) -> Function:
    @inline
    def normalize_row(by: Value, blocks: Blocks, histograms: Rows, dst: Rows, factors: Pointer) -> None:
        """Each step covers the whole row of blocks, so that no block waits for its own square root."""

        def pieces(bx: Value) -> Iterator[tuple[Value, Value, Value]]:
            """The vectors of a block, each with its place in the output and the count left in its row."""
            for i in loop(0, blocks.height):
                source = row(histograms, by * blocks.stride_y + i, F32) + bx * blocks.stride_x
                for x in loop(0, blocks.width, LANES):
                    yield load(source + x, LANES, blocks.width - x), i * blocks.width + x, blocks.width - x

        def sums_to_factors(epsilon: Value | float) -> None:
            for bx in loop(0, blocks.count_x, LANES):
                store(factors + bx, 1.0 / (sqrt(load(factors + bx, LANES, blocks.count_x - bx)) + epsilon))

        for bx in loop(0, blocks.count_x):
            total = Variable(splat(0, LANES, F32))
            for values, _, _ in pieces(bx):
                total.value = total.value + values if norm == "l1" else fma(values, values, total.value)
            factors[bx] = reduce_sum(total.value)
        sums_to_factors(dst.width * 0.1)
        for bx in loop(0, blocks.count_x):
            total, factor = Variable(splat(0, LANES, F32)), factors[bx]
            target = row(dst, by * blocks.count_x + bx, F32)
            for values, place, count in pieces(bx):
                clipped = minimum(values * factor, blocks.threshold)
                store(target + place, clipped, count)
                total.value = fma(clipped, clipped, total.value)
            if norm == "l2hys":
                factors[bx] = reduce_sum(total.value)
        if norm == "l2hys":
            sums_to_factors(0.001)
            for bx in loop(0, blocks.count_x):
                target, factor = row(dst, by * blocks.count_x + bx, F32), factors[bx]
                for x in loop(0, dst.width, LANES):
                    store(target + x, load(target + x, LANES, dst.width - x) * factor, dst.width - x)

    def run(first: int, last: int, blocks: Blocks, histograms: Rows, dst: Rows) -> None:
        factors = allocate(F32, blocks.count_x + LANES)
        for by in range(first, last):
            normalize_row(by, blocks, histograms, dst, factors)
        release(factors)

    return run


@cpu_kernel("hog_descriptor")
def hog_descriptor(call: Call, *, threads: int | None) -> Run:
    (cell_h, cell_w), bins = call.cell_size, call.num_bins
    cells_y, cells_x = call.src.shape[0] // cell_h, call.src.shape[1] // cell_w
    count_y, count_x, _ = call.dst.shape
    block, stride = ((h // cell_h, w // cell_w * bins) for h, w in (call.block_size, call.block_stride))
    blocks = Blocks(*block, *stride, count_x, call.l2_hyst_threshold if call.norm == "l2hys" else math.inf)
    slots = np.repeat(np.arange(cells_x, dtype=S32) * bins, cell_w)
    firsts = np.arange(cells_x * bins) % bins == 0
    geometry = border_of(call), Cells(cell_h, bins), slots, firsts
    fill = _histograms(call.phase_type).split(cells_y, threads, work=1.5 * call.src.size)
    normalize = _normalize(call.norm).split(count_y, threads, work=0.7 * call.dst.size)

    def run(src: Array, dst: Array) -> None:
        histograms = np.empty((cells_y, cells_x * bins), F32)
        fill(*geometry, src, histograms)
        normalize(blocks, histograms, dst)

    return run
