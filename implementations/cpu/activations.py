"""The activation functions, for `activation` itself and for kernels that fuse one."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from implementations.cpu.elementary import (
    exp,
    exp_in_range,
    expm1_of_negative,
    fast_sqrt,
    log1p_of_fraction,
    polynomial,
    tanh,
)
from implementations.cpu.elementwise import elementwise
from implementations.cpu.jit import Function, call_kernel, kernel
from implementations.cpu.simd import (
    F32,
    LANES,
    Pointer,
    Rows,
    Value,
    address_of,
    clamp,
    convert,
    fma,
    inline,
    maximum,
    select,
    when,
)

# A minimax fit of the normal distribution's tail beyond x, divided by exp(-x² / 2), on 0..13.2.
_TAIL_NUMERATOR = (0.5, 0.43476915, 0.18060683, 0.039742216, 0.0039824652)
_TAIL_DENOMINATOR = (1.0, 1.6674231, 1.1916214, 0.4625271, 0.09962657, 0.009982412)
_GELU_UNDERFLOW = 13.15


def _gelu(x: Value) -> Value:
    size = select(abs(x) > _GELU_UNDERFLOW, 0.0, abs(x))
    tail = size * polynomial(size, _TAIL_NUMERATOR) / polynomial(size, _TAIL_DENOMINATOR)
    return fma(-tail, exp_in_range(size * size * -0.5), maximum(x, 0.0))


def _swish(x: Value, a: Value) -> Value:
    denominator = 1.0 + exp(x * -a)
    return select(denominator == math.inf, 0.0, x / denominator)


FUNCTIONS: dict[str, Callable[[Value, Any, Any], Value]] = {
    "logistic": lambda x, a, b: 1.0 / (1.0 + exp(-x)),
    "tanh": lambda x, a, b: tanh(x * b) * a,
    "relu": lambda x, a, b: maximum(x, 0.0),
    "bounded_relu": lambda x, a, b: clamp(x, 0.0, a),
    "lu_bounded_relu": lambda x, a, b: clamp(x, b, a),
    "leaky_relu": lambda x, a, b: select(x > 0, x, x * a),
    "soft_relu": lambda x, a, b: maximum(x, 0.0) + log1p_of_fraction(exp(-abs(x))),
    "elu": lambda x, a, b: select(x > 0, x, expm1_of_negative(x) * a),
    "abs": lambda x, a, b: abs(x),
    "square": lambda x, a, b: x * x,
    "sqrt": lambda x, a, b: fast_sqrt(x),
    "linear": lambda x, a, b: fma(x, a, b),
    "identity": lambda x, a, b: x,
    "hard_swish": lambda x, a, b: maximum(x, -3.0) * (clamp(x + 3.0, 0.0, 6.0) * (1 / 6)),
    "swish": lambda x, a, b: _swish(x, a),
    "gelu": lambda x, a, b: _gelu(x),
}


@inline
def activate(x: Value, function: str, a: Any, b: Any) -> Value:
    """For a kernel that is specialized by `function`."""
    return FUNCTIONS[function](x, a, b)


@kernel
def activation_kernel(function: str, dtype: str) -> Function:
    return elementwise(FUNCTIONS[function], [dtype], [dtype], [float, float], lanes=2 * LANES)


class Activation(NamedTuple):
    """A kernel's argument for any fused activation: `clamp(x, low, high)`, and then `activate_row`.

    The relu family needs only the clamp; for the other functions the clamp changes nothing.
    """

    low: float = -math.inf
    high: float = math.inf
    code: int = 0
    a: float = 0.0
    b: float = 0.0


def fused_activation(activation: Mapping[str, Any] | None) -> Activation:
    """From the `activation` parameter of a call."""
    match activation:
        case None | {"function": "identity"}:
            return Activation()
        case {"function": "relu"}:
            return Activation(low=0.0)
        case {"function": "bounded_relu", "a": high}:
            return Activation(0.0, high)
        case {"function": "lu_bounded_relu", "a": high, "b": low}:
            return Activation(low, high)
    assert activation is not None
    code = activation_kernel(activation["function"], F32).address
    return Activation(code=code, a=activation["a"], b=activation["b"])


@inline
def activate_row(values: Pointer, count: Any, activation: Activation) -> None:
    """Finish `count` clamped float32 values in place. It calls compiled code, so give it long rows."""
    count = convert(count, "int64")
    with when((activation.code != 0) & (count > 0)):
        tensor = Rows(address_of(values), 1, count, count * 4)
        call_kernel(activation.code, 0, count, activation.a, activation.b, *tensor, *tensor)
