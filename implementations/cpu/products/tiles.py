"""The inner loop: a few pixels by a panel of output channels, summed in registers."""

import itertools
from typing import Any, NamedTuple

from implementations.cpu.host import AVX512
from implementations.cpu.memory import CACHE_LINE
from implementations.cpu.products.words import FLOAT, Word, multiply_add
from implementations.cpu.simd import (
    LANES,
    S32,
    Pointer,
    Value,
    Variable,
    any_lane,
    bitcast,
    either,
    fma,
    load,
    loop,
    prefetch,
    select,
    splat,
    store,
    when,
)

PIXELS = 6
VECTORS = 4 if AVX512 else 2
"""With the weights and one input, the sums then fill the registers."""
PANEL = VECTORS * LANES
DEPTH = 256
"""So many words of each output's weights are packed at a time. Fewer would stay in the first-level cache,
but reloading the sums more often costs more."""
PADDING = -(2**31)
"""The bits of -0.0, which stands for padding among floats."""


class Tiles(NamedTuple):
    """`sums[p, o] = start[p, o] + sum over k of staged[pixels[p] + taps[k]] * panel[k, o]`."""

    staged: Pointer
    pixels: Pointer
    pixel_count: Value
    taps: Pointer
    tap_count: Value
    panel: Pointer
    start: Pointer
    start_stride: Value
    sums: Pointer
    ahead: Pointer
    ahead_stride: Value
    """Where each pixel's outputs will be stored. Those lines are fetched while its sums are made."""


def _multiply(
    tiles: Tiles, word: Word, depthwise: bool, rows: int, vectors: int, skip_padding: bool = False
) -> None:
    columns = range(0, vectors * LANES, LANES)
    for first in loop(0, tiles.pixel_count, rows):
        inputs = [tiles.staged + tiles.pixels[first + i] for i in range(rows)]
        starts = [tiles.start + (first + i) * tiles.start_stride for i in range(rows)]
        totals = [[Variable(load(start + x, LANES)) for x in columns] for start in starts]
        with when(tiles.ahead_stride != 0):
            for i, x in itertools.product(range(rows), range(0, 4 * vectors * LANES, CACHE_LINE)):
                prefetch(tiles.ahead + (first + i) * tiles.ahead_stride + x)
        for k in loop(0, tiles.tap_count):
            tap, weights = tiles.taps[k], [load(tiles.panel + k * PANEL + x, LANES) for x in columns]
            for at, line in zip(inputs, totals, strict=True):
                for x, weight, total in zip(columns, weights, line, strict=True):
                    value = load(at + tap + x, LANES) if depthwise else splat(at[tap], LANES)
                    more = multiply_add(word, value, weight, total.value)
                    total.value = (
                        select(bitcast(value, S32) == PADDING, total.value, more) if skip_padding else more
                    )
        for i, line in enumerate(totals):
            for x, total in zip(columns, line, strict=True):
                store(tiles.sums + (first + i) * PANEL + x, total.value)


def _holds_nonfinite(tiles: Tiles, tap_count: Value) -> Value:
    poisons = [Variable(splat(0.0, LANES)) for _ in range(VECTORS)]
    for k in loop(0, tap_count):
        for x, poison in zip(range(0, PANEL, LANES), poisons, strict=True):
            poison.value = fma(load(tiles.panel + k * PANEL + x, LANES), 0.0, poison.value)
    return any_lane(sum((each.value for each in poisons[1:]), poisons[0].value) != 0.0)


def multiply(tiles: Tiles, word: Word, depthwise: bool, width: Value, padded: Any) -> None:
    """In a `depthwise` product each output has inputs of its own, which lie side by side."""
    real = word == FLOAT
    # Padding is left out, which multiplying by zero does only for finite weights.
    for careful in either(_holds_nonfinite(tiles, select(padded, tiles.tap_count, 0))) if real else [False]:
        if careful:
            _multiply(tiles, word, depthwise, 1, VECTORS, skip_padding=True)
            continue
        for wide in either(width > PANEL // 2):
            _multiply(tiles, word, depthwise, PIXELS, VECTORS if wide else VECTORS // 2)
