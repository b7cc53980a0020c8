"""fast_corners, harris_corners and hog_detector."""

import itertools
import math
from typing import Any

import numpy as np
import pyopencl as cl

from implementations.cl import strips
from implementations.cl.device import is_cpu
from implementations.cl.launch import (
    ABSENT,
    c_type,
    cl_kernel,
    constants,
    global_size,
    temporary,
)
from implementations.cl.marks import Marks, new_list, read_word, words
from implementations.cl.neighbourhood import MAX_SIDE
from implementations.cl.program import Program
from implementations.cl.strips import plan_strips
from validation.call import Call
from validation.errors import require
from validation.implementation import Run
from validation.sliding import sliding_of
from validation.window import round_up

FAST_LANES = 64
CPU_WAYS, GPU_WAYS = 4, 16
"""The runs that are merged at once: a GPU has work-items to spare, but pays for each launch."""
MERGE_GROUP = 64
ROUNDS_PER_LOOK = 3
"""Rounds of thinning between two looks from the host, each of which stalls the device."""


@cl_kernel("fast_corners", options=strips.options(FAST_LANES), settings=strips.settings)
def fast_corners(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    launch, threshold = plan_strips(queue, call.src, group, False, FAST_LANES), np.uint8(call.threshold)

    def run(src: Any) -> tuple[Any, Any]:
        marks, scores = Marks(program, queue, src.size, group), None
        if call.nonmax_suppression:
            plane = temporary(queue, src.shape, np.uint8)
            launch(program.score, src, plane, None, None, threshold)
            launch(program.mark_peaks, plane, marks.bits, marks.counts, threshold, np.int32(4))
            scores = plane.data
        else:
            launch(program.score, src, *ABSENT, marks.bits, marks.counts, threshold)
        outputs = new_list(queue, marks.count(), 2)
        lists = (each.base_data for each in outputs)
        marks.launch(program.list_corners, marks.bits, marks.starts, scores, np.int32(call.src.cols), *lists)
        return outputs

    return run


def _gradient_type(call: Call) -> Any:
    return np.int32 if call.gradient_size == 7 else np.int16


def _harris_options(call: Call) -> list[str]:
    sizes = f"-DSIZE={call.gradient_size}", f"-DCPU_WAYS={CPU_WAYS}", f"-DGPU_WAYS={GPU_WAYS}"
    return [*strips.options(), *sizes, f"-DGRADIENT={c_type(_gradient_type(call))}"]


def _disc(queue: cl.CommandQueue, call: Call) -> list[Any]:
    """The arguments of `DISC`."""
    rows, cols = call.src.shape
    farthest = math.ceil(call.min_distance**2) - 1
    widths = [min(math.isqrt(farthest - dy * dy), cols) for dy in range(min(math.isqrt(farthest) + 1, rows))]
    return [
        np.int32(rows),
        np.int32(cols),
        constants(queue, np.array(widths, np.int32)).data,
        np.int32(len(widths) - 1),
    ]


def _thin(program: Program, queue: cl.CommandQueue, marks: Marks, responses: Any, disc: list[Any]) -> None:
    kept, fresh, latest = marks.bitmap(), marks.bitmap(), words(queue, 1)
    cl.enqueue_fill_buffer(queue, latest, np.int32(0), 0, 4)
    for number in itertools.count(1):
        marks.launch(
            program.keep_strongest, marks.bits, kept, fresh, responses, *disc, np.int32(number), latest
        )
        marks.launch(program.drop_rivals, marks.bits, marks.counts, fresh, *disc)
        if number % ROUNDS_PER_LOOK == 0 and read_word(queue, latest) < number:
            return


def _ranked(
    program: Program, queue: cl.CommandQueue, marks: Marks, responses: Any, cols: int
) -> tuple[Any, Any]:
    count = marks.count()
    points, strengths = new_list(queue, count, 2)
    if count:
        keys, spare = words(queue, 2 * count), words(queue, 2 * count)
        grid = (round_up(count, MERGE_GROUP),), (MERGE_GROUP,)
        marks.launch(program.list_keys, marks.bits, marks.starts, responses, keys)
        ways = CPU_WAYS if is_cpu(queue.device) else GPU_WAYS
        for level in range(0, (count - 1).bit_length(), ways.bit_length() - 1):
            program.merge(queue, *grid, keys, spare, np.uint32(count), np.int32(level))
            keys, spare = spare, keys
        program.list_corners(
            queue, *grid, keys, np.uint32(count), np.int32(cols), points.data, strengths.data
        )
    return points, strengths


@cl_kernel("harris_corners", options=_harris_options, settings=strips.settings)
def harris_corners(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    size, block = call.gradient_size, call.block_size
    launch, with_zeros = (
        plan_strips(queue, call.src, group, each) for each in (call.border != "constant", False)
    )
    scale = np.float32((2 ** (size - 1) * 255 * block) ** -4)
    margin = size // 2 + block // 2 + 1 if call.border == "undefined" else 0
    disc = _disc(queue, call) if call.min_distance > 2 else None  # Suppression leaves no two that are nearer.

    def run(src: Any) -> tuple[Any, Any]:
        gradients = [temporary(queue, src.shape, _gradient_type(call)) for _ in range(2)]
        responses, marks = temporary(queue, src.shape, np.float32), Marks(program, queue, src.size, group)
        launch(program.differentiate, src, np.uint8(call.border_value), *gradients)
        launch(
            getattr(program, f"respond_{block}"), *gradients, responses, np.float32(call.sensitivity), scale
        )
        with_zeros(
            program.mark_peaks,
            responses,
            marks.bits,
            marks.counts,
            np.float32(call.threshold),
            np.int32(margin),
        )
        if disc:
            _thin(program, queue, marks, responses.data, disc)
        return _ranked(program, queue, marks, responses.data, call.src.cols)

    return run


TILE_ROWS, CPU_TILE_COLS, GPU_TILE_COLS = 4, 4, 8
_TILES = [f"-DTILE_ROWS={TILE_ROWS}", f"-DCPU_TILE_COLS={CPU_TILE_COLS}", f"-DGPU_TILE_COLS={GPU_TILE_COLS}"]


@cl_kernel("hog_detector", options=[*strips.options(), *_TILES], settings=strips.settings, contiguous=True)
def hog_detector(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    (span, step, grid), (height, width, depth) = sliding_of(call), call.descriptor.shape
    require(
        max(height, width * depth, call.weights.size) <= MAX_SIDE,
        f"the OpenCL backend takes descriptors with up to {MAX_SIDE:,} floats a row",
    )
    across, down = global_size(
        grid, (TILE_ROWS, CPU_TILE_COLS if is_cpu(queue.device) else GPU_TILE_COLS), (1, 1)
    )
    steps = min(step[0], height), min(step[1], width) * depth
    sizes = list(map(np.int32, (*grid, span[0], span[1] * depth, *steps, width * depth)))
    box = np.array([*call.window_stride, *call.window_size], np.int32)

    def run(descriptor: Any, weights: Any) -> tuple[Any, Any]:
        marks, scores = Marks(program, queue, math.prod(grid), group), words(queue, math.prod(grid))
        tensors = descriptor, weights, scores, marks.bits, marks.counts
        program.score(queue, (across * group, down), (group, 1), *tensors, np.float32(call.threshold), *sizes)
        count = min(marks.count(), call.max_detections)
        outputs = new_list(queue, count, 4)
        lists = (each.base_data for each in outputs)
        marks.launch(
            program.list_boxes,
            marks.bits,
            marks.starts,
            scores,
            np.int32(grid[1]),
            box,
            np.int32(count),
            *lists,
        )
        return outputs

    return run
