// Kernels that apply FUNCTION(x, a, b) to the real value of each element of data type TYPE.
#include "elementwise.h"

#define T STORAGE(TYPE)

kernel void apply(INPUT(T, src), OUTPUT(T, dst), EXTENT, float a, float b, Quantization src_quant,
                  Quantization dst_quant)
{
    FOR_EACH_VECTOR(y, x)
        PUT_REAL(TYPE, dst, y, x, FUNCTION(GET_REAL(TYPE, src, y, x, src_quant), a, b), dst_quant);
}

// An 8-bit type has so few values that `apply` makes a table of them once.
#ifdef TABULATED
#include "byte_table.h"

kernel void look_up(INPUT(uchar, src), OUTPUT(uchar, dst), EXTENT, global const uchar *table)
{
    FOR_EACH_VECTOR(y, x)
        PUT(uchar, dst, y, x, look_up_bytes(table, GET(uchar, src, y, x)));
}
#endif
