"""The rounding rules that quantized operators share."""

import numpy as np
from numpy.typing import DTypeLike

from validation.tensor import Array, Quantization


def saturate(values: Array, dtype: DTypeLike) -> Array:
    limits = np.iinfo(np.dtype(dtype).name)
    return np.clip(values, limits.min, limits.max).astype(dtype)


def round_away(values: Array) -> Array:
    """The nearest integer, ties away from zero. `floor(v + 0.5)` would misround just below a tie."""
    whole = np.trunc(values)
    return whole + np.copysign(np.abs(values - whole) >= 0.5, values)


def dequantize(stored: Array, quantization: Quantization) -> Array:
    steps = stored.astype(np.float64) - quantization.offset
    return np.asarray(steps * quantization.scale).astype(np.float32)


def quantize(real: Array, quantization: Quantization, dtype: DTypeLike) -> Array:
    """Both roundings to float32 matter: they decide ties. NaN becomes the offset."""
    steps = np.asarray(real).astype(np.float32) / np.array(quantization.scale, np.float32)
    return saturate(round_away(np.nan_to_num(steps).astype(np.float64)) + quantization.offset, dtype)
