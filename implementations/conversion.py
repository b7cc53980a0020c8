"""What the conversion kernels of both backends work out on the host."""

import numpy as np

from validation.call import Call
from validation.tensor import Array


def cast_bounds(call: Call) -> tuple[int, int]:
    """What a cast to an integer type clamps to. For an integer `src` they lie in its own range."""
    src, dst = call.src.dtype, call.dst.dtype
    if dst.kind == "f":
        return 0, 0
    limiting = [dst] if src.kind == "f" else [src] if call.overflow == "wrap" else [src, dst]
    return max(np.iinfo(each).min for each in limiting), min(np.iinfo(each).max for each in limiting)


def dequantizing_scales(call: Call) -> Array:
    """One scale, or one for each channel, shaped to broadcast against `src`."""
    scales, rank = np.array(call.src_quant["scale"], np.float32, ndmin=1), call.src.ndim
    if scales.size == 1:
        return scales.reshape(())
    return scales.reshape(-1, *[1] * (rank - 1 - call.axis % rank))
