// PIXEL is uchar or short.
#include "elementwise.h"
#include "lookup.h"

kernel void table_lookup(INPUT(PIXEL, src), INPUT(PIXEL, table), OUTPUT(PIXEL, dst), EXTENT, int offset,
                         uint last)
{
    FOR_EACH_VECTOR(y, x)
        look_up(ROW(dst, y) + x, ROW(src, y) + x, cols - x, ROW(table, 0), offset, last);
}
