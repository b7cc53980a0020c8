"""The skeleton of operators whose tensors have strides of their own, such as operands that broadcast."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from implementations.cpu.elementwise import map_row, tuple_of
from implementations.cpu.jit import Function, Kernel
from implementations.cpu.simd import (
    S64,
    Rows,
    Value,
    Variable,
    address_of,
    inline,
    loop,
    maximum,
    minimum,
    pointer,
    repeat_while,
    row,
    select,
    splat,
    stack,
    store,
    when,
)
from implementations.cpu.trace import builder
from implementations.strided import Axis, Strides, broadcast_axes, by_strides, table_of
from validation.implementation import Run


def choose(index: Value, like: Value, options: Sequence[Callable[[], Value]]) -> Value:
    """`options[index]()` at run time. A jump that is always the same costs less than a compilation each."""
    result, done = Variable(like), builder().append_basic_block("chosen")
    blocks = [builder().append_basic_block("option") for _ in options]
    switch = builder().switch(index.ir, blocks[0])
    for number, (block, option) in enumerate(zip(blocks, options, strict=True)):
        switch.add_case(index.ir.type(number), block)
        builder().position_at_end(block)
        result.value = option()
        builder().branch(done)
    builder().position_at_end(done)
    return result.value


def walk(axes: Rows, first: Value, last: Value, starts: Sequence[Any]) -> Iterator[tuple[Value, list[Value]]]:
    """A run-time loop over points of a `table_of` axes: the point's number, and `starts` moved to it."""
    fastest = pointer(axes, S64)
    length, *steps = (fastest[column] for column in range(len(starts) + 1))
    begin = Variable(first)
    with repeat_while(lambda: begin.value < last):
        rest, places = Variable(begin.value), [Variable(each) for each in starts]
        for axis in loop(0, axes.height):
            entry, number = row(axes, axis, S64), rest.value
            rest.value = number.truncated_quotient(entry[0])
            for column, place in enumerate(places, 1):
                place.value += (number - rest.value * entry[0]) * entry[column]
        end = minimum((begin.value.truncated_quotient(length) + 1) * length, last)
        for point in loop(begin.value, end):
            yield point, [place.value for place in places]
            for place, step in zip(places, steps, strict=True):
                place.value += step
        begin.value = end


def broadcast(
    body: Callable[..., Value],
    inputs: Sequence[DTypeLike],
    output: DTypeLike,
    params: Sequence[Any],
    lanes: int,
) -> Function:
    """As `elementwise`, for inputs that broadcast to the output."""

    @inline
    def map_range(first: Value, last: Value, along: Rows, axes: Rows, values: Any, tensors: Any) -> None:
        width, *steps = (pointer(along, S64)[column] for column in range(len(inputs) + 1))
        starts = [tensor.address for tensor in tensors]
        for y, (*sources, target) in walk(axes, first // width, (last + width - 1) // width, starts):
            operands = []
            for source, step, dtype in zip(sources, steps, inputs, strict=True):
                # An element that repeats is read from a vector of copies, so that one loop serves all.
                bits = f"uint{8 * np.dtype(dtype).itemsize}"
                copies = stack(bits, lanes)
                with when(step == 0):
                    store(copies, splat(pointer(source, bits)[0], lanes))
                operands.append(pointer(select(step == 0, address_of(copies), source), dtype))
            rows, moves = [*operands, pointer(target, output)], [*steps, np.dtype(output).itemsize]
            columns = maximum(first - y * width, 0), minimum(last - y * width, width)
            map_row(lambda *vectors: body(*vectors, *values), rows, moves, len(inputs), columns, lanes)

    def run(first: int, last: int, along: Rows, axes: Rows, values: Any, tensors: Any) -> None:
        map_range(first, last, along, axes, values, tensors)

    run.__annotations__.update(values=tuple_of(params), tensors=tuple_of([Rows] * (len(inputs) + 1)))
    return run


def plan_axes(kernel: Kernel, axes: Sequence[Axis], threads: int | None, params: Any, cost: float) -> Run:
    """`run(*inputs, output)` for a `broadcast` kernel that takes about `cost` ns an element."""
    along, *others = axes
    tables = table_of([along]), table_of(others or [Axis(1, along.strides)])
    size = math.prod(axis.length for axis in axes)
    launch = kernel.split(size, threads, work=size * cost)
    return lambda *tensors: launch(*tables, params, tensors)


def plan_broadcast(
    kernel: Kernel, tensors: Sequence[Any], threads: int | None, *params: Any, cost: float
) -> Run:
    """`tensors` have the shapes and types of the inputs and the output."""

    def plan(*strides: Strides) -> Run:
        return plan_axes(kernel, broadcast_axes(tensors, strides), threads, params, cost)

    return by_strides(plan)
