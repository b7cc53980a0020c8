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
    U8,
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
    pointer,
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


def map_row(
    body: Callable[..., Any], rows: list[Pointer], steps: list[Any], inputs: int, columns: Any, lanes: int
) -> None:
    """`body` from the first `inputs` rows to the others. `steps` are in bytes; `columns` is a range."""
    x, end = Variable(columns[0]), columns[1]
    size = rows[-1].dtype.itemsize
    # In a long row, a short first step keeps the later stores from straddling cache lines.
    skew = (address_of(rows[-1] + x.value) // size) & (math.gcd(lanes, CACHE_LINE // size) - 1)
    advance = Variable(select(end - x.value > 8 * lanes, lanes - skew, lanes))
    with repeat_while(lambda: x.value < end):
        pairs = zip(rows, steps, strict=True)
        places = [pointer(pointer(start, U8) + x.value * step, start.dtype) for start, step in pairs]
        for at in places:
            stream(at, lanes)
        count = minimum(advance.value, end - x.value)
        results = body(*(load(at, lanes, count) for at in places[:inputs]))
        for at, result in zip(places[inputs:], as_tuple(results), strict=True):
            store(at, result, count)
        x.value += advance.value
        advance.value = lanes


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

    @inline
    def map_range(first: Value, last: Value, values: tuple[Any, ...], tensors: tuple[Rows, ...]) -> None:
        width = tensors[0].width
        dense = (t.pitch == width * dtype.itemsize for t, dtype in zip(tensors, dtypes, strict=True))
        width = select(functools.reduce(operator.and_, dense), width * tensors[0].height, width)
        for y in loop(first // width, (last + width - 1) // width):
            rows = [row(tensor, y, dtype) for tensor, dtype in zip(tensors, dtypes, strict=True)]
            steps = [dtype.itemsize for dtype in dtypes]
            columns = maximum(first - y * width, 0), minimum(last - y * width, width)
            map_row(lambda *vectors: body(*vectors, *values), rows, steps, len(inputs), columns, lanes)

    def run(first: int, last: int, values: Any, tensors: Any) -> None:
        map_range(first, last, values, tensors)

    run.__annotations__.update(values=tuple_of(params), tensors=tuple_of([Rows] * len(dtypes)))
    return run


def plan_elementwise(kernel: Kernel, call: Call, threads: int | None, *params: Any, cost: float = 0.3) -> Run:
    """`run(*inputs, *outputs)` for an `elementwise` kernel that takes about `cost` ns an element."""
    size = call.first_input.size
    launch = kernel.split(size, threads, work=size * cost)
    return lambda *tensors: launch(params, tensors)
