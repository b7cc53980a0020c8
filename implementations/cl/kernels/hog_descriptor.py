"""Histograms of oriented gradients."""

from functools import lru_cache

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray
from pyopencl.array import Array

from implementations.cl.device import is_cpu
from implementations.cl.kernels.polar import phase_arguments
from implementations.cl.launch import cl_kernel, constants, temporary
from implementations.cl.neighbourhood import Neighbourhood
from implementations.cl.program import Program
from validation.call import Call
from validation.implementation import Run
from validation.window import round_up

TILING = Neighbourhood(reach=(1, 1), cpu_lanes=16, gpu_lanes=4, gpu_patch_rows=2)
PHASES = 256
GPU_TEAM = 4


@lru_cache(maxsize=8)
def _shares(queue: cl.CommandQueue, bins: int, phase_type: str, lanes: int) -> Array:
    """The share of a vote that each phase gives to each bin."""
    phase, turn = np.arange(PHASES), 255 if phase_type == "signed" else 180
    lower, remainder = np.divmod(2 * phase * bins + turn, 2 * turn)
    shares = np.zeros((PHASES, round_up(bins, lanes)), np.float32)
    shares[phase, lower % bins] = 1 - remainder / (2 * turn)
    shares[phase, (lower + 1) % bins] += remainder / (2 * turn)
    return constants(queue, shares)


def _in_cells(size: tuple[int, ...], call: Call) -> NDArray[np.int32]:
    """As an int2: (x, y)."""
    return np.floor_divide(size, call.cell_size)[::-1].astype(np.int32)


@cl_kernel("hog_descriptor", options=[*TILING.options(), f"-DGPU_TEAM={GPU_TEAM}"], settings=TILING.settings)
def hog_descriptor(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    on_cpu = is_cpu(queue.device)
    lanes = TILING.cpu_lanes if on_cpu else TILING.gpu_lanes
    (rows, cols), bins = call.src.shape, call.num_bins
    cell_count = _in_cells(call.src.shape, call)
    cells_across, cells_down = cell_count.tolist()
    blocks_down, blocks_across, _ = call.dst.shape
    shares = _shares(queue, bins, call.phase_type, lanes)
    parts = shares.shape[1] // lanes

    def grid(across: int, down: int) -> tuple[tuple[int, ...], ...]:
        return (1 if on_cpu else round_up(across, group), down), (group, 1)

    vote = TILING.plan(program.vote, queue, call, group, *phase_arguments(queue, call.phase_type))
    counting = shares.data, cell_count, np.array(call.cell_size[::-1], np.int32), np.int32(bins)
    # A stride past the image is never taken, and need not fit an int.
    stride = tuple(map(min, call.block_stride, call.src.shape))
    normalising = (
        *(cell_count, _in_cells(call.block_size, call), _in_cells(stride, call)),
        *(np.int32(blocks_across), np.int32(bins), np.int32(call.norm != "l1")),
        np.float32(call.l2_hyst_threshold if call.norm == "l2hys" else np.inf),
    )

    def run(src: Array, dst: Array) -> None:
        votes = temporary(queue, (rows, round_up(cols, lanes)), np.int32)
        cells = temporary(queue, (cells_down * cells_across * bins + lanes,), np.float32)
        vote(src, votes)
        program.count_cells(queue, *grid(cells_across * parts, cells_down), votes, cells.data, *counting)
        program.normalise(queue, *grid(blocks_across * GPU_TEAM, blocks_down), cells.data, dst, *normalising)

    return run
