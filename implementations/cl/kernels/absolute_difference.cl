// PIXEL is uchar or short.
#include "bytes.h"
#include "elementwise.h"

INLINE ucharv difference_uchar(ucharv one, ucharv other)
{
    const Bytes a = PACK(uchar, one), b = PACK(uchar, other), a_is_greater = at_least(a, b);
    return UNPACK(uchar, either(a_is_greater, a, b) - either(a_is_greater, b, a));
}

INLINE shortv difference_short(shortv a, shortv b)
{
    const ushortv difference = AS(ushort, MAX(a, b)) - AS(ushort, MIN(a, b));
    return AS(short, MIN(difference, (ushort)SHRT_MAX));
}

kernel void absolute_difference(INPUT(PIXEL, a), INPUT(PIXEL, b), OUTPUT(PIXEL, dst), EXTENT)
{
    FOR_EACH_VECTOR(y, x)
        PUT(PIXEL, dst, y, x, PASTE(difference_, PIXEL)(GET(PIXEL, a, y, x), GET(PIXEL, b, y, x)));
}
