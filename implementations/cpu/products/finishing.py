"""From sums to stored outputs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from implementations.cpu.activations import Activation, fused_activation
from implementations.cpu.jit import Function, kernel
from implementations.cpu.memory import store_where
from implementations.cpu.products.blocks import move_square
from implementations.cpu.products.tiles import PANEL
from implementations.cpu.simd import (
    F32,
    LANES,
    S32,
    S64,
    Value,
    Variable,
    any_lane,
    bitcast,
    clamp,
    convert,
    inline,
    interleave,
    iota,
    load,
    loop,
    minimum,
    pointer,
    select,
    shuffle,
    stack,
    store,
    when,
)
from implementations.products import Rescaling, rescaling
from validation.call import Call
from validation.tensor import Array


class Finish(NamedTuple):
    """Floats are clamped. Integers are rescaled, clamped from `least` to `most`, and get the `offset`."""

    low: float = -np.inf
    high: float = np.inf
    least: int = 0
    most: int = 0
    offset: int = 0
    table_stride: int = 0


def _integer_finish(scales: Rescaling) -> tuple[Finish, Array]:
    """With the table, whose rows can then be read in whole vectors."""
    table = np.pad(scales.table, [(0, 0), (0, LANES)])
    least, most = (
        min(max(bound - scales.offset, -(2**31)), 2**31 - 1) for bound in (scales.low, scales.high)
    )
    offset = min(max(least + scales.offset, scales.low), scales.high) - least
    return Finish(least=least, most=most, offset=offset, table_stride=table.shape[1]), table


def finishing_of(call: Call, outputs: int) -> tuple[Activation, Finish, Array | None]:
    """What happens to a call's sums, and the table of its rescaling."""
    if scales := rescaling(call, outputs):
        return Activation(), *_integer_finish(scales)
    activation = fused_activation(call.params.get("activation"))
    return activation, Finish(activation.low, activation.high), None


def _rounded_high(values: Value, multiplier: Value) -> Value:
    """`(values * multiplier + 2^30) >> 31`, for even and odd lanes apart, so that none leaves its pair."""

    def widened(vector: Value, odd: int) -> Value:
        return bitcast(shuffle(vector, (lane | odd for lane in range(LANES))), S64) << 32 >> 32

    even, odd = (widened(values, each) * widened(multiplier, each) + 2**30 for each in (0, 1))
    lanes = (lane + LANES * (lane % 2) for lane in range(LANES))
    return shuffle(bitcast(even >> 31, S32), lanes, bitcast(odd << 1, S32))


def _rescaler(table: Value, finish: Finish) -> Callable[[Value], Value]:
    multiplier, left, right = (
        load(pointer(table, S32) + row * finish.table_stride, LANES) for row in range(3)
    )
    grows, last_shift = any_lane(left > 0), minimum(right, 1)

    def rescaled(sums: Value) -> Value:
        shifted = Variable(sums)
        with when(grows, likely=False):
            shifted.value = select(sums << left >> left == sums, sums << left, (sums >> 31) ^ (2**31 - 1))
        high = _rounded_high(shifted.value, multiplier)
        # One less sends a negative tie down. Half is added before the last step, where it cannot overflow.
        halves = (high - select(high < 0, last_shift, 0)) >> (right - last_shift)
        return clamp((halves + last_shift) >> last_shift, finish.least, finish.most) + finish.offset

    return rescaled


@kernel
def finisher(dtype: str, order: str) -> Function:
    """Stores `pixels` rows of `width` sums.

    Adjacent in `dst` are "channels", "pixels" or "neither"; float32 may go to "alternate pixels".
    """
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
            if order == "alternate pixels":
                places, at = (
                    iota(2 * LANES),
                    pointer(dst + pixel * pixel_step + channel * channel_step, dtype),
                )
                wanted = (places & 1 == 0) & (count is None or places < 2 * minimum(count, LANES))
                store_where(at, interleave(values, values), wanted)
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
                    unroll=order != "neither" and not rescales,
                )

    def run(
        sums: int, pixels: int, width: int, dst: int, steps: tuple[int, int], table: int, finish: Finish
    ) -> None:
        store_sums(sums, pixels, width, dst, steps, table, finish)

    return run
