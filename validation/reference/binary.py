"""Functions of two tensors that broadcast."""

from collections.abc import Callable

import numpy as np

from validation.reference.quantization import saturate
from validation.tensor import Array

FUNCTIONS: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "min": np.minimum,
    "max": np.maximum,
    "squared_diff": lambda x, y: np.square(x - y),
    "pow": np.float_power,  # np.power takes a scalar 0.5 for sqrt, which differs at -inf.
    "prelu": lambda x, y: np.where(x > 0, x, x * y),
}

RELATIONS = ["equal", "not_equal", "greater", "greater_equal", "less", "less_equal"]


def elementwise_binary(src1: Array, src2: Array, function: str, overflow: str) -> Array:
    """A function of `x` from `src1` and `y` from `src2`, which share a type and broadcast as in NumPy.

    | function | result | types besides the floats |
    |---|---|---|
    | `add`, `sub`, `mul` | `x + y`, `x - y`, `x * y` | uint8, int16, int32, quantized |
    | `div` | `x / y`; for integers `floor(x / y)`, and 0 where y = 0 | int32 |
    | `min`, `max` | NaN if either is NaN | int16, int32, quantized |
    | `squared_diff` | `(x - y)^2` | int16, int32, quantized |
    | `pow` | `x^y` as in C: `x^0 = 1^y = 1` even for NaN | |
    | `prelu` | `x` if x > 0, else `x * y` | int16, int32, quantized |

    The exact result of plain integers saturates or wraps, as `overflow` says; floats ignore it.
    Quantized inputs each need their own quantization, and cannot wrap.
    """
    if src1.dtype.kind == "f":
        return FUNCTIONS[function](src1, src2)
    formula = np.floor_divide if function == "div" else FUNCTIONS[function]
    if overflow == "wrap":  # Wrapping at 2^64 on the way keeps the low bits.
        return formula(src1.astype(np.int64), src2.astype(np.int64)).astype(src1.dtype)
    # float64 is inexact only far past the point of saturation.
    result = formula(src1.astype(np.float64), src2.astype(np.float64))
    return saturate(np.where(np.isfinite(result), result, 0), src1.dtype)


def comparison(src1: Array, src2: Array, function: str) -> Array:
    """A uint8 mask: 255 where `src1` stands to `src2` as `function` says, else 0. They broadcast as in NumPy.

    `function` is `equal`, `not_equal`, `greater`, `greater_equal`, `less` or `less_equal`. With a NaN only
    `not_equal` holds, and -0 equals +0. Quantized inputs are compared by their float32 values.
    """
    return getattr(np, function)(src1, src2) * np.uint8(255)
