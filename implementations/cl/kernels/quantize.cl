// From TYPE to DST, the unsigned type of the output's size. `bounds` are the output's range.
#include "elementwise.h"

kernel void quantize(INPUT(STORAGE(TYPE), src), OUTPUT(DST, dst), EXTENT, Quantization src_quant,
                     Quantization dst_quant, float2 bounds)
{
    const float2 reach = bounds - dst_quant.y;
    FOR_EACH_VECTOR(y, x) {
        const floatv steps = divide_exactly(GET_REAL(TYPE, src, y, x, src_quant), dst_quant.x);
        const floatv inside = steps == steps ? CLAMP(steps, reach.x, reach.y) : 0.0f;
        // Adding 1.5 * 2^23 rounds to the nearest even integer, which is left in the low bits.
        PUT(DST, dst, y, x, CONVERT(DST, AS(int, inside + 0x1.8p23f) + (int)dst_quant.y));
    }
}
