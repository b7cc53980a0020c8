import itertools

import numpy as np

from implementations.cpu.declare import cpu_kernel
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


def _pieces(axis: Axis) -> list[Axis]:
    """Padding is written out around the input, unless there is far more of it than input."""
    return axis.without_padding() if axis.span(axis.count) > 2 * axis.length + 16 else [axis]


@cpu_kernel("conv2d")
@cpu_kernel("depthwise_conv2d")
@cpu_kernel("deconv2d")
def convolution(call: Call, *, threads: int | None) -> Run:
    products = convolutions(call)
    if products[0].depthwise and products[0].outputs > 1:
        return _plan_repeated(call, threads, products[0].outputs)
    runs = [
        plan_product(call, each._replace(y=y, x=x), threads)
        for each in products
        for y, x in itertools.product(_pieces(each.y), _pieces(each.x))
    ]

    def run(*tensors: Array | None) -> None:
        for each in runs:
            each(*tensors)

    return run
