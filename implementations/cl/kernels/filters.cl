// The linear filters with fixed weights. SMOOTH lists weights, and so does DIFFERENTIATE for a gradient.
#include "linear.h"

#ifdef DIFFERENTIATE

kernel void gradients(IMAGE(src), OUTPUT(DST, gx), OUTPUT(DST, gy))
{
    const int smooth[] = {SMOOTH}, differentiate[] = {DIFFERENTIATE};
    FOR_EACH_PATCH(patch, src) {
        sumv along_x[PATCH_ROWS], along_y[PATCH_ROWS];
        correlate_separable(along_x, patch, smooth, differentiate, true);
        correlate_separable(along_y, patch, differentiate, smooth, true);
        FOR_EACH_ROW(i) {
            PUT_ROW(DST, gx, patch, i, CONVERT(DST, along_x[i]));
            PUT_ROW(DST, gy, patch, i, CONVERT(DST, along_y[i]));
        }
    }
}

#else

kernel void smoothing(IMAGE(src), OUTPUT(uchar, dst))
{
    const int smooth[] = {SMOOTH};
    FOR_EACH_PATCH(patch, src) {
        sumv sums[PATCH_ROWS];
        correlate_separable(sums, patch, smooth, smooth, true);
        FOR_EACH_ROW(i)
            PUT_ROW(uchar, dst, patch, i, CONVERT(uchar, CONVERT(ushort, sums[i]) / (ushort)DIVISOR));
    }
}

#endif
