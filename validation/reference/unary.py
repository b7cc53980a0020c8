from collections.abc import Callable

import numpy as np

from validation.tensor import Array

FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "exp": np.exp,
    "neg": np.negative,
    "sin": np.sin,
    "abs": np.abs,
    "log": np.log,
    "round": np.rint,
}


def elementwise_unary(src: Array, function: str) -> Array:
    """A function of each element: `rsqrt`, `exp`, `neg`, `sin`, `abs`, `log` or `round` (ties to even).

    `sin` holds for every finite argument. int32 takes only `neg` and `abs`, which wrap at -2^31.
    """
    return FUNCTIONS[function](src)
