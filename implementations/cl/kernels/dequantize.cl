// From SRC_TYPE to DST_TYPE, with scales that broadcast.
#include "strided.h"

#define SRC STORAGE(SRC_TYPE)
#define DST STORAGE(DST_TYPE)

kernel void dequantize(INPUT(SRC, src), INPUT(float, scales), OUTPUT(DST, dst), WALK, float offset)
{
    FOR_EACH_STRIDED_VECTOR(at, x) {
        const floatv stored = CONVERT(float, OPERAND(SRC, src, s0, at, x));
        const floatv real = (stored - offset) * OPERAND(float, scales, s1, at, x);
        RESULT(DST, dst, at, x, FROM_REAL(DST_TYPE, real, 0));
    }
}
