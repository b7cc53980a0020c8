from collections.abc import Callable

import numpy as np

from validation.tensor import Array


def _mean(lanes: Array, axis: int) -> Array:
    total, length = lanes.sum(axis), lanes.shape[axis]
    return total / length if lanes.dtype.kind == "f" else np.sign(total) * (np.abs(total) // length)


FUNCTIONS: dict[str, Callable[[Array, int], Array]] = {
    "sum": np.sum,
    "mean": _mean,
    "prod": np.prod,
    "min": np.min,
    "max": np.max,
    "sum_square": lambda lanes, axis: np.sum(lanes * lanes, axis),
    "argmin": np.argmin,
    "argmax": np.argmax,
}


def reduction(src: Array, function: str, axis: int, keep_dims: bool) -> Array:
    """One value for each lane along `axis`, which is not empty and stays with length 1 if `keep_dims`.

    `function` is `sum`, `mean`, `prod`, `min`, `max`, `sum_square` (the sum of `x^2`), `argmin` or `argmax`.

    - Floats: a NaN makes its lane's result NaN. Kernels may work in float32, and are not checked where a
      partial sum or product would leave its range.
    - int32: the exact result wraps. `mean` divides the exact sum and truncates toward zero.
    - Quantized inputs are reduced as real values. They have no `sum_square`.
    - `argmin` and `argmax` give int32 indices: that of the first NaN, or else the first of the extremes.
    """
    # int64 wraps modulo 2^64, which leaves the low 32 bits right.
    reduced = FUNCTIONS[function](src if src.dtype.kind == "f" else src.astype(np.int64), axis)
    return np.expand_dims(reduced, axis) if keep_dims else reduced
