// PIXEL is uchar or short.
#include "elementwise.h"
#include "lookup.h"

kernel void table_lookup(INPUT(PIXEL, src), INPUT(PIXEL, table), OUTPUT(PIXEL, dst), EXTENT, int offset,
                         uint last)
{
    FOR_EACH_VECTOR(y, x)
        PUT(PIXEL, dst, y, x, look_up(ROW(table, 0), GET(PIXEL, src, y, x), offset, last));
}
