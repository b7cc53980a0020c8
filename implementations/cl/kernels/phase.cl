// T is short or int.
#include "elementwise.h"
#include "polar.h"

kernel void phase(INPUT(T, gx), INPUT(T, gy), OUTPUT(uchar, dst), EXTENT, int is_signed,
                  global const uint *tangents)
{
    FOR_EACH_VECTOR(y, x) {
        const intv across = CONVERT(int, GET(T, gx, y, x)), down = CONVERT(int, GET(T, gy, y, x));
        PUT(uchar, dst, y, x, CONVERT(uchar, phase_of(across, down, is_signed, tangents)));
    }
}
