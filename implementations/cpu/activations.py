"""The activation functions, for `activation` itself and for kernels that fuse one."""

import functools
import math
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, NamedTuple

from implementations.cpu import elementary, elementary_half
from implementations.cpu.elementwise import elementwise
from implementations.cpu.jit import Function, call_kernel, kernel
from implementations.cpu.simd import (
    F16,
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


def _swish(x: Value, a: Value, maths: ModuleType) -> Value:
    denominator = 1.0 + maths.exp(x * -a)
    return select(denominator == math.inf, 0.0, maths.divide(x, denominator))


def maths_for(dtype: str) -> ModuleType:
    """The elementary functions that are as accurate as a result of this type needs."""
    return elementary_half if dtype == F16 else elementary


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "logistic": lambda x, a, b, maths: maths.divide(1.0, 1.0 + maths.exp(-x)),
    "tanh": lambda x, a, b, maths: maths.tanh(x * b) * a,
    "relu": lambda x, a, b, maths: maximum(x, 0.0),
    "bounded_relu": lambda x, a, b, maths: clamp(x, 0.0, a),
    "lu_bounded_relu": lambda x, a, b, maths: clamp(x, b, a),
    "leaky_relu": lambda x, a, b, maths: select(x > 0, x, x * a),
    "soft_relu": lambda x, a, b, maths: maximum(x, 0.0) + maths.log1p_of_fraction(maths.exp(-abs(x))),
    "elu": lambda x, a, b, maths: select(x > 0, x, maths.expm1_of_negative(x) * a),
    "abs": lambda x, a, b, maths: abs(x),
    "square": lambda x, a, b, maths: x * x,
    "sqrt": lambda x, a, b, maths: maths.fast_sqrt(x),
    "linear": lambda x, a, b, maths: fma(x, a, b),
    "identity": lambda x, a, b, maths: x,
    "hard_swish": lambda x, a, b, maths: maximum(x, -3.0) * (clamp(x + 3.0, 0.0, 6.0) * (1 / 6)),
    "swish": lambda x, a, b, maths: _swish(x, a, maths),
    "gelu": lambda x, a, b, maths: maths.gelu(x),
}


@inline
def activate(x: Value, function: str, a: Any, b: Any) -> Value:
    """For a kernel that is specialized by `function`."""
    return FUNCTIONS[function](x, a, b, elementary)


@kernel
def activation_kernel(function: str, dtype: str) -> Function:
    body = functools.partial(FUNCTIONS[function], maths=maths_for(dtype))
    return elementwise(body, [dtype], [dtype], [float, float], lanes=2 * LANES)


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
