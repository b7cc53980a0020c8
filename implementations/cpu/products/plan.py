"""Plans a `Product` for the driver."""

import math
from collections.abc import Callable

import numpy as np

from implementations.cpu.activations import Activation, fused_activation
from implementations.cpu.products.driver import Sizes, Stride, View, driver
from implementations.cpu.products.finishing import Finish, finisher
from implementations.cpu.products.packing import packer
from implementations.cpu.products.tiles import PANEL, PIXELS
from implementations.cpu.simd import F32, LANES, S32
from implementations.cpu.threads import part_count
from implementations.products import Product, Step, rescaling, zero_points
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array

BAND_BYTES = 640 << 10
"""The staged inputs and the sums of a band should stay in the second-level cache."""
BAND_PIXELS = 96
"""Fewer would not repay the packing of the weights."""


def _view(code: int, zero_point: int, channels_last: bool, itemsize: int, *steps: Step) -> View:
    return View(code, zero_point, channels_last, *(Stride(each.rows, each.cols * itemsize) for each in steps))


def _packer(dtype: np.dtype, paired: bool, terms_adjacent: bool, transpose: bool) -> int:
    return packer(
        dtype.name, ("within" if terms_adjacent else "across") if paired else None, transpose
    ).address


def _weights_matrix(product: Product, paired: bool) -> tuple[Callable[[Array], Array], bool]:
    """How the filters become a matrix of terms and outputs, and whether the channel then varies fastest."""
    channels_last = product.channels_last or paired
    rows, cols = (slice(axis.first_tap, None, axis.tap_step) for axis in (product.y, product.x))

    def matrix(weights: Array) -> Array:
        if weights.ndim == 3 and product.channels_last:
            return np.ascontiguousarray(weights[rows, cols][: product.y.taps, : product.x.taps])
        if weights.ndim == 3:
            weights = weights[:, None]
        elif product.channels_last:
            weights = weights.transpose(0, 3, 1, 2)
        weights = weights[:, :, rows, cols][:, :, : product.y.taps, : product.x.taps]
        if channels_last:
            weights = weights.transpose(0, 2, 3, 1)
        if paired and product.channels % 2 and product.taps > 1:
            weights = np.concatenate([weights, weights[..., :1]], axis=-1)  # Its input is 0.
        return np.ascontiguousarray(weights).reshape(len(weights), -1)

    return matrix, channels_last


def _band_rows(product: Product, row_bytes: int, others: int, parts: int, depthwise: bool) -> int:
    """Bands of equal height, as many as give each of the `parts` the same number of tasks."""
    height = product.y.count
    fitting = BAND_BYTES // (4 if depthwise else 1) // row_bytes
    bands = math.ceil(height / max(fitting, math.ceil(BAND_PIXELS / product.x.count)))
    while bands < height and bands * others % parts and bands * others < 8 * parts:
        bands += 1
    return math.ceil(height / bands)


def plan_product(call: Call, product: Product, threads: int | None) -> Run:
    """`run(src, weights, bias, dst)`. A depthwise product must have one output for each channel."""
    src, weights = list(call.inputs.values())[:2]
    assert src and weights
    real, depthwise, y, x = src.dtype.kind == "f", product.depthwise, product.y, product.x
    paired, all_outputs = not (real or depthwise), product.groups * product.outputs
    groups, channels, outputs = product.groups, product.channels, product.outputs
    if depthwise:
        groups, channels, outputs = math.ceil(groups / PANEL), PANEL, PANEL
    words = math.ceil(channels / 2) if paired else channels
    # Pixels that are a multiple of 1 KiB apart would compete for the same few lines of the cache.
    pixel_words = words + LANES * (words % 256 == 0)
    staged_width, panels = x.span(x.count), math.ceil(outputs / PANEL)

    pixels = product.batch * y.count * x.count
    work = pixels * groups * panels * PANEL * (0.6 + product.taps * (1 if depthwise else words) / (5 * LANES))
    row_bytes = 4 * (y.stride * staged_width * pixel_words + x.count * PANEL)
    band_rows = _band_rows(
        product, row_bytes, product.batch * groups * panels, part_count(threads, work), depthwise
    )
    bands = math.ceil(y.count / band_rows)

    def offsets(rows: int, row_step: int, cols: int, col_step: int) -> Array:
        pixel = np.add.outer(np.arange(rows) * row_step * staged_width, np.arange(cols) * col_step)
        return pixel.reshape(-1) * pixel_words

    as_matrix, terms_by_channel = _weights_matrix(product, paired)
    terms_adjacent = product.weights.item.cols == 0
    is_matrix = weights.ndim == 2 or call.operator == "gemm_lowp"
    taps, within = offsets(y.taps, y.dilation, x.taps, x.dilation), np.arange(1 if depthwise else words)
    tap_offsets = np.add.outer(*((taps, within) if terms_by_channel else (within, taps))).reshape(-1)
    pixel_offsets = np.pad(offsets(band_rows, y.stride, x.count, x.stride), (0, PIXELS))
    depth = product.channels if product.taps == 1 else len(tap_offsets) * (2 if paired else 1)

    sizes = Sizes(
        *(groups, bands, panels, channels, product.groups * product.channels, outputs, all_outputs, depth),
        *(y.length, x.length, y.count, x.count, y.before, x.before, y.stride, y.span(1)),
        *(band_rows, staged_width, pixel_words, product.padded),
    )
    last, (src_zero, weights_zero) = product.channels_last, zero_points(call)
    by_term, by_output = (Step(cols=1), Step(1)) if terms_adjacent else (Step(1), Step(cols=1))
    weights_steps = Step(), product.weights_per_item, by_term, by_output, Step()
    item, channel, by_y, by_x = product.dst
    corner = Step(*map(sum, zip(by_y.times(y.first_output), by_x.times(x.first_output), strict=True)))
    dst_steps = corner, item, channel, by_y.times(y.output_step), by_x.times(x.output_step)
    order = "channels" if last else "pixels" if x.output_step == 1 else "neither"
    views = (
        _view(
            _packer(src.dtype, paired, last, not last),
            src_zero,
            last,
            src.dtype.itemsize,
            Step(),
            *product.src,
        ),
        _view(
            _packer(weights.dtype, paired, terms_adjacent, terms_adjacent),
            *(weights_zero, terms_adjacent, weights.dtype.itemsize, *weights_steps),
        ),
        _view(finisher(call.dst.dtype.name, order).address, 0, last, call.dst.dtype.itemsize, *dst_steps),
    )

    activation = fused_activation(call.params.get("activation")) if real else Activation()
    finish, table = Finish(activation.low, activation.high), None
    if scales := rescaling(call, all_outputs):
        table = np.pad(scales.table, [(0, 0), (0, LANES)])
        finish = Finish(scales.low, scales.high, scales.offset, table.shape[1])

    word = F32 if real else S32
    launch = driver(word, depthwise).split(product.batch * groups * bands * panels, threads, work)

    def run(src: Array, weights: Array, bias: Array | None, dst: Array) -> None:
        bias = None if bias is None else bias.astype(word, copy=False)
        tensors = (
            pixel_offsets,
            tap_offsets,
            table,
            src,
            weights if is_matrix else as_matrix(weights),
            bias,
            dst,
        )
        launch(sizes, views, activation, finish, tensors)

    return run
