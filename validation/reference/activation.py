"""The activation functions, in forms that neither overflow nor cancel."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy

from validation.tensor import Array


def logistic(x: Array) -> Array:
    vanishing = np.exp(-np.abs(x))
    return np.where(x < 0, vanishing, 1) / (1 + vanishing)


def _gated(x: Array, gate: Array) -> Array:
    """`x * gate`, with its limit 0 where an infinite x meets a closed gate."""
    return np.where(gate == 0, np.copysign(0, x), x * gate)


FUNCTIONS: dict[str, Callable[[Array, float, float], Array]] = {
    "logistic": lambda x, a, b: logistic(x),
    "tanh": lambda x, a, b: a * np.tanh(b * x),
    "relu": lambda x, a, b: np.maximum(x, 0) + 0.0,  # The sum turns -0 into +0.
    "bounded_relu": lambda x, a, b: np.clip(x, 0, a) + 0.0,
    "lu_bounded_relu": lambda x, a, b: np.clip(x, b, a),
    "leaky_relu": lambda x, a, b: np.where(x > 0, x, a * x),
    "soft_relu": lambda x, a, b: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))),
    "elu": lambda x, a, b: np.where(x > 0, x, a * np.expm1(x)),
    "abs": lambda x, a, b: np.abs(x),
    "square": lambda x, a, b: x * x,
    "sqrt": lambda x, a, b: np.sqrt(x),
    "linear": lambda x, a, b: a * x + b,
    "identity": lambda x, a, b: x,
    "hard_swish": lambda x, a, b: _gated(x, np.clip(x + 3, 0, 6) / 6),
    "swish": lambda x, a, b: _gated(x, logistic(a * x)),
    "gelu": lambda x, a, b: _gated(x, scipy.special.erfc(-x / np.sqrt(2)) / 2),
}


def activation(src: Array, function: str, a: float, b: float) -> Array:
    """An activation function of each element. NaN gives NaN; a function ignores the parameters it lacks.

    | function | f(x) | defaults |
    |---|---|---|
    | `logistic` | `1 / (1 + e^-x)` | |
    | `tanh` | `a * tanh(b * x)` | a=1, b=1 |
    | `relu` | `max(0, x)` | |
    | `bounded_relu` | `min(a, max(0, x))`, for a >= 0 | a=6 |
    | `lu_bounded_relu` | `min(a, max(b, x))`, for b <= a | a=1, b=-1 |
    | `leaky_relu` | `x` if x > 0, else `a * x` | a=0.01 |
    | `soft_relu` | `ln(1 + e^x)` | |
    | `elu` | `x` if x > 0, else `a * (e^x - 1)` | a=1 |
    | `abs`, `square`, `sqrt`, `identity` | as named | |
    | `linear` | `a * x + b` | a=1, b=0 |
    | `hard_swish` | `x * min(max(x + 3, 0), 6) / 6` | |
    | `swish` | `x / (1 + e^(-a * x))` | a=1 |
    | `gelu` | `x * erfc(-x / sqrt(2)) / 2` | |

    At an infinity the result is the function's limit; a zero factor times an infinity is undefined.
    A finite result must come out even where a textbook intermediate overflows or cancels.
    """
    return FUNCTIONS[function](src, a, b)


def fused(values: Array, activation: Mapping[str, Any] | None) -> Array:
    """`values` through the activation that another operator fuses, if there is one."""
    if activation is None:
        return values
    return FUNCTIONS[activation["function"]](values, activation["a"], activation["b"])
