"""elementwise_binary and comparison: one kernel for each type, which picks the function at run time."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from implementations.cpu.bilinear import Bilinear, bilinear_form, estimate
from implementations.cpu.broadcast import broadcast, choose, plan_broadcast
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.jit import Function, kernel
from implementations.cpu.power import power
from implementations.cpu.quantization import Quant, dequantize, quantize
from implementations.cpu.simd import (
    F64,
    LANES,
    S64,
    U8,
    Value,
    Variable,
    add_saturated,
    convert,
    floor,
    lanes_of,
    maximum,
    minimum,
    saturate,
    select,
    splat,
    subtract_saturated,
    when,
)
from validation.call import Call
from validation.implementation import Run

Binary = Callable[[Value, Value], Value]

_FUNCTIONS = ["add", "sub", "mul", "min", "max", "squared_diff", "prelu", "div"]
_RELATIONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "less": operator.lt,
    "less_equal": operator.le,
}


def _formulas(add: Binary, subtract: Binary, multiply: Binary, divide: Binary) -> list[Binary]:
    """`_FUNCTIONS` in one kind of arithmetic."""
    return [
        add,
        subtract,
        multiply,
        lambda x, y: select(y != y, y, minimum(x, y)),
        lambda x, y: select(y != y, y, maximum(x, y)),
        lambda x, y: multiply(subtract(x, y), subtract(x, y)),
        lambda x, y: select(x > 0, x, multiply(x, y)),
        divide,
    ]


def _saturated_product(x: Value, y: Value) -> Value:
    wide = f"{x.dtype.kind}{2 * x.dtype.itemsize}"
    return saturate(convert(x, wide) * convert(y, wide), x.dtype)


def _quotient(narrow: Callable[..., Value], x: Value, y: Value) -> Value:
    """No quotient of two int32 values rounds to a whole number in float64."""
    if x.dtype.itemsize < 4:
        return x
    exact = floor(convert(x, F64) / convert(select(y == 0, 1, y), F64))
    return select(y == 0, 0, narrow(convert(exact, S64), x.dtype))


_REAL = _formulas(operator.add, operator.sub, operator.mul, operator.truediv)
_INTEGER = [
    *_formulas(add_saturated, subtract_saturated, _saturated_product, functools.partial(_quotient, saturate)),
    *_formulas(operator.add, operator.sub, operator.mul, functools.partial(_quotient, convert)),
]


def _apply(formulas: Any, index: Value, x: Value, y: Value, like: Value | None = None) -> Value:
    return choose(index, x if like is None else like, [functools.partial(each, x, y) for each in formulas])


@kernel
def _plain(dtype: str) -> Function:
    real = np.dtype(dtype).kind == "f"

    def body(x: Value, y: Value, index: Value) -> Value:
        return _apply(_REAL if real else _INTEGER, index, x, y)

    return broadcast(body, [dtype] * 2, dtype, [int], 2 * LANES if real else lanes_of(dtype))


@kernel
def _quantized(dtype: str) -> Function:
    def body(x: Value, y: Value, index: Value, shortcut: Bilinear, *quants: Quant) -> Value:
        result, doubtful = Variable(x), Variable(True)
        with when(shortcut.settled != 0):
            result.value, doubtful.value = estimate(x, y, shortcut)
        with when(doubtful.value):
            real = _apply(_REAL, index, dequantize(x, quants[0]), dequantize(y, quants[1]))
            result.value = quantize(real, quants[2], dtype)
        return result.value

    return broadcast(body, [dtype] * 2, dtype, [int, Bilinear, Quant, Quant, Quant], 4 * LANES)


@kernel
def _power(dtype: str) -> Function:
    return broadcast(power, [dtype] * 2, dtype, [], 2 * LANES)


@kernel
def _comparison(dtype: str, quantized: bool) -> Function:
    def body(x: Value, y: Value, index: Value, x_quant: Quant, y_quant: Quant) -> Value:
        if quantized:
            x, y = dequantize(x, x_quant), dequantize(y, y_quant)
        true = splat(255, x.lanes, U8)
        masks = [lambda x, y, holds=holds: select(holds(x, y), true, 0) for holds in _RELATIONS.values()]
        return _apply(masks, index, x, y, like=true)

    return broadcast(body, [dtype] * 2, U8, [int, Quant, Quant], lanes_of(U8))


def _quants(call: Call) -> list[Quant]:
    return [Quant(**value or {}) for name, value in call.params.items() if name.endswith("_quant")]


@cpu_kernel("elementwise_binary", in_place=True)
def elementwise_binary(call: Call, *, threads: int | None) -> Run:
    dtype = call.src1.dtype
    if call.function == "pow":
        return plan_broadcast(_power(dtype.name), call.tensors, threads, cost=1.3)
    wraps = dtype.kind != "f" and call.overflow == "wrap"
    index = _FUNCTIONS.index(call.function) + len(_FUNCTIONS) * wraps
    if call.src1_quant is None:
        return plan_broadcast(_plain(dtype.name), call.tensors, threads, index, cost=0.05 * dtype.itemsize)
    quants = _quants(call)
    arguments = index, bilinear_form(call.function, dtype, *quants), *quants
    return plan_broadcast(_quantized(dtype.name), call.tensors, threads, *arguments, cost=0.2)


@cpu_kernel("comparison")
def comparison(call: Call, *, threads: int | None) -> Run:
    specialized = _comparison(call.src1.dtype.name, call.src1_quant is not None)
    index, cost = list(_RELATIONS).index(call.function), 0.04 * call.src1.dtype.itemsize
    return plan_broadcast(specialized, call.tensors, threads, index, *_quants(call), cost=cost)
