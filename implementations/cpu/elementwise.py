"""The skeleton of operators that map each element on its own."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from types import GenericAlias
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from implementations.cpu.jit import Function, Kernel
from implementations.cpu.memory import CACHE_LINE
from implementations.cpu.simd import (
    LANES,
    Pointer,
    Rows,
    Value,
    Variable,
    address_of,
    inline,
    load,
    loop,
    maximum,
    minimum,
    repeat_while,
    row,
    select,
    store,
    stream,
)
from validation.call import Call
from validation.implementation import Run


def tuple_of(annotations: Sequence[Any]) -> Any:
    """`tuple[...]` for annotations that depend on a kernel's constants."""
    return GenericAlias(tuple, tuple(annotations))


def as_tuple(result: Any) -> tuple[Value, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def elementwise(
    body: Callable[..., Any],
    inputs: Sequence[DTypeLike],
    outputs: Sequence[DTypeLike],
    params: Sequence[Any] = (),
    lanes: int = LANES,
) -> Function:
    """The kernel for a traced `body(*input_vectors, *params)` that returns the output vector or vectors.

    `params` are the annotations of the run-time parameters. Lanes past the end of a row hold 0.
    An output may be one of the inputs.
    """
    dtypes = [np.dtype(each) for each in (*inputs, *outputs)]
    aligned = math.gcd(lanes, CACHE_LINE // dtypes[-1].itemsize)

    def apply(places: list[Pointer], count: Value, values: tuple[Any, ...]) -> None:
        for at in places:
            stream(at, lanes)
        results = body(*(load(at, lanes, count) for at in places[: len(inputs)]), *values)
        for at, result in zip(places[len(inputs) :], as_tuple(results), strict=True):
            store(at, result, count)

    @inline
    def map_range(first: Value, last: Value, values: tuple[Any, ...], tensors: tuple[Rows, ...]) -> None:
        width = tensors[0].width
        dense = (t.pitch == width * dtype.itemsize for t, dtype in zip(tensors, dtypes, strict=True))
        width = select(functools.reduce(operator.and_, dense), width * tensors[0].height, width)
        for y in loop(first // width, (last + width - 1) // width):
            rows = [row(tensor, y, dtype) for tensor, dtype in zip(tensors, dtypes, strict=True)]
            end = minimum(last - y * width, width)
            x = Variable(maximum(first - y * width, 0))
            # In a long row, a short first step keeps the later stores from straddling cache lines.
            skew = (address_of(rows[-1] + x.value) // dtypes[-1].itemsize) & (aligned - 1)
            step = Variable(select(end - x.value > 8 * lanes, lanes - skew, lanes))
            with repeat_while(lambda: x.value < end):  # noqa: B023
                apply([at + x.value for at in rows], minimum(step.value, end - x.value), values)
                x.value += step.value
                step.value = lanes

    def run(first: int, last: int, values: Any, tensors: Any) -> None:
        map_range(first, last, values, tensors)

    run.__annotations__.update(values=tuple_of(params), tensors=tuple_of([Rows] * len(dtypes)))
    return run


def plan_elementwise(kernel: Kernel, call: Call, threads: int | None, *params: Any, cost: float = 0.3) -> Run:
    """`run(*inputs, *outputs)` for an `elementwise` kernel that takes about `cost` ns an element."""
    size = call.first_input.size
    launch = kernel.split(size, threads, work=size * cost)
    return lambda *tensors: launch(params, tensors)
