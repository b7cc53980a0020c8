"""Plans a `Product` for the driver."""

import math

import numpy as np

from implementations.cpu.host import AVX512, HAS_QUADS
from implementations.cpu.products.driver import Job, Sizes, driver
from implementations.cpu.products.finishing import finisher, finishing_of
from implementations.cpu.products.packing import packer
from implementations.cpu.products.staging import Source, Stride, View
from implementations.cpu.products.tiles import PANEL, PIXELS
from implementations.cpu.products.words import FLOAT, PAIR, QUAD, SINGLE, Word
from implementations.cpu.simd import F32, LANES, S8, U8
from implementations.cpu.threads import part_count
from implementations.products import Product, Step, zero_points
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array
from validation.window import round_up

BAND_BYTES = 640 << 10
"""The staged inputs and the sums of a band should stay in the second-level cache."""
BAND_PIXELS, LARGE_BAND_PIXELS = 96, 384
"""Fewer would not repay the packing of the weights. A band past the cache might as well be large."""


def _word(call: Call, product: Product) -> Word:
    if call.first_input.dtype.kind == "f":
        return FLOAT
    if product.depthwise:
        return SINGLE
    limits = (np.iinfo(each.dtype) for each in call.tensors[:2])
    are_bytes = all(
        each.min <= zero <= each.max for each, zero in zip(limits, zero_points(call), strict=True)
    )
    return QUAD if HAS_QUADS and are_bytes else PAIR


def _strides(dtype: np.dtype, *steps: Step) -> list[Stride]:
    return [Stride(each.rows, each.cols * dtype.itemsize) for each in steps]


def _operand(call: Call, word: Word, is_weights: bool, terms_adjacent: bool, *steps: Step) -> View:
    """Inputs are packed with their terms adjacent, and weights with their outputs."""
    dtype, zero, flip = call.tensors[is_weights].dtype, zero_points(call)[is_weights], 0
    if word == QUAD and dtype != (S8 if is_weights else U8):
        zero, flip = zero - 128 if is_weights else zero + 128, 128
    code = packer(
        U8 if word == QUAD else dtype.name, word, terms_adjacent, terms_adjacent == is_weights
    ).address
    return View(code, zero, flip, terms_adjacent, *_strides(dtype, Step(), *steps))


def _result(call: Call, product: Product) -> View:
    (item, channel, by_y, by_x), y, x = product.dst, product.y, product.x
    corner = Step(*map(sum, zip(by_y.times(y.first_output), by_x.times(x.first_output), strict=True)))
    strides = _strides(
        call.dst.dtype, corner, item, channel, by_y.times(y.output_step), by_x.times(x.output_step)
    )
    spread = "alternate pixels" if AVX512 and x.output_step == 2 and call.dst.dtype == F32 else "neither"
    order = "channels" if product.channels_last else "pixels" if x.output_step == 1 else spread
    return View(finisher(call.dst.dtype.name, order).address, 0, 0, product.channels_last, *strides)


def _filter_matrix(filters: Array, product: Product, word: Word, channels_last: bool) -> Array:
    """The taps that the product uses, as rows of adjacent elements."""
    y_axis = (1 if channels_last else 2) - (filters.ndim == 3)
    for axis, each in enumerate((product.y, product.x), y_axis):
        leading = (slice(None),) * axis
        filters = filters[*leading, each.first_tap :: each.tap_step][*leading, : each.taps]
    if product.taps > 1 and (spare := -product.channels % word.terms):
        filters = np.pad(filters, [(0, 0)] * 3 + [(0, spare)])
    return np.ascontiguousarray(filters).reshape(
        (-1, filters.shape[-1]) if y_axis == 0 else (len(filters), -1)
    )


def _band_rows(product: Product, row_bytes: int, others: int, parts: int) -> int:
    """Bands of equal height, as many as give each of the `parts` the same number of tasks."""
    height = product.y.outputs
    fitting, cols = BAND_BYTES // row_bytes, product.x.outputs
    bands = math.ceil(
        height / (fitting if fitting * cols >= BAND_PIXELS else math.ceil(LARGE_BAND_PIXELS / cols))
    )
    while bands < height and bands * others % parts and bands * others < 8 * parts:
        bands += 1
    return math.ceil(height / bands)


def plan_product(call: Call, product: Product, threads: int | None, filters_last: bool = True) -> Run:
    """`run(src, weights, bias, dst)`, where `filters_last` says that the weights have their channels last.

    Dense integer filters of several taps must. A depthwise product must have one output for each channel.
    """
    word, depthwise, y, x = _word(call, product), product.depthwise, product.y, product.x
    groups, channels, outputs = product.groups, product.channels, product.outputs
    if depthwise:
        groups, channels, outputs = math.ceil(groups / PANEL), PANEL, PANEL
    words = math.ceil(channels / word.terms)
    # Pixels that are a multiple of 1 KiB apart would compete for the same few lines of the cache.
    pixel_words = words + LANES * (words % 256 == 0)
    staged_width, panels, all_channels = (
        x.span(x.outputs),
        math.ceil(outputs / PANEL),
        product.groups * product.channels,
    )
    image = Source(
        y.length,
        x.length,
        channels,
        all_channels,
        y.before,
        x.before,
        y.stride,
        y.span(1),
        staged_width,
        pixel_words,
    )

    def offsets(rows: int, row_step: int, cols: int, col_step: int) -> Array:
        pixel = np.add.outer(np.arange(rows) * row_step * staged_width, np.arange(cols) * col_step)
        return pixel.reshape(-1) * pixel_words

    taps, within = offsets(y.taps, y.dilation, x.taps, x.dilation), np.arange(1 if depthwise else words)
    tap_offsets = np.add.outer(*((taps, within) if filters_last else (within, taps))).reshape(-1)
    others = product.batch * groups * panels
    work = others * y.outputs * x.outputs * PANEL * (0.3 + len(tap_offsets) / (5 * LANES))
    row_bytes = 4 * (y.stride * staged_width * pixel_words + x.outputs * PANEL)
    band_rows = _band_rows(product, row_bytes, others, part_count(threads, work))
    pixel_offsets = np.pad(offsets(band_rows, y.stride, x.outputs, x.stride), (0, PIXELS))

    terms = product.channels if product.taps == 1 else product.taps * round_up(product.channels, word.terms)
    bands, all_outputs = math.ceil(y.outputs / band_rows), product.groups * product.outputs
    sizes = Sizes(
        groups, bands, panels, outputs, all_outputs, terms, y.outputs, x.outputs, band_rows, product.padded
    )
    terms_adjacent = product.weights.item.cols == 0
    by_term, by_output = (Step(cols=1), Step(1)) if terms_adjacent else (Step(1), Step(cols=1))
    views = (
        _operand(call, word, False, product.channels_last, *product.src),
        _operand(call, word, True, terms_adjacent, product.weights_per_item, by_term, by_output, Step()),
        _result(call, product),
    )
    activation, finish, table = finishing_of(call, all_outputs)
    job, has_filters = Job(sizes, image, *views, activation, finish), "layout" in call.params
    launch = driver(word, depthwise).split(others * bands, threads, work)

    def run(src: Array, weights: Array, bias: Array | None, dst: Array) -> None:
        weights = _filter_matrix(weights, product, word, filters_last) if has_filters else weights
        bias = None if bias is None else bias.astype(word.dtype, copy=False)
        launch(job, (pixel_offsets, tap_offsets, table, src, weights, bias, dst))

    return run
