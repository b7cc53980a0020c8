// From SRC_TYPE to DST_TYPE, with scales that broadcast.
#include "strided.h"

#define SRC STORAGE(SRC_TYPE)
#define DST STORAGE(DST_TYPE)

kernel void dequantize(INPUT(SRC, src), INPUT(float, scales), OUTPUT(DST, dst), WALK, float offset)
{
    FOR_EACH_STRIDED_VECTOR(at, x) {
        const BLOCK(SRC) stored = OPERAND(SRC, src, s0, at, x);
        const floatv scale = UNPACK(float, OPERAND(float, scales, s1, at, x));
        const floatv real = less_offset(CONVERT(int, UNPACK(SRC, stored)), offset) * scale;
        RESULT(DST, dst, at, x, FROM_REAL(DST_TYPE, real, 0));
    }
}
