"""The integer path of quantized products: from an exact sum to a stored value."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from validation.params import quantization_of
from validation.reference.activation import fused
from validation.reference.quantization import dequantize, quantize, saturate
from validation.tensor import Array

Params = Mapping[str, Any] | None


def rescale(acc: Array, multiplier: Any, shift: Any) -> Array:
    """`acc * multiplier / 2^31 / 2^shift` with its two roundings: ties up, and then away from zero."""
    # Past these shifts an int32 has saturated or vanished already.
    left, right = np.clip(np.negative(shift), 0, 31), np.clip(shift, 0, 33).astype(np.int64)
    scaled = saturate(acc.astype(np.int64) << left, np.int32).astype(np.int64)
    high = (scaled * multiplier + 2**30) >> 31
    return np.sign(high) * ((np.abs(high) + (1 << right >> 1)) >> right)


def real_multiplier(src_quant: Any, weights_quant: Any, dst_quant: Any) -> Array:
    """What one step of the sum is worth in steps of the output, rounded to float32 twice."""
    src, weights, dst = (np.float32(each["scale"]) for each in (src_quant, weights_quant, dst_quant))
    with np.errstate(over="ignore"):
        return np.asarray(src * weights / dst)


def centred(values: Array, quant: Params) -> Array:
    """Floats as they are, and quantized values less their offset. Float64 sums those exactly."""
    return values if quant is None else values.astype(np.float64) - quant["offset"]


def finished(
    sums: Array,
    bias: Array | None,
    dtype: DTypeLike,
    activation: Params,
    src_quant: Params,
    weights_quant: Params,
    dst_quant: Params,
) -> Array:
    """The output from sums of `centred` products whose last axis is the output channel."""
    acc = sums if bias is None else sums + bias
    quantization = quantization_of(dst_quant)
    if quantization is None:
        return fused(acc, activation)
    fraction, exponent = np.frexp(real_multiplier(src_quant, weights_quant, dst_quant).astype(np.float64))
    stored = saturate(
        rescale(acc, (fraction * 2**31).astype(np.int64), -exponent) + quantization.offset, dtype
    )
    if activation is None:
        return stored
    return quantize(fused(dequantize(stored, quantization), activation), quantization, dtype)
