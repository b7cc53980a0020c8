"""The normalizations of whole lanes. Their statistics are taken in float64."""

from typing import Any

from implementations.cpu.activations import Activation, activate_row, fused_activation
from implementations.cpu.declare import cpu_kernel
from implementations.cpu.folding import STEP, Lanes, Spot, State, Tile, added, folding
from implementations.cpu.jit import Function, kernel
from implementations.cpu.kernels.reduction import sum_of_squares
from implementations.cpu.reals import storage
from implementations.cpu.simd import (
    F32,
    F64,
    Pointer,
    Rows,
    Value,
    Variable,
    clamp,
    convert,
    fma,
    load,
    maximum,
    pointer,
    select,
    sqrt,
    stack,
    store,
    when,
)
from implementations.lanes import plane_axes
from validation.call import Call
from validation.implementation import Run


def _standardize(tile: Tile, epsilon: Value, gamma: Value, beta: Value) -> None:
    def step(sums: State, spot: Spot, pivot: Value) -> State:
        spot.fetch_ahead()
        # Around one of its own elements, a lane's variance loses no more bits than its length has.
        deviation = convert(spot.read(), F64) - convert(pivot, F64)
        return [sums[0] + deviation, fma(deviation, deviation, sums[1])]

    def coefficients(pivot: Value, total: Value, squares: Value) -> State:
        share = 1.0 / convert(tile.view.length, F64)
        drift = total * share
        scale = gamma / sqrt(maximum(squares * share - drift * drift, 0.0) + epsilon)
        mean = convert(pivot, F64) + drift
        centre = convert(mean, F32)
        shift = beta - (mean - convert(centre, F64)) * scale
        return [centre, convert(scale, F32), convert(shift, F32)]

    pivots = tile.first_elements()
    sums = tile.fold([convert(0, F64)] * 2, step, added, pivots)
    for spot, centre, scale, shift in tile.spots(*tile.each(coefficients, pivots, *sums)):
        spot.write(fma(spot.read() - centre, scale, shift))


@kernel
def _standardized(along: bool, dtype: str) -> Function:
    return folding(_standardize, along, dtype, dtype, [float] * 3)


def _plan_standardized(lanes: Lanes, call: Call, threads: int | None, gamma: float, beta: float) -> Run:
    launch = lanes.plan(_standardized(lanes.along, storage(call.src)), call, threads, cost=0.4)
    params = call.epsilon, gamma, beta
    return lambda *tensors: launch(tensors, params)


@cpu_kernel("instance_normalization", contiguous=True, in_place=True)
def instance_normalization(call: Call, *, threads: int | None) -> Run:
    lanes = Lanes.over(call.src.shape, *plane_axes(call))
    return _plan_standardized(lanes, call, threads, call.gamma, call.beta)


@cpu_kernel("mean_stddev_normalization", contiguous=True, in_place=True)
def mean_stddev_normalization(call: Call, *, threads: int | None) -> Run:
    return _plan_standardized(Lanes.over(call.src.shape, -1), call, threads, 1.0, 0.0)


@kernel
def _unit_length(along: bool, dtype: str) -> Function:
    def body(tile: Tile, epsilon: Value) -> None:
        totals = sum_of_squares(tile)
        scales = tile.each(lambda total: [convert(1.0 / sqrt(maximum(total, epsilon)), F32)], *totals)
        for spot, scale in tile.spots(*scales):
            spot.fetch_ahead()
            spot.write(spot.read() * scale)

    return folding(body, along, dtype, dtype, [float])


@cpu_kernel("l2_normalize", contiguous=True, in_place=True)
def l2_normalize(call: Call, *, threads: int | None) -> Run:
    lanes, params = Lanes.over(call.src.shape, call.axis), (call.epsilon,)
    launch = lanes.plan(_unit_length(lanes.along, storage(call.src)), call, threads, cost=0.35)
    return lambda *tensors: launch(tensors, params)


def _activated(values: Value, activation: Activation) -> Value:
    result = Variable(clamp(values, activation.low, activation.high))
    with when(activation.code != 0, likely=False):
        buffer = stack(F32, STEP)
        store(buffer, result.value)
        activate_row(buffer, STEP, activation)
        result.value = load(buffer, STEP)
    return result.value


@kernel
def _by_channel(along: bool, dtype: str) -> Function:
    def body(tile: Tile, epsilon: Value, activation: Activation, *given: Rows) -> None:
        has_beta, has_gamma = (each.address != 0 for each in given[2:])

        def channels(tensor: Rows) -> Pointer:
            """An absent input reads the means, which are then ignored."""
            return pointer(select(tensor.address != 0, tensor.address, given[0].address), dtype) + tile.first

        def coefficients(mean: Value, var: Value, beta: Value, gamma: Value) -> State:
            return [mean, select(has_gamma, gamma, 1.0) / sqrt(var + epsilon), select(has_beta, beta, 0.0)]

        for spot, mean, scale, beta in tile.spots(*tile.each(coefficients, *map(channels, given))):
            spot.fetch_ahead()
            spot.write(_activated(fma(spot.read() - mean, scale, beta), activation))

    return folding(body, along, dtype, dtype, [float, Activation, *[Rows] * 4])


@cpu_kernel("batch_normalization", contiguous=True, in_place=True)
def batch_normalization(call: Call, *, threads: int | None) -> Run:
    batch, height, width, channels = (call.src.shape[call.layout.index(letter)] for letter in "NHWC")
    if call.layout == "NCHW" and height * width > 1:
        lanes = Lanes(True, batch, channels, height * width)
    else:
        # Each group works out its coefficients anew, which a long row is worth.
        rows = height if width >= 32 else 1
        lanes = Lanes(False, batch * rows, channels, height * width // max(rows, 1))
    launch = lanes.plan(_by_channel(lanes.along, storage(call.src)), call, threads, cost=0.25)
    params = call.epsilon, fused_activation(call.activation)

    def run(src: Any, mean: Any, var: Any, beta: Any, gamma: Any, dst: Any) -> None:
        launch((src, dst), (*params, mean, var, beta, gamma))

    return run
