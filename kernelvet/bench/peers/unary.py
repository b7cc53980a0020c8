"""activation and elementwise_unary."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kernelvet.api import compute
from kernelvet.bench.peer import CUPY, NPP, NUMPY, ONNX_RUNTIME, OPENCV, SCIPY, TORCH, Adapted, peer
from validation.call import Call
from validation.tensor import Array

BOTH = "activation", "elementwise_unary"


def _factors(call: Call) -> tuple[Any, Any]:
    return call.params.get("a"), call.params.get("b")


def _bounds(call: Call) -> tuple[float, float] | None:
    a, b = _factors(call)
    return {"bounded_relu": (0.0, a), "lu_bounded_relu": (b, a)}.get(call.function)


def _is_scaled(call: Call) -> bool:
    """Whether the factors are other than the libraries' functions have."""
    a, b = _factors(call)
    return (call.function in ("tanh", "swish") and a != 1) or (call.function == "tanh" and b != 1)


@peer(NUMPY, *BOTH)
@peer(CUPY, *BOTH)
def ufunc(xp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if call.src.quantization or _is_scaled(call):
        return None
    a, b = _factors(call)
    if bounds := _bounds(call):
        return lambda: src.clip(*bounds, out=out)
    renamed = {"neg": "negative", "round": "rint", "identity": "positive"}
    formulas = {
        "relu": lambda: xp.maximum(src, 0, out=out),
        "linear": lambda: xp.add(xp.multiply(src, a, out=out), b, out=out),
        "rsqrt": lambda: xp.reciprocal(xp.sqrt(src, out=out), out=out),
    }
    function = getattr(xp, renamed.get(call.function, call.function), None)
    return formulas.get(call.function) or (function and partial(function, src, out=out))


@peer(SCIPY, "activation")
def expit(scipy: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    covered = (call.function, call.data_type) == ("logistic", "float32")
    return partial(scipy.special.expit, src, out=out) if covered else None


@peer(OPENCV, *BOTH)
def opencv_function(cv2: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    if call.data_type != "float32" or src.ndim != 2:
        return None
    a, b = _factors(call)
    formulas: dict[str, Callable[[], Array]] = {
        "exp": lambda: cv2.exp(src, out),
        "log": lambda: cv2.log(src, out),
        "sqrt": lambda: cv2.sqrt(src, out),
        "rsqrt": lambda: cv2.pow(src, -0.5, out),
        "square": lambda: cv2.multiply(src, src, out),
        "abs": lambda: cv2.absdiff(src, 0, out),
        "relu": lambda: cv2.threshold(src, 0, 0, cv2.THRESH_TOZERO, out)[1],
        "linear": lambda: cv2.addWeighted(src, a, src, 0, b, out),
    }
    return formulas.get(call.function)


@peer(OPENCV, *BOTH, variant="LUT")
def opencv_table(cv2: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    """With a table that the reference fills, off the clock."""
    if src.itemsize != 1 or src.ndim != 2:
        return None
    every = np.arange(256, dtype=np.uint8).view(src.dtype)
    table = compute(call.operator, every, backend="reference", **call.params).view(np.uint8)
    indices, found = src.view(np.uint8), out.view(np.uint8)
    return lambda: cv2.LUT(indices, table, found).view(out.dtype)


ONNX_NAMES = {
    "logistic": "Sigmoid",
    "soft_relu": "Softplus",
    "hard_swish": "HardSwish",
    "leaky_relu": "LeakyRelu",
}


@peer(ONNX_RUNTIME, *BOTH)
def onnx_function(ort: Any, call: Call, src: Array, *, out: Array) -> Adapted:
    if _is_scaled(call):
        return None
    x, (a, b), Node = ort.dequantized(src, call.src_quant), _factors(call), ort.Node
    real = np.float32 if call.src_quant else src.dtype.type
    formulas = {
        "square": lambda: Node("Mul", x, x),
        "linear": lambda: Node("Add", Node("Mul", x, real(a)), real(b)),
        "swish": lambda: Node("Mul", x, Node("Sigmoid", x)),
        "rsqrt": lambda: Node("Reciprocal", Node("Sqrt", x)),
    }
    if bounds := _bounds(call):
        result = Node("Clip", x, *map(real, bounds))
    elif call.function in formulas:
        result = formulas[call.function]()
    else:
        alpha = {"alpha": a} if call.function in ("leaky_relu", "elu") else {}
        result = Node(ONNX_NAMES.get(call.function, call.function.title()), x, **alpha)
    return ort.graph(ort.quantized(result, call.dst_quant, out.dtype), out)


@peer(TORCH, *BOTH)
def torch_function(torch: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    if call.src.quantization or _is_scaled(call):
        return None
    (a, b), native = _factors(call), torch._C._nn  # Its forms of torch.nn.functional take `out`.
    if bounds := _bounds(call):
        return partial(torch.clamp, src, *bounds, out=out)
    if call.function == "linear":
        return partial(torch.add, torch.tensor(b), src, alpha=a, out=out)
    if call.function == "identity":
        return partial(out.copy_, src)
    function, *factors = {
        "logistic": (torch.sigmoid,),
        "relu": (torch.clamp_min, 0),
        "leaky_relu": (native.leaky_relu, a),
        "soft_relu": (native.softplus,),
        "elu": (native.elu, a),
        "hard_swish": (native.hardswish,),
        "swish": (native.silu,),
        "gelu": (native.gelu,),
    }.get(call.function) or (getattr(torch, call.function),)
    return partial(function, src, *factors, out=out)


@peer(NPP, *BOTH)
def npp_function(npp: Any, call: Call, src: Any, *, out: Any) -> Adapted:
    name = {"exp": "Exp", "log": "Ln", "abs": "Abs", "square": "Sqr", "sqrt": "Sqrt"}.get(call.function)
    if name is None or call.data_type != "float32":
        return None
    return npp.bind("nppial", f"nppi{name}_32f_C1R", *npp.image(src), *npp.image(out), npp.size(src))
