"""convolution. The matrix is data, so the way to multiply is chosen each time that it changes.

A register of pixels gives four vectors of int32 sums, the phases: phase p holds columns p, p + 4 and so on.
The phases multiply the same few loads by shifted weights, so nothing is shuffled until the end.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from implementations.cpu.arithmetic import x86_instruction
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.host import AVX512, FEATURES
from implementations.cpu.jit import Function, kernel
from implementations.cpu.neighbourhood import Border, Lines, border_of, extend_row, slide
from implementations.cpu.simd import (
    F32,
    F64,
    LANES,
    S8,
    S16,
    S32,
    U8,
    U16,
    VECTOR_BYTES,
    Pointer,
    Rows,
    Value,
    Variable,
    bitcast,
    concatenate,
    convert,
    either,
    inline,
    interleave,
    load,
    loop,
    multiply_add_pairs,
    row,
    saturate,
    shuffle,
    splat,
    store,
    stream,
)
from implementations.cpu.trace import builder
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array

_HAS_DOT = AVX512 and "avx512vnni" in FEATURES
_UNROLLED = ((3, 3), (5, 5))


class Scaling(NamedTuple):
    start: int
    """What a sum in int32 starts from."""
    short_start: int
    """What a sum in int16 starts from, to centre its range on 0."""
    needs_double: bool
    reciprocal: np.float64
    """Rounded up, so that the truncated product is the exact quotient."""


class Term(NamedTuple):
    """One multiply-add into a phase: each lane's `pixels`, counted from the filter's left edge."""

    phase: int
    pixels: tuple[int, ...]


@functools.cache
def _terms(method: str, cols: int) -> list[Term]:
    """A row of the matrix: four bytes at once, two bytes into int16 (two phases), or two words."""
    lane = 2 if method == "bytes" else 4
    pieces: list[Sequence[int]] = [(0, 2), (1, 3)] if method == "words" else [range(lane)]
    groups = [tuple(start + each for each in piece) for start in range(0, cols + 3, lane) for piece in pieces]
    return [Term(p, group) for group in groups for p in range(lane) if any(0 <= j - p < cols for j in group)]


def _dot(total: Value, pixels: Value, weights: Value) -> Value:
    """`total` plus the products that fall in each of its lanes; `weights` are packed in int32."""
    if _HAS_DOT and total.dtype == S32:
        # As assembly, because LLVM would split it into a multiplication and an addition.
        text = f"{'vpdpbusd' if pixels.dtype == U8 else 'vpdpwssd'} $3, $2, $0"
        operands = [total.ir, bitcast(pixels, S32).ir, weights.ir]
        signature = ir.FunctionType(total.ir.type, [total.ir.type] * 3)
        return total.like(builder().asm(signature, text, "=v,0,v,v", operands, side_effect=False))
    return total + multiply_add_pairs(pixels, bitcast(weights, S8 if pixels.dtype == U8 else S16))


def _add_row(method: str, cols: int, sums: list[Variable], line: Pointer, weights: Sequence[Value]) -> None:
    for (phase, (first, *_)), weight in zip(_terms(method, cols), weights, strict=True):
        pixels = load(line + (first & (-2 if method == "bytes" else -4)), VECTOR_BYTES)
        if method == "words":
            pixels = convert(bitcast(pixels, U16) >> 8 if first % 2 else bitcast(pixels, U16) & 255, S16)
        sums[phase].value = _dot(sums[phase].value, pixels, weight)


def _add_first_pass(sums: list[Variable], line: Pointer, weights: Sequence[Value]) -> None:
    for phase, total in enumerate(sums):
        total.value = _dot(total.value, load(line + phase % 2 * 2 * LANES, 2 * LANES), weights[phase // 2])


def _merge(even: Value, odd: Value, dtype: str) -> Value:
    """Interleaved and saturated to half the width."""
    if "avx2" not in FEATURES:
        return interleave(saturate(even, dtype), saturate(odd, dtype))
    name = "packssdw" if dtype == S16 else "packuswb"
    packed, size = x86_instruction(name, name, dtype, even, odd), 16 // np.dtype(dtype).itemsize
    return shuffle(packed, (i - i % size + i % size // 2 + i % 2 * size // 2 for i in range(packed.lanes)))


def _finish(sums: list[Variable], scaling: Scaling, dtype: str) -> Value:
    if len(sums) == 2:
        pairs = [bitcast(total.value, S32) for total in sums]
        sums = [Variable((pair << shift >> 16) + scaling.start) for shift in (16, 0) for pair in pairs]
    for double in either(scaling.needs_double, likely=False):
        real = F64 if double else F32
        for total in sums:
            total.value = convert(convert(total.value, real) * convert(scaling.reciprocal, real), S32)
    even, odd = (_merge(sums[phase].value, sums[phase + 2].value, S16) for phase in (0, 1))
    return _merge(even, odd, U8) if dtype == U8 else interleave(even, odd)


@kernel
def _convolve(method: str, fixed_rows: int | None, cols: int, dtype: str) -> Function:
    separable = method == "separable"
    registers = 1 if fixed_rows == 3 else 2  # Two share the loads of weights, and hide each other's latency.
    weights_a_row = 2 if separable else len(_terms(method, cols))

    @inline
    def convolve(
        first: Value, last: Value, border: Border, scaling: Scaling, weights: Rows, src: Rows, dst: Rows
    ) -> None:
        rows = fixed_rows or weights.height - separable
        extended = Lines(U8, 1 if separable else rows, src.width)
        lines = Lines(S16, rows, src.width) if separable else extended

        def weights_of(i: Any, count: int = weights_a_row) -> list[Value]:
            return [splat(row(weights, i, S32)[index], LANES) for index in range(count)]

        def new_sums(short: bool) -> list[Variable]:
            if short:
                return [Variable(splat(scaling.short_start, 2 * LANES, S16)) for _ in range(2)]
            return [Variable(splat(scaling.start, LANES, S32)) for _ in range(4)]

        def push(top: Value, y: Value) -> None:
            line = extended.advance()
            extend_row(line + cols // 2, src, top, y, border, cols // 2)
            if separable:
                newest, across = lines.advance(), weights_of(rows, len(_terms("bytes", cols)))
                for x in loop(0, src.width, VECTOR_BYTES):
                    sums = new_sums(short=True)
                    _add_row("bytes", cols, sums, line + x, across)
                    store(newest + x, concatenate(*(total.value for total in sums)))

        add = _add_first_pass if separable else functools.partial(_add_row, method, cols)
        # The addresses and weights of unrolled rows are read ahead of the loop, to stay in registers.
        held = [weights_of(i) for i in range(fixed_rows or 0)]
        for y in slide(first, last, border, rows, push):
            starts, target = [lines[i] for i in range(fixed_rows or 0)], row(dst, y, dtype)
            for x in loop(0, src.width, registers * VECTOR_BYTES):
                tiles = [(x + n * VECTOR_BYTES, new_sums(short=method == "bytes")) for n in range(registers)]
                looped = ((lines[i], weights_of(i)) for i in loop(0, rows))
                for line, row_weights in zip(starts, held, strict=True) if fixed_rows else looped:
                    for left, sums in tiles:
                        add(sums, line + left, row_weights)
                for left, sums in tiles:
                    stream(target + left, VECTOR_BYTES)
                    store(target + left, _finish(sums, scaling, dtype), src.width - left)
        for each in {extended, lines}:
            each.release()

    def run(
        first: int, last: int, border: Border, scaling: Scaling, weights: Rows, src: Rows, dst: Rows
    ) -> None:
        convolve(first, last, border, scaling, weights, src, dst)

    return run


def _pack(matrix: Array, method: str) -> Array:
    """For each row, an int32 of weights for each term."""
    taps = [
        [j - phase for j in pixels] * (1 + (method == "bytes"))
        for phase, pixels in _terms(method, matrix.shape[1])
    ]
    weights = np.pad(matrix, ((0, 0), (3, 3)))[:, np.ravel(taps) + 3]
    return weights.astype(S16 if method == "words" else S8, order="C").view(S32)


def _fits_int8(matrix: Array) -> bool:
    return bool(matrix.min() >= -128 and matrix.max() <= 127)


def _short_start(matrix: Array) -> int | None:
    """Where a sum in int16 must start, or None if it or a pair of its terms would not fit."""
    pairs = np.abs(matrix[:, 1:] + matrix[:, :-1])
    fits = _fits_int8(matrix) and pairs.max() <= 128 and 255 * np.abs(matrix).sum() < 2**16
    return -255 * int(np.minimum(matrix, 0).sum()) - 2**15 if fits else None


def _factors(matrix: Array) -> tuple[Array, Array] | None:
    """A column and the smallest row whose product is the matrix, if there are any."""
    if not matrix.any():
        return None
    i, j = np.argwhere(matrix)[0]
    across = matrix[i : i + 1] // np.gcd.reduce(matrix[i])
    down = matrix[:, j : j + 1] // across[0, j]
    return (down, across) if np.array_equal(down * across, matrix) and down.max() < 2**15 else None


def _choose(matrix: Array) -> tuple[str, Array, int, int]:
    """The quickest exact method, its packed weights, and the starts of its int32 and int16 sums."""
    rows, cols = matrix.shape
    quads, short = _HAS_DOT and _fits_int8(matrix), _short_start(matrix)
    if (min(rows, cols) > 3 or not (quads or short is not None)) and (factors := _factors(matrix)):
        down, across = factors
        if (start := _short_start(across)) is not None:
            weights = np.repeat(_pack(across, "bytes"), rows + 1, axis=0)
            weights.view(S16)[:rows, :4] = down * [1, 0, 0, 1]  # Picks one of each pair of int16 sums.
            return "separable", weights, -start * int(down.sum()), start
    if quads:
        return "quads", _pack(matrix, "quads"), 0, 0
    if short is not None:
        return "bytes", _pack(matrix, "bytes"), -short, short
    return "words", _pack(matrix, "words"), 0, 0


def _reciprocal(matrix: Array, scale: int, dtype: np.dtype[Any]) -> tuple[bool, float]:
    divisor = scale or max(1, abs(int(matrix.sum())))
    # The product is at most 2^-22 of itself too large, which cannot reach the next quotient from a sum
    # below 2^22. Larger sums matter only if they do not saturate.
    double = min(255 * int(np.abs(matrix).sum()), (np.iinfo(dtype).max + 2) * divisor) >= 2**22
    reciprocal = (np.float64 if double else np.float32)(1 / divisor)
    numerator, denominator = reciprocal.as_integer_ratio()
    return double, float(
        np.nextafter(reciprocal, math.inf) if numerator * divisor < denominator else reciprocal
    )


@cpu_kernel("convolution")
def convolution(call: Call, *, threads: int | None) -> Run:
    image, border, dtype = call.src, border_of(call), call.dst.dtype
    rows, cols = call.matrix.shape

    @functools.lru_cache(maxsize=8)
    def plan(coefficients: bytes) -> Run:
        matrix = np.frombuffer(coefficients, S16).reshape(rows, cols).astype(np.int64)
        method, weights, *starts = _choose(matrix)
        scaling = (*starts, *_reciprocal(matrix, call.scale, dtype))
        specialized = _convolve(method, rows if (rows, cols) in _UNROLLED else None, cols, dtype.name)
        launch = specialized.split(image.rows, threads, work=image.size * (0.08 + 0.01 * matrix.size))
        return functools.partial(launch, border, scaling, weights)

    return lambda src, matrix, dst: plan(matrix.tobytes())(src, dst)
