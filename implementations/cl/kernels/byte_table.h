// table[index] for each lane, from a table of 256 bytes.
#include "tensor.h"

#if KV_CPU && LANES == 16 && defined(__AVX512VBMI__)
#define HAS_LOOK_UP_64

typedef char char64 __attribute__((ext_vector_type(64), aligned(1)));

// One instruction picks from half of the table.
INLINE char64 look_up_64(global const uchar *table, char64 index)
{
    global const char64 *quarter = (global const char64 *)table;
    const char64 low = __builtin_ia32_vpermi2varqi512(quarter[0], index, quarter[1]);
    const char64 high = __builtin_ia32_vpermi2varqi512(quarter[2], index, quarter[3]);
    return index < (char)0 ? high : low;
}

INLINE ucharv look_up_bytes(global const uchar *table, ucharv index)
{
    char64 indices = 0;
    indices.lo.lo = AS(char, index);
    return AS(uchar, look_up_64(table, indices).lo.lo);
}

#else

INLINE ucharv look_up_bytes(global const uchar *table, ucharv index)
{
    uchar_lanes bytes = {index};
    UNROLL for (int i = 0; i < LANES; i++)
        bytes.lane[i] = table[bytes.lane[i]];
    return bytes.vector;
}

#endif
