"""cast, quantize and dequantize."""

from functools import partial
from typing import Any

import numpy as np

from kernelvet.bench.peer import NUMPY, ONNX_RUNTIME, TORCH, Adapted, Timed, peer
from validation.call import Call
from validation.tensor import Array

C_CAST = "to an integer type it truncates and wraps"


def _code(ort: Any, dtype: Any) -> int:
    return ort.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@peer(NUMPY, "cast", differs=C_CAST)
def numpy_cast(_: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    halves = np.float16 in (src.dtype, out.dtype)  # It converts them in software.
    return None if halves else partial(np.copyto, out, src, "unsafe")


@peer(TORCH, "cast", differs=C_CAST)
def torch_cast(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    return partial(out.copy_, src)


@peer(ONNX_RUNTIME, "cast", differs=C_CAST)
def onnx_cast(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    return ort.node("Cast", src, out=out, to=_code(ort, out.dtype))


@peer(ONNX_RUNTIME, "quantize")
def onnx_quantize(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    real = (
        ort.Node("Cast", src, to=_code(ort, np.float32))
        if src.dtype == np.float16
        else ort.dequantized(src, call.src_quant)
    )
    return ort.graph(ort.quantized(real, call.dst_quant, out.dtype), out)


@peer(ONNX_RUNTIME, "dequantize")
def onnx_dequantize(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    scale = np.array(call.src_quant["scale"], np.float32)
    offset = np.full(scale.shape, call.src_quant["offset"], src.dtype)
    real = ort.Node("DequantizeLinear", src, ort.Fixed(scale), ort.Fixed(offset), axis=call.axis)
    return ort.graph(
        ort.Node("Cast", real, to=_code(ort, out.dtype)) if out.dtype == np.float16 else real, out
    )


@peer(TORCH, "quantize")
def torch_quantize(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if call.data_type != "float32" or call.dtype == "uint16":
        return None
    dtype, quant = getattr(torch, f"q{call.dtype}"), call.dst_quant
    run = partial(torch.quantize_per_tensor, src, quant["scale"], quant["offset"], dtype)
    return Timed(run, lambda result: result.int_repr())


@peer(TORCH, "dequantize")
def torch_dequantize(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    scale, offset = call.src_quant["scale"], call.src_quant["offset"]
    if call.dtype != "float32" or call.data_type == "qs16" or isinstance(scale, list):
        return None
    return torch._make_per_tensor_quantized_tensor(src, scale, offset).dequantize
