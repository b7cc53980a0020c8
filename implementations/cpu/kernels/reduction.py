"""reduction. Floats are summed and multiplied in float64, which neither overflows nor loses terms."""

import math
from collections.abc import Callable

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.folding import Lanes, Spot, State, Tile, added, folding
from implementations.cpu.jit import Function, kernel
from implementations.cpu.reals import greater_or_nan, storage
from implementations.cpu.simd import F32, F64, LANES, S32, S64, Pointer, Value, convert, fma, select, sqrt
from validation.call import Call
from validation.implementation import Run


def _is_whole(tile: Tile) -> bool:
    return tile.src.at.dtype == S32


def _sum(tile: Tile, divisor: Value) -> None:
    wide = S64 if _is_whole(tile) else F64
    totals = tile.fold([convert(0, wide)], lambda total, spot: [total[0] + convert(spot.read(), wide)], added)
    if _is_whole(tile):
        tile.emit(lambda total: convert(total.truncated_quotient(divisor), S32), *totals)
    else:
        tile.emit(lambda total: convert(total / divisor, F32), *totals)


def sum_of_squares(tile: Tile) -> list[Pointer]:
    def step(total: State, spot: Spot) -> State:
        x = convert(spot.read(), total[0].dtype)
        return [total[0] + x * x if _is_whole(tile) else fma(x, x, total[0])]

    return tile.fold([convert(0, S32 if _is_whole(tile) else F64)], step, added)


def _squares(tile: Tile, divisor: Value) -> None:
    """With a divisor, the root mean square."""

    def finish(total: Value) -> Value:
        return total if _is_whole(tile) else convert(select(divisor > 0, sqrt(total / divisor), total), F32)

    tile.emit(finish, *sum_of_squares(tile))


def _product(tile: Tile, unused: Value) -> None:
    wide, narrow = (S32, S32) if _is_whole(tile) else (F64, F32)
    products = tile.fold(
        [convert(1, wide)],
        lambda product, spot: [product[0] * convert(spot.read(), wide)],
        lambda one, other: [one[0] * other[0]],
    )
    tile.emit(lambda product: convert(product, narrow), *products)


def _oriented(x: Value, sign: Value) -> Value:
    """A sign of -1 reverses the order, so that a minimum is a maximum; twice restores the value."""
    return x ^ (sign >> 1) if x.dtype == S32 else x * sign


def _lowest(tile: Tile) -> Value:
    return convert(-(2**31), S32) if _is_whole(tile) else convert(-math.inf, F32)


def _extreme(tile: Tile, sign: Value) -> None:
    extremes = tile.fold(
        [_lowest(tile)],
        lambda best, spot: [greater_or_nan(best[0], _oriented(spot.read(), sign))],
        lambda one, other: [greater_or_nan(one[0], other[0])],
        width=4 * LANES,
    )
    tile.emit(lambda best: _oriented(best, sign), *extremes)


def _place_of_extreme(tile: Tile, sign: Value) -> None:
    def beats(x: Value, best: Value) -> Value:
        return ~(x <= best) & (best == best)

    def chosen(wins: Value, winner: State, holder: State) -> State:
        return [select(wins, *pair) for pair in zip(winner, holder, strict=True)]

    def step(best: State, spot: Spot) -> State:
        x = _oriented(spot.read(), sign)
        return chosen(beats(x, best[0]), [x, spot.index], best)

    def merge(one: State, other: State) -> State:
        earlier = (other[1] < one[1]) & ~beats(one[0], other[0])
        return chosen(beats(other[0], one[0]) | earlier, other, one)

    # Index 0 survives only where nothing beats the lowest value, and is then the first of the ties.
    _, places = tile.fold([_lowest(tile), convert(0, S32)], step, merge, width=4 * LANES)
    tile.emit(lambda place: place, places)


_BODIES: dict[str, Callable[[Tile, Value], None]] = {
    "sum": _sum,
    "squares": _squares,
    "product": _product,
    "extreme": _extreme,
    "place": _place_of_extreme,
}


@kernel
def _reduce(body: str, along: bool, dtype: str) -> Function:
    return folding(_BODIES[body], along, dtype, S32 if body == "place" else dtype, [int])


def plan_reduction(function: str, lanes: Lanes, call: Call, threads: int | None) -> Run:
    """For the functions of `reduction` and of `pooling`."""
    body, argument = {
        "sum": ("sum", 1),
        "mean": ("sum", lanes.length),
        "avg": ("sum", lanes.length),
        "sum_square": ("squares", 0),
        "l2": ("squares", lanes.length),
        "prod": ("product", 0),
        "max": ("extreme", 1),
        "min": ("extreme", -1),
        "argmax": ("place", 1),
        "argmin": ("place", -1),
    }[function]
    launch = lanes.plan(_reduce(body, lanes.along, storage(call.src)), call, threads, cost=0.15)
    return lambda *tensors: launch(tensors, (argument,))


@cpu_kernel("reduction", contiguous=True)
def reduction(call: Call, *, threads: int | None) -> Run:
    return plan_reduction(call.function, Lanes.over(call.src.shape, call.axis), call, threads)
