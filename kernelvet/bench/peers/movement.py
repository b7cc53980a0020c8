"""permute, transpose and pad."""

from functools import partial
from typing import Any

import numpy as np

from implementations.strided import axis_order
from kernelvet.bench.peer import NUMPY, ONNX_RUNTIME, TORCH, Adapted, Timed, peer
from validation.call import Call
from validation.tensor import Array

PERMUTING = "permute", "transpose"


@peer(NUMPY, *PERMUTING)
def numpy_permute(_: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    return partial(np.copyto, out, src.transpose(axis_order(call)))


@peer(TORCH, *PERMUTING)
def torch_permute(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    return partial(out.copy_, src.permute(axis_order(call)))


@peer(ONNX_RUNTIME, *PERMUTING)
def onnx_permute(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    return ort.node("Transpose", src, out=out, perm=axis_order(call))


@peer(NUMPY, "pad")
def numpy_pad(_: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    value = {"constant_values": call.value} if call.mode == "constant" else {}
    return partial(np.pad, src, call.pad_width, call.mode, **value)


@peer(TORCH, "pad")
def torch_pad(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    widths = [n for pair in reversed(call.pad_width) for n in pair]
    if call.mode == "constant":
        return partial(torch.nn.functional.pad, src, widths, value=call.value)
    if call.mode == "symmetric" or src.ndim < 2 or any(widths[6:]):
        return None
    run = partial(torch.nn.functional.pad, src[None], widths[: 6 if src.ndim > 2 else 4], "reflect")
    if src.ndim == 4 and not any(widths[4:]):
        return partial(torch.nn.functional.pad, src, widths[:4], "reflect")
    return Timed(run, lambda padded: padded[0])


@peer(ONNX_RUNTIME, "pad")
def onnx_pad(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    if call.mode == "symmetric":
        return None
    widths = np.transpose(call.pad_width).ravel().tolist()
    return ort.node("Pad", src, widths, src.dtype.type(call.value), out=out, mode=call.mode)
