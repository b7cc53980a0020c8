"""The linear filters with fixed weights."""

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.linear import plan_separable
from implementations.weights import SMOOTHING, gradient_weights
from validation.call import Call
from validation.implementation import Run


@cpu_kernel("box3x3")
@cpu_kernel("gaussian3x3")
@cpu_kernel("gaussian5x5")
def smoothing(call: Call, *, threads: int | None) -> Run:
    weights = SMOOTHING[call.operator]
    return plan_separable(call, threads, (weights, weights), divisor=sum(weights) ** 2)


@cpu_kernel("sobel")
@cpu_kernel("scharr")
def gradients(call: Call, *, threads: int | None) -> Run:
    smooth, differentiate = gradient_weights(call.operator, call.params.get("size", 3))
    return plan_separable(call, threads, (smooth, differentiate), (differentiate, smooth))
