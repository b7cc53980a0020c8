#include "rank.h"

INLINE Ranked greatest_of_row(Patch patch, int dy)
{
    return greater(greater(ranked_at(patch, dy, -1), ranked_at(patch, dy, 0)), ranked_at(patch, dy, 1));
}

kernel void non_maxima_suppression(IMAGE(src), OUTPUT(PIXEL, dst))
{
    FOR_EACH_PATCH(patch, src)
        FOR_EACH_ROW(i) {
            const pixelv before = pixels_of(greater(greatest_of_row(patch, i - 1), ranked_at(patch, i, -1)));
            const pixelv after = pixels_of(greater(greatest_of_row(patch, i + 1), ranked_at(patch, i, 1)));
            const pixelv centre = neighbours(patch, i, 0);
            PUT_ROW(PIXEL, dst, patch, i, (centre >= before & centre > after) ? centre : (pixelv)0);
        }
}
