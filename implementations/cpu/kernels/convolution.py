"""convolution. The matrix is data, so the way to multiply is chosen each time that it changes.

A register of pixels gives four vectors of int32 sums, the phases: phase p holds columns p, p + 4 and so on.
Each is then a multiply-add of adjacent bytes from a plain load, and nothing is shuffled until the end.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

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
)
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array

_HAS_BYTE_DOT = AVX512 and "avx512vnni" in FEATURES
_UNROLLED = ((3, 3), (5, 5))
_WEIGHTS_A_ROW = 5

Weight = Callable[[int], Value]
"""The n-th int32 of a row's packed weights, in every lane."""


class Scaling(NamedTuple):
    start: int
    """What a sum in int32 starts from."""
    short_start: int
    """What a sum in int16 starts from, to centre its range on 0."""
    needs_double: bool
    reciprocal: np.float64
    """Rounded up, so that the truncated product is the exact quotient."""


def _add_quads(sums: list[Variable], line: Pointer, weight: Weight, cols: int) -> None:
    for j in range(0, cols, 4):
        for phase, total in enumerate(sums):
            pixels = bitcast(load(line + j + phase, VECTOR_BYTES), S32)
            total.value = x86_instruction(
                "vpdpbusd.256", "vpdpbusd", S32, total.value, pixels, weight(j // 4)
            )


def _add_bytes(sums: list[Variable], line: Pointer, weight: Weight, cols: int) -> None:
    """Into two int16 sums, of the even and the odd columns."""
    for j in range(0, cols, 2):
        for phase, total in enumerate(sums):
            total.value += multiply_add_pairs(
                load(line + j + phase, VECTOR_BYTES), bitcast(weight(j // 2), S8)
            )


def _word_taps(cols: int) -> list[int]:
    """Each is paired with the tap two further on."""
    return [j for j in range(cols) if j % 4 < 2]


def _add_words(sums: list[Variable], line: Pointer, weight: Weight, cols: int) -> None:
    for index, j in enumerate(_word_taps(cols)):
        for phase, total in enumerate(sums):
            pairs = bitcast(load(line + ((j + phase) & -2), VECTOR_BYTES), U16)
            pixels = pairs >> 8 if (j + phase) % 2 else pairs & 255
            total.value += multiply_add_pairs(convert(pixels, S16), bitcast(weight(index), S16))


def _add_first_pass(sums: list[Variable], line: Pointer, weight: Weight, cols: int) -> None:
    for phase, total in enumerate(sums):
        first_pass = load(line + phase % 2 * 2 * LANES, 2 * LANES)
        total.value += multiply_add_pairs(first_pass, bitcast(weight(phase // 2), S16))


_METHODS = {"quads": _add_quads, "bytes": _add_bytes, "words": _add_words, "separable": _add_first_pass}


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

    @inline
    def convolve(
        first: Value, last: Value, border: Border, scaling: Scaling, weights: Rows, src: Rows, dst: Rows
    ) -> None:
        rows = fixed_rows or weights.height - separable
        extended = Lines(U8, 1 if separable else rows, src.width)
        lines = Lines(S16, rows, src.width) if separable else extended

        def weights_of(i: Any) -> Weight:
            return lambda index: splat(row(weights, i, S32)[index], LANES)

        def short_sums() -> list[Variable]:
            return [Variable(splat(scaling.short_start, 2 * LANES, S16)) for _ in range(2)]

        def push(top: Value, y: Value) -> None:
            line = extended.advance()
            extend_row(line, src, top, y, border, cols // 2)
            if separable:
                newest, across = lines.advance(), [weights_of(rows)(j) for j in range(cols // 2 + 1)]
                for x in loop(0, src.width, VECTOR_BYTES):
                    sums = short_sums()
                    _add_bytes(sums, line + x - cols // 2, across.__getitem__, cols)
                    store(newest + x, concatenate(*(total.value for total in sums)))

        # The addresses and weights of unrolled rows are read ahead of the loop, to stay in registers.
        held = [[weights_of(i)(j) for j in range(_WEIGHTS_A_ROW)].__getitem__ for i in range(fixed_rows or 0)]
        for y in slide(first, last, border, rows, push):
            starts, target = [lines[i] for i in range(fixed_rows or 0)], row(dst, y, dtype)
            for x in loop(0, src.width, VECTOR_BYTES):
                sums = (
                    short_sums()
                    if method == "bytes"
                    else [Variable(splat(scaling.start, LANES, S32)) for _ in range(4)]
                )
                sources = (
                    zip(starts, held, strict=True)
                    if fixed_rows
                    else ((lines[i], weights_of(i)) for i in loop(0, rows))
                )
                for line, weight in sources:
                    _METHODS[method](sums, line + x - (0 if separable else cols // 2), weight, cols)
                store(target + x, _finish(sums, scaling, dtype), src.width - x)
        for each in {extended, lines}:
            each.release()

    def run(
        first: int, last: int, border: Border, scaling: Scaling, weights: Rows, src: Rows, dst: Rows
    ) -> None:
        convolve(first, last, border, scaling, weights, src, dst)

    return run


def _pack(matrix: Array, taps: Sequence[int], dtype: str) -> Array:
    """For each row, the weights at `taps`, which are 0 past its end, as int32."""
    packed = np.zeros((len(matrix), _WEIGHTS_A_ROW), S32)
    packed.view(dtype)[:, : len(taps)] = np.pad(matrix, ((0, 0), (0, 3)))[:, taps]
    return packed


def _pack_bytes(matrix: Array) -> Array:
    return _pack(matrix, [j + k for j in range(0, matrix.shape[1], 2) for k in (0, 1, 0, 1)], S8)


def _fits_int8(matrix: Array) -> bool:
    return bool(matrix.min() >= -128 and matrix.max() <= 127)


def _short_start(matrix: Array) -> int | None:
    """Where a sum in int16 must start, or None if it or a pair of its terms would not fit."""
    pairs = np.add.reduceat(np.abs(matrix), range(0, matrix.shape[1], 2), axis=1)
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
    quads, short = _HAS_BYTE_DOT and _fits_int8(matrix), _short_start(matrix)
    if (min(rows, cols) > 3 or not (quads or short is not None)) and (factors := _factors(matrix)):
        down, across = factors
        if (start := _short_start(across)) is not None:
            weights = np.vstack([_pack(down, [0, 1, 1, 0], S16), _pack_bytes(across)])
            return "separable", weights, -start * int(down.sum()), start
    if quads:
        return "quads", _pack(matrix, range(cols), S8), 0, 0
    if short is not None:
        return "bytes", _pack_bytes(matrix), -short, short
    return "words", _pack(matrix, [j + k for j in _word_taps(cols) for k in (0, 2)], S16), 0, 0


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
