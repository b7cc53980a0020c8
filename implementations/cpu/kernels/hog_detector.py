"""hog_detector. A row of a window is one stretch of the descriptor, and a tile of windows shares loads."""

from typing import Any

import numpy as np

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.host import AVX512
from implementations.cpu.jit import Function, kernel
from implementations.cpu.simd import (
    F32,
    LANES,
    Rows,
    Value,
    Variable,
    allocate,
    fma,
    inline,
    load,
    loop,
    minimum,
    pointer,
    reduce_sum,
    release,
    row,
    select,
    splat,
    store,
)
from validation.call import Call
from validation.implementation import Run
from validation.sliding import sliding_of
from validation.tensor import Array

TILE_COLS = 4 if AVX512 else 2


@kernel
def _scores(tile_rows: int) -> Function:
    @inline
    def score_rows(
        first: Value, last: Value, sizes: Any, descriptor: Rows, weights: Rows, scores: Rows
    ) -> None:
        span, length, step_y, step_x, pitch = sizes
        padded = (length + LANES - 1) & -LANES
        # Aligned, and with a row of zeros for the rows that a window of the tile does not cover.
        model, bias = allocate(F32, (span + 1) * padded), pointer(weights, F32)[span * length]
        for i in loop(0, span + 1):
            for k in loop(0, length, LANES):
                store(
                    model + i * padded + k,
                    load(pointer(weights, F32) + i * length + k, LANES, select(i < span, length - k, 0)),
                )
        for y in loop(first, last, tile_rows):
            for x in loop(0, scores.width, TILE_COLS):
                ys = [minimum(y + i, last - 1) for i in range(tile_rows)]
                xs = [minimum(x + j, scores.width - 1) for j in range(TILE_COLS)]
                totals = [[Variable(splat(0.0, LANES)) for _ in xs] for _ in ys]
                for block_row in loop(y * step_y, ys[-1] * step_y + span):
                    places = [block_row - each * step_y for each in ys]
                    factors = [model + select((i >= 0) & (i < span), i, span) * padded for i in places]
                    sources = [pointer(descriptor, F32) + block_row * pitch + each * step_x for each in xs]
                    whole = length & -LANES
                    for start, end, count in ((0, whole, None), (whole, length, length - whole)):
                        for k in loop(start, end, LANES):
                            features = [load(at + k, LANES, count) for at in sources]
                            for line, at in zip(totals, factors, strict=True):
                                for total, feature in zip(line, features, strict=True):
                                    total.value = fma(feature, load(at + k, LANES), total.value)
                for line, at_y in zip(totals, ys, strict=True):
                    for total, at_x in zip(line, xs, strict=True):
                        row(scores, at_y, F32)[at_x] = reduce_sum(total.value) + bias
        release(model)

    def run(
        first: int,
        last: int,
        sizes: tuple[int, int, int, int, int],
        descriptor: Rows,
        weights: Rows,
        scores: Rows,
    ) -> None:
        score_rows(first, last, sizes, descriptor, weights, scores)

    return run


@cpu_kernel("hog_detector", contiguous=True)
def hog_detector(call: Call, *, threads: int | None) -> Run:
    (span, step, grid), (_, blocks, depth) = sliding_of(call), call.descriptor.shape
    tile_rows = 4 if span[0] > 3 * step[0] else 1  # Windows that overlap little have few loads to share.
    launch = _scores(tile_rows).split(
        grid[0], threads, 0.025 * grid[0] * grid[1] * call.weights.size, tile_rows
    )
    sizes = span[0], span[1] * depth, step[0], step[1] * depth, blocks * depth

    def run(descriptor: Any, weights: Any) -> tuple[Array, Array]:
        scores = np.empty(grid, np.float32)
        launch(sizes, descriptor, weights, scores)
        found = np.flatnonzero(scores > call.threshold)[: call.max_detections]
        boxes = np.empty((len(found), 4), np.int32)
        boxes[:, :2], boxes[:, 2:] = (
            np.transpose(np.divmod(found, grid[1])) * call.window_stride,
            call.window_size,
        )
        return boxes, scores.take(found)

    return run
