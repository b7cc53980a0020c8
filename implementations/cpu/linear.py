"""Separable linear filters of uint8 images whose weights are known at compile time."""

import functools
import operator
from collections.abc import Sequence

import numpy as np

from implementations.cpu.jit import Function, kernel
from implementations.cpu.neighbourhood import neighbourhood, plan_neighbourhood
from implementations.cpu.simd import S16, S32, U8, U16, Value, convert, lanes_of, saturate
from validation.call import Call
from validation.implementation import Run

Weights = tuple[int, ...]
Separable = tuple[Weights, Weights]
"""The column and the row whose outer product is the matrix."""


def weighted_sum(vectors: Sequence[Value], weights: Weights, dtype: str) -> Value:
    """The sum in `dtype`, with one multiplication for each distinct size of weight."""
    terms = []
    for size in sorted({abs(weight) for weight in weights} - {0}):
        pairs = zip(vectors, weights, strict=True)
        signed = [convert(v, dtype) * (weight // size) for v, weight in pairs if abs(weight) == size]
        terms.append(functools.reduce(operator.add, signed) * size)
    return functools.reduce(operator.add, terms)


def accumulator_for(weights: Sequence[int]) -> str:
    """The narrowest type that holds every weighted sum of uint8 values."""
    low, high = (255 * sum(pick(weight, 0) for weight in weights) for pick in (min, max))
    return next(
        dtype for dtype in (S16, U16, S32) if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max
    )


@kernel
def _separable(filters: tuple[Separable, ...], divisor: int, dtype: str) -> Function:
    def across(taps: list[Value]) -> tuple[Value, ...]:
        return tuple(weighted_sum(taps, weights, accumulator_for(weights)) for _, weights in filters)

    def down(window: list[tuple[Value, ...]]) -> list[Value]:
        results = []
        for sums, (column, weights) in zip(zip(*window, strict=True), filters, strict=True):
            matrix = np.outer(column, weights).ravel().tolist()
            total = weighted_sum(sums, column, accumulator_for(matrix))
            total = convert(total, U16) if min(matrix) >= 0 and total.dtype == S16 else total
            results.append(saturate(total.truncated_quotient(divisor), dtype))
        return results

    size = len(filters[0][0]), len(filters[0][1])
    return neighbourhood(down, size, U8, [dtype] * len(filters), lanes=lanes_of(U8), across=across)


def plan_separable(call: Call, threads: int | None, *filters: Separable, divisor: int = 1) -> Run:
    """`run(src, *outputs)` with an output for each filter, all of one size: `sat(trunc(corr / divisor))`."""
    dtype = next(iter(call.outputs.values())).dtype.name
    return plan_neighbourhood(_separable(filters, divisor, dtype), call, threads, cost=0.2 * len(filters))
