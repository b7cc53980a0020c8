#include "bytes.h"
#include "elementwise.h"

kernel void threshold(INPUT(uchar, src), OUTPUT(uchar, dst), EXTENT, uchar low, uchar high, uchar inside,
                      uchar outside)
{
    FOR_EACH_VECTOR(y, x) {
        const Bytes v = PACK(uchar, GET(uchar, src, y, x));
        const Bytes within = at_least(v, EVERY_BYTE(low)) & at_least(EVERY_BYTE(high), v);
        PUT(uchar, dst, y, x, UNPACK(uchar, either(within, EVERY_BYTE(inside), EVERY_BYTE(outside))));
    }
}
