"""The linear filters with fixed weights."""

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.linear import Weights, plan_separable
from validation.call import Call
from validation.implementation import Run

SOBEL = {
    3: ((1, 2, 1), (-1, 0, 1)),
    5: ((1, 4, 6, 4, 1), (-1, -2, 0, 2, 1)),
    7: ((1, 6, 15, 20, 15, 6, 1), (-1, -4, -5, 0, 5, 4, 1)),
}


def _plan_smoothing(call: Call, threads: int | None, weights: Weights) -> Run:
    return plan_separable(call, threads, (weights, weights), divisor=sum(weights) ** 2)


def _plan_gradients(call: Call, threads: int | None, smooth: Weights, diff: Weights) -> Run:
    return plan_separable(call, threads, (smooth, diff), (diff, smooth))


@cpu_kernel("box3x3")
def box3x3(call: Call, *, threads: int | None) -> Run:
    return _plan_smoothing(call, threads, (1, 1, 1))


@cpu_kernel("gaussian3x3")
def gaussian3x3(call: Call, *, threads: int | None) -> Run:
    return _plan_smoothing(call, threads, (1, 2, 1))


@cpu_kernel("gaussian5x5")
def gaussian5x5(call: Call, *, threads: int | None) -> Run:
    return _plan_smoothing(call, threads, (1, 4, 6, 4, 1))


@cpu_kernel("sobel")
def sobel(call: Call, *, threads: int | None) -> Run:
    return _plan_gradients(call, threads, *SOBEL[call.size])


@cpu_kernel("scharr")
def scharr(call: Call, *, threads: int | None) -> Run:
    return _plan_gradients(call, threads, (3, 10, 3), (-1, 0, 1))
