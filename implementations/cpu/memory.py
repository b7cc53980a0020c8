"""Tensors, pointers, loads and stores, for traced functions and Numba kernels alike."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from implementations.cpu.host import AVX512, FEATURES, X86
from implementations.cpu.trace import (
    F16,
    F32,
    S32,
    S64,
    TARGET,
    U8,
    Value,
    Variable,
    builder,
    call,
    convert,
    either,
    inline,
    intrinsic,
    ir_type,
    select,
    splat,
    stack_slot,
    type_suffix,
    when,
)
from validation.errors import DeviceError

CACHE_LINE = 64
_PREFETCH_BYTES = 2048


class Rows(NamedTuple):
    """How a kernel sees an array of any rank and type. None arrives as all zeros."""

    address: Any
    height: Any
    """The product of every axis but the last."""
    width: Any
    pitch: Any
    """In bytes."""


class Pointer:
    """A typed address: `p + n` and `p[n]` count in elements. Float16 is read and written as float32."""

    def __init__(self, value: ir.Value, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self.ir = builder().bitcast(value, ir_type(dtype).as_pointer())

    def __add__(self, count: Any) -> "Pointer":
        return Pointer(builder().gep(self.ir, [convert(count, S64).ir]), self.dtype)

    def __sub__(self, count: Any) -> "Pointer":
        return self + -convert(count, S64)

    def __getitem__(self, index: Any) -> Value:
        return load(self + index, None)

    def __setitem__(self, index: Any, value: Any) -> None:
        store(self + index, convert(value, F32 if self.dtype == F16 else self.dtype))

    def to(self, pointee: ir.Type) -> ir.Value:
        return builder().bitcast(self.ir, pointee.as_pointer())


@inline
def pointer(where: Any, dtype: DTypeLike) -> Pointer:
    """A pointer to `dtype` at an address, at another pointer or at the start of `Rows`."""
    if isinstance(where, Pointer):
        return Pointer(where.ir, dtype)
    address = where.address if isinstance(where, Rows) else where
    return Pointer(builder().inttoptr(convert(address, S64).ir, ir_type(dtype).as_pointer()), dtype)


@inline
def address_of(at: Pointer) -> Value:
    return Value(builder().ptrtoint(at.ir, ir_type(S64)), S64)


@inline
def row(tensor: Rows, y: Any, dtype: DTypeLike) -> Pointer:
    return pointer(pointer(tensor, U8) + tensor.pitch * y, dtype)


@inline
def constant(numbers: Any, dtype: DTypeLike) -> Value:
    """A vector of numbers known at compile time."""
    elements = [convert(number, dtype).ir for number in numbers]
    return Value(ir.Constant(ir_type(dtype, len(elements)), elements), dtype)


@inline
def iota(lanes: int, dtype: DTypeLike = S32) -> Value:
    """0, 1, 2 and so on."""
    return constant(range(lanes), dtype)


@inline
def stack(dtype: DTypeLike, count: int) -> Pointer:
    """Scratch space of a small constant size, which lasts until the kernel returns."""
    slot = stack_slot(ir_type(dtype), count)
    slot.align = CACHE_LINE
    return Pointer(slot, dtype)


@inline
def allocate(dtype: DTypeLike, count: Any) -> Pointer:
    """Scratch space that starts on a cache line. Give it back with `release`."""
    size = convert(count, S64) * np.dtype(dtype).itemsize + CACHE_LINE
    block = Pointer(call("malloc", ir_type(U8).as_pointer(), size.ir), U8)
    with when(address_of(block) == 0, likely=False):
        TARGET.get().raise_error(MemoryError, "no memory for a kernel's scratch space")
    shift = CACHE_LINE - (address_of(block) & (CACHE_LINE - 1))
    block[shift - 1] = shift
    return pointer(block + shift, dtype)


@inline
def release(scratch: Pointer) -> None:
    start = pointer(scratch, U8)
    call("free", ir.VoidType(), (start - start[-1]).ir)


@inline
def copy(dst: Pointer, src: Pointer, count: Any) -> None:
    """Copy `count` elements between ranges that do not overlap."""
    size = convert(count, S64) * dst.dtype.itemsize
    byte = ir_type(U8)
    call("llvm.memcpy.p0.p0.i64", ir.VoidType(), dst.to(byte), src.to(byte), size.ir, ir.IntType(1)(0))


@inline
def prefetch(at: Pointer, write: bool = False) -> None:
    """Ask for a cache line ahead of its use. Any address is safe."""
    call("llvm.prefetch.p0", ir.VoidType(), at.to(ir_type(U8)), *map(ir_type(S32), (int(write), 3, 1)))


@inline
def stream(at: Pointer, lanes: int) -> None:
    """For each vector of a long run of loads or stores, since the hardware prefetches only within a page."""
    for ahead in range(0, lanes * at.dtype.itemsize, CACHE_LINE):
        prefetch(pointer(at, U8) + _PREFETCH_BYTES + ahead)


def _copy_few(dst: Pointer, src: Pointer, count: Value, lanes: int) -> None:
    """`copy` for fewer than `lanes`. A call would spill the vectors of the loop around it, and LLVM tunes
    that loop's addressing only if it holds no other."""
    bits, count = f"uint{8 * dst.dtype.itemsize}", select(count > 0, count, 0)
    for piece in (1 << power for power in range((lanes - 1).bit_length())):
        with when(count & piece):
            start = count & -2 * piece
            store(pointer(dst + start, bits), load(pointer(src + start, bits), piece))


