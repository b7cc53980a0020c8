"""Filters that order a neighbourhood."""

from functools import lru_cache, partial

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray
from pyopencl.array import Array

from implementations.cl.launch import cl_kernel
from implementations.cl.neighbourhood import Neighbourhood
from implementations.cl.program import Program
from implementations.masks import BOX_FUNCTIONS, NAMED_MASKS, mask_of, stand_ins
from validation.call import Call
from validation.implementation import Run

EXTREMES = {"min": ["-DEXTREME=lesser"], "max": ["-DEXTREME=greater"], "median": []}


def _function_and_side(call: Call) -> tuple[str, int]:
    return (
        (BOX_FUNCTIONS[call.operator], 3)
        if call.operator in BOX_FUNCTIONS
        else (call.function, call.mask.cols)
    )


def _tiling(call: Call) -> Neighbourhood:
    function, side = _function_and_side(call)
    rows = 2 if (function, side) == ("median", 5) else 4
    return Neighbourhood((side // 2, side // 2), cpu_lanes=64, cpu_patch_rows=rows, gpu_patch_rows=rows)


def _options(call: Call) -> list[str]:
    function, side = _function_and_side(call)
    options = _tiling(call).options() + EXTREMES[function]
    for mask, name in NAMED_MASKS.items():
        if len(mask) == side:
            kept, raised = stand_ins(function, mask)
            options += [f"-D{name.upper()}={kept}", f"-D{name.upper()}_RAISED={raised}"]
    return options


_declare = partial(cl_kernel, source="morphology.cl", options=_options, settings=Neighbourhood.settings)


@_declare("erode")
@_declare("dilate")
@_declare("median3x3")
def over_box(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    return _tiling(call).plan(program.box_mask, queue, call, group)


@_declare("nonlinear_filter", host_inputs=["mask"])
def nonlinear_filter(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    @lru_cache(maxsize=16)
    def plan(entries: bytes) -> Run:
        mask = mask_of(entries)
        if mask in NAMED_MASKS:
            return _tiling(call).plan(getattr(program, f"{NAMED_MASKS[mask]}_mask"), queue, call, group)
        bits = map(np.uint32, stand_ins(call.function, mask))
        return _tiling(call).plan(program.any_mask, queue, call, group, *bits)

    def run(src: Array, mask: NDArray[np.uint8], dst: Array) -> None:
        plan(mask.tobytes())(src, dst)

    return run


SUPPRESSION = {
    "uint8": Neighbourhood((1, 1), cpu_lanes=64),
    "float32": Neighbourhood((1, 1), np.float32, gpu_lanes=4),
}


def _suppression_options(call: Call) -> list[str]:
    return SUPPRESSION[call.data_type].options() + ["-DFLOAT_PIXELS"] * (call.data_type == "float32")


@cl_kernel("non_maxima_suppression", options=_suppression_options, settings=Neighbourhood.settings)
def non_maxima_suppression(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    return SUPPRESSION[call.data_type].plan(program.non_maxima_suppression, queue, call, group)
