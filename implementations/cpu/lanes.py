"""Operations that move values between the lanes of vectors."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from implementations.cpu.memory import constant
from implementations.cpu.trace import S32, S64, Value, builder, call, convert, inline, ir_type, type_suffix


@inline
def bitcast(value: Value, dtype: DTypeLike) -> Value:
    """The same bytes as another type; the number of lanes changes with the element size."""
    lanes = (value.lanes or 1) * value.dtype.itemsize // np.dtype(dtype).itemsize
    return Value(
        builder().bitcast(value.ir, ir_type(dtype, lanes if value.lanes or lanes > 1 else None)), dtype
    )


def shuffle(first: Value, indices: Iterable[int], second: Value | None = None) -> Value:
    """The lanes at constant `indices`; those of `second` are numbered after those of `first`."""
    other = first if second is None else second
    return first.like(builder().shuffle_vector(first.ir, other.ir, constant(indices, S32).ir))


@inline
def lane(vector: Value, index: Any) -> Value:
    return vector.like(builder().extract_element(vector.ir, convert(index, S32).ir))


@inline
def concatenate(*vectors: Value) -> Value:
    """Vectors of one type and length, end to end."""
    joined = list(vectors)
    while len(joined) > 1:
        pairs = zip(joined[::2], [*joined[1::2], joined[-1]], strict=False)
        joined = [shuffle(a, range(2 * a.lanes), b) for a, b in pairs]
    return shuffle(joined[0], range(len(vectors) * vectors[0].lanes))


@inline
def split(vector: Value, parts: int) -> tuple[Value, ...]:
    size = vector.lanes // parts
    return tuple(shuffle(vector, range(part * size, (part + 1) * size)) for part in range(parts))


@inline
def interleave(*vectors: Value) -> Value:
    """a0 b0 a1 b1 ..."""
    lanes = vectors[0].lanes
    return shuffle(concatenate(*vectors), (k * lanes + i for i in range(lanes) for k in range(len(vectors))))


@inline
def deinterleave(vector: Value, parts: int) -> tuple[Value, ...]:
    return tuple(shuffle(vector, range(part, vector.lanes, parts)) for part in range(parts))


def _reduce(name: str, vector: Value) -> Value:
    name = f"llvm.vector.reduce.{name}.{type_suffix(vector.ir.type)}"
    return vector.like(call(name, ir_type(vector.dtype), vector.ir))


@inline
def reduce_sum(vector: Value) -> Value:
    """The sum of a power of two of lanes, pairwise, in their own type."""
    if vector.dtype.kind != "f":
        return _reduce("add", vector)
    while vector.lanes > 1:
        low, high = split(vector, 2)
        vector = low + high
    return lane(vector, 0)


@inline
def reduce_min(vector: Value) -> Value:
    """The least lane that is not NaN."""
    return _reduce(f"{vector.dtype.kind.replace('i', 's')}min", vector)


@inline
def reduce_max(vector: Value) -> Value:
    """The greatest lane that is not NaN."""
    return _reduce(f"{vector.dtype.kind.replace('i', 's')}max", vector)


@inline
def any_lane(mask: Value) -> Value:
    return _reduce("or", mask)


@inline
def all_lanes(mask: Value) -> Value:
    return _reduce("and", mask)


@inline
def mask_bits(mask: Value) -> Value:
    """An int64 whose bit i is lane i of a mask of at most 64 lanes."""
    return Value(builder().zext(builder().bitcast(mask.ir, ir.IntType(mask.lanes)), ir_type(S64)), S64)
