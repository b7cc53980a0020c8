// Convolutions in which each output reads one channel. A work-item takes one vector in each of a few rows.
#include "indices.h"
#include "product.h"

#define STRIP (CHANNELS_LAST || KV_CPU ? 4 : 8)
#define EACH_ROW(n) UNROLL for (int n = 0; n < STRIP; n++)

// The vectors along the last axis of dst, and the work-items along the two axes before it.
typedef struct { Length vectors, inner, outer; long total, batch; } Grid;
#define DEPTHWISE_PARAMETERS Grid grid, Product p, INPUT(ELEMENT, src), INPUT(ELEMENT, weights), RESULT_PARAMETERS

typedef struct { long item; uint output, top, x; int count; } Strip;

INLINE Strip own_strip(Grid grid, Product p)
{
    const uint length = CHANNELS_LAST ? p.groups * p.outputs : p.x.outputs;
    ulong item = get_global_id(0);
    const uint first = take_index(&item, grid.vectors) * LANES;
    const uint inner = take_index(&item, grid.inner), outer = take_index(&item, grid.outer);
    const int count = min(length - first, (uint)LANES);
    return CHANNELS_LAST ? (Strip){item, first, outer * STRIP, inner, count}
                         : (Strip){item, outer, inner * STRIP, first, count};
}

#define DST_INDEX(s) (dst_index(p, dst_offset, dst_pitch, s.item, s.top, s.x) + s.output * STEP(dst, channel))

// The inputs of a strip's outputs in one row, at column `x`. `inside` is 0 in the lanes that meet padding.
INLINE sumv inputs(Product p, Strip s, global const ELEMENT *line, long step, uint x, intv *inside)
{
    *inside = -1;
    if (x < p.x.length && (CHANNELS_LAST ? p.outputs == 1 : p.x.stride == 1 && p.x.length - x >= s.count))
        return WIDEN(src, LOAD(ELEMENT, line + (CHANNELS_LAST ? x * step + s.output : x), s.count));
    element_lanes stored = {(VECTOR(ELEMENT))0};
    int_lanes found = {(intv)0};
    EACH_LANE(lane, s.count) {
        const uint at = CHANNELS_LAST ? x : x + lane * p.x.stride;
        if (at < p.x.length) {
            stored.lane[lane] = line[CHANNELS_LAST ? at * step + (s.output + lane) / p.outputs : at];
            found.lane[lane] = -1;
        }
    }
    *inside = found.vector;
    return WIDEN(src, stored.vector);
}

kernel void any_filter(DEPTHWISE_PARAMETERS)
{
    if (get_global_id(0) >= grid.total)
        return;
    const Strip s = own_strip(grid, p);
    src += src_offset + s.item * STEP(src, item) + (CHANNELS_LAST ? 0 : s.output / p.outputs * STEP(src, channel));
    weights += weights_offset + s.output * STEP(weights, item);
    sumv sums[STRIP];
    EACH_ROW(n) sums[n] = 0;
    for (uint i = 0; i < p.y.taps; i++)
        for (uint j = 0; j < p.x.taps; j++) {
            global const ELEMENT *at = weights + i * STEP(weights, y) + j * STEP(weights, x);
            const sumv weight = WIDEN(weights, PER_OUTPUT(ELEMENT, at, s.count));
            EACH_ROW(n) {
                const uint y = POSITION(y, s.top + n, i);
                if (y < p.y.length) {
                    intv inside;
                    const uint x = POSITION(x, s.x, j);
                    const sumv value = inputs(p, s, src + y * STEP(src, y), STEP(src, x), x, &inside);
                    sums[n] = inside ? MULTIPLY_ADD(value, weight, sums[n]) : sums[n];
                }
            }
        }
    UNROLL_ON_GPU for (int n = 0; n < STRIP; n++)
        if (s.top + n < p.y.outputs)
            store_result(finished(sums[n], 0, s.output, s.count, p, RESULT),
                         DST_INDEX(s) + n * STEP(dst, y), s.count, RESULT);
}

#if !KV_CPU
// For a 3x3 filter with this vertical stride and no dilation, one output for each channel, a plain result, whole
// and aligned vectors, and images of under 2^31 elements. Each input is loaded once, and without a branch.
INLINE void three_by_three(int stride, DEPTHWISE_PARAMETERS)
{
    if (get_global_id(0) >= grid.total)
        return;
    const Strip s = own_strip(grid, p);
    src += src_offset + s.item * STEP(src, item) + s.output * STEP(src, channel);
    weights += weights_offset + s.output * STEP(weights, item);
    const uint top = POSITION(y, s.top, 0), left = POSITION(x, s.x, 0), by_y = STEP(src, y), by_x = STEP(src, x);
    sumv filter[3][3], sums[STRIP];
    UNROLL for (int i = 0; i < 3; i++)
        UNROLL for (int j = 0; j < 3; j++) {
            global const ELEMENT *at = weights + i * STEP(weights, y) + j * STEP(weights, x);
            const sumv weight = WIDEN(weights, LOAD_ALIGNED(ELEMENT, at));
            filter[i][j] = left + j < p.x.length ? weight : (sumv)0;
        }
    EACH_ROW(n) if (CHANNELS_LAST && stride == 1) {
        const long at = (long)(s.top + n) * by_y + (long)s.x * by_x;
        READ_AHEAD(src + at, (grid.batch - s.item) * STEP(src, item) - by_x - at);
    }
    EACH_ROW(n) sums[n] = 0;
    UNROLL for (int row = 0; row <= 2 * STRIP; row++) if (row < (STRIP - 1) * stride + 3) {
        sumv values[3];
        UNROLL for (int j = 0; j < 3; j++) {
            const uint at = min(top + row, p.y.length - 1) * by_y + min(left + j, p.x.length - 1) * by_x;
            const sumv value = WIDEN(src, LOAD_ALIGNED(ELEMENT, src + at));
            values[j] = left + j < p.x.length ? value : (sumv)0;
        }
        EACH_ROW(n) UNROLL for (int i = 0; i < 3; i++) if (n * stride + i == row) {
            sumv more = sums[n];
            UNROLL for (int j = 0; j < 3; j++) more = MULTIPLY_ADD(values[j], filter[i][j], more);
            sums[n] = top + row < p.y.length ? more : sums[n];
        }
    }
    EACH_ROW(n) sums[n] = finished(sums[n], 0, s.output, LANES, p, PLAIN_RESULT);
    const long index = DST_INDEX(s);
    EACH_ROW(n) if (s.top + n < p.y.outputs) store_result(sums[n], index + n * STEP(dst, y), LANES, RESULT);
}

#define DEPTHWISE grid, p, src, src_offset, src_pitch, weights, weights_offset, weights_pitch, RESULT
kernel void stride_1(DEPTHWISE_PARAMETERS) { three_by_three(1, DEPTHWISE); }
kernel void stride_2(DEPTHWISE_PARAMETERS) { three_by_three(2, DEPTHWISE); }
#endif
