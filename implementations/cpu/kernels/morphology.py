"""Filters that order a neighbourhood. Sorting networks are traced whole, and LLVM drops what is unused."""

import functools
import itertools
from collections.abc import Iterable, Sequence

from implementations.cpu.declare import cpu_kernel
from implementations.cpu.host import AVX512
from implementations.cpu.jit import Function, kernel
from implementations.cpu.neighbourhood import neighbourhood, plan_neighbourhood
from implementations.cpu.simd import U8, Value, maximum, minimum, select
from implementations.masks import BOX, BOX_FUNCTIONS, NAMED_MASKS, Mask, mask_of, stand_ins
from validation.call import Call
from validation.implementation import Run
from validation.tensor import Array

EXTREMES = {"min": minimum, "max": maximum}


def merged(a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
    """Batcher's odd-even merge of two sorted lists of any lengths."""
    if not a or not b:
        return [*a, *b]
    if len(a) == len(b) == 1:
        low = minimum(*a, *b)
        # With 64 bytes only one port takes maxima, but two take this single instruction.
        return [low, a[0] ^ b[0] ^ low if AVX512 else maximum(*a, *b)]
    (first, *even), odd = merged(a[::2], b[::2]), merged(a[1::2], b[1::2])
    pairs = (merged(even[i : i + 1], odd[i : i + 1]) for i in range(max(len(even), len(odd))))
    return [first, *itertools.chain(*pairs)]


def _candidates(function: str, groups: Sequence[Sequence[Value]]) -> list[Value]:
    """The values of sorted groups that the result may yet be, in order: one for an extreme, or else all."""
    if function in EXTREMES:
        return [functools.reduce(EXTREMES[function], itertools.chain(*groups))]
    while len(groups) > 1:
        a, b, *others = sorted(groups, key=len)
        groups = [*others, merged(a, b)]
    return list(groups[0])


def _ordered(function: str, values: Iterable[Value]) -> list[Value]:
    return _candidates(function, [[value] for value in values])


def _middle(function: str, groups: Sequence[Sequence[Value]]) -> Value:
    """The result, from groups as `_candidates` gives them."""
    side = len(groups)
    if function == "median" and all(len(group) == side for group in groups):
        # In a square sorted both ways, only the diagonals next to the middle one can hold the median.
        square = [_ordered(function, column) for column in zip(*groups, strict=True)]
        low, middle, high = (
            [square[i][d - i] for i in range(side) if 0 <= d - i < side] for d in range(side - 2, side + 1)
        )
        if side == 5:
            middle = [*_ordered("max", low), _ordered(function, middle)[2], *_ordered("min", high)]
        return _ordered(function, middle)[1]
    ordered = _candidates(function, groups)
    return ordered[len(ordered) // 2]


@kernel
def _fixed_mask(function: str, mask: Mask) -> Function:
    """Each source row is ordered once for each distinct row of the mask."""
    patterns = sorted(set(mask))
    sizes = [sum(pattern) if function == "median" else 1 for pattern in patterns]
    places = {pattern: slice(sum(sizes[:i]), sum(sizes[: i + 1])) for i, pattern in enumerate(patterns)}

    def across(taps: list[Value]) -> list[Value]:
        return [value for each in patterns for value in _ordered(function, itertools.compress(taps, each))]

    def down(window: list[tuple[Value, ...]]) -> Value:
        return _middle(function, [values[places[row]] for values, row in zip(window, mask, strict=True)])

    return neighbourhood(down, (len(mask), len(mask)), U8, [U8], across=across)


@kernel
def _any_mask(function: str, side: int) -> Function:
    def body(window: list[list[Value]], kept: Value, raised: Value) -> Value:
        taps = [tap & -(kept >> i & 1) | -(raised >> i & 1) for i, tap in enumerate(itertools.chain(*window))]
        return _middle(function, [_ordered(function, taps[i::side]) for i in range(side)])

    return neighbourhood(body, (side, side), U8, [U8], params=[int, int])


def _plan_ranked(call: Call, threads: int | None, function: str, mask: Mask) -> Run:
    cost = 0.1 if function in EXTREMES else 0.002 * len(mask) ** 4
    if mask in NAMED_MASKS:
        return plan_neighbourhood(_fixed_mask(function, mask), call, threads, cost=cost)
    generic = _any_mask(function, len(mask))
    return plan_neighbourhood(generic, call, threads, *stand_ins(function, mask), cost=2 * cost)


@cpu_kernel("erode")
@cpu_kernel("dilate")
@cpu_kernel("median3x3")
def over_box(call: Call, *, threads: int | None) -> Run:
    return _plan_ranked(call, threads, BOX_FUNCTIONS[call.operator], BOX)


@cpu_kernel("nonlinear_filter")
def nonlinear_filter(call: Call, *, threads: int | None) -> Run:
    @functools.lru_cache(maxsize=16)
    def plan(entries: bytes) -> Run:
        return _plan_ranked(call, threads, call.function, mask_of(entries))

    def run(src: Array, mask: Array, dst: Array) -> None:
        plan(mask.tobytes())(src, dst)

    return run


def local_maxima(window: list[list[Value]]) -> Value:
    above, (left, centre, right), below = window
    before, after = functools.reduce(maximum, [*above, left]), functools.reduce(maximum, [*below, right])
    return select((centre >= before) & (centre > after), centre, 0)


@kernel
def _suppress(dtype: str) -> Function:
    return neighbourhood(local_maxima, (3, 3), dtype, [dtype])


@cpu_kernel("non_maxima_suppression")
def non_maxima_suppression(call: Call, *, threads: int | None) -> Run:
    return plan_neighbourhood(_suppress(call.data_type), call, threads, cost=0.12 * call.src.dtype.itemsize)
