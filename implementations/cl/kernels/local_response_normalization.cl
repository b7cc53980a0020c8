// See Response in lanes.py.
#include "indices.h"
#include "power.h"
#include "real.h"

#define ELEMENT STORAGE(TYPE)

typedef struct {
    long planes, height, width, rows, taps, step;
} Response;

// base^-beta. Networks use 1/2 and 3/4, which roots give several times faster.
INLINE floatv inverse_power(floatv base, float beta)
{
    if (beta != 0.5f && beta != 0.75f)
        return power(base, -beta);
    const floatv root = rsqrt(base);
    return beta == 0.5f ? root : root * sqrt(root);
}

#define PARAMETERS INPUT(ELEMENT, src), OUTPUT(ELEMENT, dst), Response shape, float kappa, float factor, float beta
#define NORMALIZED(centres, sums) FROM_REAL(TYPE, (centres) * inverse_power(kappa + factor * (sums), beta), 0)

#if KV_CPU
// The vector from `first` on, with 0 in the lanes that lie outside the tensor.
INLINE floatv elements(global const ELEMENT *src, long first, long size)
{
    if (first >= 0)
        return LOAD_REAL(TYPE, src + first, clamp(size - first, 0L, (long)LANES), 0);
    PASTE(ELEMENT, _lanes) some;
    EACH_LANE(i, LANES) some.lane[i] = (ulong)(first + i) < size ? src[first + i] : 0;
    return TO_REAL(TYPE, some.vector, 0);
}

// A work-item takes a row.
kernel void normalize_response(PARAMETERS)
{
    const long row = get_global_id(0), y = row % shape.height, size = shape.planes * shape.height * shape.width;
    const long above = min(shape.rows, y), below = min(shape.rows, shape.height - 1 - y);
    int_lanes lanes;
    UNROLL for (int i = 0; i < LANES; i++) lanes.lane[i] = i;
    for (long x = 0, first = row * shape.width; x < shape.width; x += LANES, first += LANES) {
        floatv sums = 0;
        for (long j = -shape.taps * shape.step; j <= shape.taps * shape.step; j += shape.step) {
            floatv column = 0;
            for (long i = -above; i <= below; i++) {
                const floatv value = elements(ROW(src, 0), first + i * shape.width + j, size);
                column += value * value;
            }
            const int2 inside = convert_int2(clamp((long2)(0, shape.width) - (x + j), 0L, (long)LANES));
            sums += lanes.vector >= inside.s0 && lanes.vector < inside.s1 ? column : 0.0f;
        }
        STORE(ELEMENT, ROW(dst, 0) + first, shape.width - x, NORMALIZED(elements(ROW(src, 0), first, size), sums));
    }
}

#else
INLINE float element(global const ELEMENT *at)
{
    return sizeof(ELEMENT) == sizeof(float) ? *at : vload_half(0, (global const half *)at);
}

// `at` is the work-item's first element, at (top, x) in its plane. Its own elements go to `centres`.
#define DEFINE_WINDOW_SUMS(name, LOOP, rows, taps, step)                                                         \
    INLINE floatv name(global const ELEMENT *at, Response shape, long top, long x, float_lanes *centres)         \
    {                                                                                                            \
        const int reach = rows, above = min(top, (long)reach), below = min(shape.height - top, (long)LANES + reach); \
        float_lanes sums = {(floatv)0};                                                                          \
        at -= reach * shape.width;                                                                               \
        LOOP for (int i = -(int)rows; i < LANES + (int)rows; i++, at += shape.width) {                           \
            float sum = 0, centre = 0;                                                                           \
            LOOP for (int j = -(int)taps; j <= (int)taps; j++) {                                                 \
                const bool inside = i >= -above && i < below && (j == 0 || (ulong)(x + j * step) < shape.width); \
                const float value = inside ? element(at + j * step) : 0;                                         \
                sum += value * value;                                                                            \
                centre = j == 0 ? value : centre;                                                                \
            }                                                                                                    \
            UNROLL for (int lane = 0; lane < LANES; lane++) {                                                    \
                sums.lane[lane] = abs(i - lane) <= reach ? sums.lane[lane] + sum : sums.lane[lane];              \
                centres->lane[lane] = i == lane ? centre : centres->lane[lane];                                  \
            }                                                                                                    \
        }                                                                                                        \
        return sums.vector;                                                                                      \
    }

DEFINE_WINDOW_SUMS(any_sums, ROLLED, shape.rows, shape.taps, shape.step)
// The usual window of 5 is unrolled, so that its loads overlap.
DEFINE_WINDOW_SUMS(five_down, UNROLL, 2, 0, 0)
DEFINE_WINDOW_SUMS(five_along, UNROLL, 0, 2, 1)

// A work-item takes a vector of rows in one column, so that their windows share loads.
kernel void normalize_response(PARAMETERS, Length width, Length bands)
{
    ulong plane = get_global_id(0);
    const long x = take_index(&plane, width), top = take_index(&plane, bands) * LANES;
    if (plane >= shape.planes)
        return;
    const long first = (plane * shape.height + top) * shape.width + x;
    const long ahead = first + x % LANES * shape.width;
    if (shape.rows == 0)
        READ_AHEAD(ROW(src, 0) + ahead, shape.planes * shape.height * shape.width - ahead);
    float_lanes centres = {(floatv)0};
    floatv sums;
    if (shape.rows == 2 && shape.taps == 0)
        sums = five_down(ROW(src, 0) + first, shape, top, x, &centres);
    else if (shape.rows == 0 && shape.taps == 2 && shape.step == 1)
        sums = five_along(ROW(src, 0) + first, shape, top, x, &centres);
    else
        sums = any_sums(ROW(src, 0) + first, shape, top, x, &centres);

    const PASTE(ELEMENT, _lanes) results = {NORMALIZED(centres.vector, sums)};
    const int count = min(shape.height - top, (long)LANES);
    global ELEMENT *out = ROW(dst, 0) + first;
    UNROLL for (int i = 0; i < LANES; i++, out += shape.width)
        if (i < count)
            *out = results.lane[i];
}
#endif
