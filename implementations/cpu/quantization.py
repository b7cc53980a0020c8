"""Between quantized integers and the float32 values that they stand for."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from implementations.cpu.simd import F32, S32, Value, clamp, convert, copysign, inline, round_even, select

_JUST_BELOW_HALF = 0.49999997
"""Adding one half would round the float below it up to 1."""


class Quant(NamedTuple):
    """A kernel's argument for a quantization parameter: `Quant(**call.src_quant)`."""

    scale: float = 1.0
    offset: int = 0


@inline
def dequantize(stored: Value, quant: Quant) -> Value:
    return convert(convert(stored, S32) - quant.offset, F32) * quant.scale


@inline
def quantize(real: Value, quant: Quant, dtype: DTypeLike, ties_to_even: Any = False) -> Value:
    """Saturated to an 8- or 16-bit type, with ties away from zero. NaN gives the offset."""
    limits, steps = np.iinfo(np.dtype(dtype).name), real / quant.scale
    steps = clamp(select(steps == steps, steps, 0.0), limits.min - quant.offset, limits.max - quant.offset)
    rounded = round_even(steps) if ties_to_even else steps + copysign(_JUST_BELOW_HALF, steps)
    return convert(convert(rounded, S32) + quant.offset, dtype)
