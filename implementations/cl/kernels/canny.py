"""canny, in tiles."""

import math
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl import strips
from implementations.cl.device import is_cpu
from implementations.cl.launch import c_type, cl_kernel, global_size, group_settings
from implementations.cl.marks import words
from implementations.cl.program import Program
from validation.call import Call
from validation.implementation import Run

TILE_ROWS, CPU_TILE_COLS, GPU_TILE_COLS = 30, 112, 62
"""With its ring, a tile is whole runs high, and on a GPU whole warps wide. On a CPU it is whole vectors."""


def _key_type(call: Call) -> Any:
    return np.int16 if call.gradient_size == 3 else np.int32


def _options(call: Call) -> list[str]:
    tile = f"-DTILE_ROWS={TILE_ROWS}", f"-DCPU_TILE_COLS={CPU_TILE_COLS}", f"-DGPU_TILE_COLS={GPU_TILE_COLS}"
    gradient = f"-DSIZE={call.gradient_size}", f"-DEUCLIDEAN={call.norm == 'l2':d}"
    return [*strips.options(), *tile, *gradient, f"-DKEY={c_type(_key_type(call))}"]


@cl_kernel("canny", options=_options, settings=group_settings(256, 128))
def canny(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    strips.require_small_enough(call.src)
    tile, key = (TILE_ROWS, CPU_TILE_COLS if is_cpu(queue.device) else GPU_TILE_COLS), _key_type(call)
    across, down = global_size(call.src.shape, tile, (1, 1))
    detection = (
        np.int32(call.border != "constant"),
        np.uint8(call.border_value),
        *(key(min(4 * each, np.iinfo(key).max)) for each in (call.lower, call.upper)),
        np.int32(call.gradient_size // 2 + 1 if call.border == "undefined" else 0),
    )
    sizes = across * down * math.prod(tile) // 2, across * down, call.src.size + 1
    grid = (across * group, down), (group, 1)

    def run(src: Array, dst: Array) -> None:
        shared = *map(np.int32, call.src.shape), dst, *(words(queue, size) for size in sizes)
        program.detect(queue, *grid, *shared, src, *detection)
        program.connect(queue, *grid, *shared)
        program.resolve(queue, *grid, *shared)

    return run
