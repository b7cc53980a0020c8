"""From sums to stored outputs."""

from typing import Any, NamedTuple

import numpy as np

from implementations.cpu.jit import Function, kernel
from implementations.cpu.products.blocks import move_square
from implementations.cpu.products.tiles import PANEL
from implementations.cpu.simd import (
    F32,
    LANES,
    S32,
    S64,
    Value,
    clamp,
    convert,
    inline,
    load,
    loop,
    minimum,
    pointer,
    select,
    stack,
    store,
)


class Finish(NamedTuple):
    """Floats are clamped. Integers are rescaled by `Rescaling.table`, whose rows are `table_stride` apart."""

    low: float = -np.inf
    high: float = np.inf
    offset: int = 0
    table_stride: int = 0


def _rescaler(table: Value, finish: Finish) -> Any:
    multiplier, left, right = (
        load(pointer(table, S32) + row * finish.table_stride, LANES) for row in range(3)
    )
    multiplier, shift = convert(multiplier, S64), convert(right + 31, S64)
    # Both roundings as one addition. A negative tie in the second goes down, so it gets one step less.
    upward = select(right > 0, (1 << shift - 1) + 2**30, 2**30)
    downward = select(right > 0, upward - 2**31, upward)
    low, high = (convert(bound, S64) - finish.offset for bound in (finish.low, finish.high))

    def rescaled(sums: Value) -> Value:
        shifted = sums << left
        shifted = select(shifted >> left == sums, shifted, (sums >> 31) ^ (2**31 - 1))
        scaled = (convert(shifted, S64) * multiplier + select(shifted < 0, downward, upward)) >> shift
        return convert(clamp(scaled, low, high), S32) + finish.offset

    return rescaled


@kernel
def finisher(dtype: str, order: str) -> Function:
    """Stores `pixels` rows of `width` sums. Adjacent in `dst` are "channels", "pixels" or "neither"."""
    real = np.dtype(dtype).kind == "f"
    word = F32 if real else S32
    rescales = not real and dtype != S32

    @inline
    def store_sums(
        sums: Value,
        pixels: Value,
        width: Value,
        dst: Value,
        steps: tuple[Value, Value],
        table: Value,
        finish: Finish,
    ) -> None:
        pixel_step, channel_step = steps

        def reader(channel: Value) -> Any:
            rescaled = _rescaler(table + 4 * channel, finish) if rescales else lambda exact: exact

            def read(pixel: Any, x: Any, count: Any) -> Value:
                values = load(pointer(sums, word) + pixel * PANEL + x, LANES)
                return clamp(values, finish.low, finish.high) if real else rescaled(values)

            return read

        def put(pixel: Any, channel: Any, count: Any, values: Value) -> None:
            at = pointer(dst + pixel * pixel_step + channel * channel_step, dtype)
            store(at, values if real else convert(values, dtype), count)

        def put_pixels(channel: Any, pixel: Any, count: Any, values: Value) -> None:
            if order == "pixels":
                put(pixel, channel, count, values)
                return
            lanes = stack(word, LANES)
            store(lanes, values)
            for i in loop(0, minimum(count, LANES)):
                put(pixel + i, channel, None, lanes[i])

        if order == "channels":
            # A few pixels at a time, so that the cache lines of `dst` are finished while they are near.
            for first in loop(0, pixels, LANES):
                for channel in loop(0, width, LANES):
                    read = reader(channel)
                    for pixel in loop(first, minimum(first + LANES, pixels)):
                        put(pixel, channel, width - channel, read(pixel, channel, None))
            return
        for channel in loop(0, width, LANES):
            read = reader(channel)
            for pixel in loop(0, pixels, LANES):
                move_square(
                    read,
                    put_pixels,
                    pixel,
                    channel,
                    pixels,
                    width,
                    word,
                    unroll=order == "pixels" and not rescales,
                )

    def run(
        sums: int, pixels: int, width: int, dst: int, steps: tuple[int, int], table: int, finish: Finish
    ) -> None:
        store_sums(sums, pixels, width, dst, steps, table, finish)

    return run
