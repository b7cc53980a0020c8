#include "gradient.h"

kernel void derivative(IMAGE(src), OUTPUT(short, gx), OUTPUT(short, gy))
{
    FOR_EACH_PATCH(patch, src)
        FOR_EACH_ROW(i) {
            PUT_ROW(short, gx, patch, i, horizontal_difference(patch, i));
            PUT_ROW(short, gy, patch, i, vertical_difference(patch, i));
        }
}
