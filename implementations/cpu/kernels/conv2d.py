import itertools
from collections.abc import Callable

import numpy as np

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.kernels.permute import permute
from implementations.cpu.products.plan import plan_product
from implementations.products import Axis, convolutions
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array, TensorInfo


def _plan_repeated(call: Call, threads: int | None, repeats: int) -> Run:
    """Each channel feeds several outputs: repeated so often, it feeds one."""
    axis = 3 if call.layout == "NHWC" else 1
    shape = [n * repeats if each == axis else n for each, n in enumerate(call.src.shape)]
    params = call.params | {"groups": shape[axis]}
    wider = Call(
        call.operator, call.inputs | {"src": TensorInfo(shape, call.src.dtype)}, params, call.outputs
    )
    run = convolution(wider, threads=threads)
    return lambda src, *others: run(np.repeat(src, repeats, axis), *others)


def _plan_channels_last(filters: TensorInfo, threads: int | None) -> Callable[[Array], Array]:
    outputs, channels, rows, cols = filters.shape
    flat, moved = (
        TensorInfo(shape, filters.dtype) for shape in (filters.shape, (outputs, rows, cols, channels))
    )
    run = permute(Call("permute", {"src": flat}, {"axes": [0, 2, 3, 1]}, {"dst": moved}), threads=threads)

    def channels_last(weights: Array) -> Array:
        result = np.empty(moved.shape, moved.dtype)
        run(weights, result)
        return result

    return channels_last


def _pieces(axis: Axis) -> list[Axis]:
    """Padding is written out around the input, unless there is far more of it than input."""
    return axis.without_padding() if axis.span(axis.outputs) > 2 * axis.length + 16 else [axis]


@cpu_kernel("conv2d")
@cpu_kernel("depthwise_conv2d")
@cpu_kernel("deconv2d")
def convolution(call: Call, *, threads: int | None) -> Run:
    first, *_ = products = convolutions(call)
    if first.depthwise and first.outputs > 1:
        return _plan_repeated(call, threads, first.outputs)
    # With the channels last, integers can be packed, and the taps of one phase are quicker to pick.
    reordered = not (first.channels_last or first.depthwise) and call.weights.shape[2:] != (1, 1)
    reordered &= call.src_quant is not None or call.operator == "deconv2d"
    prepared = _plan_channels_last(call.weights, threads) if reordered else lambda weights: weights
    runs = [
        plan_product(call, each._replace(y=y, x=x), threads, filters_last=first.channels_last or reordered)
        for each in products
        for y, x in itertools.product(_pieces(each.y), _pieces(each.x))
    ]

    def run(src: Array, weights: Array, bias: Array | None, dst: Array) -> None:
        weights = prepared(weights)
        for each in runs:
            each(src, weights, bias, dst)

    return run
