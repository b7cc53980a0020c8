"""From one element type to another."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from validation.reference.quantization import round_away, saturate
from validation.tensor import Array


def cast(src: Array, dtype: str, overflow: str) -> Array:
    """Each element as another `dtype`.

    - Between integers, the value saturates or wraps, as `overflow` says.
    - From a float to an integer it is rounded (ties away from zero) and always saturates. NaN gives 0.
    - To a float it is rounded to the nearest (ties to even), and overflows to an infinity.
    """
    values = src.astype(np.float64)
    if np.dtype(dtype).kind == "f":
        return values
    if src.dtype.kind != "f" and overflow == "wrap":
        return src.astype(dtype)
    return saturate(round_away(np.nan_to_num(values)), dtype)


def quantize(src: Array, dtype: str, dst_quant: Mapping[str, Any]) -> Array:
    """`saturate(round(x / scale) + offset)`, with the quotient in float32 and **ties to even**.

    NaN gives the offset, and an infinity an end of `dtype`. A quantized `src` is dequantized first.
    """
    steps = src.astype(np.float32) / np.float32(dst_quant["scale"])
    return saturate(np.rint(np.nan_to_num(steps)).astype(np.float64) + dst_quant["offset"], dtype)


def dequantize(src: Array, src_quant: Mapping[str, Any], axis: int) -> Array:
    """`(q - offset) * scale`, rounded to float32, and once more if `dtype` is float16.

    For int8 with offset 0, `scale` may be a list with one entry for each index along `axis`.
    """
    scale = np.array(src_quant["scale"], np.float32)
    if scale.ndim:
        scale = scale.reshape(-1, *[1] * (src.ndim - 1 - axis % src.ndim))
    return (src.astype(np.float32) - src_quant["offset"]) * scale
