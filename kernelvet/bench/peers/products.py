"""Matrix products and convolutions. ONNX Runtime gets the weights as constants, which it packs once."""

from functools import partial
from typing import Any

import numpy as np

from kernelvet.bench.peer import NUMPY, ONNX_RUNTIME, TORCH, Adapted, peer
from validation.call import Call
from validation.tensor import Array

CONVOLUTIONS = "conv2d", "depthwise_conv2d", "deconv2d"
TO_NCHW, TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)


def _relu_ceiling(call: Call) -> tuple[bool, float | None]:
    """Whether the adapters cover the activation, and its upper bound if there is one."""
    match call.params.get("activation"):
        case None:
            return True, None
        case {"function": "relu"}:
            return True, np.inf
        case {"function": "bounded_relu", "a": high}:
            return True, high
    return False, None


@peer(NUMPY, "gemm")
@peer(TORCH, "gemm")
def matmul(library: Any, call: Call, a: Any, b: Any, c: Any, *, out: Any) -> Adapted:
    has_blas = call.data_type == "float32" or library is not np
    return partial(library.matmul, a, b, out=out) if has_blas and c is None and call.alpha == 1 else None


@peer(NUMPY, "fully_connected")
def numpy_dense(np: Any, call: Call, src: Array, weights: Array, bias: Any, *, out: Array) -> Adapted:
    if call.data_type != "float32" or src.ndim != 2 or bias is None or call.activation:
        return None
    return lambda: np.add(np.matmul(src, weights.T, out=out), bias, out=out)


@peer(TORCH, "fully_connected")
def torch_dense(torch: Any, call: Call, src: Any, weights: Any, bias: Any, *, out: Any) -> Adapted:
    if call.src_quant or src.ndim != 2 or bias is None or call.activation:
        return None
    return partial(torch.addmm, bias, src, weights.T, out=out)


@peer(ONNX_RUNTIME, "gemm")
def onnx_gemm(ort: Any, call: Call, a: Array, b: Array, c: Any, *, out: Array) -> Adapted:
    return ort.node("MatMul", a, b, out=out) if c is None and call.alpha == 1 else None


@peer(ONNX_RUNTIME, "gemm_lowp")
def onnx_lowp(ort: Any, call: Call, a: Array, b: Array, bias: Any, *, out: Array) -> Adapted:
    a_zero, b_zero, stage = a.dtype.type(call.a_offset), b.dtype.type(call.b_offset), call.output_stage
    if bias is not None or (stage and (np.ndim(stage["shift"]) or out.dtype != a.dtype)):
        return None
    if stage is None:
        return ort.node("MatMulInteger", a, b, a_zero, b_zero, out=out)
    factor, one = np.float32(stage["multiplier"] / 2.0 ** (31 + stage["shift"])), np.float32(1)
    return ort.node(
        "QLinearMatMul", a, factor, a_zero, b, one, b_zero, one, out.dtype.type(stage["offset"]), out=out
    )


def _onnx_activated(ort: Any, node: Any, ceiling: float | None, dtype: Any) -> Any:
    if ceiling is None:
        return node
    return ort.Node("Relu", node) if ceiling == np.inf else ort.Node("Clip", node, dtype(0), dtype(ceiling))


def _onnx_quants(ort: Any, call: Call) -> list[Any]:
    return [
        ort.scale_and_offset(call.params[f"{name}_quant"], getattr(call, name).dtype)
        for name in ("src", "weights", "dst")
    ]


@peer(ONNX_RUNTIME, "fully_connected")
def onnx_dense(ort: Any, call: Call, src: Array, weights: Array, bias: Any, *, out: Array) -> Adapted:
    if src.ndim != 2 or bias is None or call.activation:
        return None
    if call.src_quant is None:
        return ort.node("Gemm", src, ort.Fixed(weights), ort.Fixed(bias), out=out, transB=1)
    first, second, result = _onnx_quants(ort, call)
    inputs = src, *first, ort.Fixed(weights), *second, ort.Fixed(bias), *result
    return ort.node("QGemm", *inputs, out=out, transB=1, domain="com.microsoft")


def _filters(call: Call, weights: Any, permute: Any) -> tuple[Any, int]:
    """The weights with their axes as ONNX and PyTorch order them, and the number of groups."""
    last = call.layout == "NHWC"
    if call.operator == "depthwise_conv2d":
        weights = permute(weights, (2, 0, 1)) if last else weights
        return weights[:, None], len(weights) // call.depth_multiplier
    weights = permute(weights, TO_NCHW) if last else weights
    return (permute(weights, (1, 0, 2, 3)), 1) if call.operator == "deconv2d" else (weights, call.groups)


@peer(ONNX_RUNTIME, *CONVOLUTIONS)
def onnx_convolution(ort: Any, call: Call, src: Array, weights: Array, bias: Any, *, out: Array) -> Adapted:
    """ONNX has only NCHW. Its optimizer merges the transposes into its own changes of layout."""
    (covered, ceiling), transposed, Node = _relu_ceiling(call), call.operator == "deconv2d", ort.Node
    if not covered or bias is None or (call.src_quant and (transposed or call.activation)):
        return None
    (top, bottom, left, right), (filters, groups) = call.padding, _filters(call, weights, np.transpose)
    placement = {"strides": call.stride, "pads": [top, left, bottom, right], "group": groups}
    placement["dilations"] = call.params.get("dilation", [1, 1])
    x = Node("Transpose", src, perm=TO_NCHW) if call.layout == "NHWC" else src
    filters, bias = ort.Fixed(np.ascontiguousarray(filters)), ort.Fixed(bias)
    if call.src_quant:
        first, second, result = _onnx_quants(ort, call)
        y = Node("QLinearConv", x, *first, filters, *second, *result, bias, **placement)
    else:
        y = Node("ConvTranspose" if transposed else "Conv", x, filters, bias, **placement)
        y = _onnx_activated(ort, y, ceiling, src.dtype.type)
    return ort.graph(Node("Transpose", y, perm=TO_NHWC) if call.layout == "NHWC" else y, out)


@peer(TORCH, *CONVOLUTIONS)
def torch_convolution(torch: Any, call: Call, src: Any, weights: Any, bias: Any, *, out: Any) -> Adapted:
    """NHWC is PyTorch's channels-last memory format."""
    (covered, ceiling), (top, bottom, left, right) = _relu_ceiling(call), call.padding
    if not covered or call.src_quant or (top, left) != (bottom, right):
        return None
    last, functional = call.layout == "NHWC", torch.nn.functional
    filters, groups = _filters(call, weights, torch.permute)
    filters = filters.contiguous(memory_format=torch.channels_last if last else torch.contiguous_format)
    arguments = src.permute(TO_NCHW) if last else src, filters, bias, call.stride, (top, left)
    if call.operator == "deconv2d":
        convolve = partial(functional.conv_transpose2d, *arguments)
    else:
        convolve = partial(functional.conv2d, *arguments, call.dilation, groups)

    def run() -> Any:
        result = convolve() if ceiling is None else convolve().clamp_(0, ceiling)
        return result.permute(TO_NHWC) if last else result

    return run
