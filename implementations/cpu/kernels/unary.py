"""activation and elementwise_unary."""

import operator
from collections.abc import Callable

import numpy as np

from implementations.cpu.activations import activate, activation_kernel, maths_for
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementwise import elementwise, plan_elementwise
from implementations.cpu.jit import Function, Kernel, kernel
from implementations.cpu.quantization import Quant, dequantize, quantize
from implementations.cpu.simd import F16, F32, LANES, S16, U8, U16, Rows, Value, lanes_of, pointer, round_even
from implementations.cpu.tables import look_up_bytes, look_up_words
from validation.call import Call
from validation.implementation import Run

_EXACT: dict[str, Callable[[Value], Value]] = {"neg": operator.neg, "abs": abs, "round": round_even}
_HALF_SIGN_MASKS = {"abs": (0x7FFF, 0), "neg": (0xFFFF, 0x8000), "identity": (0xFFFF, 0)}
_TRANSCENDENTAL = {"logistic", "tanh", "soft_relu", "elu", "swish", "gelu", "exp", "log", "sin"}


@kernel
def _unary(function: str, dtype: str) -> Function:
    body = _EXACT.get(function) or getattr(maths_for(dtype), function)
    return elementwise(body, [dtype], [dtype], lanes=2 * LANES)


@kernel
def _change_half_sign() -> Function:
    def body(bits: Value, keep: Value, flip: Value) -> Value:
        return bits & keep ^ flip

    return elementwise(body, [U16], [U16], [int, int], lanes=2 * lanes_of(U16))


@kernel
def _quantized_activation(function: str, dtype: str) -> Function:
    def body(stored: Value, a: Value, b: Value, src: Quant, dst: Quant) -> Value:
        return quantize(activate(dequantize(stored, src), function, a, b), dst, dtype)

    return elementwise(body, [dtype], [dtype], [float, float, Quant, Quant], lanes=2 * LANES)


@kernel
def _dequantize(dtype: str) -> Function:
    return elementwise(dequantize, [dtype], [F32], [Quant])


@kernel
def _quantize(dtype: str) -> Function:
    return elementwise(lambda real, quant: quantize(real, quant, dtype), [F32], [dtype], [Quant])


@kernel
def _look_up(dtype: str) -> Function:
    def body(indices: Value, table: Rows) -> Value:
        return (look_up_bytes if dtype == U8 else look_up_words)(pointer(table, dtype), indices)

    return elementwise(body, [dtype], [dtype], [Rows], lanes=lanes_of(dtype))


def _plan(specialize: Callable[[str, str], Kernel], call: Call, threads: int | None, *params: float) -> Run:
    dtype = call.src.dtype
    if dtype == F16 and call.function in _HALF_SIGN_MASKS:
        return plan_elementwise(
            _change_half_sign(), call, threads, *_HALF_SIGN_MASKS[call.function], cost=0.05
        )
    if call.src.quantization is None:
        cost = 0.25 if call.function in _TRANSCENDENTAL else 0.04 * dtype.itemsize
        return plan_elementwise(specialize(call.function, dtype.name), call, threads, *params, cost=cost)
    # The float32 kernel works out the answer to every bit pattern.
    count, bits = 256**dtype.itemsize, f"uint{8 * dtype.itemsize}"
    table, reals = np.arange(count + 1).astype(bits), np.empty(count + 1, F32)
    _dequantize(dtype.name)(0, count, (Quant(**call.src_quant),), (table, reals))
    specialize(call.function, F32)(0, count, params, (reals, reals))
    _quantize(dtype.name)(0, count, (Quant(**call.dst_quant),), (reals, table))
    return plan_elementwise(_look_up(bits), call, threads, table, cost=0.04 if bits == U8 else 0.4)


@cpu_kernel("activation", in_place=True)
def activation(call: Call, *, threads: int | None) -> Run:
    if call.data_type == "qs16" and call.function not in _TRANSCENDENTAL:  # Quicker than a table of words.
        quants = Quant(**call.src_quant), Quant(**call.dst_quant)
        return plan_elementwise(
            _quantized_activation(call.function, S16), call, threads, call.a, call.b, *quants
        )
    return _plan(activation_kernel, call, threads, call.a, call.b)


@cpu_kernel("elementwise_unary", in_place=True)
def elementwise_unary(call: Call, *, threads: int | None) -> Run:
    return _plan(_unary, call, threads)
