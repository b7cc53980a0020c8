"""elementwise_binary and comparison."""

from functools import partial
from typing import Any

import numpy as np

from kernelvet.bench.peer import NUMPY, ONNX_RUNTIME, TORCH, Adapted, Timed, peer
from validation.call import Call
from validation.tensor import Array

ARRAY_NAMES = {"sub": "subtract", "mul": "multiply", "div": "divide", "min": "minimum", "max": "maximum"}


def _is_plain(call: Call) -> bool:
    """Whether the libraries' functions of these names compute the same."""
    real = call.src1.dtype.kind == "f"
    wraps = call.src1_quant is None and call.overflow == "wrap" and call.function != "div"
    return (real or wraps) and call.function != "squared_diff"


@peer(NUMPY, "elementwise_binary")
@peer(TORCH, "elementwise_binary")
def array_function(xp: Any, call: Call, src1: Any, src2: Any, *, out: Any) -> Adapted:
    if call.function == "prelu" and call.src1.dtype.kind == "f" and xp is not np:
        return partial(xp.ops.aten._prelu_kernel, src1, src2)  # The public one takes only a slope a channel.
    if not _is_plain(call) or call.function == "prelu" or (xp is np and call.data_type == "float16"):
        return None
    return partial(getattr(xp, ARRAY_NAMES.get(call.function, call.function)), src1, src2, out=out)


@peer(ONNX_RUNTIME, "elementwise_binary")
def onnx_function(ort: Any, call: Call, src1: Array, src2: Array, *, out: Array) -> Adapted:
    if not (_is_plain(call) or (call.src1_quant and call.function in ("add", "mul"))):
        return None
    operands = ort.dequantized(src1, call.src1_quant), ort.dequantized(src2, call.src2_quant)
    result = ort.Node("PRelu" if call.function == "prelu" else call.function.title(), *operands)
    return ort.graph(ort.quantized(result, call.dst_quant, out.dtype), out)


@peer(NUMPY, "comparison")
@peer(TORCH, "comparison")
def array_relation(xp: Any, call: Call, src1: Any, src2: Any, *, out: Any) -> Adapted:
    if call.src1_quant or (xp is np and call.data_type == "float16"):
        return None
    relation = xp.eq if call.function == "equal" and xp is not np else getattr(xp, call.function)
    return Timed(partial(relation, src1, src2, out=out.view(xp.bool)), lambda _: out * 255)


@peer(ONNX_RUNTIME, "comparison")
def onnx_relation(ort: Any, call: Call, src1: Array, src2: Array, *, out: Array) -> Adapted:
    if call.src1_quant or call.function == "not_equal":
        return None
    name = call.function.title().replace("_", "Or")
    return Timed(ort.node(name, src1, src2, out=out.view(bool)), lambda _: out * 255)
