"""histogram, equalize_histogram, mean_stddev and min_max_location."""

from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl import shares
from implementations.cl.launch import cl_kernel, constants, temporary
from implementations.cl.program import Program
from implementations.cl.shares import Shares
from validation.call import Call
from validation.implementation import Run

USUAL_PLACES = 1024

_declare = partial(cl_kernel, options=shares.options, settings=shares.settings)


def _totals(queue: cl.CommandQueue) -> Any:
    """Runs can share them: each launch leaves them 0, and the queue is in order."""
    return constants(queue, np.zeros(256 + 1, np.uint32)).data


@_declare("histogram")
def histogram(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    image = Shares(queue, call, group)
    arguments = _totals(queue), *map(np.uint32, (call.num_bins, call.offset, call.range))
    return lambda src, bins: image.launch(program.histogram, src, bins, *arguments)


@_declare("equalize_histogram", source="histogram.cl", in_place=True)
def equalize_histogram(program: Program, queue: cl.CommandQueue, call: Call, group: int) -> Run:
    image, totals = Shares(queue, call, group), _totals(queue)

    def run(src: Array, dst: Array) -> None:
        table = temporary(queue, (256,), np.uint8)
        image.launch(program.equalizing_table, src, totals, table.data)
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

        def listed(room: list[int]) -> list[Array]:
            lists = [temporary(queue, (length, 2), np.int32) for length in room]
            buffers = (each.data for each in (counts, starts, *lists))
            image.launch(program.list_places, src, *extremes, *buffers, np.array(room, np.uint32))
            return lists

        # Short lists are written before their length is known, so that the device need not wait for the host.
        lists, lengths = listed([USUAL_PLACES] * 2), counts.get().sum(axis=0).tolist()
        if max(lengths) > USUAL_PLACES:
            return listed(lengths)
        return [each[:length] for each, length in zip(lists, lengths, strict=True)]

    return run
