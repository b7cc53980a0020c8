"""Takes the zero points out of sums of raw bytes.

`sum((x - x0) * (w - w0)) = sum(x * w) - x0 * sum(w) - w0 * sum(x - x0)`, in wrapping arithmetic.
"""

from implementations.cpu.products.tiles import PANEL, Tiles
from implementations.cpu.products.words import QUAD, multiply_add
from implementations.cpu.simd import (
    LANES,
    S32,
    Pointer,
    Value,
    Variable,
    load,
    loop,
    reduce_sum,
    splat,
    store,
)

EVERY_BYTE = 0x01010101
_COLUMNS = range(0, PANEL, LANES)


def add_weight_sums(totals: Pointer, tiles: Tiles) -> None:
    sums = [Variable(load(totals + x, LANES)) for x in _COLUMNS]
    for k in loop(0, tiles.tap_count):
        for x, total in zip(_COLUMNS, sums, strict=True):
            weight = load(tiles.panel + k * PANEL + x, LANES)
            total.value = multiply_add(QUAD, splat(EVERY_BYTE, LANES, S32), weight, total.value)
    for x, total in zip(_COLUMNS, sums, strict=True):
        store(totals + x, total.value)


def sum_inputs(
    totals: Pointer,
    staged: Pointer,
    pixels: Pointer,
    count: Value,
    taps: Pointer,
    depth: Value,
    words: Value,
    zero: Value | int,
) -> None:
    """`sum(x - x0)` for each pixel, whose `depth` words lie in runs of `words`."""
    for pixel in loop(0, count):
        total = Variable(splat(0, LANES, S32))
        for run in loop(0, depth, words):
            for k in loop(0, words, LANES):
                inputs = load(staged + pixels[pixel] + taps[run] + k, LANES, words - k)
                total.value = multiply_add(QUAD, inputs, splat(EVERY_BYTE, LANES, S32), total.value)
        totals[pixel] = reduce_sum(total.value) - 4 * depth * zero


def correct_start(start: Pointer, weight_sums: Pointer, x0: Value | int) -> None:
    """Takes the weights so far out before the sums begin, which spares short sums a pass."""
    for x in _COLUMNS:
        store(start + x, load(start + x, LANES) - load(weight_sums + x, LANES) * x0)
        store(weight_sums + x, splat(0, LANES, S32))


def correct(
    sums: Pointer, count: Value, weight_sums: Pointer, input_sums: Pointer, x0: Value | int, w0: Value | int
) -> None:
    by_output = [load(weight_sums + x, LANES) * x0 for x in _COLUMNS]
    for pixel in loop(0, count):
        by_pixel = splat(input_sums[pixel] * w0, LANES, S32)
        for x, term in zip(_COLUMNS, by_output, strict=True):
            store(sums + pixel * PANEL + x, load(sums + pixel * PANEL + x, LANES) - term - by_pixel)
