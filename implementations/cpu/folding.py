"""The skeleton of operators that fold the lanes along an axis, and may then map them by the results.

A kernel sees a tile of lanes at a time, and is written once for lanes of adjacent elements ("along")
and for lanes that lie side by side ("across"). Tensors must be contiguous.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from implementations.cpu.elementwise import tuple_of
from implementations.cpu.jit import Function, Kernel
from implementations.cpu.memory import CACHE_LINE
from implementations.cpu.reals import Coding, load_reals, store_reals
from implementations.cpu.simd import (
    F32,
    LANES,
    Pointer,
    Rows,
    Value,
    Variable,
    convert,
    inline,
    iota,
    lane,
    load,
    loop,
    minimum,
    pointer,
    prefetch,
    select,
    splat,
    split,
    stack,
    store,
    when,
)
from implementations.cpu.threads import part_count
from validation.call import Call
from validation.tensor import fold_shape
from validation.window import round_up

MAX_TILE = 1024
STEP = 2 * LANES
_ROWS_AT_ONCE = 8

State = Sequence[Value]


class View(NamedTuple):
    """A tensor as `[groups, lanes, length]` along, or `[groups, length, lanes]` across."""

    groups: int
    lanes: int
    length: int
    tile: int


class Tensor(NamedTuple):
    at: Pointer
    coding: Coding


class Spot:
    """One vector of a tile. Only its first `count` elements exist; None means all.

    `index` is each element's in its lane, and `place` the vector's among the tile's `size` elements.
    """

    def __init__(self, tile: "Tile", lane: Value, index: Value, width: int, count: Value | None) -> None:
        self.tile, self.width, self.count = tile, width, count
        self.place = lane * tile.view.length + index if tile.along else index * tile.count + lane
        self.offset = tile.origin + (self.place if tile.along else index * tile.view.lanes + lane)
        self.index = convert(index, "int32") + (iota(width) if tile.along else splat(0, width, "int32"))

    def read(self) -> Value:
        at, coding = self.tile.src
        return load_reals(at + self.offset, coding, self.width, self.count)

    def fetch_ahead(self) -> None:
        """Ask for this spot of the next tile, from a pass that would leave memory idle."""
        if self.tile.along:
            for at, _ in (self.tile.src, self.tile.dst):
                for line in range(0, self.width, CACHE_LINE // at.dtype.itemsize):
                    prefetch(at + (self.offset + line + self.tile.size))

    def write(self, value: Value) -> None:
        store_reals(self.tile.dst.at + self.offset, self.tile.dst.coding, value, self.count)


class Tile:
    """`count` lanes from lane `first` of a group. A value for each of them is a Pointer to scratch space."""

    def __init__(self, along: bool, view: View, index: Value, src: Tensor, dst: Tensor) -> None:
        self.along, self.view, self.src, self.dst = along, view, src, dst
        tiles_in_group = (view.lanes + view.tile - 1) // view.tile
        self.group, self.first = index // tiles_in_group, index % tiles_in_group * view.tile
        self.count = minimum(view.lanes - self.first, view.tile)
        self.size = self.count * view.length
        self.origin = self.group * view.lanes * view.length + self.first * (view.length if along else 1)

    def fold(
        self,
        start: State,
        step: Callable[..., State],
        merge: Callable[[State, State], State],
        *given: Pointer,
        width: int = STEP,
    ) -> list[Pointer]:
        """Each lane's state after `step(state, spot, *given)` at all its elements, in ascending order.

        `merge` joins the states of parts of a lane, for which `start` must be neutral.
        """
        results = [stack(each.dtype, MAX_TILE) for each in start]
        if self.along:
            for index in loop(0, self.count):
                values = [each[index] for each in given]
                state = self._fold_along(index, start, lambda *both: step(*both, *values), merge, width)  # noqa: B023
                for result, value in zip(results, state, strict=True):
                    result[index] = lane(value, 0)
            return results
        for x in loop(0, self.count, STEP):
            for result, value in zip(results, start, strict=True):
                store(result + x, splat(value, STEP))
        for top in loop(0, self.view.length, _ROWS_AT_ONCE):
            for x in loop(0, self.count, STEP):
                held = [Variable(load(each + x, STEP)) for each in results]
                values = [load(each + x, STEP) for each in given]
                for k in loop(top, minimum(top + _ROWS_AT_ONCE, self.view.length)):
                    _assign(held, step(_values(held), self._spot_across(k, x), *values))
                for result, each in zip(results, held, strict=True):
                    store(result + x, each.value)
        return results

    def _fold_along(self, index: Value, start: State, step: Any, merge: Any, width: int) -> State:
        length = self.view.length
        body = length & -width
        held = [Variable(splat(each, LANES)) for each in start]
        with when(body > 0):
            wide = [Variable(splat(each, width)) for each in start]
            for k in loop(0, body, width):
                _assign(wide, step(_values(wide), Spot(self, index, k, width, None)))
            _assign(held, _narrowed(_values(wide), merge, LANES))
        for k in loop(body, length, LANES):
            before = _values(held)
            after = step(before, Spot(self, index, k, LANES, length - k))
            exists = iota(LANES) < length - k
            _assign(held, [select(exists, new, old) for new, old in zip(after, before, strict=True)])
        return _narrowed(_values(held), merge, 1)

    def _spot_across(self, k: Value, x: Value) -> Spot:
        return Spot(self, x, k, STEP, self.count - x)

    def each(self, function: Callable[..., State], *given: Pointer) -> list[Pointer]:
        """Values for each lane, worked out from others."""
        results: list[Pointer] = []
        for x in loop(0, self.count, LANES if self.along else STEP):
            values = function(
                *(load(each + x, LANES if self.along else STEP, self.count - x, 1) for each in given)
            )
            results = [stack(each.dtype, MAX_TILE) for each in values]
            for result, value in zip(results, values, strict=True):
                store(result + x, value)
        return results

    def first_elements(self) -> Pointer:
        result, (at, coding) = stack(F32, MAX_TILE), self.src
        for x in loop(0, self.count, 1 if self.along else STEP):
            if self.along:
                result[x] = load_reals(at + self.origin + x * self.view.length, coding, None)
            else:
                store(result + x, load_reals(at + self.origin + x, coding, STEP, self.count - x))
        return result

    def spots(self, *given: Pointer) -> Iterator[tuple[Any, ...]]:
        """A run-time loop over the whole tile, which yields `spot, *given`."""
        length = self.view.length
        if not self.along:
            for k in loop(0, length):
                for x in loop(0, self.count, STEP):
                    yield self._spot_across(k, x), *(load(each + x, STEP) for each in given)
            return
        for index in loop(0, self.count):
            values = [each[index] for each in given]
            for k in loop(0, length, STEP):
                yield Spot(self, index, k, STEP, length - k), *values

    def emit(self, function: Callable[..., Value], *given: Pointer) -> None:
        """Write one result for each lane."""
        at = self.dst.at + (self.group * self.view.lanes + self.first)
        for x in loop(0, self.count, LANES):
            values = (load(each + x, LANES, self.count - x, 1) for each in given)
            store_reals(at + x, self.dst.coding, function(*values), self.count - x)


def _values(variables: Sequence[Variable]) -> list[Value]:
    return [each.value for each in variables]


def _assign(variables: Sequence[Variable], values: State) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.value = value


def _narrowed(state: State, merge: Callable[[State, State], State], width: int) -> State:
    while state[0].lanes > width:
        state = merge(*zip(*(split(each, 2) for each in state), strict=True))
    return state


def added(one: State, other: State) -> State:
    """The `merge` of sums."""
    return [a + b for a, b in zip(one, other, strict=True)]


def folding(
    body: Callable[..., None], along: bool, src: str, dst: str, params: Sequence[Any] = ()
) -> Function:
    """The kernel for a traced `body(tile, *params)`. `src` and `dst` are the types that `storage` gives."""

    @inline
    def tiles(first: Value, last: Value, view: View, codings: Any, tensors: Any, values: Any) -> None:
        ends = [
            Tensor(pointer(*each), coding) for *each, coding in zip(tensors, (src, dst), codings, strict=True)
        ]
        for index in loop(first, last):
            body(Tile(along, view, index, *ends), *values)

    def run(first: int, last: int, view: View, codings: Any, tensors: Any, values: Any) -> None:
        tiles(first, last, view, codings, tensors, values)

    annotations: dict[str, Any] = {"codings": [Coding] * 2, "tensors": [Rows] * 2, "values": params}
    run.__annotations__.update({name: tuple_of(each) for name, each in annotations.items()})
    return run


class Lanes(NamedTuple):
    """How a call's lanes lie in its tensor."""

    along: bool
    groups: int
    lanes: int
    length: int

    @classmethod
    def over(cls, shape: Sequence[int], first: int, last: int | None = None) -> "Lanes":
        """Those along one axis, or along the axes from `first` to `last` together."""
        outer, length, inner = fold_shape(shape, first, last)
        return cls(True, 1, outer, length) if inner == 1 else cls(False, outer, inner, length)

    def plan(self, kernel: Kernel, call: Call, threads: int | None, cost: float) -> Any:
        """`launch((src, dst), params)` for a `folding` kernel that takes about `cost` ns an element."""
        work = cost * self.groups * self.lanes * self.length
        if self.along:
            tile = np.clip(2048 // max(self.length, 1), 1, 256)  # A second pass finds it in the first cache.
        else:
            shares = math.ceil(part_count(threads, work) / max(self.groups, 1))
            cached = np.clip(2**17 // max(self.length, 1), 256, MAX_TILE)
            tile = round_up(max(1, min(cached, math.ceil(self.lanes / shares))), STEP)
        view = View(self.groups, self.lanes, self.length, int(tile))
        tiles = self.groups * math.ceil(self.lanes / view.tile) if self.length else 0
        return functools.partial(
            kernel.split(tiles, threads, work), view, (Coding.of(call.src), Coding.of(call.dst))
        )
