// PIXEL is uchar or short.
#include "elementwise.h"

INLINE ucharv difference_uchar(ucharv a, ucharv b) { return MAX(a, b) - MIN(a, b); }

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
