// A work-item takes a vector of rows in one column, so that their windows share loads. See Response in lanes.py.
#include "indices.h"
#include "real.h"

#define ELEMENT STORAGE(TYPE)

typedef struct {
    long planes, height, width, rows, taps, step;
} Response;

INLINE float element(global const ELEMENT *at)
{
    return sizeof(ELEMENT) == sizeof(float) ? *at : vload_half(0, (global const half *)at);
}

// `at` is the work-item's first element, at (top, x) in its plane. Its own elements go to `centres`.
INLINE floatv window_sums(global const ELEMENT *at, Response shape, long top, long x, int rows, int taps,
                          long step, float_lanes *centres)
{
    const int above = min(top, (long)rows), below = min(shape.height - top, (long)LANES + rows);
    float_lanes sums = {(floatv)0};
    at -= rows * shape.width;
    for (int i = -rows; i < LANES + rows; i++, at += shape.width) {
        float sum = 0, centre = 0;
        for (int j = -taps; j <= taps; j++) {
            const bool inside = i >= -above && i < below && (j == 0 || (ulong)(x + j * step) < shape.width);
            const float value = inside ? element(at + j * step) : 0;
            sum += value * value;
            centre = j == 0 ? value : centre;
        }
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            sums.lane[lane] = abs(i - lane) <= rows ? sums.lane[lane] + sum : sums.lane[lane];
            centres->lane[lane] = i == lane ? centre : centres->lane[lane];
        }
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

kernel void normalize_response(INPUT(ELEMENT, src), OUTPUT(ELEMENT, dst), Response shape, Length width, Length bands,
                               float kappa, float factor, float beta)
{
    ulong plane = get_global_id(0);
    const long x = take_index(&plane, width), top = take_index(&plane, bands) * LANES;
    if (plane >= shape.planes)
        return;
    const long first = (plane * shape.height + top) * shape.width + x;
    float_lanes centres = {(floatv)0};
    floatv sums;
#define WINDOW_SUMS(rows, taps, step) window_sums(ROW(src, 0) + first, shape, top, x, rows, taps, step, &centres)
#if !KV_CPU
    // The usual window of 5 is unrolled, so that its loads overlap.
    if (shape.rows == 2 && shape.taps == 0)
        sums = WINDOW_SUMS(2, 0, 0);
    else if (shape.rows == 0 && shape.taps == 2 && shape.step == 1)
        sums = WINDOW_SUMS(0, 2, 1);
    else
#endif
        sums = WINDOW_SUMS(shape.rows, shape.taps, shape.step);

    const PASTE(ELEMENT, _lanes) results = {
        FROM_REAL(TYPE, centres.vector * inverse_power(kappa + factor * sums, beta), 0)};
    const int count = min(shape.height - top, (long)LANES);
    global ELEMENT *out = ROW(dst, 0) + first;
    UNROLL for (int i = 0; i < LANES; i++, out += shape.width)
        if (i < count)
            *out = results.lane[i];
}
