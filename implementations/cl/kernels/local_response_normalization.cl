// A work-item takes a vector of rows in one column, so that their windows share loads. See Response in lanes.py.
#include "real.h"

#define ELEMENT STORAGE(TYPE)

typedef struct {
    long planes, height, width, rows, taps, step;
} Response;

INLINE float element(global const ELEMENT *at)
{
    return sizeof(ELEMENT) == sizeof(float) ? *at : vload_half(0, (global const half *)at);
}

// `column` is the work-item's in the first row of its plane.
INLINE floatv window_sums(global const ELEMENT *column, Response shape, long top, long x, int rows, int taps)
{
    float_lanes sums = {(floatv)0};
    for (int i = -rows; i < LANES + rows; i++) {
        float sum = 0;
        for (int j = -taps; j <= taps; j++) {
            const bool inside = (ulong)(top + i) < shape.height && (ulong)(x + j * shape.step) < shape.width;
            const float value = inside ? element(column + (top + i) * shape.width + j * shape.step) : 0;
            sum += value * value;
        }
        UNROLL for (int lane = 0; lane < LANES; lane++)
            if (abs(i - lane) <= rows)
                sums.lane[lane] += sum;
    }
    return sums.vector;
}

// base^-beta. Networks use 1/2 and 3/4, which roots give several times faster.
INLINE floatv inverse_power(floatv base, float beta)
{
    if (beta != 0.5f && beta != 0.75f)
        return pow(base, (floatv)-beta);
    const floatv root = rsqrt(base);
    return beta == 0.5f ? root : root * sqrt(root);
}

kernel void normalize_response(INPUT(ELEMENT, src), OUTPUT(ELEMENT, dst), Response shape, float kappa, float factor, float beta)
{
    const ulong item = get_global_id(0), bands = (shape.height + LANES - 1) / LANES;
    const ulong band = item / shape.width, plane = band / bands;
    if (plane >= shape.planes)
        return;
    const long x = item - band * shape.width, top = (band - plane * bands) * LANES;
    const int count = min(shape.height - top, (long)LANES);
    const long origin = plane * shape.height * shape.width + x;
    global const ELEMENT *column = ROW(src, 0) + origin;

    float_lanes centres = {(floatv)0};
    EACH_LANE(i, count) centres.lane[i] = element(column + (top + i) * shape.width);
    floatv sums;
#if !KV_CPU
    // The usual window of 5 is unrolled, so that its loads overlap.
    if (shape.rows == 2 && shape.taps == 0)
        sums = window_sums(column, shape, top, x, 2, 0);
    else if (shape.rows == 0 && shape.taps == 2)
        sums = window_sums(column, shape, top, x, 0, 2);
    else
#endif
        sums = window_sums(column, shape, top, x, shape.rows, shape.taps);

    const PASTE(ELEMENT, _lanes) results = {
        FROM_REAL(TYPE, centres.vector * inverse_power(kappa + factor * sums, beta), 0)};
    EACH_LANE(i, count) ROW(dst, 0)[origin + (top + i) * shape.width] = results.lane[i];
}