def _has_masked_moves(dtype: np.dtype[Any]) -> bool:
    return AVX512 or ("avx2" in FEATURES and dtype.itemsize >= 4)


def _first_lanes(count: Value, lanes: int) -> Value:
    return iota(lanes, U8 if lanes <= 256 else S32) < select(count > 0, count, 0)


def _convert_half(value: Value, dtype: str) -> Value:
    if X86 and "f16c" not in FEATURES:
        raise DeviceError("float16 on the CPU backend needs a processor with F16C; use the OpenCL backend")
    if dtype == F16:
        return convert(value, F16)
    # Without the fence LLVM moves some operations into float16, and then does them one lane at a time.
    return intrinsic("arithmetic.fence", convert(value, F32))


@inline
def load(at: Pointer, lanes: int | None, count: Any = None, fill: Any = 0) -> Value:
    """A vector from any address. With `count`, at most so many lanes are read and the rest hold `fill`."""
    vector = ir_type(at.dtype, lanes)
    if count is None or lanes is None:
        value = Value(builder().load(at.to(vector), align=1), at.dtype)
        return _convert_half(value, F32) if at.dtype == F16 else value
    count = convert(count, S64)
    result = Variable(splat(fill, lanes, F32 if at.dtype == F16 else at.dtype))
    for whole in either(count >= lanes, likely=True):
        if whole:
            result.value = load(at, lanes)
        elif _has_masked_moves(at.dtype):
            # As integers, because LLVM has no masked move of float16.
            bits = ir_type(f"uint{8 * at.dtype.itemsize}", lanes)
            mask = _first_lanes(count, lanes)
            name = f"llvm.masked.load.{type_suffix(bits)}.p0"
            read = call(name, bits, at.to(bits), ir_type(S32)(1), mask.ir, ir.Constant(bits, None))
            value = Value(builder().bitcast(read, vector), at.dtype)
            value = _convert_half(value, F32) if at.dtype == F16 else value
            result.value = select(mask, value, result.value)
        else:
            buffer = stack(at.dtype, lanes)
            _copy_few(buffer, at, count, lanes)
            result.value = select(_first_lanes(count, lanes), load(buffer, lanes), result.value)
    return result.value


def store_where(at: Pointer, value: Value, mask: Value) -> None:
    """Write the marked lanes of a vector in the pointer's own type. It is quick only with masked moves."""
    bits = ir_type(f"uint{8 * at.dtype.itemsize}", value.lanes)
    operands = builder().bitcast(value.ir, bits), at.to(bits), ir_type(S32)(1)
    call(f"llvm.masked.store.{type_suffix(bits)}.p0", ir.VoidType(), *operands, mask.ir)


@inline
def store(at: Pointer, value: Value, count: Any = None) -> None:
    """Write a vector of the pointer's type to any address; with `count`, at most so many lanes."""
    if at.dtype == F16:
        value = _convert_half(value, F16)
    if value.dtype != at.dtype:
        raise TypeError(f"convert or saturate {value} before storing it as {at.dtype}")
    if count is None or value.lanes is None:
        builder().store(value.ir, at.to(value.ir.type), align=1)
        return
    count = convert(count, S64)
    for whole in either(count >= value.lanes, likely=True):
        if whole:
            store(at, value)
        elif _has_masked_moves(at.dtype):
            store_where(at, value, _first_lanes(count, value.lanes))
        else:
            buffer = stack(at.dtype, value.lanes)
            store(buffer, value)
            _copy_few(at, buffer, count, value.lanes)


@inline
def gather(base: Pointer, indices: Value, mask: Value | None = None, dtype: DTypeLike | None = None) -> Value:
    """`base[indices]`, or 0 where `mask` is false.

    Hardware does it only for 32- and 64-bit elements; `dtype` reads such a type at narrower elements' places.
    """
    lanes, read = indices.lanes, base.dtype if dtype is None else np.dtype(dtype)
    vector, addresses = ir_type(read, lanes), ir.VectorType(ir_type(read).as_pointer(), lanes)
    offsets = convert(indices, S32) if indices.dtype.itemsize < 4 else indices
    # llvmlite does not know that a vector of indices gives a vector of pointers.
    each = builder().gep(base.ir, [ir_type(S32)(0)])
    each.indices, each.type = [offsets.ir], ir.VectorType(base.ir.type, lanes)
    mask = splat(True, lanes) if mask is None else mask
    operands = builder().bitcast(each, addresses), ir_type(S32)(1), mask.ir, ir.Constant(vector, None)
    name = f"llvm.masked.gather.{type_suffix(vector)}.{type_suffix(addresses)}"
    value = Value(call(name, vector, *operands), read)
    return _convert_half(value, F32) if read == F16 else value
