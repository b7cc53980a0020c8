import math

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.elementary import exp_of_negative, log
from implementations.cpu.folding import Lanes, Spot, State, Tile, added, folding
from implementations.cpu.jit import Function, kernel
from implementations.cpu.reals import storage
from implementations.cpu.simd import F32, LANES, Value, allocate, convert, fma, load, maximum, release, store
from implementations.lanes import split_beta
from validation.call import Call
from validation.implementation import Run


@kernel
def _softmax(logarithm: bool, along: bool, dtype: str) -> Function:
    def body(tile: Tile, half: Value, gain: Value) -> None:
        kept = None if logarithm else allocate(F32, tile.size)

        def logits(spot: Spot, peak: Value) -> Value:
            return fma(spot.read(), half, -peak) * gain

        def add_powers(total: State, spot: Spot, peak: Value) -> State:
            spot.fetch_ahead()
            powers = exp_of_negative(logits(spot, peak))
            if kept:
                store(kept + spot.place, powers, spot.count)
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
            if kept:
                spot.write(load(kept + spot.place, spot.width, spot.count) * factor)
            else:
                spot.write(logits(spot, peak) - factor)
        if kept:
            release(kept)

    return folding(body, along, dtype, dtype, [float, float])


@cpu_kernel("softmax", contiguous=True, in_place=True)
def softmax(call: Call, *, threads: int | None) -> Run:
    lanes = Lanes.over(call.src.shape, call.axis)
    launch = lanes.plan(_softmax(call.log, lanes.along, storage(call.src)), call, threads, cost=0.5)
    factors = split_beta(call.beta)
    return lambda *tensors: launch(tensors, factors)
