#include "elementwise.h"

kernel void threshold(INPUT(uchar, src), OUTPUT(uchar, dst), EXTENT, uchar low, uchar high, uchar inside,
                      uchar outside)
{
    FOR_EACH_VECTOR(y, x) {
        const ucharv v = GET(uchar, src, y, x);
        PUT(uchar, dst, y, x, (v >= low & v <= high) ? (ucharv)inside : (ucharv)outside);
    }
}
