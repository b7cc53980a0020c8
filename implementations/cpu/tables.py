"""Table lookups in vectors."""

import hashlib
from collections.abc import Sequence

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from implementations.cpu.arithmetic import by_register, fills_registers, x86_instruction
from implementations.cpu.host import AVX512, FEATURES
from implementations.cpu.simd import (
    S8,
    S32,
    U8,
    VECTOR_BYTES,
    Pointer,
    Value,
    add_saturated,
    concatenate,
    convert,
    gather,
    inline,
    load,
    select,
    split,
)
from implementations.cpu.trace import builder, call, ir_type

BYTE_PERMUTES = AVX512 and "avx512vbmi" in FEATURES


def constant_table(numbers: Sequence[float], dtype: DTypeLike) -> Pointer:
    """Numbers known at compile time, kept with the kernel's code."""
    content = np.array(numbers, dtype).tobytes()
    module, name = builder().module, f"table_{hashlib.sha256(content).hexdigest()}"
    if name not in module.globals:
        table = ir.GlobalVariable(module, ir.ArrayType(ir_type(U8), len(content)), name)
        table.initializer = table.value_type(bytearray(content))
        table.global_constant, table.linkage, table.align = True, "private", VECTOR_BYTES
    return Pointer(module.globals[name], dtype)


def permute_bytes(table: Value, indices: Value) -> Value:
    """`table[indices]` for a vector of 256 uint8. It needs `BYTE_PERMUTES`."""
    first, second, third, fourth = (each.ir for each in split(table, 4))

    def permute(part: Value) -> Value:
        low, high = (
            part.like(call("llvm.x86.avx512.vpermi2var.qi.512", part.ir.type, one, part.ir, other))
            for one, other in ((first, second), (third, fourth))
        )
        return select(convert(part, S8) < 0, high, low)

    return by_register(permute, indices)


@inline
def look_up_bytes(table: Pointer, indices: Value) -> Value:
    """`table[indices]` for uint8 indices into 256 uint8 entries."""
    if "avx2" not in FEATURES or not fills_registers(indices):
        return gather(table, indices)
    if BYTE_PERMUTES:
        return permute_bytes(load(table, 256), indices)
    found = indices * 0
    for start in range(0, 256, 16):
        # The instruction looks at an index's low four bits, and gives 0 where its top bit is set.
        sixteen = concatenate(*[load(table + start, 16)] * (indices.lanes // 16))
        found |= x86_instruction("pshuf.b", "pshuf.b", U8, sixteen, add_saturated(indices - start, 0x70))
    return found


@inline
def look_up_words(table: Pointer, indices: Value) -> Value:
    """`table[indices]` for 16-bit entries. It reads four bytes, so the table needs one spare entry."""
    return convert(gather(table, convert(indices, S32), dtype=S32), table.dtype)
