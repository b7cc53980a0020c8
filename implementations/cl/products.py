"""The host's side of product.h: build options, and the arguments that describe a product."""

import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from implementations.cl.kernels.activation import resolve
from implementations.cl.launch import ABSENT, constants
from implementations.products import Product, addend_rows, rescaling, zero_points
from validation.call import Call

FUNCTIONS = [
    *("clamp", "logistic", "tanh", "leaky_relu", "soft_relu", "elu", "abs"),
    *("square", "sqrt", "linear", "hard_swish", "swish", "gelu"),
]
"""In the order in which `activated` numbers them."""


def _is_phased(call: Call) -> bool:
    return call.operator == "deconv2d"


def options(call: Call) -> list[str]:
    element = {"float32": "F32", "float16": "F16"}.get(call.data_type, "U8")
    channels_last = call.params.get("layout") != "NCHW"
    return [f"-DTYPE={element}", f"-DCHANNELS_LAST={channels_last:d}", *["-DPHASED"] * _is_phased(call)]


def structure(layout: str, *fields: Any) -> Any:
    """A C structure to pass by value. `layout` is in the `struct` module's codes."""
    return np.frombuffer(struct.pack(f"<{layout}", *fields), np.uint8)


def _axes(product: Product) -> list[int]:
    return [number % 2**32 for number in (*product.y, *product.x)]


def product_argument(call: Call, product: Product) -> Any:
    steps = (
        number
        for step in (*product.src, *product.weights, *product.dst, product.weights_per_item)
        for number in step
    )
    flips = [128 * (each.dtype == np.int8) for each in call.tensors[:2]]
    bytes_ = (
        number for flip, zero in zip(flips, zero_points(call), strict=True) for number in (flip, zero + flip)
    )
    sizes = product.groups, product.channels, product.outputs, product.padded
    return structure("26q20I8i", *steps, *_axes(product), *sizes, *bytes_)


def phases_argument(queue: cl.CommandQueue, call: Call, phases: Sequence[Product]) -> Any:
    """The table of `Phase` in terms.h, or None."""
    table = [[*_axes(each), each.padded] for each in phases]
    return constants(queue, np.array(table, np.uint32)).data if _is_phased(call) else None


def result_arguments(
    queue: cl.CommandQueue, call: Call, outputs: int
) -> Callable[[Array | None, Array], Sequence[Any]]:
    """A function from the addend and `dst` to `RESULT_PARAMETERS`."""
    alpha, beta = call.params.get("alpha", 1), call.params.get("beta", 1)
    c, scales = call.inputs.get("c"), rescaling(call, outputs)
    function, a, b = resolve(call.params.get("activation"))
    switches = FUNCTIONS.index(function), bool(c and c.cols == 1), call.dst.dtype.itemsize
    finish = structure("4f6i", alpha, beta, a, b, *switches, *(scales[1:] if scales else (0, 0, 0)))
    tables = addend_rows(call) if c and c.rows > 1 else None, scales and scales.table
    buffers = [None if each is None else constants(queue, each).data for each in tables]
    return lambda addend, dst: (finish, *([addend] if addend is not None and beta else ABSENT), *buffers, dst)
