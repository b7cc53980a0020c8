"""canny. Candidates and edges are kept as bits, so that hysteresis follows hundreds of pixels at once."""

from typing import Any

import numpy as np
from llvmlite import ir

from implementations.cpu.angles import rounded_root
from implementations.cpu.columns import extend_ends
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.gradient_rows import STEP, GradientRows
from implementations.cpu.jit import Function, kernel
from implementations.cpu.neighbourhood import Border, Lines, border_of
from implementations.cpu.simd import (
    BOOL,
    S16,
    S32,
    S64,
    U8,
    U64,
    Pointer,
    Rows,
    Value,
    Variable,
    any_lane,
    convert,
    inline,
    iota,
    lanes_of,
    load,
    loop,
    mask_bits,
    maximum,
    pointer,
    row,
    select,
    splat,
    store,
    when,
)
from implementations.cpu.trace import builder
from validation.call import Call
from validation.implementation import Run

WORDS = lanes_of(U64)
LONGEST = 2**20
"""More than any gradient."""


def _key(gx: Value, gy: Value, size: int, norm: str) -> Value:
    """Four times the length, plus the direction in steps of 45 degrees."""
    x, y = (convert(abs(each), S64 if size == 7 else S32) for each in (gx, gy))
    xx, yy = x * x, y * y
    # tan(22.5) is the root of 2 less 1, so the gradient is flat if (x + y)^2 < 2 x^2.
    balance, twice = xx - yy, 2 * x * y
    dtype = S16 if size == 3 else S32
    length = (
        convert(abs(gx), dtype) + convert(abs(gy), dtype)
        if norm == "l1"
        else convert(rounded_root(xx + yy), dtype)
    )
    diagonal = select((gx ^ gy) < 0, splat(3, STEP, dtype), 1)
    return length * 4 + select(twice < balance, 0, select(twice < -balance, 2, diagonal))


@kernel
def _candidates(size: int, norm: str) -> Function:
    dtype = S16 if size == 3 else S32

    @inline
    def mark_rows(
        first: Value, last: Value, border: Border, limits: Any, src: Rows, weak: Rows, strong: Rows
    ) -> None:
        gradients, keys = GradientRows(src, border, size), Lines(dtype, 3, src.width)
        lower, upper, margin = limits
        for y in loop(first - 1, last + 1):
            newest = keys.advance()
            for x, gx, gy in gradients.vectors(y):
                store(newest + x, _key(gx, gy, size, norm))
            extend_ends(newest, src.width, 1, border.replicate)
            with when((y > first) & (y > margin) & (y <= border.height - margin)):
                window = [keys[i] for i in range(3)]
                targets = [row(each, y, f"uint{STEP}") + 64 // STEP for each in (weak, strong)]
                for x in loop(0, src.width, STEP):
                    key, columns = load(window[1] + x, STEP), iota(STEP) + x
                    flat, falling, upright, rising = (
                        maximum(load(window[1 + i] + x + j, STEP), load(window[1 - i] + x - j, STEP))
                        for i, j in ((0, 1), (1, 1), (1, 0), (1, -1))
                    )
                    odd, length = key & 1 != 0, key & ~3
                    rival = select(key & 2 != 0, select(odd, rising, upright), select(odd, falling, flat))
                    found = (
                        (length > maximum(rival, lower))
                        & (columns >= margin)
                        & (columns < src.width - margin)
                    )
                    for target, mask in zip(targets, (found, found & (length > upper)), strict=True):
                        target[x // STEP] = mask_bits(mask)
        gradients.release()
        keys.release()

    def run(
        first: int,
        last: int,
        border: Border,
        limits: tuple[int, int, int],
        src: Rows,
        weak: Rows,
        strong: Rows,
    ) -> None:
        mark_rows(first, last, border, limits, src, weak, strong)

    return run


def _flood(seeds: Value, allowed: Value) -> Value:
    """The runs of `allowed` bits that hold a seed: upwards by a carry, downwards in doubling steps."""
    seeds |= ((allowed + seeds) ^ allowed) & allowed
    for shift in (1, 2, 4, 8, 16, 32):
        seeds, allowed = seeds | (seeds >> shift) & allowed, allowed & (allowed >> shift)
    return seeds


@inline
def _grow_row(weak: Rows, strong: Rows, y: Value) -> Value:
    """Add the candidates of a row that touch an edge, and tell whether there were any."""
    grew, rows = Variable(False), [row(strong, y + i, U64) for i in (-1, 0, 1)]
    for x in loop(1, weak.width - 1, WORDS):
        candidates, edges = load(row(weak, y, U64) + x, WORDS), load(rows[1] + x, WORDS)
        left, near, right = (
            load(rows[0] + x + j, WORDS) | load(rows[1] + x + j, WORDS) | load(rows[2] + x + j, WORDS)
            for j in (-1, 0, 1)
        )
        touched = (near | near << 1 | near >> 1 | left >> 63 | right << 63) & candidates
        with when(any_lane(touched != edges)):
            store(rows[1] + x, _flood(touched, candidates))
            grew.value = True
    return grew.value


@kernel
def _hysteresis() -> Function:
    def run(weak: Rows, strong: Rows, pending: Rows) -> None:
        """Sweeps down and up over the rows beside which something has changed."""
        waits, height = pointer(pending, U8), weak.height - 2
        y, step, low, high = 1, 1, 1, height
        while low <= high:
            y, end = (low, high) if step > 0 else (high, low)
            low, high = height + 1, 0
            while 1 <= y <= height and (waits[y] or (end - y) * step > 0):
                if waits[y] and _grow_row(weak, strong, y):
                    waits[y - 1] = waits[y + 1] = 1
                    low, high = min(low, max(y - 1, 1)), max(high, min(y + 1, height))
                else:
                    waits[y] = 0
                y += step
            step = -step

    return run


@inline
def _bytes_of(words: Pointer, index: Value) -> Value:
    mask = Value(builder().bitcast(words[index].ir, ir.VectorType(ir.IntType(1), 64)), BOOL)
    return convert(mask, U8) * 255


@kernel
def _unpack() -> Function:
    def run(first: int, last: int, strong: Rows, dst: Rows) -> None:
        for y in range(first, last):
            words, target = row(strong, y + 1, U64) + 1, row(dst, y, U8)
            for x in range(0, dst.width, 64):
                store(target + x, _bytes_of(words, x >> 6), dst.width - x)

    return run


@cpu_kernel("canny")
def canny(call: Call, *, threads: int | None) -> Run:
    (height, width), size, border = call.src.shape, call.gradient_size, border_of(call)
    mark = _candidates(size, call.norm).split(height, threads, work=0.25 * size * height * width)
    unpack, connect = _unpack().split(height, threads, work=0.04 * height * width), _hysteresis()
    most = np.iinfo(S16).max if size == 3 else 4 * LONGEST
    limits = (
        min(4 * call.lower, most),
        min(4 * call.upper, most),
        size // 2 + 1 if call.border == "undefined" else 0,
    )
    bitmaps = 2, height + 2, -(-width // (64 * WORDS)) * WORDS + 2  # With a frame of empty words.

    def run(src: Any, dst: Any) -> None:
        weak, strong = np.zeros(bitmaps, np.uint64)
        mark(border, limits, src, weak, strong)
        connect(weak, strong, np.ones(height + 2, np.uint8))
        unpack(strong, dst)

    return run
