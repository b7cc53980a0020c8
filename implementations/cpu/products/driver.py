"""The loops around the tiles. A task is one panel of output channels over a band of output rows.

Once the inputs under the band are staged, every layout, stride and dilation is just a table of offsets.
Weights are packed as they are needed.
"""

from typing import Any, NamedTuple

from implementations.cpu.activations import Activation, activate_row
from implementations.cpu.elementwise import tuple_of
from implementations.cpu.jit import Function, call_kernel, kernel
from implementations.cpu.products import zero_points
from implementations.cpu.products.finishing import Finish
from implementations.cpu.products.staging import Source, View, fill, pack, stage, strides_of
from implementations.cpu.products.tiles import DEPTH, PANEL, Tiles, multiply
from implementations.cpu.products.words import FLOAT, QUAD, Word
from implementations.cpu.simd import (
    LANES,
    S64,
    U8,
    Pointer,
    Rows,
    Value,
    Variable,
    address_of,
    allocate,
    inline,
    load,
    loop,
    minimum,
    pointer,
    release,
    select,
    stack,
    store,
    when,
)


class Sizes(NamedTuple):
    groups: int
    bands: int
    panels: int
    outputs: int
    """Those of one group."""
    all_outputs: int
    terms: int
    height: int
    width: int
    band_rows: int
    padded: bool


class Job(NamedTuple):
    sizes: Sizes
    image: Source
    src: View
    weights: View
    """Its `y` steps from one output to the next."""
    dst: View
    activation: Activation
    finish: Finish


def _destination(job: Job, dst: Rows, band: Any, output: Value) -> list[Any]:
    """The address of a task's first output, and the bytes from one channel, row and column to the next."""
    (item, _, first_row, _), (at, by_item, by_channel, by_y, by_x) = band, strides_of(job.dst, dst)
    return [at + item * by_item + output * by_channel + first_row * by_y, by_channel, by_y, by_x]


def _store(job: Job, sums: Pointer, dst: Rows, scales: Rows, band: Any, output: Value, width: Value) -> None:
    (at, by_channel, by_y, by_x), rows, cols = _destination(job, dst, band, output), band[-1], job.sizes.width
    finisher: Any = job.dst.code
    joined = select(by_y == cols * by_x, rows, 1)
    for y in loop(0, rows, joined):
        done, place = (
            (address_of(sums + y * cols * PANEL), joined * cols, width),
            (at + y * by_y, by_x, by_channel),
        )
        call_kernel(finisher, *done, *place, scales.address + 4 * output, *job.finish)


@kernel
def driver(word: Word, depthwise: bool) -> Function:
    dtype, step = word.dtype, DEPTH * word.terms

    def in_words(terms: Any) -> Any:
        return (terms + word.terms - 1) // word.terms

    @inline
    def run_tasks(first: Value, last: Value, job: Job, tensors: Any) -> None:
        pixel_table, tap_table, scales, src, weights, bias, dst = tensors
        pixel_offsets, tap_offsets = pointer(pixel_table, S64), pointer(tap_table, S64)
        sizes, image = job.sizes, job.image
        staged_rows = (sizes.band_rows - 1) * image.stride + image.span
        staged_words, most_pixels = staged_rows * image.staged_width * image.pixel_words, pixel_table.width
        sums = allocate(dtype, most_pixels * (PANEL + 1) + staged_words)
        staged = sums + most_pixels * PANEL
        input_sums, weight_sums = staged + staged_words, stack(dtype, PANEL)
        panel, start = stack(dtype, DEPTH * PANEL), stack(dtype, PANEL)
        padding = job.src.zero * zero_points.EVERY_BYTE if word == QUAD else -0.0
        # Spare lanes are summed too, and subnormals would be slow.
        if depthwise:
            fill(staged, select(image.all_channels % PANEL == 0, 0, staged_words), 0)

        ready = Variable(-1)
        for task in loop(first, last):
            number = task // sizes.panels
            plane, first_row = number // sizes.bands, number % sizes.bands * sizes.band_rows
            item, group = plane // sizes.groups, plane % sizes.groups
            rows = minimum(sizes.band_rows, sizes.height - first_row)
            band, pixels = (item, group, first_row, rows), rows * sizes.width
            with when(number != ready.value):
                ready.value = number
                stage(staged, src, job.src, image, padding, word.terms, band)
                if word == QUAD:
                    depth, words = select(job.weights.zero == 0, 0, tap_table.width), in_words(image.channels)
                    zero_points.sum_inputs(
                        input_sums, staged, pixel_offsets, pixels, tap_offsets, depth, words, job.src.zero
                    )

            output = group * sizes.outputs + task % sizes.panels * PANEL
            width = minimum(minimum((group + 1) * sizes.outputs, sizes.all_outputs) - output, PANEL)
            for x in loop(0, PANEL, LANES):
                count = select(bias.address == 0, 0, width - x)
                store(start + x, load(pointer(bias, dtype) + output + x, LANES, count))
            fill(panel, select(width < PANEL, minimum(sizes.terms, DEPTH) * PANEL, 0), 0)
            fill(weight_sums, PANEL, 0)
            at, by_item, by_term, by_output, _ = strides_of(job.weights, weights)
            at += item * by_item + output * by_output
            target, by_channel, by_y, by_x = _destination(job, dst, band, output)
            in_one_run = (by_channel == 4) & (by_y == sizes.width * by_x)
            for term in loop(0, sizes.terms, step):
                terms = minimum(sizes.terms - term, step)
                pack(job.weights, at + term * by_term, (by_output, by_term), (width, terms), panel, PANEL)
                taps = tap_offsets + in_words(term), in_words(terms)
                origin = pointer(select(term == 0, address_of(start), address_of(sums)), dtype)
                is_last = (term + step >= sizes.terms) & in_one_run
                ahead = pointer(target, U8), select(is_last, by_x, 0)
                tiles = Tiles(
                    staged,
                    pixel_offsets,
                    pixels,
                    *taps,
                    panel,
                    origin,
                    select(term == 0, 0, PANEL),
                    sums,
                    *ahead,
                )
                if word == QUAD:
                    zero_points.add_weight_sums(weight_sums, tiles)
                    with when(term == 0):
                        zero_points.correct_start(start, weight_sums, job.src.zero)
                multiply(tiles, word, depthwise, width, sizes.padded)

            if word == QUAD:
                with when((sizes.terms > step) | (job.weights.zero != 0)):
                    zero_points.correct(sums, pixels, weight_sums, input_sums, job.src.zero, job.weights.zero)
            if word == FLOAT:
                activate_row(sums, pixels * PANEL, job.activation)
            _store(job, sums, dst, scales, band, output, width)
        release(sums)

    def run(first: int, last: int, job: Job, tensors: Any) -> None:
        run_tasks(first, last, job, tensors)

    run.__annotations__["tensors"] = tuple_of([Rows] * 7)
    return run
