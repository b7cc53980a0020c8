"""Matrix products."""

import numpy as np

from validation.reference.quantization import saturate
from validation.reference.rescaling import Params, centred, finished, rescale
from validation.tensor import Array


def gemm(a: Array, b: Array, c: Array | None, alpha: float, beta: float) -> Array:
    """`alpha * (a @ b) + beta * c`.

    `a` is `[..., M, K]`; `b` is `[K, N]`, or `[..., K, N]` with the leading axes of `a`; `c` broadcasts
    to `[..., M, N]`. If `c` is absent or `beta` is 0 the last term is left out, even where `c` is NaN.
    """
    product = alpha * (a @ b)
    return product if c is None or beta == 0 else product + beta * c


def gemm_lowp(
    a: Array, b: Array, bias: Array | None, a_offset: int, b_offset: int, output_stage: Params
) -> Array:
    """The exact product of 8-bit matrices: `acc = (a - a_offset) @ (b - b_offset) + bias`.

    Shapes are as for `gemm`, and `bias` is int32 `[N]`. An `acc` outside int32 is invalid. The result is
    `acc`, or with an `output_stage`, `clamp(R + offset, min, max)` saturated to the stage's `dtype`.

    `R` is `acc * multiplier / 2^31 / 2^shift`, where `multiplier` and `shift` are both integers or both
    lists with an entry for each column. It takes three steps:

    1. If `shift` is negative, multiply by `2^-shift` and saturate to int32.
    2. Multiply by `multiplier / 2^31` and round to nearest, ties up.
    3. If `shift` is positive, divide by `2^shift` and round to nearest, ties away from zero.
    """
    acc = centred(a, {"offset": a_offset}) @ centred(b, {"offset": b_offset}) + (0 if bias is None else bias)
    if output_stage is None:
        return acc.astype(np.int64)
    stage = output_stage
    scaled = rescale(acc, np.array(stage["multiplier"]), np.array(stage["shift"])) + stage["offset"]
    return saturate(np.clip(scaled, stage["min"], stage["max"]), stage["dtype"])


def dense_sums(src: Array, weights: Array) -> Array:
    return src.reshape(len(src), weights.shape[1]) @ weights.T


def fully_connected(
    src: Array,
    weights: Array,
    bias: Array | None,
    activation: Params,
    src_quant: Params,
    weights_quant: Params,
    dst_quant: Params,
) -> Array:
    """`activation(src @ weights.T + bias)`.

    `src` is `[N, ...]`, flattened to `[N, K]`; `weights` is `[O, K]` and `bias` is `[O]`. `activation` is
    None or the parameters of the `activation` operator; floats are rounded once, after it.

    Quantized tensors take the *integer path*, which is exact:

    1. `acc` is the sum of `(src - offset) * (weights - offset)` and the int32 `bias`; it must fit int32.
    2. `m = src scale * weights scale / dst scale`, each operation rounded to float32.
    3. `acc` is scaled as in `gemm_lowp`, where `m = multiplier / 2^31 / 2^shift` and `multiplier >= 2^30`.
    4. The output's offset is added, and the result saturated.
    5. `activation` may be one of the three relus, which clamps to its quantized bounds.
    """
    sums = dense_sums(centred(src, src_quant), centred(weights, weights_quant))
    return finished(sums, bias, src.dtype, activation, src_quant, weights_quant, dst_quant)
