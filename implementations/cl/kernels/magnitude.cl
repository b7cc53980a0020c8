// T is short or int; WIDER and UNSIGNED hold twice its bits, and ROOT takes the former.
#include "elementwise.h"
#include "polar.h"

kernel void magnitude(INPUT(T, gx), INPUT(T, gy), OUTPUT(T, dst), EXTENT, int is_l1)
{
    FOR_EACH_VECTOR(y, x) {
        const uintv a = size_of(CONVERT(int, GET(T, gx, y, x))), b = size_of(CONVERT(int, GET(T, gy, y, x)));
        VECTOR(T) length;
        if (is_l1) {
            length = CONVERT(T, MIN(MIN(a, (uint)LARGEST) + b, (uint)LARGEST));
        } else {
            const VECTOR(UNSIGNED) wide_a = CONVERT(UNSIGNED, a), wide_b = CONVERT(UNSIGNED, b);
            const VECTOR(UNSIGNED) square = wide_a * wide_a + wide_b * wide_b;
            length = CONVERT(T, ROOT(CONVERT(WIDER, MIN(square, (UNSIGNED)LARGEST * LARGEST))));
        }
        PUT(T, dst, y, x, length);
    }
}
