// Kernels that apply FUNCTION(x, a, b) to the real value of each element of data type TYPE.
#include "elementwise.h"

#define T STORAGE(TYPE)
#define APPLY(v) FROM_REAL(TYPE, FUNCTION(TO_REAL(TYPE, v, src_quant), a, b), dst_quant)

kernel void apply(INPUT(T, src), OUTPUT(T, dst), EXTENT, float a, float b, Quantization src_quant,
                  Quantization dst_quant)
{
    FOR_EACH_VECTOR(y, x)
        PUT(T, dst, y, x, APPLY(GET(T, src, y, x)));
}

// Packed, aligned tensors on a GPU. A work-item issues BATCH loads before it computes, which keeps
// the memory busy however long the function takes.
#if !KV_CPU && !defined(TABULATED)
kernel void apply_packed(INPUT(T, src), OUTPUT(T, dst), ulong size, float a, float b, Quantization src_quant,
                         Quantization dst_quant)
{
    const uint items = get_local_size(0);
    const ulong whole = size / LANES, first = get_group_id(0) * items * BATCH + get_local_id(0);
    global const BLOCK(T) *source = (global const BLOCK(T) *)ROW(src, 0) + first;
    global BLOCK(T) *target = (global BLOCK(T) *)ROW(dst, 0) + first;
    if (first + (BATCH - 1) * items < whole) {
        BLOCK(T) held[BATCH];
        UNROLL for (uint k = 0; k < BATCH; k++)
            held[k] = source[k * items];
        UNROLL for (uint k = 0; k < BATCH; k++)
            target[k * items] = PACK(T, APPLY(UNPACK(T, held[k])));
    } else {
        _Pragma("nounroll") for (long x = first * LANES; x < size; x += items * LANES)
            STORE(T, ROW(dst, 0) + x, size - x, APPLY(LOAD(T, ROW(src, 0) + x, size - x)));
    }
}
#endif

// An 8-bit type has so few values that `apply` makes a table of them once.
#ifdef TABULATED
#include "byte_table.h"

kernel void look_up(INPUT(uchar, src), OUTPUT(uchar, dst), EXTENT, global const uchar *restrict table)
{
    FOR_EACH_VECTOR(y, x) {
#ifdef HAS_LOOK_UP_64
        for (; x + 64 <= x_end; x += 64)
            *(global char64 *)STREAM(ROW(dst, y) + x) =
                look_up_64(table, *(global const char64 *)STREAM(ROW(src, y) + x));
        if (x == x_end)
            break;
#endif
        PUT(uchar, dst, y, x, look_up_bytes(table, GET(uchar, src, y, x)));
    }
}
#endif
