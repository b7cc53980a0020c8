// A work-item pools one window in a vector of channels: adjacent ones in NHWC, and those of whole planes in NCHW.
// One of EXTREME, SUM and SQUARES is defined. Whole planes go to the kernels of reduction.cl.
#include "indices.h"
#include "reduction.cl"

#ifdef EXTREME
#define IS_MAXIMUM 1
#else
#define IS_MAXIMUM 0
#endif

// The windows along one axis. Their divisor counts the places from `low` up to `high`.
typedef struct {
    int length, windows, size, stride, before, low, high;
} Side;

typedef struct { Length vectors, across, down; } Grid;

// The part of a window that is inside the input, and the number of places that it counts.
typedef struct {
    int first, inside, counted;
} Span;

INLINE Span span_of(Side side, int window)
{
    const int start = window * side.stride - side.before, first = max(start, 0);
    const int inside = min(side.length - start, side.size) - (first - start);
    return (Span){first, inside, min(side.high - start, side.size) - max(side.low - start, 0)};
}

INLINE VECTOR(ELEMENT) channels_at(global const ELEMENT *at, long apart, int count, bool planar)
{
    if (!planar)
        return LOAD(ELEMENT, at, count);
    PASTE(ELEMENT, _lanes) channels;
    UNROLL for (int i = 0; i < LANES; i++)
        channels.lane[i] = at[min(i, count - 1) * apart];
    return channels.vector;
}

INLINE void pool(bool planar, global const ELEMENT *src, global ELEMENT *dst, Side rows, Side cols, long images,
                 long channels, Grid grid, Quantization src_quant, Quantization dst_quant)
{
    ulong plane = get_global_id(0);
    const long vector = planar ? 0 : take_index(&plane, grid.vectors), pixel = plane;
    const int x = take_index(&plane, grid.across), y = take_index(&plane, grid.down);
    if (plane >= (planar ? grid.vectors.count : images))
        return;
    const long channel = (planar ? plane : vector) * LANES;
    const int count = min(channels - channel, (long)LANES);
    const long area = (long)rows.length * cols.length, step = planar ? 1 : channels;
    const Span down = span_of(rows, y), along = span_of(cols, x);
    src += (planar ? channel * area : plane * area * channels + channel);
    src += ((long)down.first * cols.length + along.first) * step;

#define TAP(i, j) channels_at(src + ((long)(i) * cols.length + (j)) * step, area, count, planar)
#define ADD(stored) total = merge(total, single(TO_REAL(TYPE, stored, src_quant), 0, params), params);
#define TAKE(stored)                                        \
    {                                                       \
        if (in_bytes)                                       \
            greatest = max(greatest, CONVERT(int, stored)); \
        else                                                \
            ADD(stored)                                     \
    }
// All loads are under way before any is used. Those outside the input repeat one inside.
#define UNROLLED(n)                                                                 \
    {                                                                               \
        VECTOR(ELEMENT) taps[n * n];                                                \
        UNROLL for (int k = 0; k < n * n; k++)                                      \
            taps[k] = TAP(min(k / n, down.inside - 1), min(k % n, along.inside - 1)); \
        UNROLL for (int k = 0; k < n * n; k++)                                      \
            if (IS_MAXIMUM || (k / n < down.inside && k % n < along.inside))        \
                TAKE(taps[k])                                                       \
    }
    const float4 params = 1;
    State total = empty(params);
    // The greatest byte stands for the greatest value, so only it is dequantized.
    const bool in_bytes = IS_MAXIMUM & (sizeof(ELEMENT) == 1);
    intv greatest = INT_MIN;
#if !KV_CPU
    if (max(rows.size, cols.size) <= 2)
        UNROLLED(2)
    else if (max(rows.size, cols.size) <= 3)
        UNROLLED(3)
    else
#endif
        for (int i = 0; i < down.inside; i++)
            for (int j = 0; j < along.inside; j++)
                TAKE(TAP(i, j))
    if (in_bytes)
        ADD(CONVERT(ELEMENT, greatest))

    const PASTE(ELEMENT, _lanes) pooled = {result(total, (long)down.counted * along.counted, params, dst_quant)};
    if (planar) {
        EACH_LANE(i, count) dst[((channel + i) * rows.windows + y) * cols.windows + x] = pooled.lane[i];
    } else {
        STORE(ELEMENT, dst + pixel * channels + channel, count, pooled.vector);
    }
}

#define DEFINE_POOLING(name, planar)                                                                          \
    kernel void name(INPUT(ELEMENT, src), OUTPUT(ELEMENT, dst), Side rows, Side cols, long images,            \
                     long channels, Grid grid, Quantization src_quant, Quantization dst_quant)                \
    {                                                                                                         \
        pool(planar, ROW(src, 0), ROW(dst, 0), rows, cols, images, channels, grid, src_quant, dst_quant);     \
    }

DEFINE_POOLING(pool_planes, true)
DEFINE_POOLING(pool_pixels, false)
