// From TYPE to DST, the unsigned type of the output's size. `bounds` are the output's range.
#include "elementwise.h"

kernel void quantize(INPUT(STORAGE(TYPE), src), OUTPUT(DST, dst), EXTENT, Quantization src_quant,
                     Quantization dst_quant, float2 bounds)
{
    FOR_EACH_VECTOR(y, x) {
        const floatv steps = steps_of(GET_REAL(TYPE, src, y, x, src_quant), dst_quant, bounds.x, bounds.y);
        PUT(DST, dst, y, x, CONVERT(DST, AS(int, steps + ROUNDER) + (int)dst_quant.y));
    }
}
