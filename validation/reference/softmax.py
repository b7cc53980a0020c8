import numpy as np

from validation.tensor import Array


def softmax(src: Array, beta: float, axis: int, log: bool) -> Array:
    """Along `axis`, `e^t / sum(e^t)`, or with `log`, `t - ln(sum(e^t))`, for `t = beta*x - max(beta*x)`.

    Where `beta*x` is -inf among finite values the result is 0, or -inf with `log`. A NaN, a +inf, or
    nothing but -inf makes the whole lane NaN.

    A quantized result has these `dst_quant` (scale, offset) by default:

    | | `qu8` | `qs8` |
    |---|---|---|
    | plain | 1/256, 0 | 1/256, -128 |
    | `log` | 1/16, 255 | 1/16, 127 |
    """
    logits = beta * src
    shifted = logits - logits.max(axis, keepdims=True, initial=-np.inf)
    powers = np.exp(shifted)
    total = powers.sum(axis, keepdims=True)
    return shifted - np.log(total) if log else powers / total
