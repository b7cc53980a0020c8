"""histogram, equalize_histogram, mean_stddev and min_max_location."""

from functools import partial

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl import shares
from implementations.cl.launch import cl_kernel, temporary
from implementations.cl.program import Program
from implementations.cl.shares import Shares
from validation.call import Call
from validation.implementation import Run

_declare = partial(cl_kernel, options=shares.options, settings=shares.settings)


def _count(
    program: Program, image: Shares, src: Array, bins: Array, offset: int = 0, span: int = 256
) -> None:
    image.finish(program.clear, bins, np.uint32(bins.size))
    image.launch(program.count, src, bins, *map(np.uint32, (bins.size, offset, span)))


@_declare("histogram")
def histogram(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    return partial(_count, program, Shares(queue, call, group), offset=call.offset, span=call.range)


@_declare("equalize_histogram", source="histogram.cl", in_place=True)
def equalize_histogram(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    image = Shares(queue, call, group)

    def run(src: Array, dst: Array) -> None:
        bins, table = temporary(queue, (256,), np.uint32), temporary(queue, (256,), np.uint8)
        _count(program, image, src, bins)
        image.finish(program.equalizing_table, bins.data, np.uint32(src.size), table.data)
        image.launch(program.equalize, src, table.data, dst)

    return run


@_declare("mean_stddev")
def mean_stddev(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    image = Shares(queue, call, group)
    sizes = np.uint32(image.groups), np.uint32(call.src.size)

    def run(src: Array, mean: Array, stddev: Array) -> None:
        partials = temporary(queue, (image.groups, 16), np.uint8)
        image.launch(program.summarize, src, partials.data)
        image.finish(program.combine, partials.data, *sizes, mean, stddev)

    return run


@_declare("min_max_location")
def min_max_location(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    image = Shares(queue, call, group)

    def run(src: Array, *extremes: Array) -> list[Array]:
        of_shares = temporary(queue, (image.groups, 2), src.dtype)
        counts, starts = (temporary(queue, (length, 2), np.uint32) for length in (image.groups, image.items))
        image.launch(program.share_extremes, src, of_shares.data)
        image.launch(program.count_places, src, of_shares.data, *extremes, counts.data, starts.data)
        min_loc, max_loc = (temporary(queue, (int(n), 2), np.int32) for n in counts.get().sum(axis=0))
        image.launch(
            program.list_places, src, *extremes, counts.data, starts.data, min_loc.data, max_loc.data
        )
        return [min_loc, max_loc]

    return run
