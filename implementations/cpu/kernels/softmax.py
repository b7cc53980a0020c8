import math

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementary import exp, log
from implementations.cpu.folding import Lanes, Spot, State, Tile, added, folding
from implementations.cpu.jit import Function, kernel
from implementations.cpu.reals import storage
from implementations.cpu.simd import F32, LANES, Value, convert, fma, maximum
from implementations.lanes import split_beta
from validation.call import Call
from validation.implementation import Run


@kernel
def _softmax(logarithm: bool, along: bool, dtype: str) -> Function:
    keeps_powers = dtype == F32 and not logarithm

    def body(tile: Tile, half: Value, gain: Value) -> None:
        def logits(spot: Spot, peak: Value) -> Value:
            return fma(spot.read(), half, -peak) * gain

        def add_powers(total: State, spot: Spot, peak: Value) -> State:
            powers = exp(logits(spot, peak))
            if keeps_powers:
                spot.write(powers)
            return [total[0] + powers]

        # The peak may skip a NaN, which reaches its whole lane through the sum.
        (peaks,) = tile.fold(
            [convert(-math.inf, F32)],
            lambda peak, spot: [maximum(peak[0], spot.read() * half)],
            lambda one, other: [maximum(one[0], other[0])],
            width=4 * LANES,
        )
        totals = tile.fold([convert(0, F32)], add_powers, added, peaks)
        factors = tile.each(lambda total: [log(total) if logarithm else 1.0 / total], *totals)
        for spot, peak, factor in tile.spots(peaks, *factors):
            if logarithm:
                spot.write(logits(spot, peak) - factor)
            else:
                spot.write((spot.read(tile.dst) if keeps_powers else exp(logits(spot, peak))) * factor)

    return folding(body, along, dtype, dtype, [float, float])


@cpu_kernel("softmax", contiguous=True, in_place=True)
def softmax(call: Call, *, threads: int | None) -> Run:
    lanes = Lanes.over(call.src.shape, call.axis)
    launch = lanes.plan(_softmax(call.log, lanes.along, storage(call.src)), call, threads, cost=0.5)
    factors = split_beta(call.beta)
    return lambda *tensors: launch(tensors, factors)
