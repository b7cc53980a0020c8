"""Tensors of real numbers, whether stored as floats or as quantized bytes of either sign."""

from typing import Any, NamedTuple

from implementations.cpu.quantization import Quant, dequantize, quantize
from implementations.cpu.simd import U8, Pointer, Value, convert, load, maximum, select, store
from validation.tensor import TensorInfo


class Coding(NamedTuple):
    """A kernel's argument. Flipping the top bit turns int8 into uint8, so that one kernel serves both."""

    scale: float = 1.0
    offset: int = 0
    flip: int = 0

    @classmethod
    def of(cls, info: TensorInfo) -> "Coding":
        if info.quantization is None:
            return cls()
        scale, offset = info.quantization
        assert isinstance(scale, float)
        flip = 128 if info.dtype.kind == "i" else 0
        return cls(scale, offset + flip, flip)


def storage(info: TensorInfo) -> str:
    """The type by which to specialize a kernel."""
    return U8 if info.quantization else info.dtype.name


def decoded(unsigned: Value, coding: Coding) -> Value:
    return dequantize(unsigned, Quant(coding.scale, coding.offset))


def load_reals(at: Pointer, coding: Coding, lanes: int | None, count: Any = None) -> Value:
    stored = load(at, lanes, count)
    return decoded(stored ^ convert(coding.flip, U8), coding) if at.dtype == U8 else stored


def store_reals(at: Pointer, coding: Coding, values: Value, count: Any = None) -> None:
    if at.dtype == U8:
        values = quantize(values, Quant(coding.scale, coding.offset), U8) ^ coding.flip
    store(at, values, count)


def greater_or_nan(best: Value, other: Value) -> Value:
    """The maximum that a NaN on either side wins."""
    return select(best != best, best, maximum(other, best))
