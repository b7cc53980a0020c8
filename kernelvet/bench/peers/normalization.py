"""pooling, softmax, reduction and the normalizations.

ONNX's operators on feature maps take only NCHW. PyTorch takes NHWC as its `channels_last` format.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kernelvet.bench.peer import ONNX_RUNTIME, TORCH, Adapted, Timed, peer
from validation.call import Call
from validation.tensor import Array


def _onnx_real(
    ort: Any, kind: str, call: Call, src: Array, out: Array, *inputs: Any, **attributes: Any
) -> Adapted:
    """One node, between a quantized call's conversions."""
    result = ort.Node(kind, ort.dequantized(src, call.params.get("src_quant")), *inputs, **attributes)
    return ort.graph(ort.quantized(result, call.params.get("dst_quant"), out.dtype), out)


def _on_maps(call: Call, src: Any, function: Callable[[Any], Any]) -> Adapted:
    if call.layout == "NCHW":
        return partial(function, src)
    return Timed(partial(function, src.permute(0, 3, 1, 2)), lambda result: result.permute(0, 2, 3, 1))


@peer(ONNX_RUNTIME, "softmax")
def onnx_softmax(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    if call.beta != 1:
        return None
    return _onnx_real(ort, "LogSoftmax" if call.log else "Softmax", call, src, out, axis=call.axis)


@peer(TORCH, "softmax")
def torch_softmax(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if call.beta != 1 or call.src_quant:
        return None
    return partial(torch.log_softmax if call.log else torch.softmax, src, call.axis, out=out)


@peer(ONNX_RUNTIME, "reduction")
def onnx_reduction(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    name, kept = call.function.title().replace("_", ""), int(call.keep_dims)
    if not call.function.startswith("arg"):
        return _onnx_real(ort, f"Reduce{name}", call, src, out, [call.axis], keepdims=kept)
    places = np.empty(out.shape, np.int64)
    run = ort.node(f"Arg{name[3:].title()}", src, out=places, axis=call.axis, keepdims=kept)
    return Timed(run, lambda _: places.astype(np.int32))


@peer(TORCH, "reduction")
def torch_reduction(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if call.src.dtype.kind != "f" or call.function == "sum_square":
        return None
    function = getattr(torch, {"min": "amin", "max": "amax"}.get(call.function, call.function))
    run = partial(function, src, call.axis, keepdim=call.keep_dims)
    return (
        Timed(run, lambda places: places.int()) if call.function.startswith("arg") else partial(run, out=out)
    )


@peer(ONNX_RUNTIME, "pooling")
def onnx_pooling(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    if call.layout != "NCHW" or call.function == "l2":
        return None
    kind = "MaxPool" if call.function == "max" else "AveragePool"
    if call.size is None:
        return None if any(call.padding) else _onnx_real(ort, f"Global{kind}", call, src, out)
    attributes = {
        "kernel_shape": call.size,
        "strides": call.stride,
        "pads": call.padding[::2] + call.padding[1::2],
        "ceil_mode": int(call.rounding == "ceil"),
    }
    if call.function == "avg":
        attributes["count_include_pad"] = int(not call.exclude_padding)
    elif call.src_quant == call.dst_quant:
        return ort.node(kind, src, out=out, **attributes)
    return _onnx_real(ort, kind, call, src, out, **attributes)


@peer(TORCH, "pooling")
def torch_pooling(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if call.src_quant or call.function == "l2" or call.padding[::2] != call.padding[1::2]:
        return None
    functional = torch.nn.functional
    if call.size is None:
        whole = getattr(functional, f"adaptive_{call.function}_pool2d")
        return None if any(call.padding) else _on_maps(call, src, partial(whole, output_size=1))
    window = call.size, call.stride, call.padding[::2]
    options = {"ceil_mode": call.rounding == "ceil"}
    if call.function == "avg":
        options["count_include_pad"] = not call.exclude_padding
    pool = getattr(functional, f"{call.function}_pool2d")
    return _on_maps(call, src, lambda maps: pool(maps, *window, **options))


@peer(ONNX_RUNTIME, "batch_normalization")
def onnx_batch(
    ort: Any, call: Call, src: Array, mean: Array, var: Array, beta: Any, gamma: Any, *, out: Array
) -> Adapted:
    if call.layout != "NCHW" or call.activation or beta is None or gamma is None:
        return None
    given = map(ort.Fixed, (gamma, beta, mean, var))
    return ort.node("BatchNormalization", src, *given, out=out, epsilon=call.epsilon)


@peer(TORCH, "batch_normalization")
def torch_batch(
    torch: Any, call: Call, src: Any, mean: Any, var: Any, beta: Any, gamma: Any, *, out: Any
) -> Adapted:
    if call.activation:
        return None
    normalize = torch.nn.functional.batch_norm
    return _on_maps(call, src, lambda maps: normalize(maps, mean, var, gamma, beta, eps=call.epsilon))


@peer(ONNX_RUNTIME, "instance_normalization")
def onnx_instance(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    if call.layout != "NCHW":
        return None
    given = (ort.Fixed(np.full(src.shape[1], each, src.dtype)) for each in (call.gamma, call.beta))
    return ort.node("InstanceNormalization", src, *given, out=out, epsilon=call.epsilon)


@peer(TORCH, "instance_normalization")
def torch_instance(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    """As groups of one channel, which is faster than `instance_norm` and keeps NHWC."""
    channels = call.src.shape[call.layout.index("C")]
    gamma, beta = (src.new_full((channels,), each) for each in (call.gamma, call.beta))
    normalize = torch.nn.functional.group_norm
    return _on_maps(call, src, lambda maps: normalize(maps, channels, gamma, beta, call.epsilon))


@peer(ONNX_RUNTIME, "mean_stddev_normalization")
def onnx_layer(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    ones = ort.Fixed(np.ones(src.shape[-1], np.float32 if call.src_quant else src.dtype))
    return _onnx_real(ort, "LayerNormalization", call, src, out, ones, epsilon=call.epsilon)


@peer(TORCH, "mean_stddev_normalization")
def torch_layer(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if call.src_quant:
        return None
    return partial(torch.nn.functional.layer_norm, src, src.shape[-1:], eps=call.epsilon)


@peer(ONNX_RUNTIME, "l2_normalize", differs="It has no epsilon.")
def onnx_l2(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    return ort.node("LpNormalization", src, out=out, axis=call.axis)


@peer(TORCH, "l2_normalize")
def torch_l2(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    return partial(torch.nn.functional.normalize, src, dim=call.axis, eps=call.epsilon**0.5, out=out)


@peer(ONNX_RUNTIME, "local_response_normalization")
def onnx_response(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    if (call.layout, call.region, call.scaled) != ("NCHW", "cross_map", True):
        return None
    return ort.node("LRN", src, out=out, size=call.size, alpha=call.alpha, beta=call.beta, bias=call.kappa)


@peer(TORCH, "local_response_normalization")
def torch_response(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if (call.region, call.scaled) != ("cross_map", True):
        return None
    normalize = torch.nn.functional.local_response_norm
    return _on_maps(call, src, lambda maps: normalize(maps, call.size, call.alpha, call.beta, call.kappa))
